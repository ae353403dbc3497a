// Copies into shared memory that a thread does not wait for. Before sm_80 they are plain loads and stores.
#pragma once

#include "types.cuh"

// Writes zeros unless the source is inside.
template <int N, class T> INLINE void start_copy(T* to, const T* from, bool is_inside = true) {
#if __CUDA_ARCH__ >= 800
    constexpr int BYTES = N * sizeof(T);
    if constexpr (BYTES >= 4) {
        const u32 address = __cvta_generic_to_shared(to), bytes = is_inside ? BYTES : 0;
        if constexpr (BYTES == 16) asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(address), "l"(from), "r"(bytes) : "memory");
        else asm volatile("cp.async.ca.shared.global [%0], [%1], %3, %2;" ::"r"(address), "l"(from), "r"(bytes), "n"(BYTES) : "memory");
    } else
#endif
    *reinterpret_cast<Pack<T, N>*>(to) = is_inside ? load<N, Reuse::OVERWRITTEN>(from) : Pack<T, N>{};
}

INLINE void end_group_of_copies() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

// With one of the STAGES buffers free for the next group.
INLINE void wait_for_oldest_group() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_group %0;" ::"n"(STAGES - 2) : "memory");
#endif
    __syncthreads();
}

INLINE void wait_for_all_copies() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}
