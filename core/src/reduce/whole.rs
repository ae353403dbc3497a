//! Reductions of a whole array or expression to one value.

use ndarray::{Dimension, Ix0};

use crate::access::Access;
use crate::error::{Result, bail};
use crate::expr::on_both;
use crate::graph::Reduction;
use crate::layout::ShapeText;
use crate::{Array, ArrayBase, Element, Expr, IntoExpr, Number, Ordered};

impl<T, D> Expr<'_, T, D> {
    fn reduce<U>(self, reduction: Reduction) -> Result<Array<U, Ix0>> {
        self.into_graph()?.reduce(reduction, &(..).into())?.eval()
    }
}

macro_rules! whole {
    ($Family:ident: $($(#[$doc:meta])* $name:ident -> $Output:ty = $reduction:expr;)+) => {
        on_both! {[T: $Family] T; $(
            $(#[$doc])*
            ///
            /// It queues one pass. [`item`](ArrayBase::item) waits for the value.
            fn $name[](self) -> Result<Array<$Output, Ix0>> { self.reduce($reduction) }
        )+}
    };
}

whole! {Element:
    /// The [sum](crate::Over::sum) of all elements.
    sum -> T::Sum = Reduction::Sum;
    /// The [product](crate::Over::product) of all elements.
    product -> T::Sum = Reduction::Product;
    /// The [mean](crate::Over::mean) of all elements.
    mean -> T::Mean = Reduction::Mean;
    /// Whether some element is not zero or false.
    any -> bool = Reduction::Any;
    /// Whether no element is zero or false.
    all -> bool = Reduction::All;
}

whole! {Ordered:
    /// The [least](crate::Over::min) element.
    min -> T = Reduction::Min;
    /// The [greatest](crate::Over::max) element.
    max -> T = Reduction::Max;
    /// The first index, counted in C order, of the value that [`min`](Self::min) gives.
    argmin -> i64 = Reduction::ArgMin;
    /// The first index, counted in C order, of the value that [`max`](Self::max) gives.
    argmax -> i64 = Reduction::ArgMax;
    /// The [variance](crate::Over::variance) of all elements, dividing by n.
    variance -> T::Mean = Reduction::Variance { ddof: 0.0 };
    /// The square root of the [`variance`](Self::variance).
    std -> T::Mean = Reduction::Std { ddof: 0.0 };
}

on_both! {[T: Number] T;
    /// The sum of the products with `other`, which has the same shape. Products are in the sum's type, and neither
    /// side is conjugated.
    fn dot[](self, other: impl IntoExpr<'a, T>) -> Result<Array<T::Sum, Ix0>> {
        let other = other.into_expr();
        let (left, right) = (self.shape()?, other.shape()?);
        if left != right {
            bail!(Shape, "dot: the shapes are {} and {}, and must be equal", ShapeText(left), ShapeText(right));
        }
        (self.cast::<T::Sum>().into_dyn() * other.cast::<T::Sum>().into_dyn()).reduce(Reduction::Sum)
    }
}
