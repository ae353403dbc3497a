// What the kernels of matrix products share. The core's `MatMul` defines the order.
//
// Defined before this: Stored, the type of the factors; Sum, that of the result; and ADDS, whether that is added to the
// destination.
#pragma once

#include "batch.cuh"

constexpr int LEAF = 4096;
enum { LEFT, RIGHT, RESULT };

// A line of the left factor is a row, and one of the right factor a column.
struct Factor {
    const Stored* first;
    i64 line_stride, inner_stride;
};

// The last axis of the batch counts the leaves.
struct Product {
    Factor factors[2];
    Sum* result;
    i64 result_pitch;
    u64 rows, columns, inner, leaves, count;
    // The bits of a Sum.
    u64 scale;
    Batch<3> batch;

    INLINE int length_of_leaf(u64 leaf) const { return min(inner - leaf * LEAF, u64(LEAF)); }
};

template <class T> INLINE void add_product(T& sum, T a, T b) {
    if constexpr (is_float<T>) sum = fma(a, b, sum);
    else sum = u64(sum) + u64(a) * u64(b);
}

template <class T> INLINE void add_product(Complex<T>& sum, Complex<T> a, Complex<T> b) {
    sum = {fma(a.im, -b.im, fma(a.re, b.re, sum.re)), fma(a.im, b.re, fma(a.re, b.im, sum.im))};
}

// Adding zero turns -0 into 0, as any sum does.
template <class T> INLINE T finished(const Product& product, T sum, T old) {
    if constexpr (!is_float<T>) return sum;
    else if constexpr (ADDS) return old + from_word<T>(product.scale) * (sum + 0);
    else return sum + 0;
}

template <class T> INLINE Complex<T> finished(const Product&, Complex<T> sum, Complex<T>) { return {sum.re + 0, sum.im + 0}; }

template <int N> INLINE void put(const Product& product, Sum* place, Pack<Sum, N> sums) {
    Pack<Sum, N> old = {};
    if constexpr (ADDS) old = load<N, Reuse::OVERWRITTEN>(place);
#pragma unroll
    for (int i = 0; i < N; ++i) sums.at[i] = finished(product, sums.at[i], old.at[i]);
    store(place, sums);
}
