//! Nested `Vec`s to and from flat arrays in C order.
//!
//! ```
//! use twinpath_core::nested::{flatten_2d, unflatten_2d};
//!
//! let rows = vec![vec![1, 2, 3], vec![4, 5, 6]];
//! let flat = flatten_2d(&rows)?;
//! assert_eq!(flat.as_slice(), Some(&[1, 2, 3, 4, 5, 6][..]));
//! assert_eq!(unflatten_2d(&[1, 2, 3, 4, 5, 6], [2, 3])?, rows);
//! # Ok::<(), twinpath_core::Error>(())
//! ```

use ndarray::{Array2, Array3, Ix2, Ix3};

use crate::access::Access;
use crate::error::{Error, ErrorKind, Result, bail};
use crate::layout::{ShapeText, checked_len};
use crate::{ArrayBase, Element};

/// Joins rows into a matrix. Rows of different lengths are an error.
pub fn flatten_2d<T: Element>(rows: &[Vec<T>]) -> Result<Array2<T>> {
    let width = rows.first().map_or(0, Vec::len);
    if let Some(row) = rows.iter().position(|row| row.len() != width) {
        bail!(Shape, "flatten: row {row} has {} elements, but row 0 has {width}", rows[row].len());
    }
    Ok(Array2::from_shape_vec((rows.len(), width), rows.concat()).expect("the rows were checked"))
}

/// Joins planes of rows into a 3-D array. Planes or rows of different lengths are an error.
pub fn flatten_3d<T: Element>(planes: &[Vec<Vec<T>>]) -> Result<Array3<T>> {
    let height = planes.first().map_or(0, Vec::len);
    let width = planes.first().and_then(|rows| rows.first()).map_or(0, Vec::len);
    for (plane, rows) in planes.iter().enumerate() {
        if rows.len() != height {
            bail!(Shape, "flatten: plane {plane} has {} rows, but plane 0 has {height}", rows.len());
        }
        if let Some(row) = rows.iter().position(|row| row.len() != width) {
            let len = rows[row].len();
            bail!(Shape, "flatten: row {row} of plane {plane} has {len} elements, but the first row has {width}");
        }
    }
    let flat = planes.iter().flatten().map(Vec::as_slice).collect::<Vec<_>>().concat();
    Ok(Array3::from_shape_vec((planes.len(), height, width), flat).expect("the planes were checked"))
}

/// Cuts flat elements into rows.
pub fn unflatten_2d<T: Element>(flat: &[T], shape: [usize; 2]) -> Result<Vec<Vec<T>>> {
    check_len(flat, &shape)?;
    split(flat, shape[0], |row| Ok(row.to_vec()))
}

/// Cuts flat elements into planes of rows.
pub fn unflatten_3d<T: Element>(flat: &[T], shape: [usize; 3]) -> Result<Vec<Vec<Vec<T>>>> {
    check_len(flat, &shape)?;
    split(flat, shape[0], |plane| unflatten_2d(plane, [shape[1], shape[2]]))
}

fn check_len<T: Element>(flat: &[T], shape: &[usize]) -> Result<()> {
    let len = checked_len(shape, T::DTYPE)?;
    if len != flat.len() {
        bail!(Shape, "unflatten: shape {} needs {len} elements, not {}", ShapeText(shape), flat.len());
    }
    Ok(())
}

fn split<T, Part>(flat: &[T], count: usize, part: impl Fn(&[T]) -> Result<Part>) -> Result<Vec<Part>> {
    // Empty parts cost the input nothing, so their number can be huge.
    let mut parts = Vec::new();
    let no_room = |_| Error::new(ErrorKind::OutOfMemory, format!("unflatten: no memory for {count} vectors"));
    parts.try_reserve_exact(count).map_err(no_room)?;
    let len = flat.len() / count.max(1);
    for index in 0..count {
        parts.push(part(&flat[index * len..][..len])?);
    }
    Ok(parts)
}

impl<S: Access, T: Element> ArrayBase<S, T, Ix2> {
    /// Downloads the rows as nested `Vec`s.
    pub fn to_nested(&self) -> Result<Vec<Vec<T>>> {
        unflatten_2d(&self.to_vec()?, [self.shape()[0], self.shape()[1]])
    }
}

impl<S: Access, T: Element> ArrayBase<S, T, Ix3> {
    /// Downloads the planes as nested `Vec`s.
    pub fn to_nested(&self) -> Result<Vec<Vec<Vec<T>>>> {
        unflatten_3d(&self.to_vec()?, [self.shape()[0], self.shape()[1], self.shape()[2]])
    }
}
