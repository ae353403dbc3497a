//! A parsed expression, and the names in it.

use std::collections::HashSet;
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use twinpath_core::limits::MAX_TEXT_BYTES;
use twinpath_core::{__bail as bail, Error, Result, Scalar};

use crate::mistake::{Mistake, nearest, quoted};
use crate::syntax::function::Function;
use crate::syntax::lexer::{Lexer, Token};
use crate::syntax::literal::CONSTANTS;
use crate::syntax::parser::{self, Action, Instruction};

/// An expression parsed from text, such as `sqrt(a*a + b*b) / max(a)`, to be run on named arrays of any type.
///
/// It has Python's operators and precedence, and NumPy's broadcasting and meeting of types. Integer arithmetic is in
/// 64 bits, and gives the right answer or an error of kind [`Arithmetic`](twinpath_core::ErrorKind::Arithmetic).
/// `docs/cli.md` has the functions. An error shows the text, with its cause underlined.
///
/// ```
/// use twinpath_formula::Formula;
///
/// let formula = Formula::parse("(height - mean(height)) / `scale factor`")?;
/// assert!(formula.names().eq(["height", "scale factor"]));
/// # Ok::<(), twinpath_core::Error>(())
/// ```
///
#[doc = include_str!("rules.md")]
#[derive(Clone)]
pub struct Formula {
    pub(crate) text: Arc<str>,
    pub(crate) program: Vec<Instruction>,
}

impl Formula {
    /// Checks the syntax and the functions. Names, types and shapes are checked once there are inputs.
    pub fn parse(text: &str) -> Result<Self> {
        if text.len() > MAX_TEXT_BYTES {
            bail!(TooLarge, "an expression may be at most {MAX_TEXT_BYTES} bytes long, not {}", text.len());
        }
        let program = parser::parse(text).map_err(|mistake| mistake.shown_in(text))?;
        Ok(Self { text: text.into(), program })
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

    /// Whether an element depends on others: through a reduction such as `sum`, a sort, `@` or the like.
    pub fn has_reductions(&self) -> bool {
        self.calls(Function::is_of_whole_arrays)
    }

    /// Whether it has an `@`.
    #[doc(hidden)]
    pub fn has_products(&self) -> bool {
        self.calls(|function| *function == Function::MatMul)
    }

    fn calls(&self, is_wanted: impl Fn(&Function) -> bool) -> bool {
        self.program
            .iter()
            .any(|instruction| matches!(&instruction.action, Action::Call(function) if is_wanted(function)))
    }

    /// Checks that inputs with these names would do, so that a wrong name shows before any data is read.
    pub fn check_names(&self, inputs: impl IntoIterator<Item = impl AsRef<str>>) -> Result<()> {
        let inputs: Vec<_> = inputs.into_iter().collect();
        let inputs: Vec<&str> = inputs.iter().map(AsRef::as_ref).collect();
        let mut known = HashSet::new();
        if let Some(twice) = inputs.iter().find(|&&name| !known.insert(name)) {
            bail!(InvalidArgument, "two inputs are named {}; rename one", quoted(twice));
        }
        for Instruction { action, span, .. } in &self.program {
            if let Action::Load { name, fallback: None } = action
                && !known.contains(name.as_str())
            {
                return Err(Mistake::new(span.clone(), unknown_name(name, &inputs)).shown_in(&self.text));
            }
        }
        Ok(())
    }

    /// Whether it has this name anywhere but directly in `isnull`.
    #[doc(hidden)]
    pub fn reads_values_of(&self, name: &str) -> bool {
        self.program.iter().enumerate().any(|(index, instruction)| {
            matches!(&instruction.action, Action::Load { name: own, .. } if own == name) && !self.is_in_isnull(index)
        })
    }

    /// Whether the instruction with this index gives the operand of an `isnull`.
    pub(crate) fn is_in_isnull(&self, index: usize) -> bool {
        self.program.get(index + 1).is_some_and(|next| matches!(next.action, Action::Call(Function::IsNull)))
    }

    /// Refuses the functions of nulls, where a NaN might be taken for one.
    pub(crate) fn check_for_arrays(&self) -> Result<()> {
        let is_of_nulls = |action: &Action| matches!(action, Action::Call(Function::IsNull | Function::Coalesce));
        self.program.iter().find(|instruction| is_of_nulls(&instruction.action)).map_or(Ok(()), |instruction| {
            let message = "only columns have nulls, and a NaN is not one; for arrays write `where(isnan(a), b, a)`";
            Err(Mistake::new(instruction.span.clone(), message).shown_in(&self.text))
        })
    }

    /// The same formula with a number in the place of a name, typed as if the text held it. For the Python module.
    #[doc(hidden)]
    #[must_use]
    pub fn with_literal(mut self, name: &str, value: Scalar) -> Self {
        for instruction in &mut self.program {
            if matches!(&instruction.action, Action::Load { name: own, .. } if own == name) {
                instruction.action = Action::Literal(value.into());
            }
        }
        self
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
    } else if Function::named(name).is_some() {
        format!("to call the function, write `{name}(…)`")
    } else if let Some(near) = nearest(name, CONSTANTS.iter().map(|&(name, _)| name)) {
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
