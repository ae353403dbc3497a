//! Compiles every kernel, and a spread of generated ones, with each NVRTC for its oldest GPU and sm_90. Needs no GPU.

mod compiler_support;

use std::collections::HashSet;
use std::process::ExitCode;
use std::sync::Mutex;

use twinpath_core::backend::{
    Buffer, ComputeBackend, Convolve, CountKeywords, DeviceInfo, Download, Fft, Function, Gather, Map, MapRows, MatMul,
    MemoryLedger, Pose, Project, Projection, Reduce, Scan, Scatter, Select, Sort, Stopwatch, Upload,
};
use twinpath_core::graph::Graph;
use twinpath_core::{
    Border, Complex, Component, CountOptions, DType, Device, Element, Expr, Interpolation, IntoExpr, Keywords, Order,
    Result, SeparableFilter, WordRule, bf16, coordinate, f16, ndarray, s,
};
use twinpath_kernels::{
    Architecture, Chip, Compiler, Kernel, Launch, cone, convolve, count, fft, gather, map, matmul, reduce, rows, scan,
    scatter, select, sort,
};

/// Notes the kernels that work would launch. It has no memory, so every number that is read from it is 1.
struct Planner {
    architecture: Architecture,
    kernels: Mutex<HashSet<Kernel>>,
    ledger: MemoryLedger,
    stopwatch: Stopwatch,
}

impl Planner {
    fn chip(&self) -> Chip {
        let shared_bytes = if self.architecture.major() >= 9 { 227 << 10 } else { 64 << 10 };
        Chip { architecture: self.architecture, multiprocessors: 100, shared_bytes }
    }

    fn note(&self, launch: Result<Launch>) -> Result<()> {
        let Launch { kernel, threads, .. } = launch?;
        assert!(threads <= 1024 && kernel.shared_bytes() <= self.chip().shared_bytes, "{kernel:?} is too large");
        self.kernels.lock().unwrap().insert(kernel);
        Ok(())
    }
}

// SAFETY: it touches no memory, and makes up each download, so unwritten elements are never seen.
unsafe impl ComputeBackend for Planner {
    fn info(&self) -> DeviceInfo {
        DeviceInfo::new("planner", "planner")
    }
    fn ledger(&self) -> &MemoryLedger {
        &self.ledger
    }
    fn stopwatch(&self) -> &Stopwatch {
        &self.stopwatch
    }
    fn allocate(&self, _: DType, _: usize) -> Result<Buffer> {
        Ok(Buffer::new(0, ()))
    }
    fn upload(&self, _: Upload<'_>) -> Result<()> {
        Ok(())
    }
    fn download(&self, job: Download<'_>) -> Result<()> {
        job.destination.iter_mut().enumerate().for_each(|(index, byte)| _ = byte.write((index == 0).into()));
        Ok(())
    }
    fn map(&self, job: &Map<'_>) -> Result<()> {
        self.note(map::plan(job))
    }
    fn reduce(&self, job: &Reduce<'_>) -> Result<()> {
        let scratch = vec![0; reduce::scratch_bytes(job).count()];
        (0..=scratch.len()).try_for_each(|level| self.note(reduce::plan(job, level, &scratch)))
    }
    fn holds_rows(&self, job: &MapRows<'_>) -> bool {
        rows::plan(job, self.architecture).is_ok()
    }
    fn map_rows(&self, job: &MapRows<'_>) -> Result<()> {
        self.note(rows::plan(job, self.architecture))
    }
    fn gather(&self, job: &Gather<'_>) -> Result<()> {
        self.note(gather::plan(job))
    }
    fn scan(&self, job: &Scan<'_>) -> Result<()> {
        scan::plan(job, self.chip(), |_| Ok(0))?.into_iter().try_for_each(|launch| self.note(Ok(launch)))
    }
    fn select(&self, job: &Select<'_>) -> Result<()> {
        self.note(select::plan(job))
    }
    fn sort(&self, job: &Sort<'_>) -> Result<()> {
        sort::plan(job, self.chip(), |_| Ok(0))?.into_iter().try_for_each(|launch| self.note(Ok(launch)))
    }
    fn scatter(&self, job: &Scatter<'_>) -> Result<()> {
        self.note(scatter::plan(job, self.chip()))
    }
    fn fft(&self, job: &Fft<'_>) -> Result<()> {
        self.note(fft::plan(job, self.chip()))
    }
    fn matmul(&self, job: &MatMul<'_>) -> Result<()> {
        self.note(matmul::plan(job, self.chip()))
    }
    fn convolve(&self, job: &Convolve<'_>) -> Result<()> {
        if let Some(launch) = convolve::sweep::plan(job, self.chip()) {
            return self.note(launch);
        }
        convolve::passes::plan(job, 0, |_| Ok(0))?.into_iter().try_for_each(|launch| self.note(Ok(launch)))
    }
    fn project(&self, job: &Project<'_>) -> Result<()> {
        cone::plan(job, |_| Ok(0))?.into_iter().try_for_each(|launch| self.note(Ok(launch)))
    }
    fn count_keywords(&self, job: &CountKeywords<'_>) -> Result<()> {
        self.note(count::plan(job, self.chip()))
    }
    fn synchronize(&self) -> Result<()> {
        Ok(())
    }
}

type Work = fn(&Device) -> Result<()>;

fn kernels_of(work: Work) -> HashSet<Kernel> {
    kernels_for(Architecture::new(9, 0), work)
}

fn kernels_for(architecture: Architecture, work: Work) -> HashSet<Kernel> {
    let (kernels, ledger, stopwatch) = Default::default();
    let device = Device::new(Planner { architecture, kernels, ledger, stopwatch });
    work(&device).unwrap();
    std::mem::take(&mut device.downcast::<Planner>().unwrap().kernels.lock().unwrap())
}

/// Every function of the table that takes the type, in one kernel.
fn functions<T: Element>(device: &Device) -> Result<()> {
    let (a, b) = (device.zeros::<T, _>(64)?, device.zeros::<T, _>(64)?);
    let mut total = a.equal(&b).select(&a, &b).cast::<Complex<f64>>().into_dyn();
    for function in Function::all().filter(|function| function.takes(T::DTYPE)) {
        let operands = [&a, &b, &a].map(|array| Graph::view(array.view())).into_iter().take(function.operands());
        total = total + Expr::<Complex<f64>>::new(Graph::apply(function, operands)?.cast(DType::CF64));
    }
    total.eval().map(drop)
}

fn casts_from<T: Element>(device: &Device) -> Result<()> {
    let a = device.zeros::<T, _>(64)?;
    let mut total = a.cast::<f64>();
    for &dtype in DType::ORDERED {
        total = total + twinpath_core::with_ordered!(dtype, U => a.cast::<U>().cast::<f64>());
    }
    total.eval().map(drop)
}

fn operations(device: &Device) -> Result<()> {
    for work in [functions::<bool>, functions::<i8>, functions::<u32>, functions::<i64>, functions::<f16>] {
        work(device)?;
    }
    functions::<f64>(device)?;
    let a = device.zeros::<f32, _>(64)?;
    a.mul_add(&a, a.next_after(&a)).eval()?;
    complex_functions::<f32>(device)?;
    complex_functions::<f64>(device)?;
    [casts_from::<bool>, casts_from::<i16>, casts_from::<u64>, casts_from::<bf16>, casts_from::<f64>]
        .into_iter()
        .try_for_each(|casts| casts(device))
}

fn complex_functions<F: Component>(device: &Device) -> Result<()> {
    let (mut z, x) = (device.zeros::<Complex<F>, _>(64)?, device.zeros::<F, _>(64)?);
    z.update(|z| z.clone().equal(&z).select(&z / z.clone().conj().sqrt(), z.clone().abs().with_imag(&x) * z.exp()))?;
    z.mean().map(drop)
}

fn layouts(device: &Device) -> Result<()> {
    let (mut a, row) = (device.zeros::<f32, _>((8, 8))?, device.zeros::<f32, _>(8)?);
    a.update(|old| old + &row * row.reshape((8, 1)).unwrap() + coordinate((8, 8), 1).cast())?;
    a.t_mut().slice_mut(s![1.., ..;-2])?.assign(1.0)?;
    device.zeros::<u8, _>((1 << 17, 1 << 17))?.t().to_array()?;
    // More arguments than a launch can take.
    let cube = device.zeros::<f32, _>((200, 2, 3, 4))?;
    let parts = (0..200).map(|index| cube.index_axis(0, index).unwrap().t().into_expr());
    parts.reduce(|total, part| total + part).unwrap().eval().map(drop)
}

fn reductions(device: &Device) -> Result<()> {
    let a = device.zeros::<f32, _>((8, 8))?;
    a.sum()?;
    a.t().min()?;
    a.variance()?;
    device.zeros::<f32, _>((2049, 2049))?.t().variance()?;
    device.zeros::<f32, _>((500, 100))?.t().argmax()?;
    a.less(0.0).max()?;
    device.zeros::<f32, _>(5000)?.stats()?;
    device.zeros::<Complex<f32>, _>((9, 3, 5))?.over([0, 2]).product().eval()?;
    device.zeros::<i64, _>(8)?.variance()?;
    device.zeros::<i8, _>(8)?.sum().map(drop)
}

fn segmented(device: &Device) -> Result<()> {
    let (halves, bytes) = (device.zeros::<f16, _>((64, 5000))?, device.zeros::<u8, _>(10_000)?);
    halves.along(1)?.argmax()?;
    halves.along(0)?.min()?;
    halves.t().along(0)?.mean()?;
    bytes.chunks(4)?.sum()?;
    device.zeros::<f64, _>((5000, 64))?.along(0)?.argmin()?;
    bytes.segments(&device.offsets(&[0, 1, 10_000])?)?.argmin()?;
    bytes.segments(&device.offsets(&[0, 30, 50])?)?.mean()?;
    device.zeros::<bool, _>(9)?.segments(&device.offsets(&[0, 9])?)?.max().map(drop)
}

fn row_programs(device: &Device) -> Result<()> {
    let (narrow, weights) = (device.zeros::<f16, _>((64, 24))?, device.zeros::<f16, _>(24)?);
    (narrow.layer_norm(1, 1e-5) * &weights).eval()?;
    device.zeros::<f32, _>((200, 64))?.softmax(0).eval()?;
    device.zeros::<f32, _>((8, 20_001))?.over(1).logsumexp().eval()?;
    let wide = device.zeros::<f64, _>((8, 9000))?;
    (&wide / wide.over(1).keep().std(1) + wide.over(1).keep().argmax().cast()).eval().map(drop)
}

fn loads(device: &Device) -> Result<()> {
    let (table, codes) = (device.zeros::<Complex<f64>, _>((4, 4))?, device.zeros::<u8, _>(64)?);
    (table.at([&codes, &codes]).abs() + device.zeros::<f16, _>(9)?.at([codes.cast::<i64>()]).cast()).sum().map(drop)
}

fn rearrangements(device: &Device) -> Result<()> {
    let (mut a, indices) = (device.zeros::<f32, _>((64, 64))?, device.indices(&[1, 0])?);
    a.gather(0, &indices)?;
    a.gather(1, &indices)?;
    let turned = a.transpose()?;
    a.update(|old| old + turned.t())?;
    device.zeros::<f64, _>((1000, 5, 3))?.t().cast::<f16>().eval().map(drop)
}

fn products<T: Element>(device: &Device, shapes: &[(usize, usize)]) -> Result<()> {
    for &(rows, columns) in shapes {
        let matrix = device.zeros::<T, _>((rows, columns))?;
        matrix.matvec(&device.zeros(columns)?)?;
        matrix.t().matvec(&device.zeros(rows)?)?;
    }
    Ok(())
}

fn matvecs(device: &Device) -> Result<()> {
    products::<f32>(device, &[(4096, 4096), (1001, 999), (1000, 7), (64, 64)])?;
    products::<f64>(device, &[(1000, 33)])?;
    products::<f16>(device, &[(1000, 1000)])?;
    products::<i8>(device, &[(2, 3)])
}

fn counts(device: &Device) -> Result<()> {
    for keyword in ["cat", "a b", "+", ".net"] {
        let keywords = Keywords::new([keyword], &WordRule::new())?;
        device.keyword_counter(&keywords, &CountOptions::new())?.add("cats")?;
        device.keyword_counter(&keywords, &CountOptions::new().width(4))?.add("cats")?;
    }
    Ok(())
}

fn projections(device: &Device) -> Result<()> {
    let part = || device.zeros((2, 2, 2)).map(|array| twinpath_core::cone::Part { array, first: 0 });
    let (spacing, poses) = ([1.0; 3], device.zeros((2, Pose::LEN))?);
    let rays = [Projection::Forward { spacing, heights: [-1, 2] }, Projection::Transposed { spacing }];
    let mut all = [true, false].map(|is_upright| Projection::Back { is_upright }).into_iter().chain(rays);
    all.try_for_each(|projection| twinpath_core::cone::project(projection, &mut part()?, &mut part()?, poses.view()))
}

fn images(device: &Device) -> Result<()> {
    let voxels = device.zeros::<f32, _>((8, 8, 8))?;
    voxels.median_filter(&[3; 3], Border::Mirror)?;
    voxels.affine_transform(&ndarray::Array2::ones((3, 4)), (8, 8, 8), Interpolation::Linear, Border::Zero).map(drop)
}

fn spectra(device: &Device) -> Result<()> {
    device.zeros::<f32, _>((4, 6))?.filter(&[0, 1], twinpath_core::Filter::Ramp)?;
    device.zeros::<Complex<f32>, _>((16_384, 2))?.fft(&[0])?;
    device.zeros::<Complex<f64>, _>(9)?.irfftn(17).map(drop)
}

fn matmuls(device: &Device) -> Result<()> {
    fn square<T: twinpath_core::Number>(device: &Device, side: usize) -> Result<()> {
        let a = device.zeros::<T, _>((side, side))?;
        a.matmul(&a).map(drop)
    }
    square::<f32>(device, 4096)?;
    square::<f64>(device, 500)?;
    square::<f16>(device, 99)?;
    square::<Complex<f32>>(device, 32)?;
    square::<i8>(device, 4)
}

/// Planning checks each launch against the chip.
fn every_length_fits_every_gpu() {
    for architecture in [Architecture::new(7, 5), Architecture::new(9, 0)] {
        let kernels = kernels_for(architecture, |device| {
            for len in [1, 2, 243, 2197, 3125, 4096, 6561, 8192, 14_641, 15_625, 16_200, 16_384] {
                let (singles, doubles) =
                    (device.zeros::<Complex<f32>, _>((len, 40))?, device.zeros::<f64, _>((40, len))?);
                singles.fft(&[0])?;
                doubles.rfft(&[1])?;
            }
            Ok(())
        });
        assert!(kernels.len() >= 24);
    }
}

fn scans(device: &Device) -> Result<()> {
    device.zeros::<f32, _>(100_000)?.cumsum(0)?;
    device.zeros::<u8, _>((100, 3))?.cummax(1)?;
    device.zeros::<Complex<f64>, _>((3, 5000))?.cumprod(1)?;
    device.zeros::<Complex<f32>, _>((3, 500))?.cumsum(1)?;
    let a = device.zeros::<f16, _>((9, 9))?;
    a.t().masked(a.is_nan()).map(drop)
}

fn sorts(device: &Device) -> Result<()> {
    let (singles, wide) = (device.zeros::<f32, _>((3, 5000))?, device.zeros::<i64, _>((3, 4000))?);
    singles.sort(1, Order::Rising)?;
    singles.top_k(1, 5, Order::Falling)?;
    singles.sort(0, Order::Rising)?;
    wide.argsort(1, Order::Rising)?;
    device.zeros::<u8, _>(1 << 30)?.argsort(0, Order::Rising).map(drop)
}

fn scatters(device: &Device) -> Result<()> {
    let (values, indices) = (device.zeros::<f32, _>(4096)?, device.indices(&[0; 4096])?);
    values.histogram(10, Some([0.0, 1.0]))?;
    device.zeros::<f32, _>(4)?.scatter_add(0, &indices, &values)?;
    device.zeros::<f64, _>((1 << 20, 3))?.scatter_add(0, &indices, 1.0)
}

fn convolutions(device: &Device) -> Result<()> {
    for sigma in [2.0, 5.0] {
        let filter = SeparableFilter::gaussian([sigma; 3])?;
        device.zeros::<f32, _>((8, 8, 8))?.convolve(&filter)?;
        device.zeros::<f64, _>((8, 8, 8))?.convolve(&filter)?;
    }
    for (side, sigma) in [(128, 2.0), (129, 0.5)] {
        device.zeros::<f32, _>([side; 3])?.convolve(&SeparableFilter::gaussian([sigma; 3])?)?;
    }
    device.zeros::<f32, _>([128; 3])?.median_filter(&[3, 3], Border::Zero)?;
    Ok(())
}

const WORK: &[(&str, Work)] = &[
    ("convolutions", convolutions),
    ("operations", operations),
    ("layouts", layouts),
    ("reductions", reductions),
    ("matvecs", matvecs),
    ("scans", scans),
    ("sorts", sorts),
    ("scatters", scatters),
    ("matmuls", matmuls),
    ("spectra", spectra),
    ("segments", segmented),
    ("rows", row_programs),
    ("loads", loads),
    ("rearrangements", rearrangements),
    ("counts", counts),
    ("projections", projections),
    ("images", images),
];

fn compiles_cleanly(compiler: &Compiler, work: Work) {
    let oldest = Architecture::new(7, if compiler.version().0 == 12 { 0 } else { 5 });
    for architecture in [oldest, Architecture::new(9, 0)] {
        for kernel in kernels_for(architecture, work) {
            let program = kernel.program().unwrap();
            let compiled =
                compiler.compile(&program, architecture).unwrap_or_else(|error| panic!("{error}\n{}", program.source));
            assert_eq!(compiled.log.trim(), "", "warnings for {architecture} in\n{}", program.source);
            assert!(compiled.ptx.contains(&format!(".entry {}(", kernel.name())));
            if kernel.waits_for_earlier_kernels() && architecture.major() >= 9 {
                assert!(compiled.ptx.contains("griddepcontrol.wait"));
                // A read-only load may be moved in front of the wait.
                assert!(!program.source.contains("Reuse::LIKELY"));
                assert!(!compiled.ptx.contains("ld.global.nc"));
            }
        }
    }
}

fn arithmetic_is_not_fused_or_flushed(compiler: &Compiler) {
    let kernels = kernels_of(|device| {
        let a = device.zeros::<f32, _>((64, 64))?;
        (&a * &a + &a / a.sqrt()).sum()?;
        a.matvec(&a.row(0)?).map(drop)
    });
    for kernel in kernels {
        let ptx = compiler.compile(&kernel.program().unwrap(), Architecture::new(9, 0)).unwrap().ptx;
        // An operation with no rounding mode may be fused by the assembler.
        for forbidden in ["fma.", ".ftz", ".approx", "mul.f32", "add.f32"] {
            assert!(!ptx.contains(forbidden), "{forbidden} in {kernel:?}");
        }
    }
}

fn every_source_file_is_compiled() {
    let compiled: HashSet<_> =
        WORK.iter().flat_map(|&(_, work)| kernels_of(work)).map(|kernel| kernel.name()).collect();
    for entry in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/cuda")).unwrap() {
        if let Some(name) = entry.unwrap().file_name().to_str().unwrap().strip_suffix(".cu") {
            assert!(compiled.contains(name), "no work here launches {name}.cu");
        }
    }
}

fn a_new_size_or_scalar_needs_no_new_kernel() {
    let kernels = kernels_of(|device| {
        for (len, factor, offset) in [(5, 2.0, 2.0), (1 << 20, 0.0, 1.0), (77, f32::NAN, 3.0)] {
            (&device.zeros::<f32, _>(len)? * factor + offset).eval()?;
        }
        Ok(())
    });
    // One fills the input, and one is the expression.
    assert_eq!(kernels.len(), 2);
}

fn main() -> ExitCode {
    let plain = |name: &str, test: fn()| {
        libtest_mimic::Trial::test(name, move || {
            test();
            Ok(())
        })
    };
    let mut trials = vec![
        plain("every_source_file_is_compiled", every_source_file_is_compiled),
        plain("every_length_fits_every_gpu", every_length_fits_every_gpu),
        plain("a_new_size_or_scalar_needs_no_new_kernel", a_new_size_or_scalar_needs_no_new_kernel),
    ];
    trials.extend(compiler_support::on_each_compiler(
        "arithmetic_is_not_fused_or_flushed",
        arithmetic_is_not_fused_or_flushed,
    ));
    for &(name, work) in WORK {
        trials.extend(compiler_support::on_each_compiler(name, move |compiler| compiles_cleanly(compiler, work)));
    }
    compiler_support::run(trials)
}
