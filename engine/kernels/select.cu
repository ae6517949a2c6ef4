#include "sweep.cuh"

template <class T>
DEVICE void select(const Sweep<4>& sweep, T* out, const u8* condition, const T* a, const T* b) {
    Run runs[4];
    if (!sweep.claim(runs)) return;
    auto conditions = Pack<u8, PACK_LENGTH<T>>::load(condition, runs[1]);
    auto choose = [](u8 first, T x, T y) { return first ? x : y; };
    map<T>(choose, conditions, Pack<T>::load(a, runs[2]), Pack<T>::load(b, runs[3]))
        .store(out, runs[0]);
}

#define SELECT(T) \
    KERNEL select_##T(const __grid_constant__ Sweep<4> sweep, T* out, const u8* condition, \
                      const T* a, const T* b) { \
        select(sweep, out, condition, a, b); \
    }
FOR_EACH_WIDTH(SELECT)
