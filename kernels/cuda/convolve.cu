// Separable convolution. A thread computes RUN neighbouring results along the axis that it filters, and slides a
// window of inputs through its registers, so a load serves many taps and their number need not be known here.
//
// With IN_PLANE, a block filters a tile along y into shared memory, and then along x. Without, it filters along
// the outermost axis alone. The host swaps the axes to make that y.
//
// Defined before this: Value, f32 or f64; IN_PLANE; RUN; ONE_SLIDE, which promises at most RUN + 1 taps an axis; and
// for IN_PLANE, TILE_WIDTH and SEVERAL_ROUNDS.
#include "walk.cuh"

struct Axis {
    const Value* taps;
    // `first` is the source's index under the first tap of the first result, and may be negative.
    i64 tap_count, first;
    i64 source_len, source_stride;
    i64 len, stride;
    // The number of blocks along this axis.
    u64 tiles;
};

struct Arguments {
    const Value* source;
    Value* destination;
    Axis z, y, x;
};

INLINE f32 fused(f32 a, f32 b, f32 c) { return __fmaf_rn(a, b, c); }
INLINE f64 fused(f64 a, f64 b, f64 c) { return __fma_rn(a, b, c); }

// Reads up to RUN elements along an axis, from `start`. The others repeat one, or are left alone.
INLINE void read_run(Value (&values)[RUN], const Value* line, const Axis& axis, i64 start, int count) {
    if (start >= 0 && start + RUN <= axis.source_len) {
        line += start * axis.source_stride;
        if (count >= RUN) {
#pragma unroll
            for (int i = 0; i < RUN; i++, line += axis.source_stride) values[i] = __ldg(line);
        } else {
#pragma unroll
            for (int i = 0; i < RUN; i++, line += axis.source_stride) {
                if (i < count) values[i] = __ldg(line);
            }
        }
    } else {
        Walk walk(start, axis.source_len);
#pragma unroll
        for (int i = 0; i < RUN; i++, walk.advance(axis.source_len)) {
            values[i] = __ldg(line + walk.index * axis.source_stride);
        }
    }
}

// Writes the results from `position` along an axis, as far as that goes.
INLINE void write_run(Value* line, const Axis& axis, i64 position, const Value (&values)[RUN]) {
    line += position * axis.stride;
    if (position + RUN <= axis.len) {
#pragma unroll
        for (int i = 0; i < RUN; i++, line += axis.stride) *line = values[i];
    } else {
#pragma unroll
        for (int i = 0; i < RUN; i++, line += axis.stride) {
            if (position + i < axis.len) *line = values[i];
        }
    }
}

struct Sums {
    Value totals[RUN];
    // The inputs under the last tap that was applied, and the RUN that follow them.
    Value window[RUN], ahead[RUN];

    INLINE void begin(const Value* taps) {
        const Value tap = __ldg(taps);
#pragma unroll
        for (int i = 0; i < RUN; i++) totals[i] = tap * window[i];
    }

    INLINE void apply(Value tap, int shift) {
#pragma unroll
        for (int i = 0; i < RUN; i++) {
            totals[i] = fused(tap, i + shift < RUN ? window[(i + shift) % RUN] : ahead[(i + shift) % RUN], totals[i]);
        }
    }

    // Applies the next RUN taps, or the `left` that there are.
    INLINE void slide(const Value* taps, int left) {
        if (left >= RUN) {
#pragma unroll
            for (int k = 0; k < RUN; k++) apply(__ldg(taps + k), k + 1);
#pragma unroll
            for (int i = 0; i < RUN; i++) window[i] = ahead[i];
        } else {
#pragma unroll
            for (int k = 0; k < RUN - 1; k++) {
                if (k < left) apply(__ldg(taps + k), k + 1);
            }
        }
    }

    // Computes the results from `position` along an axis of global memory.
    INLINE void filter(const Value* line, const Axis& axis, i64 position) {
        const int count = int(axis.tap_count);
        const i64 start = axis.first + position;
        read_run(window, line, axis, start, RUN);
        read_run(ahead, line, axis, start + RUN, count - 1);
        begin(axis.taps);
        for (int done = 1; ONE_SLIDE ? done == 1 : done < count; done += RUN) {
            if (done > 1) read_run(ahead, line, axis, start + RUN - 1 + done, count - done);
            slide(axis.taps + done, count - done);
        }
    }
};

// Takes the position along one axis off the block's number.
INLINE i64 take_tile(u32& block, const Axis& axis) {
    const u32 tile = block % u32(axis.tiles);
    block /= u32(axis.tiles);
    return tile;
}

#if IN_PLANE

// A thread for each column of the tile and its halo. More taps than HALO + 1 go in rounds, each of which fills the
// tile again, so the host then filters along y beforehand.
constexpr int HALO = THREADS - TILE_WIDTH;
static_assert(HALO % RUN == 0 && TILE_WIDTH % RUN == 0);

// One slide of f32 fits the registers that leave room for this many blocks. 0 leaves the number to the compiler.
constexpr int BLOCKS = ONE_SLIDE && sizeof(Value) == 4 && __CUDA_ARCH__ >= 800 ? 7 : 0;

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS) convolve(const Arguments arguments) {
    // The odd pitch puts a column's elements in different banks.
    __shared__ Value tile[RUN][THREADS + 1];
    const Axis &z = arguments.z, &y = arguments.y, &x = arguments.x;
    u32 block = blockIdx.x;
    const i64 left = take_tile(block, x) * TILE_WIDTH, top = take_tile(block, y) * RUN, plane = block;
    const Value* source = arguments.source + (z.first + plane) * z.source_stride;
    const int thread = threadIdx.x, count = int(x.tap_count), width = int(min(x.len - left, i64(TILE_WIDTH)));
    const bool has_run = thread < TILE_WIDTH && thread / RUN * RUN < width;
    Value* const run = &tile[thread % RUN][thread / RUN * RUN];

    auto fill_tile = [&](int done) {
        if (thread < width + count - done) {
            Sums column;
            column.filter(source + Walk(x.first + left + done - 1 + thread, x.source_len).index, y, top);
#pragma unroll
            for (int i = 0; i < RUN; i++) tile[i][thread] = column.totals[i];
        }
        __syncthreads();
    };
    Sums row;
    auto apply_round = [&](int done) {
        for (int k = 0; has_run && k < (ONE_SLIDE ? RUN : HALO) && done + k < count; k += RUN) {
#pragma unroll
            for (int i = 0; i < RUN; i++) row.ahead[i] = run[RUN + k + i];
            row.slide(x.taps + done + k, count - done - k);
        }
        __syncthreads();
    };

    fill_tile(1);
    if (has_run) {
#pragma unroll
        for (int i = 0; i < RUN; i++) row.window[i] = run[i];
        row.begin(x.taps);
    }
    apply_round(1);
    if constexpr (SEVERAL_ROUNDS) {
        for (int done = 1 + HALO; done < count; done += HALO) {
            fill_tile(done);
            apply_round(done);
        }
    }

    // Back through the tile, so that neighbouring threads store neighbouring results.
    if (has_run) {
#pragma unroll
        for (int i = 0; i < RUN; i++) run[i] = row.totals[i];
    }
    __syncthreads();
    if (thread >= width) return;
    Value column[RUN];
#pragma unroll
    for (int i = 0; i < RUN; i++) column[i] = tile[i][thread];
    write_run(arguments.destination + plane * z.stride + left + thread, y, top, column);
}

#else

// Runs that follow each other along z are in blocks that start together, and share their inputs through L2.
extern "C" __global__ void __launch_bounds__(THREADS) convolve(const Arguments arguments) {
    const Axis &z = arguments.z, &y = arguments.y, &x = arguments.x;
    u32 block = blockIdx.x;
    const i64 column = take_tile(block, x) * THREADS + threadIdx.x, front = take_tile(block, z) * RUN, row = block;
    if (column >= x.len) return;
    Sums sums;
    sums.filter(arguments.source + (y.first + row) * y.source_stride + x.first + column, z, front);
    write_run(arguments.destination + row * y.stride + column, z, front, sums.totals);
}

#endif
