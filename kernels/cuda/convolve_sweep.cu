// Separable convolution in one pass. A block sweeps a tile along z, and has three planes in hand at a time:
//
// 1. The tile and its halo are copied into one of STAGES raw buffers.
// 2. A thread filters RUN rows of one raw column along y.
// 3. A thread filters OWN columns of that along x, and adds each to the sums along z that it is a term of.
#include "copies.cuh"
#include "walk.cuh"

struct Grid {
    f32* first;
    i64 plane_stride, row_stride, planes, height, width;
};

struct Tap {
    f32 value, unused;
};

struct Arguments {
    Grid source, destination;
    // The source's index under the first tap of the first result.
    i64 front, top, left;
    // The planes of a sweep, and the tiles of a plane.
    i64 depth, tiles_down, tiles_across;
    Tap z[Z_TAPS], y[Y_TAPS], x[X_TAPS];
};

constexpr int WIDE = TILE_WIDTH + X_TAPS - 1, RUNS = (TILE_HEIGHT + RUN - 1) / RUN;
constexpr int SIZE = RUNS * RUN * PITCH, PACK = 4, PACKS = OWN / PACK, APART = TILE_WIDTH / PACKS;
constexpr int COPIES = ((TILE_HEIGHT + Y_TAPS - 1) * RAW_PITCH / PACK + THREADS - 1) / THREADS;

template <int N> INLINE f32 filter(const Tap (&taps)[N], const f32* values) {
    f32 sum = taps[0].value * values[0];
#pragma unroll
    for (int k = 1; k < N; ++k) sum = fmaf(taps[k].value, values[k], sum);
    return sum;
}

extern "C" __global__ void __launch_bounds__(THREADS, 1) convolve_sweep(const __grid_constant__ Arguments job) {
    extern __shared__ __align__(16) f32 raw[];
    f32* const filtered = raw + STAGES * RAW_SIZE;
    const Grid &source = job.source, &destination = job.destination;
    const u32 across = job.tiles_across, down = job.tiles_down, thread = threadIdx.x;
    const int left = blockIdx.x % across * TILE_WIDTH, top = blockIdx.x / across % down * TILE_HEIGHT;
    const int front = blockIdx.x / across / down * int(job.depth);
    const int planes = min(int(job.depth), int(destination.planes) - front) + Z_TAPS - 1;

    // Rows are mirrored as they are copied, and columns as they are read.
    const int first_column = max(int(job.left) + left, 0) / PACK * PACK;
    int offsets[COPIES];
#pragma unroll
    for (int i = 0; i < COPIES; ++i) {
        const int place = (i * THREADS + thread) * PACK;
        const int row = Walk(job.top + top + min(place / RAW_PITCH, TILE_HEIGHT + Y_TAPS - 2), source.height).index;
        offsets[i] = row * int(source.row_stride) + min(first_column + place % RAW_PITCH, int(source.width) - PACK);
    }
    f32* const copied = raw + pinned(thread * PACK);
    const auto copy = [&](int plane, int stage) {
        // There are no fewer planes than taps, so one turn is enough.
        const int index = int(job.front) + front + min(plane, planes - 1);
        const f32* const from = source.first + min(max(index, -1 - index), 2 * int(source.planes) - 1 - index) * source.plane_stride;
#pragma unroll
        for (int i = 0; i < COPIES; ++i) start_copy<PACK>(copied + stage * RAW_SIZE + i * THREADS * PACK, from + offsets[i]);
        end_group_of_copies();
    };

    const int run = min(thread / WIDE, RUNS - 1) * RUN, own_column = thread % WIDE;
    const int raw_column = min(max(int(Walk(job.left + left + own_column, source.width).index) - first_column, 0), RAW_PITCH - 1);
    const f32* const unfiltered = raw + pinned(run * RAW_PITCH + raw_column);
    f32* const written = filtered + pinned(run * PITCH + own_column);
    const bool has_run = pinned(thread) < RUNS * WIDE;
    // A thread's packs lie APART, so that a warp reads and stores whole lines.
    const int row = thread / (APART / PACK), column = thread % (APART / PACK) * PACK;
    const f32* const read = filtered + pinned(row * PITCH + column);
    const int stored = pinned(top + row < destination.height ? int(destination.width) - (left + column) : 0);
    f32* results = destination.first + (front - Z_TAPS) * destination.plane_stride + (top + row) * destination.row_stride + left + column;
    f32 sums[OWN][Z_TAPS] = {};

#pragma unroll
    for (int stage = 0; stage < STAGES - 1; ++stage) copy(stage, stage);
    // Step 3 runs a plane behind. What it makes of nothing has left the sums before their first result. The loop has
    // no branch, so the compiler can fill each step's waits with the others' work.
#pragma unroll 1
    for (int plane = 0, stage = 0; plane <= planes; ++plane, stage = stage == STAGES - 1 ? 0 : stage + 1) {
        wait_for_oldest_group();
        f32 values[RUN + Y_TAPS - 1];
#pragma unroll
        for (int i = 0; i < RUN + Y_TAPS - 1; ++i) values[i] = unfiltered[stage * RAW_SIZE + i * RAW_PITCH];
        constexpr int REACH = (X_TAPS + 2 * PACK - 2) / PACK;
        Pack<f32, PACK> lines[PACKS][REACH];
#pragma unroll
        for (int i = 0; i < PACKS * REACH; ++i) {
            lines[i / REACH][i % REACH] = reinterpret_cast<const Pack<f32, PACK>*>(read + (plane + 1) % 2 * SIZE + i / REACH * APART)[i % REACH];
        }
        copy(plane + STAGES - 1, stage == 0 ? STAGES - 1 : stage - 1);

#pragma unroll
        for (int i = 0; i < RUN; ++i) {
            const f32 sum = pinned(filter(job.y, values + i));
            if (has_run) written[plane % 2 * SIZE + i * PITCH] = sum;
        }
#pragma unroll
        for (int own = 0; own < PACKS; ++own) {
            Pack<f32, PACK> pack;
#pragma unroll
            for (int i = 0; i < PACK; ++i) {
                const f32 term = filter(job.x, reinterpret_cast<const f32*>(lines[own]) + i);
                auto& along_z = sums[own * PACK + i];
#pragma unroll
                for (int k = Z_TAPS - 1; k > 0; --k) along_z[k] = fmaf(job.z[k].value, term, along_z[k - 1]);
                along_z[0] = job.z[0].value * term;
                pack.at[i] = pinned(along_z[Z_TAPS - 1]);
            }
            if (plane >= Z_TAPS && own * APART < stored) store(results + own * APART, pack);
        }
        results += destination.plane_stride;
    }
    // The last ones are never read, but must not outlive the block.
    wait_for_all_copies();
}
