// Keeps the values under a mask. A block takes a leaf, and each warp a stretch of it, 32 positions at a time.
#include "order.cuh"

using namespace terms;

enum { DESTINATION, MASK, STARTS };

constexpr int ROUNDS = LEAF / THREADS;

extern "C" __global__ void __launch_bounds__(THREADS) select(const Arguments arguments) {
    wait_for_earlier_kernels();
    const int warp = threadIdx.x / WARP, lane = threadIdx.x % WARP;
    const Index first = Index(blockIdx.x) * LEAF + warp * ROUNDS * WARP + lane;
    const u8* const mask = reinterpret_cast<const u8*>(arguments[MASK]) + first;
    const u64 start = reinterpret_cast<const u64*>(arguments[STARTS])[blockIdx.x];
    u32 kept[ROUNDS], count = 0;
#pragma unroll
    for (int round = 0; round < ROUNDS; ++round) kept[round] = first + round * WARP < count_positions(arguments) ? mask[round * WARP] : 0;
#pragma unroll
    for (u32& bits : kept) count += __popc(bits = __ballot_sync(WHOLE_WARP, bits));
    __shared__ u32 counts[THREADS / WARP];
    if (lane == 0) counts[warp] = count;
    __syncthreads();
    Value* place = reinterpret_cast<Value*>(arguments[DESTINATION]) + start;
    for (int earlier = 0; earlier < warp; ++earlier) place += counts[earlier];

#pragma unroll
    for (int done = 0; done < ROUNDS; done += UNROLL) {
        Inputs<1> inputs[UNROLL];
#pragma unroll
        for (int u = 0; u < UNROLL; ++u) {
            inputs[u] = load_inputs<1>(arguments, locate(arguments, first + (done + u) * WARP), kept[done + u] >> lane & 1);
        }
#pragma unroll
        for (int u = 0; u < UNROLL; ++u) {
            const u32 bits = kept[done + u];
            if (bits >> lane & 1) store(place + __popc(bits & ((1u << lane) - 1)), Pack<Value, 1>{compute(arguments, inputs[u], 0)});
            place += __popc(bits);
        }
    }
}
