//! The form of every loop over a block.

use std::mem::MaybeUninit;
use std::slice;

use crate::simd::{Simd, vectorized};

/// Computes this many values into the output, from up to three operands.
///
/// # Safety
///
/// The output and each operand in use are that long, and are aligned for the types that the loop was chosen for.
/// The operands are initialised, and the output overlaps none of them.
pub(crate) type Loop = unsafe fn(Simd, usize, *mut u8, &[*const u8; 3]);

/// Makes a [`Loop`] from what it does to one element.
macro_rules! each {
    (|$a:ident: $A:ty| $value:expr) => {
        $crate::block::each::each!(|$a: $A, _b: (), _c: ()| $value)
    };
    (|$a:ident: $A:ty, $b:ident: $B:ty| $value:expr) => {
        $crate::block::each::each!(|$a: $A, $b: $B, _c: ()| $value)
    };
    (|$a:ident: $A:ty, $b:ident: $B:ty, $c:ident: $C:ty| $value:expr) => {
        // SAFETY: whoever calls a `Loop` promises what `apply` needs.
        (|simd, len, out, operands| unsafe {
            $crate::block::each::apply(
                simd,
                len,
                out,
                operands,
                #[inline(always)]
                |$a: $A, $b: $B, $c: $C| $value,
            )
        }) as $crate::block::each::Loop
    };
}
pub(super) use each;

/// The body of every [`Loop`]. An operand that is not in use has the type `()`.
///
/// # Safety
///
/// That of a [`Loop`] over these types.
#[inline(always)]
pub(super) unsafe fn apply<A: Copy, B: Copy, C: Copy, Out>(
    simd: Simd,
    len: usize,
    out: *mut u8,
    &[a, b, c]: &[*const u8; 3],
    value: impl Fn(A, B, C) -> Out,
) {
    // As arguments, the slices tell the compiler that they do not overlap.
    #[inline(always)]
    fn zip<A: Copy, B: Copy, C: Copy, Out>(
        out: &mut [MaybeUninit<Out>],
        a: &[A],
        b: &[B],
        c: &[C],
        value: impl Fn(A, B, C) -> Out,
    ) {
        let mut index = 0;
        while index < out.len() {
            out[index].write(value(a[index], b[index], c[index]));
            index += 1;
        }
    }
    // SAFETY: the caller's promise. An operand that is not in use repeats another's address, so is not null.
    vectorized!(simd, unsafe {
        let (out, a) = (slice::from_raw_parts_mut(out.cast(), len), slice::from_raw_parts(a.cast(), len));
        zip(out, a, slice::from_raw_parts(b.cast(), len), slice::from_raw_parts(c.cast(), len), value)
    });
}
