//! Expressions over Arrow record batches, and keyword counts in their strings.
//!
//! | To | See |
//! |---|---|
//! | Add columns to batches in memory | [`Plan::run`], [`Plan::run_all`] |
//! | Add columns to a stream of any length | [`Plan::prepare`] |
//! | Compute one column or one number | [`eval`] |
//! | Count keywords in a string column | [`count_keywords`] |
//!
//! A null in gives a null out, `where`, `and` and `or` follow SQL, and reductions skip nulls. `docs/dataframes.md`
//! has every rule.

mod input;
mod output;
mod plan;
mod stream;
mod strings;

use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::{DataType, SchemaRef};
use twinpath_core::{Device, Result, Scalar};
use twinpath_formula::Formula;
use twinpath_formula::columns::{Bools, Program};
pub use {arrow_array, arrow_buffer, arrow_schema};

#[cfg(feature = "tables")]
pub(crate) use self::input::{BOOL8, dtype_of_field};
use self::input::{Inputs, lend};
pub use self::plan::{NewColumn, Plan, Prepared};
pub use self::strings::{count_keywords, count_keywords_with_progress};

/// What [`eval`] gives.
#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    /// The column's type, and a chunk of it for each batch.
    Column(DataType, Vec<ArrayRef>),
    /// The one value of a formula in which no column stands outside a reduction. `None` is null.
    Scalar(Option<Scalar>),
}

/// Computes one formula over batches in memory. A reduction in it covers them all.
pub fn eval(device: &Device, formula: &Formula, schema: &SchemaRef, batches: &[RecordBatch]) -> Result<Value> {
    let program = Program::new(input::types(schema), [(None, formula)])?;
    let result = program.result_types()[0];
    let data_type = (!result.is_scalar).then(|| output::data_type(result.dtype)).transpose()?;
    let inputs = Inputs::of_each(device, schema, program.inputs_read(), batches)?;
    let reduced = program.reduce(device, &lend(&inputs))?;
    if let Some(data_type) = data_type {
        let computed = program.run(device, &reduced, &lend(&inputs), Bools::Bits)?.swap_remove(0);
        return Ok(Value::Column(data_type, output::chunks(device, computed, result.dtype, &inputs)?));
    }
    let computed = program.run(device, &reduced, &lend(&[Inputs::one_row()]), Bools::Bytes)?.swap_remove(0);
    output::scalar(computed).map(Value::Scalar)
}
