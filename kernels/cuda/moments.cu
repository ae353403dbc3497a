// All statistics of an expression in one pass: a warp gives the moments of a leaf. NaNs add nothing.
#include "leaf.cuh"
#include "moments.cuh"

extern "C" __global__ void __launch_bounds__(THREADS) moments(const Arguments arguments) {
    const Leaf leaf(arguments.positions());
    if (leaf.length == 0) return;
    const f64 shift = find_shift(leaf.length, [&](int index, f64& candidate) {
        candidate = value_at(arguments, leaf.start + index);
        return candidate == candidate;
    });
    ShiftedSums<PACKS, WIDTH> sums;
    int count = 0;
    Value lowest = infinity(), highest = -infinity();
    visit(arguments, leaf, [&](int pack, int i, Value value) {
        lowest = fmin(lowest, value);
        highest = fmax(highest, value);
        const f64 deviation = f64(value) - shift;
        if (value == value) {
            ++count;
            sums.add(pack, i, value, deviation, deviation * deviation);
        }
    });
    sums.finish(arguments.destination<Moments>() + leaf.number, shift, count, lowest, highest);
}
