//! Views in the pages of a TIFF file.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use tiff::decoder::{Decoder, DecodingResult};
use tiff::tags::{ByteOrder, PhotometricInterpretation, SampleFormat, Tag};
use tiff::{ColorType, TiffResult};
use twinpath_core::{__bail as bail, Result};
use twinpath_io::failed;

use super::picture::{Form, greys, malformed};

pub(super) struct TiffFile(Decoder<Patched>);

impl TiffFile {
    pub(super) fn open(path: &Path) -> Result<Self> {
        let file = BufReader::new(File::open(path).map_err(failed)?);
        Decoder::new(Patched { file, grey_at: None }).map(Self).map_err(malformed)
    }

    /// The number and the form of each page, but for previews.
    pub(super) fn pages(mut self) -> Result<Vec<(usize, Form)>> {
        let mut pages = Vec::new();
        for page in 0.. {
            if self.number(Tag::NewSubfileType)?.is_none_or(|kind| kind & 1 == 0) {
                let (columns, rows) = self.0.dimensions().map_err(malformed)?;
                let is_float = self.number(Tag::SampleFormat)? == Some(SampleFormat::IEEEFP.to_u16().into());
                let bits = self.number(Tag::BitsPerSample)?.unwrap_or(1) as u8;
                pages.push((page, Form { rows: rows as usize, columns: columns as usize, bits, is_float }));
            }
            if !self.0.more_images() {
                break;
            }
            self.0.next_image().map_err(malformed)?;
        }
        Ok(pages)
    }

    pub(super) fn read(&mut self, page: usize) -> Result<Vec<f32>> {
        self.0.inner().grey_at = None;
        self.0.seek_to_image(page).map_err(malformed)?;
        if self.number(Tag::PhotometricInterpretation)? != Some(PhotometricInterpretation::RGBPalette.to_u16().into()) {
            return self.read_greys();
        }
        let colours = self.0.get_tag_u16_vec(Tag::ColorMap).map_err(malformed)?;
        self.pass_for_grey(page).map_err(malformed)?;
        // From 0 to 255, as in a PNG. Writers widen a byte by repeating it, or by zeros.
        let full = if colours.iter().all(|colour| colour % 256 == 0) { 256.0 } else { 257.0 };
        let colour = |index: f32, part: usize| {
            colours.get(index as usize + part * colours.len() / 3).map_or(f32::NAN, |&own| f32::from(own) / full)
        };
        greys(self.read_greys()?.into_iter().flat_map(|index| [0, 1, 2].map(|part| colour(index, part))).collect(), 3)
    }

    fn number(&mut self, tag: Tag) -> Result<Option<u32>> {
        Ok(self.0.find_tag_unsigned_vec(tag).map_err(malformed)?.and_then(|numbers| numbers.first().copied()))
    }

    fn read_greys(&mut self) -> Result<Vec<f32>> {
        let samples = match self.0.colortype().map_err(malformed)? {
            kind if ![8, 16, 32, 64].contains(&kind.bit_depth()) => {
                bail!(Unsupported, "its pixels have {} bits; save it with 8, 16 or 32", kind.bit_depth())
            }
            ColorType::Gray(_) => 1,
            ColorType::GrayA(_) | ColorType::Multiband { num_samples: 2, .. } => 2,
            ColorType::RGB(_) => 3,
            ColorType::RGBA(_) => 4,
            kind => bail!(Unsupported, "its pixels are {kind:?}, but a view is grey"),
        };
        if samples > 1 && self.number(Tag::PlanarConfiguration)? == Some(2) {
            bail!(Unsupported, "it has {samples} planes of colour; save each view as a grey page");
        }
        macro_rules! as_floats {
            ($($Type:ident)+) => {
                match self.0.read_image().map_err(malformed)? {
                    $(DecodingResult::$Type(values) => values.into_iter().map(twinpath_core::cast).collect(),)+
                }
            };
        }
        greys(as_floats!(U8 U16 U32 U64 I8 I16 I32 I64 F16 F32 F64), samples)
    }

    /// The decoder refuses palettes, so it is shown the page as one whose indices are greys.
    fn pass_for_grey(&mut self, page: usize) -> TiffResult<()> {
        const BIG_TIFF: u16 = 43;
        let decoder = &mut self.0;
        decoder.goto_offset(2)?;
        // The bytes of a directory's count, and those of an entry's count and of its value.
        let (head, field) = if decoder.read_short()? == BIG_TIFF { (8, 8) } else { (2, 4) };
        let mut entry = decoder.ifd_pointer().map_or(0, |start| start.0) + head;
        loop {
            decoder.goto_offset_u64(entry)?;
            if decoder.read_short()? == Tag::PhotometricInterpretation.to_u16() {
                break;
            }
            entry += 4 + 2 * field;
        }
        decoder.inner().grey_at = Some(entry + 4 + field + u64::from(decoder.byte_order() == ByteOrder::BigEndian));
        decoder.seek_to_image(page)
    }
}

/// A file in which one byte may read as "black is zero".
struct Patched {
    file: BufReader<File>,
    grey_at: Option<u64>,
}

impl Read for Patched {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        let Some(grey_at) = self.grey_at else { return self.file.read(bytes) };
        let (start, len) = (self.file.stream_position()?, self.file.read(bytes)?);
        if (start..start + len as u64).contains(&grey_at) {
            bytes[(grey_at - start) as usize] = PhotometricInterpretation::BlackIsZero.to_u16() as u8;
        }
        Ok(len)
    }
}

impl Seek for Patched {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.file.seek(to)
    }
}
