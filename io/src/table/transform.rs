//! The passes that turn one table into another: one for each level of reductions, and one that writes.

use std::mem::take;
use std::sync::{Arc, Mutex};
use std::thread;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use twinpath_core::{Phase, Result};
use twinpath_formula::columns::after_rows;

use super::csv::{Chunk, CsvTable, CsvWriter, Rows};
use super::format::TableFormat;
use super::ipc::{IpcSink, IpcTable};
use super::job::{Job, Piece, Side, TableEvent};
use super::library::{quoted, unexpected};
use super::matrix::{MatrixSink, is_numeric};
use super::parquet::{ParquetSink, ParquetTable};
use super::picks::Picks;
use super::schema;
use super::writer::{Outlet, Sink, TableWriter};
use crate::arrow::{NewColumn, Plan};
use crate::error::failed;

pub(super) enum Table {
    Csv(Box<CsvTable>),
    Parquet(ParquetTable),
    Ipc(IpcTable),
}

enum Content<'t> {
    Text(&'t CsvTable, Chunk),
    Batch(RecordBatch),
}

/// Some rows, and the text that they came from, if any.
type Batch = (RecordBatch, Option<Rows>);

impl Table {
    fn schema(&self) -> SchemaRef {
        match self {
            Self::Csv(table) => table.schema(),
            Self::Parquet(table) => table.schema.clone(),
            Self::Ipc(table) => table.schema.clone(),
        }
    }

    /// Does `work` on batches of the rising `columns`, several at a time, and gives the results in order.
    fn pass<'s, U: Send + 's>(
        &'s self,
        job: &'s Job<'_>,
        scope: &'s thread::Scope<'s, '_>,
        start: TableEvent<'_>,
        columns: Vec<usize>,
        work: impl Fn(Batch) -> Result<U> + Send + Sync + 's,
    ) -> Result<Box<dyn Iterator<Item = Result<U>> + 's>> {
        let batch = |piece: Result<Piece<_>>| Ok(piece?.map(Content::Batch));
        let pieces: Box<dyn Iterator<Item = Result<Piece<Content<'s>>>> + Send> = match self {
            Self::Csv(table) => {
                Box::new(job.read(|| table.chunks())?.map(|piece| Ok(piece?.map(|text| Content::Text(table, text)))))
            }
            Self::Parquet(table) => Box::new(table.batches(columns.clone()).map(batch)),
            Self::Ipc(table) => Box::new(table.batches(columns.clone()).map(batch)),
        };
        let (schema, reading) = (Arc::new(self.schema().project(&columns).map_err(unexpected)?), job.reading());
        job.pass(scope, start, pieces, move |content| match content {
            Content::Batch(batch) => work((batch, None)),
            Content::Text(table, chunk) => {
                let rows = reading.run(Phase::Read, || table.scan(chunk))?;
                let batch =
                    reading.run(Phase::Convert, || table.batch(&rows, &schema, columns.iter().copied(), &[]))?;
                work((batch, Some(rows)))
            }
        })
    }
}

pub(super) fn transform(
    job: &Job<'_>,
    table: &Table,
    columns: &[NewColumn],
    picks: &Picks,
    mut output: TableWriter<'_>,
    is_in_place: bool,
) -> Result<()> {
    let plan = Plan::new(table.schema(), columns.iter().cloned())?;
    let is_computed = |name: &String| columns.iter().any(|column| column.name() == name);
    let computed: Vec<_> = plan.output_schema().fields().iter().map(|field| is_computed(field.name())).collect();
    let (csv, parquet, codec) = match table {
        Table::Csv(table) => (Some(&**table), None, None),
        Table::Parquet(table) => (None, Some(table).filter(|_| picks.keep_all()), None),
        Table::Ipc(table) => (None, None, table.codec),
    };
    let (name, style, format) = (output.name(), output.style()?, output.format());
    let whole =
        csv.map_or_else(|| plan.output_schema().clone(), |table| table.stored_schema(plan.output_schema(), &computed));
    let mut picked = picks.columns(&table.schema(), &whole)?;
    if format == TableFormat::Npy && picks.names.is_none() {
        for column in picked.extract_if(.., |column| !is_numeric(whole.field(*column))) {
            job.warn(&format!("column {} holds no numbers, and is left out", quoted(whole.field(column).name())))?;
        }
    }
    let is_new = Vec::from_iter(picked.iter().map(|&column| computed[column]));
    let schema =
        schema::with_true_metadata(whole.project(&picked).map_err(unexpected)?, &is_new, picks.names.is_some());
    let (reading, writing, is_stream) = (job.reading(), job.writing(&name), format == TableFormat::ArrowStream);
    let last_pass = LastPass { job, table, plan: &plan, picks, writing };
    let mut sink: Box<dyn Sink + '_> = match (output.outlet(), style) {
        (Outlet::Bytes(bytes), Some(style)) => {
            let writer = CsvWriter::new(style, &whole, &computed, &picked, csv, is_in_place);
            let mut header = writing.run(Phase::Write, || writer.header())?;
            let to_text = |(batch, rows): Batch| writing.run(Phase::Write, || writer.rows(&batch, rows.as_ref()));
            // The header waits for the first rows, so that what fails at once leaves no output.
            let mut write = |text: Vec<u8>| {
                bytes.write_all(&take(&mut header)).and_then(|()| bytes.write_all(&text)).map_err(failed)
            };
            last_pass.run(to_text, &mut write)?;
            writing.run(Phase::Write, || write(Vec::new()))?;
            writer.warning().map_or(Ok(()), |warning| job.warn(warning))?;
            return job.device.timed(Phase::Write, || output.commit());
        }
        (Outlet::Batches(batches), _) => Box::new(batches),
        (Outlet::Bytes(bytes), None) if format == TableFormat::Parquet => {
            Box::new(writing.run(Phase::Write, || ParquetSink::new(bytes, parquet, &schema, &is_new, job.threads))?)
        }
        (Outlet::Bytes(bytes), None) if format == TableFormat::Npy => {
            Box::new(writing.run(Phase::Write, || MatrixSink::new(bytes, &schema))?)
        }
        (Outlet::Bytes(bytes), None) => {
            let mut sink = writing.run(Phase::Write, || IpcSink::new(bytes, &schema, is_stream, codec))?;
            let mut columns = sink.columns_to_preview();
            columns.sort_by_key(|&at| picked[at]);
            if !columns.is_empty() {
                last_pass.each(
                    TableEvent::Checking,
                    columns.iter().map(|&at| picked[at]).collect(),
                    Ok,
                    |(batch, _)| {
                        columns.iter().zip(batch.columns()).try_for_each(|(&at, array)| sink.fit(at, array).map(drop))
                    },
                )?;
            }
            Box::new(sink)
        }
    };
    let stored = |(batch, rows): Batch| match csv.zip(rows) {
        Some((table, rows)) => {
            reading.run(Phase::Convert, || table.batch(&rows, &schema, picked.iter().copied(), batch.columns()))
        }
        None => batch.project(&picked).map_err(unexpected),
    };
    last_pass.run(stored, |batch| if batch.num_rows() == 0 { Ok(()) } else { sink.write(&batch) })?;
    writing.run(Phase::Write, || sink.finish())?;
    job.device.timed(Phase::Write, || output.commit())
}

struct LastPass<'a, 'j> {
    job: &'a Job<'j>,
    table: &'a Table,
    plan: &'a Plan,
    picks: &'a Picks,
    writing: Side<'a>,
}

impl LastPass<'_, '_> {
    /// Does `work` on batches of the `columns` on any thread, and gives `write` the results here.
    fn each<U: Send>(
        &self,
        start: TableEvent<'_>,
        columns: Vec<usize>,
        work: impl Fn(Batch) -> Result<U> + Send + Sync,
        mut write: impl FnMut(U) -> Result<()>,
    ) -> Result<()> {
        let counted = |batch: Batch| Ok((batch.0.num_rows() as u64, work(batch)?));
        // Batches are computed side by side, so only here can an error learn how many rows came before its own.
        let write = |before, result: Result<_>| {
            let (rows, result) = result.map_err(|error| after_rows(error, before))?;
            self.writing.run(Phase::Write, || write(result)).map(|()| before + rows)
        };
        thread::scope(|scope| self.table.pass(self.job, scope, start, columns, counted)?.try_fold(0, write).map(drop))
    }

    /// Settles the reductions. Then the plan's output goes through `convert` and `write`.
    fn run<U: Send>(
        &self,
        convert: impl Fn(Batch) -> Result<U> + Sync,
        write: impl FnMut(U) -> Result<()>,
    ) -> Result<()> {
        let Self { job, table, plan, .. } = *self;
        let prepared = thread::scope(|scope| {
            plan.prepare(job.device, |read| table.pass(job, scope, TableEvent::Reducing, read.to_vec(), |it| Ok(it.0)))
        })?;
        // Threads would take a limited memory from each other, and a GPU does one thing at a time anyway.
        let takes_turns = job.device.info().gpu.is_some() || job.device.memory_usage()?.limit.is_some();
        let turn = takes_turns.then(Mutex::<()>::default);
        let compute = |batch: &RecordBatch| {
            let _turn = turn.as_ref().map(Mutex::lock);
            prepared.apply(batch)
        };
        let work = |(batch, rows): Batch| convert(self.picks.filter(compute(&batch)?, rows)?);
        self.each(TableEvent::Writing, (0..table.schema().fields().len()).collect(), work, write)
    }
}
