//! Expressions written as text.
//!
//! Parsing gives a flat program in postfix order, so only the parser recurses. Running that program on a stack of
//! operands settles the types and builds the graph.

mod build;
mod function;
mod lexer;
mod literal;
mod mistake;
pub(crate) mod nullable;
mod operand;
mod parser;
mod typing;

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::str::FromStr;

use twinpath_core::limits::MAX_TEXT_BYTES;
use twinpath_core::{__bail as bail, AnyArray, AnyView, Device, Error, Expr, Result, Untyped};

pub(crate) use self::function::Reduction;
use self::lexer::{Lexer, Token};
pub use self::mistake::quoted;
use self::mistake::{Mistake, nearest};
use self::parser::{Action, Instruction};

/// An expression parsed from text, such as `sqrt(a*a + b*b) / max(a)`, to be run on named arrays of any type.
///
/// It has Python's operators and precedence, and NumPy's broadcasting. Integer arithmetic is in 64 bits, `/` is
/// true division, the wider of two float types wins, and a literal takes the float type that it meets.
/// `docs/cli.md` has the functions and every rule. An error shows the text, with its cause underlined.
///
/// ```
/// use twinpath_formula::Formula;
///
/// let formula = Formula::parse("(height - mean(height)) / `scale factor`")?;
/// assert!(formula.names().eq(["height", "scale factor"]));
/// # Ok::<(), twinpath_core::Error>(())
/// ```
#[derive(Clone)]
pub struct Formula {
    text: String,
    program: Vec<Instruction>,
}

impl Formula {
    /// Checks the syntax and the functions. Names, types and shapes are checked once there are inputs.
    pub fn parse(text: &str) -> Result<Self> {
        if text.len() > MAX_TEXT_BYTES {
            bail!(TooLarge, "an expression may be at most {MAX_TEXT_BYTES} bytes long, not {}", text.len());
        }
        let program = parser::parse(text).map_err(|mistake| mistake.shown_in(text))?;
        Ok(Self { text: text.to_owned(), program })
    }

    /// Each name that is looked up among the inputs, once, in the order of the text.
    ///
    /// Constants such as `pi` are among them, because an input of that name comes first.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let mut seen = HashSet::new();
        self.program.iter().filter_map(move |instruction| match &instruction.action {
            Action::Load { name, .. } if seen.insert(name) => Some(name.as_str()),
            _ => None,
        })
    }

    /// Whether it calls `sum`, `min`, `max` or `mean`.
    pub fn has_reductions(&self) -> bool {
        self.program.iter().any(|instruction| matches!(instruction.action, Action::Call(function::Function::Reduce(_))))
    }

    /// Checks that inputs with these names would do, so that a wrong name shows before any data is read.
    pub fn check_names(&self, inputs: impl IntoIterator<Item = impl AsRef<str>>) -> Result<()> {
        let inputs: Vec<_> = inputs.into_iter().collect();
        let inputs: Vec<&str> = inputs.iter().map(AsRef::as_ref).collect();
        let mut known = HashSet::new();
        if let Some(twice) = inputs.iter().find(|&&name| !known.insert(name)) {
            bail!(InvalidArgument, "two inputs are named {}; rename one", quoted(twice));
        }
        for Instruction { action, span } in &self.program {
            if let Action::Load { name, fallback: None } = action
                && !known.contains(name.as_str())
            {
                return Err(Mistake::new(span.clone(), unknown_name(name, &inputs)).shown_in(&self.text));
            }
        }
        Ok(())
    }

    /// Computes the formula into a new array. The inputs live on `device`, and need not all be used.
    pub fn eval<'a>(
        &self,
        device: &Device,
        inputs: impl IntoIterator<Item = (impl AsRef<str>, AnyView<'a>)>,
    ) -> Result<AnyArray> {
        device.eval(self.bind(device, inputs)?)
    }

    /// The formula as an expression, to assign to an existing array or to take statistics of.
    ///
    /// The reductions in it are queued now, and their results stay on the device. The rest is left for one pass.
    pub fn bind<'a>(
        &self,
        device: &Device,
        inputs: impl IntoIterator<Item = (impl AsRef<str>, AnyView<'a>)>,
    ) -> Result<Expr<'a, Untyped>> {
        let (names, views): (Vec<_>, Vec<_>) = inputs.into_iter().unzip();
        self.check_names(&names)?;
        let inputs: HashMap<&str, _> = names.iter().map(AsRef::as_ref).zip(views).collect();
        Ok(Expr::new(Ok(build::build(self, device, &inputs)?)))
    }
}

/// Splits `NAME = EXPRESSION`. The name is written as in an expression.
pub fn parse_assignment(text: &str) -> Result<(String, Formula)> {
    let mistake = |span, message: &str| Err(Mistake::new(span, message).shown_in(text));
    let (name, span) = match Lexer::new(text).next_token() {
        Ok((Token::Word(name), span)) => (name.to_owned(), span),
        Ok((Token::Backquoted(name), span)) => (name, span),
        Err(unclosed) if text.trim_start().starts_with('`') => return Err(unclosed.shown_in(text)),
        _ => return mistake(0..0, "write `NAME = EXPRESSION`, with the name in backquotes unless it is one word"),
    };
    let rest = text[span.end..].trim_start();
    let at = text.len() - rest.len();
    match rest.strip_prefix('=').filter(|expression| !expression.starts_with('=')) {
        Some(expression) => Ok((name, Formula::parse(expression.trim())?)),
        None => mistake(at..at, "write `NAME = EXPRESSION`, with the name in backquotes unless it is one word"),
    }
}

fn unknown_name(name: &str, inputs: &[&str]) -> String {
    const MOST_LISTED: usize = 8;
    let advice = if let Some(near) = nearest(name, inputs.iter().copied()) {
        format!("did you mean {}?", quoted(near))
    } else if function::Function::named(name).is_some() {
        format!("to call the function, write `{name}(…)`")
    } else if let Some(near) = nearest(name, literal::CONSTANTS.iter().map(|&(name, _)| name)) {
        format!("did you mean `{near}`?")
    } else if inputs.is_empty() {
        "no inputs were given".to_owned()
    } else {
        let listed: Vec<_> = inputs.iter().take(MOST_LISTED).map(|name| quoted(name)).collect();
        let which = if inputs.len() == 1 { "the only input is" } else { "the inputs are" };
        format!("{which} {}{}", listed.join(", "), if inputs.len() > MOST_LISTED { ", …" } else { "" })
    };
    format!("unknown name {}; {advice}", quoted(name))
}

impl FromStr for Formula {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::parse(text)
    }
}

/// The text as it was written.
impl fmt::Display for Formula {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.text)
    }
}

impl fmt::Debug for Formula {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Formula").field(&self.text).finish()
    }
}
