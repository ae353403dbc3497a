// Stores an expression that folds its own rows. Each row is loaded once, and stays in registers for all the folds.
//
// GROUP threads share a leaf, each with PACKS packs of WIDTH of its lanes, and ROUNDS terms for each lane. A row has
// LEAVES such groups in each of the BLOCKS of a cluster. The threads of ACROSS rows are interleaved, for rows that
// lie across memory.
#include "order.cuh"

using namespace terms;

enum { ROW_COUNT, COLUMN_COUNT };

constexpr int SLOTS = ROUNDS * PACKS;
constexpr int TILE_ROWS = THREADS / (GROUP * LEAVES);
// The threads of a group that are in one warp, and the warps that it spans.
constexpr int IN_WARP = GROUP < WARP / ACROSS ? GROUP : WARP / ACROSS;
constexpr int WARPS = GROUP / IN_WARP;
// The slots whose later inputs are loaded together.
constexpr int BATCH = WIDTH == 4 ? 4 : 8;

struct Thread {
    Offset row;
    int member, leaf, tile_row, columns;
    bool has_row;

    INLINE explicit Thread(const Arguments& arguments) {
        const int line = threadIdx.x / ACROSS;
        member = line % GROUP;
        leaf = blockIdx.x % BLOCKS * LEAVES + line / GROUP % LEAVES;
        tile_row = line / (GROUP * LEAVES) * ACROSS + threadIdx.x % ACROSS;
        const Offset rows = arguments[ROW_COUNT], own = Offset(blockIdx.x / BLOCKS) * TILE_ROWS + tile_row;
        has_row = own < rows;
        row = has_row ? own : rows - 1;
        columns = has_row ? min(int(arguments[COLUMN_COUNT]) - leaf * LEAF, LEAF) : 0;
    }

    // Within the leaf.
    INLINE int column(int slot) const { return (slot * GROUP + member) * WIDTH; }
    // The thread has a slot if that slot's start is below this.
    INLINE int reach() const { return pinned(columns - member * WIDTH); }
    INLINE Position position(const Arguments& arguments, int slot) const { return locate(arguments, row, leaf * LEAF + column(0), slot * GROUP * WIDTH); }
};

INLINE void wait_for_cluster() { asm volatile("barrier.cluster.wait;" ::: "memory"); }

// Gives every thread of a row the total of its leaves.
template <int STAGE, class Rule> INLINE auto merge_leaves(const Arguments& arguments, const Thread& thread, typename Rule::Total own) {
    using Total = typename Rule::Total;
    __shared__ Total totals[LEAVES * BLOCKS];
    if constexpr (BLOCKS == 1) {
        if (thread.member == 0) totals[thread.leaf] = own;
        __syncthreads();
    } else {
        // A block's memory can be written only once it has started.
        if (STAGE == 0) wait_for_cluster();
        if (thread.member < BLOCKS) {
            Total* theirs;
            asm("mapa.u64 %0, %1, %2;" : "=l"(theirs) : "l"(totals + thread.leaf), "r"(thread.member));
            *theirs = own;
        }
        asm volatile("barrier.cluster.arrive;" ::: "memory");
        wait_for_cluster();
    }
    constexpr int COUNT = LEAVES * BLOCKS, TEAM = COUNT <= 2 ? 2 : COUNT <= 4 ? 4 : COUNT <= 8 ? 8 : COUNT <= 16 ? 16 : 32;
    const int leaves = (int(arguments[COLUMN_COUNT]) - 1) / LEAF + 1;
    return fold_leaf<typename Rule::Merge, TEAM, 1, 1>(0, leaves, [&](int leaf, int, bool) { return totals[leaf]; });
}

template <int STAGE> INLINE void fold_stages(const Arguments& arguments, const Thread& thread, const Inputs<WIDTH> (&inputs)[SLOTS], Totals& totals) {
    if constexpr (STAGE < STAGES) {
        const auto term = [&](int slot, int i) { return compute<STAGE>(arguments, inputs[slot], i, totals); };
        using Rule = RuleFor<FOLDS[STAGE], decltype(term(0, 0))>;
        using OwnLanes = Lanes<Rule, PACKS, WIDTH>;
        const int team = thread.tile_row * LEAVES + thread.leaf % LEAVES;

        f64 shift = 0;
        if constexpr (Rule::SHIFTS) {
            __shared__ f64 shifts[TILE_ROWS * LEAVES];
            if (thread.member == 0) shifts[team] = Rule::shift(term(0, 0));
            __syncthreads();
            shift = shifts[team];
        }
        OwnLanes lanes;
        const int reach = thread.reach();
#pragma unroll
        for (int slot = 0; slot < SLOTS; ++slot) {
#pragma unroll
            for (int i = 0; i < WIDTH; ++i) {
                const auto value = pinned(term(slot, i));
                if (slot * GROUP * WIDTH < reach) lanes.take(slot, i, value, thread.column(slot) + i, shift);
            }
        }
        typename Rule::Lane folded[OwnLanes::WIDTH];
#pragma unroll
        for (int i = 0; i < OwnLanes::WIDTH; ++i) folded[i] = lanes.fold_packs(i);
        if constexpr (WARPS > 1) {
            __shared__ typename Rule::Lane shared[OwnLanes::WIDTH][THREADS];
#pragma unroll
            for (int i = 0; i < OwnLanes::WIDTH; ++i) shared[i][threadIdx.x] = folded[i];
            __syncthreads();
            const int first = threadIdx.x - thread.member / IN_WARP * WARP;
#pragma unroll
            for (int i = 0; i < OwnLanes::WIDTH; ++i) folded[i] = fold<Rule, WARPS>([&](int warp) { return shared[i][first + warp * WARP]; });
        }
        const auto lane = fold<Rule, OwnLanes::WIDTH>([&](int i) { return fold_team<Rule, IN_WARP, ACROSS>(folded[i]); });
        auto total = Rule::close(lane, thread.leaf * LEAF, thread.columns, shift);
        if constexpr (LEAVES * BLOCKS > 1) total = merge_leaves<STAGE, Rule>(arguments, thread, total);
        totals.template set<STAGE>(Rule::result(total));
        compute<-1, STAGE>(arguments, inputs[0], 0, totals);
        fold_stages<STAGE + 1>(arguments, thread, inputs, totals);
    }
}

#if HAS_CLUSTERS
#define CLUSTER __cluster_dims__(BLOCKS, 1, 1)
#else
#define CLUSTER
#endif

extern "C" __global__ void CLUSTER __launch_bounds__(THREADS, RESIDENT) map_rows(const Arguments arguments) {
#if HAS_CLUSTERS
    asm volatile("barrier.cluster.arrive.relaxed;" ::: "memory");
#endif
    wait_for_earlier_kernels();
    const Thread thread(arguments);
    int reach = thread.reach();
    const auto has = [&](int slot) { return slot * GROUP * WIDTH < reach; };
    Inputs<WIDTH> inputs[SLOTS];
#pragma unroll
    for (int slot = 0; slot < SLOTS; ++slot) inputs[slot] = load_inputs<WIDTH>(arguments, thread.position(arguments, slot), has(slot));
    Totals totals = {};
    fold_stages<0>(arguments, thread, inputs, totals);

    if constexpr (PER_ROW) {
        const Pack<Value, 1> value = {compute(arguments, inputs[0], 0, totals)};
        if (thread.has_row && thread.member == 0 && thread.leaf == 0) store(Destination::at<Value>(arguments, thread.position(arguments, 0)), value);
    } else {
        reach = thread.reach();
#pragma unroll
        for (int first = 0; first < SLOTS; first += BATCH) {
#pragma unroll
            for (int slot = first; slot < first + BATCH && slot < SLOTS; ++slot) {
                load_later_inputs(inputs[slot], arguments, thread.position(arguments, slot), has(slot));
            }
#pragma unroll
            for (int slot = first; slot < first + BATCH && slot < SLOTS; ++slot) {
                Pack<Value, WIDTH> values;
#pragma unroll
                for (int i = 0; i < WIDTH; ++i) values.at[i] = compute(arguments, inputs[slot], i, totals);
                Value* place = Destination::at<Value>(arguments, thread.position(arguments, slot));
                if (has(slot)) store(place, values);
            }
        }
    }
}
