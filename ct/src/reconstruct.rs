//! From views to a volume, by any method.

use std::ops::ControlFlow;
use std::sync::Mutex;

use twinpath_core::backend::threads::{lock, with_helpers};
use twinpath_core::ndarray::Ix3;
use twinpath_core::{Array, Result, Volume, s};

use crate::fdk::{Deliver, Fdk};
use crate::iterative;
use crate::method::{Event, Method, Observer};
use crate::projector::{Projector, check_shape, moved, put_back};
use crate::views::{Views, check_finite};

type Solve = fn(&Projector, Array<f32, Ix3>, usize, &mut Observer<'_>) -> Result<Array<f32, Ix3>>;

/// A reconstruction that has passed its checks.
enum Plan<'a> {
    Fdk(Box<Fdk<'a>>),
    Iterative(Solve, usize),
}

impl Projector {
    /// The attenuation per unit of length, with its spacing and origin, on the [home](Views::home) of the views.
    pub fn reconstruct(&self, views: impl Views, method: Method) -> Result<Volume<f32>> {
        self.reconstruct_with_events(views, method, |_| ControlFlow::Continue(()))
    }

    /// [`reconstruct`](Self::reconstruct), telling `observe` how it goes. If that breaks, the error is of the kind
    /// [`Interrupted`](twinpath_core::ErrorKind::Interrupted).
    pub fn reconstruct_with_events(
        &self,
        mut views: impl Views,
        method: Method,
        mut observe: impl FnMut(Event) -> ControlFlow<()>,
    ) -> Result<Volume<f32>> {
        let (home, shape) = (views.home().clone(), self.voxels.shape);
        let observer = &mut Observer(&mut observe);
        let plan = self.plan(&views, method, home == self.device, observer)?;
        // Fresh pages cost the host more than a download does, so it takes them while the device computes.
        let is_made_ahead = matches!(method, Method::Fdk(_)) && !home.mixes_with(&self.device);
        let (volume, mut done) = (Mutex::new(None), 0);
        let make_whole = |volume: &mut Option<_>| volume.take().map_or_else(|| home.zeros(shape), Ok);
        let mut deliver = |slab: Array<f32, Ix3>| {
            let (planes, mut volume) = (done..done + slab.shape()[0], lock(&volume));
            done = planes.end;
            if planes.len() == shape[0] && volume.is_none() {
                *volume = Some(moved(slab, &home)?);
                return Ok(());
            }
            let whole = make_whole(&mut volume)?;
            put_back(volume.insert(whole).slice_mut(s![planes, .., ..])?, slab)
        };
        let make_ahead = |()| {
            let mut volume = lock(&volume);
            make_whole(&mut volume).map(|whole| *volume = Some(whole))
        };
        let run = || self.run(plan, &mut views, observer, &mut deliver);
        with_helpers(is_made_ahead.then_some(()), make_ahead, run, Result::and)?;
        let volume = lock(&volume).take().expect("a volume has a slab");
        Volume::from_array(volume)?.with_geometry(self.geometry())
    }

    /// Hands the volume to `deliver` in slabs, from the first plane on. FDK then never holds it whole.
    pub fn reconstruct_in_slabs(
        &self,
        mut views: impl Views,
        method: Method,
        mut observe: impl FnMut(Event) -> ControlFlow<()>,
        mut deliver: impl FnMut(Array<f32, Ix3>) -> Result<()>,
    ) -> Result<()> {
        let observer = &mut Observer(&mut observe);
        self.run(self.plan(&views, method, false, observer)?, &mut views, observer, &mut deliver)
    }

    fn plan(&self, views: &dyn Views, method: Method, is_whole: bool, observer: &mut Observer<'_>) -> Result<Plan<'_>> {
        check_shape("the views", &views.shape(), self.views)?;
        Ok(match method {
            Method::Fdk(ramp) => Plan::Fdk(Box::new(Fdk::new(self, ramp, is_whole, observer)?)),
            Method::Sirt(iterations) => Plan::Iterative(iterative::sirt, iterations),
            Method::Cgls(iterations) => Plan::Iterative(iterative::cgls, iterations),
        })
    }

    fn run(
        &self,
        plan: Plan<'_>,
        views: &mut dyn Views,
        observer: &mut Observer<'_>,
        deliver: Deliver<'_>,
    ) -> Result<()> {
        let (solve, iterations) = match plan {
            Plan::Fdk(fdk) => return fdk.run(views, observer, deliver),
            Plan::Iterative(solve, iterations) => (solve, iterations),
        };
        // With as much again for the projections' own copies.
        let elements = self.views.iter().product::<usize>() + self.voxels.shape.iter().product::<usize>();
        let fits = (2 * iterative::MOST_HELD * elements * size_of::<f32>()) as u64 <= self.device.spare_memory()?;
        let device = if fits { self.device.clone() } else { views.home().clone() };
        let all = views.read(0..self.views[0], 0..self.views[1], &device)?;
        check_finite(&all, views)?;
        let volume = solve(self, all, iterations, observer)?;
        check_finite(&volume, views)?;
        deliver(volume)
    }
}
