//! What the numbers in a header stand for.

use std::ops::RangeInclusive;

use twinpath_core::DType;

/// A `datatype`, with the elements in a voxel and NRRD's word for them if there are several.
pub(super) type Datatype = (f64, DType, Option<(usize, &'static str)>);

pub(super) const TYPES: &[Datatype] = &[
    (128.0, DType::U8, Some((3, "RGB-color"))),
    (2304.0, DType::U8, Some((4, "RGBA-color"))),
    (2.0, DType::U8, None),
    (4.0, DType::I16, None),
    (8.0, DType::I32, None),
    (16.0, DType::F32, None),
    (32.0, DType::CF32, None),
    (64.0, DType::F64, None),
    (256.0, DType::I8, None),
    (512.0, DType::U16, None),
    (768.0, DType::U32, None),
    (1024.0, DType::I64, None),
    (1280.0, DType::U64, None),
    (1792.0, DType::CF64, None),
];

/// The low three bits of `xyzt_units`, and the next three.
pub(super) const LENGTH_UNITS: &[(u8, &str)] = &[(1, "m"), (2, "mm"), (3, "um")];
pub(super) const TIME_UNITS: &[(u8, &str)] =
    &[(8, "s"), (16, "ms"), (24, "us"), (32, "Hz"), (40, "ppm"), (48, "rad/s")];

/// The intents that name the distribution of the values.
pub(super) const STATISTICS: RangeInclusive<f64> = 2.0..=24.0;
pub(super) const VECTOR: f64 = 1007.0;

pub(super) const MAX_RANK: usize = 7;
