// Passing totals from one block to later ones, through scratch that starts as zeros.
#pragma once

#include "types.cuh"

// Blocks number themselves as they start, so one never waits for another that has no place on the GPU yet.
INLINE u32 take_ticket(u32* counter) {
    __shared__ u32 ticket;
    if (threadIdx.x == 0) ticket = atomicAdd(counter, 1);
    __syncthreads();
    return ticket;
}

// Each word carries its own mark of being written, so no fence is needed.
template <class Word> INLINE void post(Word* place, Word word) {
    if constexpr (sizeof word == 4) asm volatile("st.relaxed.gpu.global.u32 [%0], %1;" ::"l"(place), "r"(word) : "memory");
    else asm volatile("st.relaxed.gpu.global.u64 [%0], %1;" ::"l"(place), "l"(word) : "memory");
}

template <class Word> INLINE Word peek(const Word* place) {
    Word word;
    if constexpr (sizeof word == 4) asm volatile("ld.relaxed.gpu.global.u32 %0, [%1];" : "=r"(word) : "l"(place) : "memory");
    else asm volatile("ld.relaxed.gpu.global.u64 %0, [%1];" : "=l"(word) : "l"(place) : "memory");
    return word;
}

template <class Word> INLINE Word await(const Word* place) {
    for (;;) {
        if (const Word word = peek(place)) return word;
    }
}
