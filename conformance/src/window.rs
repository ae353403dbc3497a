//! Views of every kind into a flat pool of elements. ndarray says which elements each should show.

use proptest::prelude::*;
use twinpath_core::ndarray::{Array1, ArrayD, SliceInfoElem};
use twinpath_core::{AnyArray, AnyView, ArrayViewMut, Result, Untyped, s};

/// The most axes that a window has.
pub(crate) const RANK: usize = 4;

/// How an array of any shape lies in memory.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Placement {
    /// The elements before the first, which set the alignment.
    pub(crate) offset: usize,
    /// The step along each axis.
    pub(crate) steps: [isize; RANK],
    /// The elements left out at the end of each axis.
    pub(crate) gaps: [usize; RANK],
    /// The axes from the outermost in memory to the innermost.
    pub(crate) order: [usize; RANK],
}

impl Placement {
    pub(crate) const C_ORDER: Self = Self { offset: 0, steps: [1; RANK], gaps: [0; RANK], order: [0, 1, 2, 3] };
    pub(crate) const FORTRAN: Self = Self { order: [3, 2, 1, 0], ..Self::C_ORDER };
    pub(crate) const MISALIGNED: Self = Self { offset: 1, ..Self::C_ORDER };
    pub(crate) const STRIDED: Self = Self { offset: 3, steps: [-2, 3, -1, 2], ..Self::C_ORDER };

    /// Shrinks towards C order.
    pub(crate) fn any() -> BoxedStrategy<Self> {
        let steps = prop::array::uniform(prop::sample::select(&[1, 1, 1, 1, -1, 2, -2, 3][..]));
        let gaps = prop::array::uniform(prop::sample::select(&[0, 0, 0, 1, 3][..]));
        let scattered = (0..9_usize, steps, gaps, Just(Self::C_ORDER.order).prop_shuffle())
            .prop_map(|(offset, steps, gaps, order)| Self { offset, steps, gaps, order });
        let packed = (0..5_usize).prop_map(|offset| Self { offset, ..Self::C_ORDER });
        prop_oneof![1 => packed, 3 => scattered].boxed()
    }

    pub(crate) fn of(self, shape: &[usize]) -> Window {
        let order: Vec<_> = self.order.into_iter().filter(|&axis| axis < shape.len()).collect();
        let span = |axis: usize| shape[axis] * self.steps[axis].unsigned_abs();
        let slice =
            |axis: usize| SliceInfoElem::Slice { start: 0, end: Some(span(axis) as isize), step: self.steps[axis] };
        let mut axes: Vec<_> = (0..shape.len()).collect();
        axes.sort_by_key(|&position| order[position]);
        Window {
            offset: self.offset,
            block: order.iter().map(|&axis| span(axis) + self.gaps[axis]).collect(),
            slices: order.iter().map(|&axis| slice(axis)).collect(),
            axes,
        }
    }
}

/// Shapes of up to [`RANK`] axes and a few thousand elements, now and then none.
pub(crate) fn any_shape() -> BoxedStrategy<Vec<usize>> {
    let of_rank = |rank, longest: usize| prop::collection::vec(1..=longest, rank);
    prop_oneof![
        1 => prop::collection::vec(0..3_usize, 0..=RANK),
        2 => of_rank(1, 9000),
        4 => of_rank(2, 100),
        2 => of_rank(3, 18),
        1 => of_rank(RANK, 7),
    ]
    .boxed()
}

/// A view of a pool: a block of it, sliced, with its axes reordered.
pub(crate) struct Window {
    offset: usize,
    block: Vec<usize>,
    slices: Vec<SliceInfoElem>,
    axes: Vec<usize>,
}

impl Window {
    /// The length of a pool that holds the window, with room behind it for a stray write to show.
    pub(crate) fn pool_len(&self) -> usize {
        self.end() + 19
    }

    /// The place in the pool of each position.
    pub(crate) fn indices(&self) -> ArrayD<usize> {
        let block = Array1::from_iter(self.offset..self.end()).into_shape_with_order(&self.block[..]);
        block.expect("the lengths agree").slice_move(&self.slices[..]).permuted_axes(&self.axes[..])
    }

    /// The elements that the window shows, in C order.
    pub(crate) fn read<T: Copy>(&self, pool: &[T]) -> Vec<T> {
        self.indices().iter().map(|&index| pool[index]).collect()
    }

    /// The pool after the window is overwritten with `values`.
    pub(crate) fn written<T: Copy>(&self, pool: &[T], values: &[T]) -> Vec<T> {
        let mut pool = pool.to_vec();
        self.indices().iter().zip(values).for_each(|(&index, &value)| pool[index] = value);
        pool
    }

    pub(crate) fn view<'a>(&self, pool: &'a AnyArray) -> Result<AnyView<'a>> {
        pool.slice(s![self.offset..self.end()])?.reshape(&self.block[..])?.slice(&self.slices[..])?.permute(&self.axes)
    }

    pub(crate) fn write(
        &self,
        pool: &mut AnyArray,
        write: &dyn Fn(ArrayViewMut<'_, Untyped>) -> Result<()>,
    ) -> Result<()> {
        let mut flat = pool.slice_mut(s![self.offset..self.end()])?;
        write(flat.reshape_mut(&self.block[..])?.slice_mut(&self.slices[..])?.permute_mut(&self.axes)?)
    }

    fn end(&self) -> usize {
        self.offset + self.block.iter().product::<usize>()
    }
}
