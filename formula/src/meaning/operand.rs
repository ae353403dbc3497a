//! What operators and functions work on.

use twinpath_core::graph::Graph;
use twinpath_core::{DType, Result};

use super::typing::Kind;
use crate::range::Range;
use crate::syntax::literal::Literal;

#[derive(Clone)]
pub(crate) enum Operand<'a> {
    Literal(Literal),
    /// The range holds wherever the value is valid and no check has failed.
    Typed(Graph<'a>, Range),
}

impl<'a> From<Graph<'a>> for Operand<'a> {
    fn from(graph: Graph<'a>) -> Self {
        Self::ranged(graph, Range::ALL)
    }
}

impl<'a> Operand<'a> {
    pub(crate) fn ranged(graph: Graph<'a>, range: Range) -> Self {
        let range = if Kind::Typed(graph.dtype()).is_whole() { range.within(graph.dtype()) } else { Range::ALL };
        Self::Typed(graph, range)
    }

    pub(super) fn kind(&self) -> Kind {
        match self {
            Self::Literal(literal) => Kind::Literal(*literal),
            Self::Typed(graph, _) => Kind::Typed(graph.dtype()),
        }
    }

    pub(super) fn literal_integer(&self) -> Option<i128> {
        if let Self::Literal(literal) = self { literal.as_integer() } else { None }
    }

    pub(crate) fn range(&self) -> Range {
        match self {
            Self::Literal(literal) => literal.as_integer().map_or(Range::ALL, Range::just),
            Self::Typed(_, range) => *range,
        }
    }

    pub(crate) fn shape(&self) -> &[usize] {
        match self {
            Self::Literal(_) => &[],
            Self::Typed(graph, _) => graph.shape(),
        }
    }

    pub(crate) fn into_graph(self) -> Graph<'a> {
        match self {
            Self::Literal(literal) => Graph::scalar(literal.alone()),
            Self::Typed(graph, _) => graph,
        }
    }

    /// A conversion with no check, which rounds arithmetic on halves.
    pub(super) fn convert(self, dtype: DType) -> Result<Graph<'a>> {
        match self {
            // Through the graph, which keeps a real operand real, and refuses to drop an imaginary part.
            Self::Literal(literal) if literal.is_complex() && !dtype.is_complex() => self.into_graph().cast(dtype),
            Self::Literal(literal) if !literal.is_complex() && dtype.is_complex() => {
                self.convert(dtype.part_type())?.cast(dtype)
            }
            Self::Literal(literal) => Ok(Graph::scalar(literal.to_scalar(dtype))),
            Self::Typed(graph, _) => graph.cast(dtype),
        }
    }

    /// The conversion that a typing rule asks for.
    pub(super) fn promote(&self, dtype: DType) -> Result<Graph<'a>> {
        match self {
            Self::Typed(graph, _) if graph.dtype() == dtype => Ok(graph.clone()),
            other => other.clone().convert(dtype),
        }
    }
}

/// `value` at each position of `like` too, and not known before `like` is.
pub(crate) fn spread<'a>(value: Graph<'a>, like: Graph<'a>) -> Result<Graph<'a>> {
    like.cast(DType::Bool)?.select(value.clone(), value)
}
