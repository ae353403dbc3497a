//! From what a detector measures to line integrals.

use std::ops::Range;

use twinpath_core::ndarray::{Array2, Ix3};
use twinpath_core::{__bail as bail, Array, Device, Result, s};

use crate::views::Views;

/// The least share of the beam that a pixel is taken to have seen, so that a dead one has a finite logarithm.
const LEAST_TRANSMISSION: f32 = 1e-6;

/// What a detector measures with nothing in the beam (the flat field), or with no beam (the dark field).
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Field {
    /// The same in every pixel.
    Uniform(f32),
    /// A value for each pixel of a view.
    Image(Array2<f32>),
    /// For each row of each view, the mean of these of its columns. That follows a source that flickers.
    Columns(Vec<Range<usize>>),
}

impl Field {
    /// The mean of one image or of several.
    pub fn mean_of(mut images: impl Views) -> Result<Self> {
        let ([count, rows, columns], device) = (images.shape(), images.home().clone());
        if count == 0 {
            bail!(Empty, "a flat or dark field needs an image, and there is none");
        }
        let mut sum = device.zeros::<f64, _>((1, rows, columns))?;
        for index in 0..count {
            let image = images.read(index..index + 1, 0..rows, &device)?;
            sum.update(|sum| sum + image.cast::<f64>())?;
        }
        (sum / count as f64).cast::<f32>().eval()?.into_shape((rows, columns))?.into_ndarray().map(Self::Image)
    }

    fn check(&self, name: &str, [_, rows, columns]: [usize; 3]) -> Result<()> {
        let odd_value = match self {
            Self::Image(image) if image.dim() != (rows, columns) => {
                bail!(Shape, "the {name} field is {}×{}, but a view is {rows}×{columns}", image.nrows(), image.ncols())
            }
            Self::Columns(ranges)
                if ranges.is_empty() || ranges.iter().any(|own| own.is_empty() || own.end > columns) =>
            {
                bail!(
                    OutOfRange,
                    "the {name} field needs some of the columns 0 to {}, not {ranges:?}",
                    columns.saturating_sub(1)
                )
            }
            Self::Uniform(value) => Some(value).filter(|value| !value.is_finite()),
            Self::Image(image) => image.iter().find(|value| !value.is_finite()),
            Self::Columns(_) => None,
        };
        odd_value.map_or(Ok(()), |value| bail!(InvalidArgument, "the {name} field must be finite, but holds {value}"))
    }

    /// Values that broadcast to these rows of some views.
    fn over(&self, pixels: &Array<f32, Ix3>, rows: Range<usize>) -> Result<Array<f32, Ix3>> {
        let device = pixels.device();
        match self {
            Self::Uniform(value) => device.full((1, 1, 1), *value),
            Self::Image(image) => device.upload(image.slice(s![twinpath_core::ndarray::NewAxis, rows, ..])),
            Self::Columns(ranges) => {
                let columns = device.indices(&Vec::from_iter(ranges.iter().cloned().flatten()))?;
                pixels.gather(2, &columns)?.over(2).keep().mean().eval()
            }
        }
    }
}

/// Views of intensities, read as the line integrals `-ln((view - dark) / (flat - dark))`.
///
/// A pixel counts as having seen a millionth of the beam at least. One whose flat is not above its dark gives 0.
#[derive(Debug)]
pub struct Intensities<V> {
    views: V,
    flat: Field,
    dark: Field,
}

impl<V: Views> Intensities<V> {
    /// Fails if the fields do not fit the views, or if no pixel sees the beam.
    pub fn new(views: V, flat: Field, dark: Field) -> Result<Self> {
        flat.check("flat", views.shape())?;
        dark.check("dark", views.shape())?;
        let mean = |field: &Field| match field {
            Field::Uniform(value) => Some(*value),
            Field::Image(image) => {
                Some((image.iter().map(|&value| f64::from(value)).sum::<f64>() / image.len() as f64) as f32)
            }
            Field::Columns(_) => None,
        };
        if let Some((flat, dark)) = mean(&flat).zip(mean(&dark)).filter(|(flat, dark)| flat <= dark) {
            bail!(
                InvalidArgument,
                "the flat field must be brighter than the dark field, but they average {flat} and {dark}"
            );
        }
        Ok(Self { views, flat, dark })
    }
}

impl<V: Views> Views for Intensities<V> {
    fn shape(&self) -> [usize; 3] {
        self.views.shape()
    }

    fn home(&self) -> &Device {
        self.views.home()
    }

    fn read(&mut self, views: Range<usize>, rows: Range<usize>, device: &Device) -> Result<Array<f32, Ix3>> {
        let mut pixels = self.views.read(views, rows.clone(), device)?;
        let (flat, dark) = (self.flat.over(&pixels, rows.clone())?, self.dark.over(&pixels, rows)?);
        let beam = &flat - &dark;
        pixels.update(|pixels| {
            let integrals = -((pixels - &dark) / &beam).maximum(LEAST_TRANSMISSION).ln();
            beam.clone().less_equal(0.0).select(0.0, integrals)
        })?;
        Ok(pixels)
    }
}
