// The argument of a kernel that evaluates expressions: its own words, then those of each expression.
//
// Defined before this: WORDS and WORDS_IN_MEMORY.
#pragma once

#include "ops.cuh"

struct Arguments {
    u64 words[WORDS_IN_MEMORY ? 1 : WORDS];

    INLINE u64 operator[](int word) const {
        if constexpr (WORDS_IN_MEMORY) return reinterpret_cast<const u64*>(words[0])[word];
        else return words[word];
    }
};

// How an operand changes along the axis that packs run along.
enum class Access {
    // Neighbours in memory, aligned for a pack.
    DENSE,
    // It does not.
    CONSTANT,
    STRIDED,
};

enum class Fold { SUM, PRODUCT, MIN, MAX, ARG_MIN, ARG_MAX, SQUARES, MOMENTS };

// The element of the table whose address and length are at `word`, or zero outside it.
template <class T, class I> INLINE T look_up(const Arguments& arguments, int word, I offset) {
    using Unsigned = typename Unit<sizeof(I)>::Number;
    if (Unsigned(offset) >= Unsigned(arguments[word + 1])) return T{};
    return load<1, Reuse::OVERWRITTEN>(reinterpret_cast<const T*>(arguments[word]) + Unsigned(offset)).at[0];
}
