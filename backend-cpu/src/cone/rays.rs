//! The forward projection and its transpose, which both walk along rays.
//!
//! For the transpose a task owns some planes, and walks every ray that meets them, so each voxel gets its terms in order.

use std::ops::Range;

use twinpath_core::backend::{Pose, Project, Ray};

use super::blend::blend;
use crate::CpuBackend;
use crate::simd::vectorized;

/// About the time of a sample, in bytes of memory traffic.
const SAMPLE_COST: usize = 64;

/// The planes of a task. A ray between two tasks' planes is walked by both.
const PLANES: usize = 8;

/// The samples whose places are found at once.
const RUN: usize = 16;

pub(super) fn forward(backend: &CpuBackend, job: &Project<'_>, poses: &[Pose], spacing: [f32; 3], heights: [i32; 2]) {
    let ([planes, height, width], [_, rows, columns]) = (job.volume.shape, job.views.shape);
    let (voxels, simd) = (Voxels::new(job, 0..planes, heights), backend.simd);
    let plain = (job.volume.place.address(), [1, width, height * width]);
    let turned = job.turned.map_or(plain, |place| (place.address(), [height, 1, height * width]));
    let project_row = |turn: usize| {
        // One row of every view in turn, since those meet much the same planes, which then stay in the cache.
        let (view, own_row) = (turn % poses.len(), turn / poses.len());
        vectorized!(simd, without gathers, {
            let (pose, row) = (&poses[view], (job.views.first + own_row) as f32);
            for column in 0..columns {
                let ray = pose.ray(column as f32, row, spacing);
                let (address, strides) = if ray.axes[0] == 0 { turned } else { plain };
                let pixel =
                    (job.views.place.address() as *mut f32).wrapping_add((view * rows + own_row) * columns + column);
                // SAFETY: the pixel is in this task's row, and a sample has offsets only for voxels that are here.
                unsafe {
                    let mut sum = *pixel;
                    voxels.walk(
                        &ray,
                        strides,
                        #[inline(always)]
                        |offsets, [across, up]| {
                            let at = |corner: usize| {
                                offsets[corner].map_or(0.0, |offset| *(address as *const f32).add(offset))
                            };
                            sum = blend(blend(at(0), at(1), across), blend(at(2), at(3), across), up)
                                .mul_add(ray.step, sum);
                        },
                    );
                    *pixel = sum;
                }
            }
        })
    };
    backend
        .workers
        .split(poses.len() * rows, columns * width.max(height) * SAMPLE_COST, &|range| range.for_each(project_row));
}

pub(super) fn transposed(backend: &CpuBackend, job: &Project<'_>, poses: &[Pose], spacing: [f32; 3]) {
    let ([planes, height, width], [_, rows, columns], simd) = (job.volume.shape, job.views.shape, backend.simd);
    let fill_planes = |own: Range<usize>| {
        vectorized!(simd, without gathers, {
            let in_whole = job.volume.first + own.start..job.volume.first + own.end;
            let voxels = Voxels::new(job, own.clone(), [in_whole.start as i32 - 1, in_whole.end as i32]);
            let first_voxel = (job.volume.place.address() as *mut f32).wrapping_add(own.start * height * width);
            for (view, pose) in poses.iter().enumerate() {
                for row in
                    pose.rows_that_see(in_whole.clone(), [height, width], job.views.first..job.views.first + rows)
                {
                    let pixels = (job.views.place.address() as *const f32)
                        .wrapping_add((view * rows + row - job.views.first) * columns);
                    for column in 0..columns {
                        let ray = pose.ray(column as f32, row as f32, spacing);
                        // SAFETY: the pixel is in the view.
                        let value = unsafe { *pixels.add(column) } * ray.step;
                        voxels.walk(
                            &ray,
                            [1, width, height * width],
                            #[inline(always)]
                            |offsets, [across, up]| {
                                let weights = [
                                    (1.0 - across) * (1.0 - up),
                                    across * (1.0 - up),
                                    (1.0 - across) * up,
                                    across * up,
                                ];
                                for corner in 0..4 {
                                    if let Some(offset) = offsets[corner] {
                                        // SAFETY: the voxel is in this task's planes.
                                        unsafe {
                                            *first_voxel.add(offset) =
                                                weights[corner].mul_add(value, *first_voxel.add(offset))
                                        };
                                    }
                                }
                            },
                        );
                    }
                }
            }
        })
    };
    backend.workers.split(planes.div_ceil(PLANES), PLANES * height * width * poses.len() * SAMPLE_COST, &|range| {
        range.for_each(|group| fill_planes(group * PLANES..planes.min((group + 1) * PLANES)));
    });
}

/// Some planes, with all triples in the order x, y, z.
#[derive(Clone, Copy)]
struct Voxels {
    first: [i32; 3],
    lens: [i32; 3],
    /// A sample is taken from here to below `ends`.
    lows: [i32; 3],
    ends: [i32; 3],
}

impl Voxels {
    fn new(job: &Project<'_>, planes: Range<usize>, [low, end]: [i32; 2]) -> Self {
        let [_, height, width] = job.volume.shape.map(|len| len as i32);
        let (first, lens) = ([0, 0, (job.volume.first + planes.start) as i32], [width, height, planes.len() as i32]);
        Self { first, lens, lows: [-1, -1, low], ends: [width, height, end] }
    }

    /// Gives each sample in turn: the offsets of those of its four voxels that are here, and its two fractions.
    #[inline(always)]
    fn walk(&self, ray: &Ray, strides: [usize; 3], mut visit: impl FnMut([Option<usize>; 4], [f32; 2])) {
        /// More than rounding can move a sample.
        const MARGIN: f32 = 1.0 / 16.0;
        let [along, across, up] = ray.axes;
        let [lows, ends] = [self.lows, self.ends].map(|bounds| [bounds[across] as f32, bounds[up] as f32]);
        let mut first = self.lows[along].max(self.first[along]) as f32;
        let mut last = (self.ends[along].min(self.first[along] + self.lens[along]) - 1) as f32;
        for side in 0..2 {
            let reaches = |bound: f32| (bound - ray.starts[side]) / ray.slopes[side];
            let (one, other) = (reaches(lows[side] - MARGIN), reaches(ends[side] + MARGIN));
            (first, last) = (first.max(one.min(other).ceil()), last.min(one.max(other).floor()));
        }
        if first > last {
            return;
        }
        let (mut k, step) = if along != 2 && ray.slopes[1] < 0.0 { (last as i32, -1) } else { (first as i32, 1) };
        let [firsts, lens] = [self.first, self.lens].map(|triple| [triple[across], triple[up]]);
        let (first_along, strides) = (self.first[along], [strides[along], strides[across], strides[up]]);
        let spot =
            |k: i32| [ray.slopes[0].mul_add(k as f32, ray.starts[0]), ray.slopes[1].mul_add(k as f32, ray.starts[1])];
        let offset = |k: i32, i: i32, j: i32| {
            let terms = [k.wrapping_sub(first_along), i.wrapping_sub(firsts[0]), j.wrapping_sub(firsts[1])];
            (0..3).fold(0_usize, |sum, axis| sum.wrapping_add((terms[axis] as usize).wrapping_mul(strides[axis])))
        };
        // Where a sample is taken and has all its voxels here.
        let inner_lows = [0, 1].map(|side| lows[side].max(firsts[side] as f32));
        let inner_ends = [0, 1].map(|side| ends[side].min((firsts[side] + lens[side] - 1) as f32));
        let lies = |[a, b]: [f32; 2], lows: [f32; 2], ends: [f32; 2]| {
            a >= lows[0] && a < ends[0] && b >= lows[1] && b < ends[1]
        };
        let all_four = |low: usize| {
            [Some(low), Some(low + strides[1]), Some(low + strides[2]), Some(low + strides[2] + strides[1])]
        };
        let mut left = (last - first) as i32 + 1;
        while left > 0 {
            let is_inner = lies(spot(k), inner_lows, inner_ends);
            // Spots move one way, so those between two inner ones are inner too.
            if is_inner && left >= RUN as i32 && lies(spot(k + step * (RUN as i32 - 1)), inner_lows, inner_ends) {
                let (mut offsets, mut shares) = ([0; RUN], [[0.0; RUN]; 2]);
                for at in 0..RUN {
                    let k = k + step * at as i32;
                    // SAFETY: the spot lies between integers.
                    let ([i, j], fractions) = unsafe { split(spot(k)) };
                    (offsets[at], [shares[0][at], shares[1][at]]) = (offset(k, i, j), fractions);
                }
                // Through memory, which is faster here than taking the lanes out of registers.
                let (offsets, shares) = std::hint::black_box((&offsets, &shares));
                for at in 0..RUN {
                    visit(all_four(offsets[at]), [shares[0][at], shares[1][at]]);
                }
                (k, left) = (k + step * RUN as i32, left - RUN as i32);
                continue;
            }
            if lies(spot(k), lows, ends) {
                // SAFETY: the spot lies between integers.
                let ([i, j], fractions) = unsafe { split(spot(k)) };
                if is_inner {
                    visit(all_four(offset(k, i, j)), fractions);
                } else {
                    let has = |side: usize, index: i32| (0..lens[side]).contains(&(index - firsts[side]));
                    let here = |i: i32, j: i32| (has(0, i) && has(1, j)).then_some(offset(k, i, j));
                    visit([here(i, j), here(i + 1, j), here(i, j + 1), here(i + 1, j + 1)], fractions);
                }
            }
            (k, left) = (k + step, left - 1);
        }
    }
}

/// The whole parts and the fractions of a spot.
///
/// # Safety
///
/// Both its numbers are in the range of i32.
#[inline(always)]
unsafe fn split([a, b]: [f32; 2]) -> ([i32; 2], [f32; 2]) {
    let (whole_a, whole_b) = (a.floor(), b.floor());
    // SAFETY: the caller's promise.
    (unsafe { [whole_a.to_int_unchecked(), whole_b.to_int_unchecked()] }, [a - whole_a, b - whole_b])
}
