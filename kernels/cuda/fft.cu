// Short Fourier transforms. The core's `Fft` defines the steps, and its butterflies are written out before this.
//
// A block takes LINES lines, each with a TEAM of threads that hold it in their registers and trade its elements through
// shared memory between two stages. Neighbouring threads share a line where that runs along memory. Where it lies
// across, they have neighbouring lines.
#include "batch.cuh"

using Number = Complex<Real>;
enum class Form { COMPLEX, REAL, HALF };

constexpr int SOURCE = 0, DESTINATION = 1, OPERANDS = 2 + BEFORE + AFTER;

struct Transform {
    const Number* twiddles;
    u64 lines;
    // The bits of a Real each. The signs are those of the imaginary parts.
    u64 first_sign, scale, signed_scale;
    struct {
        void* first;
        i64 stride;
    } arrays[OPERANDS];
    Batch<OPERANDS> batch;
};

INLINE constexpr int radix_of(int stage) {
    constexpr int all[] = {RADICES};
    return all[stage];
}

INLINE constexpr int span_of(int stage) { return stage == 0 ? 1 : span_of(stage - 1) * radix_of(stage - 1); }

constexpr int LENGTH = span_of(STAGES);

// A line that is too long for shared memory goes through it twice: its real parts, then its imaginary ones.
using Shared = Either<IN_PARTS, Real, Number>;
constexpr int BANKS = 128 / sizeof(Shared);

INLINE Number times(Number z, Number factor) {
    return {fma(z.re, factor.re, -(z.im * factor.im)), fma(z.re, factor.im, z.im * factor.re)};
}

// A thread's place in the block.
template <bool ACROSS> struct Seat {
    const u32 line = ACROSS ? threadIdx.x % LINES : threadIdx.x / TEAM, member = ACROSS ? threadIdx.x / LINES : threadIdx.x % TEAM;
};

// A thread's line in each array. Past the last line, it reads that one again.
struct Line {
    const Transform& transform;
    bool exists;
    Batch<OPERANDS>::Offsets offsets;

    INLINE Line(const Transform& transform, u32 in_block) : transform(transform) {
        const Index number = Index(blockIdx.x) * LINES + in_block;
        exists = number < transform.lines;
        offsets = transform.batch.locate(exists ? number : Index(transform.lines - 1));
    }

    template <class T> INLINE T* at(int operand, int index, int more) const {
        const bool is_contiguous = operand == SOURCE ? SOURCE_IS_CONTIGUOUS : operand == DESTINATION && DESTINATION_IS_CONTIGUOUS;
        const i64 stride = is_contiguous ? 1 : transform.arrays[operand].stride;
        return static_cast<T*>(transform.arrays[operand].first) + (offsets.of[operand] + index * stride) + more * stride;
    }

    template <int FIRST, int COUNT> INLINE Number times_factors(Number z, int index, int more) const {
#pragma unroll
        for (int operand = FIRST; operand < FIRST + COUNT; ++operand) z = times(z, load<1, Reuse::LIKELY>(at<Number>(operand, index, more)).at[0]);
        return z;
    }

    // The element at `index + more`, of which the second is known to the compiler.
    INLINE Number read(int index, int more) const {
        const int k = index + more;
        if (SOURCE_LENGTH < LENGTH && k >= SOURCE_LENGTH) return {};
        Number z = {};
        if constexpr (SOURCE_FORM == Form::REAL) {
            z.re = load<1, Reuse::OVERWRITTEN>(at<Real>(SOURCE, index, more)).at[0];
        } else if constexpr (SOURCE_FORM == Form::HALF) {
            z = load<1, Reuse::OVERWRITTEN>(at<Number>(SOURCE, min(k, SOURCE_LENGTH - k), 0)).at[0];
            z.im = k == 0 || 2 * k == SOURCE_LENGTH ? 0 : 2 * k > SOURCE_LENGTH ? -z.im : z.im;
        } else {
            z = load<1, Reuse::OVERWRITTEN>(at<Number>(SOURCE, index, more)).at[0];
        }
        z.im *= from_word<Real>(transform.first_sign);
        return times_factors<2, BEFORE>(z, index, more);
    }

    INLINE void write(int index, int more, Number z) const {
        constexpr int STORED = DESTINATION_FORM == Form::HALF ? DESTINATION_LENGTH / 2 + 1 : DESTINATION_LENGTH;
        const int k = index + more;
        if (STORED < LENGTH && k >= STORED) return;
        z = times_factors<2 + BEFORE, AFTER>(z, index, more);
        z = {fma(z.re, from_word<Real>(transform.scale), Real(0)), fma(z.im, from_word<Real>(transform.signed_scale), Real(0))};
        if (DESTINATION_FORM == Form::HALF && (k == 0 || 2 * k == DESTINATION_LENGTH)) z.im = 0;
        if constexpr (DESTINATION_FORM == Form::REAL) store(at<Real>(DESTINATION, index, more), Pack<Real, 1>{z.re});
        else store(at<Number>(DESTINATION, index, more), Pack<Number, 1>{z});
    }
};

// A thread's butterflies in one stage.
template <int STAGE> struct Butterflies {
    static constexpr int RADIX = radix_of(STAGE), SPAN = span_of(STAGE), COUNT = LENGTH / RADIX, TURNS = (COUNT - 1) / TEAM + 1;
    static constexpr bool IS_LAST = STAGE == STAGES - 1;
    const Seat<IS_LAST ? DESTINATION_LIES_ACROSS : SOURCE_LIES_ACROSS> seat;
    using Elements = Number[RADIX];
    Elements x[TURNS];

    // Visits each butterfly's number, which is the seat's and a constant, and its elements.
    template <class Visit> INLINE void each(Visit visit) {
#pragma unroll
        for (int turn = 0; turn < TURNS; ++turn) {
            if ((turn + 1) * TEAM <= COUNT || seat.member + turn * TEAM < COUNT) visit(turn * TEAM, x[turn]);
        }
    }

    // Where this stage's results lie in shared memory. A short span writes runs that are a multiple of the banks apart, so
    // a gap follows every GROUP.
    static constexpr int GROUP = !HAS_GAPS || SPAN >= BANKS ? 0 : SPAN * RADIX % BANKS == 0 ? SPAN * RADIX : SPAN == 1 && RADIX % 4 == 0 ? BANKS : 0;

    static INLINE u32 place(u32 index, u32 more) {
        if constexpr (GROUP == 0) return index + more;
        else if (more % GROUP == 0) return index + index / GROUP * SPAN + (more + more / GROUP * SPAN);
        else return index + more + (index + more) / GROUP * SPAN;
    }

    static INLINE u32 place_of_result(u32 butterfly, int i) {
        const u32 k = butterfly % SPAN, first = (butterfly - k) * RADIX;
        return GROUP % (SPAN * RADIX) == 0 ? place(first, 0) + k + i * SPAN : place(first + k, i * SPAN);
    }
};

template <int PART> INLINE Shared& part_of(Number& z) {
    return reinterpret_cast<Shared*>(&z)[PART];
}

template <int PART, int STAGE> INLINE void trade(Butterflies<STAGE>& done, Butterflies<STAGE + 1>& next) {
    extern __shared__ uint4 memory[];
    Shared* const shared = reinterpret_cast<Shared*>(memory);
    if constexpr (STAGE > 0 || PART > 0) __syncthreads();
    done.each([&](int more, Number* x) {
#pragma unroll
        for (int i = 0; i < Butterflies<STAGE>::RADIX; ++i) shared[done.seat.line * PITCH + done.place_of_result(done.seat.member + more, i)] = part_of<PART>(x[i]);
    });
    __syncthreads();
    next.each([&](int more, Number* x) {
#pragma unroll
        for (int i = 0; i < Butterflies<STAGE + 1>::RADIX; ++i) part_of<PART>(x[i]) = shared[next.seat.line * PITCH + done.place(next.seat.member, more + i * Butterflies<STAGE + 1>::COUNT)];
    });
}

template <int STAGE> INLINE void run_from(const Transform& transform, Butterflies<STAGE>& own) {
    using Own = Butterflies<STAGE>;
    own.each([&](int more, typename Own::Elements& x) {
        if constexpr (STAGE > 0) {
            const Number* const twiddles = transform.twiddles + (own.seat.member + more) % Own::SPAN;
#pragma unroll
            for (int i = 1; i < Own::RADIX; ++i) x[i] = times(x[i], load<1, Reuse::LIKELY>(twiddles + i * Own::SPAN).at[0]);
        }
        butterfly(x);
    });
    if constexpr (Own::IS_LAST) {
        const Line line(transform, own.seat.line);
        if (!line.exists) return;
        own.each([&](int more, Number* x) {
#pragma unroll
            for (int i = 0; i < Own::RADIX; ++i) line.write(own.seat.member, more + i * Own::COUNT, x[i]);
        });
    } else {
        Butterflies<STAGE + 1> next;
        trade<0>(own, next);
        if constexpr (IN_PARTS) trade<1>(own, next);
        run_from(transform, next);
    }
}

extern "C" __global__ void __launch_bounds__(THREADS, RESIDENT) fft(const __grid_constant__ Transform transform) {
    using First = Butterflies<0>;
    First first;
    const Line line(transform, first.seat.line);
    if (STAGES == 1 && !line.exists) return;
    first.each([&](int more, Number* x) {
#pragma unroll
        for (int i = 0; i < First::RADIX; ++i) x[i] = line.read(first.seat.member, more + i * First::COUNT);
    });
    run_from(transform, first);
}
