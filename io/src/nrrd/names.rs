//! The words of a header.

use twinpath_core::{DType, Space};

pub(super) const MAX_DIMENSION: usize = 16;

/// How a NRRD file holds its elements.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum NrrdEncoding {
    /// As they lie in memory.
    #[default]
    Raw,
    /// Compressed with gzip.
    Gzip,
    /// As decimal numbers.
    Text,
    /// Compressed with bzip2, which ITK does not read.
    Bzip2,
}

/// Each type with its names. The first is the one that is written.
pub(super) const TYPES: &[(DType, &[&str])] = &[
    (DType::I8, &["int8", "int8_t", "signed char"]),
    (DType::U8, &["uint8", "uint8_t", "uchar", "unsigned char"]),
    (DType::I16, &["int16", "int16_t", "short", "short int", "signed short", "signed short int"]),
    (DType::U16, &["uint16", "uint16_t", "ushort", "unsigned short", "unsigned short int"]),
    (DType::I32, &["int32", "int32_t", "int", "signed int"]),
    (DType::U32, &["uint32", "uint32_t", "uint", "unsigned int"]),
    (
        DType::I64,
        &["int64", "int64_t", "longlong", "long long", "long long int", "signed long long", "signed long long int"],
    ),
    (DType::U64, &["uint64", "uint64_t", "ulonglong", "unsigned long long", "unsigned long long int"]),
    (DType::F32, &["float"]),
    (DType::F64, &["double"]),
];

impl NrrdEncoding {
    pub(super) const ALL: [Self; 4] = [Self::Raw, Self::Gzip, Self::Text, Self::Bzip2];

    /// Its names, of which the first is written, and the extension of its data file.
    pub(super) fn names(self) -> (&'static [&'static str], &'static str) {
        match self {
            Self::Raw => (&["raw"], "raw"),
            Self::Gzip => (&["gzip", "gz"], "raw.gz"),
            Self::Text => (&["ascii", "text", "txt"], "txt"),
            Self::Bzip2 => (&["bzip2", "bz2"], "raw.bz2"),
        }
    }
}

/// Each space with its name and its abbreviation.
pub(super) const SPACES: &[(Space, &str, Option<&str>)] = &[
    (Space::Ras, "right-anterior-superior", Some("ras")),
    (Space::Las, "left-anterior-superior", Some("las")),
    (Space::Lps, "left-posterior-superior", Some("lps")),
    (Space::Scanner, "scanner-xyz", None),
    (Space::RightHanded, "3D-right-handed", None),
    (Space::LeftHanded, "3D-left-handed", None),
];

/// The fields that say how one file stores its elements, spelled as keys like all below.
pub(super) const STORAGE: &[&str] =
    &["type", "dimension", "sizes", "endian", "encoding", "lineskip", "byteskip", "datafile", "number", "blocksize"];

/// The fields whose meaning other formats can hold.
pub(super) const PORTABLE: &[&str] = &[
    "space",
    "spacedimension",
    "spacedirections",
    "spaceorigin",
    "spaceunits",
    "spacings",
    "units",
    "kinds",
    "axismins",
    "axismaxs",
    "centers",
    "centerings",
    "content",
];

/// The fields with an item for each axis, each with the item that says nothing.
pub(super) const PER_AXIS: &[(&str, &str)] = &[
    ("spacedirections", "none"),
    ("spacings", "NaN"),
    ("thicknesses", "NaN"),
    ("axismins", "NaN"),
    ("axismaxs", "NaN"),
    ("centers", "???"),
    ("centerings", "???"),
    ("labels", "\"\""),
    ("units", "\"\""),
];
