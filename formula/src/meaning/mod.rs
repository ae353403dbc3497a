//! From a parsed program to a graph, with its nulls and the checks that make its integers right.

pub(crate) mod build;
pub(crate) mod check;
mod fold;
mod functions;
mod integers;
mod matrices;
pub(crate) mod operand;
mod operators;
mod order;
pub(crate) mod reductions;
pub(crate) mod term;
mod typing;
