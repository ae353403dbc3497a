//! Counting one text in every way.

use std::io::Read;

use twinpath_core::{CountOptions, KeywordCounter, Keywords, Result, s};

use super::naive::Rule;
use crate::check::{Context, Outcome};

/// The counts, then the invalid bytes. The counter starts from zero again.
pub(super) fn take(counter: &mut KeywordCounter) -> Result<Vec<u64>> {
    let counts = counter.counts()?;
    counter.reset()?;
    Ok(counts.iter().copied().chain([counts.invalid_bytes()]).collect())
}

/// Counts the text from host memory, from a reader, and on the device at an odd address.
pub(super) fn expect_counts(
    cx: &Context,
    keywords: &Keywords,
    options: &CountOptions,
    text: &[u8],
    expected: &[u64],
) -> Outcome {
    cx.expect(format_args!("the counts by three ways with {options:?}"), &expected.repeat(3), |device| {
        let mut counter = device.keyword_counter(keywords, options)?;
        counter.add(text)?;
        let from_memory = take(&mut counter)?;
        let (start, rest) = text.split_at(text.len() / 3);
        counter.add_reader(start.chain(rest))?;
        let from_reader = take(&mut counter)?;
        // Letters stand on both sides, to be noticed if they are read.
        let before = 1 + text.len() % 17;
        let padded = device.upload(&[&b"a".repeat(before), text, b"aaaa"].concat())?;
        counter.add_array(&padded.slice(s![before..before + text.len()])?)?;
        Ok([from_memory, from_reader, take(&mut counter)?].concat())
    })
}

pub(super) fn expect_naive(
    cx: &Context,
    rule: Rule,
    keywords: &[impl AsRef<str>],
    options: CountOptions,
    text: &[u8],
) -> Outcome {
    let options = rule.width.into_iter().fold(options, CountOptions::width);
    expect_counts(cx, &Keywords::new(keywords, &rule.word_rule())?, &options, text, &rule.count(keywords, text))
}
