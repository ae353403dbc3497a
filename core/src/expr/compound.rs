//! `+=` and its kin.
//!
//! They cannot return an error. So one that fails leaves the array as it was, and puts it on a device of its own that
//! answers everything with that error. No operation needs a check for it, and no stale value passes for a result.

use std::ops::{
    AddAssign, BitAndAssign, BitOrAssign, BitXorAssign, DivAssign, MulAssign, RemAssign, ShlAssign, ShrAssign,
    SubAssign,
};

use ndarray::{Dimension, Ix3};

use super::IntoExpr;
use crate::access::WriteAccess;
use crate::backend::{BinaryOp, Buffer, ComputeBackend, DeviceInfo, Download, Map, MemoryLedger, Stopwatch, Upload};
use crate::{ArrayBase, Bits, DType, Device, Error, Integer, Number, Real, Result, Volume};

macro_rules! compound {
    ($($Trait:ident $method:ident $sign:literal $Op:ident $Family:ident;)+) => {$(
        /// In place, in one pass. If it fails, every later use of the array gives the error: see
        /// [`take_error`](ArrayBase::take_error).
        impl<'a, S: WriteAccess, T: $Family, D: Dimension, R: IntoExpr<'a, T>> $Trait<R> for ArrayBase<S, T, D> {
            fn $method(&mut self, right: R) {
                if let Err(error) = self.update(|old| old.binary::<D>(BinaryOp::$Op, right)) {
                    self.keep_error($sign, error);
                }
            }
        }

        impl<'a, T: $Family, R: IntoExpr<'a, T>> $Trait<R> for Volume<T> {
            fn $method(&mut self, right: R) {
                if let Err(error) = self.update(|old| old.binary::<Ix3>(BinaryOp::$Op, right)) {
                    self.keep_error($sign, error);
                }
            }
        }
    )+};
}

compound! {
    AddAssign add_assign "+=" Add Number;
    SubAssign sub_assign "-=" Sub Number;
    MulAssign mul_assign "*=" Mul Number;
    DivAssign div_assign "/=" Div Number;
    RemAssign rem_assign "%=" Rem Real;
    BitAndAssign bitand_assign "&=" And Bits;
    BitOrAssign bitor_assign "|=" Or Bits;
    BitXorAssign bitxor_assign "^=" Xor Bits;
    ShlAssign shl_assign "<<=" Shl Integer;
    ShrAssign shr_assign ">>=" Shr Integer;
}

impl<S: WriteAccess, T, D> ArrayBase<S, T, D> {
    /// The first error stays.
    #[cold]
    pub(crate) fn keep_error(&self, sign: &str, error: Error) {
        let error = error.context(format_args!("an earlier `{sign}` on this array failed"));
        let refusing = Refusing { real: self.device().clone(), error: error.clone() };
        self.access.storage().failed.get_or_init(|| Box::new(Device::failed(refusing, error)));
    }
}

struct Refusing {
    real: Device,
    error: Error,
}

// SAFETY: no method succeeds.
unsafe impl ComputeBackend for Refusing {
    fn info(&self) -> DeviceInfo {
        self.real.info()
    }

    fn ledger(&self) -> &MemoryLedger {
        self.real.backend().ledger()
    }

    fn stopwatch(&self) -> &Stopwatch {
        self.real.backend().stopwatch()
    }

    fn allocate(&self, _: DType, _: usize) -> Result<Buffer> {
        Err(self.error.clone())
    }

    fn upload(&self, _: Upload<'_>) -> Result<()> {
        Err(self.error.clone())
    }

    fn download(&self, _: Download<'_>) -> Result<()> {
        Err(self.error.clone())
    }

    fn map(&self, _: &Map<'_>) -> Result<()> {
        Err(self.error.clone())
    }

    fn synchronize(&self) -> Result<()> {
        Err(self.error.clone())
    }
}
