//! Formulas over columns in host memory, which may hold nulls and come in batches.
//!
//! For twinpath's own crates, which are released in step. It knows nothing of Arrow but the layout of a bitmap.
//!
//! A [`Program`] is compiled to graphs whose leaves are slots, with no device and no data. Reductions are settled
//! first, a [`Pass`] over the rows for each level of their nesting, and from then on are plain numbers.

mod bits;
mod chunks;
mod compile;
pub(crate) mod data;
mod pass;
mod run;
mod slices;
mod slot;

use std::collections::HashMap;

use twinpath_core::{__bail as bail, DType, Device, Result, Scalar};

pub use self::bits::Bitmap;
use self::compile::{Compiled, compile};
use self::data::{AnyVec, Rows};
pub use self::data::{Batch, Column, Values};
pub use self::pass::Pass;
use self::run::Product;
pub(crate) use self::slot::Slot;
use crate::text::Formula;
pub use crate::text::{parse_assignment, quoted};

/// Formulas whose names and types have been checked. Each gives a column, which later ones may read.
#[derive(Debug)]
pub struct Program {
    /// For an input that no formula may read, why not.
    input_types: Vec<Result<DType>>,
    definitions: Vec<Definition>,
    result_types: Vec<ResultType>,
    inputs_read: Vec<usize>,
    has_reductions: bool,
}

#[derive(Debug)]
struct Definition {
    name: Option<String>,
    formula: Formula,
    /// What the names in the formula stand for.
    sources: HashMap<String, Source>,
}

#[derive(Clone, Copy, Debug)]
enum Source {
    Input(usize),
    Result(usize),
    Ambiguous,
}

/// What a formula gives.
#[derive(Clone, Copy, Debug)]
pub struct ResultType {
    /// The type of its values.
    pub dtype: DType,
    /// Whether all rows have one value, because no column stands outside a reduction.
    pub is_scalar: bool,
}

/// The results of a program's reductions, by the index of their formula and their text. `None` is null.
#[derive(Clone, Debug, Default)]
pub struct Reduced(HashMap<(usize, String), Option<Scalar>>);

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
        let (mut names, mut known, mut input_types) = (Vec::new(), HashMap::new(), Vec::new());
        for (index, (name, dtype)) in inputs.into_iter().enumerate() {
            known.entry(name).and_modify(|source| *source = Source::Ambiguous).or_insert_with(|| {
                names.push(name);
                Source::Input(index)
            });
            input_types.push(dtype);
        }
        let mut definitions = Vec::new();
        for (name, formula) in formulas {
            let sources = formula.names().filter_map(|name| Some((name.to_owned(), *known.get(name)?))).collect();
            let definition = Definition { name: name.map(str::to_owned), formula: formula.clone(), sources };
            if definition.sources.len() < formula.names().count() {
                definition.named(formula.check_names(&names))?;
            }
            match name.map(|name| (name, known.insert(name, Source::Result(definitions.len())))) {
                Some((name, None)) => names.push(name),
                Some((name, Some(Source::Ambiguous))) => {
                    bail!(InvalidArgument, "column {}: several columns have this name; choose another", quoted(name))
                }
                _ => {}
            }
            definitions.push(definition);
        }
        let mut program =
            Self { input_types, definitions, result_types: Vec::new(), inputs_read: Vec::new(), has_reductions: false };
        let Compiled { results, ready, .. } = compile(&program, &Reduced::default(), &|_| false)?;
        let sources = program.definitions.iter().flat_map(|definition| definition.sources.values());
        let inputs = sources.filter_map(|source| if let Source::Input(index) = source { Some(*index) } else { None });
        program.inputs_read = inputs.collect::<std::collections::BTreeSet<_>>().into_iter().collect();
        program.result_types = results.iter().map(|result| result.result_type()).collect();
        program.has_reductions = !ready.is_empty();
        Ok(program)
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

    /// Computes the reductions of batches that are all in memory.
    pub fn reduce(&self, device: &Device, batches: &[Batch<'_>]) -> Result<Reduced> {
        let mut reduced = Reduced::default();
        while let Some(pass) = self.next_pass(device, &reduced)? {
            reduced = pass.finish(batches)?;
        }
        Ok(reduced)
    }

    /// Computes every formula. `reduced` must be complete.
    pub fn run(
        &self,
        device: &Device,
        reduced: &Reduced,
        batches: &[Batch<'_>],
        bools: Bools,
    ) -> Result<Vec<Computed>> {
        let rows = Rows::new(batches)?;
        let Compiled { graphs, results, ready } = compile(self, reduced, &|input| rows.has_nulls(input))?;
        assert!(ready.is_empty(), "a pass is missing");
        let mut products = Vec::new();
        for result in &results {
            let is_packed = result.values.dtype == DType::Bool && bools == Bools::Bits;
            products.push(if is_packed { Product::Bits(result.values) } else { Product::Elements(result.values) });
            products.extend(result.mask.map(Product::Bits));
        }
        let mut made = run::run(device, &graphs, &products, &rows)?.into_iter();
        let mut next = || made.next().expect("there is one for each product");
        let computed = results.into_iter().map(|result| {
            let (values, validity) = (next(), result.mask.map(|_| next().into_vec()).transpose()?);
            Ok(Computed { values, null_with: result.null_with.into_iter().collect(), validity })
        });
        computed.collect()
    }
}

impl Definition {
    /// Puts the column's name in front of an error.
    fn named<T>(&self, result: Result<T>) -> Result<T> {
        result.map_err(|error| match &self.name {
            Some(name) => error.context(format_args!("column {}", quoted(name))),
            None => error,
        })
    }
}
