//! What a recording takes from outside.

use std::{ptr, slice};

use smallvec::SmallVec;

use crate::access::{Access, WriteAccess};
use crate::ndarray::Ix0;
use crate::{AnyArray, AnyView, Array, ArrayBase, ArrayView, ArrayViewMut, Element, Scalar, Untyped};

/// The arguments of [`Device::record`](crate::Device::record) and [`Replay::run`](crate::Replay::run). Errors number
/// them from 0, through all nesting.
///
/// | Argument | The recorded function gets |
/// |---|---|
/// | `&mut array`, or a writable view | `&mut Array` |
/// | `&array`, or a view | `&Array` |
/// | A number or a [`Scalar`] | `&Array` with no axes |
/// | A tuple of up to 12 of these, or a `Vec` of them | The same of what each gives |
pub trait Arguments {
    /// What the recorded function gets.
    type Lent<'r>;

    #[doc(hidden)]
    fn add_to<'s>(&'s self, list: &mut List<'s>);

    /// Takes the stand-in of each entry that `add_to` makes.
    #[doc(hidden)]
    fn lend<'r>(&self, stand_ins: &mut StandIns<'r>) -> Self::Lent<'r>;
}

pub(super) enum Given<'a> {
    Number(Scalar),
    Array { array: AnyView<'a>, is_written: bool },
}

// No other crate can name these two, which seals the trait.
#[allow(unreachable_pub)]
pub struct List<'a>(SmallVec<[Given<'a>; 8]>);
#[allow(unreachable_pub)]
pub struct StandIns<'a>(pub(super) slice::IterMut<'a, AnyArray>);

pub(super) fn list(arguments: &impl Arguments) -> SmallVec<[Given<'_>; 8]> {
    let mut list = List(SmallVec::new());
    arguments.add_to(&mut list);
    list.0
}

impl<'r> StandIns<'r> {
    /// `T` and `D` are those of the argument.
    fn next<T, D>(&mut self) -> &'r mut Array<T, D> {
        let stand_in = self.0.next().expect("each argument has a stand-in");
        // SAFETY: an array is `repr(C)`, and its element and dimension types are only markers.
        unsafe { &mut *ptr::from_mut(stand_in).cast() }
    }
}

macro_rules! arrays {
    ($([$($generics:tt)*] $argument:ty => $lent:ty, $is_written:literal;)+) => {$(
        impl<T: 'static, D: 'static, $($generics)*> Arguments for $argument {
            type Lent<'r> = $lent;

            fn add_to<'s>(&'s self, list: &mut List<'s>) {
                list.0.push(Given::Array { array: self.view().into_any(), is_written: $is_written });
            }

            fn lend<'r>(&self, stand_ins: &mut StandIns<'r>) -> $lent {
                stand_ins.next()
            }
        }
    )+};
}

arrays! {
    [S: Access] &ArrayBase<S, T, D> => &'r Array<T, D>, false;
    [] ArrayView<'_, T, D> => &'r Array<T, D>, false;
    [S: WriteAccess] &mut ArrayBase<S, T, D> => &'r mut Array<T, D>, true;
    [] ArrayViewMut<'_, T, D> => &'r mut Array<T, D>, true;
}

macro_rules! numbers {
    ($([$($generics:tt)*] $argument:ty => $lent:ty;)+) => {$(
        impl<$($generics)*> Arguments for $argument {
            type Lent<'r> = $lent;

            fn add_to<'s>(&'s self, list: &mut List<'s>) {
                list.0.push(Given::Number(Into::into(*self)));
            }

            fn lend<'r>(&self, stand_ins: &mut StandIns<'r>) -> $lent {
                stand_ins.next()
            }
        }
    )+};
}

numbers! {
    [T: Element] T => &'r Array<T, Ix0>;
    [] Scalar => &'r Array<Untyped>;
}

impl<A: Arguments> Arguments for Vec<A> {
    type Lent<'r> = Vec<A::Lent<'r>>;

    fn add_to<'s>(&'s self, list: &mut List<'s>) {
        self.iter().for_each(|argument| argument.add_to(list));
    }

    fn lend<'r>(&self, stand_ins: &mut StandIns<'r>) -> Self::Lent<'r> {
        self.iter().map(|argument| argument.lend(stand_ins)).collect()
    }
}

macro_rules! tuples {
    () => {};
    ($First:ident $first:ident $($Rest:ident $rest:ident)*) => {
        impl<$First: Arguments, $($Rest: Arguments),*> Arguments for ($First, $($Rest),*) {
            type Lent<'r> = ($First::Lent<'r>, $($Rest::Lent<'r>),*);

            fn add_to<'s>(&'s self, list: &mut List<'s>) {
                let ($first, $($rest),*) = self;
                $first.add_to(list);
                $($rest.add_to(list);)*
            }

            fn lend<'r>(&self, stand_ins: &mut StandIns<'r>) -> Self::Lent<'r> {
                let ($first, $($rest),*) = self;
                ($first.lend(stand_ins), $($rest.lend(stand_ins)),*)
            }
        }
        tuples!($($Rest $rest)*);
    };
}

tuples!(A a B b C c D d E e F f G g H h I i J j K k L l);
