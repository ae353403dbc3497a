//! One module for each family. To add one, give it a `plan` function and a line in [`ALL`].
//!
//! On a GPU each new expression structure, element type or kind of layout costs a compile, while new data, lengths
//! and scalar values cost nothing. So checks vary the second kind freely, and the first with care.

mod axes;
mod casts;
mod complex;
mod cone;
mod convolutions;
mod count;
mod elementwise;
mod expressions;
mod fft;
mod fingerprint;
mod fusion;
mod gather;
mod images;
mod loads;
mod math;
mod matmul;
mod matvec;
mod random;
mod reductions;
mod replay;
mod scan;
mod scatter;
mod segments;
mod select;
mod sort;
mod statistics;
mod threads;
mod transfers;
mod volumes;

use twinpath_core::Device;

use crate::check::Checklist;
use crate::{Failure, Options, Report};

const ALL: &[Family] = &[
    Family { name: "transfers", plan: transfers::plan },
    // Early, since it makes the most launches, and each takes longer under memcheck the more a process has done.
    Family { name: "count", plan: count::plan },
    Family { name: "casts", plan: casts::plan },
    Family { name: "elementwise", plan: elementwise::plan },
    Family { name: "expressions", plan: expressions::plan },
    Family { name: "math", plan: math::plan },
    Family { name: "complex", plan: complex::plan },
    Family { name: "reductions", plan: reductions::plan },
    Family { name: "axes", plan: axes::plan },
    Family { name: "fusion", plan: fusion::plan },
    Family { name: "statistics", plan: statistics::plan },
    Family { name: "matvec", plan: matvec::plan },
    Family { name: "fft", plan: fft::plan },
    Family { name: "volumes", plan: volumes::plan },
    Family { name: "convolutions", plan: convolutions::plan },
    Family { name: "segments", plan: segments::plan },
    Family { name: "gather", plan: gather::plan },
    Family { name: "loads", plan: loads::plan },
    Family { name: "scan", plan: scan::plan },
    Family { name: "select", plan: select::plan },
    Family { name: "sort", plan: sort::plan },
    Family { name: "scatter", plan: scatter::plan },
    Family { name: "matmul", plan: matmul::plan },
    Family { name: "random", plan: random::plan },
    Family { name: "images", plan: images::plan },
    Family { name: "cone", plan: cone::plan },
    Family { name: "replay", plan: replay::plan },
    Family { name: "threads", plan: threads::plan },
    Family { name: "fingerprint", plan: fingerprint::plan },
];

/// The checks of one family of operations.
#[derive(Debug)]
pub struct Family {
    name: &'static str,
    plan: fn(&mut Checklist),
}

/// Every family, the most basic first. A later version may add more.
pub fn families() -> &'static [Family] {
    ALL
}

impl Family {
    /// One word in lower case, such as `casts`.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// Runs every check, on several threads, and goes on after one fails.
    pub fn run(&self, device: &Device, reference: &Device, options: &Options) -> Result<Report, Failure> {
        let mut plan = Checklist::default();
        (self.plan)(&mut plan);
        plan.run(self.name, device, reference, options)
    }
}
