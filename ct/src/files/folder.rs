//! Which files of a folder are a scan's views.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use twinpath_core::{__bail as bail, Result};
use twinpath_io::failed;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Format {
    Png,
    Tiff,
}

impl Format {
    pub(super) fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_ascii_lowercase().to_str()? {
            "png" => Some(Self::Png),
            "tif" | "tiff" => Some(Self::Tiff),
            _ => None,
        }
    }
}

/// Its pictures in natural order, but for hidden ones and the `others`.
pub(super) fn pictures(folder: &Path, others: &[&Path]) -> Result<Vec<PathBuf>> {
    let others = Vec::from_iter(others.iter().filter_map(|path| path.canonicalize().ok()));
    let mut paths = Vec::new();
    for entry in fs::read_dir(folder).map_err(failed)? {
        let entry = entry.map_err(failed)?;
        let (path, is_hidden) = (entry.path(), entry.file_name().as_encoded_bytes().starts_with(b"."));
        if Format::of(&path).is_some() && !is_hidden && !path.canonicalize().is_ok_and(|own| others.contains(&own)) {
            paths.push(path);
        }
    }
    paths.sort_by(|a, b| alphanumeric_sort::compare_str(name(a).to_lowercase(), name(b).to_lowercase()).then(a.cmp(b)));
    if paths.is_empty() {
        bail!(Empty, "it holds no TIFF or PNG files");
    }

    // A flat field or a preview among the views would shift every angle after it.
    let mut by_letters = BTreeMap::<String, Vec<_>>::new();
    for path in &paths {
        let letters = path.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
        by_letters.entry(letters.chars().filter(|letter| letter.is_alphabetic()).collect()).or_default().push(path);
    }
    let mut groups = Vec::from_iter(by_letters.into_values());
    groups.sort_by_key(Vec::len);
    if let [odd, .., usual] = &groups[..]
        && usual.len() > 1
    {
        let (odd, usual, count) = (name(odd[0]), name(usual[0]), usual.len());
        bail!(
            InvalidArgument,
            "{odd} is not named like the {count} views from {usual} on; move it away, or rename it if it is one"
        );
    }
    Ok(paths)
}

fn name(path: &Path) -> std::borrow::Cow<'_, str> {
    path.file_name().unwrap_or_default().to_string_lossy()
}
