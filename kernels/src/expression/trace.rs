//! The lane that writes CUDA C++: a statement for each operation that a function does to it.

use std::cell::RefCell;
use std::fmt::{self, Display, Write};
use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Not, Shl, Shr, Sub};

use twinpath_core::Complex;
use twinpath_core::math::{Lane, Word};

/// The function that is being written. Operators have no room to pass it.
#[derive(Default)]
struct Draft {
    name: String,
    /// The tables and the slow path, which go before it.
    preamble: String,
    body: String,
    variables: u32,
    stored: Vec<f64>,
}

thread_local! {
    static DRAFT: RefCell<Draft> = RefCell::default();
}

/// Declares a variable of the type that is asked for, with this value.
macro_rules! declare {
    ($($value:tt)+) => { Value::declare(format_args!($($value)+)) };
}

/// The source of a function of one or two floats.
pub(super) fn define<const DOUBLE: bool>(
    name: &str,
    operands: usize,
    function: fn(Float<DOUBLE>, Float<DOUBLE>) -> Float<DOUBLE>,
) -> String {
    write_function("INLINE", name, operands, &|operands| function(operands[0], operands[operands.len() - 1]))
}

/// The source of a function that changes an array of complex numbers.
pub(super) fn define_in_place<const DOUBLE: bool, const N: usize>(
    name: &str,
    function: fn(&mut [Complex<Float<DOUBLE>>; N]),
) -> String {
    write_definition(&format!("{name}_{N}"), || {
        let mut x = std::array::from_fn(|index| Complex::new(declare!("x[{index}].re"), declare!("x[{index}].im")));
        function(&mut x);
        x.iter().enumerate().for_each(|(index, z)| statement(format_args!("x[{index}] = {{{}, {}}};", z.re, z.im)));
        format!("INLINE void {name}(Complex<{}> (&x)[{N}])", Float::<DOUBLE>::TYPE)
    })
}

fn write_function<const DOUBLE: bool>(
    qualifiers: &str,
    name: &str,
    operands: usize,
    function: &dyn Fn(&[Float<DOUBLE>]) -> Float<DOUBLE>,
) -> String {
    write_definition(name, || {
        let operands: Vec<_> = (0..operands).map(|_| Float::Variable(new_variable())).collect();
        let (result, float) = (function(&operands), Float::<DOUBLE>::TYPE);
        statement(format_args!("return {result};"));
        format!("{qualifiers} {float} {name}({})", joined(operands.iter().map(|operand| format!("{float} {operand}"))))
    })
}

/// `write` makes the statements, and gives the function's head. Its tables' names start with `name`.
fn write_definition(name: &str, write: impl FnOnce() -> String) -> String {
    let outer = DRAFT.replace(Draft { name: name.to_owned(), ..Draft::default() });
    let head = write();
    let Draft { mut preamble, mut body, stored, .. } = DRAFT.replace(outer);
    if !stored.is_empty() {
        let values = joined(stored.into_iter().map(Float::<true>::Constant));
        let _ = writeln!(preamble, "__constant__ f64 {name}_constants[] = {{{values}}};\n");
        body.insert_str(0, &format!("    [[maybe_unused]] const auto& constants = {name}_constants;\n"));
    }
    format!("{preamble}{head} {{\n{body}}}\n\n")
}

fn joined(items: impl IntoIterator<Item: ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

fn new_variable() -> u32 {
    DRAFT.with_borrow_mut(|draft| {
        draft.variables += 1;
        draft.variables
    })
}

fn statement(text: fmt::Arguments<'_>) {
    DRAFT.with_borrow_mut(|draft| _ = writeln!(draft.body, "    {text}"));
}

trait Value: Sized {
    const TYPE: &str;

    fn variable(number: u32) -> Self;

    fn declare(value: fmt::Arguments<'_>) -> Self {
        let number = new_variable();
        statement(format_args!("[[maybe_unused]] {} v{number} = {value};", Self::TYPE));
        Self::variable(number)
    }
}

#[derive(Clone, Copy)]
pub(super) enum Float<const DOUBLE: bool> {
    Constant(f64),
    /// A constant with its index in constant memory. An f64 takes one instruction from there, and two from the code.
    Stored(f64, usize),
    Variable(u32),
}

#[derive(Clone, Copy)]
pub(super) enum Bits<const DOUBLE: bool> {
    Constant(u64),
    Variable(u32),
}

#[derive(Clone, Copy)]
pub(super) struct Mask(u32);

impl<const DOUBLE: bool> Value for Float<DOUBLE> {
    const TYPE: &str = if DOUBLE { "f64" } else { "f32" };

    fn variable(number: u32) -> Self {
        Self::Variable(number)
    }
}

impl<const DOUBLE: bool> Value for Bits<DOUBLE> {
    const TYPE: &str = if DOUBLE { "u64" } else { "u32" };

    fn variable(number: u32) -> Self {
        Self::Variable(number)
    }
}

impl Value for Mask {
    const TYPE: &str = "bool";

    fn variable(number: u32) -> Self {
        Self(number)
    }
}

impl<const DOUBLE: bool> Display for Float<DOUBLE> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Variable(number) => write!(f, "v{number}"),
            Self::Stored(_, index) => write!(f, "constants[{index}]"),
            Self::Constant(value) if !value.is_finite() => write!(f, "from_word<{}>({})", Self::TYPE, self.to_bits()),
            // An f32 is written as the f64 that equals it, so that no way of parsing it can round differently.
            Self::Constant(value) => write!(f, "({value:e}{})", if DOUBLE { "" } else { "f" }),
        }
    }
}

impl<const DOUBLE: bool> Display for Bits<DOUBLE> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Variable(number) => write!(f, "v{number}"),
            Self::Constant(bits) if DOUBLE => write!(f, "{bits:#x}ull"),
            Self::Constant(bits) => write!(f, "{:#x}u", bits as u32),
        }
    }
}

impl Display for Mask {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "v{}", self.0)
    }
}

impl<const DOUBLE: bool> From<f64> for Float<DOUBLE> {
    fn from(value: f64) -> Self {
        // An instruction has room for the high half of an f64.
        if !DOUBLE || value.to_bits() as u32 == 0 {
            return Self::Constant(if DOUBLE { value } else { (value as f32).into() });
        }
        DRAFT.with_borrow_mut(|draft| {
            draft.stored.push(value);
            Self::Stored(value, draft.stored.len() - 1)
        })
    }
}

impl<const DOUBLE: bool> From<u64> for Bits<DOUBLE> {
    fn from(bits: u64) -> Self {
        Self::Constant(bits)
    }
}

macro_rules! operators {
    ($generics:tt $Left:ty, $Right:ty: $($Trait:ident $method:ident $operator:literal),+) => {
        $(operators!(@one $generics $Left, $Right, $Trait $method $operator);)+
    };
    (@one [$($generics:tt)*] $Left:ty, $Right:ty, $Trait:ident $method:ident $operator:literal) => {
        impl<$($generics)*> $Trait<$Right> for $Left {
            type Output = Self;

            fn $method(self, right: $Right) -> Self {
                declare!("{self} {} {}", $operator, Into::<Self>::into(right))
            }
        }
    };
}

operators!([const DOUBLE: bool, R: Into<Self>] Float<DOUBLE>, R: Add add "+", Sub sub "-", Mul mul "*", Div div "/");
operators!([const DOUBLE: bool] Bits<DOUBLE>, Self: Add add "+", Sub sub "-", Mul mul "*", Shl shl "<<", Shr shr ">>");
operators!([const DOUBLE: bool] Bits<DOUBLE>, Self: BitAnd bitand "&", BitOr bitor "|", BitXor bitxor "^");
operators!([] Mask, Self: BitAnd bitand "&&", BitOr bitor "||");

impl Not for Mask {
    type Output = Self;

    fn not(self) -> Self {
        declare!("!{self}")
    }
}

impl<const DOUBLE: bool> Neg for Float<DOUBLE> {
    type Output = Self;

    fn neg(self) -> Self {
        match self {
            Self::Constant(value) => Self::Constant(-value),
            Self::Stored(..) | Self::Variable(_) => declare!("-{self}"),
        }
    }
}

impl<const DOUBLE: bool> Word for Bits<DOUBLE> {
    type Mask = Mask;

    fn has(self, bits: u64) -> Mask {
        declare!("({self} & {}) != 0", Self::from(bits))
    }

    fn mul_high(self, other: Self) -> Self {
        declare!("{}({self}, {other})", if DOUBLE { "__umul64hi" } else { "__umulhi" })
    }

    fn look_up(self, table: &'static [u64]) -> Self {
        let name = DRAFT.with_borrow_mut(|draft| {
            let name = format!("{}_table_{:x}", draft.name, table.iter().fold(0, |all, entry| all ^ entry));
            if !draft.preamble.contains(&name) {
                let entries = joined(table.iter().map(|&entry| Self::from(entry)));
                let _ = writeln!(draft.preamble, "__constant__ {} {name}[] = {{{entries}}};\n", Self::TYPE);
            }
            name
        });
        declare!("{name}[{self}]")
    }
}

/// Methods that are functions of CUDA's, which have overloads for both formats.
macro_rules! calls {
    ($($method:ident($($other:ident)?) $function:literal)+) => {$(
        fn $method(self $(, $other: Self)?) -> Self {
            declare!("{}({})", $function, joined([self $(, $other)?]))
        }
    )+};
}

impl<const DOUBLE: bool> Lane for Float<DOUBLE> {
    type Mask = Mask;
    type Bits = Bits<DOUBLE>;
    type Wide = Float<true>;

    const IS_DOUBLE: bool = DOUBLE;

    calls! {
        sqrt() "sqrt" abs() "fabs" floor() "floor" ceil() "ceil" trunc() "trunc" round_ties_even() "rint"
        copysign(sign) "copysign" minimum(other) "op_min" maximum(other) "op_max"
        moderate_recip() "moderate_recip" moderate_sqrt() "moderate_sqrt" moderate_div(divisor) "moderate_div"
    }

    fn mul_add(self, factor: impl Into<Self>, addend: impl Into<Self>) -> Self {
        declare!("fma({self}, {}, {})", factor.into(), addend.into())
    }

    fn to_bits(self) -> Self::Bits {
        match self {
            Self::Stored(value, _) => value.to_bits().into(),
            Self::Constant(value) if DOUBLE => value.to_bits().into(),
            Self::Constant(value) => u64::from((value as f32).to_bits()).into(),
            Self::Variable(_) => {
                declare!("{}({self})", if DOUBLE { "__double_as_longlong" } else { "__float_as_uint" })
            }
        }
    }

    fn from_bits(bits: Self::Bits) -> Self {
        declare!("{}({bits})", if DOUBLE { "__longlong_as_double" } else { "__uint_as_float" })
    }

    fn widen(self) -> Self::Wide {
        declare!("{self}")
    }

    fn narrow(wide: Self::Wide) -> Self {
        declare!("{}({wide})", Self::TYPE)
    }

    fn equals(self, other: impl Into<Self>) -> Mask {
        declare!("{self} == {}", other.into())
    }

    fn below(self, other: impl Into<Self>) -> Mask {
        declare!("{self} < {}", other.into())
    }

    fn above(self, other: impl Into<Self>) -> Mask {
        declare!("{self} > {}", other.into())
    }

    fn select(mask: Mask, if_true: impl Into<Self>, if_false: impl Into<Self>) -> Self {
        declare!("{mask} ? {} : {}", if_true.into(), if_false.into())
    }

    /// The slow path is not inlined, so that an unrolled kernel compiles it only once.
    fn unless<const N: usize>(self, is_rare: Mask, operands: [Self; N], slow: impl Fn([Self; N]) -> Self) -> Self {
        let name = DRAFT.with_borrow(|draft| format!("slow_{}", draft.name));
        let slow = |operands: &[Self]| slow(std::array::from_fn(|index| operands[index]));
        let source = write_function("static __device__ __noinline__", &name, N, &slow);
        DRAFT.with_borrow_mut(|draft| draft.preamble += &source);
        declare!("__builtin_expect({is_rare}, false) ? {name}({}) : {self}", joined(operands))
    }

    fn repeat<const N: usize>(state: [Self; N], step: impl Fn([Self; N]) -> ([Self; N], Mask)) -> [Self; N] {
        let state: [Self; N] = state.map(|value| declare!("{value}"));
        statement(format_args!("for (;;) {{"));
        let (next, goes_on) = step(state);
        let next: [Self; N] = next.map(|value| declare!("{value}"));
        state.iter().zip(next).for_each(|(variable, value)| statement(format_args!("{variable} = {value};")));
        statement(format_args!("if (!{goes_on}) break; }}"));
        state
    }
}
