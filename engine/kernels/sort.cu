// A block sorts a tile in shared memory: several short lanes, or a run of a long one. Each lane is
// padded to a whole number of runs, with keys that stay last.
#include "merging.cuh"

// As in src/lanes/sort.rs. An odd share puts a warp's stores in different banks.
constexpr u32 TILE = 1024, PER_THREAD = 5;

template <class T> DEVICE void sort(const Sorting& plan, const T* x) {
    using Key = Wrapping<T>;
    __shared__ Key keys[2][TILE];
    __shared__ u16 origins[2][TILE];
    u64 base = u64(blockIdx.x) * TILE;
    u32 slots = minimum<u64>(TILE, plan.walk.count - base);

#pragma unroll 1
    for (u32 slot = threadIdx.x; slot < slots; slot += blockDim.x) {
        Place<2> place = plan.walk.locate(base + slot);
        keys[0][slot] = place.innermost < plan.length ? plan.key(x[place.offsets[1]]) : ~Key(0);
        origins[0][slot] = slot;
    }
    __syncthreads();

    u32 side = 0, first = threadIdx.x * PER_THREAD;
#pragma unroll 1
    for (u32 run = 1; run < plan.run; run *= 2, side ^= 1) {
        auto emit = [&](u32 to, u32 from) {
            keys[side ^ 1][to] = keys[side][from], origins[side ^ 1][to] = origins[side][from];
        };
        if (first < slots) {
            merge_runs(first, minimum(first + PER_THREAD, slots), slots, run, [&](u32 at) { return keys[side][at]; }, emit);
        }
        __syncthreads();
    }

    // A key has lost a zero's sign and a NaN's bits, so the element is read again.
#pragma unroll 1
    for (u32 slot = threadIdx.x; slot < slots; slot += blockDim.x) {
        Place<2> place = plan.walk.locate(base + slot);
        if (place.innermost >= plan.length) continue;
        i64 moved = i64(origins[side][slot]) - slot;
        if (plan.values) static_cast<T*>(plan.values)[place.offsets[0]] = x[place.offsets[1] + moved * plan.steps[1]];
        if (plan.positions) plan.positions[place.offsets[0]] = place.innermost + moved;
    }
}

#define SORT(T) \
    KERNEL sort_##T(const __grid_constant__ Sorting plan, const T* x) { sort(plan, x); }
FOR_EACH_WIDTH(SORT)
