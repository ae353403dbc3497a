// Matrix products in tiles.
//
// A block takes TILE_ROWS × TILE_COLUMNS elements through one leaf, DEPTH terms a step. The factors' slices for the
// next steps are on their way into STAGES buffers meanwhile. A warp has WARP_ROWS × WARP_COLUMNS of the tile. The first
// step is the short one, with zeros in front, so no later one tests for the end.
#include "copies.cuh"
#include "product.cuh"

constexpr int WARP = 32;
constexpr int WIDEST = 16 / sizeof(Stored);
// Tiles run down a band of so many rows of them, so that those in flight share their factors in L2.
constexpr u32 BAND = 8;

// The slices of one factor. Its memory runs along the lines if READS_ALONG, and a buffer's if LIES_ALONG.
template <int LINES, bool READS_ALONG, bool LIES_ALONG, int WIDTH> struct Slices {
    static constexpr bool ALONG = LIES_ALONG;
    // The padding spreads what a warp reads over the banks.
    static constexpr int PITCH = (ALONG ? DEPTH : LINES) + (TENSOR_CORES ? 4 : WIDEST);
    static constexpr int SIZE = (ALONG ? LINES : DEPTH) * PITCH;
    static constexpr int RUN = (READS_ALONG ? DEPTH : LINES) / WIDTH, RUNS = READS_ALONG ? LINES : DEPTH;
    static constexpr int SIDE_BY_SIDE = READS_ALONG && !ALONG && RUN > 8 ? 8 : RUN < THREADS ? RUN : THREADS, APART = THREADS / SIDE_BY_SIDE;

    static INLINE int place(int line, int term) { return ALONG ? line * PITCH + term : term * PITCH + line; }

    const Factor& factor;
    const Stored* next;
    int line, term, lines;

    INLINE Slices(const Factor& factor, i64 offset, u64 first_line, int lines, int skipped) : factor(factor), lines(lines) {
        const int within = threadIdx.x % SIDE_BY_SIDE * WIDTH, run = threadIdx.x / SIDE_BY_SIDE;
        line = READS_ALONG ? run : within;
        term = READS_ALONG ? within : run;
        next = factor.first + offset + i64(first_line + line) * line_stride() + (term - skipped) * inner_stride();
    }

    INLINE i64 line_stride() const { return WIDTH > 1 && !READS_ALONG ? 1 : factor.line_stride; }
    INLINE i64 inner_stride() const { return (WIDTH > 1 || !ALONG) && READS_ALONG ? 1 : factor.inner_stride; }

    INLINE void fetch(Stored* buffer, int skipped) {
#pragma unroll
        for (int run = 0; run < RUNS; run += APART) {
            if (APART > RUNS && threadIdx.x >= RUNS * SIDE_BY_SIDE) break;
#pragma unroll
            for (int within = 0; within < RUN * WIDTH; within += SIDE_BY_SIDE * WIDTH) {
                const int more_lines = READS_ALONG ? run : within, more_terms = READS_ALONG ? within : run;
                const bool is_inside = more_lines < lines - line && (skipped == 0 || term + more_terms >= skipped);
                const Stored* from = next + more_lines * line_stride() + more_terms * inner_stride();
                start_copy<WIDTH>(buffer + place(line, term) + place(more_lines, more_terms), from, is_inside);
            }
        }
        next += DEPTH * inner_stride();
    }
};

using Left = Slices<TILE_ROWS, LEFT_READS_ALONG, LEFT_LIES_ALONG, LEFT_WIDTH>;
using Right = Slices<TILE_COLUMNS, RIGHT_READS_ALONG, RIGHT_LIES_ALONG, RIGHT_WIDTH>;

#if TENSOR_CORES

// The f64 tensor cores of sm_90 fuse their multiply-adds one after another, which is the order that we need.
struct Share {
    static constexpr int ROWS = WARP_ROWS / 8, COLUMNS = WARP_COLUMNS / 4, NEIGHBOURS = 2, TERMS = 4;
    f64 sums[ROWS][COLUMNS] = {};
    const int group = threadIdx.x % WARP / 4, member = threadIdx.x % 4;

    INLINE int row(int i) const { return 8 * i + group; }
    INLINE int column(int j) const { return j / 2 * 8 + 2 * member + j % 2; }

    INLINE void add(const f64* left, const f64* right) {
        f64 a[ROWS], b[COLUMNS / 2];
#pragma unroll
        for (int i = 0; i < ROWS; ++i) a[i] = left[Left::place(row(i), member)];
#pragma unroll
        for (int j = 0; j < COLUMNS / 2; ++j) b[j] = right[Right::place(8 * j + group, member)];
#pragma unroll
        for (int i = 0; i < ROWS; i += 2) {
#pragma unroll
            for (int j = 0; j < COLUMNS; j += 2) {
                asm("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
                    : "+d"(sums[i][j]), "+d"(sums[i][j + 1]), "+d"(sums[i + 1][j]), "+d"(sums[i + 1][j + 1])
                    : "d"(a[i]), "d"(a[i + 1]), "d"(b[j / 2]));
            }
        }
    }
};

#else

// The COUNT lines of a factor that a thread reads, where TEAM threads of a warp read different ones.
template <class Of, int COUNT, int TEAM> struct Lines {
    static constexpr int TERMS = WIDEST < 4 ? WIDEST : 4;
    static constexpr int NEIGHBOURS = Of::ALONG ? 1 : COUNT < TERMS ? COUNT : TERMS;
    int member;

    INLINE int line(int i) const { return (i / NEIGHBOURS * TEAM + member) * NEIGHBOURS + i % NEIGHBOURS; }

    INLINE Sum read(const Stored* slice, int i, int term) const {
        if constexpr (Of::ALONG) {
            const auto pack = *reinterpret_cast<const Pack<Stored, TERMS>*>(slice + Of::place(line(i), 0));
            return cast<Sum>(pack.at[term]);
        } else {
            const auto pack = *reinterpret_cast<const Pack<Stored, NEIGHBOURS>*>(slice + Of::place(line(i - i % NEIGHBOURS), term));
            return cast<Sum>(pack.at[i % NEIGHBOURS]);
        }
    }
};

// A thread's elements of the tile.
struct Share {
    static constexpr int ROWS = WARP_ROWS * ACROSS / WARP, COLUMNS = WARP_COLUMNS / ACROSS;
    using Columns = Lines<Right, COLUMNS, ACROSS>;
    static constexpr int NEIGHBOURS = Columns::NEIGHBOURS, TERMS = Columns::TERMS;
    Sum sums[ROWS][COLUMNS] = {};
    const Lines<Left, ROWS, WARP / ACROSS> rows = {int(threadIdx.x % WARP / ACROSS)};
    const Columns columns = {int(threadIdx.x % ACROSS)};

    INLINE int row(int i) const { return rows.line(i); }
    INLINE int column(int j) const { return columns.line(j); }

    INLINE void add(const Stored* left, const Stored* right) {
#pragma unroll
        for (int k = 0; k < TERMS; ++k) {
            Sum a[ROWS], b[COLUMNS];
#pragma unroll
            for (int i = 0; i < ROWS; ++i) a[i] = rows.read(left, i, k);
#pragma unroll
            for (int j = 0; j < COLUMNS; ++j) b[j] = columns.read(right, j, k);
            // Back and forth, so that each multiply-add shares a register with the one before it.
#pragma unroll
            for (int j = 0; j < COLUMNS; ++j) {
#pragma unroll
                for (int step = 0; step < ROWS; ++step) {
                    const int i = j % 2 ? ROWS - 1 - step : step;
                    add_product(sums[i][j], a[i], b[j]);
                }
            }
        }
    }
};

#endif

extern "C" __global__ void __launch_bounds__(THREADS, RESIDENT) matmul(const __grid_constant__ Product product) {
    extern __shared__ uint4 shared[];
    const auto buffer = [&](int stage) { return reinterpret_cast<Stored*>(shared) + stage * (Left::SIZE + Right::SIZE); };

    const u32 down = (product.rows - 1) / TILE_ROWS + 1, across = (product.columns - 1) / TILE_COLUMNS + 1;
    const u32 number = blockIdx.x / (down * across), tile = blockIdx.x - number * down * across;
    const u32 band = tile / across / BAND * BAND, band_rows = min(down - band, BAND), in_band = tile - band * across;
    const u64 top = u64(band + in_band % band_rows) * TILE_ROWS, side = u64(in_band / band_rows) * TILE_COLUMNS;
    const int rows = min(product.rows - top, u64(TILE_ROWS)), columns = min(product.columns - side, u64(TILE_COLUMNS));
    const int length = product.length_of_leaf(number % u32(product.leaves));
    const int steps = (length - 1) / DEPTH + 1, skipped = steps * DEPTH - length;
    const auto offsets = product.batch.locate(number);
    Left left(product.factors[LEFT], offsets.of[LEFT], top, rows, skipped);
    Right right(product.factors[RIGHT], offsets.of[RIGHT], side, columns, skipped);
    const auto fetch = [&](int step, int stage, int skipped) {
        if (step < steps) {
            left.fetch(buffer(stage), skipped);
            right.fetch(buffer(stage) + Left::SIZE, skipped);
        }
        end_group_of_copies();
    };
    wait_for_earlier_kernels();
#pragma unroll
    for (int step = 0; step < STAGES - 1; ++step) fetch(step, step, step == 0 ? skipped : 0);

    constexpr int WARPS_ACROSS = TILE_COLUMNS / WARP_COLUMNS;
    const int first_row = threadIdx.x / WARP / WARPS_ACROSS * WARP_ROWS, first_column = threadIdx.x / WARP % WARPS_ACROSS * WARP_COLUMNS;
    Share share;
#pragma unroll 1
    for (int step = 0, stage = 0, free = STAGES - 1; step < steps; ++step) {
        wait_for_oldest_group();
        fetch(step + STAGES - 1, free, 0);
#pragma unroll
        for (int term = 0; term < DEPTH; term += Share::TERMS) {
            share.add(buffer(stage) + Left::place(first_row, term), buffer(stage) + Left::SIZE + Right::place(first_column, term));
        }
        free = stage;
        stage = stage + 1 == STAGES ? 0 : stage + 1;
    }

    constexpr int WIDTH = RESULT_WIDTH < Share::NEIGHBOURS ? RESULT_WIDTH : Share::NEIGHBOURS;
    Sum* const corner = product.result + offsets.of[RESULT] + i64(top) * product.result_pitch + side;
#pragma unroll
    for (int i = 0; i < Share::ROWS; ++i) {
#pragma unroll
        for (int j = 0; j < Share::COLUMNS; j += WIDTH) {
            const int row = first_row + share.row(i), column = first_column + share.column(j);
            Pack<Sum, WIDTH> sums;
#pragma unroll
            for (int n = 0; n < WIDTH; ++n) sums.at[n] = share.sums[i][j + n];
            if (row < rows && column < columns) put(product, corner + row * product.result_pitch + column, sums);
        }
    }
}
