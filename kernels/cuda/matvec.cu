// Matrix-vector products. Each result is a row's dot product, by the kernels of rows.cuh.
//
// While a row has several leaves, the host runs this again on their results, with no vector.
#include "order.cuh"

using Total = Value;
using Result = Value;

struct Rule {
    static INLINE Total identity() { return Total{}; }
    static INLINE Total combine(Total a, Total b) { return op_add(a, b); }
    static INLINE Result finish(Total total, u64, u64) { return total; }

    static INLINE Total term(Stored element, Value factor, u64) {
        return HAS_VECTOR ? op_mul(cast<Value>(element), factor) : cast<Value>(element);
    }
};

#include "rows.cuh"

extern "C" __global__ void __launch_bounds__(THREADS) matvec(const Arguments arguments) { reduce_rows(arguments); }
