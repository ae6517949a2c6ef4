// Both `take` and `gather`: each pack of the result comes from the source, moved along one axis
// by an id. The host makes packs longer than one element only where they share their id.
#include "ids.cuh"
#include "pack.cuh"

template <class T> DEVICE void gather(const Packs<3>& packs, T* out, const T* x, const Ids& ids) {
    Run runs[3];
    if (!packs.claim(runs) || !ids.follow(runs[2].offset, runs[1].offset)) return;
    Pack<T>::load(x, runs[1]).store(out, runs[0]);
}

#define GATHER(T) \
    KERNEL gather_##T(const __grid_constant__ Packs<3> packs, T* out, const T* x, const Ids ids) { \
        gather(packs, out, x, ids); \
    }
FOR_EACH_WIDTH(GATHER)
