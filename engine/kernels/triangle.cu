// Keeps the elements on one side of a diagonal. The sweep's third operand is no array: its offset
// numbers the diagonals.
#include "sweep.cuh"

template <class T> DEVICE void triangle(const Sweep<3>& sweep, T* out, const T* x, i64 first_kept) {
    Run runs[3];
    if (!sweep.claim(runs)) return;
    Pack<T> pack = Pack<T>::load(x, runs[1]);
    i64 diagonal = runs[2].offset;
#pragma unroll
    for (int k = 0; k < PACK_LENGTH<T>; ++k) {
        pack.elements[k] = diagonal < first_kept ? 0 : pack.elements[k];
        diagonal += runs[2].step_after(k);
    }
    pack.store(out, runs[0]);
}

#define TRIANGLE(T) \
    KERNEL triangle_##T(const __grid_constant__ Sweep<3> sweep, T* out, const T* x, i64 first_kept) { \
        triangle(sweep, out, x, first_kept); \
    }
FOR_EACH_WIDTH(TRIANGLE)
