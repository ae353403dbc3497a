//! Between graphs and arrays, for the operations that cannot be fused.

use super::Graph;
use crate::access::Shared;
use crate::layout::Shape;
use crate::{AnyArray, AnyView, Device, Result};

/// The values of a graph, where they lay already or computed.
pub(crate) enum Stored<'a> {
    Found(AnyView<'a>),
    Computed(AnyArray),
}

impl Stored<'_> {
    pub(crate) fn view(&self) -> AnyView<'_> {
        match self {
            Self::Found(view) => view.view(),
            Self::Computed(array) => array.view(),
        }
    }
}

impl Graph<'_> {
    /// The array that it only reads, if that is all that it does.
    fn as_view(&self) -> Option<AnyView<'_>> {
        let ([leaf], [_]) = (&self.leaves[..], &self.steps[..]) else { return None };
        let is_plain = leaf.dtype == self.dtype && leaf.layout.shape == self.shape;
        leaf.storage()
            .filter(|_| is_plain)
            .map(|storage| AnyView::from_parts(Shared(storage), leaf.layout.clone(), leaf.dtype))
    }

    /// Its values in any layout.
    pub(crate) fn stored(&self, device: &Device) -> Result<Stored<'_>> {
        match self.as_view() {
            Some(view) => device.check_same(view.device(), "expression").map(|()| Stored::Found(view)),
            None => self.clone().eval_on(device).map(Stored::Computed),
        }
    }

    /// Its values in C order.
    pub(crate) fn packed(&self, device: &Device) -> Result<Stored<'_>> {
        match self.stored(device)? {
            Stored::Found(view) if !view.is_contiguous() => view.to_array().map(Stored::Computed),
            stored => Ok(stored),
        }
    }

    /// The same values over other axes. Each of those is one of its own, or new and of length 1.
    pub(crate) fn rearranged(&self, origins: impl IntoIterator<Item = Option<usize>>) -> Result<Self> {
        let origins = origins.into_iter().collect::<super::AxisOrigins>();
        let shape: Shape = origins.iter().map(|own| own.map_or(1, |own| self.shape[own])).collect();
        let mut graph = Self::blank(&shape, self.dtype);
        graph.absorb(self, &mut |graph, leaf| graph.read(leaf.moved(self.shape.len(), &shape, &origins)))?;
        Ok(graph)
    }

    /// The same values with the axes in reverse order.
    pub fn transposed(&self) -> Result<Self> {
        self.rearranged((0..self.shape.len()).rev().map(Some))
    }

    /// The same values with some axes, a bit for each, moved behind the others.
    pub(crate) fn with_last(&self, axes: u64) -> Result<Self> {
        let mut order: Shape = (0..self.shape.len()).collect();
        order.sort_by_key(|axis| axes >> axis & 1);
        self.rearranged(order.into_iter().map(Some))
    }

    /// The same values at each position of a shape that they broadcast to.
    pub(crate) fn stretched(self, shape: &[usize]) -> Self {
        Self { shape: Shape::from_slice(shape), ..self }
    }

    /// One index of the last axis of a graph that only reads an array.
    pub(crate) fn index_last(&self, index: usize) -> Self {
        let leaf = &self.leaves[0];
        let layout = leaf.layout.indexed(self.shape.len() - 1, index).expect("the axis has that index");
        Self::leaf(leaf.origin.clone(), layout, leaf.dtype)
    }

    /// All values as a vector, in C order.
    pub fn flattened(self, device: &Device) -> Result<Self> {
        let len: usize = self.shape.iter().product();
        if self.shape.len() == 1 {
            Ok(self)
        } else {
            Ok(Self::owned(self.eval_on::<crate::Untyped, ndarray::IxDyn>(device)?.into_shape(len)?))
        }
    }
}

impl AnyArray {
    /// Undoes [`Graph::with_last`] of one axis, in C order.
    pub(crate) fn with_last_at(mut self, axis: usize) -> Result<Self> {
        self.layout.shape[axis..].rotate_right(1);
        self.layout.strides[axis..].rotate_right(1);
        if self.is_contiguous() {
            let shape = self.layout.shape.clone();
            self.into_shape(&shape[..])
        } else {
            self.to_array()
        }
    }
}
