//! Three-dimensional arrays that know where their voxels lie.

mod boxes;
mod geometry;
mod operators;

use std::fmt;
use std::ops::Deref;

use ndarray::{Ix3, SliceArg};

pub use self::boxes::Border;
pub use self::geometry::{Geometry, Space};
use crate::error::{Result, bail};
use crate::layout::{Layout, ShapeText};
use crate::{Array, ArrayView, ArrayViewMut, Device, Element, Expr, HostData, IntoExpr, SeparableFilter};

/// The multiples that a volume's rows and planes are rounded up to in memory, for kernels that skip bounds checks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Padding {
    x: usize,
    y: usize,
}

impl Padding {
    /// The voxels are contiguous.
    pub const NONE: Self = Self { x: 1, y: 1 };
    /// The customary block: 32 along x and 16 along y.
    pub const BLOCK_32X16: Self = Self { x: 32, y: 16 };

    /// Rounds the length along x up to a multiple of `x`, and that along y to one of `y`.
    pub fn new(x: usize, y: usize) -> Result<Self> {
        if x == 0 || y == 0 {
            bail!(InvalidArgument, "padding: a block is at least 1×1, not {x}×{y}");
        }
        Ok(Self { x, y })
    }

    fn around(self, [depth, height, width]: [usize; 3]) -> [usize; 3] {
        // An overflow is left for the allocation to refuse.
        let round = |len: usize, block| len.checked_next_multiple_of(block).unwrap_or(usize::MAX);
        [depth, round(height, self.y), round(width, self.x)]
    }
}

/// Voxels in `[z][y][x]` order on a device, with their [`Geometry`].
///
/// It dereferences to an [`Array`], so views, expressions, reductions and downloads work on it. Any [`Padding`]
/// starts as zeros, and shows only in [`padded_view`](Self::padded_view) and [`pitch`](Self::pitch).
pub struct Volume<T> {
    /// The corner of a C-order allocation of the padded shape.
    array: Array<T, Ix3>,
    padding: Padding,
    geometry: Geometry,
}

impl<T: Element> Volume<T> {
    /// A volume of zeros, with the default geometry.
    pub fn zeros(device: &Device, shape: [usize; 3], padding: Padding) -> Result<Self> {
        let mut array = device.zeros(padding.around(shape))?;
        array.layout.shape.copy_from_slice(&shape);
        Ok(Self { array, padding, geometry: Geometry::default() })
    }

    /// Copies an ndarray of any layout into a new volume, in one transfer.
    pub fn upload<'a>(
        device: &Device,
        data: impl HostData<'a, Element = T, Dim = Ix3>,
        padding: Padding,
    ) -> Result<Self> {
        let host = data.into_host_view();
        let mut volume = Self::uninit(device, host.dim().into(), padding)?;
        volume.upload_from(host)?;
        Ok(volume)
    }

    /// Makes an array a volume with the default geometry. It is copied only if it is not in C order.
    pub fn from_array(array: Array<T, Ix3>) -> Result<Self> {
        let mut array = if array.is_contiguous() { array } else { array.to_array()? };
        array.layout.strides = Layout::contiguous(array.shape()).strides;
        Ok(Self { array, padding: Padding::NONE, geometry: Geometry::default() })
    }

    /// The same voxels with another geometry, which must pass its [`check`](Geometry::check).
    pub fn with_geometry(self, geometry: Geometry) -> Result<Self> {
        geometry.check()?;
        Ok(Self { geometry, ..self })
    }

    /// A copy with other padding.
    pub fn to_padded(&self, padding: Padding) -> Result<Self> {
        let mut volume = Self::uninit(self.device(), self.dim(), padding)?;
        volume.assign(self)?;
        Ok(Self { geometry: self.geometry.clone(), ..volume })
    }

    /// Computes an expression into a new volume with this one's shape, geometry and padding.
    pub fn eval_like<'a, U: Element>(&self, value: impl IntoExpr<'a, U>) -> Result<Volume<U>> {
        let mut volume = self.uninit_like(self.dim(), [0.0; 3])?;
        volume.assign(value)?;
        Ok(volume)
    }

    /// Where the voxels lie.
    pub fn geometry(&self) -> &Geometry {
        &self.geometry
    }

    /// The lengths along z, y and x.
    pub fn dim(&self) -> [usize; 3] {
        [0, 1, 2].map(|axis| self.shape()[axis])
    }

    /// The block that x and y are rounded up to in memory.
    pub fn padding(&self) -> Padding {
        self.padding
    }

    /// The lengths along z, y and x in memory.
    pub fn padded_dim(&self) -> [usize; 3] {
        self.padding.around(self.dim())
    }

    /// The elements from one row to the next in memory.
    pub fn pitch(&self) -> usize {
        self.padded_dim()[2]
    }

    /// The voxels and their padding: a contiguous view.
    pub fn padded_view(&self) -> ArrayView<'_, T, Ix3> {
        self.array.view_as(Layout { offset: self.array.layout.offset, ..Layout::contiguous(&self.padded_dim()) })
    }

    /// Gives up the geometry. A padded volume gives an array with gaps.
    pub fn into_array(self) -> Array<T, Ix3> {
        self.array
    }

    /// A writable view of the voxels.
    pub fn view_mut(&mut self) -> ArrayViewMut<'_, T, Ix3> {
        self.array.view_mut()
    }

    /// A writable view of the part that [`s!`](ndarray::s) names.
    pub fn slice_mut<I: SliceArg<Ix3>>(&mut self, part: I) -> Result<ArrayViewMut<'_, T, I::OutDim>> {
        self.array.slice_mut(part)
    }

    /// Overwrites every voxel with an expression, an array or a number.
    #[doc(alias = "fill")]
    pub fn assign<'a>(&mut self, value: impl IntoExpr<'a, T>) -> Result<()> {
        self.array.assign(value)
    }

    /// Changes the voxels in place, as an array's [`update`](crate::ArrayBase::update) does.
    pub fn update<'a, E: IntoExpr<'a, T>>(&mut self, change: impl FnOnce(Expr<'a, T, Ix3>) -> E) -> Result<()> {
        self.array.update(change)
    }

    /// Overwrites the voxels with host data of the same shape, or flat in C order, in one transfer.
    pub fn upload_from<'a>(&mut self, data: impl HostData<'a, Element = T>) -> Result<()> {
        self.array.upload_from(data)
    }

    /// A volume whose voxels the caller must fill. Its padding is zeros.
    fn uninit(device: &Device, shape: [usize; 3], padding: Padding) -> Result<Self> {
        if padding.around(shape) != shape {
            return Self::zeros(device, shape, padding);
        }
        Ok(Self { array: device.uninit(T::DTYPE, &shape)?, padding, geometry: Geometry::default() })
    }

    /// The same on this volume's grid and with its padding, starting at the index `first`.
    fn uninit_like<U: Element>(&self, shape: [usize; 3], first: [f64; 3]) -> Result<Volume<U>> {
        let geometry = Geometry { origin: self.geometry.position(first), ..self.geometry.clone() };
        Ok(Volume { geometry, ..Volume::uninit(self.device(), shape, self.padding)? })
    }
}

impl<T: Element<Mean = T>> Volume<T> {
    /// An array's [`convolve`](crate::ArrayBase::convolve), keeping the geometry and the padding.
    pub fn convolve(&self, filter: &SeparableFilter) -> Result<Self> {
        let mut volume = self.uninit_like(self.dim(), [0.0; 3])?;
        volume.array.assign_convolution(&self.array, filter)?;
        Ok(volume)
    }

    /// Smooths as SciPy's `gaussian_filter` does, with `sigma` in voxels.
    pub fn gaussian(&self, sigma: f64) -> Result<Self> {
        self.convolve(&SeparableFilter::gaussian([sigma; 3])?)
    }

    /// The same with `sigma` in the unit of the spacing, so that it blurs alike in every direction.
    pub fn gaussian_physical(&self, sigma: f64) -> Result<Self> {
        self.convolve(&SeparableFilter::gaussian(self.geometry.spacing.map(|step| sigma / step))?)
    }
}

impl<T> Deref for Volume<T> {
    type Target = Array<T, Ix3>;

    fn deref(&self) -> &Self::Target {
        &self.array
    }
}

impl<T> fmt::Debug for Volume<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (dtype, shape, device) = (self.dtype(), ShapeText(self.shape()), self.device().info().id);
        write!(f, "Volume({dtype} {shape} on {device}, {:?})", self.geometry)
    }
}
