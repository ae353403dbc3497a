// The order of every sum: leaves of 4,096 terms, term i into lane i % 128, and the lanes folded by halves.
//
// A thread holds its lanes as [PACKS][WIDTH]. In a group of threads, lane (pack * group size + thread) * WIDTH + i
// is the thread's [pack][i]. So folding by halves goes over the packs, then over the threads, then within a pack.
#pragma once

#include "ops.cuh"

constexpr int LEAF = 4096;
constexpr int LANES = 128;
constexpr int WARP = 32;
constexpr u32 WHOLE_WARP = 0xffffffff;

struct Sum {
    template <class T> static INLINE T identity() { return T{}; }
    template <class T> static INLINE T combine(T a, T b) { return op_add(a, b); }
};

struct Min {
    template <class T> static INLINE T identity() {
        if constexpr (is_float<T>) return T(infinity());
        else return greatest<T>();
    }
    template <class T> static INLINE T combine(T a, T b) { return op_min(a, b); }
};

struct Max {
    template <class T> static INLINE T identity() {
        if constexpr (is_float<T>) return T(-infinity());
        else return least<T>();
    }
    template <class T> static INLINE T combine(T a, T b) { return op_max(a, b); }
};

// Folds COUNT values by halves. `value` is called with constants, so what it indexes stays in registers.
template <class Op, int COUNT, int FIRST = 0, int STEP = 1, class Values> INLINE auto fold(const Values& value) {
    if constexpr (STEP >= COUNT) {
        return value(FIRST);
    } else {
        const auto low = fold<Op, COUNT, FIRST, 2 * STEP>(value);
        return Op::combine(low, fold<Op, COUNT, FIRST + STEP, 2 * STEP>(value));
    }
}

template <class T> INLINE T exchange(T value, int distance) {
    if constexpr (sizeof(T) < 4) return T(__shfl_xor_sync(WHOLE_WARP, i32(value), distance));
    else return __shfl_xor_sync(WHOLE_WARP, value, distance);
}

template <class T> INLINE Complex<T> exchange(Complex<T> value, int distance) {
    return {exchange(value.re, distance), exchange(value.im, distance)};
}

// Folds one value from each thread of a warp. All of them get the result.
template <class Op, class T> INLINE T fold_warp(T value) {
#pragma unroll
    for (int distance = WARP / 2; distance > 0; distance /= 2) value = Op::combine(value, exchange(value, distance));
    return value;
}

// Folds the 128 lanes that a warp holds.
template <class Op, class T, int PACKS, int WIDTH> INLINE T fold_lanes(const T (&lanes)[PACKS][WIDTH]) {
    return fold<Op, WIDTH>([&](int i) { return fold_warp<Op>(fold<Op, PACKS>([&](int pack) { return lanes[pack][i]; })); });
}
