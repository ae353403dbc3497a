//! The ways to combine a row of terms into one total. Every reduction is one of these, with steps before and after.

use crate::DType;

/// A way to combine terms.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fold {
    /// The sum: of f32, f64 or each part of complex terms in the [`order`](crate::backend::order), or of i64 or u64,
    /// wrapping.
    Sum,
    /// The product: of f64 or its complex type in that order, or of i64 or u64, wrapping. Complex factors meet as in
    /// [`order::times`](crate::backend::order::times).
    Product,
    /// The least of real terms of 32 or 64 bits. NaN if one is; -0 is less than 0.
    Min,
    /// The greatest, likewise.
    Max,
    /// The first index of what `Min` gives, as an i64. Any NaN equals any NaN, and -0 is not 0.
    ArgMin,
    /// The same for `Max`.
    ArgMax,
    /// The `squares` of the [`Moments`](crate::backend::order::Moments) of f32 or f64 terms, or NaN if a term is.
    Squares,
    /// All the moments. Only a [`Reduce`](crate::backend::Reduce) of a single row has this, and in place of its
    /// finish it stores the six f64 at the destination.
    Moments,
}

impl Fold {
    /// The type of the total of such terms.
    pub fn total_type(self, terms: DType) -> DType {
        match self {
            Self::Sum | Self::Product | Self::Min | Self::Max => terms,
            Self::ArgMin | Self::ArgMax => DType::I64,
            Self::Squares | Self::Moments => DType::F64,
        }
    }

    /// Whether the total depends on the order in which such terms are combined.
    pub fn rounds(self, terms: DType) -> bool {
        match self {
            Self::Sum | Self::Product => !terms.is_integer(),
            Self::Min | Self::Max | Self::ArgMin | Self::ArgMax => false,
            Self::Squares | Self::Moments => true,
        }
    }
}
