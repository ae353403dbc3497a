// Reduces one level of ragged segments, which arrive cut into leaves.
//
// GROUP threads share a leaf, each with PACKS of its lanes, so a warp takes several neighbouring leaves at once.
// The host fits the group to the usual length. Leaves too long for it are then taken in turn by the whole warp, up
// to LONG terms. Longer ones would hold that warp up, so they are listed, and the grid's first warps take one each.
#include "segments.cuh"

struct Arguments {
    const Stored* terms;
    i64 stride;
    // Leaf i is the terms from cuts[i] to cuts[i + 1].
    const u64* cuts;
    u64 leaves;
    // The segments as the user gave them.
    const u64* offsets;
    Result* destination;
    const u64* long_leaves;
    u64 long_count;
};

// A group that holds every lane could take any leaf, but would keep the other groups of its warp waiting.
constexpr int GROUP_REACH = GROUP * PACKS < LANES ? GROUP * PACKS : LONG;

// Every thread of the warp must call this, and each of a team gets its total. A thread has LOADS in flight.
template <int TEAM, int OWN_LANES, int LOADS> INLINE Total reduce_leaf(const Arguments& arguments, u64 start, int length) {
    const i64 stride = UNIT_STRIDE ? 1 : arguments.stride;
    const int member = threadIdx.x % TEAM;
    Total lanes[OWN_LANES];
#pragma unroll
    for (int lane = 0; lane < OWN_LANES; ++lane) lanes[lane] = Rule::identity();
#pragma unroll 1
    for (int done = member; done < length; done += LOADS * TEAM) {
        const Stored* first = arguments.terms + i64(start + done) * stride;
        const int left = length - done;
        Stored terms[LOADS] = {};
#pragma unroll
        for (int u = 0; u < LOADS; ++u) {
            if (u * TEAM < left) terms[u] = load<1, Reuse::LIKELY>(first + u * TEAM * stride).at[0];
        }
#pragma unroll
        for (int u = 0; u < LOADS; ++u) {
            Total& lane = lanes[u % OWN_LANES];
            if (u * TEAM < left) lane = Rule::combine(lane, Rule::term(terms[u], Value(), start + done + u * TEAM));
        }
        if (TEAM * OWN_LANES < LANES) break;
    }
    Total total = fold<Rule, OWN_LANES>([&](int lane) { return lanes[lane]; });
#pragma unroll
    for (int distance = TEAM / 2; distance > 0; distance /= 2) total = Rule::combine(total, exchange(total, distance));
    return total;
}

INLINE void put(const Arguments& arguments, u64 leaf, Total total) {
    const u64 first = LAST_LEVEL ? __ldg(arguments.offsets + leaf) : 0;
    const u64 count = LAST_LEVEL ? __ldg(arguments.offsets + leaf + 1) - first : 0;
    arguments.destination[leaf] = Rule::finish(total, first, count);
}

extern "C" __global__ void __launch_bounds__(THREADS) ragged(const Arguments arguments) {
    const u64 thread = u64(blockIdx.x) * THREADS + threadIdx.x, warp = thread / WARP;
    const bool is_listed = warp < arguments.long_count;
    const u64 leaf = is_listed ? __ldg(arguments.long_leaves + warp) : (thread - arguments.long_count * WARP) / GROUP;
    // Threads past the end get an empty leaf, and stay for the shuffles.
    const u64 start = __ldg(arguments.cuts + min(leaf, arguments.leaves));
    const int length = int(__ldg(arguments.cuts + min(leaf + 1, arguments.leaves)) - start);
    if (GROUP == WARP || is_listed) {
        const Total total = reduce_leaf<WARP, LANES / WARP, 8>(arguments, start, length);
        if (threadIdx.x % WARP == 0 && leaf < arguments.leaves) put(arguments, leaf, total);
    } else if constexpr (GROUP < WARP) {
        const bool leads = threadIdx.x % GROUP == 0 && length <= LONG, is_beyond = length > GROUP_REACH;
        Total total = reduce_leaf<GROUP, PACKS, PACKS>(arguments, start, is_beyond ? 0 : length);
        for (u32 waiting = __ballot_sync(WHOLE_WARP, is_beyond && leads); waiting != 0; waiting &= waiting - 1) {
            const int owner = __ffs(waiting) - 1;
            const Total found = reduce_leaf<WARP, LANES / WARP, 8>(
                arguments, __shfl_sync(WHOLE_WARP, start, owner), __shfl_sync(WHOLE_WARP, length, owner));
            if (threadIdx.x % WARP == owner) total = found;
        }
        if (leads && leaf < arguments.leaves) put(arguments, leaf, total);
    }
}
