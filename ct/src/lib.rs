//! Cone-beam CT: from X-ray views to a volume, with the same bits on every device.
//!
//! A [`ScanGeometry`] says where each view was taken. A [`Projector`] joins it to a volume, and projects and
//! reconstructs. The volume is centred on the origin. Views are `[view][row][column]`, and hold line integrals, which
//! [`Intensities`] makes of what a detector measures.

mod camera;
mod fdk;
#[cfg(feature = "files")]
mod files;
mod geometry;
mod intensities;
mod iterative;
mod method;
mod phantom;
mod pieces;
mod projector;
mod reconstruct;
mod views;

#[cfg(feature = "files")]
pub use files::ViewFiles;
pub use geometry::{Angles, Orbit, ScanGeometry};
pub use intensities::{Field, Intensities};
pub use method::{Event, Method, Ramp};
pub use phantom::Ellipsoid;
pub use projector::Projector;
pub use views::Views;
