//! `twinpath count`

use std::fmt::Write;
use std::num::NonZeroUsize;
use std::ops::ControlFlow;
use std::path::PathBuf;

use serde_json::Value;
use twinpath::io::{Encoding, TextFiles, drop_repeats, read_keywords};
use twinpath::limits::{MAX_CHUNK_BYTES, MAX_STREAMS};
use twinpath::{Backend, CountOptions, Device, Keywords, Split, WordRule};
use unicode_width::UnicodeWidthStr;

use crate::choice;
use crate::failure::{Failure, Outcome};
use crate::output::print;
use crate::progress::Progress;
use crate::session::Session;

/// Count how often each word or phrase occurs in text
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("list").required(true).multiple(true))]
pub(crate) struct Count {
    /// Files or folders, plain, gzip or zstd; - is standard input [default: -]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The keywords, with commas between them
    #[arg(short, long, group = "list", value_name = "WORD,WORD…")]
    keywords: Vec<String>,
    /// A file with one keyword on each line
    #[arg(short, long, group = "list")]
    file: Vec<PathBuf>,
    /// Tell upper case from lower
    #[arg(long)]
    case_sensitive: bool,
    /// Where text is cut into words
    #[arg(long, value_enum, default_value_t = SplitAt::Words)]
    split: SplitAt,
    /// Further characters that belong to words, such as "'-"
    #[arg(long, value_name = "CHARS", allow_hyphen_values = true)]
    word_chars: Option<String>,
    /// Take the input as NUL-padded slots of N bytes of UTF-8
    #[arg(long, value_name = "N")]
    width: Option<NonZeroUsize>,
    /// The encoding of files without a byte order mark, such as latin1 or shift_jis. Naming utf-8 lets invalid bytes
    /// and NULs end words, where they would stop the count
    #[arg(long, value_name = "NAME")]
    encoding: Option<Encoding>,
    /// The encoding of the lists of keywords, if it is not that of the text
    #[arg(long, value_name = "NAME")]
    list_encoding: Option<Encoding>,
    /// The chunks that may be on their way at once; 1 overlaps nothing
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=MAX_STREAMS as i64))]
    streams: Option<u16>,
    /// The size of a chunk, such as 8MiB
    #[arg(long, value_name = "SIZE", value_parser = parse_chunk_size)]
    chunk_size: Option<usize>,
    /// Print a JSON object
    #[arg(long, conflicts_with = "chart")]
    json: bool,
    /// Draw a bar for each keyword
    #[arg(long)]
    chart: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum SplitAt {
    /// At everything but letters, digits, marks and _, and between the characters of Chinese, Japanese, Thai and the like
    Words,
    /// At white space alone
    Whitespace,
}

fn parse_chunk_size(text: &str) -> Result<usize, &'static str> {
    let size = parse_size::parse_size(text).ok().filter(|size| (1..=MAX_CHUNK_BYTES as u64).contains(size));
    size.map(|size| size as usize).ok_or("write a size from 1 to 1GiB, such as 8MiB")
}

impl Count {
    pub(super) fn run(mut self, session: &mut Session) -> Outcome {
        if self.paths.is_empty() {
            self.paths.push("-".into());
        }
        if [&self.file, &self.paths].iter().all(|paths| paths.iter().any(|path| path.as_os_str() == "-")) {
            return Err(Failure::Usage(
                "standard input cannot give both the keywords and the text; name a file".into(),
            ));
        }
        if self.width.is_some() && self.encoding.unwrap_or_default() != Encoding::default() {
            return Err(Failure::Usage("slots are always UTF-8, so --width takes no other --encoding".into()));
        }
        let progress = Progress::new("reading the keywords");
        let keywords = self.keywords()?;
        let mut files = self.encoding.into_iter().fold(TextFiles::open(&self.paths)?, TextFiles::encoding);
        let (device, threads) = choose_device(session, files.stored_bytes())?;
        if let Some(width) = self.width {
            files = files.slots(width);
        }

        let mut counter = device.keyword_counter(&keywords, &self.options())?;
        progress.streaming("counting", files.stored_bytes());
        counter.add_readers_with_progress(files.readers(threads), |bytes| {
            progress.advance(bytes);
            ControlFlow::Continue(())
        })?;
        let counts = counter.counts()?;
        drop(progress);

        if self.encoding.is_none() && counts.invalid_bytes() > 0 {
            // The files were valid as a whole, so it is the slots that cut a character.
            let message =
                "a character crosses the end of a slot; check --width, or add --encoding utf-8 to end words there";
            return Err(Failure::Failed(message.into()));
        }
        let rows: Vec<_> = keywords.iter().zip(counts.iter().copied()).collect();
        print(match (self.json, self.chart) {
            (true, _) => json(&rows),
            (_, true) => chart(&rows),
            _ => lines(&rows, "\n", |text, keyword, count| write!(text, "{keyword}\t{count}")),
        })
    }

    fn keywords(&self) -> Outcome<Keywords> {
        let listed = self.keywords.iter().flat_map(|list| list.split(',')).map(str::trim);
        let read = |path| read_keywords(path, self.list_encoding.or(self.encoding).unwrap_or_default());
        let from_files = self.file.iter().map(read).collect::<Result<Vec<_>, _>>()?;
        let mut all = Vec::from_iter(
            listed.filter(|keyword| !keyword.is_empty()).chain(from_files.iter().flatten().map(String::as_str)),
        );
        // A single file has none.
        if !self.keywords.is_empty() || from_files.len() > 1 {
            drop_repeats(&mut all);
        }
        let split = match self.split {
            SplitAt::Words => Split::Words,
            SplitAt::Whitespace => Split::Whitespace,
        };
        let word_chars = self.word_chars.as_deref().unwrap_or("");
        let rule = WordRule::new().split(split).case_sensitive(self.case_sensitive).word_chars(word_chars);
        Ok(Keywords::new(all, &rule)?)
    }

    fn options(&self) -> CountOptions {
        let mut options = CountOptions::new();
        if let Some(width) = self.width {
            options = options.width(width.get());
        }
        if let Some(streams) = self.streams {
            options = options.streams(streams.into());
        }
        if let Some(size) = self.chunk_size {
            options = options.chunk_size(size);
        }
        options
    }
}

/// Also gives the threads that may read. A pipe stays on the CPU, which keeps up with it.
fn choose_device(session: &mut Session, bytes: Option<u64>) -> Outcome<(Device, usize)> {
    let threads = session.open(Backend::Cpu)?.info().threads.unwrap_or(1);
    Ok((session.open_for_stream(choice::COUNT, bytes.unwrap_or(0))?, threads))
}

type Row<'a> = (&'a str, u64);

/// One string, so that a million rows are not a million writes.
fn lines(rows: &[Row<'_>], between: &str, show: impl Fn(&mut String, &str, u64) -> std::fmt::Result) -> String {
    let mut text = String::new();
    for (index, &(keyword, count)) in rows.iter().enumerate() {
        text += if index == 0 { "" } else { between };
        show(&mut text, keyword, count).expect("a string takes any text");
    }
    text
}

fn json(rows: &[Row<'_>]) -> String {
    format!(
        "{{\n{}\n}}",
        lines(rows, ",\n", |text, keyword, count| write!(text, "  {}: {count}", Value::from(keyword)))
    )
}

fn chart(rows: &[Row<'_>]) -> String {
    const LONGEST_BAR: u128 = 40;
    const EIGHTHS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];
    let most = rows.iter().map(|&(_, count)| count).max().unwrap_or(0).max(1);
    let widest = rows.iter().map(|(keyword, _)| keyword.width()).max().unwrap_or(0);
    lines(rows, "\n", |text, keyword, count| {
        let (gap, digits) = (widest - keyword.width(), most.ilog10() as usize + 1);
        write!(text, "{keyword}{:gap$}  {count:>digits$}", "")?;
        match (8 * LONGEST_BAR * u128::from(count)).div_ceil(most.into()) as usize {
            0 => Ok(()),
            eighths => write!(text, "  {}{}", "█".repeat(eighths / 8), EIGHTHS[eighths % 8]),
        }
    })
}
