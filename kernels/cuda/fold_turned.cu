// Folds terms whose order runs across their memory in short lines, as in the sum of a transposed matrix of few rows.
// A line is the positions that share the indices up to axis TURN, along which memory runs.
//
// A block computes a batch of leaves into shared memory, with neighbouring threads on neighbouring lines. Then each
// warp folds leaves from there.
#include "fold.cuh"

// The leaves in a batch, the positions in a line, the most lines that a batch touches, and 2³² over that, rounded up.
enum { BATCH = OWN_WORDS, LINE, LINES, INVERSE_LINES };

// The gaps spread the lines over the banks.
INLINE int padded(int index) { return index + index / LANES; }

extern "C" __global__ void __launch_bounds__(THREADS) fold_turned(const Arguments arguments) {
    wait_for_earlier_kernels();
    __shared__ Value values[CAPACITY + CAPACITY / LANES];
    const Index leaves = arguments[LEAVES], columns = arguments[COLUMN_COUNT], line_length = arguments[LINE];
    const auto start_of = [&](Index number) { return number / leaves * columns + number % leaves * LEAF; };
    const Index first = Index(blockIdx.x) * Index(arguments[BATCH]);
    const int count = min(Index(arguments[ROW_COUNT]) * leaves - first, Index(arguments[BATCH]));
    const Index start = start_of(first), first_line = start / line_length;
    const int length = start_of(first + count) - start, before = start - first_line * line_length;
    const int lines = arguments[LINES];
#pragma unroll 1
    for (int done = threadIdx.x; done < lines * int(line_length); done += UNROLL * THREADS) {
        Inputs<1> inputs[UNROLL] = {};
        int places[UNROLL];
#pragma unroll
        for (int u = 0; u < UNROLL; ++u) {
            const int own = done + u * THREADS, column = __umulhi(u32(own), u32(arguments[INVERSE_LINES])), line = own - column * lines;
            places[u] = column < int(line_length) ? line * int(line_length) + column - before : -1;
            Position position;
            spread<0, TURN + 1>(arguments, position, first_line + line);
            spread<TURN + 1, RANK>(arguments, position, column);
            if (u32(places[u]) < u32(length)) inputs[u] = load_inputs<1>(arguments, position);
        }
#pragma unroll
        for (int u = 0; u < UNROLL; ++u) {
            if (u32(places[u]) < u32(length)) values[padded(places[u])] = compute(arguments, inputs[u], 0);
        }
    }
    __syncthreads();
    for (int own = threadIdx.x / WARP; own < count; own += THREADS / WARP) {
        const Index number = first + own, leaf = number % leaves;
        const int from = start_of(number) - start, terms = min(columns - leaf * LEAF, Index(LEAF));
        const Total total = fold_leaf<Rule, WARP, LANES / WARP, 8>(leaf * LEAF, terms, [&](int index, int ahead, bool is_inside) {
            return is_inside ? values[padded(from + index + ahead)] : Value{};
        });
        if (threadIdx.x % WARP == 0) put(arguments, number / leaves, leaf, total);
    }
}
