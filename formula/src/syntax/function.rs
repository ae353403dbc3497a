//! The functions that text can call.

use twinpath_core::DType;
use twinpath_core::backend::{self, BinaryOp, Composite, UnaryOp};
use twinpath_core::graph::Reduction;

use super::settings::{Along, Setting};
use crate::mistake::{nearest, quoted};

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Function {
    /// One of the core's table.
    Elementwise(backend::Function),
    Cast(DType),
    Reduce(Reduction, Along),
    Softmax(Along),
    /// A running sum or product.
    Scan(Reduction, Along),
    Sort(Along),
    ArgSort(Along),
    Median(Along),
    Quantile(Along),
    MatMul,
    Transpose,
    Complex,
    Where,
    IsNull,
    Coalesce,
}

/// The functions that the core's table lacks.
const NAMED: &[(&str, Function)] = &[
    ("complex", Function::Complex),
    ("where", Function::Where),
    ("isnull", Function::IsNull),
    ("coalesce", Function::Coalesce),
    ("sum", Function::Reduce(Reduction::Sum, Along::ALL)),
    ("prod", Function::Reduce(Reduction::Product, Along::ALL)),
    ("min", Function::Reduce(Reduction::Min, Along::ALL)),
    ("max", Function::Reduce(Reduction::Max, Along::ALL)),
    ("mean", Function::Reduce(Reduction::Mean, Along::ALL)),
    ("var", Function::Reduce(Reduction::Variance { ddof: 0.0 }, Along::ALL)),
    ("std", Function::Reduce(Reduction::Std { ddof: 0.0 }, Along::ALL)),
    ("any", Function::Reduce(Reduction::Any, Along::ALL)),
    ("all", Function::Reduce(Reduction::All, Along::ALL)),
    ("argmin", Function::Reduce(Reduction::ArgMin, Along::ALL)),
    ("argmax", Function::Reduce(Reduction::ArgMax, Along::ALL)),
    ("softmax", Function::Softmax(Along::LAST)),
    ("cumsum", Function::Scan(Reduction::Sum, Along::ALL)),
    ("cumprod", Function::Scan(Reduction::Product, Along::ALL)),
    ("sort", Function::Sort(Along::LAST)),
    ("argsort", Function::ArgSort(Along::LAST)),
    ("median", Function::Median(Along::ALL)),
    ("quantile", Function::Quantile(Along::ALL)),
    ("transpose", Function::Transpose),
];

/// Functions known from elsewhere, and how each is written here. The nearest name would mislead for most.
const FOREIGN: &[(&[&str], &str)] = &[
    (&["ln"], "log(a)"),
    (&["exp2"], "2 ** a"),
    (&["pow", "power"], "a ** b"),
    (&["sqr", "square"], "a ** 2"),
    (&["mod", "remainder"], "a % b"),
    (&["arcsin"], "asin(a)"),
    (&["arccos"], "acos(a)"),
    (&["arctan"], "atan(a)"),
    (&["arctan2"], "atan2(y, x)"),
    (&["clamp"], "clip(a, low, high)"),
    (&["if", "select"], "where(condition, a, b)"),
    (&["ifnull", "nvl", "fillna", "fill_null"], "coalesce(a, b)"),
    (&["isna"], "isnull(a) or isnan(a)"),
    (&["avg", "average"], "mean(a)"),
    (&["product"], "prod(a)"),
    (&["variance"], "var(a)"),
    (&["stddev", "stdev", "sd"], "std(a, ddof=1)"),
    (&["percentile"], "quantile(a, 0.95)"),
    (&["matmul"], "a @ b"),
    (&["dot"], "sum(a * b)"),
    (&["float", "double"], "f64(a)"),
    (&["int"], "i64(a)"),
    (&["complex64"], "cf32(a)"),
    (&["complex128"], "cf64(a)"),
    (&["conjugate"], "conj(a)"),
];

/// The functions of floats. Those that an operator spells are left to it, which also checks its integers.
fn is_offered(function: backend::Function) -> bool {
    use BinaryOp::*;
    use backend::Function::{Binary, Compare, Unary};
    let has_operator = matches!(
        function,
        Unary(UnaryOp::Neg)
            | Binary(Add | Sub | Mul | Div | FloorDiv | Rem | Pow)
            | Compare(_)
            | backend::Function::Composite(Composite::Positive | Composite::Square)
    );
    !has_operator && (function.takes(DType::F64) || function.takes(DType::CF64))
}

fn all() -> impl Iterator<Item = (&'static str, Function)> {
    let offered = backend::Function::all().filter(|&function| is_offered(function));
    let casts = DType::ALL.iter().map(|&dtype| (dtype.name(), Function::Cast(dtype)));
    offered.map(|function| (function.name(), Function::Elementwise(function))).chain(NAMED.iter().cloned()).chain(casts)
}

impl Function {
    pub(crate) fn named(name: &str) -> Option<Self> {
        all().find(|&(known, _)| known == name).map(|(_, function)| function)
    }

    pub(crate) fn unary(op: UnaryOp) -> Self {
        Self::Elementwise(backend::Function::Unary(op))
    }

    fn parameters(&self) -> &'static [&'static str] {
        match self {
            Self::Elementwise(backend::Function::Composite(Composite::Clip)) => &["a", "low", "high"],
            Self::Elementwise(backend::Function::Binary(BinaryOp::Atan2)) => &["y", "x"],
            Self::Elementwise(function) => &["a", "b", "c"][..function.operands()],
            Self::Cast(_) | Self::Reduce(..) | Self::Softmax(_) | Self::Transpose | Self::IsNull => &["a"],
            Self::Scan(..) | Self::Sort(_) | Self::ArgSort(_) | Self::Median(_) => &["a"],
            Self::Quantile(_) => &["a", "q"],
            Self::Complex => &["real", "imag"],
            Self::MatMul | Self::Coalesce => &["a", "b"],
            Self::Where => &["condition", "a", "b"],
        }
    }

    /// Its axes, and whether it reduces them.
    fn along(&mut self) -> Option<(&mut Along, bool)> {
        match self {
            Self::Reduce(_, along) | Self::Median(along) | Self::Quantile(along) => Some((along, true)),
            Self::Softmax(along) | Self::Scan(_, along) | Self::Sort(along) | Self::ArgSort(along) => {
                Some((along, false))
            }
            _ => None,
        }
    }

    /// Whether an element of its result depends on other positions.
    pub(crate) fn is_of_whole_arrays(&self) -> bool {
        matches!(self, Self::MatMul | Self::Transpose) || self.clone().along().is_some()
    }

    /// Takes an argument that is given by name to this function, which is called `name`.
    pub(crate) fn set(&mut self, name: &str, keyword: &str, setting: Setting) -> Result<(), String> {
        use Reduction::{Std, Variance};
        if let (Self::Reduce(Variance { ddof } | Std { ddof }, _), "ddof") = (&mut *self, keyword) {
            *ddof = setting.ddof()?;
            return Ok(());
        }
        let takes_ddof = matches!(self, Self::Reduce(Variance { .. } | Std { .. }, _));
        match (self.along(), keyword) {
            (Some((along, _)), "axis") => along.listed = setting.axis()?,
            (Some((along, true)), "keepdims") => along.are_kept = setting.keepdims()?,
            (along, _) => {
                let known = match along {
                    _ if takes_ddof => "it takes `axis=`, `keepdims=` and `ddof=`",
                    Some((_, true)) => "it takes `axis=` and `keepdims=`",
                    Some((_, false)) => "it takes `axis=`",
                    None => "it takes its arguments in order",
                };
                return Err(format!(
                    "`{name}` has no argument named {}; {known}. To compare, write `==`",
                    quoted(keyword)
                ));
            }
        }
        Ok(())
    }

    /// What is wrong with calling this, as `name`, on `count` arguments.
    pub(crate) fn objection(&self, name: &str, count: usize) -> Option<String> {
        let wanted = self.parameters().len();
        let advice = match (name, count) {
            _ if count == wanted => return None,
            ("min", 2) => "; `minimum(a, b)` gives the lesser at each position, and `axis=` names an axis",
            ("max", 2) => "; `maximum(a, b)` gives the greater at each position, and `axis=` names an axis",
            ("minimum", 1) => "; `min(a)` gives the least element",
            ("maximum", 1) => "; `max(a)` gives the greatest element",
            ("round", 2) => "; for two decimals write `round(a * 100) / 100`",
            ("coalesce", 3..) => "; nest it, as in `coalesce(a, coalesce(b, c))`",
            _ if count > wanted && self.clone().along().is_some() => "; give an axis by name, as in `axis=0`",
            _ => "",
        };
        let (parameters, plural) = (self.parameters().join(", "), if wanted == 1 { "" } else { "s" });
        Some(format!("`{name}({parameters})` takes {wanted} argument{plural}, not {count}{advice}"))
    }
}

pub(crate) fn unknown_function(name: &str) -> String {
    // NumPy's `float32` and `uint8` become `f32` and `u8`.
    let shortened = name.replace("float", "f").replace("uint", "u").replace("int", "i");
    let advice = if let Some((_, spelling)) = FOREIGN.iter().find(|(names, _)| names.contains(&name)) {
        format!("write `{spelling}`")
    } else if let Some(near) = nearest(&shortened, all().map(|(known, _)| known)) {
        format!("did you mean `{near}`?")
    } else {
        let known: Vec<_> =
            all().filter(|(_, function)| !matches!(function, Function::Cast(_))).map(|(known, _)| known).collect();
        format!("there are {}, and casts such as f32", known.join(", "))
    };
    format!("unknown function {}; {advice}", quoted(name))
}
