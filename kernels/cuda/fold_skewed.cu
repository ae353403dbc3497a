// Folds terms whose order runs across their memory in long lines, as in the sum of a transposed matrix. Lines lie
// side by side in memory, but the leaves start at other columns in each.
//
// A block takes ACROSS lines, and in each the leaves that start within a window of columns. All its threads go
// through the columns together, 128 apart, so each stays in one lane. A round is as long as a leaf. At some step of
// it a thread's lane is complete, goes to shared memory, and starts anew. A line's last leaf runs on into the next.
#include "fold.cuh"

// The positions in a line, the columns in a window, and the bands of lines and the windows in a row.
enum { LINE = OWN_WORDS, WINDOW, BANDS, WINDOWS };

constexpr int DEEP = THREADS / ACROSS, OWN_LANES = LANES / DEEP, STEPS = LEAF / LANES;

// The terms from where a line's window begins, and those of its leaves.
struct Stretch {
    Offset origin, start, end;

    INLINE Stretch(const Arguments& arguments, Offset line, Offset column) {
        const Offset length = arguments[LINE], all = arguments[COLUMN_COUNT];
        const auto next_leaf = [](Offset term) { return (term + LEAF - 1) & -LEAF; };
        const Offset line_start = min(line, all / length) * length;
        origin = line_start + min(column, all - line_start);
        start = next_leaf(origin);
        end = min(next_leaf(origin + min(Offset(arguments[WINDOW]), min(length - column, all - origin))), all);
    }
};

extern "C" __global__ void __launch_bounds__(THREADS) fold_skewed(const Arguments arguments) {
    wait_for_earlier_kernels();
    __shared__ Lane finished[ACROSS][LANES + 1];
    __shared__ f64 shifts[2][ACROSS];
    const u32 bands = arguments[BANDS], windows = arguments[WINDOWS];
    const Offset first_line = Offset(blockIdx.x % bands) * ACROSS, row = blockIdx.x / bands / windows;
    const Offset column = Offset(blockIdx.x / bands % windows) * Offset(arguments[WINDOW]);
    const int across = threadIdx.x % ACROSS, deep = threadIdx.x / ACROSS;
    const Stretch own(arguments, first_line + across, column);
    const int rounds = (min(Offset(arguments[WINDOW]), Offset(arguments[LINE]) - column) - 1) / LEAF + 2;

    const Offset line_length = arguments[LINE], lines = Offset(arguments[COLUMN_COUNT]) / line_length;
    Offset line = first_line + across, in_line = column;

    Lane lanes[OWN_LANES] = {};
    // The step at which each starts anew, which may be the one after the last.
    int turns[OWN_LANES];
#pragma unroll
    for (int o = 0; o < OWN_LANES; ++o) turns[o] = (int(own.start - own.origin) - deep - o * DEEP + LANES - 1) / LANES;
    const auto turn = [&](int o) {
        finished[across][(int(own.origin % LANES) + deep + o * DEEP) % LANES] = lanes[o];
        lanes[o] = Rule::identity();
    };
#pragma unroll 1
    for (int round = 0; round < rounds; ++round) {
        if constexpr (Rule::SHIFTS) {
            for (int line = threadIdx.x / WARP; line < ACROSS; line += THREADS / WARP) {
                const Stretch stretch(arguments, first_line + line, column);
                const Offset start = stretch.start + Offset(round) * LEAF;
                const int length = max(min(stretch.end - start, Offset(LEAF)), Offset(0));
                const f64 shift = find_shift<Rule>(length, [&](int index) { return term_at(arguments, row, start + index); });
                if (threadIdx.x % WARP == 0) shifts[round % 2][line] = shift;
            }
            __syncthreads();
        }
        const f64 shift = Rule::SHIFTS ? shifts[round % 2][across] : 0;
        const f64 last_shift = Rule::SHIFTS && round > 0 ? shifts[1 - round % 2][across] : 0;
#pragma unroll 1
        for (int step = 0; step < STEPS; step += UNROLL) {
            const Offset done = Offset(round) * LEAF + step * LANES, first = own.origin + done + deep;
            const auto take = [&](int u, const Inputs<1>& inputs, bool is_inside) {
                const int o = u % OWN_LANES, since_turn = step + u / OWN_LANES - turns[o];
                if (since_turn == 0) turn(o);
                const Value value = compute(arguments, inputs, 0);
                if (is_inside) Rule::take(lanes[o], value, int((first + u * DEEP) & (LEAF - 1)), since_turn < 0 ? last_shift : shift);
            };
            // Terms before the first leaf or after the last may be taken too, into lanes that are never closed.
            Inputs<1> inputs[UNROLL * OWN_LANES];
            if (in_line + UNROLL * LANES <= line_length) {
                const bool is_inside = first < own.end;
                Position position;
                spread<0, TURN + 1>(arguments, position, row * lines + line);
#pragma unroll
                for (int u = 0; u < UNROLL * OWN_LANES; ++u) {
                    position.ahead = TURN + 2 == RANK ? u * DEEP : 0;
                    spread<TURN + 1, RANK>(arguments, position, in_line + deep + (u * DEEP - position.ahead));
                    inputs[u] = load_inputs<1>(arguments, position, is_inside);
                }
#pragma unroll
                for (int u = 0; u < UNROLL * OWN_LANES; ++u) take(u, inputs[u], is_inside);
            } else {
#pragma unroll
                for (int u = 0; u < UNROLL * OWN_LANES; ++u) {
                    inputs[u] = load_inputs<1>(arguments, locate(arguments, row, first + u * DEEP), first + u * DEEP < own.end);
                }
#pragma unroll
                for (int u = 0; u < UNROLL * OWN_LANES; ++u) take(u, inputs[u], first + u * DEEP < own.end);
            }
            for (in_line += UNROLL * LANES; in_line >= line_length; in_line -= line_length) ++line;
        }
#pragma unroll
        for (int o = 0; o < OWN_LANES; ++o) {
            if (turns[o] == STEPS) turn(o);
        }
        __syncthreads();
        for (int line = threadIdx.x / WARP; line < ACROSS && round > 0; line += THREADS / WARP) {
            const Stretch stretch(arguments, first_line + line, column);
            const Offset start = stretch.start + Offset(round - 1) * LEAF;
            if (start >= stretch.end) continue;
            const Lane lane = fold_team<Rule, WARP>(fold<Rule, LANES / WARP>([&](int pack) { return finished[line][pack * WARP + threadIdx.x % WARP]; }));
            const int length = min(stretch.end - start, Offset(LEAF));
            if (threadIdx.x % WARP == 0) put(arguments, row, start / LEAF, Rule::close(lane, start, length, Rule::SHIFTS ? shifts[1 - round % 2][line] : 0));
        }
        __syncthreads();
    }
}
