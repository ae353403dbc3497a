// Reduces each row of a matrix in the order of order.cuh, whichever way the matrix lies in memory: one
// `reduce_rows` suits neighbours along a row, the other neighbours down a column, as in Aᵀ·x.
//
// Both write a result for each row and leaf. While a row has several, the host runs another launch on them.
//
// Defined before this: Stored and Value, the types of the matrix and of the vector; Total and Result, those of a
// lane and of the destination; Rule, with `identity`, `term`, `combine` and `finish`; HAS_VECTOR; ALONG_ROWS;
// UNIT_STRIDE, if neighbours are adjacent; WIDTH, how many of them move in one load; STREAMED, if those loads
// should bypass L1; ONE_ROUND, if a row has no more terms than lanes; and each variant's own.
#pragma once

#include "order.cuh"

struct Arguments {
    const Stored* matrix;
    const Value* vector;
    Result* destination;
    u64 rows, columns;
    i64 row_stride, column_stride;
    // How many tiles of rows there are, and how many leaves in a row.
    u64 tiles, leaves;
    // How many terms a row had before the first launch.
    u64 terms;
};

constexpr Reuse MATRIX_REUSE = STREAMED ? Reuse::NONE : Reuse::LIKELY;

// A stretch of rows within one leaf. Tiles of one leaf run together, so that they share its part of the vector.
struct Tile {
    u64 leaf, first_row;
    int rows, columns;
    const Stored* matrix;
    const Value* vector;

    INLINE Tile(const Arguments& arguments, u64 number, int full_rows) {
        leaf = arguments.leaves == 1 ? 0 : number / arguments.tiles;
        first_row = (number - leaf * arguments.tiles) * full_rows;
        rows = int(min(arguments.rows - first_row, u64(full_rows)));
        columns = int(min(arguments.columns - leaf * LEAF, u64(LEAF)));
        matrix = arguments.matrix + i64(first_row) * arguments.row_stride + i64(leaf * LEAF) * arguments.column_stride;
        vector = arguments.vector + leaf * LEAF;
    }

    INLINE void put(const Arguments& arguments, int row, Total total) const {
        if (row < rows) arguments.destination[(first_row + row) * arguments.leaves + leaf] = Rule::finish(total, 0, arguments.terms);
    }

    INLINE void take(Total& total, Stored element, Value factor, int column) const {
        total = Rule::combine(total, Rule::term(element, factor, leaf * LEAF + column));
    }

    // Products past the end of a row are zeros, which change no sum and need no check.
    INLINE bool skips(int column) const { return !HAS_VECTOR && column >= columns; }
};

template <int A, int B, int C> INLINE void clear(Total (&lanes)[A][B][C]) {
#pragma unroll
    for (int lane = 0; lane < A * B * C; ++lane) lanes[lane / (B * C)][lane / C % B][lane % C] = Rule::identity();
}

#if ALONG_ROWS

// A warp takes a tile. GROUP threads share a row, each with PACKS packs of its lanes, and take ROWS rows at once.
// A round is UNROLL steps of 128 columns. Narrow rows have a smaller group, and one round.

constexpr int GROUPS = WARP / GROUP;
constexpr int KEPT = ROWS > GROUP ? ROWS / GROUP : 1;

// Folds each of COUNT rows over the group. While a thread has several rows, it trades half of them at each level
// and keeps the other half, which takes far fewer shuffles than folding each. Gives the first row that it kept.
template <int COUNT, int DISTANCE> INLINE int fold_group(Total (&totals)[ROWS]) {
    if constexpr (DISTANCE == 0) {
        return 0;
    } else if constexpr (COUNT == 1) {
        totals[0] = Rule::combine(totals[0], exchange(totals[0], DISTANCE));
        return fold_group<1, DISTANCE / 2>(totals);
    } else {
        constexpr int HALF = COUNT / 2;
        const bool upper = threadIdx.x & DISTANCE;
#pragma unroll
        for (int r = 0; r < HALF; ++r) {
            const Total low = totals[r], high = totals[r + HALF];
            totals[r] = Rule::combine(upper ? high : low, exchange(upper ? low : high, DISTANCE));
        }
        return (upper ? HALF : 0) + fold_group<HALF, DISTANCE / 2>(totals);
    }
}

template <bool GUARDED>
INLINE void add_round(Total (&lanes)[ROWS][PACKS][WIDTH], const Stored* const (&rows)[ROWS], i64 stride, const Tile& tile, int first) {
    Pack<Stored, WIDTH> elements[UNROLL * PACKS][ROWS] = {};
    Pack<Value, WIDTH> factors[UNROLL * PACKS] = {};
#pragma unroll
    for (int u = 0; u < UNROLL * PACKS; ++u) {
        const int column = first + u * GROUP * WIDTH;
        if (GUARDED && column >= tile.columns) continue;
#pragma unroll
        for (int r = 0; r < ROWS; ++r) elements[u][r] = load<WIDTH, MATRIX_REUSE>(rows[r] + column * stride);
        if (HAS_VECTOR) factors[u] = load<WIDTH, Reuse::LIKELY>(tile.vector + column);
    }
#pragma unroll
    for (int u = 0; u < UNROLL * PACKS; ++u) {
        const int column = first + u * GROUP * WIDTH;
        if (GUARDED && tile.skips(column)) continue;
#pragma unroll
        for (int r = 0; r < ROWS; ++r) {
#pragma unroll
            for (int i = 0; i < WIDTH; ++i) tile.take(lanes[r][u % PACKS][i], elements[u][r].at[i], factors[u].at[i], column + i);
        }
    }
}

INLINE void reduce_rows(const Arguments& arguments) {
    const u64 number = u64(blockIdx.x) * (THREADS / WARP) + threadIdx.x / WARP;
    if (number >= arguments.tiles * arguments.leaves) return;
    const Tile tile(arguments, number, ROWS * GROUPS);
    const int member = threadIdx.x % GROUP, group = threadIdx.x % WARP / GROUP;
    const i64 stride = UNIT_STRIDE ? 1 : arguments.column_stride;

    // A row past the end reads the last one again, and is not written.
    const Stored* rows[ROWS];
#pragma unroll
    for (int r = 0; r < ROWS; ++r) rows[r] = tile.matrix + min(r * GROUPS + group, tile.rows - 1) * arguments.row_stride;

    Total lanes[ROWS][PACKS][WIDTH];
    clear(lanes);
    int done = 0;
    if constexpr (!ONE_ROUND) {
#pragma unroll 1
        for (; done + UNROLL * LANES <= tile.columns; done += UNROLL * LANES) {
            add_round<false>(lanes, rows, stride, tile, done + member * WIDTH);
        }
    }
    if (done < tile.columns) add_round<true>(lanes, rows, stride, tile, done + member * WIDTH);

    Total totals[WIDTH][ROWS];
    int first_kept;
#pragma unroll
    for (int i = 0; i < WIDTH; ++i) {
#pragma unroll
        for (int r = 0; r < ROWS; ++r) totals[i][r] = fold<Rule, PACKS>([&](int pack) { return lanes[r][pack][i]; });
        first_kept = fold_group<ROWS, GROUP / 2>(totals[i]);
    }
    if (GROUP > ROWS && member % (GROUP > ROWS ? GROUP / ROWS : 1) != 0) return;
#pragma unroll
    for (int r = 0; r < KEPT; ++r) {
        tile.put(arguments, (first_kept + r) * GROUPS + group, fold<Rule, WIDTH>([&](int i) { return totals[i][r]; }));
    }
}

#else

// A block takes a tile. ACROSS threads lie side by side over its rows, each with PACKS packs of them. DEEP such
// lines of threads share the lanes: a thread has OWN_LANES, each DEEP apart, so it can fold its own first.
// A round is UNROLL steps of 128 columns.

constexpr int DEEP = THREADS / ACROSS;
constexpr int TILE_ROWS = ACROSS * PACKS * WIDTH;

template <bool GUARDED>
INLINE void add_round(Total (&lanes)[OWN_LANES][PACKS][WIDTH], const Stored* const (&packs)[PACKS], i64 stride, const Tile& tile, int first) {
    Pack<Stored, WIDTH> elements[UNROLL * OWN_LANES][PACKS] = {};
    Value factors[UNROLL * OWN_LANES] = {};
#pragma unroll
    for (int u = 0; u < UNROLL * OWN_LANES; ++u) {
        const int column = first + u * DEEP;
        if (GUARDED && column >= tile.columns) continue;
#pragma unroll
        for (int p = 0; p < PACKS; ++p) elements[u][p] = load<WIDTH, MATRIX_REUSE>(packs[p] + column * stride);
        if (HAS_VECTOR) factors[u] = load<1, Reuse::LIKELY>(tile.vector + column).at[0];
    }
#pragma unroll
    for (int u = 0; u < UNROLL * OWN_LANES; ++u) {
        const int column = first + u * DEEP;
        if (GUARDED && tile.skips(column)) continue;
#pragma unroll
        for (int p = 0; p < PACKS; ++p) {
#pragma unroll
            for (int i = 0; i < WIDTH; ++i) tile.take(lanes[u % OWN_LANES][p][i], elements[u][p].at[i], factors[u], column);
        }
    }
}

INLINE void reduce_rows(const Arguments& arguments) {
    const Tile tile(arguments, blockIdx.x, TILE_ROWS);
    const int across = threadIdx.x % ACROSS, deep = threadIdx.x / ACROSS;

    // A pack past the end reads the last one again, and is not written.
    const Stored* packs[PACKS];
#pragma unroll
    for (int p = 0; p < PACKS; ++p) {
        packs[p] = tile.matrix + min((p * ACROSS + across) * WIDTH, tile.rows - WIDTH) * (UNIT_STRIDE ? 1 : arguments.row_stride);
    }

    Total lanes[OWN_LANES][PACKS][WIDTH];
    clear(lanes);
    int done = 0;
    if constexpr (!ONE_ROUND) {
#pragma unroll 1
        for (; done + UNROLL * LANES <= tile.columns; done += UNROLL * LANES) {
            add_round<false>(lanes, packs, arguments.column_stride, tile, done + deep);
        }
    }
    if (done < tile.columns) add_round<true>(lanes, packs, arguments.column_stride, tile, done + deep);

    __shared__ Pack<Total, WIDTH> totals[DEEP][ACROSS * PACKS];
#pragma unroll
    for (int p = 0; p < PACKS; ++p) {
        Pack<Total, WIDTH> pack;
#pragma unroll
        for (int i = 0; i < WIDTH; ++i) pack.at[i] = fold<Rule, OWN_LANES>([&](int lane) { return lanes[lane][p][i]; });
        totals[deep][p * ACROSS + across] = pack;
    }
    __syncthreads();
    for (int row = threadIdx.x; row < TILE_ROWS; row += THREADS) {
        tile.put(arguments, row, fold<Rule, DEEP>([&](int line) { return totals[line][row / WIDTH].at[row % WIDTH]; }));
    }
}

#endif
