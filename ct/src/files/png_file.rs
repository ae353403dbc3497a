//! A view in a PNG file.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use png::{BitDepth, Decoder, Reader, Transformations};
use twinpath_core::Result;
use twinpath_core::backend::HostBuffer;
use twinpath_io::failed;

use super::picture::{Form, greys, malformed};

pub(super) struct PngFile(Reader<BufReader<File>>);

impl PngFile {
    pub(super) fn open(path: &Path) -> Result<Self> {
        let mut decoder = Decoder::new(BufReader::new(File::open(path).map_err(failed)?));
        // Palettes become colours, and greys of a few bits become bytes.
        decoder.set_transformations(Transformations::EXPAND);
        decoder.read_info().map(Self).map_err(malformed)
    }

    pub(super) fn form(&self) -> Form {
        let ((columns, rows), (_, depth)) = (self.0.info().size(), self.0.output_color_type());
        Form { rows: rows as usize, columns: columns as usize, bits: depth as u8, is_float: false }
    }

    pub(super) fn read(mut self) -> Result<Vec<f32>> {
        let mut bytes = HostBuffer::zeroed_vec::<u8>(self.0.output_buffer_size().unwrap_or(usize::MAX))?;
        let frame = self.0.next_frame(&mut bytes).map_err(malformed)?;
        let bytes = &bytes[..frame.buffer_size()];
        let values = match frame.bit_depth {
            BitDepth::Sixteen => bytes.as_chunks().0.iter().map(|&pair| u16::from_be_bytes(pair).into()).collect(),
            _ => bytes.iter().map(|&byte| byte.into()).collect(),
        };
        greys(values, frame.color_type.samples())
    }
}
