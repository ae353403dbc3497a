//! Views that stay in their files until they are needed.

use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};

use twinpath_core::backend::HostBuffer;
use twinpath_core::ndarray::Ix3;
use twinpath_core::{__bail as bail, Array, Device, Phase, Result, Untyped, cone};
use twinpath_io::{ArrayReader, ReadOptions, reading};

use super::folder::{Format, pictures};
use super::picture::Form;
use super::png_file::PngFile;
use super::tiff_file::TiffFile;
use crate::views::Views;

/// The views in an array file, a TIFF stack, a PNG file, or a folder of TIFF or PNG files in natural order.
///
/// They are read one at a time, and again for each slab. Only a pipe or an array in Fortran order is held whole.
pub struct ViewFiles {
    path: PathBuf,
    shape: [usize; 3],
    has_integers: bool,
    host: Device,
    content: Content,
}

enum Content {
    /// With the view that comes next.
    Array(Box<ArrayReader>, usize, ReadOptions),
    Held(Array<Untyped, Ix3>),
    /// The file and the page of each view, and the stack that was read last.
    Pictures(Vec<(PathBuf, usize)>, Option<Box<(PathBuf, TiffFile)>>),
}

impl fmt::Debug for ViewFiles {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ViewFiles({:?} in {:?})", self.shape, self.path)
    }
}

impl ViewFiles {
    /// Reads the headers, and checks that all views are alike. `host` is a CPU.
    pub fn open(host: &Device, path: impl AsRef<Path>) -> Result<Self> {
        Self::open_with(host, path, &ReadOptions::new(), &[])
    }

    /// The same with options for an array file, and with `others` that are no views though they may be in the folder.
    pub fn open_with(host: &Device, path: impl AsRef<Path>, options: &ReadOptions, others: &[&Path]) -> Result<Self> {
        let path = path.as_ref();
        let (shape, has_integers, content) = host.timed(Phase::Read, || match Format::of(path) {
            _ if path.is_dir() => list_pages(pictures(path, others).map_err(reading(path))?),
            Some(_) => list_pages(vec![path.to_owned()]),
            None => open_array(host, path, options),
        })?;
        cone::check_shape("a scan", shape).map_err(reading(path))?;
        Ok(Self { path: path.to_owned(), shape, has_integers, host: host.clone(), content })
    }

    /// Whether the pixels are integers, as intensities mostly are and line integrals seldom.
    pub fn has_integers(&self) -> bool {
        self.has_integers
    }

    fn read_view(&mut self, view: usize) -> Result<Vec<f32>> {
        let len = self.shape[1] * self.shape[2];
        match &mut self.content {
            Content::Held(array) => array.index_axis(0, view)?.cast::<f32>().eval()?.into_vec(),
            Content::Array(reader, next, options) => {
                if view < *next {
                    let again = options.open(&self.path)?;
                    if again.shape() != reader.shape() {
                        bail!(Format, "{} changed while it was read", self.path.display());
                    }
                    (**reader, *next) = (again, 0);
                }
                loop {
                    let pixels = reader.read_part(*next * len..(*next + 1) * len, &self.host, &mut |_| {})?;
                    *next += 1;
                    if *next > view {
                        return pixels.cast::<f32>().eval()?.into_vec();
                    }
                }
            }
            Content::Pictures(pages, open) => {
                let (path, page) = &pages[view];
                let pixels = self.host.timed(Phase::Read, || {
                    if Format::of(path) == Some(Format::Png) {
                        return PngFile::open(path)?.read();
                    }
                    let stack = open.take().filter(|stack| stack.0 == *path);
                    let stack =
                        stack.map_or_else(|| TiffFile::open(path).map(|file| Box::new((path.clone(), file))), Ok)?;
                    open.insert(stack).1.read(*page)
                });
                match pixels.map_err(reading(path))? {
                    pixels if pixels.len() == len => Ok(pixels),
                    pixels => {
                        bail!(Format, "{} has {} pixels, not the {len} of its header", path.display(), pixels.len())
                    }
                }
            }
        }
    }
}

impl Views for ViewFiles {
    fn shape(&self) -> [usize; 3] {
        self.shape
    }

    fn home(&self) -> &Device {
        &self.host
    }

    fn read(&mut self, views: Range<usize>, rows: Range<usize>, device: &Device) -> Result<Array<f32, Ix3>> {
        let [count, all_rows, columns] = self.shape;
        if views.end > count || rows.end > all_rows {
            bail!(
                OutOfRange,
                "{} has {count} views of {all_rows} rows, not {views:?} and {rows:?}",
                self.path.display()
            );
        }
        let (shape, len) = ([views.len(), rows.len(), columns], rows.len() * columns);
        let mut batch = HostBuffer::zeroed_vec::<f32>(views.len() * len)?;
        for (view, target) in views.zip(batch.chunks_mut(len.max(1))) {
            target.copy_from_slice(&self.read_view(view)?[rows.start * columns..][..len]);
        }
        device.adopt(batch)?.into_shape(shape)
    }
}

type Opened = ([usize; 3], bool, Content);

fn open_array(host: &Device, path: &Path, options: &ReadOptions) -> Result<Opened> {
    let reader = options.open(path)?;
    let (shape, dtype) = match *reader.shape() {
        _ if reader.dtype().is_complex() => {
            bail!(Type, "{} holds {}, but views are real", path.display(), reader.dtype())
        }
        [rows, columns] => ([1, rows, columns], reader.dtype()),
        [count, rows, columns] | [count, 1, rows, columns] => ([count, rows, columns], reader.dtype()),
        ref other => bail!(Shape, "{} has the shape {other:?}, but views have [view, row, column]", path.display()),
    };
    let content = match path.is_file() && reader.is_in_c_order() {
        true => Content::Array(Box::new(reader), 0, options.clone()),
        false => Content::Held(reader.read(host)?.to_array()?.into_shape(shape)?),
    };
    Ok((shape, !dtype.is_float(), content))
}

fn list_pages(paths: Vec<PathBuf>) -> Result<Opened> {
    let mut pages: Vec<(PathBuf, usize, Form)> = Vec::new();
    for path in &paths {
        let own = match Format::of(path) {
            Some(Format::Png) => PngFile::open(path).map(|file| vec![(0, file.form())]),
            _ => TiffFile::open(path).and_then(TiffFile::pages),
        };
        pages.extend(own.map_err(reading(path))?.into_iter().map(|(page, form)| (path.clone(), page, form)));
    }
    // The one in the middle is least likely to be the odd one.
    let Some(usual @ &(_, _, form)) = pages.get(pages.len() / 2) else {
        bail!(Empty, "{} holds only previews", paths[0].display());
    };
    if let Some(odd) = pages.iter().find(|page| page.2 != form) {
        let describe = |(path, page, form): &(PathBuf, usize, Form)| match pages.len() > paths.len() {
            true => format!("page {} of {} has {form}", page + 1, path.display()),
            false => format!("{} has {form}", path.display()),
        };
        bail!(Shape, "the views differ: {}, but {}", describe(odd), describe(usual));
    }
    let shape = [pages.len(), form.rows, form.columns];
    Ok((
        shape,
        !form.is_float,
        Content::Pictures(pages.into_iter().map(|(path, page, _)| (path, page)).collect(), None),
    ))
}
