//! Reductions over rows that arrive in batches, with the bits that one array would give.
//!
//! The device reduces whole leaves of the [`order`](twinpath_core::backend::order), wherever the batches end. Their results
//! wait here, level by level, until they fill a leaf of their own.

use twinpath_core::backend::order::LEAF;
use twinpath_core::graph::{self, Graph};
use twinpath_core::{AnyArray, Device, Error, Result, Scalar, with_ordered};

use super::compile::{Compiled, Ready, Reduced, Settled, compile, zero};
use super::data::{Batch, Rows};
use super::definitions::Definitions;
use super::run::{Product, run};
use crate::slot::{Slot, needed};
use crate::syntax::function::Reduction;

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
    parts: Vec<Tree>,
    valid_rows: u64,
    failure: Option<Error>,
}

impl<'a> Pass<'a> {
    /// The pass that follows those which gave `reduced`, if one is needed.
    pub(super) fn after(definitions: &'a Definitions, device: &'a Device, reduced: &Reduced) -> Result<Option<Self>> {
        let Compiled { graphs, ready, .. } = compile(definitions, reduced, &|_| false)?;
        let mut inputs: Vec<_> = slots_read(&graphs, &ready).into_iter().filter_map(|slot| slot.input()).collect();
        inputs.dedup();
        let start = |ready: Ready| {
            let tree = Tree { reduction: ready.reduction, levels: Vec::new() };
            Running { parts: vec![tree; ready.parts.len()], valid_rows: 0, failure: None, ready }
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
        Ok(Reduced { rows: self.rows, ..self.reduced })
    }

    fn take(&mut self, rows: &Rows<'_>) -> Result<()> {
        let Compiled { graphs, results, ready } =
            compile(self.definitions, &self.reduced, &|input| rows.has_nulls(input))?;
        // An earlier column is checked here too, or its reduction could reach a result before its failure is seen.
        let read = slots_read(&graphs, &ready);
        let earlier = || results.iter().zip(&self.definitions.list).filter(|(result, _)| read.contains(&result.values));
        let mut products: Vec<_> = earlier().flat_map(|(result, _)| result.alarm.products()).collect();
        for ready in &ready {
            let totals = ready.parts.iter().chain(&ready.count).copied();
            products.extend(ready.alarm.products().chain(totals.map(Product::Leaves)));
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
            for tree in &mut running.parts {
                let leaves = next();
                with_ordered!(leaves.dtype(), T => {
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
    needed(graphs, ready.iter().flat_map(|ready| &ready.parts).map(|total| total.terms))
}

impl Running {
    fn finish(self, device: &Device) -> Result<Option<Scalar>> {
        let Ready { reduction, dtype, .. } = self.ready;
        if self.valid_rows == 0 {
            return Ok((reduction == Reduction::Sum).then(|| zero(dtype)));
        }
        let parts = self.parts.into_iter().map(|tree| tree.finish(device)).collect::<Result<Vec<_>>>()?;
        let total = match parts[..] {
            [re, im] => Scalar::CF64(twinpath_core::Complex::new(re.cast(), im.cast())),
            _ => parts[0],
        };
        let total = total.cast_to(dtype);
        if reduction != Reduction::Mean {
            return Ok(Some(total));
        }
        let mean: AnyArray = Graph::scalar(total).shared_among(Graph::count(self.valid_rows))?.eval_on(device)?;
        mean.item().map(Some)
    }
}

/// The unfinished leaf of each level above the rows.
#[derive(Clone)]
struct Tree {
    reduction: Reduction,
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
            ref terms => with_ordered!(terms[0].dtype(), T => {
                let terms: Vec<T> = terms.iter().map(|term| term.cast()).collect();
                self.combine(device, Graph::view(device.borrow(&terms)?.view()))?.item()?
            }),
        };
        self.push(device, level + 1, result)
    }

    fn combine(&self, device: &Device, terms: Graph<'_>) -> Result<AnyArray> {
        let reduction = match self.reduction {
            Reduction::Sum | Reduction::Mean => graph::Reduction::Sum,
            Reduction::Min => graph::Reduction::Min,
            Reduction::Max => graph::Reduction::Max,
        };
        terms.reduce(reduction, &(..).into())?.eval_on(device)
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
