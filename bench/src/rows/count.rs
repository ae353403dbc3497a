//! Keyword counts. The real text is every `text/*.txt` under `TWINPATH_DATA`, repeated.

use std::cell::LazyCell;
use std::collections::HashMap;
use std::path::Path;
use std::{env, fs};

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};
use rayon::prelude::*;
use twinpath::io::TextFiles;
use twinpath::{CountOptions, KeywordCounter, Keywords, WordRule};

use crate::harness::{Bench, Contender, Outcome, check};

const ENGLISH: &str = "alice_en";

pub(super) fn run(bench: &Bench) -> Outcome {
    let books = books()?;
    for (name, book) in &books {
        let row = if name == ENGLISH { "count/english".to_owned() } else { format!("count/{name}") };
        resident(bench, &row, || Corpus::new(bench, book, 1000))?;
    }
    if let Some((_, english)) = books.iter().find(|(name, _)| name == ENGLISH) {
        resident(bench, "count/100k-keywords", || Corpus::new(bench, english, 100_000))?;
        resident(bench, "count/greek-letters", || Corpus::new(bench, &in_greek_letters(english), 1000))?;
        resident(bench, "count/phrases", || Corpus::new(bench, english, 667).with_pairs(english, 333))?;
        if bench.is_gpu() { streamed(bench, english) } else { beside_peers(bench, english) }?;
        from_a_file(bench, english)?;
    } else if bench.wants("count/english") {
        eprintln!("no rows on English: TWINPATH_DATA has no text/{ENGLISH}.txt");
    }
    resident(bench, "count/chinese", || Corpus::in_chinese(bench))?;
    building(bench)?;
    resident(bench, "count/one-word", || Corpus::new(bench, "the ", 1000))?;
    resident(bench, "count/zipf-1k", || Corpus::new(bench, &zipf_text(), 1000))?;
    resident(bench, "count/zipf-100k", || Corpus::new(bench, &zipf_text(), 100_000))
}

fn books() -> Outcome<Vec<(String, String)>> {
    let Some(data) = env::var_os("TWINPATH_DATA").filter(|folder| !folder.is_empty()) else { return Ok(Vec::new()) };
    let mut books = Vec::new();
    for entry in fs::read_dir(Path::new(&data).join("text"))? {
        let path = entry?.path();
        if let Some(name) = path.file_name().and_then(|name| name.to_str()?.strip_suffix(".txt")) {
            books.push((name.to_owned(), fs::read_to_string(&path)? + "\n"));
        }
    }
    books.sort();
    Ok(books)
}

/// Every letter then takes two bytes, as in Greek or Russian.
fn in_greek_letters(text: &str) -> String {
    let letters: Vec<_> = "αβψδεφγηιξκλμνοπϙρστθωϝχυζ".chars().collect();
    let replace = |letter: char| match letter {
        'a'..='z' => letters[letter as usize - 'a' as usize],
        'A'..='Z' => letters[letter as usize - 'A' as usize].to_uppercase().next().unwrap_or(letter),
        other => other,
    };
    text.chars().map(replace).collect()
}

/// Words drawn from a million by Zipf's law, so that a large set of keywords is in use all over.
pub(crate) fn zipf_text() -> String {
    (0..4_000_000).map(|index| zipf_word(zipf_rank(index, 1e6)) + " ").collect()
}

/// From 1 to `most`.
fn zipf_rank(index: u64, most: f64) -> usize {
    most.powf((index.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 11) as f64 / (1_u64 << 53) as f64) as usize
}

/// The word of this rank, from 1.
pub(crate) fn zipf_word(rank: usize) -> String {
    format!("{rank:x}{}", &"word"[..rank % 5])
}

/// A sample repeated, its most frequent words, and their counts.
struct Corpus {
    text: Vec<u8>,
    repeats: usize,
    keywords: Vec<String>,
    expected: Vec<u64>,
}

impl Corpus {
    fn new(bench: &Bench, sample: &str, keywords: usize) -> Self {
        let words = sample.split(|character| !is_in_words(character)).filter(|word| !word.is_empty());
        Self::repeating(bench, sample).with_most_frequent(words.map(str::to_owned), keywords)
    }

    fn repeating(bench: &Bench, sample: &str) -> Self {
        let repeats = (if bench.is_gpu() { 1 << 30 } else { 1 << 26 } / sample.len()).max(1);
        let mut text = vec![0; repeats * sample.len()];
        text.par_chunks_mut(sample.len()).for_each(|copy| copy.copy_from_slice(sample.as_bytes()));
        Self { text, repeats, keywords: Vec::new(), expected: Vec::new() }
    }

    /// With the most frequent pairs of words that only white space parts.
    fn with_pairs(self, sample: &str, pairs: usize) -> Self {
        let pieces = Vec::from_iter(sample.split_whitespace());
        let pair = |two: &[&str]| {
            let first = two[0].rsplit(|character| !is_in_words(character)).next()?;
            let second = two[1].split(|character| !is_in_words(character)).next()?;
            (!first.is_empty() && !second.is_empty()).then(|| format!("{first} {second}"))
        };
        self.with_most_frequent(pieces.windows(2).filter_map(pair), pairs)
    }

    /// Made-up words of two to four characters, which are drawn from 3,000 by Zipf's law, as the words are.
    fn in_chinese(bench: &Bench) -> Self {
        let character = |index: u64| char::from_u32(0x4e00 + 7 * zipf_rank(index * index, 3000.0) as u32);
        let word =
            |rank: u64| (0..2 + rank % 5 / 3 + rank % 7 / 6).filter_map(move |place| character(4 * rank + place));
        let clause =
            |index: u64| (0..5).flat_map(move |place| word(zipf_rank(5 * index + place, 5e4) as u64)).chain(['，']);
        let sample = Vec::from_iter((0..20_000).flat_map(clause));
        let runs = (2..=4).flat_map(|len| sample.windows(len)).filter(|run| !run.contains(&'，'));
        Self::repeating(bench, &String::from_iter(&sample)).with_most_frequent(runs.map(String::from_iter), 1000)
    }

    /// Adds keywords from all that one sample holds.
    fn with_most_frequent(mut self, found: impl Iterator<Item = String>, keywords: usize) -> Self {
        let mut counts = HashMap::<String, u64>::new();
        found.for_each(|word| *counts.entry(word.to_lowercase().replace('ς', "σ")).or_default() += self.repeats as u64);
        let mut counts = Vec::from_iter(counts);
        counts.sort_by(|a, b| b.1.cmp(&a.1).then_with(|| a.0.cmp(&b.0)));
        let absent = (0..).map(|index| (format!("absent{index}"), 0));
        for (keyword, count) in counts.into_iter().chain(absent).take(keywords) {
            self.keywords.push(keyword);
            self.expected.push(count);
        }
        self
    }

    /// A counter on which `add` has given the right counts.
    fn counter(
        &self,
        bench: &Bench,
        options: &CountOptions,
        add: impl Fn(&mut KeywordCounter) -> twinpath::Result<()>,
    ) -> Outcome<KeywordCounter> {
        let mut counter = bench.device.keyword_counter(&Keywords::new(&self.keywords, &WordRule::new())?, options)?;
        add(&mut counter)?;
        check("count", &counter.counts()?, |index| self.expected[index])?;
        Ok(counter)
    }
}

fn is_in_words(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// Text that is on the device already.
fn resident(bench: &Bench, row: &str, corpus: impl Fn() -> Corpus) -> Outcome {
    if !bench.wants(row) {
        return Ok(());
    }
    let corpus = corpus();
    let text = bench.device.borrow(&corpus.text)?;
    let mut counter = corpus.counter(bench, &CountOptions::new(), |counter| counter.add_array(&text))?;
    bench.time(row, text.len(), &mut [("twinpath", &mut || counter.add_array(&text))])
}

/// Compiling a set of keywords, which is work for the host.
fn building(bench: &Bench) -> Outcome {
    for (row, count) in [("count/build-100k", 100_000), ("count/build-1m", 1_000_000)] {
        if bench.wants(row) && !bench.is_gpu() {
            let words = Vec::from_iter((1..=count).map(zipf_word));
            let build = || Keywords::new(&words, &WordRule::new());
            check(row, &bench.device.count_keywords(&build()?, words.join(" "))?, |_| 1)?;
            bench.time_ours(row, 0, build)?;
        }
    }
    Ok(())
}

/// Text in ordinary host memory beside a plain upload of it, and the overlap beside one stream.
fn streamed(bench: &Bench, english: &str) -> Outcome {
    let corpus = LazyCell::new(|| Corpus::new(bench, english, 1000));
    for row in ["count/host", "count/overlap"] {
        if !bench.wants(row) {
            continue;
        }
        let counter = |options| corpus.counter(bench, &options, |counter| counter.add(&corpus.text));
        let (mut overlapped, mut serial) = (counter(CountOptions::new())?, counter(CountOptions::new().streams(1))?);
        let (text, mut array) = (&corpus.text, bench.device.upload(&corpus.text)?);
        let peer: Contender<'_> = match row {
            "count/host" => ("upload", &mut || array.upload_from(text)),
            _ => ("one stream", &mut || serial.add(text)),
        };
        bench.time(row, text.len(), &mut [("twinpath", &mut || overlapped.add(text)), peer])?;
    }
    Ok(())
}

/// What the command does, on a file that the system has cached.
fn from_a_file(bench: &Bench, english: &str) -> Outcome {
    let row = "count/file";
    if !bench.wants(row) {
        return Ok(());
    }
    let (corpus, file) = (Corpus::new(bench, english, 1000), tempfile::NamedTempFile::new()?);
    fs::write(&file, &corpus.text)?;
    let add = |counter: &mut KeywordCounter, threads| counter.add_readers(TextFiles::open([&file])?.readers(threads));
    let threads = rayon::current_num_threads();
    let counter = |threads| corpus.counter(bench, &CountOptions::new(), |counter| add(counter, threads));
    let (mut shared, mut single) = (counter(threads)?, counter(1)?);
    let contenders: &mut [Contender<'_>] =
        &mut [("twinpath", &mut || add(&mut shared, threads)), ("one reader", &mut || add(&mut single, 1))];
    // On the CPU the peer is Polars.
    bench.time(row, corpus.text.len(), &mut contenders[..1 + usize::from(bench.is_gpu())])
}

/// A row for each peer, since each has a target of its own. `peers/count.py` adds Polars.
fn beside_peers(bench: &Bench, english: &str) -> Outcome {
    resident(bench, "count/beside-polars", || Corpus::new(bench, english, 1000))?;
    let row = "count/beside-aho-corasick";
    if !bench.wants(row) {
        return Ok(());
    }
    let corpus = Corpus::new(bench, english, 1000);
    let mut counter = corpus.counter(bench, &CountOptions::new(), |counter| counter.add(&corpus.text))?;
    let mut builder = AhoCorasick::builder();
    builder.ascii_case_insensitive(true).match_kind(MatchKind::LeftmostLongest).kind(Some(AhoCorasickKind::DFA));
    let automaton = builder.build(&corpus.keywords)?;
    let count_copy = |text: &[u8]| {
        let is_letter = |at: usize| text.get(at).is_some_and(|&byte| byte.is_ascii_alphanumeric() || byte == b'_');
        let mut counts = vec![0_u64; corpus.keywords.len()];
        for found in automaton.find_iter(text) {
            counts[found.pattern()] += u64::from(!is_letter(found.start().wrapping_sub(1)) && !is_letter(found.end()));
        }
        counts
    };
    let sum = |a: Vec<u64>, b: Vec<u64>| a.iter().zip(b).map(|(a, b)| a + b).collect();
    let peer = || corpus.text.par_chunks(english.len()).map(count_copy).reduce_with(sum).unwrap_or_default();
    check("aho-corasick", &peer(), |index| corpus.expected[index])?;
    let mut run_peer = || {
        std::hint::black_box(peer());
        Ok(())
    };
    let contenders: &mut [Contender<'_>] =
        &mut [("twinpath", &mut || counter.add(&corpus.text)), ("aho-corasick", &mut run_peer)];
    bench.time(row, corpus.text.len(), contenders)
}
