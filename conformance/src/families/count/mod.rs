//! Keyword counts.

mod counting;
mod naive;
mod phrases;

use std::io::{self, Read};
use std::ops::ControlFlow;

use proptest::prelude::*;
use proptest::sample::select;
use twinpath_core::{CountOptions, Device, ErrorKind, Keywords, Result, WordRule};

use self::counting::{expect_counts, expect_naive, take};
use self::naive::Rule;
use crate::check::{Checklist, Context, Fault, Outcome};

pub(super) fn plan(plan: &mut Checklist) {
    plan.add("chunk borders", chunk_borders);
    plan.add("known counts", known_counts);
    plan.add("random Unicode", |cx| random_text(cx, unicode_piece(), Just(None)));
    plan.add("random bytes", |cx| random_text(cx, byte_piece(), Just(None)));
    plan.add("random slots", |cx| {
        random_text(cx, byte_piece(), prop_oneof![1..70_usize, Just(32), 900..5000_usize].prop_map(Some))
    });
    plan.add("every length at every place", lengths_and_places);
    plan.add("every character", |cx| characters(cx, ('\0'..'\u{3000}').chain('\u{a640}'..'\u{ac00}')));
    plan.add("many keywords", |cx| many_keywords(cx, 30_000));
    phrases::plan(plan);
    plan.add("several readers", several_readers);
    plan.add("a call that fails", failures);
    plan.add_large("every character of every plane", 1 << 28, |cx| characters(cx, '\0'..=char::MAX));
    plan.add_large("a million keywords", 1 << 28, |cx| many_keywords(cx, 1_000_000));
    plan.add_large("a count past 32 bits", 9 << 30, past_32_bits);
}

fn chunk_borders(cx: &Context) -> Outcome {
    let keywords = Keywords::new(["cat", "cats", "con", "café"], &WordRule::new())?;
    for (size, streams) in (1..=30).flat_map(|size| [1, 2, 4].map(|streams| (size, streams))) {
        let options = CountOptions::new().chunk_size(size).streams(streams);
        expect_counts(cx, &keywords, &options, "cat concat cat, cats café CAT".as_bytes(), &[3, 1, 0, 1, 0])?;
    }
    Ok(())
}

fn known_counts(cx: &Context) -> Outcome {
    let plain = Rule::default();
    let exact = Rule { at_whitespace: true, case_sensitive: true, ..plain };
    let cases: [(Rule, &str, &[u8], &[u64]); 10] = [
        (plain, "école οδος straße", "ÉCOLE école ΟΔΟΣ οδος STRASSE Straße".as_bytes(), &[2, 2, 1, 0]),
        (plain, "cat dog", b"\xef\xbb\xbfCat dog\r\ncat\r\ndog", &[2, 2, 0]),
        (plain, "cat", b"", &[0, 0]),
        (plain, "cat Cat cat", b"cat\xffcat \xc3cat\xe2\x80", &[3, 3, 3, 4]),
        (plain, "café cafe\u{301} cafe", "café CAFE\u{301} cafe".as_bytes(), &[2, 2, 1, 0]),
        (plain, "kiss ß ᾳ", "\u{212a}iſſ KISS ẞ ss αι α\u{345} ᾼ".as_bytes(), &[2, 1, 2, 0]),
        (Rule { word_chars: "'-", ..plain }, "don't don x-ray", b"Don't don x-ray x ray", &[1, 1, 1, 0]),
        (exact, "cat cat, Cat", "\u{feff}cat cat,\u{a0}Cat\tcat cat\0".as_bytes(), &[3, 1, 1, 0]),
        (Rule { width: Some(4), ..plain }, "cat cats a", b"cat\0catsCATSa,a\0\0\0\0\0", &[1, 2, 2, 0]),
        (Rule { width: Some(4), ..exact }, "cat cats a,a", b"cat\0catsCATSa,a\0", &[1, 1, 1, 0]),
    ];
    for (rule, keywords, text, expected) in cases {
        let options = rule.width.into_iter().fold(CountOptions::new(), CountOptions::width);
        expect_counts(cx, &Keywords::new(keywords.split(' '), &rule.word_rule())?, &options, text, expected)?;
    }
    Ok(())
}

fn unicode_piece() -> BoxedStrategy<Vec<u8>> {
    const LETTERS: &[&str] = &[
        "a",
        "A",
        "z",
        "Z",
        "k",
        "s",
        "_",
        "7",
        "é",
        "É",
        "e\u{301}",
        "ß",
        "σ",
        "ς",
        "Σ",
        "я",
        "Я",
        "中",
        "国",
        "𠀀",
        "の",
        "ー",
        "ก",
        "ａ",
        "Ａ",
        "𐐀",
        "𐐨",
        "İ",
        "ı",
        "한",
        "abcdefg",
        "ЖУРНАЛ",
    ];
    const SHRINKING: &[&str] = &["ſ", "\u{212a}", "ẞ", "ⱥ", "\u{2126}"];
    const OTHERS: &[&str] =
        &[" ", " ", " ", "\n", "\r\n", "\0", "'", "-", "@", "[", "`", "{", "’", "\u{a0}", "\u{feff}", "😀"];
    let piece = prop_oneof![
        400 => select(LETTERS).prop_map(String::from),
        300 => select(OTHERS).prop_map(String::from),
        1 => select(SHRINKING).prop_map(String::from),
        10 => (select(LETTERS), 1..40_usize).prop_map(|(letter, times)| letter.repeat(times)),
        20 => any::<char>().prop_map(String::from),
    ];
    piece.prop_map(String::into_bytes).boxed()
}

fn byte_piece() -> BoxedStrategy<Vec<u8>> {
    // Overlong forms, a surrogate, a code past the last, and characters cut short.
    const MALFORMED: &[&[u8]] = &[
        b"\xc1\xa1",
        b"\xe0\x83\xa9",
        b"\xf0\x84\xb8\xad",
        b"\xed\xa0\x80",
        b"\xf4\x90\x80\x80",
        b"\xc3",
        b"\xe4\xb8",
        b"\xf0\x90\x90",
        b"\xf8\x88\x80\x80\x80",
    ];
    let bytes = prop::collection::vec(any::<u8>(), 1..5);
    prop_oneof![6 => unicode_piece(), 2 => bytes, 1 => select(MALFORMED).prop_map(<[u8]>::to_vec)].boxed()
}

fn random_text(cx: &Context, piece: BoxedStrategy<Vec<u8>>, width: impl Strategy<Value = Option<usize>>) -> Outcome {
    let rule = (any::<[bool; 2]>(), select(&["", "", "'-", "’😀 "][..]), width).prop_map(
        |([at_whitespace, case_sensitive], word_chars, width)| Rule {
            at_whitespace,
            case_sensitive,
            word_chars,
            width,
        },
    );
    let text = prop::collection::vec(piece, 0..2500).prop_map(|pieces| pieces.concat());
    let flow = (prop_oneof![20..200_usize, 900..9000_usize], 1..5_usize);
    let cases = if cx.compiles() { 60 } else { 4 };
    cx.for_all(
        cases,
        (rule, text, flow, select(&[4, 16, 28, 60, 1024][..]), any::<bool>()),
        |(rule, text, (size, streams), longest, has_phrases)| {
            let mut text = text.clone();
            text.resize(text.len().next_multiple_of(rule.width.unwrap_or(1)), 0);
            let words = rule.runs(&text).flat_map(|run| run.split(|character| !rule.is_in_words(character))).step_by(3);
            // Stretches of one to six characters, from anywhere.
            let stretches = rule.runs(&text).filter(|_| *has_phrases).flat_map(|run| {
                let starts = run.char_indices().map(|(at, _)| &run[at..]).step_by(11);
                starts.map(|rest| &rest[..rest.char_indices().nth(1 + rest.len() % 6).map_or(rest.len(), |(at, _)| at)])
            });
            // With near misses: the same without their last character.
            let found = words.chain(stretches).filter(|word| word.len() <= *longest && !word.contains('\0'));
            let near_misses =
                found.flat_map(|word| [word, &word[..word.char_indices().last().map_or(0, |(at, _)| at)]]);
            let keywords: Vec<_> = near_misses.filter(|word| !rule.trim(word).is_empty()).chain(["a"]).collect();
            expect_naive(cx, *rule, &keywords, CountOptions::new().chunk_size(*size).streams(*streams), &text)
        },
    )
}

/// Words on both sides of every length at which a backend changes its method, drifting across its tiles.
fn lengths_and_places(cx: &Context) -> Outcome {
    let mut noise = cx.noise();
    for (letter, capital) in [("x", "X"), ("я", "Я"), ("𐐨", "𐐀"), ("k", "\u{212a}")] {
        let mut text = String::new();
        for _ in 0..3000 {
            let len = noise.bits() as usize % 70 / letter.len();
            text += ["y", ""][noise.bits() as usize % 2];
            text += &format!("{}{capital} ", letter.repeat(len));
        }
        text += &format!("{0} {0}{capital} {1}", capital.repeat(1024 / letter.len()), letter.repeat(20_000));
        for longest in [16, 28, 29, 60, 61, 1024] {
            let lengths = (1..=longest / letter.len()).filter(|&len| len < 70 || len * letter.len() == longest);
            let keywords: Vec<_> = lengths.map(|len| letter.repeat(len)).collect();
            expect_naive(cx, Rule::default(), &keywords, CountOptions::new().chunk_size(5001), text.as_bytes())?;
        }
    }
    Ok(())
}

fn characters(cx: &Context, all: impl Iterator<Item = char> + Clone) -> Outcome {
    let text: String = all.clone().flat_map(|character| [character, '\n']).collect();
    for rule in [Rule::default(), Rule { at_whitespace: true, ..Rule::default() }] {
        let keywords: Vec<_> =
            all.clone().skip(1).map(String::from).filter(|word| !rule.trim(word).is_empty()).collect();
        expect_naive(cx, rule, &keywords, CountOptions::new(), text.as_bytes())?;
    }
    Ok(())
}

/// More keywords than a backend keeps close, half of them with a long common start, among as many near misses.
fn many_keywords(cx: &Context, count: usize) -> Outcome {
    let word = |index: usize| format!("{}{index}", ["w", "a_long_common_beginning_"][index % 2]);
    let (mut noise, mut expected, mut text) = (cx.noise(), vec![0; count + 1], String::new());
    for turn in 0..6 * count {
        let index = noise.bits() as usize % if turn % 3 == 0 { 4 } else { 2 * count };
        expected[..count].get_mut(index).into_iter().for_each(|count| *count += 1);
        text += &word(index);
        text.push(' ');
    }
    let keywords = Keywords::new((0..count).map(word), &WordRule::new())?;
    expect_counts(cx, &keywords, &CountOptions::new(), text.as_bytes(), &expected)
}

/// More readers than threads. Each ends inside what would be a longer word, if the next were joined to it.
fn several_readers(cx: &Context) -> Outcome {
    let keywords = Keywords::new(["cat", "café"], &WordRule::new())?;
    let texts = Vec::from_iter((0..20).map(|words| format!("{}cat", "Café concat ".repeat(words))));
    for (size, streams) in [(7, 1), (7, 2), (30, 5), (1000, 40)] {
        cx.expect(format_args!("the counts of 20 readers in {streams} streams"), &[20, 190, 0, 2530], |device| {
            let mut counter =
                device.keyword_counter(&keywords, &CountOptions::new().chunk_size(size).streams(streams))?;
            let mut reported = 0;
            counter.add_readers_with_progress(texts.iter().map(String::as_bytes), |bytes| {
                reported += bytes;
                ControlFlow::Continue(())
            })?;
            Ok([take(&mut counter)?, vec![reported]].concat())
        })?;
    }
    Ok(())
}

struct Broken;

impl Read for Broken {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        Err(io::ErrorKind::TimedOut.into())
    }
}

/// Each fails after chunks have been counted, and must leave the counts of the calls around it.
fn failures(cx: &Context) -> Outcome {
    let (keywords, text) = (Keywords::new(["cat"], &WordRule::new())?, b"cat\0".repeat(5000));
    let attempts = |device: &Device, streams| -> Result<_> {
        let mut counter =
            device.keyword_counter(&keywords, &CountOptions::new().width(4).chunk_size(999).streams(streams))?;
        counter.add(&text)?;
        let mut done = 0;
        let impatient = |bytes| {
            done += bytes;
            if done < 10_000 { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        };
        let results = [
            counter.add_reader(text.chain(Broken)),
            counter.add_reader(text.chain(&b"cat"[..])),
            counter.add_with_progress(&text, impatient),
            counter.add_readers([text.chain(Broken), text.chain(Broken)]),
            counter.add_readers([&text[..], &text[1..], &text[..]]),
            counter.add_readers_with_progress([io::repeat(0), io::repeat(0)], |_| ControlFlow::Break(())),
        ];
        counter.add(&text)?;
        Ok((results.map(|result| result.err().map(|error| error.kind())), take(&mut counter)?))
    };
    for streams in [1, 3] {
        let (kinds, counts) = attempts(cx.device(), streams)?;
        if kinds[..] != [ErrorKind::Io, ErrorKind::Shape, ErrorKind::Interrupted].map(Some).repeat(2) {
            return Err(Fault(format!("with {streams} streams the errors were {kinds:?}")));
        }
        cx.same("the counts", &counts, &[10_000, 0])?;
    }
    Ok(())
}

fn past_32_bits(cx: &Context) -> Outcome {
    const WORDS: usize = (1 << 32) + 5;
    let (device, keywords) = (cx.device(), Keywords::new(["a", "b"], &WordRule::new())?);
    let mut text = device.upload(b"a ")?.broadcast((WORDS, 2))?.to_array()?;
    text.row_mut(WORDS - 1)?.upload_from(b" b")?;
    let mut counter = device.keyword_counter(&keywords, &CountOptions::new())?;
    counter.add_array(&text)?;
    cx.same("the counts", &take(&mut counter)?, &[WORDS as u64 - 1, 1, 0])
}
