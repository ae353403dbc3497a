// Combines values into bins, as the core's `Combine` says. `terms` gives the offsets, and `finish` the values.
//
// If the bins are few, each block HAS_COPY of them in shared memory, which it combines into the real ones in the end.

enum { DESTINATION, BINS, SCALES, BASE };
enum class Combine { ADD, MAX, FIXED_POINT };

template <bool IS_SHARED> INLINE void update(Cell* cell, Cell value) {
    if constexpr (COMBINE == Combine::MAX) {
        // Most values lose, and reading is far quicker than an atomic.
        if (*static_cast<volatile Cell*>(cell) < value) atomicMax(cell, value);
    } else if constexpr (IS_SHARED && sizeof(Cell) == 8) {
        // Shared memory adds only 32 bits without a loop.
        u32* const halves = reinterpret_cast<u32*>(cell);
        const u32 low = value, high = u32(u64(value) >> 32) + (atomicAdd(halves, low) + low < low);
        if (high != 0) atomicAdd(halves + 1, high);
    } else {
        atomicAdd(cell, value);
    }
}

template <class Value> INLINE void take(const Arguments& arguments, Cell* cells, u64 bin, Value value) {
    if constexpr (COMBINE == Combine::FIXED_POINT) {
        constexpr f64 ROUNDER = 0x1.8p52;
        f64 rest = f64(value) * load<1, Reuse::OVERWRITTEN>(reinterpret_cast<const f64*>(arguments[SCALES]) + bin).at[0];
        if (rest != rest) return update<HAS_COPY>(cells + (value < 0), 1);
#pragma unroll
        for (int limb = 0; limb < CELLS; ++limb) {
            const f64 rounded = rest + ROUNDER;
            const Cell whole = __double_as_longlong(rounded) - __double_as_longlong(ROUNDER);
            if (whole != 0) update<HAS_COPY>(cells + limb, whole);
            rest = (rest - (rounded - ROUNDER)) * from_word<f64>(arguments[BASE]);
        }
    } else {
        update<HAS_COPY>(cells, value);
    }
}

extern "C" __global__ void __launch_bounds__(THREADS) scatter(const Arguments arguments) {
    extern __shared__ uint4 memory[];
    using Bin = typename Unit<sizeof(terms::Value)>::Number;
    Cell* const destination = reinterpret_cast<Cell*>(arguments[DESTINATION]);
    Cell* const cells = HAS_COPY ? reinterpret_cast<Cell*>(memory) : destination;
    const Bin bins = min(arguments[BINS], u64(greatest<terms::Value>()) + 1);
    if constexpr (HAS_COPY) {
        for (int cell = threadIdx.x; cell < int(bins) * CELLS; cell += THREADS) cells[cell] = 0;
        __syncthreads();
    }
    wait_for_earlier_kernels();
    const terms::Index positions = terms::count_positions(arguments);
    constexpr int TILE = THREADS * UNROLL * WIDTH;
    for (u64 start = u64(blockIdx.x) * TILE; start < positions; start += u64(gridDim.x) * TILE) {
        const auto index = [&](int u) { return terms::Index(start) + (u * THREADS + threadIdx.x) * WIDTH; };
        terms::Inputs<WIDTH> offsets[UNROLL];
        finish::Inputs<WIDTH> values[UNROLL];
#pragma unroll
        for (int u = 0; u < UNROLL; ++u) {
            offsets[u] = terms::load_inputs<WIDTH>(arguments, terms::locate(arguments, index(u)), index(u) < positions);
            values[u] = finish::load_inputs<WIDTH>(arguments, finish::locate(arguments, index(u)), index(u) < positions);
        }
#pragma unroll
        for (int u = 0; u < UNROLL; ++u) {
#pragma unroll
            for (int i = 0; i < WIDTH; ++i) {
                const Bin bin = terms::compute(arguments, offsets[u], i);
                if (index(u) < positions && bin < bins) take(arguments, cells + u64(bin) * CELLS, bin, finish::compute(arguments, values[u], i));
            }
        }
    }
    if constexpr (HAS_COPY) {
        __syncthreads();
        for (int cell = threadIdx.x; cell < int(bins) * CELLS; cell += THREADS) {
            if (cells[cell] != 0) update<false>(destination + cell, cells[cell]);
        }
    }
}
