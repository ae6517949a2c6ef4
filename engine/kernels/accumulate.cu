// A scatter that adds, or keeps the least or the greatest, with atomics. Where many elements share
// a small result, each block first collects its own in bins in shared memory.
#include "bits.cuh"
#include "ids.cuh"
#include "walk.cuh"

// In the order of `Scatter` in src/index/scatter.rs.
enum class Scatter : u32 { Set, Add, Min, Max };

// As there.
constexpr u32 MOST_BINS = 2048;

struct Accumulation {
    Walk<3> walk;  // the source, the ids and the result
    u32 per_block;
    u32 bins;      // the result's length, or 0 to go straight to it
    Scatter op;
};

template <class T> using Signed = cuda::std::make_signed_t<Bits<T>>;

template <class T> DEVICE T identity(Scatter op) {
    T most = Limits<T>::max(), least = Limits<T>::min();
    if constexpr (is_float<T>) most = Limits<T>::infinity(), least = -most;
    return op == Scatter::Add ? 0 : op == Scatter::Min ? most : least;
}

// The NaN that no other bits displace in `keep_extreme`.
template <class T> DEVICE Bits<T> winning_nan(Scatter op) { return ~Bits<T>(0) >> (op == Scatter::Max); }

// Floats with a clear sign bit are ordered as signed integers are, and the others the opposite way
// to unsigned ones. That puts -0 below 0. Gives the earlier value.
template <class T> DEVICE T keep_extreme(Scatter op, T* target, T value) {
    if constexpr (is_float<T>) {
        Bits<T> bits = is_nan(value) ? winning_nan<T>(op) : same_bits<Bits<T>>(value);
        if (Signed<T>(bits) >= 0) return same_bits<T>(keep_extreme(op, reinterpret_cast<Signed<T>*>(target), Signed<T>(bits)));
        Scatter opposite = op == Scatter::Max ? Scatter::Min : Scatter::Max;
        return same_bits<T>(keep_extreme(opposite, reinterpret_cast<Bits<T>*>(target), bits));
    } else {
        return op == Scatter::Max ? atomicMax(target, value) : atomicMin(target, value);
    }
}

template <class T> DEVICE void apply(Scatter op, T* target, T value) {
    if (op == Scatter::Add) atomicAdd(reinterpret_cast<Wrapping<T>*>(target), Wrapping<T>(value));
    else keep_extreme(op, target, value);
}

// In global memory an f32 atomic flushes subnormals. Beside an addend of 2^-100 they count for
// nothing, and cannot come out either, so only smaller ones need this.
DEVICE void add_tiny(f32* target, f32 value) {
    u32 expected, found = 0;
    do {
        expected = found;
        found = atomicCAS(reinterpret_cast<u32*>(target), expected, __float_as_uint(__uint_as_float(expected) + value));
    } while (found != expected);
}

template <class T> DEVICE void apply_to_result(Scatter op, T* target, T value) {
    if constexpr (is_float<T>) {
        if (op != Scatter::Add) {
            // The result may start with any NaN. One that was displaced is put back as the winning one.
            bool was_nan = is_nan(keep_extreme(op, target, value));
            if (op == Scatter::Min) atomicMax(reinterpret_cast<Bits<T>*>(target), was_nan ? winning_nan<T>(op) : 0);
            else atomicMax(reinterpret_cast<Signed<T>*>(target), was_nan ? Signed<T>(winning_nan<T>(op)) : Limits<Signed<T>>::min());
            return;
        }
    }
    if constexpr (is_same<T, f32>) {
        if (fabs(value) < 0x1p-100f) return add_tiny(target, value);
    }
    apply(op, target, value);
}

template <class T> DEVICE void accumulate(const Accumulation& plan, T* out, const T* source, const Ids& ids) {
    __shared__ T bins[MOST_BINS];
    T nothing = identity<T>(plan.op);
    auto each = [](u32 count, auto f) {
#pragma unroll 1
        for (u32 k = threadIdx.x; k < count; k += blockDim.x) f(k);
    };
    auto to_result = [&](i64 at, T value) {
        if (value != nothing) apply_to_result(plan.op, out + at, value);
    };
    each(plan.bins, [&](u32 bin) { bins[bin] = nothing; });
    __syncthreads();

    u64 first = u64(blockIdx.x) * plan.per_block;
    each(minimum<u64>(plan.per_block, plan.walk.count - first), [&](u32 k) {
        Place<3> place = plan.walk.locate(first + k);
        if (!ids.follow(place.offsets[1], place.offsets[2])) return;
        if (plan.bins) apply(plan.op, bins + place.offsets[2], source[place.offsets[0]]);
        else to_result(place.offsets[2], source[place.offsets[0]]);
    });
    __syncthreads();
    each(plan.bins, [&](u32 bin) { to_result(bin, bins[bin]); });
}

#define ACCUMULATE(T) \
    KERNEL accumulate_##T(const __grid_constant__ Accumulation plan, T* out, const T* source, const Ids ids) { \
        accumulate(plan, out, source, ids); \
    }
ACCUMULATE(i32) ACCUMULATE(u32) ACCUMULATE(i64) ACCUMULATE(u64) ACCUMULATE(f32) ACCUMULATE(f64)
