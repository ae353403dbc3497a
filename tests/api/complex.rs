//! Complex numbers as a program meets them.

use twinpath::{Complex, ErrorKind, Formula, Result};

#[test]
fn real_and_complex_operands_mix() -> Result<()> {
    let cpu = twinpath::cpu();
    let (z, x) = (cpu.upload(&[Complex::new(3.0_f32, 4.0), Complex::new(0.0, -2.0)])?, cpu.upload(&[2.0_f32, 0.5])?);
    assert_eq!((2.0 * &z - 1.0).eval()?.to_string(), "[5.0+8.0j, -1.0-4.0j]");
    assert_eq!((Complex::<f32>::I * &z / x.to_complex()).eval()?.to_string(), "[-2.0+1.5j, 4.0+0.0j]");
    assert_eq!(format!("{:.2}", z.to_array()?), "[3.00+4.00j, 0.00-2.00j]");
    assert_eq!((z.to_array()? / 2.0).abs().max()?.item()?, 2.5);
    assert_eq!(z.conj().dot(&z)?.item()?, Complex::new(29.0, 0.0));
    assert_eq!(x.to_complex().imag().sum()?.item()?, 0.0);
    assert_eq!(z.stats().unwrap_err().kind(), ErrorKind::Type);
    assert_eq!(z.cast::<f32>().eval().unwrap_err().kind(), ErrorKind::Type);
    assert_eq!(z.as_any().matvec(x.as_any()).unwrap_err().kind(), ErrorKind::Shape);
    assert_eq!(z.reshape((1, 2))?.matvec(&z).unwrap_err().kind(), ErrorKind::Type);
    Ok(())
}

#[test]
fn text_takes_complex_numbers() -> Result<()> {
    let cpu = twinpath::cpu();
    let (z, n, d) = (cpu.upload(&[Complex::new(3.0_f32, 4.0)])?, cpu.upload(&[2_i16])?, cpu.upload(&[0.5_f64])?);
    let eval = |text| Formula::parse(text)?.eval(&cpu, [("z", z.as_any()), ("n", n.as_any()), ("d", d.as_any())]);
    for (text, dtype, value) in [
        ("z * (2 - 1j)", "cf32", "[10.0+5.0j]"),
        ("z / n + 1", "cf32", "[2.5+2.0j]"),
        ("z * d", "cf64", "[1.5+2.0j]"),
        ("n * 1j", "cf64", "[0.0+2.0j]"),
        ("f16(n) + .5j", "cf32", "[2.0+0.5j]"),
        ("z ** 2 - z ** 0.5", "cf32", "[-9.0+23.0j]"),
        ("z * inf", "cf32", "[inf+infj]"),
        ("abs(z) + real(z) * imag(conj(z))", "f32", "[-7.0]"),
        ("real(n) + imag(n) + conj(n)", "i64", "[4]"),
        ("complex(n, d)", "cf64", "[2.0+0.5j]"),
        ("where(z == 3 + 4j, z, 0)", "cf32", "[3.0+4.0j]"),
        ("z != 3 and z", "bool", "[true]"),
        ("sum(z) + mean(cf32(n))", "cf32", "5.0+4.0j"),
        ("abs(complex(3, 4)) * 1j / (1 + 2j)", "cf64", "2.0+1.0j"),
    ] {
        let result = eval(text)?;
        assert_eq!((result.dtype().name(), result.to_string().as_str()), (dtype, value), "{text}");
    }
    for text in
        ["z < 1", "1j < 2", "min(z)", "maximum(z, 0)", "minimum(1j, 2)", "f32(z)", "f64(1j)", "floor(z)", "z % 2"]
    {
        let error = eval(text).unwrap_err();
        assert!(error.kind() == ErrorKind::Type && error.to_string().contains("`abs`"), "{text}: {error:?}");
    }
    Ok(())
}
