// A map that reads shifted views of one array, as a stencil or a window does.
//
// A thread takes ROWS positions along the second-last axis, which share most of their loads. A block's threads lie
// ACROSS the last axis, and then DEEP along the axes before those two, so that they share more through L1.
using namespace terms;

enum { PLANES, HEIGHT, WIDTH, BLOCKS_ACROSS };

extern "C" __global__ void __launch_bounds__(THREADS) shifted_map(const Arguments arguments) {
    wait_for_earlier_kernels();
    const u32 blocks = arguments[BLOCKS_ACROSS];
    const int height = arguments[HEIGHT], runs = (height + ROWS - 1) / ROWS;
    const int column = blockIdx.x % blocks * ACROSS + threadIdx.x % ACROSS;
    const u32 line = blockIdx.x / blocks * (THREADS / ACROSS) + threadIdx.x / ACROSS;
    const int row = line / DEEP % runs * ROWS, plane = line / DEEP / runs * DEEP + line % DEEP;
    if (column >= int(arguments[WIDTH]) || plane >= int(arguments[PLANES])) return;

    Position position;
    spread<0, RANK - 2>(arguments, position, plane);
    // The last rows repeat some of those before them, which they do not store.
    position.coordinates[RANK - 2] = min(row, height - ROWS);
    position.coordinates[RANK - 1] = column;
    const Inputs<ROWS> inputs = load_inputs<ROWS>(arguments, position);
    Pack<Value, 1> values[ROWS];
#pragma unroll
    for (int i = 0; i < ROWS; ++i) values[i] = {compute(arguments, inputs, i)};
    Value* const first = Destination::at<Value>(arguments, position);
#pragma unroll
    for (int i = 0; i < ROWS; ++i) values[i] = pinned(values[i]);
#pragma unroll
    for (int i = 0; i < ROWS; ++i) {
        if (position.coordinates[RANK - 2] + i >= row) store(first + i * Destination::stride(arguments, RANK - 2), values[i]);
    }
}
