// Copies the slices that some indices name. The result is [outer, index, inner] in C order.
//
// It moves units of BYTES, which are several elements where they lie together. A thread takes UNROLL of them, a
// block's width apart. The indices were checked when they were made.
#include "types.cuh"

using Bits = Unit<BYTES>::Type;

// Divides by multiplying, as `locate` does in evaluate.cuh.
struct Divider {
    u64 divisor, multiplier, shift;

    // Leaves the quotient in `number`.
    INLINE u64 take_remainder(u64& number) const {
        const u64 whole = number;
        number = (__umul64hi(whole, multiplier) + whole) >> u32(shift);
        return whole - number * divisor;
    }
};

struct Arguments {
    const Bits* source;
    const u64* indices;
    Bits* destination;
    u64 units;
    Divider count, inner;
    i64 outer_stride, index_stride, inner_stride;
};

extern "C" __global__ void __launch_bounds__(THREADS) gather(const Arguments arguments) {
    const u64 first = u64(blockIdx.x) * (THREADS * UNROLL) + threadIdx.x;
    Bits units[UNROLL];
#pragma unroll
    for (int u = 0; u < UNROLL; ++u) {
        u64 outer = min(first + u * THREADS, arguments.units - 1);
        const i64 inner = arguments.inner.take_remainder(outer);
        const i64 index = __ldg(arguments.indices + arguments.count.take_remainder(outer));
        const i64 offset = i64(outer) * arguments.outer_stride + index * arguments.index_stride + inner * arguments.inner_stride;
        units[u] = __ldg(arguments.source + offset);
    }
#pragma unroll
    for (int u = 0; u < UNROLL; ++u) {
        if (first + u * THREADS < arguments.units) arguments.destination[first + u * THREADS] = units[u];
    }
}
