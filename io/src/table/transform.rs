//! The passes that turn one table into another: one for each level of reductions, and one that writes.

use std::io::Write;
use std::sync::{Arc, Mutex};
use std::thread;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use twinpath_core::{Phase, Result};
use twinpath_formula::columns::after_rows;

use super::csv::{Chunk, CsvTable, Rows, Style};
use super::ipc::{IpcSink, IpcTable};
use super::job::{Job, Piece, Side};
use super::library::{contained, unexpected};
use super::parquet::{ParquetCopy, ParquetSink, ParquetTable};
use super::writer::Outlet;
use super::{TableEvent, TableFormat, TableWriter, schema};
use crate::arrow::{NewColumn, Plan, Prepared};
use crate::error::failed;

pub(super) enum Table {
    Csv(CsvTable),
    Parquet(ParquetTable),
    Ipc(IpcTable),
}

enum Content<'t> {
    Text(&'t CsvTable, Chunk),
    Batch(RecordBatch),
}

type Pieces<'t> = Box<dyn Iterator<Item = Result<Piece<Content<'t>>>> + Send + 't>;

impl Table {
    fn schema(&self) -> SchemaRef {
        match self {
            Self::Csv(table) => table.schema(),
            Self::Parquet(table) => table.schema(),
            Self::Ipc(table) => table.schema(),
        }
    }

    /// Batches hold just the rising `columns`.
    fn pieces(&self, columns: &[usize]) -> Result<Pieces<'_>> {
        fn wrapped<'t, T>(
            pieces: impl Iterator<Item = Result<Piece<T>>> + Send + 't,
            wrap: impl Fn(T) -> Content<'t> + Send + 't,
        ) -> Pieces<'t> {
            Box::new(
                pieces.map(move |piece| piece.map(|Piece { content, bytes }| Piece { content: wrap(content), bytes })),
            )
        }
        Ok(match self {
            Self::Csv(table) => wrapped(table.chunks()?, |chunk| Content::Text(table, chunk)),
            Self::Parquet(table) => wrapped(table.batches(columns.to_vec()), Content::Batch),
            Self::Ipc(table) => wrapped(table.batches(columns.to_vec()), Content::Batch),
        })
    }
}

/// Takes the batches of a Parquet or Arrow output.
pub(super) trait Sink {
    fn write(&mut self, batch: &RecordBatch) -> Result<()>;
    fn finish(self: Box<Self>) -> Result<()>;
}

impl Sink for &mut Vec<RecordBatch> {
    fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        self.push(batch.clone());
        Ok(())
    }

    fn finish(self: Box<Self>) -> Result<()> {
        Ok(())
    }
}

pub(super) fn transform(
    job: &Job<'_>,
    table: &Table,
    columns: &[NewColumn],
    mut output: TableWriter<'_>,
) -> Result<()> {
    let input_schema = table.schema();
    let plan = Plan::new(input_schema.clone(), columns.iter().cloned())?;
    let is_computed = |name: &String| columns.iter().any(|column| column.name() == name);
    let computed: Vec<_> = plan.output_schema().fields().iter().map(|field| is_computed(field.name())).collect();
    let schema = match table {
        Table::Csv(table) => table.stored_schema(plan.output_schema(), &computed),
        _ => schema::with_true_metadata(plan.output_schema(), &computed),
    };
    let (name, style, format) = (output.name(), output.style()?, output.format());
    let (reading, writing) = (job.reading(), job.writing(&name));
    // Threads would take a limited memory from each other, and a GPU does one thing at a time anyway.
    let takes_turns = job.device.info().gpu.is_some() || job.device.memory_usage()?.limit.is_some();
    let last_pass = || -> Result<_> {
        let prepared = reduce(job, table, &plan, &input_schema)?;
        let (every_column, turn) = ((0..input_schema.fields().len()).collect(), takes_turns.then(Mutex::default));
        Ok(LastPass {
            prepared,
            turn,
            input_schema: &input_schema,
            every_column,
            computed: &computed,
            reading,
            writing,
        })
    };
    match (output.outlet(), style) {
        (Outlet::Batches(batches), _) => last_pass()?.write_batches(job, table, &schema, Box::new(batches))?,
        (Outlet::Bytes(bytes), Some(style)) => last_pass()?.write_text(job, table, &schema, style, bytes)?,
        (Outlet::Bytes(bytes), None) => {
            let sink: Box<dyn Sink + '_> = match (format, table) {
                (TableFormat::Parquet, Table::Parquet(input)) => Box::new(writing.run(Phase::Write, || {
                    contained(|| ParquetCopy::new(bytes, input, &schema, &computed, job.threads))
                })?),
                (TableFormat::Parquet, _) => {
                    Box::new(writing.run(Phase::Write, || ParquetSink::new(bytes, &schema, job.threads))?)
                }
                _ => {
                    let is_stream = format == TableFormat::ArrowStream;
                    let mut sink = writing.run(Phase::Write, || IpcSink::new(bytes, &schema, is_stream))?;
                    preview(job, table, &mut sink, writing)?;
                    Box::new(sink)
                }
            };
            last_pass()?.write_batches(job, table, &schema, sink)?;
        }
    }
    job.device.timed(Phase::Write, || output.commit())
}

fn preview(job: &Job<'_>, table: &Table, sink: &mut IpcSink<'_>, writing: Side<'_>) -> Result<()> {
    let columns = sink.columns_to_preview();
    if columns.is_empty() {
        return Ok(());
    }
    thread::scope(|scope| {
        job.pass(scope, TableEvent::Checking, table.pieces(&columns)?, Ok)?.try_for_each(|content| {
            let Content::Batch(batch) = content? else { return Ok(()) };
            let mut arrays = columns.iter().zip(batch.columns());
            writing
                .run(Phase::Write, || contained(|| arrays.try_for_each(|(&at, array)| sink.fit(at, array).map(drop))))
        })
    })
}

fn reduce(job: &Job<'_>, table: &Table, plan: &Plan, schema: &SchemaRef) -> Result<Prepared> {
    let reading = job.reading();
    thread::scope(|scope| {
        plan.prepare(job.device, |columns| {
            let (schema, wanted) = (Arc::new(schema.project(columns).map_err(unexpected)?), columns.to_vec());
            let pieces = job.read(|| table.pieces(columns))?;
            job.pass(scope, TableEvent::Reducing, pieces, move |content| match content {
                Content::Batch(batch) => Ok(batch),
                Content::Text(table, chunk) => {
                    let rows = reading.run(Phase::Read, || table.scan(chunk))?;
                    reading.run(Phase::Convert, || table.batch(&rows, &schema, &wanted))
                }
            })
        })
    })
}

/// Pieces are computed side by side, so only here can an error learn how many rows came before its own.
fn numbered<T>(pieces: impl Iterator<Item = Result<T>>, rows: fn(&T) -> usize) -> impl Iterator<Item = Result<T>> {
    let mut before = 0;
    pieces.map(move |piece| {
        piece.map_err(|error| after_rows(error, before)).inspect(|piece| before += rows(piece) as u64)
    })
}

struct LastPass<'a> {
    prepared: Prepared,
    turn: Option<Mutex<()>>,
    input_schema: &'a SchemaRef,
    every_column: Vec<usize>,
    /// For each column of the output.
    computed: &'a [bool],
    reading: Side<'a>,
    writing: Side<'a>,
}

impl LastPass<'_> {
    /// The plan's output, and the text that it came from, if any.
    fn compute<'t>(&self, content: Content<'t>) -> Result<(RecordBatch, Option<(&'t CsvTable, Rows)>)> {
        let (batch, text) = match content {
            Content::Batch(batch) => (batch, None),
            Content::Text(table, chunk) => {
                let rows = self.reading.run(Phase::Read, || table.scan(chunk))?;
                let batch =
                    self.reading.run(Phase::Convert, || table.batch(&rows, self.input_schema, &self.every_column))?;
                (batch, Some((table, rows)))
            }
        };
        let _turn = self.turn.as_ref().map(Mutex::lock);
        Ok((self.prepared.apply(&batch)?, text))
    }

    fn write_text(
        &self,
        job: &Job<'_>,
        table: &Table,
        schema: &SchemaRef,
        style: Style,
        output: &mut dyn Write,
    ) -> Result<()> {
        let mut header = match table {
            Table::Csv(table) => style.header(table.header(schema)),
            _ => style.header(schema.fields().iter().map(|field| field.name().as_str())),
        };
        let mut write = |text: &[u8]| self.writing.run(Phase::Write, || output.write_all(text).map_err(failed));
        let pieces = job.read(|| table.pieces(&self.every_column))?;
        let to_text = |content| {
            let (batch, text) = self.compute(content)?;
            let text = text.as_ref().map(|(table, rows)| (*table, rows));
            let text = self.writing.run(Phase::Write, || contained(|| style.rows(&batch, self.computed, text)))?;
            Ok((text, batch.num_rows()))
        };
        thread::scope(|scope| {
            // The header waits for the first rows, so that what fails at once leaves no output.
            numbered(job.pass(scope, TableEvent::Writing, pieces, to_text)?, |&(_, rows)| rows).try_for_each(|text| {
                let (text, _) = text?;
                write(&std::mem::take(&mut header))?;
                write(&text)
            })
        })?;
        write(&header)
    }

    fn write_batches(
        &self,
        job: &Job<'_>,
        table: &Table,
        schema: &SchemaRef,
        mut sink: Box<dyn Sink + '_>,
    ) -> Result<()> {
        let pieces = job.read(|| table.pieces(&self.every_column))?;
        let to_batch = |content| match self.compute(content)? {
            (batch, Some((table, rows))) => {
                self.reading.run(Phase::Convert, || table.stored_batch(&rows, &batch, schema))
            }
            (batch, None) => Ok(batch),
        };
        thread::scope(|scope| {
            let batches = job.pass(scope, TableEvent::Writing, pieces, to_batch)?;
            numbered(batches, RecordBatch::num_rows).try_for_each(|batch| match batch? {
                batch if batch.num_rows() == 0 => Ok(()),
                batch => self.writing.run(Phase::Write, || contained(|| sink.write(&batch))),
            })
        })?;
        self.writing.run(Phase::Write, || contained(|| sink.finish()))
    }
}
