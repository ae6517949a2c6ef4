#include "sweep.cuh"

// A comparison is the set of outcomes for which it holds, as `Comparison` in src/elementwise.rs.
enum Outcome : u32 { BELOW = 1, SAME = 2, ABOVE = 4, UNORDERED = 8 };

template <class T>
DEVICE void compare(const Sweep<3>& sweep, u8* out, const T* a, const T* b, u32 outcomes) {
    Run runs[3];
    if (!sweep.claim(runs)) return;
    bool below = outcomes & BELOW, same = outcomes & SAME;
    bool above = outcomes & ABOVE, unordered = outcomes & UNORDERED;
    auto holds = [=](Value<T> x, Value<T> y) {
        return x < y ? u32(below) : x == y ? u32(same) : x > y ? u32(above) : u32(unordered);
    };
    map<u8>(holds, Pack<T>::load(a, runs[1]), Pack<T>::load(b, runs[2])).store(out, runs[0]);
}

#define COMPARE(T) \
    KERNEL compare_##T(const __grid_constant__ Sweep<3> sweep, u8* out, const T* a, const T* b, \
                       u32 outcomes) { \
        compare(sweep, out, a, b, outcomes); \
    }
FOR_EACH_NUMBER(COMPARE)
