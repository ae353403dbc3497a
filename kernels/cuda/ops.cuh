// The operations of an expression. Integer arithmetic wraps, so it runs unsigned: signed overflow is undefined.
#pragma once

#include "math.cuh"
#include "types.cuh"

template <class T> INLINE T op_neg(T a) {
    if constexpr (is_float<T>) return -a;
    else return T(0 - u64(a));
}

template <class T> INLINE T op_abs(T a) {
    if constexpr (is_float<T>) return fabs(a);
    else if constexpr (is_signed<T>) return a < 0 ? op_neg(a) : a;
    else return a;
}

template <class T> INLINE T op_not(T a) {
    if constexpr (is_same<T, bool>) return !a;
    else return T(~a);
}

template <class T> INLINE T op_sqrt(T a) { return sqrt(a); }
template <class T> INLINE T op_sin(T a) { return sin(a); }
template <class T> INLINE T op_cos(T a) { return cos(a); }
template <class T> INLINE T op_floor(T a) { return floor(a); }
template <class T> INLINE T op_ceil(T a) { return ceil(a); }
template <class T> INLINE T op_pow(T a, T b) { return pow(a, b); }

INLINE f32 op_exp(f32 a) { return exp_f32(a); }
INLINE f32 op_log(f32 a) { return log_f32(a); }
INLINE f32 op_tanh(f32 a) { return tanh_f32(a); }
INLINE f32 op_sigmoid(f32 a) { return sigmoid_f32(a); }
INLINE f64 op_exp(f64 a) { return exp(a); }
INLINE f64 op_log(f64 a) { return log(a); }
INLINE f64 op_tanh(f64 a) { return tanh(a); }

// The exponential is of a negative number, so that it cannot overflow.
INLINE f64 op_sigmoid(f64 a) {
    const f64 small = exp(-fabs(a));
    return (a < 0 ? small : 1.0) / (1.0 + small);
}

template <class T> INLINE T op_add(T a, T b) {
    if constexpr (is_float<T>) return a + b;
    else return T(u64(a) + u64(b));
}

// For sums. All other complex arithmetic arrives as real steps.
template <class T> INLINE Complex<T> op_add(Complex<T> a, Complex<T> b) { return {a.re + b.re, a.im + b.im}; }

template <class T> INLINE T op_sub(T a, T b) {
    if constexpr (is_float<T>) return a - b;
    else return T(u64(a) - u64(b));
}

template <class T> INLINE T op_mul(T a, T b) {
    if constexpr (is_float<T>) return a * b;
    else return T(u64(a) * u64(b));
}

template <class T> INLINE T op_div(T a, T b) {
    if constexpr (!is_float<T>) {
        if (b == 0) return 0;
        if (is_signed<T> && b == T(-1)) return op_neg(a);
    }
    return T(a / b);
}

// The hardware's min and max put -0 before 0, but drop a NaN.
template <class T> INLINE T op_min(T a, T b) {
    if constexpr (is_float<T>) return a != a || b != b ? a + b : fmin(a, b);
    else return a < b ? a : b;
}

template <class T> INLINE T op_max(T a, T b) {
    if constexpr (is_float<T>) return a != a || b != b ? a + b : fmax(a, b);
    else return a > b ? a : b;
}

template <class T> INLINE T op_and(T a, T b) { return T(a & b); }
template <class T> INLINE T op_or(T a, T b) { return T(a | b); }
template <class T> INLINE T op_xor(T a, T b) { return T(a ^ b); }
template <class T> INLINE T op_shl(T a, T b) { return T(u64(a) << (u32(b) & (8 * sizeof(T) - 1))); }
template <class T> INLINE T op_shr(T a, T b) { return T(a >> (u32(b) & (8 * sizeof(T) - 1))); }
