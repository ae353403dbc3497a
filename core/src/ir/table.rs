//! Turns the rows of `function.rs` into enums and their methods.

use crate::DType;

pub(super) const BOOL: u8 = 1;
pub(super) const INTEGER: u8 = 2;
const HALF: u8 = 4;
/// f32 and f64.
pub(super) const FULL_FLOAT: u8 = 8;
pub(super) const COMPLEX: u8 = 16;
pub(super) const FLOAT: u8 = HALF | FULL_FLOAT;
pub(super) const REAL: u8 = INTEGER | FLOAT;
pub(super) const NUMBER: u8 = REAL | COMPLEX;

pub(super) const fn family_of(dtype: DType) -> u8 {
    use DType::*;
    match dtype {
        Bool => BOOL,
        U8 | U16 | U32 | U64 | I8 | I16 | I32 | I64 => INTEGER,
        F16 | BF16 => HALF,
        F32 | F64 => FULL_FLOAT,
        CF32 | CF64 => COMPLEX,
    }
}

/// From a row's cost, which is for f32. Integers have no cheap division, and f64 has longer polynomials.
pub(super) const fn cost_for(cost: usize, dtype: DType) -> usize {
    match (cost, dtype) {
        (1, _) | (_, DType::F32) => cost,
        (_, DType::F64) => 2 * cost,
        _ => cost + 8,
    }
}

macro_rules! functions {
    (
        $(#[$attribute:meta])*
        pub enum $Op:ident $operands:tt {$(
            $(#[$doc:meta])*
            $Variant:ident $name:literal $types:expr, $cost:literal,
            $(floats($module:ident :: $float:ident $($slow:ident)?))? $(integers($integer:ident $($bits:ident)?))?;
        )+}
    ) => {
        functions! {
            $(#[$attribute])*
            pub enum $Op {$($(#[$doc])* $Variant $name $types, operands functions!(@count $operands);)+}
        }

        impl $Op {
            /// Roughly the time that an element of this type takes, in additions.
            pub const fn cost(self, dtype: crate::DType) -> usize {
                super::table::cost_for(match self { $(Self::$Variant => $cost,)+ }, dtype)
            }

            /// Shows the visitor the definition for a bool, an integer, an f32 or an f64, if there is one.
            #[doc(hidden)]
            #[allow(clippy::redundant_pattern, reason = "the second operand has a name only if it is used")]
            pub fn visit<V: crate::math::Visitor>(self, dtype: crate::DType, visitor: V) -> Option<V::Output> {
                if !self.takes(dtype) || dtype.is_complex() {
                    return None;
                }
                match self {$(
                    Self::$Variant => {
                        struct Definition;
                        $(functions!(@floats $operands $module::$float, functions!(@is $($slow)?));
                        if dtype.is_float() {
                            return Some(visitor.floats::<Definition>());
                        })?
                        $(functions!(@integers $operands $integer, functions!(@is $($bits)?));
                        if !dtype.is_float() {
                            return Some(visitor.integers::<Definition>());
                        })?
                    }
                )+}
                None
            }
        }
    };
    (
        $(#[$attribute:meta])*
        pub enum $Op:ident {$($(#[$doc:meta])* $Variant:ident $name:literal $types:expr, operands $operands:expr;)+}
    ) => {
        $(#[$attribute])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum $Op {$($(#[$doc])* $Variant,)+}

        impl $Op {
            /// Every one. A later version may add more.
            pub const ALL: &[Self] = &[$(Self::$Variant),+];

            /// The name in the Array API standard, if it has the function.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$Variant => $name,)+ }
            }

            /// Whether the operands may have this type.
            pub const fn takes(self, dtype: crate::DType) -> bool {
                super::table::family_of(dtype) & match self { $(Self::$Variant => $types,)+ } != 0
            }

            const fn operands(self) -> usize {
                match self { $(Self::$Variant => $operands,)+ }
            }
        }
    };
    (@floats ($a:ident $(, $b:ident)?) $definition:path, $is_slow:expr) => {
        impl crate::math::OfFloats for Definition {
            const HAS_SLOW_PATH: bool = $is_slow;

            #[inline(always)]
            fn of<L: crate::math::Lane>($a: L, $($b @)? _: L) -> L {
                $definition($a $(, $b)?)
            }
        }
    };
    (@integers ($a:ident $(, $b:ident)?) $definition:ident, $ignores_sign:expr) => {
        impl crate::math::OfIntegers for Definition {
            const NAME: &str = stringify!($definition);
            const IGNORES_SIGN: bool = $ignores_sign;

            #[inline(always)]
            fn of<T: crate::math::Whole>($a: T, $($b @)? _: T) -> T {
                integer::$definition($a $(, $b)?)
            }
        }
    };
    (@count ($($operand:ident),+)) => { [$(stringify!($operand)),+].len() };
    (@is) => { false };
    (@is $flag:ident) => { true };
}
pub(super) use functions;
