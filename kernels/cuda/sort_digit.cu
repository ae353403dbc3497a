// One pass of a stable sort of long rows: moves the elements into the order of one digit of their ranks.
//
// A block orders a tile in shared memory. For each digit it posts the tile's count, adds up those of earlier tiles until it
// meets a running total, and posts its own running total. If it CARRIES indices, they follow their elements: the first
// pass counts them, and the last stores them as i64.
#include "ranking.cuh"
#include "relay.cuh"

constexpr int TILE = THREADS * ITEMS, WARPS = THREADS / WARP, PASSES = sizeof(Bits);

// A posted count is never zero, and its lowest bit says whether it is a running total.
constexpr Count IS_POSTED = 2, IS_RUNNING = 1;

struct Pass {
    // Its source and values are those of this pass.
    Sort sort;
    const Count* from_indices;
    Count* to_indices;
    const u64* counts;
    u32* tickets;
    // [row][tile][digit]
    Count* board;
    u64 tiles, pass;
};

// The sum of the values of the earlier threads among the first DIGITS. The whole block must call this.
template <class T> INLINE T sum_before(T value, T* shared) {
    T running = value;
#pragma unroll
    for (int distance = 1; distance < WARP; distance *= 2) {
        const T other = __shfl_up_sync(WHOLE_WARP, running, distance);
        if (threadIdx.x % WARP >= distance) running += other;
    }
    if (threadIdx.x % WARP == WARP - 1) shared[threadIdx.x / WARP] = running;
    __syncthreads();
#pragma unroll
    for (int warp = 0; warp < DIGITS / WARP - 1; ++warp) running += warp < threadIdx.x / WARP ? shared[warp] : 0;
    return running - value;
}

// The threads of the warp that have the same digit.
INLINE u32 peers_of(u32 digit) {
    u32 peers = WHOLE_WARP;
#pragma unroll
    for (int bit = 0; bit < 8; ++bit) {
        // Written out, since the compiler would test the bit a second time.
        asm volatile("{ .reg .pred has; .reg .b32 same; and.b32 same, %1, %2; setp.ne.u32 has, same, 0;"
                     " vote.sync.ballot.b32 same, has, 0xffffffff; @!has not.b32 same, same; and.b32 %0, %0, same; }"
                     : "+r"(peers) : "r"(digit), "r"(1u << bit));
    }
    return peers;
}

// The running total before a tile. Several posts are fetched at once, since each takes a trip to L2.
INLINE Count look_back(const Count* own, u32 tile) {
    Count sum = 0;
    for (;; own -= WINDOW * DIGITS, tile -= WINDOW) {
        Count posts[WINDOW];
#pragma unroll
        for (int i = 0; i < WINDOW; ++i) posts[i] = i < tile ? peek(own - (i + 1) * DIGITS) : 0;
#pragma unroll
        for (int i = 0; i < WINDOW; ++i) {
            const Count posted = posts[i] != 0 ? posts[i] : await(own - (i + 1) * DIGITS);
            sum += posted >> 2;
            if (posted & IS_RUNNING) return sum;
        }
    }
}

extern "C" __global__ void __launch_bounds__(THREADS, RESIDENT) sort_digit(const Pass pass) {
    extern __shared__ uint4 memory[];
    Bits* const ordered = reinterpret_cast<Bits*>(memory);
    Count* const carried = reinterpret_cast<Count*>(ordered + TILE);
    __shared__ u32 counters[WARPS][DIGITS];
    __shared__ Count shifts[DIGITS];
    // Aligned, or the wide loads of one would reach into the other, which racecheck reports.
    __shared__ __align__(16) u32 sums[WARPS];
    __shared__ __align__(16) Count wide_sums[WARPS];
    const Sort& sort = pass.sort;
    const int warp = threadIdx.x / WARP, lane = threadIdx.x % WARP, shift = 8 * pass.pass;
    const auto digit_of = [&](Bits bits) { return u32(sort.rank(bits) >> shift) % DIGITS; };
#pragma unroll
    for (int digit = lane; digit < DIGITS; digit += WARP) counters[warp][digit] = 0;
    wait_for_earlier_kernels();
    const u32 number = take_ticket(pass.tickets), row = number / u32(pass.tiles), tile = number - row * u32(pass.tiles);
    const u64 start = u64(tile) * TILE, origin = row * sort.length + start;
    const int length = min(sort.length - start, u64(TILE)), first = warp * ITEMS * WARP + lane;

    // What lies past the end takes the last digit, and so stays there.
    Bits bits[ITEMS];
    u32 places[ITEMS];
#pragma unroll
    for (int i = 0; i < ITEMS; ++i) bits[i] = first + i * WARP < length ? sort.source[origin + first + i * WARP] : 0;
#pragma unroll
    for (int i = 0; i < ITEMS; ++i) {
        places[i] = first + i * WARP < length ? digit_of(bits[i]) : DIGITS - 1;
        atomicAdd(&counters[warp][places[i]], 1);
    }
    __syncthreads();

    const int digit = threadIdx.x;
    Count* const own = pass.board + u64(number) * DIGITS + digit;
    u32 count = 0;
    Count in_row = 0;
    if (digit < DIGITS) {
#pragma unroll
        for (int other = 0; other < WARPS; ++other) count += counters[other][digit];
        if (tile > 0) post(own, Count(count) << 2 | IS_POSTED);
        else in_row = pass.counts[(u64(row) * PASSES + pass.pass) * DIGITS + digit];
    }
    // The first tile's running totals start from where each digit starts in the row.
    Count earlier = 0;
    if (tile == 0) {
        earlier = sum_before(in_row, wide_sums);
        if (digit < DIGITS) post(own, (earlier + count) << 2 | IS_POSTED | IS_RUNNING);
    }
    const u32 in_tile = sum_before(count, sums);
    if (digit < DIGITS) {
        u32 place = in_tile;
#pragma unroll
        for (int other = 0; other < WARPS; ++other) {
            const u32 its_count = counters[other][digit];
            counters[other][digit] = place;
            place += its_count;
        }
    }
    __syncthreads();

#pragma unroll
    for (int i = 0; i < ITEMS; ++i) {
        const u32 peers = peers_of(places[i]), last = WARP - 1 - __clz(peers), before = __popc(peers & ((1u << lane) - 1));
        u32 place = 0;
        if (lane == last) place = atomicAdd(&counters[warp][places[i]], before + 1);
        places[i] = __shfl_sync(WHOLE_WARP, place, last) + before;
        ordered[places[i]] = bits[i];
    }
    Count indices[ITEMS];
    if constexpr (CARRIES) {
#pragma unroll
        for (int i = 0; i < ITEMS; ++i) {
            const int index = first + i * WARP;
            indices[i] = pass.from_indices && index < length ? pass.from_indices[origin + index] : Count(start) + index;
        }
    }
    if (digit < DIGITS) {
        if (tile > 0) {
            earlier = look_back(own, tile);
            post(own, (earlier + count) << 2 | IS_POSTED | IS_RUNNING);
        }
        shifts[digit] = earlier - in_tile;
    }
    if constexpr (CARRIES) {
#pragma unroll
        for (int i = 0; i < ITEMS; ++i) carried[places[i]] = indices[i];
    }
    __syncthreads();

    const u64 row_start = row * sort.kept;
#pragma unroll
    for (int i = 0; i < ITEMS; ++i) {
        const int index = i * THREADS + threadIdx.x;
        const Bits element = ordered[index];
        const Count place = shifts[digit_of(element)] + index;
        if (index >= length || (IS_LAST && place >= Count(sort.kept))) continue;
        if (!IS_LAST || !CARRIES || sort.values) (sort.values + row_start)[place] = element;
        if constexpr (CARRIES && IS_LAST) (sort.indices + row_start)[place] = carried[index];
        else if constexpr (CARRIES) (pass.to_indices + row_start)[place] = carried[index];
    }
}
