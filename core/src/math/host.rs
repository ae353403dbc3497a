//! The lane that computes. Everything is inlined, so that it takes on the instruction set of the loop around it.

use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Shl, Shr, Sub};

use super::lane::{Lane, Word};

/// An f32 or an f64, or its bits.
///
/// With `DEFERS`, a function leaves out its slow path, so that a loop over it has no branch. It gives a result that
/// `is_deferred` in its place, which the caller must compute again without `DEFERS`.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct Host<T, const DEFERS: bool = false>(pub T);

macro_rules! operators {
    ($T:ty: $($Trait:ident $method:ident $host:ident),+) => {$(
        impl<const DEFERS: bool> $Trait for Host<$T, DEFERS> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, right: Self) -> Self {
                Self(self.0.$host(right.0 as _))
            }
        }
    )+};
}

macro_rules! arithmetic {
    ($Float:ty, $Bits:ty: $($Trait:ident $method:ident $operator:tt),+; $($Bitwise:ident $bitwise:ident $on_bits:tt),+) => {
        $(impl<R: Into<Self>, const DEFERS: bool> $Trait<R> for Host<$Float, DEFERS> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, right: R) -> Self {
                Self(self.0 $operator right.into().0)
            }
        })+

        $(impl<const DEFERS: bool> $Bitwise for Host<$Bits, DEFERS> {
            type Output = Self;

            #[inline(always)]
            fn $bitwise(self, right: Self) -> Self {
                Self(self.0 $on_bits right.0)
            }
        })+
    };
}

macro_rules! forward {
    ($($method:ident)+) => {$(
        #[inline(always)]
        fn $method(self) -> Self {
            Self(self.0.$method())
        }
    )+};
}

macro_rules! comparisons {
    ($($method:ident $operator:tt)+) => {$(
        #[inline(always)]
        fn $method(self, other: impl Into<Self>) -> bool {
            self.0 $operator other.into().0
        }
    )+};
}

macro_rules! lane {
    ($Float:ty, $Bits:ty) => {
        arithmetic!($Float, $Bits: Add add +, Sub sub -, Mul mul *, Div div /; BitAnd bitand &, BitOr bitor |, BitXor bitxor ^);
        operators!($Bits: Add add wrapping_add, Sub sub wrapping_sub, Mul mul wrapping_mul);
        operators!($Bits: Shl shl wrapping_shl, Shr shr wrapping_shr);

        impl<const DEFERS: bool> Host<$Float, DEFERS> {
            /// A NaN that no arithmetic makes. One that an operand brings is only computed twice.
            const DEFERRED: $Bits = <$Bits>::MAX - 0x5A5A;

            /// Whether this result stands in for that of a slow path.
            #[inline(always)]
            pub fn is_deferred(self) -> bool {
                self.0.to_bits() == Self::DEFERRED
            }
        }

        impl<const DEFERS: bool> From<f64> for Host<$Float, DEFERS> {
            #[inline(always)]
            fn from(value: f64) -> Self {
                Self(value as _)
            }
        }

        impl<const DEFERS: bool> From<u64> for Host<$Bits, DEFERS> {
            #[inline(always)]
            fn from(value: u64) -> Self {
                Self(value as _)
            }
        }

        impl<const DEFERS: bool> Neg for Host<$Float, DEFERS> {
            type Output = Self;

            #[inline(always)]
            fn neg(self) -> Self {
                Self(-self.0)
            }
        }

        impl<const DEFERS: bool> Word for Host<$Bits, DEFERS> {
            type Mask = bool;

            #[inline(always)]
            fn has(self, bits: u64) -> bool {
                self.0 & bits as $Bits != 0
            }

            #[inline(always)]
            fn mul_high(self, other: Self) -> Self {
                Self((u128::from(self.0).wrapping_mul(other.0.into()) >> <$Bits>::BITS) as _)
            }

            #[inline(always)]
            fn look_up(self, table: &'static [u64]) -> Self {
                table[self.0 as usize].into()
            }
        }

        impl<const DEFERS: bool> Lane for Host<$Float, DEFERS> {
            type Mask = bool;
            type Bits = Host<$Bits, DEFERS>;
            type Wide = Host<f64, DEFERS>;

            const IS_DOUBLE: bool = <$Bits>::BITS == 64;

            forward!(sqrt abs floor ceil trunc round_ties_even);
            comparisons!(equals == below < above >);

            #[inline(always)]
            fn mul_add(self, factor: impl Into<Self>, addend: impl Into<Self>) -> Self {
                Self(self.0.mul_add(factor.into().0, addend.into().0))
            }

            #[inline(always)]
            fn copysign(self, sign: Self) -> Self {
                Self(self.0.copysign(sign.0))
            }

            /// The two choices differ only for zeros and NaNs. Joining their bits then gives -0, or a NaN.
            #[inline(always)]
            fn minimum(self, other: Self) -> Self {
                let (first, second) = (Self::select(self.below(other), self, other), Self::select(other.below(self), other, self));
                Self::from_bits(first.to_bits() | second.to_bits())
            }

            #[inline(always)]
            fn maximum(self, other: Self) -> Self {
                -(-self).minimum(-other)
            }

            #[inline(always)]
            fn to_bits(self) -> Self::Bits {
                Host(self.0.to_bits())
            }

            #[inline(always)]
            fn from_bits(bits: Self::Bits) -> Self {
                Self(<$Float>::from_bits(bits.0))
            }

            #[inline(always)]
            fn widen(self) -> Self::Wide {
                Host(self.0.into())
            }

            #[inline(always)]
            fn narrow(wide: Self::Wide) -> Self {
                wide.0.into()
            }

            #[inline(always)]
            fn select(mask: bool, if_true: impl Into<Self>, if_false: impl Into<Self>) -> Self {
                Self(std::hint::select_unpredictable(mask, if_true.into().0, if_false.into().0))
            }

            #[inline(always)]
            fn unless<const N: usize>(self, is_rare: bool, operands: [Self; N], slow: impl Fn([Self; N]) -> Self) -> Self {
                if DEFERS {
                    Self::select(is_rare, Self(<$Float>::from_bits(Self::DEFERRED)), self)
                } else if is_rare {
                    slow(operands)
                } else {
                    self
                }
            }

            #[inline(always)]
            fn repeat<const N: usize>(mut state: [Self; N], step: impl Fn([Self; N]) -> ([Self; N], bool)) -> [Self; N] {
                let mut goes_on = true;
                while goes_on {
                    (state, goes_on) = step(state);
                }
                state
            }
        }
    };
}

lane!(f32, u32);
lane!(f64, u64);
