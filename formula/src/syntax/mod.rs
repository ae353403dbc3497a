//! From text to a program in postfix order.

pub(crate) mod function;
pub(crate) mod lexer;
pub(crate) mod literal;
pub(crate) mod operator;
pub(crate) mod parser;
pub(crate) mod settings;
