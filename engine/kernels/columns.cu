// One pass of a reduction whose results are neighbours in the source. A thread folds one part of
// a whole pack of results, so it needs no shuffles. blockIdx.y numbers the parts.
#include "fold.cuh"

// src/reduce/plan.rs fills this. Every pack is whole and aligned.
struct Columns {
    Walk<2> kept;     // over packs: the source and the result
    Walk<1> reduced;
    u64 rows_per_part;  // below 2^32 for argmax
    i64 result_step;  // between the results of a pack
    u64 results;
};

template <class T> DEVICE void columns(const Columns& plan, const Task& task, const T* x) {
    using X = Accumulator<T>;
    constexpr int V = PACK_LENGTH<T>;
    if (thread_number() >= plan.kept.count) return;
    Place<2> place = plan.kept.locate(thread_number());
    auto each = [](auto f) {
#pragma unroll
        for (int k = 0; k < V; ++k) f(k);
    };
    auto result = [&](int k) { return place.offsets[1] + k * plan.result_step; };
    Pack<X, V> folded;
    folded.fill(identity<X>(task.op));
    X(&values)[V] = folded.elements, centres[V] = {};
    u32 best[V] = {};  // for argmax, counted from the part's first row
    if (is_float<T> && task.centres) each([&](int k) { centres[k] = static_cast<const X*>(task.centres)[result(k)]; });

    const Axis<1>& row = plan.reduced.axes[0];
    u64 begin = blockIdx.y * plan.rows_per_part, end = minimum(begin + plan.rows_per_part, plan.reduced.count);
#pragma unroll 1
    for (u64 start = begin; start < end; start += BATCH) {
        u32 wanted = minimum<u64>(BATCH, end - start);
        uint4 batch[BATCH] = {};
        bool is_loaded = false;
#pragma unroll 1
        for (u32 j = 0; j < wanted; ++j) {
            if (!is_loaded) {
                Place<1> at = plan.reduced.locate(start + j);
                const T* from = x + place.offsets[0] + at.offsets[0];
                is_loaded = wanted - j == BATCH & at.innermost + BATCH <= row.length;
                batch[0] = *reinterpret_cast<const uint4*>(from);
                if (is_loaded) {
#pragma unroll
                    for (int b = 1; b < BATCH; ++b) batch[b] = *reinterpret_cast<const uint4*>(from + b * row.strides[0]);
                }
            }
            Pack<T> pack = unpack<T>(batch[0], task.toggle);
            auto in = [&](int k) { return X(pack.elements[k]); };
            auto challenge = [&](int k) {
                bool wins = beats(in(k), values[k]);
                values[k] = wins ? in(k) : values[k], best[k] = wins ? u32(start - begin) + j : best[k];
            };
            if (task.op == Fold::Sum) each([&](int k) { values[k] += in(k); });
            else if (task.op == Fold::Max) each([&](int k) { values[k] = maximum(values[k], in(k)); });
            else if (task.op == Fold::ArgMax) each(challenge);
            else if (!is_float<T> || task.op == Fold::Product) each([&](int k) { values[k] *= in(k); });
            else each([&](int k) { values[k] += (in(k) - centres[k]) * (in(k) - centres[k]); });
#pragma unroll
            for (int b = 1; b < BATCH; ++b) batch[b - 1] = batch[b];
        }
    }

    i64 part = blockIdx.y * plan.results;
    bool are_neighbours = plan.result_step == 1;
    if (are_neighbours & task.values != nullptr) write_results<T>(task, part + result(0), folded);
    if (are_neighbours & !task.positions) return;
#pragma unroll 1
    for (int k = 0; k < V; ++k) {
        if (!are_neighbours & task.values != nullptr) write_results<T>(task, part + result(k), Pack<X, 1>{values[0]});
        if (task.positions) {
            i64 position = begin + best[0];
            write_position<T>(task, part + result(k), position, place.offsets[0] + k + position * row.strides[0]);
        }
#pragma unroll
        for (int later = 1; later < V; ++later) values[later - 1] = values[later], best[later - 1] = best[later];
    }
}

#define COLUMNS(T) \
    KERNEL columns_##T(const __grid_constant__ Columns plan, const Task task, const T* x) { \
        columns(plan, task, x); \
    }
FOR_EACH_FOLDED(COLUMNS)
