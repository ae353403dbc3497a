//! The CUDA C++ of a function step. That of a float is traced from its one definition, in the core.

use twinpath_core::backend::{Op, UnaryOp};
use twinpath_core::math::fourier::{WIDEST, butterfly, root, with_radix};
use twinpath_core::math::{OfFloats, OfIntegers, Visitor};
use twinpath_core::{Complex, DType, Error, ErrorKind, Result};

use super::trace::{Float, define, define_in_place};

pub(crate) fn unsupported(what: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Unsupported, format!("the CUDA backend has no kernel for {what}"))
}

/// The definitions that the steps of a kernel need, and no others, since each costs time to compile.
#[derive(Default)]
pub(super) struct Functions {
    names: Vec<String>,
    /// Goes after `ops.cuh`, and before the steps.
    pub(super) source: String,
}

impl Functions {
    /// The expression for a unary or a binary step, in which step `i` is called `si`.
    pub(super) fn call(&mut self, op: Op, dtype: DType) -> Result<String> {
        let operands: Vec<_> = op.operands().map(|step| format!("s{step}")).collect();
        let callee = Callee { functions: self, name: "", dtype, operands: operands.len() };
        let name = match op {
            Op::Unary(UnaryOp::Not, _) if dtype == DType::Bool => Some("!".to_owned()),
            Op::Unary(op, _) => op.visit(dtype, Callee { name: op.name(), ..callee }),
            Op::Binary(op, ..) => op.visit(dtype, Callee { name: op.name(), ..callee }),
            _ => None,
        };
        let name = name.ok_or_else(|| unsupported(format_args!("{op:?} of {dtype}")))?;
        Ok(format!("{name}({})", operands.join(", ")))
    }
}

struct Callee<'a> {
    functions: &'a mut Functions,
    name: &'static str,
    dtype: DType,
    operands: usize,
}

impl Visitor for Callee<'_> {
    type Output = String;

    fn floats<F: OfFloats>(self) -> String {
        let name = format!("{}_{}", self.name, self.dtype);
        if !self.functions.names.contains(&name) {
            self.functions.source += &match self.dtype {
                DType::F64 => define::<true>(&name, self.operands, F::of),
                _ => define::<false>(&name, self.operands, F::of),
            };
            self.functions.names.push(name.clone());
        }
        name
    }

    fn integers<F: OfIntegers>(self) -> String {
        format!("op_{}", F::NAME)
    }
}

/// An overload of `butterfly` for each of these radices.
pub(crate) fn butterflies(dtype: DType, radices: &[u8]) -> String {
    fn traced<const DOUBLE: bool, const R: usize>() -> String {
        define_in_place("butterfly", |x: &mut [Complex<Float<DOUBLE>>; R]| {
            let roots = std::array::from_fn(|k| root(k as u64, R as u64));
            butterfly(x, &roots.map(|root| Complex::new(root.re.into(), root.im.into())));
        })
    }
    let source =
        |radix| with_radix!(radix, R => if dtype == DType::F64 { traced::<true, R>() } else { traced::<false, R>() });
    (1..=WIDEST).filter(|&radix| radices.contains(&(radix as u8))).map(source).collect()
}
