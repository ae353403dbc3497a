//! Values of flags that several commands take.

use std::str::FromStr;

/// Values with commas between them.
fn parse_list<T: FromStr>(text: &str) -> Vec<T> {
    text.split(',').map(|value| value.trim().parse().ok()).collect::<Option<_>>().unwrap_or_default()
}

/// Finite numbers, or none.
pub(crate) fn parse_numbers(text: &str) -> Vec<f64> {
    Some(parse_list::<f64>(text)).filter(|numbers| numbers.iter().all(|number| number.is_finite())).unwrap_or_default()
}

/// One value for all axes, or one for each.
pub(crate) fn for_each_axis<T: Copy, const N: usize>(values: &[T]) -> Option<[T; N]> {
    if let [value] = *values { Some([value; N]) } else { values.try_into().ok() }
}

pub(crate) fn parse_spacing(text: &str) -> Result<[f64; 3], &'static str> {
    let spacing = for_each_axis(&parse_numbers(text)).filter(|spacing| spacing.iter().all(|&step| step > 0.0));
    spacing.ok_or("write one positive number, such as 0.5, or Z,Y,X")
}

pub(crate) fn parse_start(text: &str) -> Result<[usize; 3], &'static str> {
    parse_list(text).try_into().map_err(|_| "write three whole numbers from 0 on, as Z,Y,X")
}

pub(crate) fn parse_lengths<const N: usize>(text: &str) -> Result<[usize; N], String> {
    let lengths = for_each_axis(&parse_list(text)).filter(|lengths| !lengths.contains(&0));
    lengths.ok_or_else(|| format!("write a whole number from 1 on, or {N} of them with commas between"))
}
