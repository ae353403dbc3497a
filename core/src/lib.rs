//! twinpath's arrays, expressions and backend trait.
//!
//! Every argument is validated here, once, so a backend only ever sees work that is in bounds and well typed.
//! Programs depend on the `twinpath` crate, which re-exports this one and adds the backends.

mod array;
pub mod backend;
mod cast;
#[doc(hidden)]
pub mod chunks;
#[doc(hidden)]
pub mod cone;
mod convolve;
mod count;
mod device;
mod dtype;
mod element;
mod error;
mod expr;
mod fft;
mod gather;
mod geometry;
#[doc(hidden)]
pub mod graph;
mod image;
mod ir;
mod join;
mod kept;
mod layout;
pub mod limits;
mod map;
#[doc(hidden)]
pub mod math;
mod matmul;
mod matvec;
pub mod nested;
mod pinned;
mod plan;
mod random;
mod reduce;
mod replay;
mod scalar;
mod scan;
mod scatter;
mod select;
mod sort;
#[doc(hidden)]
pub mod space;
pub mod tensor;
mod timing;
mod volume;

pub use array::as_view::AsView;
pub use array::upload::HostData;
pub use array::{AnyArray, AnyView, Array, ArrayBase, ArrayView, ArrayViewMut, CowArray, Matrix, Vector, access};
pub use cast::cast;
pub use convolve::SeparableFilter;
#[doc(hidden)]
pub use count::Seam;
pub use count::{CountOptions, Counts, KeywordCounter, Keywords, Split, WordRule};
pub use device::Device;
pub use dtype::DType;
pub use element::{Bits, Component, Element, Float, Integer, Number, Ordered, Real, Scalar, Untyped};
pub use error::{Error, ErrorKind, Result};
pub use expr::{Expr, IntoExpr, coordinate};
pub use fft::filter::{Filter, Frequencies};
pub use fft::options::{FftOptions, Norm};
pub use gather::Indices;
pub use geometry::{Geometry, Space};
pub use graph::{Axes, Axis};
pub use image::{Border, Interpolation};
pub use join::{concat, stack};
pub use matmul::ProductDim;
pub use pinned::PinnedVec;
#[doc(hidden)]
pub use plan::inspect;
pub use random::normal;
pub use reduce::{Offsets, Over, Segments, Stats};
pub use replay::{Arguments, Replay};
pub use scatter::Histogram;
pub use sort::{Order, Side, Unique};
pub use timing::{Phase, Timings};
pub use volume::{Change, Padding, Volume};

pub use half::{self, bf16, f16};
pub use ndarray::{self, s};
pub use num_complex::{self, Complex};
