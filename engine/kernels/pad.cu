// Padding in one pass: each pack of the result works out where in the source it comes from.
#include "divisor.cuh"
#include "pack.cuh"

// In the order of `PadMode` in src/arrange/pad.rs.
enum class PadMode : u32 { Constant, Edge, Reflect };

struct PaddedAxis {
    Divisor padded;  // the result's length, which the innermost axis counts in packs
    Divisor period;  // of a reflection
    i64 before, length, stride;

    DEVICE bool holds(i64 position) const { return u64(position - before) < u64(length); }

    DEVICE i64 offset(i64 position, PadMode mode) const {
        i64 at = position - before, phase = period.split(at < 0 ? -at : at).remainder;
        i64 reflected = minimum<i64>(phase, period.value - phase), nearest = minimum(maximum(at, 0ll), length - 1);
        return (mode == PadMode::Reflect ? reflected : nearest) * stride;
    }
};

struct Padding {
    u64 packs, row_length;
    u32 rank;  // at least 1
    PadMode mode;
    PaddedAxis axes[MAX_RANK];  // innermost first
};

template <class T> DEVICE void pad(const Padding& plan, T* out, const T* x) {
    constexpr int V = PACK_LENGTH<T>;
    u64 rest = thread_number();
    if (rest >= plan.packs) return;
    const PaddedAxis& row = plan.axes[0];
    i64 first = row.padded.take(rest) * V;
    int count = minimum<u64>(V, plan.row_length - first);
    out += rest * plan.row_length + first;

    bool fills_zeros = plan.mode == PadMode::Constant, row_is_inside = true;
#pragma unroll 1
    for (u32 a = 1; a < plan.rank; ++a) {
        i64 position = plan.axes[a].padded.take(rest);
        x += plan.axes[a].offset(position, plan.mode);
        row_is_inside &= plan.axes[a].holds(position);
    }

    bool is_zeros = fills_zeros & (!row_is_inside | first + count <= row.before | first >= row.before + row.length);
    if (is_zeros | (row.holds(first) & row.holds(first + count - 1))) {
        Run from = {(first - row.before) * row.stride, row.stride, is_zeros ? 0 : count};
        Pack<T>::load(x, from).store(out, {0, 1, count});
        return;
    }
#pragma unroll 1
    for (int k = 0; k < count; ++k) {
        out[k] = fills_zeros & !row.holds(first + k) ? 0 : x[row.offset(first + k, plan.mode)];
    }
}

#define PAD(T) \
    KERNEL pad_##T(const __grid_constant__ Padding plan, T* out, const T* x) { pad(plan, out, x); }
FOR_EACH_WIDTH(PAD)
