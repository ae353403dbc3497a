// Merges a row of moments: a block of one warp takes a leaf of them.
#include "moments.cuh"

struct Arguments {
    u64 count;
    Moments* destination;
    const Moments* parts;
};

extern "C" __global__ void __launch_bounds__(THREADS) merge_moments(const Arguments arguments) {
    constexpr int PACKS = LANES / WARP, UNROLL = 4 * PACKS;
    const u64 start = u64(blockIdx.x) * LEAF;
    const Moments* parts = arguments.parts + start;
    const int length = int(min(arguments.count - start, u64(LEAF)));
    const f64 shift = find_shift(length, [&](int index, f64& candidate) {
        candidate = parts[index].centre;
        return parts[index].count > 0;
    });
    ShiftedSums<PACKS, 1> sums;
    f64 count = 0, lowest = infinity(), highest = -infinity();
#pragma unroll 1
    for (int first = threadIdx.x; first < length; first += UNROLL * WARP) {
        Moments loaded[UNROLL];
#pragma unroll
        for (int u = 0; u < UNROLL; ++u) loaded[u] = parts[min(first + u * WARP, length - 1)];
#pragma unroll
        for (int u = 0; u < UNROLL; ++u) {
            const Moments& part = loaded[u];
            if (first + u * WARP < length && part.count > 0) {
                const f64 deviation = part.centre - shift, weighted = part.count * deviation;
                sums.add(u % PACKS, 0, part.sum, weighted, part.squares + weighted * deviation);
                count += part.count;
                lowest = fmin(lowest, part.min);
                highest = fmax(highest, part.max);
            }
        }
    }
    sums.finish(arguments.destination + blockIdx.x, shift, count, lowest, highest);
}
