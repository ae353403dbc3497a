// Walks along an axis and turns round at its ends: c b a | a b c | c b a.
#pragma once

#include "types.cuh"

struct Walk {
    i64 index;
    int step;

    INLINE Walk(i64 start, i64 len) : index(start < 0 ? -1 - start : start), step(start < 0 ? -1 : 1) {
        if (index >= 2 * len) index %= 2 * len;
        if (index >= len) {
            index = 2 * len - 1 - index;
            step = -step;
        }
    }

    INLINE void advance(i64 len) {
        if (u64(index + step) < u64(len)) index += step;
        else step = -step;
    }
};
