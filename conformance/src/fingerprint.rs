//! A hash of each family's results on fixed inputs, so that no bit changes unnoticed between machines or versions.
//!
//! The checks say what is right. After a change that is meant to alter bits, write `fingerprint.txt` again.

use std::fmt;

use twinpath_core::backend::Function;
use twinpath_core::graph::Graph;
use twinpath_core::ndarray::{Array3, arr2};
use twinpath_core::{
    AnyArray, Array, ArrayBase, Border, Complex, DType, Device, Element, Filter, Interpolation, Keywords, Order,
    Result, Scalar, SeparableFilter, WordRule, access, bf16, f16,
};
use twinpath_ct::{Angles, Ellipsoid, Method, Orbit, Projector, Ramp};

use crate::values::{Noise, bits_of, download, upload};

/// The lines that every device must give.
pub(crate) const EXPECTED: &str = include_str!("fingerprint.txt");

pub(crate) type Work = fn(&Device, &mut Hash) -> Result<()>;

pub(crate) const FAMILIES: &[(&str, Work)] = &[
    ("casts", casts),
    ("integers", |device, hash| functions(device, hash, &[DType::I32, DType::U64])),
    ("math", |device, hash| functions(device, hash, &[DType::F32, DType::F64])),
    ("complex", |device, hash| functions(device, hash, &[DType::CF32, DType::CF64])),
    ("reductions", reductions),
    ("rows", rows),
    ("matmul", products),
    ("fft", transforms),
    ("scan", scans),
    ("sort", sorts),
    ("scatter", scatters),
    ("random", random),
    ("convolutions", convolutions),
    ("images", images),
    ("cone", cone),
    ("count", count),
];

/// One family's name and hash. It prints as a line of `twinpath fingerprint`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fingerprint {
    /// One word in lower case.
    pub family: &'static str,
    /// Of the bits of its results, in which all NaNs are alike.
    pub hash: u64,
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}  {}", self.hash, self.family)
    }
}

/// Computes one family at a time. The result is the same on every device and machine.
pub fn fingerprints(device: &Device) -> impl Iterator<Item = Result<Fingerprint>> {
    FAMILIES.iter().map(|&(family, work)| of_family(device, family, work))
}

pub(crate) fn of_family(device: &Device, family: &'static str, work: Work) -> Result<Fingerprint> {
    let mut hash = Hash { value: 0, noise: Noise::new(0) };
    work(device, &mut hash).map(|()| Fingerprint { family, hash: hash.value })
}

/// With the source of the inputs.
pub(crate) struct Hash {
    value: u64,
    noise: Noise,
}

impl Hash {
    fn add_bits(&mut self, bits: u64) {
        self.value = Noise::new(self.value ^ bits).bits();
    }

    fn add<S: access::Access, T, D>(&mut self, array: ArrayBase<S, T, D>) -> Result<()> {
        for value in download(array.as_any().view())? {
            let wide = value.cast::<Complex<f64>>();
            if value.dtype().is_float() || value.dtype().is_complex() {
                [wide.re, wide.im]
                    .into_iter()
                    .for_each(|part| self.add_bits(if part.is_nan() { !0 } else { part.to_bits() }));
            } else {
                self.add_bits(bits_of(value));
            }
        }
        Ok(())
    }

    /// Of many sizes and both signs, so that the order of a sum shows.
    fn terms<T: Element>(&mut self, device: &Device, shape: &[usize]) -> Result<Array<T>> {
        let len = shape.iter().product();
        self.draw(device, T::DTYPE, |noise, dtype| noise.terms(dtype, len))?.into_shape(shape)?.into_typed()
    }

    fn operand(&mut self, device: &Device, dtype: DType) -> Result<AnyArray> {
        self.draw(device, dtype, |noise, dtype| noise.mixed(dtype, 3000))
    }

    fn draw(
        &mut self,
        device: &Device,
        dtype: DType,
        values: impl Fn(&mut Noise, DType) -> Vec<Scalar>,
    ) -> Result<AnyArray> {
        let mut drawn = values(&mut self.noise, dtype.part_type());
        if dtype.is_complex() {
            let parts = drawn.iter_mut().zip(values(&mut self.noise, dtype.part_type()));
            parts.for_each(|(re, im)| *re = Complex::<f64>::new(re.cast(), im.cast()).into());
        }
        upload(device, dtype, &drawn)
    }
}

fn casts(device: &Device, hash: &mut Hash) -> Result<()> {
    for from in [DType::I64, DType::F16, DType::F64] {
        let values = hash.operand(device, from)?;
        for to in [DType::U8, DType::I32, DType::U64, DType::F16, DType::BF16, DType::F32] {
            hash.add::<_, twinpath_core::Untyped, ()>(Graph::view(values.view()).cast(to)?.eval_on(device)?)?;
        }
    }
    Ok(())
}

fn functions(device: &Device, hash: &mut Hash, dtypes: &[DType]) -> Result<()> {
    for &dtype in dtypes {
        let operands = [hash.operand(device, dtype)?, hash.operand(device, dtype)?, hash.operand(device, dtype)?];
        for function in Function::all().filter(|function| function.takes(dtype)) {
            let graphs = operands.iter().take(function.operands()).map(|operand| Graph::view(operand.view()));
            hash.add::<_, twinpath_core::Untyped, ()>(Graph::apply(function, graphs)?.eval_on(device)?)?;
        }
    }
    Ok(())
}

fn reductions(device: &Device, hash: &mut Hash) -> Result<()> {
    let x = hash.terms::<f32>(device, &[7, 130, 41])?;
    hash.add(x.t().sum()?)?;
    for axis in 0..3 {
        hash.add(x.over(axis).sum().eval()?)?;
        hash.add(x.over(axis).variance(1).eval()?)?;
        hash.add(x.over(axis).argmax().eval()?)?;
    }
    hash.add((x.tanh() * 0.01 + 1.0).over([1, 2]).product().eval()?)?;
    hash.add(x.reshape(x.len())?.segments(&device.offsets(&[0, 3, 200, 9000, x.len()])?)?.mean()?)
}

fn rows(device: &Device, hash: &mut Hash) -> Result<()> {
    for width in [5, 300, 9000] {
        let x = hash.terms::<f32>(device, &[3, width])?.tanh().eval()?;
        hash.add(x.softmax(1).eval()?)?;
        hash.add((&x - x.over(1).keep().mean()).over(1).logsumexp().eval()?)?;
    }
    Ok(())
}

fn products(device: &Device, hash: &mut Hash) -> Result<()> {
    fn of<T: twinpath_core::Number>(
        device: &Device,
        hash: &mut Hash,
        [rows, inner, columns]: [usize; 3],
    ) -> Result<()> {
        let (a, b) = (hash.terms::<T>(device, &[rows, inner])?, hash.terms::<T>(device, &[inner, columns])?);
        hash.add(a.matmul(&b)?)
    }
    of::<f32>(device, hash, [70, 90, 50])?;
    of::<f32>(device, hash, [3, 9000, 5])?;
    of::<f64>(device, hash, [33, 70, 35])?;
    of::<f16>(device, hash, [20, 30, 20])?;
    of::<bf16>(device, hash, [20, 30, 20])?;
    of::<Complex<f32>>(device, hash, [9, 40, 11])?;
    let (a, x) =
        (hash.terms::<f32>(device, &[50, 700])?.into_shape((50, 700))?, hash.terms(device, &[700])?.into_shape(700)?);
    hash.add(a.matvec(&x)?)
}

fn transforms(device: &Device, hash: &mut Hash) -> Result<()> {
    // Small factors, a prime, and a length that takes two passes.
    for len in [512, 2 * 3 * 5 * 7 * 11, 1009, 1 << 15] {
        let (narrow, wide) = (hash.terms::<Complex<f32>>(device, &[2, len])?, hash.terms::<f64>(device, &[len])?);
        hash.add(narrow.fft(&[1])?)?;
        hash.add(wide.rfft(&[0])?)?;
    }
    let volume = hash.terms::<f32>(device, &[10, 13, 18])?;
    hash.add(volume.filter(&[0, 1, 2], Filter::Gaussian { sigma: 1.3 })?)
}

fn scans(device: &Device, hash: &mut Hash) -> Result<()> {
    let x = hash.terms::<f32>(device, &[3, 20_000])?;
    hash.add(x.cumsum(1)?)?;
    hash.add((x.tanh() * 0.01 + 1.0).cumprod(0)?)?;
    hash.add(x.masked(x.greater(0.0))?)
}

fn sorts(device: &Device, hash: &mut Hash) -> Result<()> {
    let (odd, x) = (hash.operand(device, DType::F32)?.into_typed::<f32>()?, hash.terms::<f64>(device, &[4, 9000])?);
    hash.add(odd.argsort(0, Order::Rising)?)?;
    hash.add(x.sort(1, Order::Falling)?)?;
    hash.add(x.top_k(1, 5, Order::Falling)?.1)
}

fn scatters(device: &Device, hash: &mut Hash) -> Result<()> {
    let (x, bins) =
        (hash.terms::<f32>(device, &[20_000])?, Vec::from_iter((0..20_000).map(|_| hash.noise.below(70) as i32)));
    hash.add(device.upload(&bins)?.bincount_weighted(&x, 0)?)?;
    hash.add(x.tanh().histogram(33, None)?.counts)
}

fn random(device: &Device, hash: &mut Hash) -> Result<()> {
    hash.add(device.uniform::<f32, _>(3000, -1.0..2.0, 7)?)?;
    hash.add(device.uniform::<f64, _>(3000, 0.0..1.0, 7)?)?;
    hash.add(device.eval(twinpath_core::normal::<f32, _>(3000, 7))?)?;
    hash.add(device.eval(twinpath_core::normal::<f64, _>(3000, 7))?)
}

fn convolutions(device: &Device, hash: &mut Hash) -> Result<()> {
    let (filter, volume) = (SeparableFilter::gaussian([0.7, 1.9, 4.3])?, hash.terms::<f64>(device, &[9, 20, 45])?);
    hash.add(volume.convolve(&filter)?)?;
    hash.add(volume.cast::<f32>().eval()?.convolve(&filter)?)
}

fn images(device: &Device, hash: &mut Hash) -> Result<()> {
    let volume = hash.terms::<f32>(device, &[9, 20, 25])?;
    let weights = Array3::from_shape_simple_fn([3, 2, 4], || hash.noise.unit());
    let matrix = arr2(&[[0.9, 0.2, -0.1, 0.3], [-0.2, 1.1, 0.1, 0.0], [0.1, -0.1, 0.7, 2.25]]);
    hash.add(volume.median_filter(&[3; 3], Border::Mirror)?)?;
    hash.add(volume.convolve_dense(&weights, Border::Wrap)?)?;
    hash.add(volume.affine_transform(&matrix, [9, 20, 25], Interpolation::Linear, Border::Zero)?)
}

fn cone(device: &Device, hash: &mut Hash) -> Result<()> {
    let angles = Angles::Step(7.3);
    let orbit = Orbit { source_to_axis: 90.0, source_to_detector: 150.0, pixel: [1.7, 1.9], centre: None, angles };
    let projector = Projector::new(device, &orbit.into(), [30, 15, 24], [11, 18, 20], [1.1, 1.0, 0.9])?;
    let views = projector.simulate(&[Ellipsoid { centre: [1.0, -2.0, 0.5], radii: [6.0, 5.0, 4.0], density: 0.3 }])?;
    for method in [Method::Fdk(Ramp::SheppLogan), Method::Sirt(2), Method::Cgls(2)] {
        hash.add(projector.reconstruct(&views, method)?.into_array())?;
    }
    Ok(())
}

fn count(device: &Device, hash: &mut Hash) -> Result<()> {
    const PIECES: [&str; 12] = ["New", "york", "ΟΔΟΣ", "don’t", "北", "京", "C", "+", " ", " ", "\r\n", ","];
    let keywords = Keywords::new(["new york", "οδος", "don't", "北京", "C++", "york"], &WordRule::new())?;
    let text = String::from_iter((0..50_000).map(|_| PIECES[hash.noise.below(PIECES.len())]));
    device.count_keywords(&keywords, text)?.iter().for_each(|&count| hash.add_bits(count));
    Ok(())
}
