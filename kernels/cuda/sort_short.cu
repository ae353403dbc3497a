// Sorts short rows. A TEAM of threads holds each, as ITEMS ranks with their indices, which make all keys differ.
//
// With few to keep, the team PICKS the least key that is left, again and again. Otherwise it runs a bitonic network.
#include "ranking.cuh"

constexpr int SPAN = TEAM * ITEMS;

template <class R> struct Key {
    R rank;
    u32 index;

    INLINE bool operator<(const Key& other) const {
        if constexpr (sizeof(R) == 4) return (u64(rank) << 32 | index) < (u64(other.rank) << 32 | other.index);
        else return rank < other.rank || (rank == other.rank && index < other.index);
    }
};
using Own = Key<Rank>;

INLINE Own from_partner(Own key, int mask) { return {__shfl_xor_sync(WHOLE_WARP, key.rank, mask), __shfl_xor_sync(WHOLE_WARP, key.index, mask)}; }

INLINE void order(Own& low, Own& high) {
    const Own a = low, b = high;
    const bool swaps = b < a;
    low = swaps ? b : a;
    high = swaps ? a : b;
}

// Orders each key against the one whose place in the thread differs by MASK, and then by each lower power of two.
template <int MASK, int HIGHEST> INLINE void order_within(Own (&keys)[ITEMS]) {
    if constexpr (HIGHEST > 0) {
#pragma unroll
        for (int i = 0; i < ITEMS; ++i) {
            if ((i & HIGHEST) == 0) order(keys[i], keys[i ^ MASK]);
        }
        order_within<HIGHEST / 2, HIGHEST / 2>(keys);
    }
}

template <int SIZE> INLINE void sort_within(Own (&keys)[ITEMS]) {
    if constexpr (SIZE > 1) {
        sort_within<SIZE / 2>(keys);
        order_within<SIZE - 1, SIZE / 2>(keys);
    }
}

// The same against another thread, whose keys are met in reverse at the start of a merge.
template <bool REVERSES> INLINE void order_across(Own (&keys)[ITEMS], int mask, bool keeps_greater, Rank* ranks, u16* indices) {
    Own others[ITEMS];
    if (TEAM <= WARP || mask < WARP) {
#pragma unroll
        for (int i = 0; i < ITEMS; ++i) others[i] = from_partner(keys[i], mask);
    } else {
        __syncthreads();
#pragma unroll
        for (int i = 0; i < ITEMS; ++i) ranks[i * THREADS + threadIdx.x] = keys[i].rank, indices[i * THREADS + threadIdx.x] = keys[i].index;
        __syncthreads();
#pragma unroll
        for (int i = 0; i < ITEMS; ++i) others[i] = {ranks[i * THREADS + (threadIdx.x ^ mask)], indices[i * THREADS + (threadIdx.x ^ mask)]};
    }
#pragma unroll
    for (int i = 0; i < ITEMS; ++i) {
        const Own other = others[REVERSES ? ITEMS - 1 - i : i];
        keys[i] = (other < keys[i]) != keeps_greater ? other : keys[i];
    }
}

extern "C" __global__ void __launch_bounds__(THREADS) sort_short(const Sort sort) {
    wait_for_earlier_kernels();
    const u64 row = u64(blockIdx.x) * (THREADS / TEAM) + threadIdx.x / TEAM;
    const int member = threadIdx.x % TEAM, length = row < sort.rows ? sort.length : 0, kept = row < sort.rows ? sort.kept : 0;
    const Bits* const source = sort.source + row * sort.length;
    const auto put = [&](int place, u32 index) {
        if (sort.values) sort.values[row * sort.kept + place] = source[index];
        if (sort.indices) sort.indices[row * sort.kept + place] = index;
    };
    Bits bits[ITEMS];
    Own keys[ITEMS];
#pragma unroll
    for (int i = 0; i < ITEMS; ++i) bits[i] = i * TEAM + member < length ? source[i * TEAM + member] : 0;
#pragma unroll
    for (int i = 0; i < ITEMS; ++i) keys[i] = {i * TEAM + member < length ? sort.rank(bits[i]) : ~Rank(0), u32(i * TEAM + member)};

    if constexpr (PICKS) {
        // A thread's keys rise in index, so of equal ranks its first is the least.
        u32 taken = 0, mine = 0;
#pragma unroll 1
        for (int place = 0; place < int(sort.kept); ++place) {
            Own least = {~Rank(0), ~0u};
#pragma unroll
            for (int i = ITEMS - 1; i >= 0; --i) {
                if (!(taken >> i & 1) && keys[i].rank <= least.rank) least = keys[i];
            }
#pragma unroll
            for (int mask = TEAM / 2; mask > 0; mask /= 2) {
                const Own other = from_partner(least, mask);
                least = other < least ? other : least;
            }
            if (least.index % TEAM == member) taken |= 1u << least.index / TEAM;
            if (place == member) mine = least.index;
        }
        if (member < kept) put(member, mine);
    } else {
        __shared__ Rank ranks[TEAM > WARP ? THREADS * ITEMS : 1];
        __shared__ u16 indices[THREADS * (ITEMS + 2)];
        sort_within<ITEMS>(keys);
#pragma unroll 1
        for (int size = 2; size <= TEAM; size *= 2) {
            order_across<true>(keys, size - 1, member & size / 2, ranks, indices);
#pragma unroll 1
            for (int mask = size / 4; mask > 0; mask /= 2) order_across<false>(keys, mask, member & mask, ranks, indices);
            order_within<ITEMS / 2, ITEMS / 2>(keys);
        }
        __syncthreads();
#pragma unroll
        for (int i = 0; i < ITEMS; ++i) indices[threadIdx.x * (ITEMS + 2) + i] = keys[i].index;
        __syncthreads();
#pragma unroll 4
        for (int place = member; place < SPAN; place += TEAM) {
            if (place < kept) put(place, indices[(threadIdx.x - member + place / ITEMS) * (ITEMS + 2) + place % ITEMS]);
        }
    }
}
