//! Cutting text into tokens.

use twinpath_core::backend::CompareOp;
use unicode_ident::{is_xid_continue, is_xid_start};

use super::literal::Literal;
use super::operator::Operator;
use crate::mistake::{Mistake, Span, quoted};

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Token<'t> {
    Number(Literal),
    Word(&'t str),
    Backquoted(String),
    Operator(Operator),
    At,
    Not,
    Open,
    Close,
    Comma,
    Assign,
    End,
}

impl Token<'_> {
    /// If it stands between two operands: the operator whose precedence it has.
    pub(crate) fn binds_as(&self) -> Option<Operator> {
        match *self {
            Self::Operator(operator) => Some(operator),
            Self::At => Some(Operator::Multiply),
            _ => None,
        }
    }
}

/// The first that matches counts.
const SYMBOLS: &[(&str, Token<'static>)] = &[
    ("**", Token::Operator(Operator::Power)),
    ("//", Token::Operator(Operator::FloorDivide)),
    ("==", Token::Operator(Operator::Compare(CompareOp::Equal))),
    ("!=", Token::Operator(Operator::Compare(CompareOp::NotEqual))),
    ("<=", Token::Operator(Operator::Compare(CompareOp::LessEqual))),
    (">=", Token::Operator(Operator::Compare(CompareOp::GreaterEqual))),
    ("<", Token::Operator(Operator::Compare(CompareOp::Less))),
    (">", Token::Operator(Operator::Compare(CompareOp::Greater))),
    ("+", Token::Operator(Operator::Add)),
    ("-", Token::Operator(Operator::Subtract)),
    ("*", Token::Operator(Operator::Multiply)),
    ("/", Token::Operator(Operator::Divide)),
    ("%", Token::Operator(Operator::Remainder)),
    ("@", Token::At),
    ("(", Token::Open),
    (")", Token::Close),
    (",", Token::Comma),
    ("=", Token::Assign),
];

/// What other languages and word processors write, and what to write here. The longest match counts.
const FOREIGN: &[(&[&str], &str)] = &[
    (&["^", "²", "³"], "write a power with `**`"),
    (&["&&", "&"], "write `and`"),
    (&["||", "|"], "write `or`"),
    (&["!", "~"], "write `not`"),
    (&["==="], "compare with `==`"),
    (&["<>", "!==", "~=", "≠"], "write `!=`"),
    (&["=<", "≤"], "write `<=`"),
    (&["=>", "≥"], "write `>=`"),
    (&["×", "·"], "write `*`"),
    (&["÷"], "write `/`"),
    (&["−", "–", "—"], "write an ASCII `-`"),
    (&["<<", ">>"], "multiply or divide by a power of 2"),
    (&["?"], "write `where(condition, a, b)`"),
    (&["[", "]", "{", "}"], "group with parentheses; there is no indexing"),
    (
        &["\"", "'", "“", "”", "‘", "’"],
        "text cannot be compared or computed with. A name that is not one word goes in backquotes",
    ),
    (&["."], "call a function as `sqrt(a)`, and put a name that holds a dot in backquotes"),
];

#[derive(Clone)]
pub(crate) struct Lexer<'t> {
    text: &'t str,
    position: usize,
}

impl<'t> Lexer<'t> {
    pub(crate) fn new(text: &'t str) -> Self {
        Self { text, position: 0 }
    }

    pub(crate) fn next_token(&mut self) -> Result<(Token<'t>, Span), Mistake> {
        let rest = self.text[self.position..].trim_start();
        let Some(first) = rest.chars().next() else {
            return Ok((Token::End, self.position..self.position));
        };
        let (len, token) = match first {
            _ if rest.strip_prefix('.').unwrap_or(rest).starts_with(|c: char| c.is_ascii_digit()) => number(rest),
            _ if first == '_' || is_xid_start(first) => word(rest),
            '`' => backquoted(rest),
            _ => symbol(rest, first),
        };
        let start = self.text.len() - rest.len();
        self.position = start + len;
        match token {
            Ok(token) => Ok((token, start..self.position)),
            Err(message) => Err(Mistake::new(start..self.position, message)),
        }
    }
}

/// The bytes taken, and what they are or what is wrong with them.
type Scanned<'t> = (usize, Result<Token<'t>, String>);

/// Takes letters too, so that `2a` and `1.2.3` are each one mistake.
fn number(text: &str) -> Scanned<'_> {
    let ends_at = |&(at, character): &(usize, char)| match character {
        '+' | '-' => !text[..at].ends_with(['e', 'E']),
        _ => character != '.' && !is_xid_continue(character),
    };
    let len = text.char_indices().find(ends_at).map_or(text.len(), |(at, _)| at);
    (len, Literal::parse(&text[..len]).map(Token::Number))
}

fn word(text: &str) -> Scanned<'_> {
    let len = text.find(|character| !is_xid_continue(character)).unwrap_or(text.len());
    let token = match &text[..len] {
        "and" => Token::Operator(Operator::And),
        "or" => Token::Operator(Operator::Or),
        "not" => Token::Not,
        word => Token::Word(word),
    };
    (len, Ok(token))
}

/// Inside, a doubled backquote stands for one.
fn backquoted(text: &str) -> Scanned<'_> {
    let mut len = 1;
    while let Some(found) = text[len..].find('`') {
        len += found + 1;
        if !text[len..].starts_with('`') {
            return (len, Ok(Token::Backquoted(text[1..len - 1].replace("``", "`"))));
        }
        len += 1;
    }
    (1, Err("this backquote is never closed".to_owned()))
}

fn symbol(text: &str, first: char) -> Scanned<'_> {
    let own = SYMBOLS.iter().find(|(symbol, _)| text.starts_with(symbol));
    let foreign = (FOREIGN.iter())
        .flat_map(|&(symbols, advice)| symbols.iter().map(move |symbol| (symbol, advice)))
        .filter(|(symbol, _)| text.starts_with(**symbol) && own.is_none_or(|(own, _)| symbol.len() > own.len()))
        .max_by_key(|(symbol, _)| symbol.len());
    match (foreign, own) {
        (Some((symbol, advice)), _) => (symbol.len(), Err(format!("there is no `{symbol}` in expressions; {advice}"))),
        (None, Some((symbol, token))) => (symbol.len(), Ok(token.clone())),
        (None, None) => {
            let (shown, code) = (quoted(&text[..first.len_utf8()]), u32::from(first));
            (first.len_utf8(), Err(format!("unexpected {shown} (U+{code:04X}); a name that holds it needs backquotes")))
        }
    }
}
