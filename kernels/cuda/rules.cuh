// What each fold does with its terms. The core's `Fold` and `order` define them.
//
// A rule takes terms into lanes, combines lanes, and closes a leaf's lane into its total. Its Merge is the rule for
// those totals as terms, and `result` turns the last total into the fold's value.
#pragma once

#include "arguments.cuh"

struct Plain {
    // Whether lanes sum deviations from a shift, and whether some terms are passed over.
    static constexpr bool SHIFTS = false, SKIPS = false;
};

template <class T> INLINE T times(T a, T b) { return op_mul(a, b); }

INLINE cf64 times(cf64 a, cf64 b) {
    const auto is_one = [](cf64 z) { return z.re == 1 && __double_as_longlong(z.im) == 0; };
    return is_one(a) ? b : is_one(b) ? a : cf64{a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

// The sum, the product, the least and the greatest.
template <Fold KIND, class T> struct RuleFor : Plain {
    using Term = T;
    using Lane = T;
    using Total = T;
    using Merge = RuleFor;
    static constexpr bool ROUNDS = (KIND == Fold::SUM || KIND == Fold::PRODUCT) && !is_same<T, i64> && !is_same<T, u64>;

    static INLINE T identity() {
        if constexpr (KIND == Fold::SUM) return T{};
        else if constexpr (KIND == Fold::PRODUCT) return T{1};
        else if constexpr (is_float<T>) return KIND == Fold::MIN ? infinity() : -infinity();
        else return KIND == Fold::MIN ? greatest<T>() : least<T>();
    }
    static INLINE T combine(T a, T b) {
        if constexpr (KIND == Fold::SUM) return op_add(a, b);
        else if constexpr (KIND == Fold::PRODUCT) return times(a, b);
        else return KIND == Fold::MAX ? op_max(a, b) : op_min(a, b);
    }
    static INLINE void take(T& lane, T term, int, f64) { lane = combine(lane, term); }
    static INLINE T close(T lane, u64, int, f64) { return lane; }
    static INLINE T result(T total) { return total; }
};

// The winner so far: the least rank, at its first index.
template <class Rank, class Place> struct Ranked {
    Place index;
    Rank rank;

    INLINE bool beats(const Ranked& other) const { return rank < other.rank || (rank == other.rank && index < other.index); }
};

template <class Rank> struct Winners : Plain {
    using Total = Ranked<Rank, u64>;
    using Term = Total;
    using Lane = Total;
    using Merge = Winners;
    static constexpr bool ROUNDS = false;

    static INLINE Total identity() { return {~0ull, ~Rank(0)}; }
    static INLINE Total combine(Total a, Total b) { return b.beats(a) ? b : a; }
    static INLINE void take(Total& lane, Total term, int, f64) { lane = combine(lane, term); }
    static INLINE Total close(Total lane, u64, int, f64) { return lane; }
    static INLINE i64 result(Total total) { return total.index; }
};

template <bool GREATEST, class T, class Rank = typename Unit<sizeof(T)>::Number> struct Search : Winners<Rank> {
    using Term = T;
    using Lane = Ranked<Rank, u32>;

    // The value that wins has the least rank, and a NaN always wins.
    static INLINE Rank rank_of(T value) {
        constexpr Rank SIGN = ~(~Rank(0) >> 1), FLIP = GREATEST ? ~Rank(0) : 0;
        Rank bits;
        memcpy(&bits, &value, sizeof bits);
        if constexpr (is_float<T>) return value != value ? 0 : bits ^ (bits & SIGN ? ~Rank(0) : SIGN) ^ FLIP;
        else return bits ^ (is_signed<T> ? SIGN : 0) ^ FLIP;
    }
    // It wins only if every term has the last rank, and then the first is right.
    static INLINE Lane identity() { return {0, ~Rank(0)}; }
    static INLINE Lane combine(Lane a, Lane b) { return b.beats(a) ? b : a; }
    static INLINE void take(Lane& lane, T term, int index, f64) {
        const Rank rank = rank_of(term);
        if (rank < lane.rank) lane = {u32(index), rank};
    }
    static INLINE Ranked<Rank, u64> close(Lane lane, u64 start, int, f64) { return {start + lane.index, lane.rank}; }
};

template <class T> struct RuleFor<Fold::ARG_MIN, T> : Search<false, T> {};
template <class T> struct RuleFor<Fold::ARG_MAX, T> : Search<true, T> {};

// The count of some values, their mean as the shifted sums give it, and their squared deviations from that.
struct Spread {
    f64 count, centre, squares;
};

// Sums of deviations from a shift, and of their squares.
struct Deviations {
    f64 linear, quadratic;

    INLINE void add(f64 deviation) { *this = *this + Deviations{deviation, deviation * deviation}; }
    INLINE void add(const Spread& part, f64 shift) {
        const f64 deviation = part.centre - shift, weighted = part.count * deviation;
        *this = *this + Deviations{weighted, part.squares + weighted * deviation};
    }
    INLINE Deviations operator+(Deviations other) const { return {linear + other.linear, quadratic + other.quadratic}; }
    INLINE Spread unshift(f64 count, f64 shift) const {
        if (count == 0) return {};
        const f64 offset = linear / count, squares = quadratic - linear * offset;
        return {count, shift + offset, isinf(quadratic) && isfinite(linear) ? quadratic : squares < 0 ? 0 : squares};
    }
};

struct Spreads {
    using Term = Spread;
    using Total = Spread;
    using Merge = Spreads;
    struct Lane {
        Deviations deviations;
        f64 count;
    };
    static constexpr bool ROUNDS = true, SHIFTS = true, SKIPS = false;

    static INLINE f64 shift(const Spread& term) { return term.centre; }
    static INLINE Lane identity() { return {}; }
    static INLINE Lane combine(Lane a, Lane b) { return {a.deviations + b.deviations, a.count + b.count}; }
    static INLINE void take(Lane& lane, const Spread& term, int, f64 shift) {
        lane.deviations.add(term, shift);
        lane.count += term.count;
    }
    static INLINE Spread close(Lane lane, u64, int, f64 shift) { return lane.deviations.unshift(lane.count, shift); }
    static INLINE f64 result(const Spread& total) { return total.squares; }
};

template <class T> struct RuleFor<Fold::SQUARES, T> : Spreads {
    using Term = T;
    using Lane = Deviations;

    static INLINE f64 shift(T term) { return term; }
    static INLINE Lane identity() { return {}; }
    static INLINE Lane combine(Lane a, Lane b) { return a + b; }
    static INLINE void take(Lane& lane, T term, int, f64 shift) { lane.add(f64(term) - shift); }
    static INLINE Spread close(Lane lane, u64, int count, f64 shift) { return lane.unshift(count, shift); }
};

struct Moments {
    f64 count, min, max, sum, centre, squares;
};

// All the moments, of values or of earlier moments. NaNs and empty parts add nothing.
template <class T> struct RuleFor<Fold::MOMENTS, T> {
    using Term = T;
    using Total = Moments;
    using Merge = RuleFor<Fold::MOMENTS, Moments>;
    static constexpr bool ROUNDS = true, SHIFTS = true, SKIPS = true, MERGES = is_same<T, Moments>;
    using Value = Either<MERGES, f64, T>;
    struct Lane {
        Deviations deviations;
        f64 sum;
        Value count, min, max;
    };

    static INLINE bool skips(const T& term) {
        if constexpr (MERGES) return term.count == 0;
        else return term != term;
    }
    static INLINE f64 shift(const T& term) {
        if constexpr (MERGES) return term.centre;
        else return term;
    }
    static INLINE Lane identity() { return {{}, 0, 0, infinity(), -infinity()}; }
    static INLINE Lane combine(Lane a, Lane b) {
        return {a.deviations + b.deviations, a.sum + b.sum, a.count + b.count, fmin(a.min, b.min), fmax(a.max, b.max)};
    }
    static INLINE void take(Lane& lane, const T& term, int, f64 shift) {
        if constexpr (MERGES) {
            if (skips(term)) return;
            lane.deviations.add({term.count, term.centre, term.squares}, shift);
            lane = {lane.deviations, lane.sum + term.sum, lane.count + term.count, fmin(lane.min, term.min), fmax(lane.max, term.max)};
        } else {
            lane.min = fmin(lane.min, term);
            lane.max = fmax(lane.max, term);
            if (skips(term)) return;
            lane.deviations.add(f64(term) - shift);
            lane.sum += term;
            lane.count += 1;
        }
    }
    static INLINE Moments close(Lane lane, u64, int, f64 shift) {
        const Spread spread = lane.deviations.unshift(lane.count, shift);
        return {lane.count, lane.min, lane.max, lane.sum, spread.centre, spread.squares};
    }
};
