//! FDK: each view is weighed, filtered along the way that its source moves, and projected back.

mod arc;
mod ramp;
mod weights;

use twinpath_core::backend::Projection;
use twinpath_core::cone::{self, Part};
use twinpath_core::ndarray::Ix3;
use twinpath_core::space::{dot, unit};
use twinpath_core::{Array, Result, s};

use self::arc::Arc;
use self::ramp::RampFilter;
use self::weights::Weights;
use crate::method::{Event, Observer, Ramp};
use crate::pieces::{Needs, Pieces, Poses};
use crate::projector::Projector;
use crate::views::{Views, check_finite, read_ahead};

pub(crate) type Deliver<'a> = &'a mut dyn FnMut(Array<f32, Ix3>) -> Result<()>;

/// The rows and the columns of zeros round a filtered view: one before it, and two after. A spot outside is clamped
/// onto them.
const FRAME: usize = 3;

/// A scan that FDK accepts, and how it is cut to fit the device.
pub(crate) struct Fdk<'a> {
    projector: &'a Projector,
    /// The source moves along the stored columns, so each view is transposed first.
    is_turned: bool,
    /// Of a view, once it is turned.
    sides: [usize; 2],
    /// What the far side of a lopsided detector saw is filtered out past the near side's edge, by so many columns.
    extra: usize,
    weights: Weights,
    filter: RampFilter,
    poses: Poses,
    pieces: Pieces,
}

fn framed(columns: usize, extra: usize) -> usize {
    columns + 2 * extra + FRAME
}

impl<'a> Fdk<'a> {
    pub(crate) fn new(
        projector: &'a Projector,
        ramp: Ramp,
        is_whole: bool,
        observer: &mut Observer<'_>,
    ) -> Result<Self> {
        let Projector { device, cameras, voxels, views: [_, stored_rows, stored_columns] } = projector;
        let arc = Arc::through(&Vec::from_iter(cameras.iter().map(|camera| camera.source)))?;
        let [along_row, along_column] = [0, 1].map(|side| dot(unit(cameras[0].rays[side]), arc.axis).abs());
        let is_turned = along_row > along_column;
        let cameras = Vec::from_iter(cameras.iter().map(|&camera| if is_turned { camera.turned() } else { camera }));
        let [rows, columns] = if is_turned { [*stored_columns, *stored_rows] } else { [*stored_rows, *stored_columns] };

        let weights = Weights::new(device, &cameras, &arc, [rows, columns], observer)?;
        let extra = if weights.is_lopsided() { columns } else { 0 };
        let filter = RampFilter::new(device, ramp, columns + extra)?;
        let poses =
            Poses::new(cameras.iter().map(|camera| camera.shifted(extra as f64 + 1.0, 1.0)), *voxels, rows + FRAME);
        // Two batches and their conversion; a spectrum, its inverse and their scratch; the framed result.
        let for_row = 5 * columns + 4 * filter.len + framed(columns, extra);
        let needs = Needs { for_voxel: 1, for_row, for_view: if is_turned { 5 * rows * columns } else { 0 }, is_whole };
        let pieces = Pieces::new(device, &poses, columns, &needs)?;
        Ok(Self { projector, is_turned, sides: [rows, columns], extra, weights, filter, poses, pieces })
    }

    pub(crate) fn run(self, views: &mut dyn Views, observer: &mut Observer<'_>, deliver: Deliver<'_>) -> Result<()> {
        let Self { projector, is_turned, sides: [rows, columns], extra, weights, filter, poses, pieces } = self;
        let Projector { device, voxels, views: [_, stored_rows, _], .. } = projector;
        let (all_poses, projection) = (poses.upload(device)?, Projection::Back { is_upright: poses.are_upright() });
        for slab in pieces.slabs() {
            let mut planes =
                Part { array: device.zeros((slab.len(), voxels.shape[1], voxels.shape[2]))?, first: slab.start };
            let seen = poses.rows_that_see(slab.clone());
            let first = seen.start.min(rows + 1);
            let window = first..seen.end.max(first + 2);
            let measured = window.start.saturating_sub(1)..rows.min(window.end - 1);
            let read = if is_turned { 0..*stored_rows } else { measured.clone() };
            let batches = pieces.batches().filter(|_| !measured.is_empty());
            read_ahead(views, batches, read, device, |batch, mut pixels| {
                if is_turned {
                    pixels = pixels.slice(s![.., .., measured.clone()])?.permute(&[0, 2, 1])?.to_array()?;
                }
                weights.apply(&mut pixels, batch.clone(), measured.start)?;
                let filtered = filter.apply(pixels)?;
                let mut pixels = Part {
                    array: device.zeros((batch.len(), window.len(), framed(columns, extra)))?,
                    first: window.start,
                };
                let inside = measured.start + 1 - window.start..measured.end + 1 - window.start;
                for (from, to) in [(filter.len - extra..filter.len, 1), (0..columns + extra, 1 + extra)] {
                    let target = s![.., inside.clone(), to..to + from.len()];
                    pixels.array.slice_mut(target)?.assign(filtered.slice(s![.., .., from])?)?;
                }
                cone::project(projection, &mut planes, &mut pixels, all_poses.slice(s![batch.clone(), ..])?)?;
                observer.tell(Event::Progress(pieces.done_after(&slab, &batch)))
            })?;
            check_finite(&planes.array, views)?;
            deliver(planes.array)?;
        }
        Ok(())
    }
}
