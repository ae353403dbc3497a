//! Storing an expression: into a new array, over an existing one, or in place.

use ndarray::Dimension;

use crate::access::{Access, WriteAccess};
use crate::error::{Result, bail};
use crate::graph::{Graph, Identity, Origin};
use crate::layout::{ShapeText, broadcasts_to};
use crate::plan::{self, Target};
use crate::{Array, ArrayBase, Device, Element, Expr, IntoExpr};

impl<T, D> Expr<'_, T, D> {
    /// Computes the expression into a new array, on the device of its arrays.
    pub fn eval(self) -> Result<Array<T, D>> {
        self.into_graph()?.eval()
    }
}

impl Device {
    /// Computes an expression into a new array here. Unlike [`Expr::eval`], it takes one that reads no array.
    pub fn eval<'a, T, E: IntoExpr<'a, T>>(&self, expr: E) -> Result<Array<T, E::Dim>> {
        expr.into_expr().into_graph()?.eval_on(self)
    }
}

impl<S: Access, T, D> ArrayBase<S, T, D> {
    /// A copy in C order, on the same device.
    pub fn to_array(&self) -> Result<Array<T, D>> {
        Graph::view(self.view()).eval()
    }
}

impl<S: WriteAccess, T, D: Dimension> ArrayBase<S, T, D> {
    /// Overwrites every element with an expression, an array or a number, broadcast to this shape.
    #[doc(alias = "fill")]
    pub fn assign<'a>(&mut self, value: impl IntoExpr<'a, T>) -> Result<()> {
        self.store(value.into_expr().into_graph()?, None)
    }
}

impl<S: WriteAccess, T: Element, D: Dimension> ArrayBase<S, T, D> {
    /// Changes the array in place, in one pass: `w.update(|w| w - 0.1 * &gradient)`.
    ///
    /// The closure's argument stands for the old element at each position. It can be used only to build the
    /// result, also through [`over`](Expr::over): evaluating it by itself is an error.
    pub fn update<'a, E: IntoExpr<'a, T>>(&mut self, change: impl FnOnce(Expr<'a, T, D>) -> E) -> Result<()> {
        self.change(|old| change(Expr::new(Ok(old))).into_expr().into_graph())
    }
}

impl<S: WriteAccess, T, D> ArrayBase<S, T, D> {
    pub(crate) fn store(&mut self, graph: Graph<'_>, identity: Option<Identity>) -> Result<()> {
        self.store_hinted(graph, identity, false)
    }

    /// As [`update`](Self::update), with a cast back to this type.
    pub(crate) fn change<'a>(&mut self, new: impl FnOnce(Graph<'a>) -> Result<Graph<'a>>) -> Result<()> {
        let identity = Identity::new();
        let old = Graph::leaf(Origin::Destination(identity), self.layout.clone(), self.dtype());
        self.store(new(old)?.cast(self.dtype())?, Some(identity))
    }

    fn store_hinted(&mut self, graph: Graph<'_>, identity: Option<Identity>, is_fresh: bool) -> Result<()> {
        if graph.dtype() != self.dtype() {
            bail!(Type, "assign: the value is {}, but the destination holds {}", graph.dtype(), self.dtype());
        }
        if !broadcasts_to(graph.shape(), self.shape()) {
            let (value, destination) = (ShapeText(graph.shape()), ShapeText(self.shape()));
            bail!(Shape, "assign: a value of shape {value} does not fit a destination of shape {destination}");
        }
        let target = Target { place: self.place(), layout: &self.layout, is_fresh };
        plan::store(self.device(), &graph.cast(self.dtype())?, &target, identity)
    }
}

#[doc(hidden)]
impl Graph<'_> {
    pub(crate) fn eval<T, D>(self) -> Result<Array<T, D>> {
        let device = self.device()?.clone();
        self.eval_on(&device)
    }

    pub fn eval_on<T, D>(self, device: &Device) -> Result<Array<T, D>> {
        let mut array = device.uninit(self.dtype(), self.shape())?;
        array.store_hinted(self, None, true)?;
        Ok(array)
    }
}
