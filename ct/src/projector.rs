//! A scan joined to a volume: the forward projection and its transpose.

use std::fmt;
use std::ops::ControlFlow;

use twinpath_core::backend::{Project, Projection};
use twinpath_core::cone::{self, Part};
use twinpath_core::ndarray::Ix3;
use twinpath_core::{__bail as bail, Array, ArrayView, ArrayViewMut, AsView, Device, Geometry, Result, s};

use crate::camera::{Camera, Voxels};
use crate::geometry::ScanGeometry;
use crate::method::{Event, Observer};
use crate::pieces::{Needs, Pieces, Poses};

/// A scan joined to a volume that is centred on the origin.
///
/// It computes on its own device, in slabs and batches that fit the memory and the limit there, which changes no bit.
/// What it is given may be on any device, and the result is on that one.
pub struct Projector {
    pub(crate) device: Device,
    pub(crate) cameras: Vec<Camera>,
    pub(crate) views: [usize; 3],
    pub(crate) voxels: Voxels,
}

impl fmt::Debug for Projector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Projector(views {:?}, volume {:?} on {})", self.views, self.voxels.shape, self.device)
    }
}

impl Projector {
    /// For `views` of the shape `[views, rows, columns]`, and a volume with this shape and spacing along z, y and x.
    pub fn new(
        device: &Device,
        scan: &ScanGeometry,
        views: [usize; 3],
        shape: [usize; 3],
        spacing: [f64; 3],
    ) -> Result<Self> {
        if views.contains(&0) || shape.contains(&0) {
            bail!(Empty, "neither the views nor the volume may be empty, but their shapes are {views:?} and {shape:?}");
        }
        cone::check_shape("a volume", shape)?;
        let voxels = Voxels { shape, spacing };
        voxels.geometry().check()?;
        let camera = |(view, matrix)| {
            let camera = Camera::new(view, matrix)?;
            camera.check_faces(view, &voxels).map(|()| camera)
        };
        let cameras = scan.matrices(views)?.into_iter().enumerate().map(camera).collect::<Result<_>>()?;
        Ok(Self { device: device.clone(), cameras, views, voxels })
    }

    /// Where the voxels lie.
    pub fn geometry(&self) -> Geometry {
        self.voxels.geometry()
    }

    /// The line integrals of a volume, by Joseph's method.
    pub fn project(&self, volume: impl AsView<f32, Ix3>) -> Result<Array<f32, Ix3>> {
        self.project_with_events(volume, |_| ControlFlow::Continue(()))
    }

    /// [`project`](Self::project), telling `observe` how far it is, which may break it off.
    pub fn project_with_events(
        &self,
        volume: impl AsView<f32, Ix3>,
        mut observe: impl FnMut(Event) -> ControlFlow<()>,
    ) -> Result<Array<f32, Ix3>> {
        let (volume, depth) = (volume.as_view(), self.voxels.shape[0]);
        check_shape("the volume", volume.shape(), self.voxels.shape)?;
        let mut views = volume.device().zeros(self.views)?;
        // A slab and its turned copy.
        let (poses, pieces) = self.pieces(2, 1)?;
        let all_poses = poses.upload(&self.device)?;
        for slab in pieces.slabs() {
            // A sample between two slabs is the earlier one's.
            let heights = [if slab.start == 0 { -1 } else { slab.start as i32 }, slab.end as i32];
            let held = slab.start..depth.min(slab.end + 1);
            let (rows, projection) =
                (poses.rows_that_see(held.clone()), Projection::Forward { spacing: self.sides(), heights });
            let mut planes = self.fetch(volume.slice(s![held, .., ..])?, slab.start)?;
            for batch in pieces.batches() {
                let part = s![batch.clone(), rows.clone(), ..];
                let mut pixels = self.fetch(views.slice(part)?, rows.start)?;
                cone::project(projection, &mut planes, &mut pixels, all_poses.slice(s![batch.clone(), ..])?)?;
                put_back(views.slice_mut(part)?, pixels.array)?;
                Observer(&mut observe).tell(Event::Progress(pieces.done_after(&slab, &batch)))?;
            }
        }
        Ok(views)
    }

    /// The transpose of [`project`](Self::project), which smears each pixel back along its ray.
    pub fn transposed(&self, views: impl AsView<f32, Ix3>) -> Result<Array<f32, Ix3>> {
        let (views, [_, height, width]) = (views.as_view(), self.voxels.shape);
        check_shape("the views", views.shape(), self.views)?;
        let mut volume = views.device().zeros(self.voxels.shape)?;
        let (poses, pieces) = self.pieces(1, 1 + Project::RAY_LEN)?;
        let (all_poses, projection) = (poses.upload(&self.device)?, Projection::Transposed { spacing: self.sides() });
        for slab in pieces.slabs() {
            let rows = poses.rows_that_see(slab.clone());
            let mut planes = Part { array: self.device.zeros((slab.len(), height, width))?, first: slab.start };
            for batch in pieces.batches() {
                let mut pixels = self.fetch(views.slice(s![batch.clone(), rows.clone(), ..])?, rows.start)?;
                cone::project(projection, &mut planes, &mut pixels, all_poses.slice(s![batch, ..])?)?;
            }
            put_back(volume.slice_mut(s![slab, .., ..])?, planes.array)?;
        }
        Ok(volume)
    }

    fn sides(&self) -> [f32; 3] {
        self.voxels.sides().map(|side| side as f32)
    }

    fn pieces(&self, for_voxel: usize, for_pixel: usize) -> Result<(Poses, Pieces)> {
        let [_, rows, columns] = self.views;
        let poses = Poses::new(self.cameras.iter().copied(), self.voxels, rows);
        let needs = Needs { for_voxel, for_row: for_pixel * columns, for_view: 0, is_whole: false };
        Pieces::new(&self.device, &poses, columns, &needs).map(|pieces| (poses, pieces))
    }

    fn fetch(&self, part: ArrayView<'_, f32, Ix3>, first: usize) -> Result<Part> {
        Ok(Part { array: part.to_device(&self.device)?, first })
    }
}

pub(crate) fn check_shape(what: &str, given: &[usize], expected: [usize; 3]) -> Result<()> {
    if given != expected {
        bail!(Shape, "the shape of {what} is {given:?}, but the projector was made for {expected:?}");
    }
    Ok(())
}

pub(crate) fn put_back(mut target: ArrayViewMut<'_, f32, Ix3>, part: Array<f32, Ix3>) -> Result<()> {
    if target.as_slice().is_some() && !part.device().mixes_with(target.device()) {
        return part.download_into(target.into_ndarray_view()?);
    }
    let part = moved(part, target.device())?;
    target.assign(part)
}

/// With no copy where the device can use it as it is.
pub(crate) fn moved(array: Array<f32, Ix3>, device: &Device) -> Result<Array<f32, Ix3>> {
    if array.device().mixes_with(device) { Ok(array) } else { array.to_device(device) }
}
