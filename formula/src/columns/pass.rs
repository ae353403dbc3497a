//! Reductions over rows that arrive in batches, with the bits that one array would give.
//!
//! The device reduces whole leaves of the [`order`](twinpath_core::backend::order), wherever the batches end.
//! Their results wait here, level by level, until they fill a leaf of their own.

use std::collections::BTreeSet;

use twinpath_core::backend::order::LEAF;
use twinpath_core::graph::{Graph, Reduction};
use twinpath_core::{AnyArray, Axes, Device, Error, Result, Scalar, with_element};

use super::alarm::first_true;
use super::compile::{Compiled, Ready, Reduced, Settled, combiner, compile, has_identity};
use super::data::{Batch, Rows};
use super::definitions::Definitions;
use super::run::{Product, run};
use crate::slot::{Slot, needed};

/// One reading of all rows, which settles the reductions that wait for no other.
pub struct Pass<'a> {
    definitions: &'a Definitions,
    device: &'a Device,
    reduced: Reduced,
    inputs: Vec<usize>,
    running: Vec<Running>,
    /// How many have been taken.
    rows: u64,
}

struct Running {
    ready: Ready,
    tree: Tree,
    /// For `ArgMax`, which has no use for the tree.
    first_true: Option<u64>,
    valid_rows: u64,
    failure: Option<Error>,
}

impl<'a> Pass<'a> {
    /// The pass that follows those which gave `reduced`, if one is needed.
    pub(super) fn after(definitions: &'a Definitions, device: &'a Device, reduced: &Reduced) -> Result<Option<Self>> {
        let Compiled { graphs, ready, .. } = compile(definitions, reduced, BTreeSet::new())?;
        let mut inputs: Vec<_> = slots_read(&graphs, &ready).into_iter().filter_map(|slot| slot.input()).collect();
        inputs.sort_unstable();
        inputs.dedup();
        let start = |ready: Ready| {
            let tree = Tree { op: combiner(ready.reduction), levels: Vec::new() };
            Running { tree, first_true: None, valid_rows: 0, failure: None, ready }
        };
        let running: Vec<_> = ready.into_iter().map(start).collect();
        Ok((!running.is_empty()).then(|| Self {
            definitions,
            device,
            reduced: reduced.clone(),
            inputs,
            running,
            rows: 0,
        }))
    }

    /// The indices of the inputs that the batches must hold, rising.
    pub fn inputs(&self) -> &[usize] {
        &self.inputs
    }

    /// Takes the whole leaves in these batches, and gives the number of their rows. The rest must be offered again.
    pub fn add(&mut self, batches: &[Batch<'_>]) -> Result<usize> {
        let rows = Rows::new(batches)?;
        let taken = rows.len() / LEAF * LEAF;
        self.take(&rows.first(taken)).map(|()| taken)
    }

    /// Takes the last rows, and gives all that is settled.
    pub fn finish(mut self, batches: &[Batch<'_>]) -> Result<Reduced> {
        self.take(&Rows::new(batches)?)?;
        for mut running in self.running {
            let (key, failure) = (running.ready.key.clone(), running.failure.take());
            self.reduced.results.insert(key, Settled { value: running.finish(self.device)?, failure });
        }
        Ok(self.reduced.after(self.rows))
    }

    fn take(&mut self, rows: &Rows<'_>) -> Result<()> {
        let Compiled { graphs, results, ready, .. } =
            compile(self.definitions, &self.reduced, rows.inputs_with_nulls())?;
        // An earlier column is checked here too, or its reduction could reach a result before its failure is seen.
        let read = slots_read(&graphs, &ready);
        let earlier = || results.iter().zip(&self.definitions.list).filter(|(result, _)| read.contains(&result.values));
        let mut products: Vec<_> = earlier().flat_map(|(result, _)| result.alarm.products()).collect();
        for ready in &ready {
            products.extend(ready.alarm.products().chain([ready.product]).chain(ready.count.map(Product::Leaves)));
        }
        let mut made = run(self.device, &graphs, &products, rows)?.into_iter();
        for (result, definition) in earlier() {
            if let Some(error) = result.alarm.failure(self.device, &graphs, rows, self.rows, &mut made)? {
                return Err(definition.named(error));
            }
        }
        for (running, ready) in self.running.iter_mut().zip(&ready) {
            let failure = ready.alarm.failure(self.device, &graphs, rows, self.rows, &mut made)?;
            running.failure = running.failure.take().or(failure);
            let mut next = || made.next().expect("there is one for each product");
            if let Product::Bits(_) = ready.product {
                running.first_true = running.first_true.or(first_true(next())?.map(|row| self.rows + row as u64));
            } else {
                let (leaves, tree) = (next(), &mut running.tree);
                with_element!(leaves.dtype(), T => {
                    leaves.into_vec::<T>()?.into_iter().try_for_each(|leaf| tree.push(self.device, 0, leaf.into()))?;
                });
            }
            running.valid_rows += match ready.count {
                Some(_) => next().into_vec::<u64>()?.iter().sum(),
                None => rows.len() as u64,
            };
        }
        self.rows += rows.len() as u64;
        Ok(())
    }
}

fn slots_read(graphs: &[Graph<'static>], ready: &[Ready]) -> Vec<Slot> {
    needed(graphs, ready.iter().map(|ready| ready.product.slot()))
}

impl Running {
    fn finish(self, device: &Device) -> Result<Option<Scalar>> {
        let Ready { reduction, dtype, .. } = self.ready;
        if reduction == Reduction::ArgMax {
            return Ok(self.first_true.map(|row| Scalar::I64(row as i64)));
        }
        if self.valid_rows == 0 {
            return Ok(has_identity(reduction).then(|| reduction.of_nothing(dtype)));
        }
        let total = self.tree.finish(device)?.cast_to(dtype);
        if reduction != Reduction::Mean {
            return Ok(Some(total));
        }
        let mean: AnyArray = Graph::scalar(total).shared_among(Graph::count(self.valid_rows))?.eval_on(device)?;
        mean.item().map(Some)
    }
}

/// The unfinished leaf of each level above the rows.
struct Tree {
    op: Reduction,
    levels: Vec<Vec<Scalar>>,
}

impl Tree {
    fn push(&mut self, device: &Device, level: usize, term: Scalar) -> Result<()> {
        if level == self.levels.len() {
            self.levels.push(Vec::new());
        }
        self.levels[level].push(term);
        if self.levels[level].len() == LEAF { self.close(device, level) } else { Ok(()) }
    }

    /// Passes the result of a level's leaf up.
    fn close(&mut self, device: &Device, level: usize) -> Result<()> {
        let result = match std::mem::take(&mut self.levels[level])[..] {
            [] => return Ok(()),
            // An earlier sum is never -0, so adding it to +0 would change nothing.
            [only] => only,
            ref terms => with_element!(terms[0].dtype(), T => {
                let terms: Vec<T> = terms.iter().map(|term| term.cast()).collect();
                let terms = device.borrow(&terms)?;
                let result: AnyArray = Graph::view(terms.view()).reduce(self.op, &Axes::from(..))?.eval_on(device)?;
                result.item()?
            }),
        };
        self.push(device, level + 1, result)
    }

    /// There has been at least one term.
    fn finish(mut self, device: &Device) -> Result<Scalar> {
        let mut level = 0;
        while level + 1 < self.levels.len() || self.levels[level].len() > 1 {
            self.close(device, level)?;
            level += 1;
        }
        Ok(self.levels[level][0])
    }
}
