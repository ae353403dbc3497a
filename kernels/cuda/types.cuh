// Element types, the casts between them, and wide loads and stores. NVRTC has no system headers.
#pragma once

#define INLINE __device__ __forceinline__

using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long long;
using i8 = signed char;
using i16 = short;
using i32 = int;
using i64 = long long;
using f32 = float;
using f64 = double;
struct f16 { u16 bits; };
struct bf16 { u16 bits; };
template <class T> struct alignas(2 * sizeof(T)) Complex { T re, im; };
using cf32 = Complex<f32>;
using cf64 = Complex<f64>;

template <class A, class B> constexpr bool is_same = false;
template <class A> constexpr bool is_same<A, A> = true;
template <bool CONDITION, class A, class B> struct Choice { using Type = A; };
template <class A, class B> struct Choice<false, A, B> { using Type = B; };
template <bool CONDITION, class A, class B> using Either = typename Choice<CONDITION, A, B>::Type;
template <class T> constexpr bool is_half = is_same<T, f16> || is_same<T, bf16>;
template <class T> constexpr bool is_float = is_same<T, f32> || is_same<T, f64>;
template <class T> constexpr bool is_signed = T(-1) < T(0);

template <class T> INLINE constexpr T greatest() {
    if constexpr (is_same<T, bool>) return true;
    else return T(~0ull >> (64 - 8 * sizeof(T) + is_signed<T>));
}

template <class T> INLINE constexpr T least() {
    if constexpr (is_signed<T>) return T(-greatest<T>() - 1);
    else return T(0);
}

INLINE f32 infinity() { return __uint_as_float(0x7f800000); }

// Divides by multiplying, with the words of the host's `divider`. It is exact below the top bit.
template <class Index> INLINE Index divide(Index dividend, u64 multiplier, u64 shift) {
    const Index high = sizeof(Index) == 4 ? __umulhi(dividend, u32(multiplier)) : __umul64hi(dividend, multiplier);
    return (high + dividend) >> u32(shift);
}

// A scalar argument arrives in the low bits of a word.
template <class T> INLINE T from_word(u64 word) {
    if constexpr (is_half<T>) return T{u16(word)};
    else if constexpr (is_same<T, f32>) return __uint_as_float(u32(word));
    else if constexpr (is_same<T, f64>) return __longlong_as_double(i64(word));
    else return T(word);
}

template <class To, class From> INLINE To reinterpret(From value) {
    To same;
    memcpy(&same, &value, sizeof same);
    return same;
}

// Has the compiler compute a value here, and take it for unknown afterwards. Left alone, it moves work into the
// conditions that use it, where later ones cannot share it, and keeps every condition in a register.
template <class T> INLINE T pinned(T value) {
    u32 words[(sizeof(T) + 3) / 4] = {};
    memcpy(words, &value, sizeof value);
#pragma unroll
    for (u32& word : words) asm volatile("" : "+r"(word));
    memcpy(&value, words, sizeof value);
    return value;
}

// Rounding to odd leaves a trace of every dropped bit in the last one, so a second rounding to fewer bits gives
// what a single rounding would have.
template <class T> INLINE f32 round_to_odd(T value) {
    f32 toward_zero;
    if constexpr (is_same<T, f64>) toward_zero = __double2float_rz(value);
    else if constexpr (is_signed<T>) toward_zero = __ll2float_rz(value);
    else toward_zero = __ull2float_rz(value);
    return __uint_as_float(__float_as_uint(toward_zero) | u32(T(toward_zero) != value));
}

template <class Half> INLINE Half round_to_half(f32 value) {
    Half half;
    if constexpr (is_same<Half, f16>) {
        asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half.bits) : "f"(value));
    } else {
#if __CUDA_ARCH__ >= 800
        asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(half.bits) : "f"(value));
#else
        const u32 bits = __float_as_uint(value);
        half.bits = value != value ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
#endif
    }
    return half;
}

template <class To, class From> INLINE To cast(From value) {
    if constexpr (is_same<To, From>) {
        return value;
    } else if constexpr (is_same<From, f16>) {
        f32 wide;
        asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(value.bits));
        return cast<To>(wide);
    } else if constexpr (is_same<From, bf16>) {
        return cast<To>(__uint_as_float(u32(value.bits) << 16));
    } else if constexpr (is_half<To>) {
        if constexpr (is_same<From, f32> || sizeof(From) <= 2) return round_to_half<To>(f32(value));
        else return round_to_half<To>(round_to_odd(value));
    } else if constexpr (is_same<To, bool>) {
        return value != From(0);
    } else if constexpr (is_float<From> && !is_float<To>) {
        // The hardware saturates at 32 and 64 bits only, and does not always turn NaN into 0.
        constexpr bool IS_SINGLE = is_same<From, f32>;
        To whole;
        if constexpr (is_same<To, u64>) whole = IS_SINGLE ? __float2ull_rz(value) : __double2ull_rz(value);
        else if constexpr (is_same<To, i64>) whole = IS_SINGLE ? __float2ll_rz(value) : __double2ll_rz(value);
        else if constexpr (is_same<To, u32>) whole = IS_SINGLE ? __float2uint_rz(value) : __double2uint_rz(value);
        else whole = min(max(IS_SINGLE ? __float2int_rz(value) : __double2int_rz(value), int(least<To>())), int(greatest<To>()));
        return value == value ? whole : To(0);
    } else {
        return To(value);
    }
}

// Neighbouring elements that move in one instruction.
template <class T, int N> struct alignas(sizeof(T) * N) Pack {
    T at[N];
};

template <int BYTES> struct Unit;
template <> struct Unit<1> { using Type = u8; };
template <> struct Unit<2> { using Type = u16; };
template <> struct Unit<4> { using Type = u32; using Number = u32; };
template <> struct Unit<8> { using Type = uint2; using Number = u64; };
template <> struct Unit<16> { using Type = uint4; };

enum class Reuse {
    // Other threads may read the same cache line.
    LIKELY,
    // The bytes bypass L1. That helps a kernel that only reads, and slows one that writes as much as it reads.
    NONE,
    // The bytes may change after this kernel has started, which rules out the read-only path.
    OVERWRITTEN,
};

template <int N, Reuse REUSE, class T> INLINE Pack<T, N> load(const T* address) {
    using Bits = typename Unit<sizeof(T) * N>::Type;
    const Bits* source = reinterpret_cast<const Bits*>(address);
    Bits bits;
    if constexpr (REUSE == Reuse::LIKELY) {
        bits = __ldg(source);
    } else if constexpr (REUSE == Reuse::NONE && sizeof bits == 16) {
        // Volatile, or the compiler may move the load out from under a bounds check.
        asm volatile("ld.global.L1::no_allocate.v4.u32 {%0, %1, %2, %3}, [%4];"
            : "=r"(bits.x), "=r"(bits.y), "=r"(bits.z), "=r"(bits.w) : "l"(source));
    } else if constexpr (REUSE == Reuse::NONE && sizeof bits == 8) {
        asm volatile("ld.global.L1::no_allocate.v2.u32 {%0, %1}, [%2];" : "=r"(bits.x), "=r"(bits.y) : "l"(source));
    } else {
        __builtin_assume(__isGlobal(source));
        bits = *source;
    }
    Pack<T, N> pack;
    memcpy(&pack, &bits, sizeof bits);
    return pack;
}

// A kernel that is launched to start early calls this before it touches memory, and never loads as LIKELY.
INLINE void wait_for_earlier_kernels() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

template <int N, class T> INLINE void store(T* address, const Pack<T, N>& pack) {
    typename Unit<sizeof(T) * N>::Type bits;
    memcpy(&bits, &pack, sizeof bits);
    __builtin_assume(__isGlobal(address));
    *reinterpret_cast<decltype(bits)*>(address) = bits;
}
