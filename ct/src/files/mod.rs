//! Scans in files.

mod folder;
mod geometry;
mod picture;
mod png_file;
mod tiff_file;
mod views;
mod volume;

pub use self::views::ViewFiles;
