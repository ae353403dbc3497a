// What a generated expression needs to find its inputs at a position.
//
// Defined before this: Index and Offset (32 or 64 bits), RANK, WORDS and WORDS_IN_MEMORY.
// Generated after it: Value, Inputs<N>, load_inputs<N> and compute. Loading is apart from computing so that a
// kernel can have several loads in flight before it uses the first.
#pragma once

#include "ops.cuh"

// Word 0 is the number of positions and word 1 the destination. Then come three words for each axis but the
// first, then an address and RANK strides for each array, then the scalars.
struct Arguments {
    u64 words[WORDS_IN_MEMORY ? 1 : WORDS];

    INLINE u64 operator[](int word) const {
        if constexpr (WORDS_IN_MEMORY) return reinterpret_cast<const u64*>(words[0])[word];
        else return words[word];
    }
    INLINE Index positions() const { return Index((*this)[0]); }
    template <class T> INLINE T* destination() const { return reinterpret_cast<T*>((*this)[1]); }
};

constexpr int FIRST_OPERAND_WORD = 2 + 3 * (RANK - 1);

struct Position {
    Index coordinates[RANK];
};

// Divides by multiplying, which is exact while the top bit of `index` is clear.
INLINE Position locate(const Arguments& arguments, Index index) {
    Position position;
#pragma unroll
    for (int axis = RANK - 1; axis > 0; --axis) {
        const int word = 2 + 3 * (axis - 1);
        const Index length = arguments[word], multiplier = arguments[word + 1];
        const Index high = sizeof(Index) == 4 ? __umulhi(index, multiplier) : __umul64hi(index, multiplier);
        const Index quotient = (high + index) >> u32(arguments[word + 2]);
        position.coordinates[axis] = index - quotient * length;
        index = quotient;
    }
    position.coordinates[0] = index;
    return position;
}

// How an operand changes along the last axis.
enum class Access {
    // Neighbours in memory, aligned for a pack.
    DENSE,
    // It does not.
    CONSTANT,
    STRIDED,
};

// `word` is that of the operand's address.
template <Access ACCESS> INLINE Offset offset_of(const Arguments& arguments, int word, const Position& position) {
    Offset offset = 0;
#pragma unroll
    for (int axis = 0; axis < RANK; ++axis) {
        const bool known = axis == RANK - 1 && ACCESS != Access::STRIDED;
        const Offset stride = known ? Offset(ACCESS == Access::DENSE) : Offset(arguments[word + 1 + axis]);
        offset += Offset(position.coordinates[axis]) * stride;
    }
    return offset;
}

template <class T, int N, Access ACCESS, Reuse REUSE>
INLINE Pack<T, N> fetch(const Arguments& arguments, int word, const Position& position) {
    const T* first = reinterpret_cast<const T*>(arguments[word]) + offset_of<ACCESS>(arguments, word, position);
    if constexpr (ACCESS == Access::DENSE) {
        return load<N, REUSE>(first);
    } else {
        const Offset stride = ACCESS == Access::CONSTANT ? 0 : Offset(arguments[word + RANK]);
        Pack<T, N> pack;
#pragma unroll
        for (int i = 0; i < N; ++i) pack.at[i] = load<1, REUSE>(first + i * stride).at[0];
        return pack;
    }
}

// Offsets as values, at no cost in memory.
template <int N> INLINE Pack<i64, N> count(const Arguments& arguments, int word, const Position& position) {
    const Offset first = offset_of<Access::STRIDED>(arguments, word, position);
    Pack<i64, N> pack;
#pragma unroll
    for (int i = 0; i < N; ++i) pack.at[i] = first + i * Offset(arguments[word + RANK]);
    return pack;
}
