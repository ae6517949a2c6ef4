// One pass over lanes that are longer than a tile of sort.cu: it merges their sorted runs in pairs.
// The source is dense along its lanes.
#include "merging.cuh"

// As in src/lanes/sort.rs. The walk's innermost axis counts these groups.
constexpr u64 PER_THREAD = 8;

template <class T> DEVICE void merge(const Sorting& plan, const T* x) {
    if (thread_number() >= plan.walk.count) return;
    Place<2> place = plan.walk.locate(thread_number());
    u64 first = place.innermost * PER_THREAD;
    i64 source = place.offsets[1] - first;
    auto emit = [&](u64 to, u64 from) {
        i64 at = place.offsets[0] + i64(to - first) * plan.steps[0];
        if (plan.values) static_cast<T*>(plan.values)[at] = x[source + from];
        if (plan.positions) plan.positions[at] = plan.earlier_positions[source + from];
    };
    auto key_at = [&](u64 at) { return plan.key(x[source + at]); };
    merge_runs(first, minimum(first + PER_THREAD, plan.length), plan.length, plan.run, key_at, emit);
}

#define MERGE(T) \
    KERNEL merge_##T(const __grid_constant__ Sorting plan, const T* x) { merge(plan, x); }
FOR_EACH_WIDTH(MERGE)
