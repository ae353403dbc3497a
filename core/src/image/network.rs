//! Finding the element of one rank by minima and maxima alone.

use crate::ir::BinaryOp;

/// `Min` or `Max` of two values. The inputs are numbered first, and then the gates.
pub(super) type Gate = (BinaryOp, [usize; 2]);

/// What Batcher's merge exchange does towards one of its outputs. The last gate gives that.
pub(super) fn selection(len: usize, rank: usize) -> Vec<Gate> {
    let mut pairs = Vec::new();
    for run in (0..len.next_power_of_two().ilog2()).map(|level| 1 << level) {
        for distance in std::iter::successors(Some(run), |distance| (*distance > 1).then_some(distance / 2)) {
            let is_first = |low: usize| if distance == run { low & distance == 0 } else { low & distance != 0 };
            let is_in_one_merge = |low: usize| low / (2 * run) == (low + distance) / (2 * run);
            let lows = (0..len - distance).filter(|&low| is_first(low) && is_in_one_merge(low));
            pairs.extend(lows.map(|low| [low, low + distance]));
        }
    }

    let mut is_needed = Vec::from_iter((0..len).map(|wire| wire == rank));
    let mut kept = Vec::new();
    for wires in pairs.into_iter().rev() {
        let outputs = wires.map(|wire| is_needed[wire]);
        if outputs != [false; 2] {
            wires.into_iter().for_each(|wire| is_needed[wire] = true);
            kept.push((wires, outputs));
        }
    }

    let (mut values, mut gates) = (Vec::from_iter(0..len), Vec::new());
    for (wires, outputs) in kept.into_iter().rev() {
        let operands = wires.map(|wire| values[wire]);
        for side in (0..2).filter(|&side| outputs[side]) {
            values[wires[side]] = len + gates.len();
            gates.push(([BinaryOp::Min, BinaryOp::Max][side], operands));
        }
    }
    gates
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A network that is right for zeros and ones is right for all values.
    #[test]
    fn every_rank_of_every_pattern_of_bits() {
        for len in 2..=11 {
            for rank in 0..len {
                let gates = selection(len, rank);
                for bits in 0..1_usize << len {
                    let mut values = Vec::from_iter((0..len).map(|wire| bits >> wire & 1));
                    for &(op, [a, b]) in &gates {
                        values.push(if op == BinaryOp::Min { values[a] & values[b] } else { values[a] | values[b] });
                    }
                    assert_eq!(values.pop(), Some(usize::from(rank + bits.count_ones() as usize >= len)));
                }
            }
        }
    }
}
