// Folds rows that lie across memory, as in Aᵀ·x.
//
// A block takes a tile. ACROSS threads lie side by side over its rows, each with PACKS packs of WIDTH of them. DEEP
// such lines of threads share the lanes: a thread has OWN_LANES, each DEEP apart, so it can fold its own first.
// A round is UNROLL steps through those.
#include "fold.cuh"

constexpr int DEEP = THREADS / ACROSS;
constexpr int TILE_ROWS = ACROSS * PACKS * WIDTH;
constexpr int ROUND = UNROLL * OWN_LANES * DEEP;

extern "C" __global__ void __launch_bounds__(THREADS, RESIDENT) fold_down(const Arguments arguments) {
    wait_for_earlier_kernels();
    const Tile tile(arguments, blockIdx.x, TILE_ROWS);
    const int across = threadIdx.x % ACROSS, deep = threadIdx.x / ACROSS;
    const Offset start = tile.start();
    // A pack past the end reads the last one again, and is not written.
    const auto row = [&](int p) { return Offset(tile.first_row) + min((p * ACROSS + across) * WIDTH, tile.rows - WIDTH); };
    const auto shift_of = [&](Offset row) { return find_shift<Rule>(1, [&](int) { return term_at(arguments, row, start); }); };
    f64 shifts[PACKS][WIDTH];
#pragma unroll
    for (int own = 0; own < PACKS * WIDTH; ++own) shifts[own / WIDTH][own % WIDTH] = shift_of(row(own / WIDTH) + own % WIDTH);

    Lanes<Rule, OWN_LANES, 1> lanes[PACKS][WIDTH];
    const auto add_round = [&](int first, bool is_guarded) {
        Inputs<WIDTH> inputs[UNROLL * OWN_LANES][PACKS];
#pragma unroll
        for (int u = 0; u < UNROLL * OWN_LANES; ++u) {
#pragma unroll
            for (int p = 0; p < PACKS; ++p) {
                const Position position = locate(arguments, row(p), start + first, u * DEEP);
                inputs[u][p] = load_inputs<WIDTH>(arguments, position, !is_guarded || u * DEEP < tile.columns - first);
            }
        }
#pragma unroll
        for (int u = 0; u < UNROLL * OWN_LANES; ++u) {
            const int column = first + u * DEEP;
            if (is_guarded && column >= tile.columns) continue;
#pragma unroll
            for (int p = 0; p < PACKS; ++p) {
#pragma unroll
                for (int i = 0; i < WIDTH; ++i) lanes[p][i].take(u, 0, compute(arguments, inputs[u][p], i), column, shifts[p][i]);
            }
        }
    };
    int done = 0;
    if constexpr (!ONE_ROUND) {
#pragma unroll 1
        for (; done + ROUND <= tile.columns; done += ROUND) add_round(done + deep, false);
    }
    if (done < tile.columns) add_round(done + deep, true);

    struct alignas(sizeof(Lane) * WIDTH % 16 == 0 ? 16 : alignof(Lane)) Folded {
        Lane at[WIDTH];
    };
    __shared__ Folded folded[DEEP][ACROSS * PACKS];
#pragma unroll
    for (int p = 0; p < PACKS; ++p) {
        Folded pack;
#pragma unroll
        for (int i = 0; i < WIDTH; ++i) pack.at[i] = lanes[p][i].fold_packs(0);
        folded[deep][p * ACROSS + across] = pack;
    }
    __syncthreads();
#pragma unroll 1
    for (int row = threadIdx.x; row < tile.rows; row += THREADS) {
        const Lane lane = fold<Rule, DEEP>([&](int line) { return folded[line][row / WIDTH].at[row % WIDTH]; });
        tile.close(arguments, row, lane, shift_of(Offset(tile.first_row) + row));
    }
}
