//! Checked formulas, and running them over batches.

use std::collections::BTreeSet;

use twinpath_core::{DType, Device, Result};

use super::compile::{Compiled, Reduced, Stored, compile};
use super::data::{AnyVec, Batch, Rows};
use super::definitions::Definitions;
use super::pass::Pass;
use super::run::{Product, run};
use crate::formula::Formula;

/// Formulas whose names and types have been checked. Each gives a column, which later ones may read.
#[derive(Debug)]
pub struct Program {
    definitions: Definitions,
    result_types: Vec<ResultType>,
    inputs_read: Vec<usize>,
    has_reductions: bool,
}

/// What a formula gives.
#[derive(Clone, Copy, Debug)]
pub struct ResultType {
    /// The type of its values.
    pub dtype: DType,
    /// Whether all rows have one value, because no column stands outside a reduction.
    pub is_scalar: bool,
}

/// How bool results are stored.
#[derive(Clone, Copy, PartialEq)]
pub enum Bools {
    /// As bools.
    Bytes,
    /// As the u8 of a bitmap.
    Bits,
}

/// A formula's result for the rows of all batches.
pub struct Computed {
    /// Under a null they mean nothing.
    pub values: AnyVec,
    /// A row is null where one of these inputs is,
    pub null_with: Vec<usize>,
    /// and where this bitmap has a 0.
    pub validity: Option<Vec<u8>>,
}

impl Program {
    /// A named result hides the input or the earlier result of that name from the formulas after it.
    pub fn new<'a>(
        inputs: impl IntoIterator<Item = (&'a str, Result<DType>)>,
        formulas: impl IntoIterator<Item = (Option<&'a str>, &'a Formula)>,
    ) -> Result<Self> {
        let definitions = Definitions::new(inputs, formulas)?;
        let Compiled { results, ready, .. } = compile(&definitions, &Reduced::default(), BTreeSet::new())?;
        let result_type = |result: &Stored| ResultType { dtype: result.values.dtype, is_scalar: result.is_scalar };
        let (result_types, inputs_read) = (results.iter().map(result_type).collect(), definitions.inputs_read());
        Ok(Self { definitions, result_types, inputs_read, has_reductions: !ready.is_empty() })
    }

    /// What each formula gives.
    pub fn result_types(&self) -> &[ResultType] {
        &self.result_types
    }

    /// The indices of the inputs that some formula reads, rising.
    pub fn inputs_read(&self) -> &[usize] {
        &self.inputs_read
    }

    /// Whether some formula reduces a column.
    pub fn has_reductions(&self) -> bool {
        self.has_reductions
    }

    /// The pass that follows those which gave `reduced`, if one is needed.
    pub fn next_pass<'a>(&'a self, device: &'a Device, reduced: &Reduced) -> Result<Option<Pass<'a>>> {
        if self.has_reductions { Pass::after(&self.definitions, device, reduced) } else { Ok(None) }
    }

    /// Computes the reductions of batches that are all in memory.
    pub fn reduce(&self, device: &Device, batches: &[Batch<'_>]) -> Result<Reduced> {
        let mut reduced = Reduced::default();
        while let Some(pass) = self.next_pass(device, &reduced)? {
            reduced = pass.finish(batches)?;
        }
        Ok(reduced)
    }

    /// Computes every formula. `reduced` must be complete, and this program's.
    pub fn run(
        &self,
        device: &Device,
        reduced: &Reduced,
        batches: &[Batch<'_>],
        bools: Bools,
    ) -> Result<Vec<Computed>> {
        let rows = Rows::new(batches)?;
        let compiled = reduced.compiled(&self.definitions, rows.inputs_with_nulls())?;
        let Compiled { graphs, results, ready, .. } = &*compiled;
        assert!(ready.is_empty(), "a pass is missing");
        let mut products: Vec<_> = results.iter().flat_map(|result| result.alarm.products()).collect();
        for result in results {
            let is_packed = result.values.dtype == DType::Bool && bools == Bools::Bits;
            products.push(if is_packed { Product::Bits(result.values) } else { Product::Elements(result.values) });
            products.extend(result.mask.map(Product::Bits));
        }
        let mut made = run(device, graphs, &products, &rows)?.into_iter();
        for (result, definition) in results.iter().zip(&self.definitions.list) {
            if let Some(error) = result.alarm.failure(device, graphs, &rows, 0, &mut made)? {
                return Err(definition.named(error));
            }
        }
        let mut next = || made.next().expect("there is one for each product");
        let computed = results.iter().map(|result| {
            let (values, validity) = (next(), result.mask.map(|_| next().into_vec()).transpose()?);
            Ok(Computed { values, null_with: result.null_with.iter().copied().collect(), validity })
        });
        computed.collect()
    }
}
