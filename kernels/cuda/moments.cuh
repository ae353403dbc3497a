// The statistics of some values. The core's `order::Moments` defines them, step by step.
#pragma once

#include "order.cuh"

struct alignas(16) Moments {
    f64 count, min, max, sum, centre, squares;
};

// A warp's running sums of values, of their deviations from a shift, and of the deviations' squares.
template <int PACKS, int WIDTH> struct ShiftedSums {
    f64 plain[PACKS][WIDTH] = {}, linear[PACKS][WIDTH] = {}, quadratic[PACKS][WIDTH] = {};

    INLINE void add(int pack, int i, f64 value, f64 deviation, f64 square) {
        plain[pack][i] += value;
        linear[pack][i] += deviation;
        quadratic[pack][i] += square;
    }

    // `count`, `min` and `max` are this thread's own.
    INLINE void finish(Moments* destination, f64 shift, f64 count, f64 min, f64 max) const {
        Moments moments = {fold_warp<Sum>(count), fold_warp<Min>(min), fold_warp<Max>(max), fold_lanes<Sum>(plain), 0, 0};
        const f64 deviations = fold_lanes<Sum>(linear), squares = fold_lanes<Sum>(quadratic);
        if (threadIdx.x % WARP != 0) return;
        if (moments.count > 0) {
            const f64 offset = deviations / moments.count;
            const f64 centred = squares - deviations * offset;
            moments.centre = shift + offset;
            moments.squares = isinf(squares) && isfinite(deviations) ? squares : centred < 0 ? 0 : centred;
        }
        *destination = moments;
    }
};

// The first of `length` candidates that is not to be skipped, or 0. `look(index, candidate)` says whether to take it.
template <class Look> INLINE f64 find_shift(int length, const Look& look) {
#pragma unroll 1
    for (int index = threadIdx.x % WARP; index - int(threadIdx.x % WARP) < length; index += WARP) {
        f64 candidate = 0;
        const u32 takers = __ballot_sync(WHOLE_WARP, index < length && look(index, candidate));
        if (takers != 0) return __shfl_sync(WHOLE_WARP, candidate, __ffs(takers) - 1);
    }
    return 0;
}
