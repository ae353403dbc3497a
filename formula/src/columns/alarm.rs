//! Running checks over rows.

use twinpath_core::graph::Graph;
use twinpath_core::{Device, Error, Result, Scalar, with_element};

use super::data::{AnyVec, Rows};
use super::run::{Product, run};
use crate::meaning::check::{Check, Position};
use crate::slot::{Content, Slot};

/// Some checks, and the bools that are true in the rows where any of them fails.
#[derive(Clone, Default)]
pub(super) struct Alarm {
    pub(super) checks: Vec<Check<'static>>,
    pub(super) flags: Vec<Slot>,
}

impl Alarm {
    pub(super) fn products(&self) -> impl Iterator<Item = Product> {
        self.flags.iter().copied().map(Product::Bits)
    }

    /// The error for the first row that fails. It takes what its products made out of `made`.
    pub(super) fn failure(
        &self,
        device: &Device,
        graphs: &[Graph<'static>],
        rows: &Rows<'_>,
        rows_before: u64,
        made: &mut impl Iterator<Item = AnyVec>,
    ) -> Result<Option<Error>> {
        let firsts = made.take(self.flags.len()).map(first_true).collect::<Result<Vec<_>>>()?;
        let Some(row) = firsts.into_iter().flatten().min() else { return Ok(None) };
        let (batch, mut graphs) = ([rows.only(row)], graphs.to_vec());
        let mut value_of = |graph: &Graph<'static>| -> Result<Scalar> {
            let slot = Slot { content: Content::Computed(graphs.len()), dtype: graph.dtype() };
            graphs.push(graph.clone());
            let value = run(device, &graphs, &[Product::Elements(slot)], &Rows::new(&batch)?)?.swap_remove(0);
            Ok(with_element!(slot.dtype, T => value.into_vec::<T>()?[0].into()))
        };
        for (check, failed) in self.checks.iter().filter_map(|check| Some((check, check.failed.as_ref()?))) {
            if value_of(failed)?.cast() {
                let values = check.values.iter().map(&mut value_of).collect::<Result<Vec<_>>>()?;
                let position = match failed.shape() {
                    [] => Position::Index(Vec::new()),
                    _ => Position::Row(rows_before + row as u64),
                };
                return Ok(Some(check.error(position, &values)));
            }
        }
        unreachable!("a flag is true only where a check fails")
    }
}

/// The first row that has a 1 in a bitmap.
pub(super) fn first_true(bitmap: AnyVec) -> Result<Option<usize>> {
    let bytes = bitmap.into_vec::<u8>()?;
    Ok(bytes.iter().position(|&byte| byte != 0).map(|index| 8 * index + bytes[index].trailing_zeros() as usize))
}
