//! Cone-beam projections.

mod back;
mod blend;
mod rays;

use std::slice;

use twinpath_core::backend::{Pose, Project, Projection};

use crate::CpuBackend;

pub(crate) fn run(backend: &CpuBackend, job: &Project<'_>) {
    // SAFETY: the descriptor names a pose for each view, and a pose is any f32s.
    let poses = unsafe { slice::from_raw_parts(job.poses.address() as *const Pose, job.views.shape[0]) };
    match job.projection {
        Projection::Back { is_upright } => back::run(backend, job, poses, is_upright),
        Projection::Forward { spacing, heights } => rays::forward(backend, job, poses, spacing, heights),
        Projection::Transposed { spacing } => rays::transposed(backend, job, poses, spacing),
    }
}
