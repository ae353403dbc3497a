//! Prices an Asian call by Monte Carlo, and prints a hash of all payoffs that is the same on every backend.
//!
//! ```text
//! TWINPATH_BACKEND=cpu cargo run --release --example asian_option
//! ```

use std::hash::{DefaultHasher, Hash, Hasher};

use twinpath::{Array, Backend, Device, Result, normal};

const SPOT: f32 = 100.0;
const STRIKE: f32 = 100.0;
const RATE: f32 = 0.05;
const VOLATILITY: f32 = 0.2;

/// The price is averaged over so many days, which make a year.
const DAYS: usize = 252;

fn main() -> Result<()> {
    let device = Backend::from_env()?.open()?;
    let payoffs = payoffs(&device, 200_000, 1)?;
    let (stats, mut hasher) = (payoffs.stats()?, DefaultHasher::new());
    payoffs.to_vec()?.into_iter().for_each(|payoff| payoff.to_bits().hash(&mut hasher));
    println!("price on {device}: {:.3} ± {:.3}", stats.mean, stats.std() / (stats.count as f64).sqrt());
    println!("median and 95% quantile of the payoffs: {}", payoffs.quantiles(&[0.5, 0.95])?);
    println!("hash: {:016x}", hasher.finish());
    Ok(())
}

/// What each path pays, as of today. The steps are drawn as they are summed, and never stored.
fn payoffs(device: &Device, paths: usize, seed: u64) -> Result<Array<f32>> {
    let day = 1.0 / DAYS as f32;
    let drift = device.full((), (RATE - VOLATILITY * VOLATILITY / 2.0) * day)?;
    let logs = (normal::<f32, _>((paths, DAYS), seed) * (VOLATILITY * day.sqrt()) + &drift).cumsum(1)?;
    let discount = device.full((), -RATE)?;
    ((logs.exp().over(1).mean() * SPOT - STRIKE).maximum(0.0) * discount.exp()).eval()
}

#[test]
fn the_price_is_the_known_one_with_the_same_bits_on_every_device() -> Result<()> {
    let on_cpu = payoffs(&twinpath::cpu(), 40_000, 1)?;
    // Continuous averaging gives 5.763, daily averaging 0.02 more, and these paths a standard error of 0.04.
    assert!((on_cpu.mean()?.item()? - 5.78).abs() < 0.12);
    assert_eq!(payoffs(&twinpath::auto(), 40_000, 1)?.to_vec()?, on_cpu.to_vec()?);
    Ok(())
}
