//! Generates the CUDA C++ of an expression. Nothing that a user typed reaches it.

use twinpath_core::Result;
use twinpath_core::backend::{CompareOp, Op};

use super::function::Functions;
use super::{Access, Role, Signature, unsupported};

impl Signature {
    pub(crate) fn source(&self) -> Result<String> {
        let first_input = self.operands.iter().take_while(|(role, _)| *role == Role::Written).count();
        let word_of = |operand: usize| format!("FIRST_OPERAND_WORD + {}", operand * (1 + self.rank));
        let (mut fields, mut loads, mut steps) = (String::new(), String::new(), String::new());
        let mut functions = Functions::default();
        for (index, &(op, dtype)) in self.steps.iter().enumerate() {
            let value = match op {
                Op::Input(input) => {
                    let operand = first_input + usize::from(input);
                    let (role, access) = self.operands[operand];
                    let function = match reuse(role) {
                        Some(reuse) => format!("fetch<{dtype}, N, {}, Reuse::{reuse}>", access.name()),
                        None => "count<N>".to_owned(),
                    };
                    fields += &format!("    Pack<{dtype}, N> x{input};\n");
                    loads += &format!("    inputs.x{input} = {function}(arguments, {}, position);\n", word_of(operand));
                    format!("inputs.x{input}.at[i]")
                }
                Op::Scalar(scalar) => {
                    format!("from_word<{dtype}>(arguments[{} + {scalar}])", word_of(self.operands.len()))
                }
                Op::Cast(a) => format!("cast<{dtype}>(s{a})"),
                Op::Unary(..) | Op::Binary(..) => functions.call(op, dtype)?,
                Op::Compare(op, a, b) => format!("s{a} {} s{b}", comparison(op)?),
                Op::Select(condition, a, b) => format!("s{condition} ? s{a} : s{b}"),
                Op::MulAdd(a, b, c) => format!("fma(s{a}, s{b}, s{c})"),
                Op::RealPart(a) => format!("s{a}.re"),
                Op::ImagPart(a) => format!("s{a}.im"),
                Op::Compose(a, b) => format!("{{s{a}, s{b}}}"),
                other => return Err(unsupported(format_args!("{other:?}"))),
            };
            steps += &format!("    const {dtype} s{index} = {value};\n");
        }

        let (bits, last) = (if self.wide { 64 } else { 32 }, self.steps.len() - 1);
        let destination = match self.operands.first() {
            Some((Role::Written, access)) => format!("constexpr Access DESTINATION = {};\n", access.name()),
            _ => String::new(),
        };
        Ok(format!(
            "using Index = u{bits};
using Offset = i{bits};
constexpr int RANK = {rank}, WORDS = {words};
constexpr bool WORDS_IN_MEMORY = {in_memory};
#include \"evaluate.cuh\"

{functions}using Value = {dtype};
{destination}
template <int N> struct Inputs {{
{fields}}};

template <int N> INLINE Inputs<N> load_inputs(const Arguments& arguments, const Position& position) {{
    Inputs<N> inputs;
{loads}    return inputs;
}}

template <int N> INLINE Value compute(const Arguments& arguments, const Inputs<N>& inputs, int i) {{
{steps}    return s{last};
}}

",
            functions = functions.source,
            rank = self.rank,
            words = self.words,
            in_memory = self.words_in_memory(),
            dtype = self.steps[last].1,
        ))
    }
}

impl Access {
    fn name(self) -> &'static str {
        match self {
            Self::Dense => "Access::DENSE",
            Self::Constant => "Access::CONSTANT",
            Self::Strided => "Access::STRIDED",
        }
    }
}

/// `None` for an operand that is not read from memory.
fn reuse(role: Role) -> Option<&'static str> {
    match role {
        Role::Read => Some("LIKELY"),
        Role::ReadOnce => Some("NONE"),
        Role::Overwritten => Some("OVERWRITTEN"),
        Role::Counted | Role::Written => None,
    }
}

fn comparison(op: CompareOp) -> Result<&'static str> {
    Ok(match op {
        CompareOp::Equal => "==",
        CompareOp::NotEqual => "!=",
        CompareOp::Less => "<",
        CompareOp::LessEqual => "<=",
        CompareOp::Greater => ">",
        CompareOp::GreaterEqual => ">=",
        other => return Err(unsupported(format_args!("{other:?}"))),
    })
}
