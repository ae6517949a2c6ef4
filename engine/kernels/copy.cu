#include "sweep.cuh"

template <class T> DEVICE void copy(const Sweep<2>& sweep, T* out, const T* x) {
    Run runs[2];
    if (!sweep.claim(runs)) return;
    Pack<T>::load(x, runs[1]).store_strided(out, runs[0]);
}

#define COPY(T) \
    KERNEL copy_##T(const __grid_constant__ Sweep<2> sweep, T* out, const T* x) { \
        copy(sweep, out, x); \
    }
FOR_EACH_WIDTH(COPY)
