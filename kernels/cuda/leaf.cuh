// How one warp walks over a leaf of an expression's values. Defined before this: THREADS, WIDTH and UNROLL.
#pragma once

#include "order.cuh"

constexpr int PACKS = LANES / (WARP * WIDTH);
static_assert(UNROLL % PACKS == 0, "a round must cover each lane equally");

struct Leaf {
    Index number, start;
    // 0 for a warp past the end.
    int length;

    INLINE explicit Leaf(Index positions) {
        number = Index(blockIdx.x) * (THREADS / WARP) + threadIdx.x / WARP;
        start = number * LEAF;
        length = start < positions ? int(min(positions - start, Index(LEAF))) : 0;
    }
};

INLINE Value value_at(const Arguments& arguments, Index index) {
    return compute(arguments, load_inputs<1>(arguments, locate(arguments, index)), 0);
}

// Calls `take(pack, i, value)` for each value of this thread's lanes, in order.
template <class Take> INLINE void visit(const Arguments& arguments, const Leaf& leaf, const Take& take) {
    constexpr int ROUND = UNROLL * WARP * WIDTH;
    const int own = threadIdx.x % WARP * WIDTH;
    int done = 0;
#pragma unroll 1
    for (; done + ROUND <= leaf.length; done += ROUND) {
        Inputs<WIDTH> inputs[UNROLL];
#pragma unroll
        for (int u = 0; u < UNROLL; ++u) {
            inputs[u] = load_inputs<WIDTH>(arguments, locate(arguments, leaf.start + (done + own) + u * WARP * WIDTH));
        }
#pragma unroll
        for (int u = 0; u < UNROLL; ++u) {
#pragma unroll
            for (int i = 0; i < WIDTH; ++i) take(u % PACKS, i, compute(arguments, inputs[u], i));
        }
    }
#pragma unroll 1
    for (; done < leaf.length; done += LANES) {
        Value values[PACKS * WIDTH];
        const auto place = [&](int lane) { return done + lane / WIDTH * WARP * WIDTH + own + lane % WIDTH; };
#pragma unroll
        for (int lane = 0; lane < PACKS * WIDTH; ++lane) {
            values[lane] = value_at(arguments, leaf.start + min(place(lane), leaf.length - 1));
        }
#pragma unroll
        for (int lane = 0; lane < PACKS * WIDTH; ++lane) {
            if (place(lane) < leaf.length) take(lane / WIDTH, lane % WIDTH, values[lane]);
        }
    }
}
