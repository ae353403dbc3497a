// What a segmented reduction does with its terms, on each level of leaves.
//
// Defined before this: Element, Value and Output, the types of the input, the arithmetic and the final result;
// REDUCTION; RANKED, if the result is an index; MEAN; FIRST_LEVEL, if the terms are elements and not the totals
// of an earlier launch; and LAST_LEVEL.
#pragma once

#include "order.cuh"

template <bool CONDITION, class A, class B> struct Choice { using Type = A; };
template <class A, class B> struct Choice<false, A, B> { using Type = B; };
template <bool CONDITION, class A, class B> using Either = typename Choice<CONDITION, A, B>::Type;

using Rank = Either<sizeof(Value) == 8, u64, u32>;

// The winner so far: the least rank, at its first index.
struct alignas(16) Ranked {
    u64 index;
    Rank rank;
};

constexpr u64 NOWHERE = ~0ull;

INLINE Ranked exchange(Ranked ranked, int distance) {
    return {exchange(ranked.index, distance), exchange(ranked.rank, distance)};
}

// The value that wins has the least rank, and a NaN always wins.
template <class T> INLINE Rank rank_of(T value) {
    constexpr Rank SIGN = ~(~Rank(0) >> 1), FLIP = is_same<REDUCTION, Max> ? ~Rank(0) : 0;
    if constexpr (is_float<T>) {
        Rank bits;
        memcpy(&bits, &value, sizeof bits);
        return value != value ? 0 : bits ^ (bits & SIGN ? ~Rank(0) : SIGN) ^ FLIP;
    } else {
        return Rank(value) ^ (is_signed<T> ? SIGN : 0) ^ FLIP;
    }
}

using Total = Either<RANKED, Ranked, Value>;
using Stored = Either<FIRST_LEVEL, Element, Total>;
using Result = Either<LAST_LEVEL, Output, Total>;

// A template, so that only the branches that suit the types are compiled.
template <class T> struct RuleFor {
    static constexpr bool IS_RANKED = is_same<T, Ranked>;

    static INLINE T identity() {
        if constexpr (IS_RANKED) return {NOWHERE, ~Rank(0)};
        else return REDUCTION::identity<T>();
    }

    template <class S> static INLINE T term(S element, Value, u64 index) {
        if constexpr (is_same<S, T>) return element;
        else if constexpr (IS_RANKED) return {index, rank_of(cast<Value>(element))};
        else return cast<T>(element);
    }

    static INLINE T combine(T a, T b) {
        if constexpr (IS_RANKED) return b.rank < a.rank || (b.rank == a.rank && b.index < a.index) ? b : a;
        else return REDUCTION::combine(a, b);
    }

    // The segment has `count` elements, from index `first` on.
    template <class R = Result> static INLINE R finish(T total, u64 first, u64 count) {
        if constexpr (IS_RANKED && !is_same<R, T>) return total.index == NOWHERE ? -1 : R(total.index - first);
        else if constexpr (!IS_RANKED && LAST_LEVEL && MEAN) return cast<R>(f64(total) / f64(count));
        else return cast<R>(total);
    }
};

using Rule = RuleFor<Total>;
