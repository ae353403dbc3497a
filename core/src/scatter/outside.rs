//! Finding an index that is out of range.

use crate::backend::{CompareOp, UnaryOp};
use crate::graph::{Axes, Graph, Reduction};
use crate::{AnyArray, DType, Device, Result, Scalar};

impl Graph<'_> {
    /// The first integer that is negative or not below `len`, and its position in C order.
    pub(crate) fn first_outside(&self, len: usize, device: &Device) -> Result<Option<(Scalar, usize)>> {
        let whole = |graph: Graph<'_>, reduction| {
            graph
                .reduce(reduction, &Axes::from(..))?
                .eval_on::<_, ndarray::IxDyn>(device)
                .and_then(|one: AnyArray| one.item())
        };
        let is_outside = self.clone().cast(DType::U64)?.is(CompareOp::Less, len as u64)?.unary(UnaryOp::Not)?;
        if !whole(is_outside.clone(), Reduction::Any)?.cast::<bool>() {
            return Ok(None);
        }
        let at = whole(is_outside, Reduction::ArgMax)?.cast::<i64>();
        let zero = Graph::scalar(Scalar::U8(0).cast_to(self.dtype()));
        let alone = Graph::offsets(self.shape()).is(CompareOp::Equal, at)?.select(self.clone(), zero)?;
        Ok(Some((whole(alone, Reduction::Sum)?, at as usize)))
    }
}
