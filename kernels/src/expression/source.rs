//! Generates the CUDA C++ of an expression. Nothing that a user typed reaches it.

use twinpath_core::Result;
use twinpath_core::backend::{CompareOp, Op};

use super::function::Functions;
use super::{Access, Axes, Reach, Role, Signature, fold_name, unsupported};

impl Signature {
    /// The expression's types and functions, in a namespace.
    pub(crate) fn source(&self, namespace: &str) -> Result<String> {
        let Axes { rank, kept, packed } = self.axes;
        let first_input = self.operands.iter().take_while(|reach| reach.role == Role::Written).count();
        let (operands, first_table) = self.operand_types();
        let (folded, settled) = (self.folded_steps(), self.settled_steps(first_input));
        let [mut fields, mut loads, mut later_loads, mut steps] = [const { String::new() }; 4];
        let [mut totals, mut setters, mut folds, mut stages] = [const { String::new() }; 4];
        let (mut stage, mut functions) = (0, Functions::default());
        for (index, &(op, dtype)) in self.steps.iter().enumerate() {
            let value = match op {
                Op::Input(input) => {
                    let number = first_input + usize::from(input);
                    let (operand, Reach { role, .. }) = (&operands[number], self.operands[number]);
                    let function = match role {
                        Role::Total => {
                            totals += &format!("    {dtype} t;\n");
                            steps += &format!("    const {dtype} s{index} = totals.t;\n");
                            continue;
                        }
                        Role::Counted => "count<N>".to_owned(),
                        Role::Streamed => format!("fetch<{dtype}, N, Reuse::NONE>"),
                        Role::Read | Role::Written => format!("fetch<{dtype}, N, Reuse::OVERWRITTEN>"),
                    };
                    // What is the same along a row can be loaded for any column, and then is loaded once.
                    let varies = self.varies(number);
                    let is_later = varies && folded.as_ref().is_some_and(|folded| !folded[index]);
                    let condition = if varies { "is_inside" } else { "true" };
                    fields += &format!("    Pack<{dtype}, N> x{input};\n");
                    *if is_later { &mut later_loads } else { &mut loads } +=
                        &format!("    inputs.x{input} = {operand}::{function}(arguments, position, {condition});\n");
                    format!("inputs.x{input}.at[i]")
                }
                Op::Scalar(scalar) => {
                    format!("from_word<{dtype}>(arguments[{}])", first_table + 2 * self.tables + usize::from(scalar))
                }
                Op::Load(table, a) => {
                    format!("look_up<{dtype}>(arguments, {}, s{a})", first_table + 2 * usize::from(table))
                }
                Op::Fold(fold, a) => {
                    totals += &format!("    {dtype} t{stage};\n");
                    setters += &format!("        if constexpr (STAGE == {stage}) t{stage} = total;\n");
                    folds += &format!("{}, ", fold_name(fold));
                    stages += &format!("if constexpr (STAGE == {stage}) return s{a};\n    else ");
                    stage += 1;
                    format!("totals.t{}", stage - 1)
                }
                Op::Cast(a) => format!("cast<{dtype}>(s{a})"),
                Op::Reinterpret(a) => format!("reinterpret<{dtype}>(s{a})"),
                Op::Unary(..) | Op::Binary(..) => functions.call(op, dtype)?,
                Op::Compare(op, a, b) => format!("s{a} {} s{b}", comparison(op)?),
                Op::Select(condition, a, b) => format!("s{condition} ? s{a} : s{b}"),
                Op::MulAdd(a, b, c) => format!("fma(s{a}, s{b}, s{c})"),
                Op::RealPart(a) => format!("s{a}.re"),
                Op::ImagPart(a) => format!("s{a}.im"),
                Op::Compose(a, b) => format!("{{s{a}, s{b}}}"),
                other => return Err(unsupported(format_args!("{other:?}"))),
            };
            let value = match settled[index] {
                Some(after) if !matches!(op, Op::Fold(..)) => {
                    totals += &format!("    mutable {dtype} r{index};\n");
                    format!("SETTLED == {after} ? totals.r{index} = pinned<{dtype}>({value}) : totals.r{index}")
                }
                _ => value,
            };
            steps += &format!("    [[maybe_unused]] const {dtype} s{index} = {value};\n");
        }

        let (bits, last) = (if self.wide { 64 } else { 32 }, self.steps.len() - 1);
        let mut extras =
            if first_input > 0 { format!("using Destination = {};\n", operands[0]) } else { String::new() };
        if stage > 0 {
            extras += &format!("constexpr int STAGES = {stage};\nconstexpr Fold FOLDS[] = {{{folds}}};\n");
        }
        Ok(format!(
            "namespace {namespace} {{
using Index = u{bits};
using Offset = i{bits};
[[maybe_unused]] constexpr int RANK = {rank}, KEPT = {kept}, PACK_AXIS = {packed}, FIRST_WORD = {first_word};
#include \"evaluate.cuh\"

{functions}using Value = {dtype};
{extras}
template <int N> struct Inputs {{
{fields}}};

template <int N> INLINE Inputs<N> load_inputs(const Arguments& arguments, const Position& position, bool is_inside = true) {{
    Inputs<N> inputs = {{}};
{loads}    return inputs;
}}

template <int N> INLINE void load_later_inputs(Inputs<N>& inputs, const Arguments& arguments, const Position& position, bool is_inside) {{
{later_loads}}}

struct Totals {{
{totals}    template <int STAGE, class T> INLINE void set(T total) {{
{setters}    }}
}};

// Gives the terms of a STAGE, or else the value. Once a stage is SETTLED, one call finds what follows for the whole row.
template <int STAGE = -1, int SETTLED = -1, int N> INLINE auto compute(const Arguments& arguments, const Inputs<N>& inputs, int i, const Totals& totals = {{}}) {{
{steps}    {stages}return s{last};
}}
}}

",
            functions = functions.source,
            first_word = self.first_word,
            dtype = self.steps[last].1,
        ))
    }

    /// The type that reaches each operand, and the first word after theirs.
    fn operand_types(&self) -> (Vec<String>, usize) {
        let rank = usize::from(self.axes.rank);
        let (mut word, mut addresses, mut types) = (self.first_word + 1 + 3 * (rank - 1), Vec::new(), Vec::new());
        for (index, &Reach { access, strides_of, idle, shift, .. }) in self.operands.iter().enumerate() {
            addresses.push(word);
            let strides = addresses[usize::from(strides_of)] + 1;
            let address = shift.map_or(word, |shift| addresses[usize::from(shift.base)]);
            let operand = format!("Operand<{address}, {strides}, {idle}ull, {}>", access.name());
            types.push(match shift.map(|shift| shift.steps) {
                Some([planes, rows, columns]) => format!("Shifted<{operand}, {planes}, {rows}, {columns}>"),
                None => operand,
            });
            word += 1 + if usize::from(strides_of) == index { rank } else { 0 };
        }
        (types, word)
    }

    /// Whether an operand changes along a row.
    fn varies(&self, operand: usize) -> bool {
        let Axes { rank, kept, .. } = self.axes;
        (self.operands[operand].idle >> kept).count_ones() < u32::from(rank - kept)
    }

    /// For each step that reads a fold and is the same along a row, the last stage that it waits for.
    fn settled_steps(&self, first_input: usize) -> Vec<Option<usize>> {
        let (mut stages, mut varies, mut settled) = (0.., Vec::new(), Vec::<Option<usize>>::new());
        for &(op, _) in &self.steps {
            let (moves, after) = match op {
                Op::Input(input) => (self.varies(first_input + usize::from(input)), None),
                Op::Fold(..) => (false, stages.next()),
                _ => (op.operands().any(|step| varies[step]), op.operands().filter_map(|step| settled[step]).max()),
            };
            varies.push(moves);
            settled.push(after.filter(|_| !moves));
        }
        settled
    }

    /// If there are folds, whether each step leads to one.
    fn folded_steps(&self) -> Option<Vec<bool>> {
        let mut is_folded = vec![false; self.steps.len()];
        for (index, (op, _)) in self.steps.iter().enumerate().rev() {
            if is_folded[index] || matches!(op, Op::Fold(..)) {
                op.operands().for_each(|operand| is_folded[operand] = true);
            }
        }
        is_folded.contains(&true).then_some(is_folded)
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
