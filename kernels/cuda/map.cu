// Stores an expression at every position.
//
// A thread takes UNROLL packs of WIDTH neighbouring positions, a block's width apart, so that every access of a
// warp is contiguous. A pack never crosses the end of a row.
using namespace terms;

template <int N> INLINE void put(const Arguments& arguments, const Position& position, const Inputs<N>& inputs) {
    Pack<Value, N> values;
#pragma unroll
    for (int i = 0; i < N; ++i) values.at[i] = compute(arguments, inputs, i);
    store(Destination::at<Value>(arguments, position), values);
}

extern "C" __global__ void __launch_bounds__(THREADS) map(const Arguments arguments) {
    wait_for_earlier_kernels();
    constexpr int TILE = THREADS * UNROLL * WIDTH;
    const Index start = Index(blockIdx.x) * TILE;
    if (start + TILE > count_positions(arguments)) {
        // The last, partial tile goes one position at a time. Its blocks take THREADS positions each.
        const Index tiled = count_positions(arguments) / TILE * TILE;
        const Index index = tiled + (blockIdx.x - tiled / TILE) * THREADS + threadIdx.x;
        if (index < count_positions(arguments)) {
            const Position position = locate(arguments, index);
            put(arguments, position, load_inputs<1>(arguments, position));
        }
        return;
    }
    Position positions[UNROLL];
    Inputs<WIDTH> inputs[UNROLL];
#pragma unroll
    for (int u = 0; u < UNROLL; ++u) {
        positions[u] = locate(arguments, start + (u * THREADS + threadIdx.x) * WIDTH);
        inputs[u] = load_inputs<WIDTH>(arguments, positions[u]);
    }
#pragma unroll
    for (int u = 0; u < UNROLL; ++u) put(arguments, positions[u], inputs[u]);
}
