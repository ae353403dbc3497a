//! Choosing an array format by a file's name.

use std::path::Path;

use twinpath_core::{Error, ErrorKind, Result};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum ArrayFormat {
    Npy,
    Nrrd,
    DetachedNrrd,
    Nifti,
    GzippedNifti,
    /// A header and its data in two files, which are only read.
    NiftiPair,
}

const EXTENSIONS: &[(&str, ArrayFormat)] = &[
    (".npy", ArrayFormat::Npy),
    (".nrrd", ArrayFormat::Nrrd),
    (".nhdr", ArrayFormat::DetachedNrrd),
    (".nii", ArrayFormat::Nifti),
    (".nii.gz", ArrayFormat::GzippedNifti),
    (".hdr", ArrayFormat::NiftiPair),
    (".img", ArrayFormat::NiftiPair),
    (".hdr.gz", ArrayFormat::NiftiPair),
    (".img.gz", ArrayFormat::NiftiPair),
];

impl ArrayFormat {
    /// The format of a name with no extension, such as `/dev/stdin`.
    pub(crate) const OF_STREAMS: Self = Self::Npy;

    pub(crate) fn of(path: &Path) -> Result<Self> {
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
        let found = EXTENSIONS.iter().find(|(extension, _)| name.ends_with(extension));
        found.map(|&(_, format)| format).ok_or_else(|| {
            let known: Vec<_> = EXTENSIONS.iter().map(|&(extension, _)| extension).collect();
            let message = format!("the extension chooses the format, and an array file's is {}", known.join(" or "));
            Error::new(ErrorKind::InvalidArgument, message)
        })
    }
}
