// Gives a half spectrum the symmetry of a real signal's, without which cuFFT's inverse is undefined.
//
// At the last axis's frequencies 0 and n / 2, an element and the one at the opposite frequency must be conjugates.
// Giving each pair its mean has the effect of NumPy's dropping the imaginary parts that would be left. The thread
// of the earlier element writes both.

struct Arguments {
    Complex<Part>* spectrum;
    // The rows of all blocks, times the 1 or 2 ends of a row.
    u64 count;
    u64 ends, planes, rows, columns;
};

extern "C" __global__ void __launch_bounds__(THREADS) hermitian(const Arguments arguments) {
    const auto [spectrum, count, ends, planes, rows, columns] = arguments;
    const u64 index = u64(blockIdx.x) * THREADS + threadIdx.x;
    if (index >= count) return;
    const u64 own_row = index / ends, column = index % ends * (columns - 1);
    const u64 y = own_row % rows, z = own_row / rows % planes, block = own_row / rows / planes;
    const u64 opposite_row = (block * planes + (z == 0 ? 0 : planes - z)) * rows + (y == 0 ? 0 : rows - y);
    if (opposite_row < own_row) return;

    Complex<Part>& own = spectrum[own_row * columns + column];
    Complex<Part>& opposite = spectrum[opposite_row * columns + column];
    if (opposite_row == own_row) {
        own.im = 0;
        return;
    }
    // Halved first, so that the sums cannot overflow.
    const Part re = own.re / 2 + opposite.re / 2, im = own.im / 2 - opposite.im / 2;
    own = {re, im};
    opposite = {re, -im};
}
