//! A CSV file whose layout and types are known.

use std::sync::{Arc, atomic::Ordering::Relaxed};
use std::{iter, thread};

use arrow_array::{ArrayRef, NullArray, RecordBatch};
use arrow_schema::{DataType, Field, Schema, SchemaRef};
use twinpath_core::{Error, ErrorKind, Phase, Result};

use super::arrays::Cells;
use super::chunks::{CHUNK_BYTES, Chunk, Chunks};
use super::header::Top;
use super::layout::Layout;
use super::names;
use super::options::CsvOptions;
use super::rows::Rows;
use super::survey::{Findings, Survey};
use super::totals::Suspect;
use super::typing::{Column, Typing};
use crate::arrow::{NewColumn, Plan};
use crate::error::malformed;
use crate::table::job::{Job, Piece, TableEvent};
use crate::table::library::{check_name, quoted, unexpected};
use crate::table::stored::StoredFile;

/// What an output must know of the columns that no expression reads.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::table) enum Need {
    Nothing,
    Marks,
    Types,
}

pub(in crate::table) struct CsvTable {
    pub(super) file: StoredFile,
    pub(super) layout: Layout,
    pub(super) names: Vec<String>,
    pub(super) columns: Vec<Column>,
    /// The decimal mark for numbers that are added to the file.
    pub(super) mark: u8,
}

impl CsvTable {
    /// Reads the whole file, to learn what `new_columns` and the output need.
    pub(in crate::table) fn open(
        job: &Job<'_>,
        file: StoredFile,
        options: CsvOptions,
        usual_delimiter: u8,
        new_columns: &[NewColumn],
        need: Need,
    ) -> Result<Self> {
        let layout = job.read(|| Layout::find(&file, options, usual_delimiter))?;
        let line = layout.header_line;
        if let Some(title) = layout.title_line {
            let (all, none) = (line - 1, title - 1);
            job.warn(&format!(
                "line {line} is taken as the header, and what is above it as a title; the option `skip_rows = {all}` \
                 confirms that, and the option `skip_rows = {none}` takes line {title}"
            ))?;
        }
        let mut table = Self { file, names: names::unique(&layout.header), layout, columns: Vec::new(), mark: b'.' };
        let is_read = table.columns_read(new_columns)?;

        let (all, is_typed) = (vec![true; is_read.len()], need == Need::Types);
        let mut survey = table.survey(job, if need == Need::Nothing { &is_read } else { &all }, is_typed)?;
        let needs_others = survey.columns.iter().flatten().any(Findings::fits_both_marks);
        if needs_others && need == Need::Nothing && table.layout.options.decimal.is_none() {
            survey = table.survey(job, &all, is_typed)?;
        }
        table.check_rows(job, &survey)?;

        let width = survey.width.max(is_read.iter().rposition(|&is_read| is_read).map_or(0, |last| last + 1));
        table.names.truncate(width);
        (table.columns, table.mark) = table.types(job, &survey, &is_read, new_columns)?;
        if is_typed && let Some((name, new)) = table.renamed().next() {
            job.warn(&format!("several columns are named {}, so they are numbered: {}", quoted(name), quoted(new)))?;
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
            let instead: Vec<_> = self.renamed().filter(|names| names.0 == name).map(|(_, new)| quoted(new)).collect();
            if !instead.is_empty() {
                let message = format!("several columns are named {}; write {}", quoted(name), instead.join(" or "));
                return Err(Error::new(ErrorKind::Expression, message));
            }
        }
        let CsvOptions { text_columns, float_columns, .. } = &self.layout.options;
        for (option, names) in [("text", text_columns), ("float", float_columns)] {
            for name in names.iter().filter(|name| !self.names.contains(name)) {
                check_name(name, &self.names)
                    .map_err(|error| error.context(format_args!("the option `{option} = {name:?}`")))?;
            }
        }
        let fields: Vec<_> = self.names.iter().map(|name| Field::new(name, DataType::Float64, true)).collect();
        let plan = Plan::new(Arc::new(Schema::new(fields)), new_columns.iter().cloned()).map_err(|error| {
            let mut unknown = used().filter(|&name| !self.names.iter().any(|known| known == name));
            let Some(line) = unknown.find_map(|name| self.layout.line_holding(name)) else { return error };
            Error::new(
                error.kind(),
                format!("{error}\nif line {line} is the header, add the option `skip_rows = {}`", line - 1),
            )
        })?;
        Ok((0..self.names.len()).map(|index| plan.columns_read().binary_search(&index).is_ok()).collect())
    }

    pub(in crate::table) fn chunks(&self) -> Result<impl Iterator<Item = Result<Piece<Chunk>>> + Send> {
        let mut chunks = Chunks::open(&self.file, &self.layout.options)?;
        chunks.skip_to(self.layout.data_line, |_| ())?;
        // Each column of a chunk has a cost of its own, so a wide table needs larger ones.
        let len = (self.layout.header.len() << 10).clamp(CHUNK_BYTES, 16 * CHUNK_BYTES);
        Ok(iter::from_fn(move || {
            let chunk = chunks.next(self.layout.syntax, len).transpose()?;
            Some(chunk.map(|content| Piece { content, bytes: chunks.bytes_read.swap(0, Relaxed) }))
        }))
    }

    pub(in crate::table) fn scan(&self, chunk: Chunk) -> Result<Rows> {
        Rows::scan(chunk, &self.layout)
    }

    /// Gives `take` what `look` finds in each chunk, in order.
    fn check<T: Send>(&self, job: &Job<'_>, look: impl Fn(&Rows) -> T + Sync, mut take: impl FnMut(T)) -> Result<()> {
        let (chunks, reading) = (job.read(|| self.chunks())?, job.reading());
        let work = |chunk| reading.run(Phase::Read, || Ok(look(&self.scan(chunk)?)));
        thread::scope(|scope| {
            job.pass(scope, TableEvent::Checking, chunks, work)?.try_for_each(|found| found.map(&mut take))
        })
    }

    fn survey(&self, job: &Job<'_>, wanted: &[bool], is_typed: bool) -> Result<Survey> {
        let look = |rows: &Rows| Survey::of(rows, &self.layout, wanted, is_typed);
        let mut survey = look(&self.scan(Chunk::default())?);
        self.check(job, look, |part| survey.add(part)).map(|()| survey)
    }

    fn check_rows(&self, job: &Job<'_>, Survey { odd, last_line, suspect, .. }: &Survey) -> Result<()> {
        let options = &self.layout.options;
        let refuse = |message: String| Err(job.reading().blame(malformed(message)));
        if let Some(line) = odd.joined.filter(|_| !odd.needs_quotes && options.escape.is_none()) {
            let advice = "add the option `no_quotes` if they are, or the option `escape = quote` if not";
            return refuse(format!("a quote on line {line} joins lines that may be rows; {advice}"));
        }
        if let (Some(suspect @ Suspect { line, rows, .. }), None) = (suspect, options.skip_footer) {
            let mut sums = Vec::new();
            if suspect.to_check.is_some() {
                self.check(job, |rows| suspect.sums(rows), |part| sums.push(part))?;
            }
            if suspect.is_footer(&sums) {
                let advice = format!(
                    "the option `skip_footer = {rows}` leaves it out, and the option `skip_footer = 0` takes it as data"
                );
                return refuse(format!("line {line} looks like a row of totals or a note; {advice}"));
            }
        }
        if let Some(line) = odd.empty.filter(|line| line < last_line) {
            job.warn(&format!(
                "empty rows such as line {line} are left out; the option `keep_empty_rows` makes them nulls"
            ))?;
        }
        odd.comment.map_or(Ok(()), |line| job.warn(&format!("line {line} and others like it are taken as comments")))
    }

    fn types(
        &self,
        job: &Job<'_>,
        survey: &Survey,
        is_read: &[bool],
        new_columns: &[NewColumn],
    ) -> Result<(Vec<Column>, u8)> {
        let is_text = |index: usize| self.layout.options.text_columns.contains(&self.names[index]);
        let found = |index: usize| survey.columns[index].as_ref().filter(|_| is_read[index] || !is_text(index));
        let evidence = (0..self.names.len()).filter_map(|index| Some((found(index)?, is_read[index])));
        let (mut typing, mut columns) = (Typing::new(&self.layout, evidence), Vec::new());
        for (index, name) in self.names.iter().enumerate() {
            let column = found(index).map_or(Ok(Column::TEXT), |found| typing.column(name, found, is_read[index]));
            let column = match column {
                // `isnull` takes text too.
                Err(_) if is_read[index] && !new_columns.iter().any(|new| new.formula().reads_values_of(name)) => {
                    Column { read_as: Some(DataType::Utf8), ..Column::TEXT }
                }
                column => column.map_err(|error| job.reading().blame(error))?,
            };
            let as_text = Column { stored_as: DataType::Utf8, depends_on_mark: false, ..column.clone() };
            columns.push(if is_text(index) { as_text } else { column });
        }
        typing.warnings.iter().try_for_each(|warning| job.warn(warning))?;
        Ok((columns, typing.file_mark()))
    }

    /// What expressions see: the columns that they read, and nulls for the rest.
    pub(in crate::table) fn schema(&self) -> SchemaRef {
        let types = self.columns.iter().map(|column| column.read_as.clone().unwrap_or(DataType::Null));
        let fields = self.names.iter().zip(types).map(|(name, data_type)| Field::new(name, data_type, true));
        Arc::new(Schema::new(fields.collect::<Vec<_>>()))
    }

    /// The plan's output, with the stored types of the columns that are not `computed`.
    pub(in crate::table) fn stored_schema(&self, output: &Schema, computed: &[bool]) -> SchemaRef {
        let field = |(index, field): (usize, &Arc<Field>)| match computed[index] {
            true => field.as_ref().clone(),
            false => Field::new(field.name(), self.columns[index].stored_as.clone(), true),
        };
        Arc::new(Schema::new(output.fields().iter().enumerate().map(field).collect::<Vec<_>>()))
    }

    /// The name of a column as it is typed, if the file has the column and a header.
    pub(super) fn typed_name(&self, column: usize) -> Option<&String> {
        self.layout.header[..self.names.len()].get(column).filter(|_| self.layout.top != Top::Data)
    }

    /// The columns `wanted` in the types of `schema`. Those that `known` has in these types are taken from it.
    pub(in crate::table) fn batch(
        &self,
        rows: &Rows,
        schema: &SchemaRef,
        wanted: impl Iterator<Item = usize>,
        known: &[ArrayRef],
    ) -> Result<RecordBatch> {
        let (none, nulls): (ArrayRef, _) = (Arc::new(NullArray::new(rows.len())), &self.layout.options.nulls);
        let array = |(column, field): (usize, &Arc<Field>)| match known.get(column).unwrap_or(&none) {
            array if array.data_type() == field.data_type() => Ok(array.clone()),
            _ => Cells { rows, column, mark: self.columns[column].mark, nulls }.to_array(field.data_type()),
        };
        let arrays = wanted.zip(schema.fields()).map(array).collect::<Result<_>>()?;
        RecordBatch::try_new(schema.clone(), arrays).map_err(unexpected)
    }
}
