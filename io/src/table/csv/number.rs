//! Numbers, truth values and nulls as people type them.

use std::io::Write;

/// What is seen in a number, or in any of a column's. The constants below are its bits.
pub(super) type Form = u16;

pub(super) const DIGITS: Form = 1;
pub(super) const NEGATIVE: Form = 1 << 1;
/// A decimal mark.
pub(super) const FRACTION: Form = 1 << 2;
/// Thousands that are grouped by the other mark.
pub(super) const GROUPED: Form = 1 << 3;
/// An exponent, an infinity or NaN.
pub(super) const SCIENTIFIC: Form = 1 << 4;
/// Leading zeros, as in `007`.
pub(super) const PADDED: Form = 1 << 5;
/// A whole number that may well be a code or a telephone number: `+4930`, `123 456`, `12E3`.
pub(super) const CODE_LIKE: Form = 1 << 6;
/// So many digits, or such an exponent, that [`limits`] has more to say.
pub(super) const LONG: Form = 1 << 7;
pub(super) const PAST_I64: Form = 1 << 8;
pub(super) const PAST_U64: Form = 1 << 9;
/// An f64 would change its digits.
pub(super) const INEXACT: Form = 1 << 10;

/// The value depends on which mark is the decimal one.
pub(super) const MARKED: Form = FRACTION | GROUPED;
pub(super) const FLOAT: Form = FRACTION | SCIENTIFIC;

const MINUS_SIGN: &[u8] = "\u{2212}".as_bytes();

/// What groups thousands whatever the decimal mark is.
const SPACERS: [&str; 6] = [" ", "'", "\u{a0}", "\u{202f}", "\u{2009}", "\u{2019}"];

fn digits(text: &[u8]) -> usize {
    text.iter().position(|byte| !byte.is_ascii_digit()).unwrap_or(text.len())
}

/// The form of `value`, if it is a number with this decimal mark.
#[inline(always)]
pub(super) fn form(value: &[u8], mark: u8) -> Option<Form> {
    usual_form(value, mark).or_else(|| any_form(value, mark))
}

/// The same for up to 8 bytes such as `-12.5`, which are looked at as one word. `None` for all else.
#[inline(always)]
fn usual_form(value: &[u8], mark: u8) -> Option<Form> {
    const ONES: u64 = u64::MAX / 0xff;
    let (sign, unsigned) = value.strip_prefix(b"-").map_or((0, value), |rest| (NEGATIVE, rest));
    let len = unsigned.len();
    // Loads that overlap fill the word without a loop.
    let word = match *unsigned {
        [b'1'..=b'9', ..] if len <= 3 => {
            [0, len / 2, len - 1].into_iter().fold(0, |word, at| word | u64::from(unsigned[at]) << (8 * at))
        }
        [b'1'..=b'9', ..] if len <= 8 => {
            let [first, last] =
                [*unsigned.first_chunk()?, *unsigned.last_chunk()?].map(|half| u64::from(u32::from_le_bytes(half)));
            first | last << (8 * (len - 4))
        }
        _ => return None,
    };
    let digits = word ^ (ONES * u64::from(b'0'));
    // The high bit of each byte that is above 9.
    let others = (((digits & (ONES * 0x7f)) + ONES * 0x76) | digits) & ((ONES * 0x80) >> (64 - 8 * len));
    match others.count_ones() {
        0 => Some(sign | DIGITS),
        1 if unsigned[others.trailing_zeros() as usize / 8] == mark => Some(sign | DIGITS | FRACTION),
        _ => None,
    }
}

fn any_form(value: &[u8], mark: u8) -> Option<Form> {
    let (mut form, unsigned) = match value {
        [b'-', b'0'] => (CODE_LIKE, &value[1..]),
        [b'-', rest @ ..] => (NEGATIVE, rest),
        [b'+', rest @ ..] => (CODE_LIKE, rest),
        _ => value.strip_prefix(MINUS_SIGN).map_or((0, value), |rest| (NEGATIVE, rest)),
    };
    let mut count = digits(unsigned);
    let mut rest = &unsigned[count..];
    if count > 1 && unsigned[0] == b'0' {
        form |= PADDED;
    }
    if (1..=3).contains(&count) && rest.len() > 3 && rest[0] != mark && unsigned[0] != b'0' {
        let other = [if mark == b'.' { b',' } else { b'.' }];
        let mut separators = [&other[..]].into_iter().chain(SPACERS.map(str::as_bytes));
        if let Some(separator) = separators.find(|separator| rest.starts_with(separator)) {
            while let Some(group) = rest.strip_prefix(separator) {
                (count, rest) = (count + 3, (digits(group) == 3).then(|| &group[3..])?);
            }
            form |= if separator == other { GROUPED } else { CODE_LIKE };
        }
    }
    if rest.first() == Some(&mark) {
        let decimals = digits(&rest[1..]);
        (form, count, rest) = (form | FRACTION, count + decimals, &rest[1 + decimals..]);
    }
    if count == 0 {
        let is_named = ["inf", "infinity", "nan"].iter().any(|name| unsigned.eq_ignore_ascii_case(name.as_bytes()));
        return is_named.then_some(SCIENTIFIC);
    }
    form |= if count > f64::DIGITS as usize { DIGITS | LONG } else { DIGITS };
    let (exponent, form) = match rest {
        [] => return Some(form),
        [b'e' | b'E', b'+' | b'-', exponent @ ..] => (exponent, form),
        [b'e' | b'E', exponent @ ..] => (exponent, form | CODE_LIKE),
        _ => return None,
    };
    let is_whole = !exponent.is_empty() && digits(exponent) == exponent.len();
    is_whole.then_some(form | SCIENTIFIC | if exponent.len() > 2 { LONG } else { 0 })
}

/// Appends a number that has a [`form`] with `mark`, without its grouping and with `new_mark`.
pub(super) fn push_plain(number: &[u8], mark: u8, new_mark: u8, text: &mut Vec<u8>) {
    if number.starts_with(MINUS_SIGN) {
        text.push(b'-');
    }
    for &byte in number {
        match byte {
            _ if byte == mark => text.push(new_mark),
            b'+' | b'-' | b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' => text.push(byte),
            _ => {}
        }
    }
}

/// Which integer types cannot hold a number of this form, and, if `checks_floats`, whether an f64 cannot.
pub(super) fn limits(number: &[u8], mark: u8, form: Form, checks_floats: bool, scratch: &mut Vec<u8>) -> Form {
    if form & FLOAT != 0 && !checks_floats {
        return 0;
    }
    scratch.clear();
    if mark == b'.' && form & (GROUPED | CODE_LIKE) == 0 && number[0].is_ascii() {
        scratch.extend_from_slice(number);
    } else {
        push_plain(number, mark, b'.', scratch);
    }
    let mut found = 0;
    if form & FLOAT == 0 && lexical_core::parse::<i64>(scratch).is_err() {
        found = PAST_I64 | if lexical_core::parse::<u64>(scratch).is_err() { PAST_U64 } else { 0 };
    }
    found | if checks_floats && !survives_f64(scratch) { INEXACT } else { 0 }
}

/// Whether the nearest f64, printed with as many digits as the number has, gives those digits.
fn survives_f64(plain: &mut Vec<u8>) -> bool {
    fn significant(number: &[u8]) -> impl Iterator<Item = &u8> + Clone {
        let mantissa = number.split(|&byte| byte == b'e' || byte == b'E').next().unwrap_or_default();
        let end = mantissa.iter().rposition(|byte| matches!(byte, b'1'..=b'9')).map_or(0, |last| last + 1);
        mantissa[..end].iter().filter(|byte| byte.is_ascii_digit()).skip_while(|&&digit| digit == b'0')
    }
    let Some(value) = lexical_core::parse::<f64>(plain).ok().filter(|value| value.is_finite()) else { return false };
    let mut shortest = zmij::Buffer::new();
    let shortest = shortest.format_finite(value).as_bytes();
    if plain == shortest || significant(plain).eq(significant(shortest)) {
        return true;
    }
    // No f64 has more digits.
    let (len, decimals) = (plain.len(), significant(plain).count().clamp(1, 767) - 1);
    write!(plain, "{value:.decimals$e}").expect("a vector takes any bytes");
    significant(&plain[..len]).eq(significant(&plain[len..]))
}

/// The value of a number that has a [`form`] with `mark`.
#[inline]
pub(super) fn parse<T: lexical_core::FromLexical>(number: &[u8], mark: u8, scratch: &mut Vec<u8>) -> Option<T> {
    if mark == b'.'
        && let Ok(value) = lexical_core::parse(number)
    {
        return Some(value);
    }
    scratch.clear();
    push_plain(number, mark, b'.', scratch);
    // An unsigned type takes no minus, even before a zero.
    lexical_core::parse(scratch).ok().or_else(|| (scratch == b"-0").then(|| lexical_core::parse(b"0").ok())?)
}

pub(super) fn truth(value: &[u8]) -> Option<bool> {
    [(true, "true"), (false, "false")]
        .into_iter()
        .find_map(|(truth, word)| value.eq_ignore_ascii_case(word.as_bytes()).then_some(truth))
}

/// Whether this is how some common program writes a missing value.
pub(super) fn is_usual_null(value: &[u8]) -> bool {
    const WORDS: [&str; 10] = ["NA", "N/A", "N.A.", "#N/A", "#NA", "<NA>", "NULL", "None", "nil", "\\N"];
    WORDS.iter().any(|word| value.eq_ignore_ascii_case(word.as_bytes()))
}

/// With either mark, and with digits.
#[inline]
pub(super) fn is_number(value: &[u8]) -> bool {
    [b'.', b','].into_iter().any(|mark| form(value, mark).is_some_and(|form| form & DIGITS != 0))
}

/// Infinities and NaN too.
pub(super) fn is_any_number(value: &[u8]) -> bool {
    form(value, b'.').or_else(|| form(value, b',')).is_some()
}

/// Whether no column of numbers could hold it.
pub(super) fn is_word(value: &[u8]) -> bool {
    !value.is_empty() && !is_any_number(value) && !is_usual_null(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_short_way_agrees_with_the_long_one() {
        let mut taken = 0;
        for number in
            ["7", "12", "123", "1234", "12345", "-123456", "1234567", "12345678", "123456789", "1.5", "-1,234.5"]
        {
            for (at, byte) in (0..number.len()).flat_map(|at| (0..=u8::MAX).map(move |byte| (at, byte))) {
                let mut value = number.as_bytes().to_vec();
                value[at] = byte;
                for mark in [b'.', b','] {
                    assert_eq!(form(&value, mark), any_form(&value, mark), "{}", value.escape_ascii());
                    taken += usize::from(usual_form(&value, mark).is_some());
                }
            }
        }
        assert!(taken > 500);
    }
}
