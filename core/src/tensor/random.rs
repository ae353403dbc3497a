//! One stream of random numbers for many calls.

use super::node::Tensor;
use super::operand::Number;
use crate::error::{Result, bail};
use crate::random::seed_after;
use crate::{DType, Device, bf16, cast, f16, with_element};

/// Each call goes on in the stream of SplitMix64 where the last one stopped. The first gives what the method of its kind
/// on [`Device`] gives for the seed.
#[derive(Clone, Debug)]
pub struct Generator {
    device: Device,
    seed: u64,
}

macro_rules! with_float {
    ($dtype:expr, $T:ident => $body:expr) => {{
        if !$dtype.is_float() {
            bail!(Type, "these random numbers are floats, not {}", $dtype);
        }
        with_element!(@arms $dtype, $T, Tensor::from($body), F16: f16, BF16: bf16, F32: f32, F64: f64)
    }};
}

impl Generator {
    /// Starts a stream.
    pub fn new(device: &Device, seed: u64) -> Self {
        Self { device: device.clone(), seed }
    }

    /// Uniform from 0 to below 1.
    pub fn random(&mut self, shape: &[usize], dtype: DType) -> Result<Tensor> {
        Ok(self
            .after(1, with_float!(dtype, T => self.device.uniform::<T, _>(shape, cast(0_u8)..cast(1_u8), self.seed)?)))
    }

    /// Standard normal.
    pub fn normal(&mut self, shape: &[usize], dtype: DType) -> Result<Tensor> {
        let words = if dtype == DType::F64 { 2 } else { 1 };
        Ok(self.after(words, with_float!(dtype, T => self.device.normal::<T, _>(shape, self.seed)?)))
    }

    /// Integers from the first bound up to and with the second.
    pub fn integers(&mut self, shape: &[usize], bounds: [i128; 2], dtype: DType) -> Result<Tensor> {
        if !dtype.is_integer() {
            bail!(Type, "integers: {dtype} is no integer type");
        }
        let [least, greatest] = bounds.map(|bound| Number::Integer(bound).to_scalar(dtype));
        let (least, greatest) = (least?, greatest?);
        let values = match dtype.is_signed_integer() {
            true => {
                Tensor::from(self.device.integers::<i64, _>(shape, least.cast::<i64>()..=greatest.cast(), self.seed)?)
            }
            false => self.device.integers::<u64, _>(shape, least.cast::<u64>()..=greatest.cast(), self.seed)?.into(),
        };
        self.after(2, values).cast(dtype)
    }

    /// The numbers below `len` in a random order.
    pub fn permutation(&mut self, len: usize) -> Result<Tensor> {
        Ok(self.after(1, self.device.permutation(len, self.seed)?.into()))
    }

    fn after(&mut self, words: u64, values: Tensor) -> Tensor {
        self.seed = seed_after(self.seed, words * values.len() as u64);
        values
    }
}
