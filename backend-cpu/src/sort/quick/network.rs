//! A bitonic network for the keys that fit in registers.
//!
//! While it runs, neighbours in the order lie in one lane of neighbouring registers, so most steps move no lane.

use twinpath_core::math::fourier::unrolled;

use super::register::Register;

/// The most registers that are sorted at once.
pub(super) const REGISTERS: usize = 16;

/// Sorts up to [`REGISTERS`] registers of keys. `last` has the greatest key that there can be.
#[inline(always)]
pub(super) fn sort<R: Register>(keys: &mut [R::Key], last: R) {
    match keys.len().div_ceil(R::LANES) {
        0..=2 => in_registers::<R, 2>(keys, last),
        3..=4 => in_registers::<R, 4>(keys, last),
        5..=8 => in_registers::<R, 8>(keys, last),
        _ => in_registers::<R, REGISTERS>(keys, last),
    }
}

#[inline(always)]
fn in_registers<R: Register, const N: usize>(keys: &mut [R::Key], last: R) {
    let (mut held, len) = ([last; N], keys.len());
    unrolled!(at in N => held[at] = last.load_first(&keys[len.min(at * R::LANES)..]));
    merge_registers::<R, N, 2>(&mut held);
    merge_registers::<R, N, 4>(&mut held);
    merge_registers::<R, N, 8>(&mut held);
    merge_registers::<R, N, 16>(&mut held);
    merge_lanes::<R, N, 2>(&mut held);
    merge_lanes::<R, N, 4>(&mut held);
    merge_lanes::<R, N, 8>(&mut held);
    merge_lanes::<R, N, 16>(&mut held);
    zip::<R, N, 2>(&mut held);
    zip::<R, N, 4>(&mut held);
    zip::<R, N, 8>(&mut held);
    zip::<R, N, 16>(&mut held);
    unrolled!(at in N => held[at].store_first(&mut keys[len.min(at * R::LANES)..]));
}

/// Orders each register with the one whose number differs by these bits, if there is one.
#[inline(always)]
fn exchange<R: Register, const N: usize>(held: &mut [R; N], bits: usize) {
    unrolled!(at in N => if at < at ^ bits && at ^ bits < N {
        [held[at], held[at ^ bits]] = held[at].ordered(held[at ^ bits]);
    });
}

/// Ends a merge of runs of up to `len` registers, whose keys rise and then fall.
#[inline(always)]
fn settle<R: Register, const N: usize>(held: &mut [R; N], len: usize) {
    exchange(held, len / 2);
    exchange(held, len / 4);
    exchange(held, len / 8);
    exchange(held, len / 16);
}

/// Merges sorted runs in pairs, to runs of `RUN` registers.
#[inline(always)]
fn merge_registers<R: Register, const N: usize, const RUN: usize>(held: &mut [R; N]) {
    if RUN <= N {
        exchange(held, RUN - 1);
        settle(held, RUN / 2);
    }
}

/// Merges sorted runs in pairs, to runs of `RUN` whole lanes.
#[inline(always)]
fn merge_lanes<R: Register, const N: usize, const RUN: usize>(held: &mut [R; N]) {
    if RUN > R::LANES {
        return;
    }
    unrolled!(at in N => if at < N / 2 {
        let ([a, b], is_low) = ([held[at], held[N - 1 - at]], |lane: usize| lane & (RUN / 2) == 0);
        let mirrored = |lane: usize| lane ^ (RUN - 1);
        let [low, high] = a.ordered(b.pick(b, mirrored));
        let mut pair = [
            low.pick(high, |lane| if is_low(lane) { lane } else { R::LANES + lane }),
            low.pick(high, |lane| if is_low(lane) { mirrored(lane) } else { R::LANES + mirrored(lane) }),
        ];
        exchange_lanes(&mut pair, RUN / 4);
        exchange_lanes(&mut pair, RUN / 8);
        exchange_lanes(&mut pair, RUN / 16);
        [held[at], held[N - 1 - at]] = pair;
    });
    settle(held, N);
}

/// In each of two registers, orders the lanes that differ by this bit, if it is one.
#[inline(always)]
fn exchange_lanes<R: Register>(pair: &mut [R; 2], bit: usize) {
    if bit > 0 {
        let [low, high] = transposed(*pair, bit);
        *pair = transposed(low.ordered(high), bit);
    }
}

/// Trades a bit of the lane's number for the register's.
#[inline(always)]
fn transposed<R: Register>([a, b]: [R; 2], bit: usize) -> [R; 2] {
    [
        a.pick(b, |lane| if lane & bit == 0 { lane } else { R::LANES + (lane ^ bit) }),
        a.pick(b, |lane| if lane & bit == 0 { lane ^ bit } else { R::LANES + lane }),
    ]
}

/// Interleaves the first half of the registers with the second. Once for each halving of them, that gives memory's order.
#[inline(always)]
fn zip<R: Register, const N: usize, const LEAST: usize>(held: &mut [R; N]) {
    let old = *held;
    unrolled!(at in N => if N >= LEAST {
        held[at] = old[at / 2].pick(old[N / 2 + at / 2], |lane| lane % 2 * R::LANES + (at % 2 * R::LANES + lane) / 2);
    });
}
