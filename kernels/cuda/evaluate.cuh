// What a generated expression needs to find its inputs at a position. Each has a namespace, and includes this there.
//
// Defined before this: Index and Offset (32 or 64 bits), RANK, KEPT, PACK_AXIS and FIRST_WORD. That word is the
// number of positions, and three for each axis but the first follow it.
// Generated after it: Value, Inputs<N>, load_inputs<N>, Totals and compute. Loading is apart from computing so that
// a kernel can have several loads in flight before it uses the first.

INLINE Index count_positions(const Arguments& arguments) { return Index(arguments[FIRST_WORD]); }

struct Position {
    Offset coordinates[RANK];
    // Steps further along the last axis. Kept apart, a constant one becomes a part of the load's instruction.
    int ahead = 0;
};

// Finds the coordinates from FIRST to below END.
template <int FIRST, int END> INLINE void spread(const Arguments& arguments, Position& position, Offset index) {
#pragma unroll
    for (int axis = END - 1; axis > FIRST; --axis) {
        const int word = FIRST_WORD + 1 + 3 * (axis - 1);
        const Index length = arguments[word], quotient = divide(Index(index), arguments[word + 1], arguments[word + 2]);
        position.coordinates[axis] = Index(index) - quotient * length;
        index = quotient;
    }
    if constexpr (FIRST < END) position.coordinates[FIRST] = index;
}

INLINE Position locate(const Arguments& arguments, Offset index) {
    Position position;
    spread<0, RANK>(arguments, position, index);
    return position;
}

// A row counts over the first KEPT axes, and a column over the others.
INLINE Position locate(const Arguments& arguments, Offset row, Offset column, int ahead = 0) {
    Position position;
    position.ahead = RANK - KEPT == 1 ? ahead : 0;
    spread<0, KEPT>(arguments, position, row);
    spread<KEPT, RANK>(arguments, position, column + (ahead - position.ahead));
    return position;
}

// ADDRESS and STRIDES are words. IDLE has a bit for each axis whose stride is 0. Operands that have the same strides
// share their words, and so the work of finding an offset.
template <int ADDRESS, int STRIDES, u64 IDLE, Access ACCESS> struct Operand {
    static INLINE Offset stride(const Arguments& arguments, int axis) {
        if (IDLE >> axis & 1) return 0;
        return axis == PACK_AXIS && ACCESS == Access::DENSE ? 1 : Offset(arguments[STRIDES + axis]);
    }

    static INLINE Offset offset(const Arguments& arguments, const Position& position) {
        Offset offset = 0;
#pragma unroll
        for (int axis = 0; axis < RANK; ++axis) offset += position.coordinates[axis] * stride(arguments, axis);
        return offset;
    }

    template <class T> static INLINE T* at(const Arguments& arguments, const Position& position) {
        return reinterpret_cast<T*>(arguments[ADDRESS]) + offset(arguments, position) + position.ahead * stride(arguments, RANK - 1);
    }

    // The address is found outside the condition, so that neighbouring loads share that work.
    template <class T, int N, Reuse REUSE>
    static INLINE Pack<T, N> fetch(const Arguments& arguments, const Position& position, bool is_inside) {
        const T* first = at<const T>(arguments, position);
        if (!is_inside) return {};
        if constexpr (ACCESS == Access::DENSE) {
            return load<N, REUSE>(first);
        } else {
            Pack<T, N> pack;
#pragma unroll
            for (int i = 0; i < N; ++i) pack.at[i] = load<1, REUSE>(first + i * stride(arguments, PACK_AXIS)).at[0];
            return pack;
        }
    }

    // Offsets as values, at no cost in memory.
    template <int N> static INLINE Pack<i64, N> count(const Arguments& arguments, const Position& position, bool) {
        const Offset first = offset(arguments, position) + position.ahead * stride(arguments, RANK - 1);
        Pack<i64, N> pack;
#pragma unroll
        for (int i = 0; i < N; ++i) pack.at[i] = first + i * stride(arguments, PACK_AXIS);
        return pack;
    }
};

// An operand that is so many steps from Base along the last three axes. Its rows are contiguous, and its packs run
// across them. The compiler can then tell which loads of two such operands are the same.
template <class Base, int PLANES, int ROWS, int COLUMNS> struct Shifted {
    template <class T, int N, Reuse REUSE>
    static INLINE Pack<T, N> fetch(const Arguments& arguments, const Position& position, bool) {
        Pack<T, N> pack;
#pragma unroll
        for (int i = 0; i < N; ++i) {
            Offset shift = (ROWS + i) * Base::stride(arguments, RANK - 2);
            if constexpr (PLANES != 0) shift += PLANES * Base::stride(arguments, RANK - 3);
            pack.at[i] = load<1, REUSE>(Base::template at<const T>(arguments, position) + shift + COLUMNS).at[0];
        }
        return pack;
    }
};
