// Running totals, in the order of the core's `order::scan`: 16 parts at each level.
//
// A block takes a leaf of one row, or several short rows, each padded to SPAN. A thread scans 16 terms, and two more levels
// lie within the block. At each of the LEVELS above, a block awaits the totals of the earlier parts, and the last block of a
// part posts its total. So no long chain of blocks waits, each for the one before it.
#include "order.cuh"
#include "relay.cuh"

using namespace terms;
using Rule = RuleFor<FOLD, Value>;

enum { DESTINATION, ROW_COUNT, COLUMN_COUNT, LEAVES, SCRATCH };

constexpr int PARTS = 16, ROWS = LEAF / SPAN, PIECES = sizeof(Value) / 4;

// How many parts of a length a row has, within one part of the next level.
INLINE constexpr int parts_of(int length) { return SPAN <= length ? 1 : SPAN < length * PARTS ? SPAN / length : PARTS; }

// It changes no bit of any total, where +0 would change -0.
template <class T = Value> INLINE T nothing() {
    T value = Rule::identity();
    if constexpr (FOLD == Fold::SUM && is_float<T>) value = -value;
    else if constexpr (FOLD == Fold::SUM && RuleFor<FOLD, T>::ROUNDS) value = {-value.re, -value.im};
    return value;
}

INLINE Value from_lane(Value value, int lane) {
    u32 words[PIECES];
    memcpy(words, &value, sizeof value);
#pragma unroll
    for (u32& word : words) word = __shfl_sync(WHOLE_WARP, word, lane, PARTS);
    memcpy(&value, words, sizeof value);
    return value;
}

// Each of 16 threads has a total. Gives what goes in front of part `own`, of a group that starts at `first`.
template <int GROUP> INLINE Value before(Value total, int first, int own) {
    Value all = nothing();
#pragma unroll
    for (int part = 0; part < GROUP - 1; ++part) {
        const Value next = Rule::combine(all, from_lane(total, first + part));
        all = part < own ? next : all;
    }
    return all;
}

INLINE void put_in_front(Value before, Value (&values)[PARTS]) {
#pragma unroll
    for (Value& value : values) value = Rule::combine(before, value);
}

using Piece = Unit<sizeof(Value) == 4 ? 4 : 8>::Number;
constexpr int BANKS = 128 / sizeof(Piece);
__shared__ Piece shared[LEAF + LEAF / BANKS];

// Moves a block's values between the order of memory, a pack for each thread in turn, and runs of 16 for each.
template <bool TO_RUNS> INLINE void trade(Value (&values)[PARTS]) {
    const auto place = [&](int i, bool is_run) {
        const u32 first = threadIdx.x * (is_run ? PARTS : WIDTH), more = is_run ? i : i / WIDTH * WIDTH * THREADS + i % WIDTH;
        return first + first / BANKS + more + more / BANKS;
    };
#pragma unroll
    for (int piece = 0; piece < int(sizeof(Value) / sizeof(Piece)); ++piece) {
        if (!TO_RUNS || piece > 0) __syncthreads();
#pragma unroll
        for (int i = 0; i < PARTS; ++i) memcpy(&shared[place(i, !TO_RUNS)], reinterpret_cast<char*>(&values[i]) + piece * sizeof(Piece), sizeof(Piece));
        __syncthreads();
#pragma unroll
        for (int i = 0; i < PARTS; ++i) {
            const Piece bits = shared[place(i, TO_RUNS)];
            memcpy(reinterpret_cast<char*>(&values[i]) + piece * sizeof(Piece), &bits, sizeof bits);
        }
    }
}

// The totals that the leaves of one row post.
struct Board {
    u64* words;
    u32 leaves, leaf;

    INLINE u64* entry(int level, u32 part) const { return words + (u64(level) * leaves + part) * PIECES; }
    INLINE u32 part(int level) const { return leaf >> 4 * level; }

    // For a whole warp.
    INLINE Value await_before(int level) const {
        const int own = part(level) % PARTS, lane = threadIdx.x % WARP;
        u32 pieces[PIECES] = {};
        if (lane < own) {
#pragma unroll
            for (int i = 0; i < PIECES; ++i) pieces[i] = await(entry(level, part(level) - own + lane) + i);
        }
        Value total;
        memcpy(&total, pieces, sizeof total);
        return from_lane(before<PARTS>(total, 0, own), 0);
    }

    // For a whole warp, whose first thread has the leaf's total.
    INLINE void announce(Value total) const {
#pragma unroll 1
        for (int level = 0; level < LEVELS; ++level) {
            if (part(level) % PARTS == PARTS - 1) {
                total = Rule::combine(await_before(level), total);
                continue;
            }
            u32 pieces[PIECES];
            memcpy(pieces, &total, sizeof total);
#pragma unroll
            for (int i = 0; i < PIECES; ++i) {
                if (threadIdx.x % WARP == 0) post(entry(level, part(level)) + i, 1ull << 32 | pieces[i]);
            }
            break;
        }
    }
};

// A block's part of the work.
struct Tile {
    static constexpr int PACKS = PARTS / WIDTH, STEP = WIDTH * THREADS;
    const Arguments& arguments;
    u32 leaves, leaf;
    Offset first_row, start, length;
    int rows, columns;
    const int own_row = threadIdx.x * WIDTH / SPAN, own_column = threadIdx.x * WIDTH % SPAN;

    INLINE Tile(const Arguments& arguments, u32 number) : arguments(arguments) {
        leaves = LEVELS > 0 ? arguments[LEAVES] : 1;
        leaf = number % leaves;
        first_row = Offset(number / leaves) * ROWS;
        start = Offset(leaf) * LEAF;
        length = arguments[COLUMN_COUNT];
        rows = min(Offset(arguments[ROW_COUNT]) - first_row, Offset(ROWS));
        columns = min(length - start, Offset(SPAN));
    }

    INLINE int row_of(int pack) const { return own_row + pack * STEP / SPAN; }
    INLINE bool is_inside(int pack) const { return (ROWS == 1 || row_of(pack) < rows) && own_column + pack * STEP % SPAN < columns; }
    INLINE Board board() const { return {reinterpret_cast<u64*>(arguments[SCRATCH]) + 1 + u64(first_row) * LEVELS * leaves * PIECES, leaves, leaf}; }

    // What lies past the end of a row reaches no total within it.
    INLINE void scan_alone(Value (&values)[PARTS]) const {
        Inputs<WIDTH> inputs[PACKS];
#pragma unroll
        for (int pack = 0; pack < PACKS; ++pack) {
            const Position position = locate(arguments, first_row + min(row_of(pack), rows - 1), start + own_column, pack * STEP % SPAN);
            inputs[pack] = load_inputs<WIDTH>(arguments, position, is_inside(pack));
        }
#pragma unroll
        for (int i = 0; i < PARTS; ++i) values[i] = compute(arguments, inputs[i / WIDTH], i % WIDTH);
        trade<true>(values);
#pragma unroll
        for (int i = 1; i < PARTS; ++i) {
            if (i % SPAN != 0) values[i] = Rule::combine(values[i - 1], values[i]);
        }
        if constexpr (SPAN > PARTS) {
            constexpr int GROUP = parts_of(PARTS);
            put_in_front(before<GROUP>(values[PARTS - 1], threadIdx.x % PARTS / GROUP * GROUP, threadIdx.x % GROUP), values);
        }
        if constexpr (SPAN > PARTS * PARTS) {
            constexpr int GROUP = parts_of(PARTS * PARTS);
            __shared__ Value totals[PARTS];
            const int part = threadIdx.x / PARTS;
            if (threadIdx.x % PARTS == PARTS - 1) totals[part] = values[PARTS - 1];
            __syncthreads();
            put_in_front(before<GROUP>(totals[threadIdx.x % PARTS], part / GROUP * GROUP, part % GROUP), values);
        }
    }

    INLINE void put(Value (&values)[PARTS]) const {
        trade<false>(values);
        Value* const first = reinterpret_cast<Value*>(arguments[DESTINATION]) + (first_row * length + start + own_column);
#pragma unroll
        for (int pack = 0; pack < PACKS; ++pack) {
            Pack<Value, WIDTH> totals;
#pragma unroll
            for (int i = 0; i < WIDTH; ++i) totals.at[i] = values[pack * WIDTH + i];
            if (is_inside(pack)) store(first + (row_of(pack) * length + pack * STEP % SPAN), totals);
        }
    }
};

extern "C" __global__ void __launch_bounds__(THREADS, RESIDENT) scan(const __grid_constant__ Arguments arguments) {
    wait_for_earlier_kernels();
    Value values[PARTS];
    if constexpr (LEVELS == 0) {
        const Tile tile(arguments, blockIdx.x);
        tile.scan_alone(values);
        tile.put(values);
    } else {
        // A block finishes a leaf only after it has begun its next, by when the totals before it are mostly there.
        __shared__ Value carries[LEVELS + 1];
        const u32 count = arguments[ROW_COUNT] * arguments[LEAVES], warp = threadIdx.x / WARP;
        Value held[PARTS] = {};
        for (u32 earlier = count;;) {
            const u32 number = take_ticket(reinterpret_cast<u32*>(arguments[SCRATCH]));
            if (number < count) {
                const Tile tile(arguments, number);
                tile.scan_alone(values);
                if (warp == THREADS / WARP - 1) tile.board().announce(exchange(from_lane(values[PARTS - 1], PARTS - 1), PARTS));
            }
            if (earlier < count) {
                const Tile tile(arguments, earlier);
                if (int(warp) < LEVELS) {
                    const Value carry = tile.board().await_before(warp);
                    if (threadIdx.x % WARP == 0) carries[warp] = carry;
                }
                __syncthreads();
#pragma unroll
                for (int level = 0; level != LEVELS; ++level) put_in_front(carries[level], held);
                tile.put(held);
            }
            if (number >= count) return;
            earlier = number;
#pragma unroll
            for (int i = 0; i < PARTS; ++i) held[i] = values[i];
        }
    }
}
