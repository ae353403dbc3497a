// Folds leaves that follow each other: those of ragged segments, and the totals of an earlier level.
//
// GROUP threads share a leaf, each with PACKS of its lanes, so a warp takes several neighbouring leaves at once.
// The host fits the group to the usual length. Leaves too long for it are then taken in turn by the whole warp, up
// to LONG terms. Longer ones would hold that warp up, so they are listed, and the grid's first warps take one each.
#include "fold.cuh"

// If the leaves are RAGGED, each counts as a row, and leaf i is the terms from cuts[i] to cuts[i + 1].
enum { EARLIER = OWN_WORDS, CUTS, LONG_LEAVES, LONG_COUNT };

// A group that holds every lane could take any leaf, but would keep the other groups of its warp waiting.
constexpr int GROUP_REACH = GROUP * PACKS < LANES ? GROUP * PACKS : LONG;

template <int TEAM, int OWN_LANES, int OWN_LOADS> INLINE Total total_of(const Arguments& arguments, u64 start, int length) {
    return fold_leaf<Rule, TEAM, OWN_LANES, OWN_LOADS>(start, length, [&](int index, int ahead, bool is_inside) {
#if FIRST_LEVEL
        return compute(arguments, load_inputs<1>(arguments, locate(arguments, 0, Offset(start) + index, ahead), is_inside), 0);
#else
        const Total* first = reinterpret_cast<const Total*>(arguments[EARLIER]) + start + index;
        __builtin_assume(__isGlobal(first));
        return is_inside ? first[ahead] : Total{};
#endif
    });
}

extern "C" __global__ void __launch_bounds__(THREADS) fold_runs(const Arguments arguments) {
    wait_for_earlier_kernels();
    const auto listed = [&](int word, u64 index) {
        return load<1, Reuse::OVERWRITTEN>(reinterpret_cast<const u64*>(arguments[word]) + index).at[0];
    };
    const u64 thread = u64(blockIdx.x) * THREADS + threadIdx.x, count = arguments[ROW_COUNT] * arguments[LEAVES];
    const bool is_listed = RAGGED && thread / WARP < arguments[LONG_COUNT];
    const u64 number = is_listed ? listed(LONG_LEAVES, thread / WARP) : (thread - arguments[LONG_COUNT] * WARP) / GROUP;
    const u64 row = RAGGED || LAST_LEVEL ? number : number / arguments[LEAVES], leaf = RAGGED || LAST_LEVEL ? 0 : number - row * arguments[LEAVES];
    // Threads past the end get an empty leaf, and stay for the shuffles.
    const u64 start = RAGGED ? listed(CUTS, min(number, count)) : row * arguments[COLUMN_COUNT] + leaf * LEAF;
    const int length = RAGGED ? listed(CUTS, min(number + 1, count)) - start
                              : number < count ? min(arguments[COLUMN_COUNT] - leaf * LEAF, u64(LEAF)) : 0;
    Total total;
    bool leads = threadIdx.x % WARP == 0;
    if (GROUP == WARP || is_listed) {
        total = total_of<WARP, LANES / WARP, LOADS>(arguments, start, length);
    } else if constexpr (GROUP < WARP) {
        const bool is_beyond = RAGGED && length > GROUP_REACH;
        leads = threadIdx.x % GROUP == 0 && length <= LONG;
        total = total_of<GROUP, PACKS, PACKS>(arguments, start, is_beyond ? 0 : length);
        for (u32 waiting = __ballot_sync(WHOLE_WARP, is_beyond && leads); RAGGED && waiting != 0; waiting &= waiting - 1) {
            const int owner = __ffs(waiting) - 1;
            const Total found = total_of<WARP, LANES / WARP, LOADS>(
                arguments, __shfl_sync(WHOLE_WARP, start, owner), __shfl_sync(WHOLE_WARP, length, owner));
            if (threadIdx.x % WARP == owner) total = found;
        }
    }
    if (leads && number < count) put(arguments, row, leaf, total);
}
