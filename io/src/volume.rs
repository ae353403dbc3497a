//! Volumes to and from files, with their geometry.

use std::path::Path;

use twinpath_core::ndarray::Ix4;
use twinpath_core::{AnyArray, Change, DType, Device, Element, Error, ErrorKind, Phase, Result, Volume, with_element};

use crate::error::reading;
use crate::metadata::Metadata;
use crate::reader::ArrayReader;
use crate::writer::ArrayWriter;

/// Reads a file that holds one volume, and casts its voxels to `T`.
pub fn read_volume<T: Element>(device: &Device, path: impl AsRef<Path>) -> Result<Volume<T>> {
    device.timed(Phase::Read, || ArrayReader::open(path))?.read_volume(device)
}

/// Writes a volume with its geometry, which `.npy` has no room for. One that comes from a file, and has that file's
/// shape and geometry, also gets the rest of its [`Metadata`] that is still true.
pub fn write_volume<T: Element>(path: impl AsRef<Path>, volume: &Volume<T>) -> Result<()> {
    let writer = volume.device().timed(Phase::Write, || ArrayWriter::create(path))?;
    let metadata = match volume.header::<Metadata>() {
        Some((read, change)) if read.geometry().cloned().unwrap_or_default() == *volume.geometry() => {
            read.clone().after(change)
        }
        _ => volume.geometry().clone().into(),
    };
    writer.with_metadata(metadata).write(volume.view())
}

impl Metadata {
    /// The array of such a file as `[volume][z][y][x]`, in C order and cast to `dtype`.
    pub fn as_series(&self, array: AnyArray, dtype: DType) -> Result<AnyArray> {
        let order = self.volume_order();
        let series = match array.is_contiguous() && order.is_sorted() && array.dtype() == dtype {
            true => array,
            false => with_element!(dtype, T => array.permute(&order)?.cast::<T>().eval()?.into_any()),
        };
        series.into_shape(&self.series_shape()[..])
    }
}

impl ArrayReader {
    /// Reads a file that holds one volume, and casts its voxels to `T`. An image gives a volume of one plane.
    pub fn read_volume<T: Element>(self, device: &Device) -> Result<Volume<T>> {
        let [count, ..] = self.metadata().series_shape();
        if count != 1 {
            let message = format!("its shape {:?} is a series of {count} volumes; use `read_series`", self.shape());
            return Err(reading(self.path())(Error::new(ErrorKind::Shape, message)));
        }
        Ok(self.read_series(device)?.remove(0))
    }

    /// Reads each volume of a series, such as a NIfTI file with four axes, and casts the voxels to `T`.
    pub fn read_series<T: Element>(self, device: &Device) -> Result<Vec<Volume<T>>> {
        let geometry = self.metadata().geometry().cloned().unwrap_or_default();
        let [count, z, y, x] = self.metadata().series_shape();
        // Such a file is only a header, however many volumes it claims.
        if count > 1 && [x, y, z].contains(&0) {
            let message = format!("its shape {:?} is a series of volumes with no voxels", self.shape());
            return Err(reading(self.path())(Error::new(ErrorKind::Empty, message)));
        }

        let is_whole = self.shape() == [z, y, x] && self.metadata().spatial_axes() == 3;
        let change = if self.dtype() == T::DTYPE { Change::None } else { Change::Filtered };
        let header = self.metadata().clone().after(change);
        let array = header.as_series(self.read(device)?, T::DTYPE)?.into_typed::<T>()?;
        let volume = |voxels| Volume::from_array(voxels)?.with_geometry(geometry.clone());
        if count == 1 {
            let volume = volume(array.into_shape([z, y, x])?)?;
            return Ok(vec![if is_whole { volume.with_header(header) } else { volume }]);
        }
        let series = array.into_dimensionality::<Ix4>()?;
        (0..count).map(|index| volume(series.index_axis(0, index)?.to_array()?)).collect()
    }
}
