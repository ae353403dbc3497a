//! What a word is.

/// Where text is cut into words.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Split {
    /// At every character that is not a Unicode word character, a regular expression's `\w`, and round every
    /// character of the scripts that are written without spaces: Han, kana, Thai, Lao, Khmer and Myanmar.
    #[default]
    Words,
    /// At Unicode white space, byte order marks and NULs alone, so punctuation is part of a word.
    Whitespace,
}

/// How words are found and compared. Under every rule, line breaks, NULs and invalid UTF-8 separate words.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[must_use]
pub struct WordRule {
    pub(super) split: Split,
    pub(super) case_sensitive: bool,
    pub(super) word_chars: String,
}

impl WordRule {
    /// Runs of Unicode word characters, compared under simple case folding.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets where text is cut.
    pub fn split(self, split: Split) -> Self {
        Self { split, ..self }
    }

    /// Sets whether letter case matters.
    pub fn case_sensitive(self, case_sensitive: bool) -> Self {
        Self { case_sensitive, ..self }
    }

    /// Sets further characters that belong to words, such as `"'-"`. Each stands for itself: there are no ranges.
    pub fn word_chars(self, characters: impl Into<String>) -> Self {
        Self { word_chars: characters.into(), ..self }
    }
}
