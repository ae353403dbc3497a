//! Where each view of a scan was taken, as its user describes it.

use std::collections::BTreeMap;

use twinpath_core::backend::UnaryOp;
use twinpath_core::ndarray::ArrayD;
use twinpath_core::{__bail as bail, Result};

pub(crate) type Matrix = [[f64; 4]; 3];

/// Where each view of a scan was taken. All lengths have one unit, of your choice.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum ScanGeometry {
    /// A circle round the z axis.
    Circular(Orbit),
    /// For each view a matrix, of any scale and sign, which takes `[x, y, z, 1]` to `[column·w, row·w, w]`.
    Matrices(Vec<[[f64; 4]; 3]>),
}

/// A source and a flat detector that turn round the z axis.
///
/// At the angle β, with `t = x cos β + y sin β`, `s = -x sin β + y cos β` and
/// `m = source_to_detector / (source_to_axis + s)`, a point falls on the column `centre[1] + m t / pixel[1]` and the row
/// `centre[0] + m z / pixel[0]`.
#[derive(Clone, Debug, PartialEq)]
pub struct Orbit {
    /// The radius of the source's circle.
    pub source_to_axis: f64,
    /// Along the central ray.
    pub source_to_detector: f64,
    /// From one row to the next, and from one column to the next.
    pub pixel: [f64; 2],
    /// The row and the column that the central ray hits, or `None` for the middle. Pixels have whole centres.
    pub centre: Option<[f64; 2]>,
    /// β of each view.
    pub angles: Angles,
}

/// The angles of an orbit's views, in degrees.
#[derive(Clone, Debug, PartialEq)]
pub enum Angles {
    /// From 0, in steps of this. It may be negative.
    Step(f64),
    /// One for each view, in any order.
    Listed(Vec<f64>),
}

impl From<Orbit> for ScanGeometry {
    fn from(orbit: Orbit) -> Self {
        Self::Circular(orbit)
    }
}

const KEYS: [&str; 7] =
    ["source_to_axis", "source_to_detector", "pixel", "centre", "step_degrees", "angles_degrees", "matrices"];

impl ScanGeometry {
    /// Fails unless a geometry's file may have this key.
    pub(crate) fn check_key(key: &str) -> Result<()> {
        if !KEYS.contains(&key) {
            bail!(InvalidArgument, "a scan's geometry has no key {key:?}; its keys are {}", KEYS.join(", "));
        }
        Ok(())
    }

    /// From the keys of a geometry's file, each with its number or its numbers.
    pub fn from_keys(mut keys: BTreeMap<String, ArrayD<f64>>) -> Result<Self> {
        keys.keys().try_for_each(|key| Self::check_key(key))?;
        if let Some(matrices) = keys.remove("matrices") {
            if let Some(other) = keys.keys().next() {
                bail!(InvalidArgument, "matrices say all about a scan's geometry, so leave out {other}");
            }
            let &[count, 3, 4] = matrices.shape() else {
                bail!(Shape, "matrices must have the shape [views, 3, 4], not {:?}", matrices.shape());
            };
            let matrix = |view| [0, 1, 2].map(|row| [0, 1, 2, 3].map(|column| matrices[[view, row, column]]));
            return Ok(Self::Matrices((0..count).map(matrix).collect()));
        }

        let numbers = |key: &str, fits: fn(&[usize]) -> bool, form: &str| match keys.get(key) {
            Some(value) if fits(value.shape()) => Ok(Vec::from_iter(value.iter().copied())),
            Some(value) => bail!(InvalidArgument, "{key} must be {form}, not {value}"),
            None => bail!(InvalidArgument, "the scan's geometry lacks {key}, which is {form}"),
        };
        let number = |key| numbers(key, <[usize]>::is_empty, "a number").map(|value| value[0]);
        let (source_to_axis, source_to_detector) = (number("source_to_axis")?, number("source_to_detector")?);
        let pixel = numbers("pixel", |shape| matches!(shape, [] | [2]), "a number or [row, column]")?;
        let centre = keys.contains_key("centre").then(|| numbers("centre", |shape| shape == [2], "[row, column]"));
        let angles = match ["step_degrees", "angles_degrees"].map(|key| keys.contains_key(key)) {
            [true, false] => Angles::Step(number("step_degrees")?),
            [false, true] => Angles::Listed(numbers("angles_degrees", |shape| shape.len() == 1, "a list of numbers")?),
            _ => bail!(InvalidArgument, "a scan's geometry needs step_degrees or angles_degrees, and not both"),
        };
        let centre = centre.transpose()?.map(|centre| [centre[0], centre[1]]);
        let orbit =
            Orbit { source_to_axis, source_to_detector, pixel: [pixel[0], pixel[pixel.len() - 1]], centre, angles };
        orbit.check().map(|()| orbit.into())
    }

    /// The number of views, unless any number fits.
    pub fn views(&self) -> Option<usize> {
        match self {
            Self::Circular(Orbit { angles: Angles::Step(_), .. }) => None,
            Self::Circular(Orbit { angles: Angles::Listed(angles), .. }) => Some(angles.len()),
            Self::Matrices(matrices) => Some(matrices.len()),
        }
    }

    /// The matrix of each view, for views of the shape `[views, rows, columns]`.
    pub fn matrices(&self, [count, rows, columns]: [usize; 3]) -> Result<Vec<[[f64; 4]; 3]>> {
        twinpath_core::cone::check_shape("a scan", [count, rows, columns])?;
        if let Some(own) = self.views().filter(|&own| own != count) {
            let what = if matches!(self, Self::Matrices(_)) { "matrices" } else { "angles" };
            bail!(Shape, "there are {count} views, but the scan's geometry has {own} {what}");
        }
        match self {
            Self::Circular(orbit) => {
                let centre = orbit.centre.unwrap_or([rows, columns].map(|len| (len as f64 - 1.0) / 2.0));
                orbit.check().map(|()| (0..count).map(|view| orbit.matrix(view, centre)).collect())
            }
            Self::Matrices(matrices) => Ok(matrices.clone()),
        }
    }
}

impl Orbit {
    fn check(&self) -> Result<()> {
        let lengths = [("source_to_axis", self.source_to_axis), ("source_to_detector", self.source_to_detector)];
        for (key, length) in lengths.into_iter().chain(self.pixel.map(|side| ("pixel", side))) {
            if !(length > 0.0 && length.is_finite()) {
                bail!(InvalidArgument, "{key} must be positive and finite, not {length}");
            }
        }
        let angles = match &self.angles {
            Angles::Step(step) => ("step_degrees", std::slice::from_ref(step)),
            Angles::Listed(angles) => ("angles_degrees", &angles[..]),
        };
        for (key, numbers) in [angles, ("centre", self.centre.as_slice().as_flattened())] {
            if let Some(number) = numbers.iter().find(|number| !number.is_finite()) {
                bail!(InvalidArgument, "{key} must be finite, not {number}");
            }
        }
        Ok(())
    }

    fn matrix(&self, view: usize, [centre_row, centre_column]: [f64; 2]) -> Matrix {
        let degrees = match &self.angles {
            Angles::Step(step) => step * view as f64,
            Angles::Listed(angles) => angles[view],
        };
        let [sin, cos] = [UnaryOp::Sin, UnaryOp::Cos].map(|function| function.of((degrees % 360.0).to_radians()));
        let depth = [-sin, cos, 0.0, self.source_to_axis];
        let pixels = |direction: [f64; 4], side: f64, centre: f64| {
            [0, 1, 2, 3].map(|axis| direction[axis] * self.source_to_detector / side + centre * depth[axis])
        };
        let column = pixels([cos, sin, 0.0, 0.0], self.pixel[1], centre_column);
        [column, pixels([0.0, 0.0, 1.0, 0.0], self.pixel[0], centre_row), depth]
    }
}
