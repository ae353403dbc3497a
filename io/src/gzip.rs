//! Reading and writing gzip.

use std::io::{self, BufRead, Read, Write};
use std::thread;

use flate2::bufread::GzDecoder;
use flate2::write::DeflateEncoder;
use flate2::{Compression, Crc};

pub(crate) const MAGIC: [u8; 2] = [0x1F, 0x8B];

/// No deflated byte stands for more than this many.
pub(crate) const MOST_EXPANSION: u64 = 1032;

/// Reads one member after another. Unlike flate2's `MultiGzDecoder` it bears padding after the last, and can check a
/// member's sum without reading beyond it.
#[derive(Debug)]
pub(crate) struct Inflater<R>(Option<GzDecoder<R>>);

impl<R: BufRead> Inflater<R> {
    pub(crate) fn new(input: R) -> Self {
        Self(Some(GzDecoder::new(input)))
    }

    /// Reads on to the member's checksum.
    pub(crate) fn finish(&mut self) -> io::Result<()> {
        self.0.as_mut().map_or(Ok(()), |member| io::copy(member, &mut io::sink()).map(drop).map_err(explained))
    }
}

impl<R: BufRead> Read for Inflater<R> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = &mut self.0 {
            let count = member.read(bytes).map_err(explained)?;
            if count > 0 || bytes.is_empty() {
                return Ok(count);
            }
            let has_more = skip_padding(member.get_mut())?;
            self.0 = self.0.take().filter(|_| has_more).map(|member| GzDecoder::new(member.into_inner()));
        }
        Ok(0)
    }
}

/// Tells whether anything else follows. That must be a member, or data would be lost.
fn skip_padding(input: &mut impl BufRead) -> io::Result<bool> {
    loop {
        let bytes = input.fill_buf()?;
        match bytes.iter().take_while(|&&byte| byte == 0 || byte.is_ascii_whitespace()).count() {
            0 => return Ok(!bytes.is_empty()),
            padding => input.consume(padding),
        }
    }
}

fn explained(error: io::Error) -> io::Error {
    let message = match error.kind() {
        io::ErrorKind::UnexpectedEof => "the file is cut off inside its gzip data".into(),
        io::ErrorKind::InvalidInput | io::ErrorKind::InvalidData => format!("the gzip data is damaged: {error}"),
        _ => return error,
    };
    io::Error::new(io::ErrorKind::InvalidData, message)
}

/// Compresses on several threads, which flate2 does not, into a single member, since some readers stop after the first. The bytes do not
/// depend on the number of threads.
pub(crate) struct Deflater<W> {
    output: W,
    checksum: Crc,
    threads: usize,
}

impl<W: Write> Deflater<W> {
    const PIECE: usize = 1 << 20;

    pub(crate) fn new(mut output: W, threads: usize) -> io::Result<Self> {
        // Deflate, with no name and no time, from an unknown system.
        output.write_all(&[MAGIC[0], MAGIC[1], 8, 0, 0, 0, 0, 0, 0, 255])?;
        Ok(Self { output, checksum: Crc::new(), threads })
    }

    pub(crate) fn finish(mut self) -> io::Result<()> {
        const EMPTY_LAST_BLOCK: &[u8] = &[3, 0];
        let trailer = [self.checksum.sum(), self.checksum.amount()].map(u32::to_le_bytes);
        self.output.write_all(&[EMPTY_LAST_BLOCK, trailer.as_flattened()].concat())
    }
}

/// Blocks that end on a whole byte, and of which none is marked as the last, so that more can follow.
fn deflate(piece: &[u8]) -> io::Result<Vec<u8>> {
    let mut encoder = DeflateEncoder::new(Vec::new(), Compression::new(2));
    encoder.write_all(piece)?;
    encoder.flush_finish()
}

impl<W: Write> Write for Deflater<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let bytes = &bytes[..bytes.len().min(self.threads * Self::PIECE)];
        thread::scope(|scope| {
            let spawn = |piece| thread::Builder::new().spawn_scoped(scope, move || deflate(piece));
            let workers: Vec<_> = bytes.chunks(Self::PIECE).map(spawn).collect::<io::Result<_>>()?;
            self.checksum.update(bytes);
            workers
                .into_iter()
                .try_for_each(|worker| self.output.write_all(&worker.join().expect("it does not panic")?))
        })?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.output.flush()
    }
}
