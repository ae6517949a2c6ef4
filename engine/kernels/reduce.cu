// One pass of a reduction. A team of 1 to 32 neighbouring lanes folds one part of one result, and
// joins its lanes with shuffles. blockIdx.y numbers the parts, which a further pass folds in turn.
#include "fold.cuh"

// src/reduce/plan.rs fills this.
struct Teams {
    Walk<2> kept;      // the source and the result
    Packs<2> reduced;  // the source, and the row-major position that argmax reports
    u64 packs_per_part;
    u32 team_shift;    // a team has 2^team_shift lanes
    u32 has_heads;     // rows start with a short pack, so that the others are aligned
};

template <class X> struct Partial {
    X value, centre = 0;
    // Zero is right from the start: it stays only if every element equals the identity.
    i64 position = 0;

    // Packs come in order of position, so the first of equal values stays. Elements past `count`
    // are the identity.
    template <class T, int V> DEVICE void add(Fold op, const Pack<T, V>& pack, i64 first, int count) {
        auto each = [&](auto f) {
#pragma unroll
            for (int k = 0; k < V; ++k) f(X(pack.elements[k]), k);
        };
        if (op == Fold::Sum) return each([&](X x, int) { value += x; });
        if (op == Fold::Max) return each([&](X x, int) { value = maximum(value, x); });
        if (op == Fold::Product) return each([&](X x, int) { value *= x; });
        if (is_float<X> && V > 1 && op == Fold::SquaredDeviations) {
            return each([&](X x, int k) {
                X deviation = k < count ? x - centre : 0;
                value += deviation * deviation;
            });
        }
        if constexpr (V > 1) {
            X top = value;
            each([&](X x, int) { top = maximum(top, x); });
            if (!beats(top, value)) return;
            int best = V;
            each([&](X x, int k) { best = minimum(best, x == top | is_nan(x) ? k : V); });
            value = top, position = first + best;
        }
    }

    DEVICE void join_lane(Fold op, u32 distance) {
        X other = __shfl_xor_sync(~0u, value, distance);
        if (op != Fold::ArgMax) return add(op == Fold::SquaredDeviations ? Fold::Sum : op, Pack<X, 1>{other}, 0, 1);
        i64 other_position = __shfl_xor_sync(~0u, position, distance);
        bool wins = beats(other, value) | (!beats(value, other) & other_position < position);
        value = wins ? other : value, position = wins ? other_position : position;
    }
};

template <class T>
DEVICE void fold_part(Partial<Accumulator<T>>& partial, const Teams& plan, const Task& task, const T* x, u32 lane) {
    constexpr int V = PACK_LENGTH<T>;
    const Packs<2>& packs = plan.reduced;
    T filler = toggled(T(partial.value), task.toggle);
    u32 team = 1u << plan.team_shift;
    u64 begin = blockIdx.y * plan.packs_per_part;
    u64 end = minimum(begin + plan.packs_per_part, packs.walk.count);
#pragma unroll 1
    for (u64 start = begin + lane; start < end; start += BATCH * team) {
        u32 wanted = minimum<u64>(BATCH, (end - start + team - 1) >> plan.team_shift);
        uint4 batch[BATCH] = {};
        bool is_loaded = false;
        i64 first = 0;
        int count = 0;
#pragma unroll 1
        for (u32 j = 0; j < wanted; ++j) {
            if (!is_loaded) {
                Place<2> place = packs.walk.locate(start + j * team);
                // With heads, every pack moves back to the boundary before it, and the first is cut short.
                int back = plan.has_heads ? u64(x + place.offsets[0]) % PACK_BYTES / sizeof(T) : 0;
                int room = V;
                if (place.innermost == 0) room -= back, back = 0;
                i64 left = packs.row_length - (place.innermost * V - back);
                Run run = {place.offsets[0] - back, packs.steps[0], int(minimum<i64>(room, left))};
                first = place.offsets[1] - back, count = run.count;
                is_loaded = wanted - j == BATCH & left >= ((BATCH - 1) * team + 1) * V &
                            Pack<T>::is_one_access(x + run.offset, run);
                if (is_loaded) {
#pragma unroll
                    for (int b = 0; b < BATCH; ++b) batch[b] = reinterpret_cast<const uint4*>(x + run.offset)[b * team];
                } else {
                    batch[0] = same_bits<uint4>(Pack<T>::load(x, run, filler));
                }
            }
            partial.add(task.op, unpack<T>(batch[0], task.toggle), first, count);
            first += team * V;
            // The batch moves up, since an index would put it in memory and unrolling would repeat `add`.
#pragma unroll
            for (int b = 1; b < BATCH; ++b) batch[b - 1] = batch[b];
        }
    }
}

template <class T> DEVICE void reduce(const Teams& plan, const Task& task, const T* x) {
    using X = Accumulator<T>;
    u32 team = 1u << plan.team_shift, lane = threadIdx.x & (team - 1);
    u64 number = thread_number() >> plan.team_shift;
    // Spare lanes stay for the shuffles, which name the whole warp.
    bool has_work = number < plan.kept.count;
    Partial<X> partial = {identity<X>(task.op)};
    Place<2> place = {};
    if (has_work) {
        place = plan.kept.locate(number);
        if (is_float<T> && task.centres) partial.centre = static_cast<const X*>(task.centres)[place.offsets[1]];
        fold_part(partial, plan, task, x + place.offsets[0], lane);
    }
#pragma unroll 1
    for (u32 distance = team / 2; distance > 0; distance /= 2) partial.join_lane(task.op, distance);
    if (!has_work | lane != 0) return;

    i64 at = place.offsets[1] * gridDim.y + blockIdx.y;
    // Parts that this kernel wrote are dense, and those of columns.cu go back there.
    if (task.positions) write_position<T>(task, at, partial.position, place.offsets[0] + partial.position);
    if (task.values) write_results<T>(task, at, Pack<X, 1>{partial.value});
}

#define REDUCE(T) \
    KERNEL reduce_##T(const __grid_constant__ Teams plan, const Task task, const T* x) { \
        reduce(plan, task, x); \
    }
FOR_EACH_FOLDED(REDUCE)
