// Running sums along one axis. A team scans a pack for each member at a time, and carries the sum
// on. Where lanes are too few to fill the card, blockIdx.y numbers their parts: a first launch
// gives each part's total, and a second starts each part from the totals before it.
#include "lanes.cuh"

// As in src/lanes/scan.rs.
struct Parts {
    u64 length;
    void* totals;  // for each lane and part. The second launch finds their running sums there.
    u32 wants_totals;
};

template <class T> DEVICE void scan(const Lanes& lanes, T* out, const T* x, const Parts& parts) {
    using X = Wrapping<T>;
    constexpr int V = PACK_LENGTH<T>;
    Member<T> me(lanes, out, x);
    Value<T>* total = static_cast<Value<T>*>(parts.totals) + me.lane * gridDim.y + blockIdx.y;
    u64 begin = blockIdx.y * parts.length, end = minimum(begin + parts.length, lanes.length);

    X carried = 0;
    if (!parts.wants_totals & blockIdx.y > 0 & me.length > 0) carried = total[-1];
#pragma unroll 1
    for (u64 start = begin; start < end; start += me.team() * V) {
        u64 first = start + me.rank * V;
        Pack<X, V> sums;
        X sum = 0;
        each_element<X>(me.load(first, T()), [&](X value, int k) { sums.elements[k] = sum += value; });
        if (parts.wants_totals) {
            carried += sum;
            continue;
        }
        X before = carried;
        me.butterfly(sum, [&](X theirs, bool is_earlier) { sum += theirs, before += is_earlier ? theirs : 0; });
        carried += sum;
        me.store(first, map<T>([&](X own) { return before + own; }, sums));
    }
    if (parts.wants_totals) {
        carried = me.team_sum(carried);
        if (me.rank == 0 & me.length > 0) *total = carried;
    }
}

#define SCAN(T) \
    KERNEL __launch_bounds__(MOST_THREADS) \
        scan_##T(const __grid_constant__ Lanes lanes, T* out, const T* x, const Parts parts) { \
        scan(lanes, out, x, parts); \
    }
FOR_EACH_WIDTH(SCAN)
FOR_EACH_FLOAT(SCAN)
