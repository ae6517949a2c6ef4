// One pass of a reduction. A team of 1 to 32 neighbouring lanes folds one part of one result, and
// joins its lanes with shuffles. blockIdx.y numbers the parts, which a further pass folds in turn.
#include "pack.cuh"

// In the order of `Reduction` in src/reduce/mod.rs.
enum class Reduction : u32 { Sum, Mean, Min, Max, ArgMax };

// src/reduce/plan.rs fills this.
struct Plan {
    Walk<2> kept;      // the source and the result
    Packs<2> reduced;  // the source, and the row-major position that argmax reports
    u64 packs_per_part;
    u32 team_shift;    // a team has 2^team_shift lanes
    u32 has_heads;     // rows start with a short pack, so that the others are aligned
};

struct Results {
    void* values;                  // null for the last pass of an argmax
    i64* positions;                // null but for argmax
    const i64* earlier_positions;  // where the source's values came from, if from an earlier pass
    f64 divisor;                   // of a mean
};

template <class X> DEVICE X identity(Reduction op) {
    if (op == Reduction::Sum || op == Reduction::Mean) return 0;
    if constexpr (is_float<X>) return op == Reduction::Min ? Limits<X>::infinity() : -Limits<X>::infinity();
    else return op == Reduction::Min ? Limits<X>::max() : Limits<X>::min();
}

template <class X> DEVICE bool beats(X a, X b) { return a > b || (is_nan(a) && !is_nan(b)); }

template <class X> struct Fold {
    X value;
    // Zero is right from the start: it stays only if every element equals the identity.
    i64 position = 0;

    // Packs come in order of position, so the first of equal values stays.
    template <class T, int V> DEVICE void add(Reduction op, const Pack<T, V>& pack, i64 first) {
        auto each = [&](auto f) {
#pragma unroll
            for (int k = 0; k < V; ++k) f(X(pack.elements[k]), k);
        };
        switch (op) {
        case Reduction::Min: return each([&](X x, int) { value = minimum(value, x); });
        case Reduction::Max: return each([&](X x, int) { value = maximum(value, x); });
        case Reduction::ArgMax: {
            int best = -1;
            each([&](X x, int k) {
                if (beats(x, value)) value = x, best = k;
            });
            if (best >= 0) position = first + best;
            return;
        }
        default: return each([&](X x, int) { value = Wrapping<X>(value) + Wrapping<X>(x); });
        }
    }

    DEVICE void join_lane(Reduction op, u32 distance) {
        X other = __shfl_xor_sync(~0u, value, distance);
        if (op != Reduction::ArgMax) return add(op, Pack<X, 1>{other}, 0);
        i64 other_position = __shfl_xor_sync(~0u, position, distance);
        if (beats(other, value) || (!beats(value, other) && other_position < position))
            value = other, position = other_position;
    }
};

template <class T>
DEVICE void fold_part(Fold<Value<T>>& fold, const Plan& plan, const T* x, Reduction op, u32 lane) {
    constexpr int V = PACK_LENGTH<T>;
    const Packs<2>& packs = plan.reduced;
    T filler = T(fold.value);
    u64 begin = blockIdx.y * plan.packs_per_part;
    u64 end = minimum(begin + plan.packs_per_part, packs.walk.count);
#pragma unroll 1
    for (u64 number = begin + lane; number < end; number += 1u << plan.team_shift) {
        Place<2> place = packs.walk.locate(number);
        // With heads, every pack moves back to the boundary before it, and the first is cut short.
        int back = plan.has_heads ? u64(x + place.offsets[0]) % PACK_BYTES / sizeof(T) : 0;
        int room = V;
        if (place.innermost == 0) room -= back, back = 0;
        i64 left = packs.row_length - (place.innermost * V - back);
        Run run = {place.offsets[0] - back, packs.steps[0], int(minimum<i64>(room, left))};
        fold.add(op, Pack<T>::load(x, run, filler), place.offsets[1] - back);
    }
}

template <class T>
DEVICE void reduce(const Plan& plan, const Results& results, const T* x, Reduction op) {
    using X = Value<T>;
    u32 team = 1u << plan.team_shift, lane = threadIdx.x & (team - 1);
    u64 number = thread_number() >> plan.team_shift;
    // Spare lanes stay for the shuffles, which name the whole warp.
    bool has_work = number < plan.kept.count;
    Fold<X> fold = {identity<X>(op)};
    Place<2> place = {};
    if (has_work) {
        place = plan.kept.locate(number);
        fold_part(fold, plan, x + place.offsets[0], op, lane);
    }
#pragma unroll 1
    for (u32 distance = team / 2; distance > 0; distance /= 2) fold.join_lane(op, distance);
    if (!has_work || lane != 0) return;

    i64 at = place.offsets[1] * gridDim.y + blockIdx.y;
    if (results.positions) {
        const i64* earlier = results.earlier_positions;
        results.positions[at] = earlier ? earlier[place.offsets[0] + fold.position] : fold.position;
    }
    if (gridDim.y > 1) {
        static_cast<X*>(results.values)[at] = fold.value;
    } else if (results.values) {
        if constexpr (is_float<T>) {
            if (op == Reduction::Mean) fold.value = X(fold.value / results.divisor);
        }
        static_cast<T*>(results.values)[at] = T(fold.value);
    }
}

#define REDUCE(T) \
    KERNEL reduce_##T(const __grid_constant__ Plan plan, const Results results, const T* x, \
                      Reduction op) { \
        reduce(plan, results, x, op); \
    }
FOR_EACH_NUMBER(REDUCE)
