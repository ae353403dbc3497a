//! Elementwise expressions, built by Rust operators and run in one pass.

mod complex;
mod compound;
mod functions;
mod operators;

use std::fmt;
use std::marker::PhantomData;

use ndarray::{DimMax, Dimension, IntoDimension, Ix0, IxDyn};

pub(crate) use self::functions::on_both;
use crate::access::Access;
use crate::graph::Graph;
use crate::layout::ShapeText;
use crate::{Array, ArrayBase, ArrayView, DType, Device, Element, Error, Result};

/// A recipe for an array: operations on arrays and numbers, whose shapes broadcast as in NumPy.
///
/// Building one computes nothing and cannot fail. [`eval`](Self::eval), [`assign`](ArrayBase::assign) and the
/// reductions run it in one pass with no temporaries, and report any mistake in it.
///
/// Operands have one type, and [`cast`](Self::cast) converts. Arithmetic on f16 and bf16 runs in f32, and is
/// rounded when it is stored or cast.
#[must_use = "an expression computes nothing until it is evaluated, assigned or reduced"]
pub struct Expr<'a, T, D = IxDyn> {
    // Boxed, because every operator moves it.
    graph: Result<Box<Graph<'a>>>,
    types: PhantomData<fn() -> (T, D)>,
}

/// What can stand in an expression of `T`s: an expression, an array, a view, or a single `T`.
pub trait IntoExpr<'a, T> {
    /// The number of axes.
    type Dim: Dimension;

    /// This, as an expression.
    fn into_expr(self) -> Expr<'a, T, Self::Dim>;
}

/// The number of axes that two operands broadcast to.
type Joined<D, E> = <D as DimMax<E>>::Output;

impl<'a, T, D> Expr<'a, T, D> {
    #[doc(hidden)]
    pub fn new(graph: Result<Graph<'a>>) -> Self {
        Self { graph: graph.map(Box::new), types: PhantomData }
    }

    pub(crate) fn into_graph(self) -> Result<Graph<'a>> {
        self.graph.map(|graph| *graph)
    }

    pub(crate) fn then<U, E>(self, build: impl FnOnce(Graph<'a>) -> Result<Graph<'a>>) -> Expr<'a, U, E> {
        let graph = self.graph.and_then(|mut graph| {
            *graph = build(*graph)?;
            Ok(graph)
        });
        Expr { graph, types: PhantomData }
    }

    /// Hands the graph to an operation that runs at once.
    pub(crate) fn on_its_device<R>(self, run: impl FnOnce(Graph<'a>, &Device) -> Result<R>) -> Result<R> {
        let graph = self.into_graph()?;
        let device = graph.device()?.clone();
        run(graph, &device)
    }

    /// The shape of the result, or the first mistake made in building the expression.
    pub fn shape(&self) -> Result<&[usize]> {
        self.graph.as_ref().map(|graph| graph.shape()).map_err(Error::clone)
    }

    /// The type of the result, or the first mistake made in building the expression.
    pub fn dtype(&self) -> Result<DType> {
        self.graph.as_ref().map(|graph| graph.dtype()).map_err(Error::clone)
    }

    /// Leaves the number of axes to run time, so that expressions of different ranks have one type.
    pub fn into_dyn(self) -> Expr<'a, T> {
        self.then(Ok)
    }
}

/// The index along `axis` of each position in `shape`. It takes no memory.
///
/// `coordinate(5, 0)` is 0, 1, 2, 3, 4.
pub fn coordinate<'a, Sh: IntoDimension>(shape: Sh, axis: usize) -> Expr<'a, i64, Sh::Dim> {
    Expr::new(Graph::coordinate(shape.into_dimension().slice(), axis))
}

impl<T, D> Clone for Expr<'_, T, D> {
    fn clone(&self) -> Self {
        Self { graph: self.graph.clone(), types: PhantomData }
    }
}

impl<T, D> fmt::Debug for Expr<'_, T, D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.graph {
            Ok(graph) => write!(f, "Expr({} {}, {} steps)", graph.dtype(), ShapeText(graph.shape()), graph.steps.len()),
            Err(error) => write!(f, "Expr({error:?})"),
        }
    }
}

impl<'a, T, D: Dimension> IntoExpr<'a, T> for Expr<'a, T, D> {
    type Dim = D;

    fn into_expr(self) -> Self {
        self
    }
}

impl<'a, T, D: Dimension> IntoExpr<'a, T> for &Expr<'a, T, D> {
    type Dim = D;

    fn into_expr(self) -> Expr<'a, T, D> {
        self.clone()
    }
}

impl<'a, S: Access, T, D: Dimension> IntoExpr<'a, T> for &'a ArrayBase<S, T, D> {
    type Dim = D;

    fn into_expr(self) -> Expr<'a, T, D> {
        self.view().into_expr()
    }
}

impl<'a, T, D: Dimension> IntoExpr<'a, T> for ArrayView<'a, T, D> {
    type Dim = D;

    fn into_expr(self) -> Expr<'a, T, D> {
        Expr::new(Ok(Graph::view(self)))
    }
}

impl<'a, T, D: Dimension> IntoExpr<'a, T> for Array<T, D> {
    type Dim = D;

    fn into_expr(self) -> Expr<'a, T, D> {
        Expr::new(Ok(Graph::owned(self)))
    }
}

impl<'a, T: Element> IntoExpr<'a, T> for T {
    type Dim = Ix0;

    fn into_expr(self) -> Expr<'a, T, Ix0> {
        Expr::new(Ok(Graph::scalar(self)))
    }
}
