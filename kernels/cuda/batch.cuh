// Finds one of a batch of matrices or lines, in several operands at once. `batch.rs` writes the words.
//
// Defined before this: BATCH_RANK.
#pragma once

#include "types.cuh"

template <int OPERANDS> struct Batch {
    struct Axis {
        u64 length, multiplier, shift;
        i64 strides[OPERANDS];
    };
    struct Offsets {
        i64 of[OPERANDS];
    };
    Axis axes[BATCH_RANK];

    template <class Index> INLINE Offsets locate(Index number) const {
        Offsets offsets = {};
#pragma unroll
        for (int axis = BATCH_RANK - 1; axis >= 0; --axis) {
            const Index quotient = axis == 0 ? 0 : divide(number, axes[axis].multiplier, axes[axis].shift);
            const Index coordinate = number - quotient * Index(axes[axis].length);
#pragma unroll
            for (int operand = 0; operand < OPERANDS; ++operand) offsets.of[operand] += coordinate * axes[axis].strides[operand];
            number = quotient;
        }
        return offsets;
    }
};
