// Counts each value of each digit of the ranks in long rows, for all the passes of `sort_digit.cu`.
#include "ranking.cuh"

constexpr int PASSES = sizeof(Bits), UNROLL = 8;

struct Counting {
    Sort sort;
    // [row][pass][digit], which start as zeros.
    u64* counts;
    // The blocks that share a row, and the elements that each takes.
    u64 parts, part_length;
};

extern "C" __global__ void __launch_bounds__(THREADS) sort_count(const Counting counting) {
    __shared__ u32 counts[PASSES * DIGITS];
    for (int i = threadIdx.x; i < PASSES * DIGITS; i += THREADS) counts[i] = 0;
    __syncthreads();
    wait_for_earlier_kernels();
    const u64 row = blockIdx.x / u32(counting.parts), start = blockIdx.x % u32(counting.parts) * counting.part_length;
    const Bits* const source = counting.sort.source + row * counting.sort.length + start;
    const int length = min(counting.sort.length - start, counting.part_length);
    for (int done = threadIdx.x; done < length; done += UNROLL * THREADS) {
        Bits bits[UNROLL];
#pragma unroll
        for (int u = 0; u < UNROLL; ++u) bits[u] = done + u * THREADS < length ? source[done + u * THREADS] : 0;
#pragma unroll
        for (int u = 0; u < UNROLL; ++u) {
            if (done + u * THREADS >= length) break;
            const Rank rank = counting.sort.rank(bits[u]);
#pragma unroll
            for (int pass = 0; pass < PASSES; ++pass) atomicAdd(&counts[pass * DIGITS + (rank >> 8 * pass & (DIGITS - 1))], 1);
        }
    }
    __syncthreads();
    for (int i = threadIdx.x; i < PASSES * DIGITS; i += THREADS) {
        if (counts[i] != 0) atomicAdd(&counting.counts[row * PASSES * DIGITS + i], u64(counts[i]));
    }
}
