// The order of every sum: leaves of 4,096 terms, term i into lane i % 128, and the lanes folded by halves.
//
// A thread holds its lanes as [PACKS][WIDTH]. In a group of threads, lane (pack * group size + thread) * WIDTH + i
// is the thread's [pack][i]. So folding by halves goes over the packs, then over the threads, then within a pack.
// A rule that does not round needs no order, and a thread keeps a single lane for it.
#pragma once

#include "rules.cuh"

constexpr int LEAF = 4096;
constexpr int LANES = 128;
constexpr int WARP = 32;
constexpr u32 WHOLE_WARP = 0xffffffff;

// Folds COUNT values by halves. `value` is called with constants, so what it indexes stays in registers.
template <class Rule, int COUNT, int FIRST = 0, int STEP = 1, class Values> INLINE auto fold(const Values& value) {
    if constexpr (STEP >= COUNT) {
        return value(FIRST);
    } else {
        const auto low = fold<Rule, COUNT, FIRST, 2 * STEP>(value);
        return Rule::combine(low, fold<Rule, COUNT, FIRST + STEP, 2 * STEP>(value));
    }
}

template <class Rule, int ALL_PACKS, int ALL_WIDTH> struct Lanes {
    static constexpr int PACKS = Rule::ROUNDS ? ALL_PACKS : 1, WIDTH = Rule::ROUNDS ? ALL_WIDTH : 1;
    typename Rule::Lane lanes[PACKS][WIDTH];

    INLINE Lanes() {
#pragma unroll
        for (int lane = 0; lane < PACKS * WIDTH; ++lane) lanes[lane / WIDTH][lane % WIDTH] = Rule::identity();
    }

    // A thread must take its terms in rising order.
    INLINE void take(int pack, int i, const typename Rule::Term& term, int index, f64 shift) {
        Rule::take(lanes[pack % PACKS][i % WIDTH], term, index, shift);
    }

    INLINE auto fold_packs(int i) const { return fold<Rule, PACKS>([&](int pack) { return lanes[pack][i]; }); }
};

template <class T> INLINE T exchange(T value, int distance) {
    u32 words[sizeof(T) / 4];
    memcpy(words, &value, sizeof value);
#pragma unroll
    for (u32& word : words) word = __shfl_xor_sync(WHOLE_WARP, word, distance);
    memcpy(&value, words, sizeof value);
    return value;
}

// Folds a lane from each of TEAM threads that are APART in a warp. All of them get the result.
template <class Rule, int TEAM, int APART = 1, class Lane> INLINE Lane fold_team(Lane lane) {
#pragma unroll
    for (int distance = TEAM / 2; distance > 0; distance /= 2) lane = Rule::combine(lane, exchange(lane, distance * APART));
    return lane;
}

// The shift of a leaf: that of its first term which the rule does not skip. A rule that skips takes a whole warp.
template <class Rule, class Terms> INLINE f64 find_shift(int length, const Terms& term) {
    if constexpr (Rule::SKIPS) {
#pragma unroll 1
        for (int first = 0; first < length; first += WARP) {
            const auto own = term(min(first + int(threadIdx.x % WARP), length - 1));
            const u32 takers = __ballot_sync(WHOLE_WARP, !Rule::skips(own));
            if (takers != 0) return __shfl_sync(WHOLE_WARP, Rule::shift(own), __ffs(takers) - 1);
        }
    } else if constexpr (Rule::SHIFTS) {
        if (length > 0) return Rule::shift(term(0));
    }
    return 0;
}

// The total of a leaf whose first term has the index `start`, for each of TEAM neighbouring threads. Every thread of
// the warp must call this. Each has OWN_LANES, and LOADS in flight. `term(index, ahead, is_inside)` gives the term
// that is a constant `ahead` of `index`, and reads nothing unless that is inside the leaf.
template <class Rule, int TEAM, int OWN_LANES, int LOADS, class Terms>
INLINE typename Rule::Total fold_leaf(u64 start, int length, const Terms& term) {
    const f64 shift = find_shift<Rule>(length, [&](int index) { return term(index, 0, true); });
    Lanes<Rule, OWN_LANES, 1> lanes;
#pragma unroll 1
    for (int done = threadIdx.x % TEAM; done < length; done += LOADS * TEAM) {
        const int left = length - done;
        typename Rule::Term terms[LOADS];
#pragma unroll
        for (int u = 0; u < LOADS; ++u) terms[u] = term(done, u * TEAM, u * TEAM < left);
#pragma unroll
        for (int u = 0; u < LOADS; ++u) {
            if (u * TEAM < left) lanes.take(u, 0, terms[u], done + u * TEAM, shift);
        }
        if (TEAM * OWN_LANES < LANES) break;
    }
    return Rule::close(fold_team<Rule, TEAM>(lanes.fold_packs(0)), start, length, shift);
}
