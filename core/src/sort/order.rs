//! Which way a sort runs.

/// The direction of a sort. Either is stable, takes -0 for equal to 0, and a NaN for greater than all numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// The least comes first.
    Rising,
    /// The greatest comes first.
    Falling,
}
