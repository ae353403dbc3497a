//! The header of NIfTI-1, in a single file.
//!
//! The nifti crate writes only whole ndarrays to paths, and panics on some qforms. Without those parts, what is left
//! of it is the table of offsets below.

mod forms;

use std::io::BufRead;

use twinpath_core::{DType, Result};

pub(crate) use self::forms::Forms;
use crate::elements::Stored;
use crate::error::{failed, malformed, unsupported};
use crate::input::{Input, RawFile};
use crate::{Metadata, gzip};

const HEADER_BYTES: usize = 348;
const NIFTI_2_HEADER_BYTES: usize = 540;
/// The header, and four bytes that say whether extensions follow.
const LEAST_DATA_OFFSET: usize = 352;
const MAX_RANK: usize = 7;

/// Where the fields lie, by their names in the standard.
mod at {
    pub(super) const SIZEOF_HDR: usize = 0;
    pub(super) const DIM: usize = 40;
    pub(super) const DATATYPE: usize = 70;
    pub(super) const PIXDIM: usize = 76;
    pub(super) const VOX_OFFSET: usize = 108;
    pub(super) const SCL_SLOPE: usize = 112;
    pub(super) const XYZT_UNITS: usize = 123;
    pub(super) const QFORM_CODE: usize = 252;
    pub(super) const QUATERN_B: usize = 256;
    pub(super) const QOFFSET_X: usize = 268;
    pub(super) const SROW_X: usize = 280;
    pub(super) const MAGIC: usize = 344;
}

const TYPES: &[(i16, DType)] = &[
    (2, DType::U8),
    (4, DType::I16),
    (8, DType::I32),
    (16, DType::F32),
    (32, DType::CF32),
    (64, DType::F64),
    (256, DType::I8),
    (512, DType::U16),
    (768, DType::U32),
    (1024, DType::I64),
    (1280, DType::U64),
    (1792, DType::CF64),
];

/// The codes in the low three bits of `xyzt_units`, and in the next three. A code's first name is the one read.
const LENGTH_UNITS: &[(u8, &str)] = &[(1, "m"), (2, "mm"), (3, "um"), (3, "µm"), (3, "microns")];
const TIME_UNITS: &[(u8, &str)] = &[(8, "s"), (16, "ms"), (24, "us"), (32, "Hz"), (40, "ppm"), (48, "rad/s")];

/// A value is its stored number times the slope, plus the intercept.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Scaling {
    pub(crate) slope: f64,
    pub(crate) intercept: f64,
}

struct Header {
    bytes: [u8; LEAST_DATA_OFFSET],
    is_big_endian: bool,
}

impl Header {
    fn words<const SIZE: usize, const N: usize>(&self, offset: usize) -> [[u8; SIZE]; N] {
        let mut words: [_; N] = std::array::from_fn(|index| self.bytes[offset..].as_chunks().0[index]);
        if self.is_big_endian != cfg!(target_endian = "big") {
            words.iter_mut().for_each(|word| word.reverse());
        }
        words
    }

    fn shorts<const N: usize>(&self, offset: usize) -> [i16; N] {
        self.words(offset).map(i16::from_ne_bytes)
    }

    fn floats<const N: usize>(&self, offset: usize) -> [f64; N] {
        self.words(offset).map(|word| f32::from_ne_bytes(word).into())
    }

    /// In the host's byte order, like the next.
    fn set_shorts(&mut self, offset: usize, values: &[i16]) {
        let words = self.bytes[offset..].as_chunks_mut().0;
        words.iter_mut().zip(values).for_each(|(word, value)| *word = value.to_ne_bytes());
    }

    fn set_floats(&mut self, offset: usize, values: &[f64]) {
        let words = self.bytes[offset..].as_chunks_mut().0;
        words.iter_mut().zip(values).for_each(|(word, &value)| *word = (value as f32).to_ne_bytes());
    }

    fn read(input: &mut Input) -> Result<Self> {
        let mut bytes = [0; LEAST_DATA_OFFSET];
        let filled = input.fill(&mut bytes, 1).map_err(failed)?;
        let size = bytes[at::SIZEOF_HDR..].as_chunks().0[0];
        let sizes = [u32::from_le_bytes(size), u32::from_be_bytes(size)].map(|size| size as usize);
        match &bytes[at::MAGIC..HEADER_BYTES] {
            _ if filled == 0 => Err(malformed("the file is empty")),
            _ if sizes.contains(&NIFTI_2_HEADER_BYTES) => Err(unsupported("it is NIfTI-2; save it as NIfTI-1")),
            _ if !sizes.contains(&HEADER_BYTES) => Err(malformed("this is not a NIfTI-1 file: its first bytes differ")),
            b"ni1\0" => Err(unsupported("it is the header of a .hdr and .img pair; save them as one .nii")),
            _ if filled < bytes.len() => Err(malformed("the file is cut off inside its header")),
            b"n+1\0" => Ok(Self { bytes, is_big_endian: sizes[1] == HEADER_BYTES }),
            _ => Err(malformed("this is not a NIfTI-1 file: its header does not end in `n+1`")),
        }
    }

    fn stored(&self) -> Result<Stored> {
        let [rank, lens @ ..] = self.shorts::<8>(at::DIM);
        let Some(lens) = lens.get(..rank as usize).filter(|lens| !lens.is_empty()) else {
            return Err(malformed(format!("the number of axes must be from 1 to {MAX_RANK}, not {rank}")));
        };
        if lens.iter().any(|&len| len < 1) {
            return Err(malformed(format!("the lengths of the axes must be positive, not {lens:?}")));
        }
        let [code] = self.shorts(at::DATATYPE);
        let Some(&(_, dtype)) = TYPES.iter().find(|&&(known, _)| known == code) else {
            let what = if matches!(code, 128 | 2304) { "colours" } else { "elements of an unsupported type" };
            return Err(unsupported(format!("it holds {what} (datatype {code}); save numbers of up to 64 bits")));
        };
        let shape = lens.iter().rev().map(|&len| len as usize).collect();
        Ok(Stored { dtype, shape, is_big_endian: self.is_big_endian, is_fortran_order: false })
    }

    /// A slope of 0 or NaN turns the intercept off too.
    fn scaling(&self) -> Option<Scaling> {
        let [slope, intercept] = self.floats(at::SCL_SLOPE).map(|value| if value.is_finite() { value } else { 0.0 });
        (slope != 0.0 && (slope, intercept) != (1.0, 0.0)).then_some(Scaling { slope, intercept })
    }

    fn metadata(&self, rank: usize) -> Metadata {
        let unit = |names: &[(u8, &str)], mask: u8| {
            names.iter().find(|&&(code, _)| code == self.bytes[at::XYZT_UNITS] & mask).map(|&(_, name)| name.into())
        };
        let forms = Forms::read(self);
        let mut metadata = Metadata::default();
        metadata.geometry.insert(forms.geometry()).unit = unit(LENGTH_UNITS, 0o07);
        metadata.axes.truncate(rank);
        metadata.time_step = Some(self.floats::<5>(at::PIXDIM)[4]).filter(|step| step.is_normal());
        Metadata { time_unit: unit(TIME_UNITS, 0o70), forms: Some(forms), ..metadata }
    }
}

/// Reads the header, and gives the input at the first element. Gzip is known by its content, not by the name.
pub(crate) fn open(mut file: RawFile) -> Result<(Input, Stored, Metadata, Option<Scaling>)> {
    let is_compressed = file.fill_buf().map_err(failed)?.first() == Some(&gzip::MAGIC[0]);
    let mut input = if is_compressed { file.inflated() } else { Input::Plain(file) };
    let header = Header::read(&mut input)?;
    let stored = header.stored()?;
    // Some writers leave the offset at 0.
    let [offset] =
        header.floats(at::VOX_OFFSET).map(|offset| if offset == 0.0 { LEAST_DATA_OFFSET as f64 } else { offset });
    let Some(extensions) = (offset as u64).checked_sub(LEAST_DATA_OFFSET as u64) else {
        return Err(malformed(format!("the data's offset must be at least {LEAST_DATA_OFFSET}, not {offset}")));
    };
    if !input.skip(extensions).map_err(failed)? {
        return Err(malformed(format!("the file is cut off before its data, which starts at byte {offset}")));
    }
    let metadata = header.metadata(stored.shape.len());
    Ok((input, stored, metadata, header.scaling()))
}

pub(crate) fn header(stored: &Stored, metadata: &Metadata) -> Result<Vec<u8>> {
    let Some(&(code, _)) = TYPES.iter().find(|&&(_, dtype)| dtype == stored.dtype) else {
        return Err(unsupported(format!("a NIfTI file cannot hold {}", stored.dtype)));
    };
    let lens = stored.shape.iter().rev().map(|&len| i16::try_from(len).ok().filter(|&len| len > 0));
    let Some(lens) = lens.collect::<Option<Vec<_>>>().filter(|lens| lens.len() <= MAX_RANK) else {
        return Err(unsupported(format!(
            "NIfTI-1 has up to {MAX_RANK} axes of 1 to {} elements, so not {:?}; use .nrrd or .npy",
            i16::MAX,
            stored.shape
        )));
    };
    metadata.check_spatial_axes_are_last()?;
    let geometry = metadata.geometry.clone().unwrap_or_default();
    let code_of = |names: &[(u8, &str)], unit: &Option<String>| {
        names.iter().find(|&&(_, name)| Some(name) == unit.as_deref()).map_or(0, |&(code, _)| code)
    };

    let mut header = Header { bytes: [0; LEAST_DATA_OFFSET], is_big_endian: stored.is_big_endian };
    header.bytes[at::SIZEOF_HDR..][..4].copy_from_slice(&(HEADER_BYTES as u32).to_ne_bytes());
    header.set_shorts(at::DIM, &[&[lens.len() as i16], &lens[..], &[1; MAX_RANK][lens.len()..]].concat());
    header.set_shorts(at::DATATYPE, &[code, 8 * stored.dtype.size() as i16]);
    header.set_floats(at::PIXDIM, &[1.0, 1.0, 1.0, 1.0, metadata.time_step.unwrap_or(1.0), 1.0, 1.0, 1.0]);
    header.set_floats(at::VOX_OFFSET, &[LEAST_DATA_OFFSET as f64]);
    header.set_floats(at::SCL_SLOPE, &[1.0, 0.0]);
    header.bytes[at::XYZT_UNITS] = code_of(LENGTH_UNITS, &geometry.unit) | code_of(TIME_UNITS, &metadata.time_unit);
    metadata.forms.clone().unwrap_or_else(|| Forms::of(&geometry)).write(&mut header);
    header.bytes[at::MAGIC..HEADER_BYTES].copy_from_slice(b"n+1\0");
    Ok(header.bytes.into())
}
