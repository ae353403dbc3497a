//! Transforms of any length along the last axis of some views, built from [passes](pass).

use std::cmp::Reverse;

use super::lengths::{convolution_len, divisor_near_root, fits_one_pass, is_smooth, passes};
use super::pass::{Direction, Side, pass};
use super::tables::Tables;
use crate::backend::{BinaryOp, Form};
use crate::graph::Graph;
use crate::layout::{Layout, Shape};
use crate::plan::{self, Target};
use crate::{AnyArray, AnyView, Result, Scalar};

/// Lines that need scratch are taken in batches with no more of it. A CPU's stays in its cache, and a GPU's fills the GPU.
const HOST_BATCH_BYTES: usize = 24 << 20;
const BATCH_BYTES: usize = 512 << 20;

/// Both sides have the same length. The source is the destination itself, or apart from it.
pub(super) fn transform(source: &Side<'_>, destination: &Side<'_>, direction: Direction) -> Result<()> {
    let (len, dtype) = (source.len, source.view.dtype());
    let (is_smooth, shape) = (is_smooth(len), source.view.shape());
    if is_smooth && fits_one_pass(len, dtype) {
        return pass([source, destination], [&[], &[]], direction);
    }
    let lines: usize = shape[..shape.len() - 1].iter().product();
    let scratch_len = if is_smooth { len } else { convolution_len(len) };
    let most = if source.view.device().backend().shares_host_memory() { HOST_BATCH_BYTES } else { BATCH_BYTES };
    let is_large = (lines * dtype.complex_type().size()).saturating_mul(scratch_len) > most;
    let outermost =
        (0..shape.len() - 1).filter(|&axis| shape[axis] > 1).max_by_key(|&axis| destination.view.strides()[axis]);
    if let Some(axis) = outermost.filter(|_| is_large) {
        return [0..shape[axis] / 2, shape[axis] / 2..shape[axis]].into_iter().try_for_each(|range| {
            let [mut source, mut destination] = [source, destination].map(Side::clone);
            [&mut source, &mut destination].into_iter().for_each(|side| side.view.layout.narrow(axis, range.clone()));
            transform(&source, &destination, direction)
        });
    }
    match is_smooth {
        false if fits_one_pass(convolution_len(len), dtype) => short_convolution(source, destination, direction),
        _ if source.form == Form::Half => {
            let whole = scratch_like(&destination.view, len)?;
            store(&part(&whole.view(), 0, len / 2 + 1, 1), Graph::view(source.view.clone()))?;
            let mirrored = Graph::view(part(&source.view, (len - 1) / 2, (len - 1) / 2, -1)).conjugate()?;
            store(&part(&whole.view(), len / 2 + 1, (len - 1) / 2, 1), mirrored)?;
            make_ends_real(&source.view, &whole.view(), len)?;
            transform(&Side::of(whole.view()), destination, direction)
        }
        _ if destination.form == Form::Half => {
            let whole = scratch_like(&destination.view, len)?;
            transform(source, &Side::of(whole.view()), direction)?;
            store(&destination.view, Graph::view(part(&whole.view(), 0, len / 2 + 1, 1)))?;
            make_ends_real(&whole.view(), &destination.view, len)
        }
        true => in_passes(&source.view, &destination.view, None, direction),
        false => long_convolution(&source.view, &destination.view, direction),
    }
}

/// A line is a matrix: its columns are transformed and turned by roots, and then its rows in the same way. The last
/// pass writes the result transposed.
fn in_passes(
    source: &AnyView<'_>,
    destination: &AnyView<'_>,
    after: Option<AnyView<'_>>,
    direction: Direction,
) -> Result<()> {
    let mut len = source.shape()[source.ndim() - 1];
    let (passes, scratch) = (passes(len), scratch_like(destination, len)?);
    let (mut from, mut work, mut to, mut after) = (source.clone(), scratch.view(), destination.clone(), after);
    for &rows in &passes[..passes.len() - 1] {
        // The root of a column is the product of two, whose tables are small.
        let columns = len / rows;
        let fine = divisor_near_root(columns, 2);
        let (coarse, tables) = (columns / fine, tables_for(source));
        let roots = [tables.roots(len, [rows, coarse], fine)?, tables.roots(len, [rows, fine], 1)?];
        let factors = [
            split(&roots[0].view(), &[(coarse, 1), (1, 0), (rows, coarse)]),
            split(&roots[1].view(), &[(fine, 1), (rows, fine)]),
        ];
        let sides = [&from, &work].map(|view| Side::of(split(view, &[(coarse, fine), (fine, 1), (rows, columns)])));
        pass(sides.each_ref(), [&[], &factors], direction.unscaled())?;
        work = split(&work, &[(rows, columns), (columns, 1)]);
        let transposed = [(rows, 1), (columns, rows)];
        (from, to, after) = (work.clone(), split(&to, &transposed), after.map(|after| split(&after, &transposed)));
        len = columns;
    }
    pass([&Side::of(from), &Side::of(to)], [&[], after.as_slice()], direction)
}

/// Bluestein's method: between two chirps, a transform is a convolution, which may be padded to a quicker length.
fn short_convolution(source: &Side<'_>, destination: &Side<'_>, direction: Direction) -> Result<()> {
    let (len, tables) = (source.len, tables_for(&source.view));
    let (chirps, response) = ([tables.chirp(len, false)?, tables.chirp(len, true)?], response(tables, len)?);
    let spectrum = scratch_like(&destination.view, response.len())?;
    let spectrum = Side::of(spectrum.view());
    pass([source, &spectrum], [&[chirps[0].view()], &[response.view()]], direction.unscaled())?;
    pass([&spectrum, destination], [&[], &[chirps[1].view()]], direction.reversed())
}

fn long_convolution(source: &AnyView<'_>, destination: &AnyView<'_>, direction: Direction) -> Result<()> {
    let (len, tables) = (source.shape()[source.ndim() - 1], tables_for(source));
    let (chirp, response) = (tables.chirp(len, direction.is_inverse)?, response(tables, len)?);
    let scratch = scratch_like(destination, response.len())?;
    let (padded, line) = (scratch.view(), part(&scratch.view(), 0, len, 1));
    let number = |value: f64| Graph::scalar(Scalar::F64(value).cast_to(tables.dtype.part_type())).cast(tables.dtype);
    let chirped = |view| Graph::view(view).cast(tables.dtype)?.binary(BinaryOp::Mul, Graph::view(chirp.view()));
    store(&line, chirped(source.clone())?)?;
    store(&part(&padded, len, response.len() - len, 1), number(0.0)?)?;
    in_passes(&padded, &padded, Some(response.view()), direction.unscaled())?;
    in_passes(&padded, &padded, None, direction.reversed())?;
    let result = chirped(line)?;
    store(destination, if destination.dtype().is_complex() { result } else { result.real_part()? })
}

fn response(tables: Tables<'_>, len: usize) -> Result<AnyArray> {
    tables.response(len, convolution_len(len), &|line| {
        let line = Side::of(line.view());
        transform(&line, &line, Direction { is_inverse: false, scale: 1.0 })
    })
}

fn tables_for<'a>(view: &'a AnyView<'_>) -> Tables<'a> {
    Tables { device: view.device(), dtype: view.dtype().complex_type() }
}

/// Copies the elements that are their own mirror images, without their imaginary parts.
fn make_ends_real(from: &AnyView<'_>, to: &AnyView<'_>, len: usize) -> Result<()> {
    let ends = |view| part(view, 0, 2 - len % 2, (len / 2) as isize);
    store(&ends(to), Graph::view(ends(from)).real_part()?.cast(to.dtype())?)
}

/// Complex lines of `len`, whose axes lie in memory in the order of another array's.
fn scratch_like(like: &AnyView<'_>, len: usize) -> Result<AnyArray> {
    let (mut shape, mut order) = (Shape::from_slice(like.shape()), (0..like.ndim()).collect::<Shape>());
    shape[like.ndim() - 1] = len;
    order.sort_by_key(|&axis| Reverse(like.strides()[axis]));
    let stored: Shape = order.iter().map(|&axis| shape[axis]).collect();
    let mut scratch: AnyArray = like.device().uninit(like.dtype().complex_type(), &stored)?;
    let mut strides = scratch.layout.strides.clone();
    order.iter().zip(&scratch.layout.strides).for_each(|(&axis, &stride)| strides[axis] = stride);
    scratch.layout = Layout { shape, strides, offset: 0 };
    Ok(scratch)
}

/// Replaces the last axis by several, each with a length and a number of the old one's steps.
fn split<'a>(view: &AnyView<'a>, axes: &[(usize, usize)]) -> AnyView<'a> {
    let mut view = view.clone();
    let (_, stride) = view.layout.shape.pop().zip(view.layout.strides.pop()).expect("a line has an axis");
    axes.iter().for_each(|&(len, steps)| view.layout.push_axis(len, steps as isize * stride));
    view
}

/// `len` elements of each line, `step` apart.
fn part<'a>(view: &AnyView<'a>, start: usize, len: usize, step: isize) -> AnyView<'a> {
    let (mut view, along) = (view.clone(), view.ndim() - 1);
    let Layout { shape, strides, offset } = &mut view.layout;
    (*offset, shape[along], strides[along]) = (*offset + start as isize * strides[along], len, step * strides[along]);
    view
}

/// The destination is scratch, or a result that nobody else can see yet.
fn store(destination: &AnyView<'_>, value: Graph<'_>) -> Result<()> {
    let target = Target { place: destination.place(), layout: &destination.layout, is_fresh: false };
    plan::store(destination.device(), &value.cast(destination.dtype())?, &target, None)
}
