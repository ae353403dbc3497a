// The functions of integers, as `core/src/math/integer.rs` has them, and what reductions need of floats. The other
// functions of floats are generated. Integer arithmetic wraps, so it runs unsigned: signed overflow is undefined.
#pragma once

#include "types.cuh"

template <class T> INLINE bool is_negative(T a) {
    if constexpr (is_signed<T>) return a < 0;
    else return false;
}

template <class T> INLINE T op_same(T a) { return a; }
template <class T> INLINE T op_neg(T a) { return T(0 - u64(a)); }
template <class T> INLINE T op_not(T a) { return T(~a); }
template <class T> INLINE T op_abs(T a) { return is_negative(a) ? op_neg(a) : a; }
template <class T> INLINE T op_sign(T a) { return is_negative(a) ? T(-1) : T(a != 0); }

template <class T> INLINE T op_add(T a, T b) {
    if constexpr (is_float<T>) return a + b;
    else return T(u64(a) + u64(b));
}

// For sums. All other complex arithmetic arrives as real steps.
template <class T> INLINE Complex<T> op_add(Complex<T> a, Complex<T> b) { return {a.re + b.re, a.im + b.im}; }

template <class T> INLINE T op_sub(T a, T b) { return T(u64(a) - u64(b)); }

template <class T> INLINE T op_mul(T a, T b) {
    if constexpr (is_float<T>) return a * b;
    else return T(u64(a) * u64(b));
}

template <class T> INLINE T op_div(T a, T b) {
    if (b == 0) return 0;
    return is_signed<T> && b == T(-1) ? op_neg(a) : T(a / b);
}

template <class T> INLINE T op_floor_div(T a, T b) {
    const T quotient = op_div(a, b);
    return op_sub(quotient, T(b != 0 && is_negative(T(a ^ b)) && op_mul(quotient, b) != a));
}

template <class T> INLINE T op_rem(T a, T b) { return b == 0 ? b : op_sub(a, op_mul(op_floor_div(a, b), b)); }

template <class T> INLINE T op_pow(T base, T exponent) {
    if (is_negative(exponent)) {
        base = op_div(T(1), base);
        exponent = 2 - (exponent & 1);
    }
    T power = 1;
    for (; exponent != 0; exponent >>= 1) {
        if (exponent & 1) power = op_mul(power, base);
        base = op_mul(base, base);
    }
    return power;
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

#if __CUDA_ARCH__ >= 800
INLINE f32 op_min(f32 a, f32 b) {
    asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
}

INLINE f32 op_max(f32 a, f32 b) {
    asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
}
#endif

// What the compiler does for `1 / x`, `sqrt(x)` and `a / b`, less its test and branch for the ends of the range.
INLINE f32 moderate_recip(f32 x) {
    f32 guess;
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(guess) : "f"(x));
    return fmaf(guess, fmaf(-x, guess, 1.0f), guess);
}

INLINE f32 moderate_sqrt(f32 x) {
    f32 inverse;
    asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(fmaxf(x, 0x1p-100f)));
    const f32 guess = x * inverse;
    return fmaf(fmaf(-guess, guess, x), 0.5f * inverse, guess);
}

INLINE f32 moderate_div(f32 a, f32 b) {
    const f32 inverse = moderate_recip(b), guess = a * inverse;
    return fmaf(inverse, fmaf(-b, guess, a), guess);
}

INLINE f64 moderate_recip(f64 x) { return 1 / x; }
INLINE f64 moderate_sqrt(f64 x) { return sqrt(x); }
INLINE f64 moderate_div(f64 a, f64 b) { return a / b; }

template <class T> INLINE T op_and(T a, T b) { return T(a & b); }
template <class T> INLINE T op_or(T a, T b) { return T(a | b); }
template <class T> INLINE T op_xor(T a, T b) { return T(a ^ b); }
template <class T> INLINE T op_shl(T a, T b) { return T(u64(a) << (u32(b) & (8 * sizeof(T) - 1))); }
template <class T> INLINE T op_shr(T a, T b) { return T(a >> (u32(b) & (8 * sizeof(T) - 1))); }
