//! The work behind `twinpath.ct`.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::Mutex;

use pyo3::prelude::*;
use twinpath::backend::threads::lock;
use twinpath::ct::{Event, Field, Intensities, Method, Projector, ScanGeometry, ViewFiles, Views};
use twinpath::io::ReadOptions;
use twinpath::ndarray::Ix3;
use twinpath::tensor::Tensor;
use twinpath::{AnyArray, ArrayView, DType, Result};

use super::arguments::registers;
use super::array::Array;
use super::image::to_host;
use super::kinds::Device;
use crate::error::{InputError, check_signals, exception, invalid, watched};

registers!(ct_project ct_reconstruct ct_transposed);

#[derive(FromPyObject)]
enum Geometry {
    File(PathBuf),
    Keys(BTreeMap<String, Array>),
}

/// Views, or a flat or dark field.
#[derive(FromPyObject)]
enum Images {
    File(PathBuf),
    Array(Array),
}

/// What every call says of the scan and the volume.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Setting {
    geometry: Geometry,
    spacing: [f64; 3],
    worker: Device,
    host: Device,
}

impl Setting {
    fn scan(&self) -> Result<ScanGeometry> {
        match &self.geometry {
            Geometry::File(path) => ScanGeometry::read(&self.host.0, path),
            Geometry::Keys(keys) => ScanGeometry::from_keys(
                keys.iter().map(|(key, value)| Ok((key.clone(), to_host(value)?))).collect::<Result<_>>()?,
            ),
        }
    }

    fn projector(&self, scan: &ScanGeometry, views: [usize; 3], shape: [usize; 3]) -> Result<Projector> {
        Projector::new(&self.worker.0, scan, views, shape, self.spacing)
    }

    fn with_views<R>(
        &self,
        images: &Images,
        others: &[&Option<Images>],
        work: impl FnOnce(Box<dyn Views + '_>) -> Result<R>,
    ) -> Result<R> {
        match images {
            Images::File(path) => {
                let others = others
                    .iter()
                    .filter_map(|other| if let Some(Images::File(path)) = other { Some(&**path) } else { None });
                work(Box::new(ViewFiles::open_with(&self.host.0, path, &ReadOptions::new(), &Vec::from_iter(others))?))
            }
            Images::Array(array) => {
                Tensor::with_views(&[&array.0], |views| work(Box::new(&views[0].clone().into_dimensionality::<Ix3>()?)))
            }
        }
    }

    fn field(&self, images: &Images) -> Result<Field> {
        match images {
            Images::Array(number) if number.0.shape().is_empty() => Ok(Field::Uniform(to_host::<f32>(number)?.sum())),
            images => self.with_views(images, &[], |images| Field::mean_of(images)),
        }
    }
}

/// Runs work that reports as it goes. An exception from Python, Ctrl-C's too, ends it.
fn observed(
    py: Python<'_>,
    tell: Option<Py<PyAny>>,
    work: impl FnOnce(&mut dyn FnMut(Event) -> ControlFlow<()>) -> Result<AnyArray> + Send,
) -> PyResult<Array> {
    let raised = Mutex::new(None);
    let mut observe = |event| {
        let outcome = match (event, &tell) {
            (Event::Iteration { number, residual }, Some(tell)) => {
                Python::attach(|py| tell.call1(py, (number, residual)).map(drop))
            }
            (Event::Warning(text), _) => {
                Python::attach(|py| py.import("warnings")?.call_method1("warn", (text, py.None(), 2)).map(drop))
            }
            _ => check_signals(),
        };
        let mut raised = lock(&raised);
        *raised = outcome.err();
        if raised.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    let result = watched(py, || Ok(work(&mut observe)))?;
    result.map(|array| Array(array.into())).map_err(|error| lock(&raised).take().unwrap_or_else(|| exception(error)))
}

fn with_f32(
    array: &Array,
    work: impl FnOnce(ArrayView<'_, f32, Ix3>, [usize; 3]) -> Result<AnyArray>,
) -> Result<AnyArray> {
    Tensor::with_views(&[&array.0.cast(DType::F32)?], |views| {
        let view = views[0].clone().into_typed()?.into_dimensionality()?;
        work(view, [0, 1, 2].map(|axis| views[0].shape()[axis]))
    })
}

#[pyfunction]
fn ct_project(
    py: Python<'_>,
    volume: Array,
    setting: Setting,
    views: Option<usize>,
    detector: [usize; 2],
) -> PyResult<Array> {
    observed(py, None, |observe| {
        let scan = setting.scan()?;
        let count =
            views.or(scan.views()).ok_or_else(|| invalid("the geometry has a step and no list, so give `views`"))?;
        with_f32(&volume, |volume, shape| {
            let projector = setting.projector(&scan, [count, detector[0], detector[1]], shape)?;
            Ok(projector.project_with_events(volume, observe)?.into_any())
        })
    })
}

#[pyfunction]
fn ct_transposed(py: Python<'_>, views: Array, setting: Setting, shape: [usize; 3]) -> PyResult<Array> {
    observed(py, None, |_| {
        let scan = setting.scan()?;
        with_f32(&views, |views, own| Ok(setting.projector(&scan, own, shape)?.transposed(views)?.into_any()))
    })
}

#[pyfunction]
fn ct_reconstruct(
    views: &Bound<'_, PyAny>,
    setting: Setting,
    shape: [usize; 3],
    method: (String, Option<String>, Option<usize>),
    fields: [Option<Images>; 2],
    callback: Option<Py<PyAny>>,
) -> PyResult<Array> {
    let (images, [flat, dark]) = (views.extract::<Images>()?, &fields);
    if flat.is_none() && dark.is_some() {
        return Err(InputError::new_err("a dark field needs a flat one; give `flat` too"));
    }
    observed(views.py(), callback, |observe| {
        let (scan, method) = (setting.scan()?, Method::named(&method.0, method.1.as_deref(), method.2)?);
        let [flat_field, dark_field] =
            [flat, dark].map(|images| images.as_ref().map(|images| setting.field(images)).transpose());
        setting.with_views(&images, &[flat, dark], |mut views| {
            if let Some(flat) = flat_field? {
                views = Box::new(Intensities::new(views, flat, dark_field?.unwrap_or(Field::Uniform(0.0)))?);
            }
            let projector = setting.projector(&scan, views.shape(), shape)?;
            Ok(projector.reconstruct_with_events(views, method, observe)?.into_array().into_any())
        })
    })
}
