//! What each pixel counts for, before it is filtered.

use std::f32::consts::FRAC_PI_2;
use std::f64::consts::PI;
use std::ops::Range;

use twinpath_core::backend::BinaryOp;
use twinpath_core::ndarray::{Array4, Ix3, Ix4};
use twinpath_core::space::{Vector3, cross, dot, length, unit};
use twinpath_core::{__bail as bail, Array, Device, Expr, IntoExpr, Result, coordinate, s};

use super::arc::{Arc, Stop};
use crate::camera::Camera;
use crate::method::{Event, Observer};

/// A detector that reaches this much farther to one side is meant to see the other side half a turn later.
const LOPSIDED: f64 = 1.5;

/// How a line that is measured twice is shared between its two views.
#[derive(Clone, Copy)]
enum Sharing {
    Equal,
    /// Parker's weights, for an arc of this angle.
    Short(f32),
    /// The short side of the detector ends at this angle from the axis, which has a sign.
    Lopsided(f32),
}

/// Those of one view, in a table: its ray's three parts by column, by row and at first; its scale; and its angle.
const NUMBERS: usize = 11;

pub(super) struct Weights {
    /// `[number][view][1][1]`
    table: Array<f32, Ix4>,
    sharing: Sharing,
}

/// Toward the axis, ahead of that, and along the axis.
fn frame(stop: &Stop, axis: Vector3) -> [Vector3; 3] {
    [unit(stop.inward), cross(axis, unit(stop.inward)), axis]
}

impl Weights {
    pub(super) fn new(
        device: &Device,
        cameras: &[Camera],
        arc: &Arc,
        [rows, columns]: [usize; 2],
        observer: &mut Observer<'_>,
    ) -> Result<Self> {
        // The angles from the axis that every view reaches to.
        let (mut low, mut high) = (-PI, PI);
        for (camera, stop) in cameras.iter().zip(&arc.stops) {
            let [inward, ahead, _] = frame(stop, arc.axis);
            let edges = [-0.5, columns as f64 - 0.5].map(|column| camera.ray(column, (rows as f64 - 1.0) / 2.0));
            let [one, other] = edges.map(|ray| BinaryOp::Atan2.of(dot(ray, ahead), dot(ray, inward)));
            (low, high) = (low.max(one.min(other)), high.min(one.max(other)));
        }
        if low >= 0.0 || high <= 0.0 {
            bail!(
                InvalidArgument,
                "the axis of rotation falls outside the {columns} columns of a view; check the scan's centre"
            );
        }
        let (near, far) = if -low < high { (low, high) } else { (high, -low) };
        let sharing = match arc.short {
            Some(angle) => Sharing::Short(angle as f32),
            None if far > LOPSIDED * near.abs() => Sharing::Lopsided(near as f32),
            None => Sharing::Equal,
        };
        if let Some(angle) = arc.short.filter(|angle| angle + 2.0 * arc.step < PI + 2.0 * near.abs()) {
            let [angle, needed] = [angle, PI + 2.0 * near.abs()].map(f64::to_degrees);
            observer.tell(Event::Warning(format!(
                "the views cover {angle:.1}°, and 180° plus the fan are {needed:.1}°, so some lines were never measured"
            )))?;
        }

        let mut table = Array4::zeros((NUMBERS, cameras.len(), 1, 1));
        for (view, (camera, stop)) in cameras.iter().zip(&arc.stops).enumerate() {
            let parts = frame(stop, arc.axis).map(|direction| camera.rays.map(|ray| dot(ray, direction)));
            // The filter counts in pixels, and the back-projection in depths of the origin.
            let scale = stop.share * length(stop.inward) / (length(camera.rays[0]) * camera.depth() * camera.depth());
            for (index, &number) in parts.as_flattened().iter().chain(&[scale, stop.angle]).enumerate() {
                table[[index, view, 0, 0]] = number as f32;
            }
        }
        Ok(Self { table: device.adopt(table)?, sharing })
    }

    pub(super) fn is_lopsided(&self) -> bool {
        matches!(self.sharing, Sharing::Lopsided(_))
    }

    /// Weighs some views, of which these are the rows from `first_row` on.
    pub(super) fn apply(&self, pixels: &mut Array<f32, Ix3>, views: Range<usize>, first_row: usize) -> Result<()> {
        let numbers =
            (0..NUMBERS).map(|index| self.table.slice(s![index, views.clone(), .., ..])).collect::<Result<Vec<_>>>()?;
        let number = |index: usize| numbers[index].view().into_expr();
        let row = (coordinate((1, pixels.shape()[1], 1), 1) + first_row as i64).cast::<f32>();
        let column = coordinate((1, 1, pixels.shape()[2]), 2).cast::<f32>();
        let [inward, ahead, up] =
            [0, 3, 6].map(|first| number(first).mul_add(&column, number(first + 1).mul_add(&row, number(first + 2))));
        let cosine = &inward / (&inward * &inward + &ahead * &ahead + &up * &up).sqrt();

        let fan = ahead.atan2(inward);
        let weight = cosine * number(9);
        let weight = match self.sharing {
            Sharing::Equal => weight * 0.5,
            Sharing::Lopsided(near) => weight * rising(fan * (-0.5 / near) + 0.5),
            Sharing::Short(arc) => {
                let (excess, twice) = (arc - PI as f32, fan * 2.0);
                let [start, end] = [excess - &twice, excess + twice].map(|overlap| overlap.maximum(f32::EPSILON));
                weight * rising(number(10) / start) * rising((arc - number(10)) / end)
            }
        };
        pixels.update(|pixels| pixels * weight)
    }
}

/// From 0 to 1 as its argument does, smoothly, and so that its values at t and 1 - t add up to 1.
fn rising(share: Expr<'_, f32, Ix3>) -> Expr<'_, f32, Ix3> {
    (share.clip(0.0, 1.0) * FRAC_PI_2).sin().square()
}
