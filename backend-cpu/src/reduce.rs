//! Reducing an expression to one value: each leaf by one thread, then the leaves' results in the fixed order.

use std::ops::Range;

use twinpath_core::backend::order::{LEAF, Moments};
use twinpath_core::backend::{Reduce, ReduceOp};
use twinpath_core::{DType, Element, Result, cast};

use crate::block::{Evaluator, Plan, Space};
use crate::lanes::{self, Total};
use crate::simd::{Simd, vectorized};
use crate::workers::{Workers, pieces};
use crate::{CpuBackend, unsupported};

pub(crate) fn run(backend: &CpuBackend, job: &Reduce<'_>) -> Result<()> {
    let (simd, space) = (backend.simd, Space::new(&job.evaluation)?);
    let tree = Tree { workers: &backend.workers, plan: &Plan::new(simd, &job.evaluation, &space, None)?, job };
    let op = job.op;
    macro_rules! extreme_of {
        ($T:ty) => {
            tree.reduce(|leaf: &[$T]| extreme(simd, op, leaf), |parts| extreme(simd, op, parts))
        };
    }
    match (op, job.evaluation.dtype()) {
        (ReduceOp::Sum, DType::F32) => tree.reduce(|leaf: &[f32]| sum(simd, leaf), |parts| sum::<_, f32>(simd, parts)),
        (ReduceOp::Sum, DType::F64) => tree.reduce(|leaf: &[f64]| sum(simd, leaf), |parts| sum::<_, f64>(simd, parts)),
        (ReduceOp::Sum, DType::I64) => tree.reduce(|leaf: &[i64]| sum(simd, leaf), |parts| sum::<_, u64>(simd, parts)),
        (ReduceOp::Sum, DType::U64) => tree.reduce(|leaf: &[u64]| sum(simd, leaf), |parts| sum::<_, u64>(simd, parts)),
        (ReduceOp::Moments, DType::F32) => tree.reduce(|leaf: &[f32]| moments(simd, leaf), Moments::merge),
        (ReduceOp::Moments, DType::F64) => tree.reduce(|leaf: &[f64]| moments(simd, leaf), Moments::merge),
        (ReduceOp::Min | ReduceOp::Max, dtype) => match dtype {
            DType::Bool => extreme_of!(bool),
            DType::U8 => extreme_of!(u8),
            DType::U16 => extreme_of!(u16),
            DType::U32 => extreme_of!(u32),
            DType::U64 => extreme_of!(u64),
            DType::I8 => extreme_of!(i8),
            DType::I16 => extreme_of!(i16),
            DType::I32 => extreme_of!(i32),
            DType::I64 => extreme_of!(i64),
            DType::F32 => extreme_of!(f32),
            DType::F64 => extreme_of!(f64),
            _ => return Err(unsupported(op, dtype)),
        },
        (op, dtype) => return Err(unsupported(op, dtype)),
    }
    Ok(())
}

struct Tree<'a> {
    workers: &'a Workers,
    plan: &'a Plan<'a>,
    job: &'a Reduce<'a>,
}

impl Tree<'_> {
    /// Stores the result, whose type `R` must be laid out as the destination is.
    fn reduce<T: Element, R: Copy + Send>(&self, leaf: impl Fn(&[T]) -> R + Sync, merge: impl Fn(&[R]) -> R) {
        let positions = self.job.evaluation.positions();
        let result = match positions {
            ..=LEAF => leaf(Evaluator::new(self.plan).values(0..positions)),
            _ => self.node(0..positions, LEAF.pow((positions - 1).ilog(LEAF)), &leaf, &merge),
        };
        // SAFETY: the core allocated the destination for this operation's result.
        unsafe { (self.job.destination.address() as *mut R).write(result) };
    }

    /// Merges the results of the parts of `range`, which are `span` positions each. Going depth first keeps no more
    /// than a leaf of results for each level.
    fn node<T: Element, R: Copy + Send>(
        &self,
        range: Range<usize>,
        span: usize,
        leaf: &(impl Fn(&[T]) -> R + Sync),
        merge: &impl Fn(&[R]) -> R,
    ) -> R {
        if span > LEAF {
            return merge(
                &pieces(range, span).map(|part| self.node(part, span / LEAF, leaf, merge)).collect::<Vec<_>>(),
            );
        }
        let mut results = Box::<[R]>::new_uninit_slice(range.len().div_ceil(LEAF));
        self.workers.split_mut(&mut results, LEAF * self.plan.cost(), |first, results| {
            let mut evaluator = Evaluator::new(self.plan);
            for (result, positions) in results.iter_mut().zip(pieces(range.start + first * LEAF..range.end, LEAF)) {
                result.write(leaf(evaluator.values(positions)));
            }
        });
        // SAFETY: there is a leaf for each result, so all were written.
        merge(&unsafe { results.assume_init() })
    }
}

fn sum<A: Element, T: Total>(simd: Simd, leaf: &[A]) -> T {
    vectorized!(simd, lanes::sum(leaf, cast))
}

/// Elements that sort as an integer key does. Unlike floats, integers may be compared in any order.
trait Keyed: Element + PartialOrd {
    type Key: Copy + Ord;
    fn key(self) -> Self::Key;
    fn from_key(key: Self::Key) -> Self;

    #[inline(always)]
    fn is_nan(self) -> bool {
        self.partial_cmp(&self).is_none()
    }
}

macro_rules! keyed {
    ($($Integer:ty),+; $($Float:ty: $Key:ty),+) => {
        $(impl Keyed for $Integer {
            type Key = Self;
            #[inline(always)]
            fn key(self) -> Self {
                self
            }
            #[inline(always)]
            fn from_key(key: Self) -> Self {
                key
            }
        })+
        // Flipping the magnitude of negative floats gives their total order, with the NaNs at both ends.
        $(impl Keyed for $Float {
            type Key = $Key;
            #[inline(always)]
            fn key(self) -> $Key {
                let bits = self.to_bits() as $Key;
                bits ^ (bits >> (<$Key>::BITS - 1) & <$Key>::MAX)
            }
            #[inline(always)]
            fn from_key(key: $Key) -> Self {
                Self::from_bits(Self::from_bits(key as _).key() as _)
            }
        })+
    };
}

keyed!(bool, u8, u16, u32, u64, i8, i16, i32, i64; f32: i32, f64: i64);

/// The first and the last of some values in their total order. If there is a NaN, one of the two is.
fn bounds<T: Keyed>(simd: Simd, values: &[T]) -> (T, T) {
    vectorized!(simd, {
        let (mut least, mut greatest) = (values[0].key(), values[0].key());
        for value in values {
            (least, greatest) = (least.min(value.key()), greatest.max(value.key()));
        }
        (T::from_key(least), T::from_key(greatest))
    })
}

fn extreme<T: Keyed>(simd: Simd, op: ReduceOp, values: &[T]) -> T {
    let (least, greatest) = bounds(simd, values);
    let (wanted, other) = if op == ReduceOp::Min { (least, greatest) } else { (greatest, least) };
    if other.is_nan() { other } else { wanted }
}

/// What [`Moments::of`] gives for one leaf.
fn moments<T: Keyed + Into<f64>>(simd: Simd, leaf: &[T]) -> Moments {
    let Some(&first) = leaf.iter().find(|value| !value.is_nan()) else {
        return Moments::of(&[]);
    };
    let shift: f64 = first.into();
    let (mut count, (mut min, mut max)) = (leaf.len(), bounds(simd, leaf));
    let [sum, linear, quadratic] = if min.is_nan() || max.is_nan() {
        vectorized!(simd, shifted_sums(leaf, shift, T::is_nan))
    } else {
        vectorized!(simd, shifted_sums(leaf, shift, |_| false))
    };
    if min.is_nan() || max.is_nan() {
        (count, min, max) = vectorized!(simd, {
            let (mut count, mut least, mut greatest) = (0_u32, first.key(), first.key());
            for &value in leaf {
                let key = if value.is_nan() { first } else { value }.key();
                (count, least, greatest) = (count + u32::from(!value.is_nan()), least.min(key), greatest.max(key));
            }
            (count as usize, T::from_key(least), T::from_key(greatest))
        });
    }
    let (centre, squares) = Moments::unshift(count as f64, shift, linear, quadratic);
    Moments { count: count as f64, min: min.into(), max: max.into(), sum, centre, squares }
}

/// The sums of the values, of their deviations from `shift`, and of the squares of those.
#[inline(always)]
fn shifted_sums<T: Copy + Into<f64>>(leaf: &[T], shift: f64, is_left_out: impl Fn(T) -> bool) -> [f64; 3] {
    let deviation = |value: T, shift: f64| if is_left_out(value) { 0.0 } else { value.into() - shift };
    [
        lanes::sum(leaf, |value| deviation(value, 0.0)),
        lanes::sum(leaf, |value| deviation(value, shift)),
        lanes::sum(leaf, |value| deviation(value, shift) * deviation(value, shift)),
    ]
}
