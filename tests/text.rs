//! Text expressions: a table for each rule.

use twinpath::limits::{MAX_NESTING, MAX_TEXT_BYTES};
use twinpath::{DType, ErrorKind, Formula, Phase, Result, bf16, f16};

/// The result's type, then its elements.
fn eval(text: &str) -> Result<String> {
    let cpu = twinpath::cpu();
    let inputs = [
        ("a", cpu.upload(&[1.0_f32, 2.0, 4.0])?.into_any()),
        ("d", cpu.upload(&[0.5_f64, 0.0, f64::NAN])?.into_any()),
        ("h", cpu.upload(&[0.1, 1.0, 2048.0].map(f16::from_f32))?.into_any()),
        ("g", cpu.upload(&[bf16::ONE; 3])?.into_any()),
        ("w", cpu.upload(&[0_u16, 3, 65535])?.into_any()),
        ("i", cpu.upload(&[-128_i8, 0, 7])?.into_any()),
        ("u", cpu.upload(&[0, 7, u64::MAX])?.into_any()),
        ("m", cpu.upload(&[true, false, true])?.into_any()),
        ("none", cpu.upload(&[0_f32; 0])?.into_any()),
        ("größe", cpu.upload(&[[10_i32], [20]])?.into_any()),
        ("t", cpu.upload(&[[1_i16, 5, 3], [4, 2, 6]])?.into_any()),
        ("a `b`", cpu.upload(&[9_u8])?.into_any()),
    ];
    let result = Formula::parse(text)?.eval(&cpu, inputs.iter().map(|(name, array)| (name, array.view())))?;
    Ok(format!("{} {result}", result.dtype()))
}

fn check(rows: &[(&str, &str)]) {
    for (text, expected) in rows {
        assert_eq!(eval(text).unwrap(), *expected, "{text}");
    }
}

#[test]
fn precedence_is_pythons() {
    check(&[
        ("-2**2", "i64 -4"),
        ("2**3**2", "i64 512"),
        ("2**-1*4", "f64 2.0"),
        ("1 - 2 - 3 * +4", "i64 -13"),
        ("-a**2", "f32 [-1.0, -4.0, -16.0]"),
        ("1 < a <= 2", "bool [false, true, false]"),
        ("0 < 1 < a < 4 or a == 1", "bool [true, true, false]"),
        ("not a > 1 or m and a > 2", "bool [true, false, true]"),
    ]);
}

#[test]
fn matrices_multiply_and_turn() {
    check(&[
        ("transpose(t)", "i16 [[1, 4],\n [5, 2],\n [3, 6]]"),
        ("t @ a", "f32 [23.0, 32.0]"),
        ("1 + t @ transpose(t * 2) @ größe", "i64 [[1981],\n [2881]]"),
        ("-a @ a ** 2", "f32 -73.0"),
        ("m @ m", "i64 2"),
        ("g @ g", "f32 3.0"),
        ("(a * 1j) @ a", "cf32 0.0+21.0j"),
        ("transpose(t - mean(t, axis=0)) @ f32(größe)", "f64 [[ 15.0],\n [-15.0],\n [ 15.0]]"),
        ("u @ u8(a < 4)", "u64 7"),
        ("where(false, u @ u, 1)", "u64 1"),
    ]);
    for (text, cause) in [
        ("t @ t", "inner sizes of 2×3 and 2×3"),
        ("a @ 2", "each factor needs an axis"),
        ("u @ u", "does not fit in u64"),
        ("(t // (t - 1)) @ a", "divided by zero"),
        ("transpose(t // (t - 1))", "divided by zero"),
        ("matmul(t, a)", "write `a @ b`"),
        ("@ a", "@"),
    ] {
        let message = eval(text).unwrap_err().to_string();
        assert!(message.contains(cause), "{text}: {message}");
    }
}

#[test]
fn scans_sorts_and_quantiles_have_numpys_defaults() {
    check(&[
        ("cumsum(t)", "i64 [1, 6, 9, 13, 15, 21]"),
        ("cumprod(t, axis=0)", "i64 [[ 1,  5,  3],\n [ 4, 10, 18]]"),
        ("cumsum(m) - 2", "i64 [-1, -1, 0]"),
        ("cumsum(g)", "f32 [1.0, 2.0, 3.0]"),
        ("sort(t)", "i16 [[1, 3, 5],\n [2, 4, 6]]"),
        ("sort(-d)", "f64 [-0.5, -0.0, NaN]"),
        ("argsort(t % 2, axis=None)", "i64 [3, 4, 5, 0, 1, 2]"),
        ("median(t)", "f64 3.5"),
        ("median(d)", "f64 NaN"),
        ("t - median(t, axis=1, keepdims=true) > 0", "bool [[false,  true, false],\n [false, false,  true]]"),
        ("quantile(a, 3 / 4)", "f32 3.0"),
        ("quantile(t, a / 4, axis=(0, 1))", "f64 [2.25, 3.5, 6.0]"),
    ]);
    for (text, cause) in [
        ("cumsum(u)", "does not fit in u64"),
        ("quantile(a, 95)", "q must be from 0 to 1, not 95"),
        ("quantile(a)", "takes 2 arguments, not 1"),
        ("median(none)", "has no elements"),
        ("sort(t, axis=(0, 1))", "one number here, not 2"),
        ("sort(t, keepdims=true)", "it takes `axis=`."),
        ("sort(a * 1j)", "complex numbers have no order"),
        ("argsort(t, axis=2)", "has no axis 2"),
    ] {
        let message = eval(text).unwrap_err().to_string();
        assert!(message.contains(cause), "{text}: {message}");
    }
}

#[test]
fn integer_and_bool_arithmetic_is_in_64_bits() {
    check(&[
        ("w - w*2", "i64 [0, -3, -65535]"),
        ("abs(i)", "i64 [128, 0, 7]"),
        ("m + m", "i64 [2, 0, 2]"),
        ("-m", "i64 [-1, 0, -1]"),
        ("w / 2", "f64 [0.0, 1.5, 32767.5]"),
        ("i / 0", "f64 [-inf, NaN, inf]"),
        ("floor(w)", "u16 [0, 3, 65535]"),
        ("sum(m) - sum(w > -1)", "i64 -1"),
    ]);
}

/// A check takes a pass when the formula is bound.
#[test]
fn ranges_make_checks_needless() -> Result<()> {
    let cpu = twinpath::cpu();
    let (n, w) = (cpu.upload(&[i32::MAX])?, cpu.upload(&[7_u16])?);
    let inputs = [("n", n.as_any()), ("w", w.as_any())];
    let computed = |text| -> Result<_> {
        cpu.set_timing(true)?;
        let _ = Formula::parse(text)?.bind(&cpu, inputs.clone())?;
        Ok(cpu.take_timings()?.get(Phase::Compute))
    };
    for text in [
        "n + n",
        "n * n - w",
        "w - 1024",
        "-abs(n)",
        "w ** 3",
        "i32(w * 2)",
        "u8(clip(n * n, 0, 255))",
        "u8(n % 256)",
        "n // 7",
        "sum(n)",
    ] {
        assert!(computed(text)?.is_zero(), "{text}");
    }
    assert!(!computed("i32(n - w)")?.is_zero());
    Ok(())
}

#[test]
fn u64_keeps_its_range() {
    check(&[
        ("u * u64(1) + 0", "u64 [0, 7, 18446744073709551615]"),
        ("u > i", "bool [true, true, true]"),
        ("i >= u", "bool [false, false, false]"),
        ("u == -1", "bool [false, false, false]"),
        ("u == 18446744073709551615", "bool [false, false, true]"),
        ("maximum(u, i)", "u64 [0, 7, 18446744073709551615]"),
        ("minimum(u, i)", "i64 [-128, 0, 7]"),
        ("minimum(u, 9) + i", "i64 [-128, 7, 16]"),
    ]);
}

#[test]
fn floats_decide_the_type() {
    check(&[
        ("a + i", "f32 [-127.0, 2.0, 11.0]"),
        ("a + w", "f32 [1.0, 5.0, 65539.0]"),
        ("h * m", "f16 [0.099975586, 0.0, 2048.0]"),
        ("g * i", "bf16 [-128.0, 0.0, 7.0]"),
        ("floor(h) + w", "f32 [0.0, 4.0, 67583.0]"),
        ("sum(a + größe)", "f64 104.0"),
        ("real(a * 1j + u)", "f64 [0.0, 7.0, 1.8446744073709552e19]"),
        ("a + d", "f64 [1.5, 2.0, NaN]"),
        ("floor(h + g)", "f32 [1.0, 2.0, 2049.0]"),
        ("max(h + 1)", "f16 2048.0"),
        ("max(h + 1 + 1)", "f16 2050.0"),
        ("max(f16(h + 1) + 1)", "f16 2048.0"),
    ]);
}

#[test]
fn literals_take_the_type_that_they_meet() {
    check(&[
        ("a * (1/4) * sqrt(4)", "f32 [0.5, 1.0, 2.0]"),
        ("w * 0.5", "f64 [0.0, 1.5, 32767.5]"),
        ("h == 0.1", "bool [true, false, false]"),
        ("f32(1.00000005960464477539062500001)", "f32 1.0000001"),
        ("f16(2049.000000001)", "f16 2050.0"),
        ("i < 1_000", "bool [true, true, true]"),
        ("-9223372036854775808", "i64 -9223372036854775808"),
        ("minimum(a, pi)", "f32 [1.0, 2.0, 3.1415927]"),
        ("maximum(nan, inf)", "f64 NaN"),
    ]);
}

#[test]
fn powers() {
    check(&[
        ("i ** 9", "i64 [-9223372036854775808, 0, 40353607]"),
        ("i ** -1", "f64 [-0.0078125, inf, 0.14285714285714285]"),
        ("d ** 0", "f64 [1.0, 1.0, 1.0]"),
        ("a ** -2.0", "f32 [1.0, 0.25, 0.0625]"),
        ("a ** 0.5", "f32 [1.0, 1.4142135, 2.0]"),
        ("2 ** a", "f32 [2.0, 4.0, 16.0]"),
    ]);
}

#[test]
fn remainders_and_quotients_are_pythons() {
    check(&[
        ("i % 5", "i64 [2, 0, 2]"),
        ("i % -5", "i64 [-3, 0, -3]"),
        ("i // 5", "i64 [-26, 0, 1]"),
        ("u % 10", "u64 [0, 7, 5]"),
        ("-a % 1.5", "f32 [0.5, 1.0, 0.5]"),
        ("a // -1.5", "f32 [-1.0, -2.0, -3.0]"),
        ("a % 0", "f32 [NaN, NaN, NaN]"),
        ("1 + 7 % -4 * 2 // 3", "i64 0"),
        ("-7 // 2 ** 2", "i64 -2"),
        ("18446744073709551615 % -10", "i64 -5"),
        ("u8(i % 256)", "u8 [128, 0, 7]"),
        ("i8((w + 128) % 256 - 128)", "i8 [0, 3, -1]"),
    ]);
}

#[test]
fn functions_keep_integers_whole_where_they_can() {
    check(&[
        ("round(u)", "u64 [0, 7, 18446744073709551615]"),
        ("trunc(m)", "bool [true, false, true]"),
        ("sign(i)", "i8 [-1, 0, 1]"),
        ("round(a / 2 + 2)", "f32 [2.0, 3.0, 4.0]"),
        ("log2(w + 1)", "f64 [0.0, 2.0, 16.0]"),
        ("hypot(w == 3, 0)", "f64 [0.0, 1.0, 0.0]"),
        ("copysign(a, i)", "f32 [-1.0, 2.0, 4.0]"),
        ("isnan(d) or isinf(1 / d)", "bool [false, true, true]"),
        ("isfinite(u)", "bool [true, true, true]"),
        ("u8(where(isnan(d), 0, clip(d * 600, 0, 255)))", "u8 [255, 0, 0]"),
        ("sin(f32(1e22))", "f32 -0.7340815"),
        ("sin(1e22)", "f64 -0.8522008497671888"),
        ("f32(expm1(1e-10)) + log1p(f32(1e-10))", "f32 2e-10"),
    ]);
}

#[test]
fn a_function_of_literals_is_a_literal_with_the_bits_of_an_array() {
    let unary = "tan asin acos atan sinh cosh asinh acosh atanh expm1 log1p log2 log10 erf erfc round trunc sign \
        sqrt exp log sin cos tanh sigmoid";
    let unary = unary.split_whitespace().flat_map(|name| [format!("{name}(#0.73))"), format!("{name}(#2.9))")]);
    let binary = ["atan2", "hypot", "logaddexp", "copysign"].map(|name| format!("{name}(#0.73), -2.9)"));
    let others =
        ["#0.73) ** 2.9", "#1.1) ** -7", "#1e22) % 0.73", "abs(exp(#0.73) + 2.9j) / (1 + 3j))"].map(String::from);
    for form in unary.chain(binary).chain(others) {
        let [literal, typed] = ["(", "f64("].map(|opener| form.replace('#', opener));
        assert_eq!(eval(&literal).unwrap(), eval(&typed).unwrap(), "{literal}");
        assert!(eval(&format!("a * ({literal})")).unwrap().starts_with("f32"), "{literal}");
    }
}

#[test]
fn reductions_run_along_axes() {
    check(&[
        ("sum(t, axis=0)", "i64 [5, 7, 9]"),
        ("prod(t, axis=-1)", "i64 [15, 48]"),
        ("max(t, axis=(1, 0))", "i16 6"),
        ("min(t, axis=None, keepdims=True)", "i16 [[1]]"),
        ("mean(t, keepdims=false, axis=(1,),)", "f64 [3.0, 4.0]"),
        ("var(t, axis=0)", "f64 [2.25, 2.25, 2.25]"),
        ("std(f32(t), axis=1, ddof=1)", "f32 [2.0, 2.0]"),
        ("any(t > 5, axis=1)", "bool [false, true]"),
        ("all(t - 2, axis=0)", "bool [true, false, true]"),
        ("argmin(t, axis=1)", "i64 [0, 1]"),
        ("argmax(t)", "i64 5"),
        ("sum(t - max(t, axis=1, keepdims=true), axis=1)", "i64 [-6, -6]"),
        ("softmax(where(a < 3, 1000, -inf))", "f64 [0.5, 0.5, 0.0]"),
        ("sum(softmax(0 * t, axis=0), axis=1)", "f64 [1.5, 1.5]"),
        ("prod(none) + all(none)", "f32 2.0"),
    ]);
}

#[test]
fn logic_choices_reductions_and_names() {
    check(&[
        ("d and 1", "bool [true, false, true]"),
        ("not w", "bool [true, false, false]"),
        ("where(d, a, 0)", "f32 [1.0, 0.0, 4.0]"),
        ("where(m, w, i)", "i32 [0, 0, 65535]"),
        ("clip(i, -1, 5)", "i8 [-1, 0, 5]"),
        ("clip(w, 1, 70000)", "i64 [1, 3, 65535]"),
        ("a / max(a) - min(a / max(a))", "f32 [0.0, 0.25, 0.75]"),
        ("mean(w)", "f64 21846.0"),
        ("sum(none)", "f32 0.0"),
        ("sum(größe * a)", "f64 210.0"),
        ("`a ``b```", "u8 [9]"),
    ]);
}

#[test]
fn an_input_comes_before_a_constant_and_a_bound_formula_can_be_assigned() -> Result<()> {
    let cpu = twinpath::cpu();
    let (pi, mut doubled) = (cpu.upload(&[3_i64, 4])?, cpu.zeros::<i64, _>(2)?.into_any());
    let expr = Formula::parse("pi * 2")?.bind(&cpu, [("pi", pi.as_any())])?;
    assert_eq!((expr.dtype()?, expr.clone().stats()?.sum), (DType::I64, 14.0));
    doubled.assign(expr)?;
    assert_eq!(doubled.to_string(), "[6, 8]");
    Ok(())
}

#[test]
fn mistakes_say_what_to_write() {
    for (text, advice) in [
        (" ", "empty"),
        ("a ^ 2", "`**`"),
        ("m && m", "`and`"),
        ("a = 1", "`==`"),
        ("2a", "`*`"),
        ("a +", "ends where"),
        ("sqrt(a", "never closed"),
        ("a + not m", "parentheses"),
        ("sqtr(a)", "did you mean `sqrt`"),
        ("float32(a)", "did you mean `f32`"),
        ("max(a, 1)", "`maximum(a, b)`"),
        ("max(none)", "no elements"),
        ("a + none", "do not broadcast"),
        ("18446744073709551616", "64 bits"),
        ("2 ** 2 ** 40", "64 bits"),
        ("where(m, u, -1)", "cast"),
        ("u % i", "cast that operand to `u64`"),
        ("w // 0", "`where(b != 0, a // b, 0)`"),
        ("arctan2(a, a)", "`atan2(y, x)`"),
        ("square(w)", "`a ** 2`"),
        ("isnull(d)", "isnan"),
        ("sum(t, 0)", "`axis=0`"),
        ("sum(t, axis=2)", "has no axis 2"),
        ("sum(t, axis=(1, -1))", "twice"),
        ("sum(t, axis=a)", "a whole number"),
        ("sum(t, axis=(0, a))", "a whole number"),
        ("sum(t, axis=0, axis=1)", "twice"),
        ("sum(axis=0, t)", "come last"),
        ("sum(t, ddof=1)", "it takes `axis=` and `keepdims=`"),
        ("sum(t, keepdims=2)", "`true` or `false`"),
        ("where(a = 1, 2, 3)", "`==`"),
        ("sum(t = 1)", "`==`"),
    ] {
        let message = eval(text).unwrap_err().to_string();
        assert!(message.contains(advice), "{text}: {message}");
    }
}

#[test]
fn a_mistake_is_underlined() {
    let shown = |text: &str| eval(text).unwrap_err().to_string();
    assert_eq!(shown("größe + gröse"), "unknown name `gröse`; did you mean `größe`?\n  größe + gröse\n          ^^^^^");
    assert!(shown("高さ ^ 2").ends_with("\n  高さ ^ 2\n       ^"));
    assert!(shown("a +\r\n\ta ^ 2").ends_with("\n  line 2:  a ^ 2\n             ^"));
    let long = shown(&format!("{0}${0}", "a + ".repeat(1000)));
    let columns: Vec<_> = long.lines().skip(1).map(|line| line.chars().position(|c| "$^".contains(c))).collect();
    assert_eq!(columns, [Some(39); 2]);
}

#[test]
fn nesting_and_length_are_limited() {
    let nested = |depth| format!("{}1{}", "(0 or 1 and 0 < 1 + 1 * ".repeat(depth), ")".repeat(depth));
    assert_eq!(eval(&nested(MAX_NESTING)).unwrap(), "bool true");
    assert_eq!(eval(&format!("{}a", "a+".repeat(999))).unwrap(), "f32 [1000.0, 2000.0, 4000.0]");
    assert_eq!(eval(&format!("{}1", "1+".repeat(30_000))).unwrap(), "i64 30001");
    let chains = ["-", "not ", "a**", "abs(", "a+", "a<"].map(|link| link.repeat(10_000) + "a");
    for text in chains.into_iter().chain([nested(MAX_NESTING + 1), "1".repeat(MAX_TEXT_BYTES + 1)]) {
        assert_eq!(eval(&text).unwrap_err().kind(), ErrorKind::TooLarge, "{}", &text[..10]);
    }
}
