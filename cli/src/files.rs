//! The course of a command on array files: open, read, compute, then write or print.

use std::path::Path;

use twinpath::io::{ArrayReader, ArrayWriter};
use twinpath::{AnyArray, Device};

use crate::failure::Outcome;
use crate::output::print;
use crate::progress::Progress;
use crate::session::Session;

/// Checks every header, chooses the device by their sizes, and reads the arrays onto it.
pub(crate) fn load(session: &mut Session, paths: &[&Path], progress: &Progress) -> Outcome<(Device, Vec<AnyArray>)> {
    let readers = paths.iter().map(ArrayReader::open).collect::<Result<Vec<_>, _>>()?;
    let device = session.open_for_one_pass(readers.iter().map(ArrayReader::bytes).fold(0, u64::saturating_add))?;
    let read = |reader: ArrayReader| {
        progress.moving(format!("reading {}", reader.path().display()), reader.bytes());
        reader.read_with_progress(&device, |bytes| progress.advance(bytes))
    };
    let arrays = readers.into_iter().map(read).collect::<Result<_, _>>()?;
    progress.working("computing");
    Ok((device, arrays))
}

/// Computes an array from the files at `inputs`, and writes it to `output`, or else prints it.
pub(crate) fn transform(
    session: &mut Session,
    inputs: &[&Path],
    output: Option<&Path>,
    compute: impl FnOnce(&Device, &[AnyArray]) -> twinpath::Result<AnyArray>,
) -> Outcome {
    let writer = output.map(ArrayWriter::create).transpose()?;
    let progress = Progress::new("starting");
    let (device, arrays) = load(session, inputs, &progress)?;
    let result = compute(&device, &arrays)?;
    drop(arrays);
    // Printing an array cannot fail, so a failure of the queued work has to show here.
    device.synchronize()?;
    let Some(writer) = writer else {
        drop(progress);
        return print(result);
    };
    progress.moving(format!("writing {}", writer.path().display()), (result.len() * result.dtype().size()) as u64);
    Ok(writer.write_with_progress(&result, |bytes| progress.advance(bytes))?)
}
