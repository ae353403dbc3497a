// exp, log, tanh and sigmoid of f32.
//
// backend-cpu/src/math.rs does the same operations in the same order, which gives the same bits: change both or
// neither. It also explains the constants and gives the errors. Needs --fmad=false, IEEE division and subnormals.
#pragma once

namespace math_detail {

constexpr float LOG2_E = 1.442695f;
constexpr float LN_2 = 0.6931472f;
constexpr float LN_2_REST = -1.9046542e-09f;
constexpr float ROUNDER = 12583166.0f;
constexpr float EXP_UNDERFLOW = -104.0f;
constexpr float EXP_OVERFLOW = 89.0f;
constexpr float TANH_POLYNOMIAL_END = 0.5625f;
constexpr float TANH_SATURATION = 10.0f;
constexpr float MIN_NORMAL = 1.1754944e-38f;
constexpr unsigned SQRT_HALF_BITS = 0x3f3504f3u;
constexpr unsigned SIGN_BIT = 0x80000000u;
constexpr unsigned INFINITY_BITS = 0x7f800000u;
constexpr unsigned NAN_BITS = 0x7fc00000u;

// Unlike fminf and fmaxf, these keep a NaN.
__device__ __forceinline__ float at_most(float x, float limit) { return x > limit ? limit : x; }
__device__ __forceinline__ float at_least(float x, float limit) { return x < limit ? limit : x; }

__device__ __forceinline__ float magnitude(float x) { return __uint_as_float(__float_as_uint(x) & ~SIGN_BIT); }

// 2^n, from a word with n + 127 in its low nine bits.
__device__ __forceinline__ float power_of_two(unsigned biased) { return __uint_as_float(biased << 23); }

// e^x = fraction * 2^n, with n + 254 in the low bits of exponent.
struct ExpParts {
    float fraction;
    unsigned exponent;
};

__device__ __forceinline__ ExpParts exp_parts(float x) {
    const float rounded = __fmaf_rn(x, LOG2_E, ROUNDER);
    const float n = rounded - ROUNDER;
    const float r = __fmaf_rn(n, -LN_2_REST, __fmaf_rn(n, -LN_2, x));
    float p = 0.0013821056f;
    p = __fmaf_rn(p, r, 0.008368675f);
    p = __fmaf_rn(p, r, 0.041668262f);
    p = __fmaf_rn(p, r, 0.16666521f);
    p = __fmaf_rn(p, r, 0.49999994f);
    p = __fmaf_rn(p, r, 1.0f);
    p = __fmaf_rn(p, r, 1.0f);
    return {p, __float_as_uint(rounded)};
}

// e^x for x from EXP_UNDERFLOW to EXP_OVERFLOW, or NaN.
__device__ __forceinline__ float exp_bounded(float x) {
    // 2^n may not be a float, but its two halves are. Only the second product rounds.
    const ExpParts parts = exp_parts(x);
    const unsigned half = parts.exponent >> 1;
    return parts.fraction * power_of_two(half) * power_of_two(parts.exponent - half);
}

}  // namespace math_detail

__device__ __forceinline__ float exp_f32(float x) {
    using namespace math_detail;
    return exp_bounded(at_least(at_most(x, EXP_OVERFLOW), EXP_UNDERFLOW));
}

__device__ __forceinline__ float log_f32(float x) {
    using namespace math_detail;
    // x = 2^n (1 + f). Subnormals are first scaled by 2^23.
    const float scaled = x * 8388608.0f;
    const unsigned bits = x < MIN_NORMAL ? __float_as_uint(scaled) - (23u << 23) : __float_as_uint(x);
    const unsigned offset = bits - SQRT_HALF_BITS;
    const float n = (float)((int)offset >> 23);
    const float f = __uint_as_float((offset & 0x007fffffu) + SQRT_HALF_BITS) - 1.0f;
    float p = 0.087387525f;
    p = __fmaf_rn(p, f, -0.14307666f);
    p = __fmaf_rn(p, f, 0.14916341f);
    p = __fmaf_rn(p, f, -0.16570318f);
    p = __fmaf_rn(p, f, 0.19962241f);
    p = __fmaf_rn(p, f, -0.25001776f);
    p = __fmaf_rn(p, f, 0.33333945f);
    p = __fmaf_rn(p, f, -0.4999999f);
    float y = __fmaf_rn(n, LN_2, __fmaf_rn(p * f, f, f));

    y = x < __uint_as_float(INFINITY_BITS) ? y : x;
    const float not_positive = __uint_as_float(x == 0.0f ? SIGN_BIT | INFINITY_BITS : NAN_BITS);
    return x > 0.0f ? y : not_positive;
}

__device__ __forceinline__ float tanh_f32(float x) {
    using namespace math_detail;
    const float a = at_most(magnitude(x), TANH_SATURATION);
    const float square = a * a;
    float p = 0.016230067f;
    p = __fmaf_rn(p, square, -0.05256361f);
    p = __fmaf_rn(p, square, 0.13319056f);
    p = __fmaf_rn(p, square, -0.33332875f);
    const float near_zero = __fmaf_rn(p * square, a, a);
    // 1 - 2 / (e^2a + 1), which would cancel near zero.
    const ExpParts parts = exp_parts(a + a);
    const float elsewhere = 1.0f - 2.0f / __fmaf_rn(parts.fraction, power_of_two(parts.exponent - 127u), 1.0f);
    const float y = a < TANH_POLYNOMIAL_END ? near_zero : elsewhere;
    return __uint_as_float(__float_as_uint(y) | (__float_as_uint(x) & SIGN_BIT));
}

__device__ __forceinline__ float sigmoid_f32(float x) {
    using namespace math_detail;
    // In 1 / (1 + e^-x) the exponential would overflow where the result is subnormal.
    const float e = exp_bounded(at_least(-magnitude(x), EXP_UNDERFLOW));
    return (x < 0.0f ? e : 1.0f) / (1.0f + e);
}
