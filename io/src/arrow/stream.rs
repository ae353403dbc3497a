//! Reductions over a stream of batches that can be read again.

use arrow_array::RecordBatch;
use arrow_schema::Schema;
use twinpath_core::backend::order::LEAF;
use twinpath_core::{Device, Error, ErrorKind, Result};
use twinpath_formula::columns::{Pass, Program, Reduced};

use super::input::{Inputs, check_width, lend};

/// Batches are gathered until they hold this much, which is enough for chunks to overlap and to share among threads.
const GATHERED_BYTES: usize = 16 << 20;

type AnyError = Box<dyn std::error::Error + Send + Sync>;

pub(super) fn reduce<I, E>(
    device: &Device,
    program: &Program,
    schema: &Schema,
    mut open: impl FnMut(&[usize]) -> Result<I, E>,
) -> Result<Reduced>
where
    I: IntoIterator<Item = Result<RecordBatch, E>>,
    E: Into<AnyError>,
{
    let (mut reduced, mut earlier_rows) = (Reduced::default(), None);
    while let Some(pass) = program.next_pass(device, &reduced)? {
        // Not every reader can count the rows of no columns.
        let projection = match pass.inputs() {
            [] if !schema.fields().is_empty() => vec![0],
            inputs => inputs.to_vec(),
        };
        let batches = open(&projection).map_err(|error| own(error.into()))?;
        let mut batches = batches.into_iter().map(|batch| batch.map_err(|error| own(error.into())));
        let rows;
        (reduced, rows) = read(device, schema, pass, projection.len(), &mut batches)?;
        if let Some(earlier) = earlier_rows.replace(rows).filter(|&earlier| earlier != rows) {
            let message = format!("the table had {earlier} rows when it was first read, and now has {rows}");
            return Err(Error::new(ErrorKind::Io, message));
        }
    }
    Ok(reduced)
}

/// Also gives the number of rows.
fn read(
    device: &Device,
    schema: &Schema,
    mut pass: Pass<'_>,
    projected_width: usize,
    batches: &mut dyn Iterator<Item = Result<RecordBatch>>,
) -> Result<(Reduced, u64)> {
    let (mut gathered, mut gathered_bytes, mut all_rows, mut taken_rows) = (Vec::new(), 0_usize, 0, 0);
    for batch in batches {
        let batch = batch?;
        let is_projected = batch.num_columns() == projected_width && projected_width < schema.fields().len();
        if !is_projected {
            check_width(schema.fields().len(), &batch)?;
        }
        let wanted = pass.inputs().iter().enumerate();
        let wanted = wanted.map(|(position, &index)| (index, if is_projected { position } else { index }));
        let inputs = Inputs::new(device, schema, wanted, &batch)?;
        if inputs.rows == 0 {
            continue;
        }
        all_rows += inputs.rows as u64;
        gathered_bytes = gathered_bytes.saturating_add(inputs.bytes());
        gathered.push(inputs);
        if gathered_bytes >= GATHERED_BYTES && all_rows - taken_rows >= LEAF as u64 {
            let taken = pass.add(&lend(&gathered))?;
            drop_rows(&mut gathered, taken);
            (taken_rows, gathered_bytes) = (taken_rows + taken as u64, 0);
        }
    }
    Ok((pass.finish(&lend(&gathered))?, all_rows))
}

/// What stays is the unfinished leaf, which the next batches go on with.
fn drop_rows(batches: &mut Vec<Inputs>, mut rows: usize) {
    batches.retain_mut(|batch| {
        let skipped = rows.min(batch.rows);
        rows -= skipped;
        batch.skip(skipped);
        batch.rows > 0
    });
}

fn own(error: AnyError) -> Error {
    error.downcast().map_or_else(
        |other| {
            Error::with_source(ErrorKind::Io, format!("cannot read a batch: {other}"), std::io::Error::other(other))
        },
        |own| *own,
    )
}
