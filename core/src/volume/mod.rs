//! Three-dimensional arrays that know where their voxels lie.

mod boxes;
mod operators;
mod resample;

use std::any::Any;
use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use ndarray::{Ix3, SliceArg};

use crate::error::{Result, bail};
use crate::geometry::{Geometry, Placement};
use crate::layout::{Layout, ShapeText};
use crate::{Array, ArrayView, ArrayViewMut, Border, Device, Element, Expr, HostData, IntoExpr, SeparableFilter};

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

/// What has been done to voxels since they were read. It decides how much of their file's header is still true.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Change {
    /// Nothing, so all is kept.
    None,
    /// The values are new, but on the same scale. Their recorded least and greatest go.
    Filtered,
    /// The values may mean something else. Their unit, display range and statistical distribution go too.
    Computed,
    /// The shape is another. Only the geometry, the axes and the description stay.
    Reshaped,
}

/// Voxels in `[z][y][x]` order on a device, with their [`Geometry`].
///
/// It dereferences to an [`Array`], so views, expressions, reductions and downloads work on it. Any [`Padding`]
/// starts as zeros, and shows only in [`padded_view`](Self::padded_view) and [`pitch`](Self::pitch).
///
/// An expression fails if it pairs whole volumes that do not [lie alike](Geometry::lies_like). The default geometry
/// suits any.
pub struct Volume<T> {
    /// The corner of a C-order allocation of the padded shape.
    array: Array<T, Ix3>,
    padding: Padding,
    geometry: Geometry,
    header: Option<Arc<dyn Any + Send + Sync>>,
    change: Change,
}

impl<T: Element> Volume<T> {
    /// A volume of zeros, with the default geometry.
    pub fn zeros(device: &Device, shape: [usize; 3], padding: Padding) -> Result<Self> {
        let mut array = device.zeros(padding.around(shape))?;
        array.layout.shape.copy_from_slice(&shape);
        Ok(Self::plain(array, padding))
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
        Ok(Self::plain(array, Padding::NONE))
    }

    /// The same voxels with another geometry, which must pass its [`check`](Geometry::check).
    pub fn with_geometry(self, geometry: Geometry) -> Result<Self> {
        geometry.check()?;
        Ok(self.placed(geometry))
    }

    /// The same volume with what a file said of it, which the volumes that are made from this one inherit.
    #[must_use]
    pub fn with_header(self, header: impl Any + Send + Sync) -> Self {
        Self { header: Some(Arc::new(header)), change: Change::None, ..self }
    }

    /// What [`with_header`](Self::with_header) was given, and what has been done to the voxels since.
    pub fn header<H: Any>(&self) -> Option<(&H, Change)> {
        Some((self.header.as_ref()?.downcast_ref()?, self.change))
    }

    /// A copy with other padding.
    pub fn to_padded(&self, padding: Padding) -> Result<Self> {
        let mut volume = Self::uninit(self.device(), self.dim(), padding)?;
        volume.assign(self)?;
        Ok(Self { header: self.header.clone(), change: self.change, ..volume.placed(self.geometry.clone()) })
    }

    /// Computes an expression into a new volume with this one's shape, geometry and padding.
    pub fn eval_like<'a, U: Element>(&self, value: impl IntoExpr<'a, U>) -> Result<Volume<U>> {
        let mut volume = self.uninit_like(self.dim(), [0.0; 3])?;
        volume.assign(value)?;
        Ok(volume)
    }

    /// SciPy's `median_filter` over a cube of `size` voxels a side, keeping the geometry and the padding.
    pub fn median(&self, size: usize) -> Result<Self> {
        self.inherited_by(self.array.median_filter(&[size; 3], Border::Mirror)?, &self.geometry, Change::Filtered)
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
        self.placed(Geometry::default()).array
    }

    /// A writable view of the voxels.
    pub fn view_mut(&mut self) -> ArrayViewMut<'_, T, Ix3> {
        self.changing().view_mut()
    }

    /// A writable view of the part that [`s!`](ndarray::s) names.
    pub fn slice_mut<I: SliceArg<Ix3>>(&mut self, part: I) -> Result<ArrayViewMut<'_, T, I::OutDim>> {
        self.changing().slice_mut(part)
    }

    /// Overwrites every voxel with an expression, an array or a number.
    #[doc(alias = "fill")]
    pub fn assign<'a>(&mut self, value: impl IntoExpr<'a, T>) -> Result<()> {
        let value = paired(value.into_expr(), self.array.access.0.placement.as_deref());
        self.changing().assign(value)
    }

    /// Changes the voxels in place, as an array's [`update`](crate::ArrayBase::update) does.
    pub fn update<'a, E: IntoExpr<'a, T>>(&mut self, change: impl FnOnce(Expr<'a, T, Ix3>) -> E) -> Result<()> {
        let placement = self.array.access.0.placement.clone();
        self.changing().update(|old| paired(change(old).into_expr(), placement.as_deref()))
    }

    /// The error of a failed `+=` or one of its kin, as an array's [`take_error`](crate::ArrayBase::take_error) gives.
    pub fn take_error(&mut self) -> Option<crate::Error> {
        self.array.take_error()
    }

    /// Overwrites the voxels with host data of the same shape, or flat in C order, in one transfer.
    pub fn upload_from<'a>(&mut self, data: impl HostData<'a, Element = T>) -> Result<()> {
        self.changing().upload_from(data)
    }

    fn plain(array: Array<T, Ix3>, padding: Padding) -> Self {
        Self { array, padding, geometry: Geometry::default(), header: None, change: Change::None }
    }

    fn placed(mut self, geometry: Geometry) -> Self {
        let placement = || Arc::new(Placement { geometry: geometry.clone(), layout: self.array.layout.clone() });
        self.array.access.0.placement = (geometry != Geometry::default()).then(placement);
        Self { geometry, ..self }
    }

    /// A volume of these voxels, with this one's header and padding.
    fn inherited_by(&self, voxels: Array<T, Ix3>, geometry: &Geometry, change: Change) -> Result<Self> {
        let volume = Self::from_array(voxels)?.placed(geometry.clone());
        let volume = Self { header: self.header.clone(), change: self.change.max(change), ..volume };
        if self.padding == volume.padding { Ok(volume) } else { volume.to_padded(self.padding) }
    }

    fn changing(&mut self) -> &mut Array<T, Ix3> {
        self.change = self.change.max(Change::Computed);
        &mut self.array
    }

    /// A volume whose voxels the caller must fill. Its padding is zeros.
    fn uninit(device: &Device, shape: [usize; 3], padding: Padding) -> Result<Self> {
        if padding.around(shape) != shape {
            return Self::zeros(device, shape, padding);
        }
        Ok(Self::plain(device.uninit(T::DTYPE, &shape)?, padding))
    }

    /// The same on this volume's grid and with its padding, starting at the index `first`.
    fn uninit_like<U: Element>(&self, shape: [usize; 3], first: [f64; 3]) -> Result<Volume<U>> {
        let geometry = Geometry { origin: self.geometry.position(first), ..self.geometry.clone() };
        let volume = Volume::uninit(self.device(), shape, self.padding)?.placed(geometry);
        Ok(Volume { header: self.header.clone(), change: self.change.max(Change::Filtered), ..volume })
    }
}

/// The value, or an error if it reads a volume that lies elsewhere.
fn paired<'a, T, D>(value: Expr<'a, T, D>, placement: Option<&Placement>) -> Expr<'a, T, D> {
    let Some(placement) = placement else { return value };
    Expr::new(value.into_graph().and_then(|graph| graph.check_pairing(placement).map(|()| graph)))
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
