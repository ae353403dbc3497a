//! CSV as people save it.
//!
//! The first rows give the layout. A survey of all rows then gives the types, so that an error comes before any output.
//! Cells stay text until something needs their value.

mod arrays;
mod cells;
mod chunks;
mod decode;
mod layout;
mod names;
mod number;
mod options;
mod rows;
mod scanner;
mod survey;
mod typing;
mod write;

use std::sync::Arc;
use std::{iter, thread};

use arrow_array::{ArrayRef, NullArray, RecordBatch};
use arrow_schema::{DataType, Field, Schema, SchemaRef};
use twinpath_core::{Error, ErrorKind, Phase, Result};
use twinpath_formula::Formula;

use self::arrays::Cells;
pub(super) use self::chunks::Chunk;
use self::chunks::{CHUNK_BYTES, Chunks};
use self::layout::Layout;
pub use self::options::CsvOptions;
pub(super) use self::options::{check_decimal, check_delimiter};
pub(super) use self::rows::Rows;
use self::survey::Survey;
use self::typing::{Column, Typing};
pub(super) use self::write::Style;
use super::job::{Job, Piece};
use super::library::unexpected;
use super::stored::StoredFile;
use super::{TableEvent, quoted};
use crate::arrow::{NewColumn, Plan};

pub(super) struct CsvTable {
    file: StoredFile,
    options: CsvOptions,
    layout: Layout,
    names: Vec<String>,
    columns: Vec<Column>,
}

impl CsvTable {
    /// Reads the whole file, to learn what `new_columns` need, and what an output with this `style`, or none, does.
    pub(super) fn open(
        job: &Job<'_>,
        file: StoredFile,
        options: CsvOptions,
        usual_delimiter: u8,
        new_columns: &[NewColumn],
        style: Option<Style>,
    ) -> Result<Self> {
        let layout = job.read(|| Layout::find(&file, &options, usual_delimiter))?;
        layout.warnings.iter().try_for_each(|warning| job.warn(warning))?;
        let names = names::unique(&layout.header);
        let mut table = Self { file, options, layout, names, columns: Vec::new() };
        let is_read = table.columns_read(new_columns)?;

        // A column that goes from text to text needs no type, unless its decimal mark changes.
        let needs_all = style.is_none_or(|style| style.mark != b'.') || table.options.decimal == Some(',');
        let (all, is_typed) = (vec![true; is_read.len()], style.is_none());
        let is_whole = needs_all || table.layout.is_from_spreadsheet;
        let mut survey = table.survey(job, if is_whole { &all } else { &is_read }, is_typed)?;
        if !is_whole && table.options.decimal.is_none() && !survey.columns.iter().flatten().all(typing::is_self_evident)
        {
            survey = table.survey(job, &all, is_typed)?;
        }
        table.warn_of_rows(job, &survey)?;

        let width = survey.width.max(is_read.iter().rposition(|&is_read| is_read).map_or(0, |last| last + 1));
        table.names.truncate(width);
        table.columns = table.types(job, &survey, &is_read)?;
        if is_typed && let Some((name, new)) = table.renamed().next() {
            job.warn(&format!(
                "several columns are named {}, so they are numbered, as in {}",
                quoted(name),
                quoted(new)
            ))?;
        }
        Ok(table)
    }

    /// The names that several columns have, each with the one that a column has instead.
    fn renamed(&self) -> impl Iterator<Item = (&String, &String)> {
        self.layout.header.iter().zip(&self.names).filter(|(typed, name)| !typed.is_empty() && typed != name)
    }

    /// Also finds the mistakes in names, before the file is read.
    fn columns_read(&self, new_columns: &[NewColumn]) -> Result<Vec<bool>> {
        let used = || new_columns.iter().flat_map(|column| column.formula().names());
        for name in used().chain(new_columns.iter().map(NewColumn::name)) {
            let instead: Vec<_> =
                self.renamed().filter(|&(typed, _)| typed == name).map(|(_, new)| quoted(new)).collect();
            if !instead.is_empty() {
                let message = format!("several columns are named {}; write {}", quoted(name), instead.join(" or "));
                return Err(Error::new(ErrorKind::Expression, message));
            }
        }
        for name in self.options.text_columns.iter().filter(|name| !self.names.contains(name)) {
            let as_formula = Formula::parse(&format!("`{}`", name.replace('`', "``")));
            as_formula.and_then(|formula| formula.check_names(&self.names)).map_err(|error| error.context("--text"))?;
        }
        let fields: Vec<_> = self.names.iter().map(|name| Field::new(name, DataType::Float64, true)).collect();
        let plan = Plan::new(Arc::new(Schema::new(fields)), new_columns.iter().cloned()).map_err(|error| {
            let mut unknown = used().filter(|&name| !self.names.iter().any(|known| known == name));
            match unknown.find_map(|name| self.layout.line_holding(name)) {
                Some(line) => Error::new(
                    error.kind(),
                    format!("{error}\nif line {line} is the header, add --skip-rows {}", line - 1),
                ),
                None => error,
            }
        })?;
        Ok((0..self.names.len()).map(|index| plan.columns_read().binary_search(&index).is_ok()).collect())
    }

    fn start(&self) -> Result<Chunks> {
        let mut chunks = Chunks::open(&self.file, &self.options)?;
        chunks.skip_to(self.layout.data_line)?;
        Ok(chunks)
    }

    fn next(&self, chunks: &mut Chunks) -> Option<Result<Piece<Chunk>>> {
        // Each column of a chunk has a cost of its own, so a wide table needs larger ones.
        let len = (self.layout.header.len() << 10).clamp(CHUNK_BYTES, 16 * CHUNK_BYTES);
        let chunk = chunks.next(self.layout.syntax, len).transpose()?;
        Some(chunk.map(|content| Piece { content, bytes: chunks.odometer.take() }))
    }

    pub(super) fn chunks(&self) -> Result<impl Iterator<Item = Result<Piece<Chunk>>> + Send> {
        let mut chunks = self.start()?;
        Ok(iter::from_fn(move || self.next(&mut chunks)))
    }

    pub(super) fn scan(&self, chunk: Chunk) -> Result<Rows> {
        Rows::scan(chunk, &self.layout)
    }

    fn survey(&self, job: &Job<'_>, wanted: &[bool], is_typed: bool) -> Result<Survey> {
        let (mut chunks, named) = (job.read(|| self.start())?, self.layout.named_width());
        let survey_chunk = |chunk| {
            let rows = self.scan(chunk)?;
            Ok(Survey::of(&rows, named, wanted, &self.options, is_typed))
        };
        let mut survey = Survey::default();
        // This stands for a table with no rows.
        survey.add(survey_chunk(Chunk { text: Vec::new(), line: self.layout.data_line })?);
        let reading = job.reading();
        thread::scope(|scope| {
            let pieces = iter::from_fn(|| self.next(&mut chunks));
            let parts = job
                .pass(scope, TableEvent::Checking, pieces, |chunk| reading.run(Phase::Read, || survey_chunk(chunk)))?;
            parts.into_iter().try_for_each(|part| part.map(|part| survey.add(part)))
        })?;
        Ok(survey)
    }

    fn warn_of_rows(&self, job: &Job<'_>, survey: &Survey) -> Result<()> {
        const TOTALS: [&str; 9] =
            ["total", "totals", "grand total", "sum", "summe", "gesamt", "totaal", "totale", "合计"];
        let lines = |tally: rows::Tally| match tally.count {
            1 => format!("line {} has", tally.first_line),
            count => format!("line {} and {} more have", tally.first_line, count - 1),
        };
        if survey.short.count > 0 {
            job.warn(&format!("{} too few values, and will get nulls in the last columns; --skip-footer N leaves out notes below a table", lines(survey.short)))?;
        }
        if survey.empty.count > 0 {
            job.warn(&format!(
                "{} no values, and will be left out; --keep-empty-rows gives rows of nulls",
                lines(survey.empty)
            ))?;
        }
        let is_total =
            |label: &&survey::Place| TOTALS.contains(&label.value.trim_end_matches(':').to_lowercase().as_str());
        match survey.last_label.as_ref().filter(is_total).filter(|_| self.options.skip_footer.is_none()) {
            Some(label) => job.warn(&format!(
                "{label} looks like a row of totals, and is taken as data; --skip-footer 1 leaves it out, and \
                 --skip-footer 0 keeps it"
            )),
            None => Ok(()),
        }
    }

    fn types(&self, job: &Job<'_>, survey: &Survey, is_read: &[bool]) -> Result<Vec<Column>> {
        let is_text = |index: usize| self.options.text_columns.contains(&self.names[index]);
        let found = |index: usize| survey.columns[index].as_ref().filter(|_| is_read[index] || !is_text(index));
        let evidence = (0..self.names.len()).filter_map(|index| Some((found(index)?, is_read[index])));
        let mut typing = Typing::new(&self.layout, &self.options, evidence);
        let mut columns = Vec::new();
        for (index, name) in self.names.iter().enumerate() {
            let column = found(index).map_or(Ok(Column::TEXT), |found| typing.column(name, found, is_read[index]));
            let column = column.map_err(|error| job.reading().blame(error))?;
            columns.push(if is_text(index) {
                Column { read_as: column.read_as, mark: column.mark, ..Column::TEXT }
            } else {
                column
            });
        }
        typing.warnings.iter().try_for_each(|warning| job.warn(warning))?;
        Ok(columns)
    }

    /// What expressions see: the columns that they read, and nulls for the rest.
    pub(super) fn schema(&self) -> SchemaRef {
        let types = self.columns.iter().map(|column| column.read_as.clone().unwrap_or(DataType::Null));
        let fields = self.names.iter().zip(types).map(|(name, data_type)| Field::new(name, data_type, true));
        Arc::new(Schema::new(fields.collect::<Vec<_>>()))
    }

    /// The plan's output, with the stored types of the columns that are not `computed`.
    pub(super) fn stored_schema(&self, output: &Schema, computed: &[bool]) -> SchemaRef {
        let field = |(index, field): (usize, &Arc<Field>)| match computed[index] {
            true => field.as_ref().clone(),
            false => Field::new(field.name(), self.columns[index].stored_as.clone(), true),
        };
        Arc::new(Schema::new(output.fields().iter().enumerate().map(field).collect::<Vec<_>>()))
    }

    /// The names of the plan's output, with this file's as they are typed.
    pub(super) fn header<'a>(&'a self, output: &'a Schema) -> impl Iterator<Item = &'a str> {
        let typed = self.layout.header.iter().take(if self.layout.has_header { self.names.len() } else { 0 });
        typed.clone().chain(output.fields().iter().skip(typed.len()).map(|field| field.name())).map(String::as_str)
    }

    fn array(&self, rows: &Rows, column: usize, data_type: &DataType) -> Result<ArrayRef> {
        Cells { rows, column, mark: self.columns[column].mark, nulls: &self.options.nulls }.to_array(data_type)
    }

    /// The columns `wanted`, whose fields of [`schema`](Self::schema) are `schema`.
    pub(super) fn batch(&self, rows: &Rows, schema: &SchemaRef, wanted: &[usize]) -> Result<RecordBatch> {
        let nulls: ArrayRef = Arc::new(NullArray::new(rows.len()));
        let array = |(&index, field): (&usize, &Arc<Field>)| match field.data_type() {
            DataType::Null => Ok(nulls.clone()),
            data_type => self.array(rows, index, data_type),
        };
        let arrays = wanted.iter().zip(schema.fields()).map(array).collect::<Result<_>>()?;
        RecordBatch::try_new(schema.clone(), arrays).map_err(unexpected)
    }

    /// The plan's `output` for these rows, with the values of the columns that it has left out or converted.
    pub(super) fn stored_batch(&self, rows: &Rows, output: &RecordBatch, schema: &SchemaRef) -> Result<RecordBatch> {
        let array = |(index, field): (usize, &Arc<Field>)| match output.column(index) {
            array if array.data_type() == field.data_type() => Ok(array.clone()),
            _ => self.array(rows, index, field.data_type()),
        };
        let arrays = schema.fields().iter().enumerate().map(array).collect::<Result<_>>()?;
        RecordBatch::try_new(schema.clone(), arrays).map_err(unexpected)
    }
}
