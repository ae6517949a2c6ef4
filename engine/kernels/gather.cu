// Both `take` and `gather`: each pack of the result comes from the source, moved along one axis
// by an id. The host makes packs longer than one element only where they share their id.
#include "integers.cuh"
#include "pack.cuh"

struct Ids {
    const void* first;
    u64 limit;        // the length of the indexed axis
    i64 stride;       // and its stride in the source
    u32* any_invalid;
    DType dtype;

    // A negative id becomes 2^63 or more, which no limit reaches.
    DEVICE u64 operator[](i64 offset) const { return read_integer(first, dtype, offset); }
};

template <class T> DEVICE void gather(const Packs<3>& packs, T* out, const T* x, const Ids& ids) {
    Run runs[3];
    if (!packs.claim(runs)) return;
    u64 id = ids[runs[2].offset];
    if (id >= ids.limit) {
        atomicOr(ids.any_invalid, 1);
        return;
    }
    Pack<T>::load(x + i64(id) * ids.stride, runs[1]).store(out, runs[0]);
}

#define GATHER(T) \
    KERNEL gather_##T(const __grid_constant__ Packs<3> packs, T* out, const T* x, const Ids ids) { \
        gather(packs, out, x, ids); \
    }
FOR_EACH_WIDTH(GATHER)
