//! From tokens to a program in postfix order, by precedence climbing.

use twinpath_core::backend::UnaryOp;
use twinpath_core::limits::MAX_NESTING;
use twinpath_core::{Error, ErrorKind};

use super::function::{Function, unknown_function};
use super::lexer::{Lexer, Token};
use super::literal::Literal;
use super::operator::Operator;
use super::settings::Setting;
use crate::mistake::{Mistake, Span, quoted};

#[derive(Clone, Debug)]
pub(crate) struct Instruction {
    pub(crate) action: Action,
    /// A call's span covers its arguments too.
    pub(crate) span: Span,
    /// The span with the operands.
    pub(crate) whole: Span,
}

/// Each takes its operands off a stack, and puts its result there.
#[derive(Clone, Debug)]
pub(crate) enum Action {
    Literal(Literal),
    /// The input of this name, else the constant.
    Load {
        name: String,
        fallback: Option<Literal>,
    },
    Apply(Operator),
    /// A comparison inside a chain, which leaves its right operand above its result for the next one.
    ApplyAndKeep(Operator),
    Call(Function),
}

/// Python's, from the loosest.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Precedence {
    Or,
    And,
    Not,
    Comparison,
    Sum,
    Product,
    Sign,
    Power,
}

/// The operator's own precedence, and the loosest that its right operand may have.
fn precedences(operator: Operator) -> (Precedence, Precedence) {
    match operator {
        Operator::Or => (Precedence::Or, Precedence::And),
        Operator::And => (Precedence::And, Precedence::Not),
        Operator::Compare(_) => (Precedence::Comparison, Precedence::Sum),
        Operator::Add | Operator::Subtract => (Precedence::Sum, Precedence::Product),
        Operator::Multiply | Operator::Divide | Operator::FloorDivide | Operator::Remainder => {
            (Precedence::Product, Precedence::Sign)
        }
        Operator::Power => (Precedence::Power, Precedence::Sign),
    }
}

type Parsed<T = ()> = Result<T, Mistake>;

pub(crate) fn parse(text: &str) -> Parsed<Vec<Instruction>> {
    let mut lexer = Lexer::new(text);
    let (token, span) = lexer.next_token()?;
    if token == Token::End {
        return Err(Mistake::new(span, "the expression is empty"));
    }
    let mut parser = Parser { text, lexer, token, span, passed: 0, depth: 0, program: Vec::new() };
    parser.expression(Precedence::Or)?;
    match parser.token {
        Token::End => Ok(parser.program),
        _ => Err(parser.missing_operator()),
    }
}

struct Parser<'t> {
    text: &'t str,
    lexer: Lexer<'t>,
    /// The next token, and where it is.
    token: Token<'t>,
    span: Span,
    /// The end of the token before it.
    passed: usize,
    depth: usize,
    program: Vec<Instruction>,
}

impl Parser<'_> {
    /// Moves past the next token, and gives its span.
    fn advance(&mut self) -> Parsed<Span> {
        let (token, span) = self.lexer.next_token()?;
        (self.token, self.passed) = (token, self.span.end);
        Ok(std::mem::replace(&mut self.span, span))
    }

    /// The action's operands are the text from `start` to here.
    fn emit(&mut self, action: Action, span: Span, start: usize) {
        self.program.push(Instruction { action, span, whole: start..self.passed });
    }

    /// An operand, and the operators after it that bind at least as tightly as `loosest`.
    fn expression(&mut self, loosest: Precedence) -> Parsed {
        let start = self.span.start;
        self.operand(loosest)?;
        let mut chain = Vec::new();
        while let Some(operator) = self.token.binds_as()
            && let (own, right) = precedences(operator)
            && own >= loosest
        {
            let (is_matmul, span) = (self.token == Token::At, self.advance()?);
            if operator == Operator::Power { self.nested(&span, right) } else { self.expression(right) }?;
            if own == Precedence::Comparison && matches!(self.token, Token::Operator(Operator::Compare(_))) {
                self.emit(Action::ApplyAndKeep(operator), span.clone(), start);
                chain.push(span);
                continue;
            }
            self.emit(if is_matmul { Action::Call(Function::MatMul) } else { Action::Apply(operator) }, span, start);
            while let Some(link) = chain.pop() {
                self.emit(Action::Apply(Operator::And), link, start);
            }
        }
        Ok(())
    }

    /// Every recursion that does not raise the precedence comes through here.
    fn nested(&mut self, opener: &Span, loosest: Precedence) -> Parsed {
        if self.depth == MAX_NESTING {
            let message = format!("an expression may nest at most {MAX_NESTING} deep; evaluate a part of it first");
            return Err(Mistake::caused_by(opener.clone(), Error::new(ErrorKind::TooLarge, message)));
        }
        self.depth += 1;
        self.expression(loosest)?;
        self.depth -= 1;
        Ok(())
    }

    fn operand(&mut self, loosest: Precedence) -> Parsed {
        let span = self.span.clone();
        let action = match self.token.clone() {
            Token::Number(literal) => self.advance().map(|_| Action::Literal(literal))?,
            Token::Backquoted(name) => self.advance().map(|_| Action::Load { name, fallback: None })?,
            Token::Word(name) => {
                self.advance()?;
                if self.token == Token::Open {
                    return self.call(name, span);
                }
                Action::Load { name: name.to_owned(), fallback: Literal::constant(name) }
            }
            Token::Open => {
                self.advance()?;
                self.nested(&span, Precedence::Or)?;
                return self.close(span).map(drop);
            }
            Token::Operator(sign @ (Operator::Add | Operator::Subtract)) => {
                self.advance()?;
                self.nested(&span, Precedence::Sign)?;
                if sign == Operator::Add {
                    return Ok(());
                }
                Action::Call(Function::unary(UnaryOp::Neg))
            }
            Token::Not if loosest <= Precedence::Not => {
                self.advance()?;
                self.nested(&span, Precedence::Not)?;
                Action::Call(Function::unary(UnaryOp::Not))
            }
            _ => return Err(self.missing_operand()),
        };
        self.emit(action, span.clone(), span.start);
        Ok(())
    }

    fn call(&mut self, name: &str, name_span: Span) -> Parsed {
        let mut function =
            Function::named(name).ok_or_else(|| Mistake::new(name_span.clone(), unknown_function(name)))?;
        let open = self.advance()?;
        let (mut count, mut keywords) = (0, Vec::new());
        while !matches!(self.token, Token::Close | Token::End) {
            match self.token {
                Token::Word(keyword) if matches!(self.lexer.clone().next_token(), Ok((Token::Assign, _))) => {
                    let span = self.advance()?;
                    if keywords.contains(&keyword) {
                        return Err(Mistake::new(span, format!("`{keyword}` is given twice")));
                    }
                    keywords.push(keyword);
                    self.advance()?;
                    let setting = self.setting()?;
                    let span = span.start..if let Setting::Other = setting { self.span.end } else { self.passed };
                    function.set(name, keyword, setting).map_err(|message| Mistake::new(span, message))?;
                }
                _ if !keywords.is_empty() => {
                    return Err(Mistake::new(self.span.clone(), "the arguments that have names come last"));
                }
                _ => {
                    self.nested(&open, Precedence::Or)?;
                    count += 1;
                }
            }
            if self.token != Token::Comma {
                break;
            }
            self.advance()?;
        }
        let span = name_span.start..self.close(open)?.end;
        if let Some(objection) = function.objection(name, count) {
            return Err(Mistake::new(span, objection));
        }
        self.emit(Action::Call(function), span, name_span.start);
        Ok(())
    }

    /// What follows a keyword's `=`.
    fn setting(&mut self) -> Parsed<Setting> {
        match self.token {
            Token::Word("None") => self.advance().map(|_| Setting::None),
            Token::Open => {
                let (open, mut items) = (self.advance()?, Vec::new());
                while let Some(item) = self.constant()? {
                    items.push(item);
                    if self.token != Token::Comma {
                        break;
                    }
                    self.advance()?;
                }
                match self.token {
                    Token::Close | Token::End => self.close(open).map(|_| Setting::Tuple(items)),
                    _ => Ok(Setting::Other),
                }
            }
            _ => Ok(self.constant()?.map_or(Setting::Other, Setting::One)),
        }
    }

    /// A number, a negative integer, or a word such as `true`, if one comes next.
    fn constant(&mut self) -> Parsed<Option<Literal>> {
        let constant = match (&self.token, self.lexer.clone().next_token()) {
            (&Token::Number(literal), _) => Some(literal),
            (Token::Word(word), _) => Literal::constant(word),
            (Token::Operator(Operator::Subtract), Ok((Token::Number(Literal::Integer(size)), _))) => {
                self.advance()?;
                Literal::integer(-size)
            }
            _ => None,
        };
        constant.map(|literal| self.advance().map(|_| literal)).transpose()
    }

    fn close(&mut self, open: Span) -> Parsed<Span> {
        match self.token {
            Token::Close => self.advance(),
            Token::End => Err(Mistake::new(open, "this `(` is never closed")),
            _ => Err(self.missing_operator()),
        }
    }

    fn missing_operand(&self) -> Mistake {
        let message = match self.token {
            Token::End => "the expression ends where a number, a name or `(` should follow".to_owned(),
            Token::Not => "`not` binds loosely, so here it needs parentheses: `(not a)`".to_owned(),
            _ => format!("expected a number, a name or `(`, not {}", quoted(&self.text[self.span.clone()])),
        };
        Mistake::new(self.span.clone(), message)
    }

    fn missing_operator(&self) -> Mistake {
        let found = quoted(&self.text[self.span.clone()]);
        let message = match self.token {
            Token::Close => "this `)` closes nothing".to_owned(),
            Token::Comma => "a comma only separates a function's arguments; write decimals with a point".to_owned(),
            Token::Assign => "there is no `=` in expressions; compare with `==`".to_owned(),
            Token::Word("if") => "there is no `if` in expressions; write `where(condition, a, b)`".to_owned(),
            Token::Word("AND" | "OR") => format!("write {found} in lower case"),
            Token::Word(_) => format!("expected an operator before {found}; a name with spaces needs backquotes"),
            _ => format!("expected an operator before {found}"),
        };
        Mistake::new(self.span.clone(), message)
    }
}
