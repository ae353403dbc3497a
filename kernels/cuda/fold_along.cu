// Folds rows that run along memory.
//
// A warp takes a tile. GROUP threads share a row, each with PACKS packs of WIDTH of its lanes, and take ROWS rows at
// once. A round is UNROLL steps of 128 columns. Narrow rows have a smaller group, and ONE_ROUND. Only if there is a
// PARTIAL_PACK may a row end within one.
#include "fold.cuh"

constexpr int GROUPS = WARP / GROUP;
constexpr int KEPT_ROWS = ROWS > GROUP ? ROWS / GROUP : 1;
using RowLanes = Lanes<Rule, PACKS, WIDTH>;

// Folds each of COUNT rows over the group. While a thread has several rows, it trades half of them at each level
// and keeps the other half, which takes far fewer shuffles than folding each. Gives the first row that it kept.
template <int COUNT, int DISTANCE> INLINE int fold_group(Lane (&lanes)[ROWS]) {
    if constexpr (COUNT == 1 || DISTANCE == 0) {
        lanes[0] = fold_team<Rule, 2 * DISTANCE>(lanes[0]);
        return 0;
    } else {
        constexpr int HALF = COUNT / 2;
        const bool upper = threadIdx.x & DISTANCE;
#pragma unroll
        for (int r = 0; r < HALF; ++r) {
            const Lane low = lanes[r], high = lanes[r + HALF];
            lanes[r] = Rule::combine(upper ? high : low, exchange(upper ? low : high, DISTANCE));
        }
        return (upper ? HALF : 0) + fold_group<HALF, DISTANCE / 2>(lanes);
    }
}

extern "C" __global__ void __launch_bounds__(THREADS) fold_along(const Arguments arguments) {
    wait_for_earlier_kernels();
    const u32 number = blockIdx.x * (THREADS / WARP) + threadIdx.x / WARP;
    if (number >= arguments[OWN_WORDS]) return;
    const Tile tile(arguments, number, ROWS * GROUPS);
    const int member = threadIdx.x % GROUP, group = threadIdx.x % WARP / GROUP;
    const Offset start = tile.start();
    // A row past the end reads the last one again, and is not written.
    const auto row = [&](int r) { return Offset(tile.first_row) + min(r * GROUPS + group, tile.rows - 1); };
    const auto shift_of = [&](int r) {
        return find_shift<Rule>(tile.columns, [&](int column) { return term_at(arguments, row(r), start + column); });
    };
    f64 shifts[ROWS];
#pragma unroll
    for (int r = 0; r < ROWS; ++r) shifts[r] = shift_of(r);

    RowLanes lanes[ROWS];
    const int whole = PARTIAL_PACK ? tile.columns / WIDTH * WIDTH : tile.columns;
    const auto add_round = [&](int first, bool is_guarded) {
        Inputs<WIDTH> inputs[UNROLL * PACKS][ROWS];
#pragma unroll
        for (int u = 0; u < UNROLL * PACKS; ++u) {
            const int ahead = u * GROUP * WIDTH;
#pragma unroll
            for (int r = 0; r < ROWS; ++r) {
                const Position position = locate(arguments, row(r), start + first, ahead);
                inputs[u][r] = load_inputs<WIDTH>(arguments, position, !is_guarded || ahead < whole - first);
            }
        }
#pragma unroll
        for (int u = 0; u < UNROLL * PACKS; ++u) {
            const int column = first + u * GROUP * WIDTH;
            if (is_guarded && column >= whole) continue;
#pragma unroll
            for (int r = 0; r < ROWS; ++r) {
#pragma unroll
                for (int i = 0; i < WIDTH; ++i) lanes[r].take(u, i, compute(arguments, inputs[u][r], i), column + i, shifts[r]);
            }
        }
    };
    int done = 0;
    if constexpr (!ONE_ROUND) {
#pragma unroll 1
        for (; done + UNROLL * LANES <= whole; done += UNROLL * LANES) add_round(done + member * WIDTH, false);
    }
    if (done < whole) add_round(done + member * WIDTH, true);
    if (PARTIAL_PACK && whole < tile.columns && whole / WIDTH % GROUP == member) {
#pragma unroll
        for (int lane = 0; lane < PACKS * WIDTH; ++lane) {
            const int pack = lane / WIDTH, column = whole + lane % WIDTH;
            if (pack != whole / WIDTH / GROUP % PACKS || column >= tile.columns) continue;
            lanes[0].take(pack, lane % WIDTH, term_at(arguments, row(0), start + column), column, shifts[0]);
        }
    }

    Lane folded[RowLanes::WIDTH][ROWS];
    int first_kept;
#pragma unroll
    for (int i = 0; i < RowLanes::WIDTH; ++i) {
#pragma unroll
        for (int r = 0; r < ROWS; ++r) folded[i][r] = lanes[r].fold_packs(i);
        first_kept = fold_group<ROWS, GROUP / 2>(folded[i]);
    }
    if (GROUP > ROWS && member % (GROUP > ROWS ? GROUP / ROWS : 1) != 0) return;
#pragma unroll
    for (int r = 0; r < KEPT_ROWS; ++r) {
        const Lane lane = fold<Rule, RowLanes::WIDTH>([&](int i) { return folded[i][r]; });
        tile.close(arguments, (first_kept + r) * GROUPS + group, lane, ROWS == 1 ? shifts[0] : shift_of(first_kept + r));
    }
}
