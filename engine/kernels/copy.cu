#include "pack.cuh"

template <class T> DEVICE void copy(const Packs<2>& packs, T* out, const T* x) {
    Run runs[2];
    if (!packs.claim(runs)) return;
    Pack<T>::load(x, runs[1]).store(out, runs[0]);
}

#define COPY(T) \
    KERNEL copy_##T(const __grid_constant__ Packs<2> packs, T* out, const T* x) { \
        copy(packs, out, x); \
    }
FOR_EACH_WIDTH(COPY)
