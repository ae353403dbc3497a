// Reduces segments of equal length, as the rows of a matrix.
#include "segments.cuh"

#include "rows.cuh"

extern "C" __global__ void __launch_bounds__(THREADS) segments(const Arguments arguments) { reduce_rows(arguments); }
