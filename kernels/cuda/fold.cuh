// What the kernels of a reduction share. Each gives the total of every leaf of one level.
//
// Defined before this: FOLD; the expression `terms` if it is the first level, and else Term, the type of its values;
// the expression `finish` if it is the last; and FIRST_LEVEL and LAST_LEVEL.
#pragma once

#include "order.cuh"

#if FIRST_LEVEL
using namespace terms;
using Rule = RuleFor<FOLD, Value>;

INLINE Value term_at(const Arguments& arguments, Offset row, Offset column) {
    return compute(arguments, load_inputs<1>(arguments, locate(arguments, row, column)), 0);
}
#else
using Rule = RuleFor<FOLD, Term>::Merge;
#endif
using Lane = Rule::Lane;
using Total = Rule::Total;

// The kernel's own words. The totals of a row's leaves lie side by side, and some kernels have more words after these.
enum { TOTALS, ROW_COUNT, COLUMN_COUNT, LEAVES, OWN_WORDS };

template <class R = Rule> INLINE void put(const Arguments& arguments, u64 row, u64 leaf, const Total& total) {
#if LAST_LEVEL
    const auto position = finish::locate(arguments, row);
    if constexpr (FOLD == Fold::MOMENTS && is_same<R, Rule>) {
        *finish::Destination::at<Total>(arguments, position) = total;
    } else {
        const auto value = finish::compute(arguments, finish::load_inputs<1>(arguments, position), 0, {R::result(total)});
        store(finish::Destination::at<finish::Value>(arguments, position), Pack<finish::Value, 1>{value});
    }
#else
    reinterpret_cast<Total*>(arguments[TOTALS])[row * arguments[LEAVES] + leaf] = total;
#endif
}

// Some rows within one leaf. Tiles of one leaf run together, so that they share what all rows read.
struct Tile {
    u32 leaf;
    u64 first_row;
    int rows, columns;

    INLINE Tile(const Arguments& arguments, u32 number, int full_rows) {
        const u32 tiles = (arguments[ROW_COUNT] - 1) / full_rows + 1;
        leaf = LAST_LEVEL ? 0 : number / tiles;
        first_row = u64(number - leaf * tiles) * full_rows;
        rows = int(min(arguments[ROW_COUNT] - first_row, u64(full_rows)));
        columns = int(min(arguments[COLUMN_COUNT] - start(), u64(LEAF)));
    }

    INLINE u64 start() const { return u64(leaf) * LEAF; }

    INLINE void close(const Arguments& arguments, int row, const Lane& lane, f64 shift) const {
        if (row < rows) put(arguments, first_row + row, leaf, Rule::close(lane, start(), columns, shift));
    }
};
