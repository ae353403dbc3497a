//! Tells whether a program may read files, whose content no cache key covers.
//!
//! This is no preprocessor: it also sees directives in comments, strings and dead branches. That errs on the safe
//! side, where the only cost is a compile.

use std::borrow::Cow;

use super::program::Program;

/// The name and the text of the header that every program may include.
const OWN_HEADER: (&str, &str) = ("twinpath.cuh", include_str!("../../include/twinpath.cuh"));

impl Program {
    /// The program with `twinpath.cuh` among its headers, if it includes anything that it does not hold.
    pub(super) fn with_own_header(&self) -> Cow<'_, Self> {
        let (name, text) = OWN_HEADER;
        if may_read_files(self) && self.headers.iter().all(|(header, _)| header != name) {
            Cow::Owned(self.clone().with_header(name, text))
        } else {
            Cow::Borrowed(self)
        }
    }
}

/// Whether the result may depend on anything but the program's own texts.
pub(super) fn may_read_files(program: &Program) -> bool {
    let in_memory = |name: &str| program.headers.iter().any(|(header, _)| header == name);
    let mut texts = program.headers.iter().map(|(_, text)| text).chain([&program.source]);
    texts.any(|text| text_reads_files(text, in_memory))
        || program.options.iter().any(|option| option_reads_files(option, in_memory))
}

fn text_reads_files(text: &str, in_memory: impl Fn(&str) -> bool) -> bool {
    let text = join_continued_lines(text);
    if text.contains("__has_include") || text.contains("__has_embed") {
        return true;
    }
    ["include", "import", "embed"].into_iter().flat_map(|word| text.match_indices(word)).any(|(at, word)| {
        // `#` has two other spellings, and a comment may stand between it and the word.
        let before = text[..at].trim_end();
        let is_directive = ["#", "%:", "??=", "*/"].into_iter().any(|mark| before.ends_with(mark));
        is_directive && !(word == "include" && literal_name(&text[at + word.len()..]).is_some_and(&in_memory))
    })
}

fn join_continued_lines(text: &str) -> String {
    let mut joined = String::with_capacity(text.len());
    for line in text.split_inclusive('\n') {
        let trimmed = line.trim_end();
        joined.push_str(trimmed.strip_suffix('\\').or_else(|| trimmed.strip_suffix("??/")).unwrap_or(line));
    }
    joined
}

/// The name in the `"name"` or `<name>` that `text` starts with.
fn literal_name(text: &str) -> Option<&str> {
    let text = text.trim_start();
    let (name, _) =
        text.strip_prefix('"').map_or_else(|| text.strip_prefix('<')?.split_once('>'), |rest| rest.split_once('"'))?;
    Some(name)
}

fn option_reads_files(option: &str, in_memory: impl Fn(&str) -> bool) -> bool {
    let option = option.trim().trim_start_matches('-');
    let (flag, value) = option.split_once('=').unwrap_or((option, ""));
    match flag {
        "pre-include" | "include" => !in_memory(value),
        // Folders to search do nothing unless a directive names a file.
        _ if flag.starts_with("include-path") || flag.starts_with('I') => false,
        _ if flag.starts_with(['D', 'U']) || flag.ends_with("-macro") => value.contains("__has_"),
        _ => ["include", "pch", "options-file", "optf"].into_iter().any(|word| option.contains(word)),
    }
}
