// What the kernels of a sort share. The core's `Ranking` defines the order.
//
// Defined before this: Bits, the unsigned integer of an element's size, and IS_FLOAT.
#pragma once

#include "types.cuh"

constexpr int WARP = 32;
constexpr u32 WHOLE_WARP = 0xffffffff;
constexpr int DIGITS = 256;

using Rank = Either<sizeof(Bits) == 8, u64, u32>;

// Null stands for values or indices that are not wanted.
struct Sort {
    const Bits* source;
    Bits* values;
    i64* indices;
    u64 rows, length, kept, infinity, flip;

    INLINE Rank rank(Bits bits) const {
        constexpr Rank SIGN = Rank(1) << (8 * sizeof(Bits) - 1);
        const Rank magnitude = bits & ~SIGN;
        if constexpr (!IS_FLOAT) return bits ^ Rank(flip);
        else return (magnitude > Rank(infinity) ? SIGN | (SIGN - 1) : bits >= SIGN ? SIGN - magnitude : SIGN + magnitude) ^ Rank(flip);
    }
};
