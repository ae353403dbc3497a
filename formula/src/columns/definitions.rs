//! Formulas, and the columns that their names stand for.

use std::collections::HashMap;

use twinpath_core::{__bail as bail, DType, Error, Result};

use crate::formula::Formula;
use crate::mistake::quoted;

#[derive(Debug)]
pub(super) struct Definitions {
    /// For an input that no formula may read, why not.
    pub(super) input_types: Vec<Result<DType>>,
    pub(super) list: Vec<Definition>,
}

#[derive(Debug)]
pub(super) struct Definition {
    name: Option<String>,
    pub(super) formula: Formula,
    /// What the names in the formula stand for.
    pub(super) sources: HashMap<String, Referent>,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Referent {
    Input(usize),
    Result(usize),
    Ambiguous,
}

impl Definitions {
    pub(super) fn new<'a>(
        inputs: impl IntoIterator<Item = (&'a str, Result<DType>)>,
        formulas: impl IntoIterator<Item = (Option<&'a str>, &'a Formula)>,
    ) -> Result<Self> {
        let (mut names, mut known, mut input_types) = (Vec::new(), HashMap::new(), Vec::new());
        for (index, (name, dtype)) in inputs.into_iter().enumerate() {
            known.entry(name).and_modify(|source| *source = Referent::Ambiguous).or_insert_with(|| {
                names.push(name);
                Referent::Input(index)
            });
            input_types.push(dtype);
        }
        let mut definitions = Vec::new();
        for (name, formula) in formulas {
            let sources = formula.names().filter_map(|name| Some((name.to_owned(), *known.get(name)?))).collect();
            let definition = Definition { name: name.map(str::to_owned), formula: formula.clone(), sources };
            if definition.sources.len() < formula.names().count() {
                formula.check_names(&names).map_err(|error| definition.named(error))?;
            }
            match name.map(|name| (name, known.insert(name, Referent::Result(definitions.len())))) {
                Some((name, None)) => names.push(name),
                Some((name, Some(Referent::Ambiguous))) => {
                    bail!(InvalidArgument, "column {}: several columns have this name; choose another", quoted(name))
                }
                _ => {}
            }
            definitions.push(definition);
        }
        Ok(Self { input_types, list: definitions })
    }

    /// The indices of the inputs that some formula reads, rising.
    pub(super) fn inputs_read(&self) -> Vec<usize> {
        let sources = self.list.iter().flat_map(|definition| definition.sources.values());
        let inputs = sources.filter_map(|source| if let Referent::Input(index) = source { Some(*index) } else { None });
        inputs.collect::<std::collections::BTreeSet<_>>().into_iter().collect()
    }
}

impl Definition {
    /// Puts the column's name in front of an error.
    pub(super) fn named(&self, error: Error) -> Error {
        match &self.name {
            Some(name) => error.context(format_args!("column {}", quoted(name))),
            None => error,
        }
    }
}
