// Zeroes scratch.

struct Words {
    uint4* first;
    u64 count;
};

extern "C" __global__ void __launch_bounds__(THREADS) clear(const Words words) {
    wait_for_earlier_kernels();
    const u64 index = u64(blockIdx.x) * THREADS + threadIdx.x;
    if (index < words.count) words.first[index] = {};
}
