//! A formula from host slices to a host `Vec`.

use std::collections::BTreeMap;

use twinpath_core::{__bail as bail, Device, Result};

use super::data::{AnySlice, AnyVec, Batch, Column, Values};
use super::program::{Bools, Program};
use crate::formula::Formula;
use crate::mistake::quoted;

impl Formula {
    /// Computes the formula from host memory to host memory, with the bits of [`eval`](Self::eval) for all but `var`
    /// and `std`.
    ///
    /// On a GPU the elements go in chunks whose upload, compute and download overlap, so they need not fit in its
    /// memory. Each level of reductions uploads them once more.
    ///
    /// The inputs that are used have one length. So has the result, unless no input stands outside a reduction:
    /// then it has one element.
    pub fn eval_slices<'a>(
        &self,
        device: &Device,
        inputs: impl IntoIterator<Item = (impl AsRef<str>, AnySlice<'a>)>,
    ) -> Result<AnyVec> {
        let (names, slices): (Vec<_>, Vec<_>) = inputs.into_iter().unzip();
        self.check_names(&names)?;
        self.check_for_arrays()?;
        let types = names.iter().zip(&slices).map(|(name, slice)| (name.as_ref(), Ok(slice.dtype())));
        let program = Program::new(types, [(None, self)])?;

        let used = program.inputs_read();
        let rows = used.first().map_or(1, |&first| slices[first].len());
        if let Some(&other) = used.iter().find(|&&index| slices[index].len() != rows) {
            let [first_name, other_name] = [used[0], other].map(|index| quoted(names[index].as_ref()));
            let len = slices[other].len();
            bail!(Shape, "{first_name} has {rows} elements and {other_name} has {len}; slices must be equally long");
        }
        let column = |&index: &usize| (index, Column { values: Values::Elements(slices[index]), validity: None });
        let mut batch = [Batch { rows, columns: used.iter().map(column).collect() }];

        let reduced = program.reduce(device, &batch)?;
        if let Some(text) =
            reduced.results.iter().filter(|(_, result)| result.value.is_none()).map(|((_, key), _)| &key.text).min()
        {
            bail!(Empty, "{}: the slices have no elements", quoted(text));
        }
        if program.result_types()[0].is_scalar {
            batch = [Batch { rows: 1, columns: BTreeMap::new() }];
        }
        Ok(program.run(device, &reduced, &batch, Bools::Bytes)?.swap_remove(0).values)
    }
}
