//! The methods that reduce arrays and expressions. All of them are [`Graph::reduce`](crate::graph::Graph::reduce).

mod offsets;
mod over;
mod segments;
mod stats;
mod whole;

pub use self::offsets::Offsets;
pub use self::over::Over;
pub use self::segments::Segments;
pub use self::stats::Stats;
