//! Writing an array file.

use std::io::Write;
use std::path::Path;

use bzip2::write::BzEncoder;
use twinpath_core::backend::ByteSize;
use twinpath_core::{AnyView, AsView, Change, DType, Device, Error, ErrorKind, Geometry, Phase, Result, with_element};

use crate::error::{failed, unsupported, writing};
use crate::format::ArrayFormat;
use crate::gzip::Deflater;
use crate::metadata::{Metadata, Original};
use crate::nrrd::NrrdEncoding;
use crate::output::OutputFile;
use crate::text::Printer;
use crate::{elements, nifti, npy, nrrd};

/// Writes an array or a view to a file, which appears whole or not at all. See [`ArrayWriter`].
pub fn write_array<T, D>(path: impl AsRef<Path>, array: impl AsView<T, D>) -> Result<()> {
    array.as_view().device().timed(Phase::Write, || ArrayWriter::create(path))?.write(array)
}

/// An array file that is yet to be written. Creating it first shows a bad path before any long work.
///
/// It is an [`OutputFile`], so the path keeps what it holds until the write has succeeded. A pipe or a device with
/// no extension, such as `/dev/stdout`, gets `.npy`.
///
/// NRRD and NIfTI get bools as u8 and halves as f32, and NIfTI gets 64-bit integers as i32 if they all fit. The data
/// of `x.nhdr` goes to `x.raw` or the like, which is replaced only if the old `x.nhdr` names it.
#[derive(Debug)]
pub struct ArrayWriter {
    output: OutputFile,
    format: ArrayFormat,
    metadata: Metadata,
    encoding: NrrdEncoding,
}

impl ArrayWriter {
    /// Checks the extension, and that the file can be written.
    pub fn create(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let format = ArrayFormat::of(path).map_err(writing(path));
        let format = if path.extension().is_some() { Ok(format?) } else { format };
        if matches!(format, Ok(ArrayFormat::NiftiPair)) {
            return Err(writing(path)(unsupported("a .hdr and .img pair is only read; write .nii or .nii.gz")));
        }
        let output = OutputFile::create(path)?;
        let format = if output.is_stream() { format.unwrap_or(ArrayFormat::OF_STREAMS) } else { format? };
        Ok(Self { output, format, metadata: Metadata::default(), encoding: NrrdEncoding::default() })
    }

    /// Gives the file a [`Geometry`], or another file's [`Metadata`]. If the values are no longer that file's, pass
    /// what is true [`after`](Metadata::after) the change.
    #[must_use]
    pub fn with_metadata(self, metadata: impl Into<Metadata>) -> Self {
        Self { metadata: metadata.into(), ..self }
    }

    /// Sets the encoding, if this is a NRRD file. The default is raw.
    #[must_use]
    pub fn with_nrrd_encoding(self, encoding: NrrdEncoding) -> Self {
        Self { encoding, ..self }
    }

    /// The path that will be written.
    pub fn path(&self) -> &Path {
        self.output.path()
    }

    /// The names of the metadata that a file of such an array will lack: all that the format has no place for, and
    /// what a change has put in doubt.
    pub fn left_out(&self, dtype: DType, shape: &[usize]) -> Vec<String> {
        let metadata = self.fitted(shape);
        let is_same_format = match metadata.original {
            Original::Nifti(_) => self.is_nifti(),
            Original::Nrrd(_) => matches!(self.format, ArrayFormat::Nrrd | ArrayFormat::DetachedNrrd),
            Original::None => false,
        };
        let mut names = if self.is_nifti() { nifti::left_out(dtype, &metadata) } else { Vec::new() };
        if self.format == ArrayFormat::Npy {
            names.extend(metadata.geometry().filter(|&geometry| *geometry != Geometry::default()).map(|_| "geometry"));
            names.extend((!metadata.description.is_empty()).then_some("description"));
        }
        let is_lost =
            |change: Option<Change>| !is_same_format || change.is_some_and(|change| metadata.change >= change);
        let extras = metadata.extras.iter().filter(|extra| is_lost(extra.1)).map(|(name, _)| name.clone());
        names.into_iter().map(String::from).chain(extras).collect()
    }

    /// Writes the array, and puts the file in place.
    pub fn write<T, D>(self, array: impl AsView<T, D>) -> Result<()> {
        self.write_with_progress(array, |_| {})
    }

    /// [`write`](Self::write), telling `advance` the size of each part as it is done. They add up to the bytes of
    /// the elements.
    pub fn write_with_progress<T, D>(self, array: impl AsView<T, D>, mut advance: impl FnMut(u64)) -> Result<()> {
        self.write_any(array.as_view().into_any(), &mut advance)
    }

    /// Writes an array that `make` hands over in parts, one after another in C order, so that it is never held whole.
    /// The format must take its type and its order of axes as they are.
    #[doc(hidden)]
    pub fn write_in_parts(
        self,
        device: &Device,
        dtype: DType,
        shape: &[usize],
        make: impl FnOnce(&mut dyn FnMut(AnyView<'_>) -> Result<()>) -> Result<()>,
    ) -> Result<()> {
        let path = self.path().to_owned();
        // Memory does not bound such an array, so a slip in its shape would fill the disk.
        let bytes = shape.iter().fold(dtype.size() as u64, |bytes, &len| bytes.saturating_mul(len as u64));
        let is_raw = self.format != ArrayFormat::GzippedNifti && self.encoding == NrrdEncoding::Raw;
        if let Some(room) = self.output.room().filter(|&room| is_raw && bytes > room) {
            let message =
                format!("the shape {shape:?} takes {}, and the disk has {} free", ByteSize(bytes), ByteSize(room));
            return Err(writing(&path)(Error::new(ErrorKind::Io, message)));
        }
        self.write_elements(
            device,
            dtype,
            shape,
            Box::new(|sink| make(&mut |part| elements::write(sink, part, &mut |_| {}).map_err(writing(&path)))),
        )
    }

    fn write_any(self, array: AnyView<'_>, advance: &mut dyn FnMut(u64)) -> Result<()> {
        let dtype = self.dtype_for(&array)?;
        let ordered = array.permute(&self.axis_order(dtype, array.shape()))?;
        let converted;
        let ordered = if dtype == array.dtype() {
            ordered
        } else {
            converted = with_element!(dtype, T => ordered.cast::<T>().eval()?.into_any());
            converted.view()
        };
        let mut advance = |bytes| advance(bytes * array.dtype().size() as u64 / dtype.size() as u64);
        let path = self.path().to_owned();
        self.write_elements(
            array.device(),
            dtype,
            array.shape(),
            Box::new(|sink| elements::write(sink, ordered.view(), &mut advance).map_err(writing(&path))),
        )
    }

    fn is_nifti(&self) -> bool {
        matches!(self.format, ArrayFormat::Nifti | ArrayFormat::GzippedNifti)
    }

    /// NRRD and NIfTI need an axis even for one value.
    fn fitted(&self, shape: &[usize]) -> Metadata {
        self.metadata.clone().fitted(if shape.is_empty() { &[1] } else { shape })
    }

    fn dtype_for(&self, array: &AnyView<'_>) -> Result<DType> {
        Ok(match array.dtype() {
            dtype if self.format == ArrayFormat::Npy || array.is_empty() => dtype,
            DType::Bool => DType::U8,
            DType::F16 | DType::BF16 => DType::F32,
            // Many programs refuse these.
            wide @ (DType::I64 | DType::U64) if self.is_nifti() && !nifti::was_stored_as(wide, &self.metadata) => {
                let stats = array.stats()?;
                if stats.min >= i32::MIN.into() && stats.max <= i32::MAX.into() { DType::I32 } else { wide }
            }
            dtype => dtype,
        })
    }

    /// The axes of the shape, in the order in which the file holds them.
    pub(crate) fn axis_order(&self, dtype: DType, shape: &[usize]) -> Vec<usize> {
        if self.is_nifti() && !shape.is_empty() {
            return nifti::axis_order(dtype, &self.fitted(shape));
        }
        (0..shape.len()).collect()
    }

    /// Writes the header, has `write` add the elements in [`axis_order`](Self::axis_order), and puts the file in place.
    fn write_elements(mut self, device: &Device, dtype: DType, shape: &[usize], write: Writes<'_>) -> Result<()> {
        let path = self.path().to_owned();
        let failed = |error| writing(&path)(failed(error));
        let data_paths = (self.format == ArrayFormat::DetachedNrrd).then(|| nrrd::data_paths_for(&path, self.encoding));
        let (data_path, superseded) = data_paths.transpose().map_err(writing(&path))?.unzip();
        let (encoding, header) = self.start(dtype, shape, data_path.as_deref()).map_err(writing(&path))?;
        let mut data_file = data_path.map(OutputFile::create).transpose()?;
        let write = |sink: &mut dyn Write| {
            sink.write_all(&header).map_err(failed)?;
            write(sink)?;
            sink.flush().map_err(failed)
        };
        let output = data_file.as_mut().unwrap_or(&mut self.output);
        match encoding {
            NrrdEncoding::Raw => write(output)?,
            NrrdEncoding::Text => write(&mut Printer::new(output, dtype.part_type(), *shape.last().unwrap_or(&1)))?,
            NrrdEncoding::Gzip => {
                let mut deflater = Deflater::new(output, elements::host_threads(device)).map_err(failed)?;
                write(&mut deflater)?;
                deflater.finish().map_err(failed)?;
            }
            NrrdEncoding::Bzip2 => {
                let mut encoder = BzEncoder::new(output, bzip2::Compression::default());
                write(&mut encoder)?;
                encoder.try_finish().map_err(failed)?;
            }
        }
        // The data first, so that a header never names a file that is not there.
        device.timed(Phase::Write, || OutputFile::commit_all(data_file.into_iter().chain([self.output])))?;
        // The output is whole either way.
        let _ = superseded.flatten().map(std::fs::remove_file);
        Ok(())
    }

    /// Gives the encoding, and the header if it passes through that.
    fn start(&mut self, dtype: DType, shape: &[usize], data_path: Option<&Path>) -> Result<(NrrdEncoding, Vec<u8>)> {
        if self.format == ArrayFormat::Npy {
            return Ok((NrrdEncoding::Raw, npy::header(dtype, shape)?));
        }
        let metadata = self.fitted(shape);
        metadata.geometry().map_or(Ok(()), Geometry::check)?;
        if self.is_nifti() {
            let encoding = if self.format == ArrayFormat::Nifti { NrrdEncoding::Raw } else { NrrdEncoding::Gzip };
            return Ok((encoding, nifti::header(dtype, &metadata)?));
        }
        self.output.write_all(&nrrd::header(dtype, &metadata, self.encoding, data_path)?).map_err(failed)?;
        Ok((self.encoding, Vec::new()))
    }
}

type Writes<'w> = Box<dyn FnOnce(&mut dyn Write) -> Result<()> + 'w>;
