//! Index arithmetic as CUDA C++ expressions, for source that is generated.
//!
//! Each operand is a [`Term`]: a number, or a piece of source that gives an integer which is not negative. Source
//! may be evaluated more than once, or not at all. A result can stand anywhere in an expression.

use std::fmt;

use twinpath_core::{Error, ErrorKind, Result};

/// A number or a piece of source. It is made from integers and strings, and displays as C++.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Term(TermForm);

#[derive(Clone, Debug, PartialEq, Eq)]
enum TermForm {
    Number(i128),
    /// In parentheses, unless it is a name.
    Source(String),
}

use TermForm::{Number, Source};

impl Term {
    /// The value, if the term is a constant that fits.
    pub fn as_number(&self) -> Option<usize> {
        self.number().and_then(|number| number.try_into().ok())
    }

    fn number(&self) -> Option<i128> {
        if let Number(number) = self.0 { Some(number) } else { None }
    }

    fn compound(source: impl fmt::Display) -> Self {
        Self(Source(format!("({source})")))
    }

    fn checked(self, operation: &str) -> Result<Self> {
        let (kind, problem) = match &self.0 {
            Number(number @ ..0) => (ErrorKind::OutOfRange, format!("{number} is negative")),
            &Number(number) if number > i64::MAX.into() => (ErrorKind::TooLarge, format!("{number} overflows 64 bits")),
            Source(source) if source.is_empty() => (ErrorKind::InvalidArgument, "a piece of source is empty".into()),
            _ => return Ok(self),
        };
        Err(Error::new(kind, format!("{operation}: {problem}")))
    }
}

impl fmt::Display for Term {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            &Number(number) if number > i32::MAX.into() => write!(f, "{number}LL"),
            Number(number) => write!(f, "{number}"),
            Source(source) => f.write_str(source),
        }
    }
}

macro_rules! from_integers {
    ($($integer:ty)+) => {$(
        impl From<$integer> for Term {
            fn from(number: $integer) -> Self {
                Self(Number(number as i128))
            }
        }
    )+};
}

from_integers!(i32 i64 u32 u64 usize);

impl From<&str> for Term {
    fn from(source: &str) -> Self {
        let source = source.trim();
        let is_name = source.chars().all(|c| c.is_alphanumeric() || c == '_' || c == '.');
        if is_name { Self(Source(source.to_owned())) } else { Self::compound(source) }
    }
}

impl From<String> for Term {
    fn from(source: String) -> Self {
        source.as_str().into()
    }
}

impl From<&String> for Term {
    fn from(source: &String) -> Self {
        source.as_str().into()
    }
}

impl From<&Term> for Term {
    fn from(term: &Term) -> Self {
        term.clone()
    }
}

/// An index or a shape: an array of terms, or a tuple of two or three, which may mix numbers and source.
pub trait Terms<const N: usize> {
    /// The terms, in order.
    fn into_terms(self) -> [Term; N];
}

impl<T: Into<Term>, const N: usize> Terms<N> for [T; N] {
    fn into_terms(self) -> [Term; N] {
        self.map(Into::into)
    }
}

impl<Y: Into<Term>, X: Into<Term>> Terms<2> for (Y, X) {
    fn into_terms(self) -> [Term; 2] {
        [self.0.into(), self.1.into()]
    }
}

impl<Z: Into<Term>, Y: Into<Term>, X: Into<Term>> Terms<3> for (Z, Y, X) {
    fn into_terms(self) -> [Term; 3] {
        [self.0.into(), self.1.into(), self.2.into()]
    }
}

/// `value / divisor`, rounded up. It cannot overflow.
pub fn div_up(value: impl Into<Term>, divisor: impl Into<Term>) -> Result<Term> {
    quotient_up(&value.into().checked("div_up")?, &divisor.into().checked("div_up")?, "div_up")
}

/// The least multiple of `multiple` that is at least `value`.
pub fn round_up(value: impl Into<Term>, multiple: impl Into<Term>) -> Result<Term> {
    let (value, multiple) = (value.into().checked("round_up")?, multiple.into().checked("round_up")?);
    let count = quotient_up(&value, &multiple, "round_up")?;
    match (count.number(), multiple.number()) {
        (Some(count), Some(multiple)) => Term(Number(count * multiple)).checked("round_up"),
        (Some(0), _) | (_, Some(1)) => Ok(count),
        _ => Ok(Term::compound(format_args!("{count} * {multiple}"))),
    }
}

fn quotient_up(value: &Term, divisor: &Term, operation: &str) -> Result<Term> {
    match (value.number(), divisor.number()) {
        (_, Some(0)) => {
            Err(Error::new(ErrorKind::InvalidArgument, format!("{operation}: {value} cannot be divided by 0")))
        }
        (Some(value), Some(divisor)) => Ok(Term(Number((value + divisor - 1) / divisor))),
        (Some(0), _) | (_, Some(1)) => Ok(value.clone()),
        _ => Ok(Term::compound(format_args!("{value} / {divisor} + ({value} % {divisor} != 0)"))),
    }
}

/// The position of `index` among the elements of `shape`.
///
/// The arithmetic is in 64 bits if the shape has 2^31 elements or more, or if a length is source.
pub fn flatten<const N: usize>(index: impl Terms<N>, shape: impl Terms<N>) -> Result<Term> {
    let shape = Shape::new(shape, "flatten")?;
    let (mut parts, mut constant) = (Vec::new(), 0);
    for (axis, index) in index.into_terms().into_iter().enumerate() {
        let (index, len) = (index.checked("flatten")?, &shape.lengths[axis]);
        if index.number().zip(len.number()).is_some_and(|(index, len)| index >= len) {
            let message = format!("flatten: index {index} is outside axis {axis}, whose length is {len}");
            return Err(Error::new(ErrorKind::OutOfRange, message));
        }
        let product = Product::of([&index].into_iter().chain(&shape.lengths[axis + 1..]), "flatten")?;
        match product.constant() {
            Some(offset) => constant += offset,
            None => parts.push(product),
        }
    }
    let constant = Term(Number(constant)).checked("flatten")?;
    match (&parts[..], constant.number()) {
        ([], _) => Ok(constant),
        ([only], Some(0)) => Ok(only.to_term(shape.is_wide)),
        (_, number) => {
            let mut sum: Vec<_> = parts.iter().map(|part| part.to_source(shape.is_wide)).collect();
            sum.extend(number.filter(|&number| number > 0).map(|number| literal(number, shape.is_wide)));
            Ok(Term::compound(sum.join(" + ")))
        }
    }
}

/// The index that [`flatten`] takes to `position`.
pub fn unflatten<const N: usize>(position: impl Into<Term>, shape: impl Terms<N>) -> Result<[Term; N]> {
    let (position, shape) = (position.into().checked("unflatten")?, Shape::new(shape, "unflatten")?);
    if let Some((position, size)) = position.number().zip(shape.size).filter(|(position, size)| position >= size) {
        let message = format!("unflatten: position {position} is outside a shape of {size} elements");
        return Err(Error::new(ErrorKind::OutOfRange, message));
    }
    let mut index = std::array::from_fn(|_| Term(Number(0)));
    for (axis, len) in shape.lengths.iter().enumerate().filter(|(_, len)| len.number() != Some(1)) {
        let stride = Product::of(&shape.lengths[axis + 1..], "unflatten")?;
        let quotient = match (position.number(), stride.constant()) {
            (Some(position), Some(stride)) => Term(Number(position / stride)),
            (Some(0), _) | (_, Some(1)) => position.clone(),
            _ => Term::compound(format_args!("{position} / {}", stride.to_term(shape.is_wide))),
        };
        let is_outermost = shape.lengths[..axis].iter().all(|outer| outer.number() == Some(1));
        index[axis] = match (quotient.number(), len.number()) {
            (Some(quotient), Some(len)) => Term(Number(quotient % len)),
            (Some(0), _) => quotient,
            _ if is_outermost => quotient,
            _ => Term::compound(format_args!("{quotient} % {len}")),
        };
    }
    Ok(index)
}

struct Shape<const N: usize> {
    lengths: [Term; N],
    /// The number of elements, if every length is a number.
    size: Option<i128>,
    /// Whether a position may not fit an `int`.
    is_wide: bool,
}

impl<const N: usize> Shape<N> {
    fn new(shape: impl Terms<N>, operation: &str) -> Result<Self> {
        let lengths = shape.into_terms();
        lengths.iter().try_for_each(|len| len.clone().checked(operation).map(drop))?;
        let size = Product::of(&lengths, operation)?.constant();
        if size == Some(0) {
            return Err(Error::new(ErrorKind::OutOfRange, format!("{operation}: a shape with a length of 0 is empty")));
        }
        Ok(Self { lengths, size, is_wide: size.is_none_or(|size| size > i32::MAX.into()) })
    }
}

/// Pieces of source, times a constant.
struct Product {
    sources: Vec<Term>,
    factor: i128,
}

impl Product {
    fn of<'a>(terms: impl IntoIterator<Item = &'a Term>, operation: &str) -> Result<Self> {
        let mut product = Self { sources: Vec::new(), factor: 1 };
        for term in terms {
            match term.number() {
                Some(number) => {
                    product.factor *= number;
                    Term(Number(product.factor)).checked(operation)?;
                }
                None => product.sources.push(term.clone()),
            }
        }
        Ok(product)
    }

    fn constant(&self) -> Option<i128> {
        (self.sources.is_empty() || self.factor == 0).then_some(self.factor)
    }

    fn to_source(&self, is_wide: bool) -> String {
        let mut factors: Vec<_> = self.sources.iter().map(Term::to_string).collect();
        // C++ multiplies from the left, so one of the first two factors must have 64 bits.
        if self.factor != 1 {
            factors.insert(1, literal(self.factor, is_wide));
        } else if is_wide && factors.len() > 1 {
            factors[0].insert_str(0, "(long long)");
        }
        factors.join(" * ")
    }

    fn to_term(&self, is_wide: bool) -> Term {
        match (self.constant(), &self.sources[..]) {
            (Some(constant), _) => Term(Number(constant)),
            (_, [only]) if self.factor == 1 => only.clone(),
            _ => Term::compound(self.to_source(is_wide)),
        }
    }
}

fn literal(number: i128, is_wide: bool) -> String {
    format!("{number}{}", if is_wide { "LL" } else { "" })
}
