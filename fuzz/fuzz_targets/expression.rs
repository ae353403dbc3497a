//! Any text is refused, or has one value whatever the inputs' layout and the instruction set.
//! Slices fail where arrays do.
#![no_main]

use std::sync::LazyLock;

use libfuzzer_sys::fuzz_target;
use twinpath::{AnyArray, AnySlice, CpuBackend, DType, Device, ErrorKind, Formula, SimdLevel, s, with_element};
use twinpath_fuzz::{CPU, elements};

static PORTABLE: LazyLock<Device> =
    LazyLock::new(|| Device::new(CpuBackend::new().with_threads(1).unwrap().with_simd(SimdLevel::Portable).unwrap()));

/// `a` to `o` have each type in turn; `x` is a column, `y` has another length and `z` is empty.
fn inputs(device: &Device, is_strided: bool) -> Vec<(String, AnyArray)> {
    let matrix = device.upload(&[[0.0, -1.0], [f64::NAN, 1e30], [2.5, -1e30]]).unwrap();
    let of_type = |dtype: DType| with_element!(dtype, T => matrix.cast::<T>().eval().unwrap().into_any());
    let part =
        |rows: usize, columns: usize| matrix.slice(s![..rows, ..columns]).unwrap().to_array().unwrap().into_any();
    let relaid = |array: AnyArray| if is_strided { array.t().to_array().unwrap().reversed_axes() } else { array };
    let typed = ('a'..).zip(DType::ALL.iter().map(|&dtype| relaid(of_type(dtype))));
    let shaped = [('x', part(3, 1)), ('y', part(2, 2)), ('z', part(3, 0))];
    typed.chain(shaped).map(|(name, array)| (name.to_string(), array)).collect()
}

static INPUTS: LazyLock<[Vec<(String, AnyArray)>; 2]> =
    LazyLock::new(|| [inputs(&CPU, false), inputs(&PORTABLE, true)]);

fuzz_target!(|text: &str| {
    let Ok(formula) = Formula::parse(text) else { return };
    let [plain, strided] = INPUTS.each_ref().map(|inputs| {
        let result = formula.eval(inputs[0].1.device(), inputs.iter().map(|(name, array)| (name, array.view())));
        result.map(|array| (array.dtype(), array.shape().to_vec(), elements(&array))).map_err(|error| error.to_string())
    });
    assert_eq!(plain, strided);

    // Arrays and slices run their checks in different ways.
    let (a, b) = ([0, i64::MAX, -1], [7, 0, u64::MAX]);
    let arrays = [("a", CPU.upload(&a).unwrap().into_any()), ("b", CPU.upload(&b).unwrap().into_any())];
    let of_arrays = formula.eval(&CPU, arrays.iter().map(|(name, array)| (name, array.view()))).map(drop);
    let of_slices = formula.eval_slices(&CPU, [("a", AnySlice::from(&a[..])), ("b", b[..].into())]).map(drop);
    let kinds = [of_arrays, of_slices].map(|result| result.err().map(|error| error.kind()));
    assert!(!(kinds.contains(&None) && kinds.contains(&Some(ErrorKind::Arithmetic))), "{kinds:?}");
});
