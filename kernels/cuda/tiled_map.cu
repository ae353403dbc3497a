// Stores an expression whose inputs run through memory down the second-last axis, as in a transpose.
//
// A block computes a tile into shared memory, with DOWN threads of each warp side by side down the rows, and then
// stores it along them. So both sides use whole cache lines.
using namespace terms;

constexpr int WARP = 32;
constexpr int SHARE = TILE_ROWS * TILE_COLUMNS / THREADS;

extern "C" __global__ void __launch_bounds__(THREADS) tiled_map(const Arguments arguments) {
    // The padding puts the values that a warp writes into different banks.
    __shared__ Value tile[TILE_ROWS][TILE_COLUMNS + WARP / DOWN];

    const Position last = locate(arguments, count_positions(arguments) - 1);
    const Index rows = last.coordinates[RANK - 2] + 1, columns = last.coordinates[RANK - 1] + 1;
    const u32 tiles_down = (rows - 1) / TILE_ROWS + 1, tiles_across = (columns - 1) / TILE_COLUMNS + 1;
    const u32 band = blockIdx.x / tiles_across, plane = RANK == 2 ? 0 : band / tiles_down;
    const Index top = Index(band - plane * tiles_down) * TILE_ROWS;
    const Index left = Index(blockIdx.x - band * tiles_across) * TILE_COLUMNS;
    const int height = min(rows - top, Index(TILE_ROWS)), width = min(columns - left, Index(TILE_COLUMNS));
    const Position corner = locate(arguments, plane * rows * columns);
    const auto at = [&](int row, int column) {
        Position position = corner;
        position.coordinates[RANK - 2] = top + row;
        position.coordinates[RANK - 1] = left + column;
        return position;
    };

    constexpr int WARPS_DOWN = TILE_ROWS / DOWN, STEP = THREADS / TILE_ROWS;
    const int warp = threadIdx.x / WARP, lane = threadIdx.x % WARP;
    const int own_row = warp % WARPS_DOWN * DOWN + lane % DOWN;
    const int own_column = warp / WARPS_DOWN * (WARP / DOWN) + lane / DOWN;
#pragma unroll 1
    for (int done = 0; done < SHARE; done += UNROLL) {
        // A position past the edge computes the edge again, and is not stored.
        Inputs<1> inputs[UNROLL];
#pragma unroll
        for (int u = 0; u < UNROLL; ++u) {
            inputs[u] = load_inputs<1>(arguments, at(min(own_row, height - 1), min(own_column + (done + u) * STEP, width - 1)));
        }
#pragma unroll
        for (int u = 0; u < UNROLL; ++u) tile[own_row][own_column + (done + u) * STEP] = compute(arguments, inputs[u], 0);
    }
    __syncthreads();
#pragma unroll
    for (int u = 0; u < SHARE; ++u) {
        const int row = (u * THREADS + threadIdx.x) / TILE_COLUMNS, column = (u * THREADS + threadIdx.x) % TILE_COLUMNS;
        if (row < height && column < width) {
            store(Destination::at<Value>(arguments, at(row, column)), Pack<Value, 1>{tile[row][column]});
        }
    }
}
