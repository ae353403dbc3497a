//! New columns for record batches.

use std::collections::HashMap;
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, RecordBatchOptions};
use arrow_schema::{Field, Schema, SchemaRef};
use twinpath_core::{Device, Error, ErrorKind, Result};
use twinpath_formula::Formula;
use twinpath_formula::columns::{Bools, Program, Reduced, parse_assignment, quoted};

use super::input::{self, Inputs, lend};
use super::{output, stream};

/// A name, and the formula that fills the column of that name.
#[derive(Clone, Debug)]
pub struct NewColumn {
    name: String,
    formula: Formula,
}

impl NewColumn {
    /// The name is taken as it is, with no backquotes.
    pub fn new(name: impl Into<String>, formula: Formula) -> Self {
        Self { name: name.into(), formula }
    }

    /// Reads `NAME = EXPRESSION`. The name is written as in an expression: in backquotes unless it is one word.
    pub fn parse(text: &str) -> Result<Self> {
        parse_assignment(text).map(|(name, formula)| Self { name, formula })
    }

    /// The column's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What fills it.
    pub fn formula(&self) -> &Formula {
        &self.formula
    }
}

impl FromStr for NewColumn {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::parse(text)
    }
}

/// Text that [`parse`](Self::parse) reads back.
impl fmt::Display for NewColumn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match parse_assignment(&format!("{} = 0", self.name)) {
            Ok((name, _)) if name == self.name => write!(f, "{name} = {}", self.formula),
            _ => write!(f, "`{}` = {}", self.name.replace('`', "``"), self.formula),
        }
    }
}

/// New columns for batches of one schema, with their names and types checked. It needs no device and no data.
///
/// A formula may read the new columns before it. A new column takes the place of the column of its name, or else
/// goes at the end. The other columns pass through untouched, whatever their type. Clones are cheap.
#[derive(Clone)]
pub struct Plan(Arc<Checked>);

struct Checked {
    program: Program,
    input_schema: SchemaRef,
    output_schema: SchemaRef,
    /// Where each new column goes in the output.
    positions: Vec<usize>,
}

impl Plan {
    /// Checks the formulas against the schema. An unknown column's error names the nearest one.
    pub fn new(schema: SchemaRef, columns: impl IntoIterator<Item = NewColumn>) -> Result<Self> {
        let columns: Vec<_> = columns.into_iter().collect();
        let formulas = columns.iter().map(|column| (Some(column.name()), column.formula()));
        let program = Program::new(input::types(&schema), formulas)?;

        let mut fields = schema.fields().to_vec();
        let mut known: HashMap<&str, usize> =
            schema.fields().iter().enumerate().map(|(index, field)| (field.name().as_str(), index)).collect();
        let mut positions = Vec::new();
        for (NewColumn { name, .. }, result) in columns.iter().zip(program.result_types()) {
            let data_type = output::data_type(result.dtype);
            let data_type = data_type.map_err(|error| error.context(format_args!("column {}", quoted(name))))?;
            let position = *known.entry(name).or_insert(fields.len());
            put(&mut fields, position, Arc::new(Field::new(name, data_type, true)));
            positions.push(position);
        }
        let output_schema = Arc::new(Schema::new_with_metadata(fields, schema.metadata().clone()));
        Ok(Self(Arc::new(Checked { program, input_schema: schema, output_schema, positions })))
    }

    /// The schema of the results. It keeps the input's metadata, and its new columns are nullable.
    pub fn output_schema(&self) -> &SchemaRef {
        &self.0.output_schema
    }

    /// The indices of the input's columns that some formula reads, rising.
    pub fn columns_read(&self) -> &[usize] {
        self.0.program.inputs_read()
    }

    /// Whether some formula reduces a column, so that a row's result depends on other rows.
    pub fn has_reductions(&self) -> bool {
        self.0.program.has_reductions()
    }

    /// The batch with the new columns.
    pub fn run(&self, device: &Device, batch: &RecordBatch) -> Result<RecordBatch> {
        Ok(self.run_all(device, std::slice::from_ref(batch))?.swap_remove(0))
    }

    /// Each batch with the new columns. A reduction covers them all.
    pub fn run_all(&self, device: &Device, batches: &[RecordBatch]) -> Result<Vec<RecordBatch>> {
        let inputs = self.inputs(device, batches)?;
        let reduced = self.0.program.reduce(device, &lend(&inputs))?;
        self.assemble(batches, &self.compute(device, &reduced, &inputs)?)
    }

    /// Computes the reductions over a stream of batches, in memory that does not grow with it.
    ///
    /// `open` is called once for each level of nested reductions, so never if there are none, and must give the same
    /// rows each time. It is told the indices of the columns that are needed, rising. Its batches hold just those,
    /// or all of the schema's. Errors of twinpath's own come back unchanged, so a stream can interrupt the work.
    pub fn prepare<I, E>(&self, device: &Device, open: impl FnMut(&[usize]) -> Result<I, E>) -> Result<Prepared>
    where
        I: IntoIterator<Item = Result<RecordBatch, E>>,
        E: Into<Box<dyn std::error::Error + Send + Sync>>,
    {
        let reduced = stream::reduce(device, &self.0.program, &self.0.input_schema, open)?;
        Ok(Prepared { plan: self.clone(), device: device.clone(), reduced })
    }

    fn inputs(&self, device: &Device, batches: &[RecordBatch]) -> Result<Vec<Inputs>> {
        Inputs::of_each(device, &self.0.input_schema, self.columns_read(), batches)
    }

    /// For each new column, a chunk for each batch.
    fn compute(&self, device: &Device, reduced: &Reduced, inputs: &[Inputs]) -> Result<Vec<Vec<ArrayRef>>> {
        let computed = self.0.program.run(device, reduced, &lend(inputs), Bools::Bits)?;
        let typed = computed.into_iter().zip(self.0.program.result_types());
        typed.map(|(computed, result)| output::chunks(device, computed, result.dtype, inputs)).collect()
    }

    fn assemble(&self, batches: &[RecordBatch], new_columns: &[Vec<ArrayRef>]) -> Result<Vec<RecordBatch>> {
        let assemble_one = |(index, batch): (usize, &RecordBatch)| {
            let mut columns = batch.columns().to_vec();
            for (&position, chunks) in self.0.positions.iter().zip(new_columns) {
                put(&mut columns, position, Arc::clone(&chunks[index]));
            }
            let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
            RecordBatch::try_new_with_options(Arc::clone(self.output_schema()), columns, &options).map_err(|error| {
                Error::with_source(ErrorKind::Type, format!("a batch does not fit the schema: {error}"), error)
            })
        };
        batches.iter().enumerate().map(assemble_one).collect()
    }
}

/// `position` may be the one after the last.
fn put<T>(items: &mut Vec<T>, position: usize, item: T) {
    match items.get_mut(position) {
        Some(old) => *old = item,
        None => items.push(item),
    }
}

impl fmt::Debug for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Plan").field("output_schema", self.output_schema()).finish_non_exhaustive()
    }
}

/// A plan on a device, with its reductions known, from [`Plan::prepare`]. Batches may now come in any order.
///
/// So an error counts its row from the start of the batches of that call.
#[derive(Clone, Debug)]
pub struct Prepared {
    plan: Plan,
    device: Device,
    reduced: Reduced,
}

impl Prepared {
    /// The batch, which has all of the input's columns, with the new ones.
    pub fn apply(&self, batch: &RecordBatch) -> Result<RecordBatch> {
        Ok(self.apply_all(std::slice::from_ref(batch))?.swap_remove(0))
    }

    /// The same for several batches, which is faster than one by one if they are small.
    pub fn apply_all(&self, batches: &[RecordBatch]) -> Result<Vec<RecordBatch>> {
        self.plan.assemble(batches, &self.compute(batches)?)
    }

    /// The batch's new columns alone, one for each [`NewColumn`].
    pub fn new_columns(&self, batch: &RecordBatch) -> Result<Vec<ArrayRef>> {
        Ok(self.compute(std::slice::from_ref(batch))?.into_iter().flatten().collect())
    }

    fn compute(&self, batches: &[RecordBatch]) -> Result<Vec<Vec<ArrayRef>>> {
        self.plan.compute(&self.device, &self.reduced, &self.plan.inputs(&self.device, batches)?)
    }
}
