// Many small matrix products. A thread finds WIDTH neighbours in a row of one, and L1 serves what threads share.
#include "product.cuh"

// Two more axes of the batch, in front of that of the leaves, count the rows and the packs of a row.
extern "C" __global__ void __launch_bounds__(THREADS) matmul_small(const Product product) {
    wait_for_earlier_kernels();
    const Index number = Index(blockIdx.x) * THREADS + threadIdx.x;
    if (number >= product.count) return;
    const auto offsets = product.batch.locate(number);
    const Stored *left = product.factors[LEFT].first + offsets.of[LEFT], *right = product.factors[RIGHT].first + offsets.of[RIGHT];
    const int length = product.length_of_leaf(product.leaves == 1 ? 0 : number % Index(product.leaves));
    Pack<Sum, WIDTH> sums = {};
#pragma unroll 4
    for (int k = 0; k < length; ++k) {
        const Sum a = cast<Sum>(load<1, Reuse::OVERWRITTEN>(left + k * product.factors[LEFT].inner_stride).at[0]);
        const auto b = load<WIDTH, Reuse::OVERWRITTEN>(right + k * product.factors[RIGHT].inner_stride);
#pragma unroll
        for (int i = 0; i < WIDTH; ++i) add_product(sums.at[i], a, cast<Sum>(b.at[i]));
    }
    put(product, product.result + offsets.of[RESULT], sums);
}
