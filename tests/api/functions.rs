//! The table of functions, and the methods that stand for its rows.

use twinpath::backend::Function;
use twinpath::{Complex, DType, Element, ErrorKind, Result, Scalar, Vector, f16};

use crate::{assert_error, on_each_device};

fn evaluate(name: &str, operands: &[Scalar]) -> Result<Scalar> {
    Function::named(name).unwrap_or_else(|| panic!("there is no {name}")).evaluate(operands)
}

/// Each method must give what the function of that name gives for single values.
macro_rules! assert_methods {
    ($a:ident $b:tt: $($method:ident $name:literal)+) => {$(
        let operands = [&$a].into_iter().chain(assert_methods!(@list $b)).map(first).collect::<Result<Vec<_>>>()?;
        let (found, expected) = (first(&$a.$method$b.eval()?)?, evaluate($name, &operands)?);
        assert_eq!(found.to_string(), expected.to_string(), $name);
    )+};
    (@list ($($b:expr)?)) => { [$($b)?] };
}

fn first<T: Element>(vector: &Vector<T>) -> Result<Scalar> {
    Ok(vector.to_vec()?[0].into())
}

#[test]
fn methods_are_the_functions_of_their_names() {
    on_each_device(|device| {
        let (a, b) = (device.upload(&[0.7_f64])?, device.upload(&[-1.6])?);
        assert_methods!(a (): exp "exp" exp_m1 "expm1" ln "log" ln_1p "log1p" log2 "log2" log10 "log10" sqrt "sqrt"
            sin "sin" cos "cos" tan "tan" asin "asin" acos "acos" atan "atan" sinh "sinh" cosh "cosh" tanh "tanh"
            asinh "asinh" acosh "acosh" atanh "atanh" erf "erf" erfc "erfc" sigmoid "sigmoid");
        assert_methods!(b (): sign "sign" floor "floor" ceil "ceil" trunc "trunc" round "round" square "square"
            recip "reciprocal" is_nan "isnan" is_infinite "isinf" is_finite "isfinite" is_sign_negative "signbit");
        assert_methods!(a (&b): powf "pow" atan2 "atan2" hypot "hypot" ln_add_exp "logaddexp" copysign "copysign"
            next_after "nextafter" div_floor "floor_divide");
        let (z, w) = (device.upload(&[Complex::new(0.7_f32, -1.6)])?, device.upload(&[Complex::new(0.2, 0.4)])?);
        assert_methods!(z (): exp "exp" exp_m1 "expm1" ln "log" ln_1p "log1p" log2 "log2" log10 "log10" sqrt "sqrt"
            sin "sin" cos "cos" tan "tan" asin "asin" acos "acos" atan "atan" sinh "sinh" cosh "cosh" tanh "tanh"
            asinh "asinh" acosh "acosh" atanh "atanh" sign "sign" round "round" recip "reciprocal" abs "abs");
        assert_methods!(z (&w): powc "pow");
        Ok(())
    });
}

#[test]
fn integers_divide_as_in_python_at_any_size() {
    on_each_device(|device| {
        let ns = device.upload(&[1_700_000_000_123_456_789_i64, -7])?;
        assert_eq!((&ns % 1000).eval()?.to_vec()?, [789, 993]);
        assert_eq!(ns.div_floor(1_000_000_000).eval()?.to_vec()?, [1_700_000_000, -1]);
        assert_eq!((10 % device.upload(&[-3_i8, 0])?).eval()?.to_vec()?, [-2, 0]);
        Ok(())
    });
}

#[test]
fn the_table_has_the_standards_functions() {
    let standard = "abs acos acosh add asin asinh atan atan2 atanh bitwise_and bitwise_left_shift bitwise_invert \
        bitwise_or bitwise_right_shift bitwise_xor ceil clip conj copysign cos cosh divide equal exp expm1 floor \
        floor_divide greater greater_equal hypot imag isfinite isinf isnan less less_equal log log1p log2 log10 \
        logaddexp logical_and logical_not logical_or logical_xor maximum minimum multiply negative nextafter not_equal \
        positive pow real reciprocal remainder round sign signbit sin sinh square sqrt subtract tan tanh trunc";
    assert_eq!(standard.split(' ').filter_map(Function::named).count(), 67);
    // Whatever a row says that it takes, it must compute.
    for (function, &dtype) in Function::all().flat_map(|function| DType::ALL.iter().map(move |dtype| (function, dtype)))
    {
        let result = function.evaluate(&vec![Scalar::U8(1).cast_to(dtype); function.operands()]);
        assert_eq!(result.is_ok(), function.takes(dtype), "{} of {dtype}: {result:?}", function.name());
    }
}

#[test]
fn single_values_follow_the_rules_of_arrays() -> Result<()> {
    assert_eq!(evaluate("add", &[200_u8.into(), 100_u8.into()])?, Scalar::U8(44));
    assert_eq!(evaluate("exp", &[f16::ONE.into()])?, f16::E.into());
    assert_eq!(evaluate("logical_not", &[true.into()])?, Scalar::Bool(false));
    assert_eq!(evaluate("less", &[(u64::MAX - 1).into(), u64::MAX.into()])?, Scalar::Bool(true));
    assert_eq!(evaluate("clip", &[9.into(), 1.into(), 5.into()])?, Scalar::I32(5));
    assert_error(evaluate("sin", &[1.into()]), ErrorKind::Type, "sin does not take i32; cast it first");
    assert_error(evaluate("hypot", &[1.0.into()]), ErrorKind::InvalidArgument, "hypot takes 2 operands, not 1");
    let mixed = evaluate("pow", &[1.0.into(), 1.into()]);
    assert_error(mixed, ErrorKind::Type, "pow: the operands are f64 and i32; cast one of them");
    Ok(())
}

#[test]
fn too_many_complex_functions_give_an_error() -> Result<()> {
    let z = twinpath::cpu().upload(&[Complex::new(0.5_f32, 0.5)])?;
    let message = "an expression may take at most 65000 real steps; evaluate a part of it first";
    assert_error((0..1000).fold(z.asin(), |z, _| z.asin()).eval(), ErrorKind::TooLarge, message);
    Ok(())
}
