//! The functions that text can call.

use twinpath_core::DType;
use twinpath_core::backend::UnaryOp;

use crate::mistake::{nearest, quoted};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Function {
    Unary(UnaryOp),
    Cast(DType),
    Reduce(Reduction),
    Part(Part),
    Complex,
    Minimum,
    Maximum,
    Clip,
    Where,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Part {
    Real,
    Imag,
    Conjugate,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Reduction {
    Sum,
    Min,
    Max,
    Mean,
}

const NAMED: &[(&str, Function)] = &[
    ("abs", Function::Unary(UnaryOp::Abs)),
    ("sqrt", Function::Unary(UnaryOp::Sqrt)),
    ("exp", Function::Unary(UnaryOp::Exp)),
    ("log", Function::Unary(UnaryOp::Log)),
    ("sin", Function::Unary(UnaryOp::Sin)),
    ("cos", Function::Unary(UnaryOp::Cos)),
    ("tanh", Function::Unary(UnaryOp::Tanh)),
    ("sigmoid", Function::Unary(UnaryOp::Sigmoid)),
    ("floor", Function::Unary(UnaryOp::Floor)),
    ("ceil", Function::Unary(UnaryOp::Ceil)),
    ("real", Function::Part(Part::Real)),
    ("imag", Function::Part(Part::Imag)),
    ("conj", Function::Part(Part::Conjugate)),
    ("complex", Function::Complex),
    ("minimum", Function::Minimum),
    ("maximum", Function::Maximum),
    ("clip", Function::Clip),
    ("where", Function::Where),
    ("sum", Function::Reduce(Reduction::Sum)),
    ("min", Function::Reduce(Reduction::Min)),
    ("max", Function::Reduce(Reduction::Max)),
    ("mean", Function::Reduce(Reduction::Mean)),
];

/// Functions known from elsewhere, and how each is written here. The nearest name would mislead for most.
const FOREIGN: &[(&[&str], &str)] = &[
    (&["ln"], "log(a)"),
    (&["log2"], "log(a) / log(2)"),
    (&["log10"], "log(a) / log(10)"),
    (&["exp2"], "2 ** a"),
    (&["tan"], "sin(a) / cos(a)"),
    (&["sinh"], "(exp(a) - exp(-a)) / 2"),
    (&["cosh"], "(exp(a) + exp(-a)) / 2"),
    (&["pow", "power"], "a ** b"),
    (&["sqr", "square"], "a ** 2"),
    (&["sign"], "(a > 0) - (a < 0)"),
    (&["clamp"], "clip(a, low, high)"),
    (&["if", "select"], "where(condition, a, b)"),
    (&["isnan"], "a != a"),
    (&["avg", "average"], "mean(a)"),
    (&["var"], "mean((a - mean(a)) ** 2)"),
    (&["std"], "sqrt(mean((a - mean(a)) ** 2))"),
    (&["dot"], "sum(a * b)"),
    (&["float", "double"], "f64(a)"),
    (&["int"], "i64(a)"),
    (&["complex64"], "cf32(a)"),
    (&["complex128"], "cf64(a)"),
    (&["conjugate"], "conj(a)"),
];

fn all() -> impl Iterator<Item = (&'static str, Function)> {
    NAMED.iter().copied().chain(DType::ALL.iter().map(|&dtype| (dtype.name(), Function::Cast(dtype))))
}

impl Function {
    pub(crate) fn named(name: &str) -> Option<Self> {
        all().find(|&(known, _)| known == name).map(|(_, function)| function)
    }

    fn parameters(self) -> &'static [&'static str] {
        match self {
            Self::Unary(_) | Self::Cast(_) | Self::Reduce(_) | Self::Part(_) => &["a"],
            Self::Complex => &["real", "imag"],
            Self::Minimum | Self::Maximum => &["a", "b"],
            Self::Clip => &["a", "low", "high"],
            Self::Where => &["condition", "a", "b"],
        }
    }

    /// What is wrong with calling this, as `name`, on `count` arguments.
    pub(crate) fn objection(self, name: &str, count: usize) -> Option<String> {
        let wanted = self.parameters().len();
        let advice = match (self, count) {
            _ if count == wanted => return None,
            (Self::Reduce(Reduction::Min), 2) => "; `minimum(a, b)` gives the lesser at each position",
            (Self::Reduce(Reduction::Max), 2) => "; `maximum(a, b)` gives the greater at each position",
            (Self::Reduce(_), 2..) => "; it reduces the whole array",
            (Self::Minimum, 1) => "; `min(a)` gives the least element",
            (Self::Maximum, 1) => "; `max(a)` gives the greatest element",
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
        let known: Vec<_> = NAMED.iter().map(|&(known, _)| known).collect();
        format!("there are {}, and casts such as f32", known.join(", "))
    };
    format!("unknown function {}; {advice}", quoted(name))
}
