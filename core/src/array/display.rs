//! Printing arrays. Only the elements that are shown are downloaded.

use std::fmt;

use ndarray::IxDyn;

use super::ArrayBase;
use super::access::Access;
use crate::layout::{Layout, ShapeText};
use crate::limits::MAX_RANK;
use crate::{Result, Scalar, with_element};

/// Arrays up to this size print whole.
const WHOLE: usize = 200;
/// How much of each end of an axis a larger array shows.
const EDGE: usize = 3;
/// Many short axes cannot be cut. Past this many elements, such an array shows none.
const MOST_SHOWN: usize = 10_000;

/// Nested brackets, with `…` for the middle of a large array. A precision, as in `{:.2}`, applies to each float.
impl<S: Access, T, D> fmt::Display for ArrayBase<S, T, D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_cut = |len: usize| self.len() > WHOLE && len > 2 * EDGE;
        // A cut axis becomes two: which end, and where in it.
        let mut edges = Layout { offset: self.layout.offset, ..Layout::contiguous(&[]) };
        for (&len, &stride) in self.shape().iter().zip(self.strides()) {
            if is_cut(len) {
                edges.push_axis(2, (len - EDGE) as isize * stride);
            }
            edges.push_axis(if is_cut(len) { EDGE } else { len }, stride);
        }
        if self.is_empty() {
            return f.write_str("[]");
        }
        if edges.len() > MOST_SHOWN || edges.shape.len() > MAX_RANK {
            return f.write_str("[…]");
        }
        let values = match self.download_scalars(edges) {
            Ok(values) => values,
            Err(error) => return write!(f, "<unreadable: {error}>"),
        };
        let texts: Vec<String> = (values.iter())
            .map(|value| match f.precision() {
                Some(precision) if self.dtype.part_type().is_float() => format!("{value:.precision$}"),
                _ => value.to_string(),
            })
            .collect();
        let axes: Vec<_> =
            self.shape().iter().map(|&len| if is_cut(len) { (2 * EDGE, true) } else { (len, false) }).collect();
        let width = if self.ndim() > 1 { texts.iter().map(String::len).max().unwrap_or(0) } else { 0 };
        write_nested(f, &texts, &axes, 0, width)
    }
}

/// The type, the shape and the device, then the elements.
impl<S: Access, T, D> fmt::Debug for ArrayBase<S, T, D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let separator = if self.ndim() > 1 { '\n' } else { ' ' };
        write!(f, "{} {} on {}:{separator}", self.dtype, ShapeText(self.shape()), self.device().info().id)?;
        fmt::Display::fmt(self, f)
    }
}

impl<S: Access, T, D> ArrayBase<S, T, D> {
    fn download_scalars(&self, layout: Layout) -> Result<Vec<Scalar>> {
        with_element!(self.dtype, U => {
            Ok(self.view_as::<U, IxDyn>(layout).to_vec()?.into_iter().map(Scalar::from).collect())
        })
    }
}

/// Each of `axes` is the number of entries shown, and whether some are left out between them.
fn write_nested(
    f: &mut fmt::Formatter<'_>,
    texts: &[String],
    axes: &[(usize, bool)],
    depth: usize,
    width: usize,
) -> fmt::Result {
    let Some((&(shown, is_cut), inner)) = axes.split_first() else {
        return write!(f, "{:>width$}", texts[0]);
    };
    let separator = match inner.len() {
        0 => ", ".to_owned(),
        lines => format!(",{}{}", "\n".repeat(lines.min(2)), " ".repeat(depth + 1)),
    };
    f.write_str("[")?;
    for (index, entry) in texts.chunks(texts.len() / shown).enumerate() {
        if index > 0 {
            f.write_str(&separator)?;
        }
        if is_cut && index == EDGE {
            write!(f, "…{separator}")?;
        }
        write_nested(f, entry, inner, depth + 1, width)?;
    }
    f.write_str("]")
}
