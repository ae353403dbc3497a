//! The files of one formula: whether their voxels match, and what its result inherits from them.

use std::path::PathBuf;

use twinpath_core::{AnyArray, Change, DType, Device, Error, ErrorKind, Geometry, Result, with_element};
use twinpath_formula::Formula;

use crate::metadata::{Metadata, Original, Role};
use crate::reader::ArrayReader;

/// The headers of the files that a [`Formula`] reads.
#[derive(Debug)]
pub struct Operands {
    formula: Formula,
    device: Device,
    files: Vec<NamedFile>,
}

#[derive(Debug)]
struct NamedFile {
    name: String,
    path: PathBuf,
    dtype: DType,
    metadata: Metadata,
}

impl NamedFile {
    /// The default says nothing: it is what a NIfTI file gets from an array with no geometry.
    fn geometry(&self) -> Option<&Geometry> {
        self.metadata.geometry().filter(|&geometry| *geometry != Geometry::default())
    }

    fn lies_like(&self, other: &Self) -> bool {
        let Some((own_geometry, other_geometry)) = self.geometry().zip(other.geometry()) else { return true };
        let mut pairs = self.metadata.axes.iter().zip(&other.metadata.axes);
        let ([_, own @ ..], [_, others @ ..]) = (self.metadata.series_shape(), other.metadata.series_shape());
        pairs.all(|(a, b)| (a.role == Role::Space) == (b.role == Role::Space) || a.len.max(b.len) == 1)
            && own_geometry.lies_like(other_geometry, [0, 1, 2].map(|axis| own[axis].min(others[axis])))
    }
}

impl Operands {
    /// Takes each name in the formula with its file. To learn where their axes go, the formula is tried on tiny arrays
    /// on `device`, for which a CPU is best.
    pub fn new<'r>(
        formula: &Formula,
        files: impl IntoIterator<Item = (impl Into<String>, &'r ArrayReader)>,
        device: &Device,
    ) -> Self {
        let files = files.into_iter().map(|(name, file)| NamedFile {
            name: name.into(),
            path: file.path().into(),
            dtype: file.dtype(),
            metadata: file.metadata().clone(),
        });
        Self { formula: formula.clone(), device: device.clone(), files: files.collect() }
    }

    /// Fails if the formula pairs the voxels of two files that do not [lie alike](Geometry::lies_like).
    /// `a - mean(b)` pairs none, and a file with no geometry suits any.
    pub fn check_geometry(&self) -> Result<()> {
        for (second, b) in self.files.iter().enumerate() {
            for (first, a) in self.files[..second].iter().enumerate() {
                // Lengths of 2 and 3 do not broadcast.
                let len = |file, _| {
                    if file == first {
                        2
                    } else if file == second {
                        3
                    } else {
                        1
                    }
                };
                if !a.lies_like(b) && self.shape_of_trial(len).is_err() {
                    let [a, b] = [a, b].map(|file| format!("{} has {}", file.path.display(), Self::describe(file)));
                    let message =
                        format!("the files differ in geometry, so voxels with the same index lie apart:\n  {a}\n  {b}");
                    return Err(Error::new(ErrorKind::InvalidArgument, message));
                }
            }
        }
        Ok(())
    }

    fn describe(file: &NamedFile) -> String {
        let sizes = file.metadata.axes.iter().map(|axis| format!("{:?} {}", axis.role, axis.len).to_lowercase());
        format!(
            "the axes [{}], {}",
            Vec::from_iter(sizes.rev()).join(", "),
            file.geometry().cloned().unwrap_or_default()
        )
    }

    /// That of the first file with a geometry whose spatial axes become the result's. Of those, one with all the
    /// result's axes comes first. A matrix product mixes positions, and so inherits no geometry.
    pub fn metadata_for(&self, result: &AnyArray) -> Metadata {
        let is_source = |&(index, file): &(usize, &NamedFile)| {
            let axes = &file.metadata.axes;
            let placed = axes.iter().rposition(|axis| axis.role == Role::Space).map_or(axes.len(), |last| last + 1);
            let ends_in = |shape: &[usize], len: &dyn Fn(usize) -> usize| {
                shape.iter().rev().take(placed).copied().eq((0..placed).map(len))
            };
            let trial = || self.shape_of_trial(|other, axis| if other == index { axis + 2 } else { 1 });
            ends_in(result.shape(), &|axis| axes[axis].len)
                && (file.geometry().is_none()
                    || !self.formula.has_products()
                        && trial().ok().is_none_or(|shape| ends_in(&shape, &|axis| trial_len(axis, axis + 2))))
        };
        let rank = |(_, file): &(usize, &NamedFile)| {
            let (metadata, shape) = (&file.metadata, result.shape());
            (
                file.geometry().is_none(),
                metadata.original == Original::None,
                !metadata.describes(shape),
                shape.len().abs_diff(metadata.axes.len()),
            )
        };
        let Some((_, source)) = self.files.iter().enumerate().filter(is_source).min_by_key(rank) else {
            return Metadata::default();
        };
        let is_copy = self.formula.to_string().trim_matches([' ', '(', ')', '`']) == source.name;
        source.metadata.clone().after(if is_copy { Change::None } else { Change::Computed })
    }

    /// The shape of the result for arrays of ones. `len` gets the index of a file and an axis, from the fastest.
    fn shape_of_trial(&self, len: impl Fn(usize, usize) -> usize) -> Result<Vec<usize>> {
        let ones = |(index, file): (usize, &NamedFile)| {
            let lens = (0..file.metadata.axes.len()).rev().map(|axis| trial_len(axis, len(index, axis)));
            let ones = self.device.full(Vec::from_iter(lens), 1_u8)?;
            with_element!(file.dtype, T => Ok(ones.cast::<T>().eval()?.into_any()))
        };
        let arrays = self.files.iter().enumerate().map(ones).collect::<Result<Vec<_>>>()?;
        let inputs = self.files.iter().zip(&arrays).map(|(file, array)| (&file.name, array.view()));
        Ok(self.formula.eval(&self.device, inputs)?.shape().to_vec())
    }
}

/// Keeps the arrays of a trial tiny, however many axes they have.
fn trial_len(axis: usize, len: usize) -> usize {
    if axis < 5 { len } else { 1 }
}
