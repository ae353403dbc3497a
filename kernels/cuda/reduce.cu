// Sum, min or max of an expression: a warp reduces a leaf, and writes one result.
//
// While there are several results, the host runs this again on them.
#include "leaf.cuh"

extern "C" __global__ void __launch_bounds__(THREADS) reduce(const Arguments arguments) {
    const Leaf leaf(arguments.positions());
    if (leaf.length == 0) return;
    Value lanes[PACKS][WIDTH];
#pragma unroll
    for (int lane = 0; lane < PACKS * WIDTH; ++lane) lanes[lane / WIDTH][lane % WIDTH] = REDUCTION::identity<Value>();
    visit(arguments, leaf, [&](int pack, int i, Value value) { lanes[pack][i] = REDUCTION::combine(lanes[pack][i], value); });
    const Value result = fold_lanes<REDUCTION>(lanes);
    if (threadIdx.x % WARP == 0) arguments.destination<Value>()[leaf.number] = result;
}
