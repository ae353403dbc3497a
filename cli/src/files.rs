//! The course of a command on array files: open, read, compute, then write or print.

use std::path::Path;

use twinpath::io::{ArrayReader, ArrayWriter};
use twinpath::{AnyArray, Device};

use crate::choice::Rates;
use crate::failure::Outcome;
use crate::output::{note, print};
use crate::progress::Progress;
use crate::session::Session;

/// Chooses the device by the files' sizes, and reads the arrays onto it.
pub(crate) fn load(
    session: &mut Session,
    work: Rates,
    readers: Vec<ArrayReader>,
    progress: &Progress,
) -> Outcome<(Device, Vec<AnyArray>)> {
    let device = session.open_for_arrays(work, readers.iter().map(ArrayReader::bytes).fold(0, u64::saturating_add))?;
    let arrays = readers.into_iter().map(|reader| read(reader, &device, progress)).collect::<Outcome<_>>()?;
    progress.working("computing");
    Ok((device, arrays))
}

pub(crate) fn read(reader: ArrayReader, device: &Device, progress: &Progress) -> Outcome<AnyArray> {
    start_reading(&reader, progress);
    Ok(reader.read_with_progress(device, |bytes| progress.advance(bytes))?)
}

pub(crate) fn start_reading(reader: &ArrayReader, progress: &Progress) {
    progress.moving(format!("reading {}", reader.path().display()), reader.bytes());
}

/// Writes the result, or prints it if there is no file for it.
pub(crate) fn deliver(writer: Option<ArrayWriter>, result: AnyArray, progress: Progress) -> Outcome {
    // Printing an array cannot fail, so a failure of the queued work has to show here.
    result.device().synchronize()?;
    let Some(writer) = writer else {
        drop(progress);
        return print(result);
    };
    let (path, left_out) = (writer.path().to_owned(), writer.left_out(result.dtype(), result.shape()));
    progress.moving(format!("writing {}", path.display()), (result.len() * result.dtype().size()) as u64);
    writer.write_with_progress(&result, |bytes| progress.advance(bytes))?;
    drop(progress);
    note_left_out(&path, &left_out);
    Ok(())
}

pub(crate) fn note_left_out(path: &Path, names: &[String]) {
    const MOST_NAMED: usize = 60;
    if !names.is_empty() {
        let (named, more) = (names[..names.len().min(MOST_NAMED)].join(", "), names.len() > MOST_NAMED);
        note(format_args!("note: left out of {}: {named}{}", path.display(), if more { ", …" } else { "" }));
    }
}
