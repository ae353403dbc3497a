//! The circle that the sources lie on, and how much of it they cover.

use std::f64::consts::{PI, TAU};

use twinpath_core::backend::BinaryOp;
use twinpath_core::space::{Vector3, cross, dot, length, minus, unit};
use twinpath_core::{__bail as bail, Result};

/// How far a source may be from the circle, as a share of its radius.
const MOST_WOBBLE: f64 = 0.1;

/// A gap between views that is wider than this, and than a few usual ones, is a hole.
const WIDEST_GAP: f64 = PI / 6.0;

const OTHER_METHODS: &str = "the option `method = cgls` takes any views";

pub(super) struct Arc {
    /// Angles grow anticlockwise round it.
    pub(super) axis: Vector3,
    pub(super) stops: Vec<Stop>,
    /// The angle from the first view to the last, unless they go all the way round.
    pub(super) short: Option<f64>,
    /// The usual angle from one view to the next.
    pub(super) step: f64,
}

/// One view's place on the arc.
#[derive(Clone, Copy)]
pub(super) struct Stop {
    /// From the source to the axis, at right angles to that.
    pub(super) inward: Vector3,
    /// From the arc's start.
    pub(super) angle: f64,
    /// The angle that it stands for.
    pub(super) share: f64,
}

impl Arc {
    pub(super) fn through(sources: &[Vector3]) -> Result<Self> {
        let Some((axis, centre)) = circle(sources) else {
            bail!(
                InvalidArgument,
                "FDK needs an arc of 180° or more, but the sources lie on one line; {OTHER_METHODS}"
            );
        };
        let inward = |source: Vector3| {
            let toward = minus(centre, source);
            minus(toward, axis.map(|part| part * dot(toward, axis)))
        };
        let first = unit(inward(sources[0]));
        let stop = |&source: &Vector3| {
            let inward = inward(source);
            let angle = BinaryOp::Atan2.of(dot(cross(first, inward), axis), dot(first, inward)).rem_euclid(TAU);
            Stop { inward, angle, share: 0.0 }
        };
        let mut stops = Vec::from_iter(sources.iter().map(stop));
        for (view, (stop, &source)) in stops.iter().zip(sources).enumerate() {
            let height = dot(minus(source, centre), axis).abs();
            if height > MOST_WOBBLE * length(stop.inward) {
                bail!(
                    InvalidArgument,
                    "FDK needs sources in one plane, but that of view {view} is {height:.3} off it; {OTHER_METHODS}"
                );
            }
        }

        let mut order = Vec::from_iter(0..stops.len());
        order.sort_by(|&a, &b| stops[a].angle.total_cmp(&stops[b].angle));
        let angle_at = |place: usize| order.get(place).map_or(stops[order[0]].angle + TAU, |&view| stops[view].angle);
        // Each leads to the next in the order.
        let mut gaps = Vec::from_iter((0..order.len()).map(|place| angle_at(place + 1) - angle_at(place)));
        let mut sizes = Vec::from_iter(gaps.iter().copied().filter(|&gap| gap > 1e-6));
        sizes.sort_by(f64::total_cmp);
        let (step, widest) = (sizes[(sizes.len() - 1) / 2], sizes[sizes.len() - 1]);
        let short = (widest > 1.5 * sizes[sizes.len().saturating_sub(2)] || widest > PI).then_some(TAU - widest);
        if let Some(arc) = short {
            if arc < PI - 1e-6 {
                bail!(
                    InvalidArgument,
                    "FDK needs an arc of 180° or more, but the views cover {:.2}°; {OTHER_METHODS}",
                    arc.to_degrees()
                );
            }
            let end = gaps.iter().position(|&gap| gap == widest).expect("it is one of them");
            let start = stops[order[(end + 1) % order.len()]].angle;
            stops.iter_mut().for_each(|stop| stop.angle = (stop.angle - start).rem_euclid(TAU));
            gaps[end] = 0.0;
        }
        if let Some(place) = gaps.iter().position(|&gap| gap > WIDEST_GAP.max(3.0 * step)) {
            let (gap, view) = (gaps[place].to_degrees(), order[place]);
            bail!(
                InvalidArgument,
                "FDK needs views all along its arc, but {gap:.1}° beside view {view} have none; {OTHER_METHODS}"
            );
        }
        for (place, &view) in order.iter().enumerate() {
            stops[view].share = (gaps[place] + gaps[(place + gaps.len() - 1) % gaps.len()]) / 2.0;
        }
        Ok(Self { axis, stops, short, step })
    }
}

/// The axis and the centre of the circle that fits best, unless the points lie on a line.
fn circle(points: &[Vector3]) -> Option<(Vector3, Vector3)> {
    let mean = [0, 1, 2].map(|axis| points.iter().map(|point| point[axis]).sum::<f64>() / points.len() as f64);
    let offsets = || points.iter().map(|&point| minus(point, mean));
    let longest = |vectors: &mut dyn Iterator<Item = Vector3>| vectors.max_by(|a, b| length(*a).total_cmp(&length(*b)));
    let widest = longest(&mut offsets())?;
    let rough = longest(&mut offsets().map(|offset| cross(widest, offset)))?;
    if length(rough) <= 1e-9 * dot(widest, widest) || length(widest) <= 1e-9 * length(mean) {
        return None;
    }

    // Least squares of the heights over that rough plane give its tilt, and those of the squared radii its centre.
    let normal = unit(rough);
    let [a, b] = [unit(widest), cross(normal, unit(widest))];
    let fit = |value: &dyn Fn(Vector3) -> f64| {
        let sum = |term: &dyn Fn(Vector3) -> f64| offsets().map(term).sum::<f64>();
        let [aa, ab, bb] = [[a, a], [a, b], [b, b]].map(|[p, q]| sum(&|offset| dot(offset, p) * dot(offset, q)));
        let [av, bv] = [a, b].map(|p| sum(&|offset| dot(offset, p) * value(offset)));
        let [along_a, along_b] = [av * bb - bv * ab, bv * aa - av * ab].map(|part| part / (aa * bb - ab * ab));
        [0, 1, 2].map(|axis| along_a * a[axis] + along_b * b[axis])
    };
    let axis = unit(minus(normal, fit(&|offset| dot(offset, normal))));
    let from_centre = fit(&|offset| -dot(offset, offset) / 2.0);
    let from_centre = minus(from_centre, axis.map(|part| part * dot(from_centre, axis)));
    Some((axis, minus(mean, from_centre)))
}
