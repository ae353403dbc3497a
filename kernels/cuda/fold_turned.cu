// Folds terms whose order runs across their memory in short lines, as in the sum of a transposed matrix of few rows.
// A line is the positions that share the indices up to axis TURN, along which memory runs.
//
// A block computes a batch of leaves into shared memory, with neighbouring threads on neighbouring lines. Then each
// warp folds leaves from there.
#include "fold.cuh"

// The leaves in a batch, the positions in a line, and the most lines that a batch touches.
enum { BATCH = OWN_WORDS, LINE, LINES };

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
    const int lines = arguments[LINES], across = min(lines, THREADS), deep = THREADS / across;
#pragma unroll 1
    for (int line = threadIdx.x % across; line < lines && threadIdx.x < across * deep; line += across) {
        const int origin = line * int(line_length) - before, end = min(int(line_length), length - origin);
        Position position;
        spread<0, TURN + 1>(arguments, position, first_line + line);
#pragma unroll 1
        for (int column = max(-origin, 0) + threadIdx.x / across; column < end; column += UNROLL * deep) {
            Inputs<1> inputs[UNROLL];
#pragma unroll
            for (int u = 0; u < UNROLL; ++u) {
                spread<TURN + 1, RANK>(arguments, position, column + u * deep);
                inputs[u] = load_inputs<1>(arguments, position, column + u * deep < end);
            }
#pragma unroll
            for (int u = 0; u < UNROLL; ++u) {
                if (column + u * deep < end) values[padded(origin + column + u * deep)] = compute(arguments, inputs[u], 0);
            }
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
