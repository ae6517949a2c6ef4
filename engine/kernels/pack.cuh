// A pack is a run of neighbours on the innermost axis, which one thread moves in one access if
// it can. Everything else (a row's last few elements, a stride, an odd address) goes one by one.
#pragma once

#include "walk.cuh"

constexpr int PACK_BYTES = 16;
template <class T> constexpr int PACK_LENGTH = PACK_BYTES / sizeof(T);

// Where one operand's part of a pack lies.
struct Run {
    i64 offset, step;
    int count;
    u32 breaks = 0;  // bit k says that a row ends with element k
    i64 jump = 0;    // which adds this to the step

    DEVICE i64 step_after(int k) const { return breaks >> k & 1 ? step + jump : step; }
};

// A walk whose innermost axis counts packs.
template <int N> struct Packs {
    Walk<N> walk;
    i64 steps[N];  // between the elements of a pack
    u64 row_length;
    u64 pack_length;

    // Finds this thread's pack in each operand, if it has one.
    DEVICE bool claim(Run (&runs)[N]) const {
        if (thread_number() >= walk.count) return false;
        find(thread_number(), runs);
        return true;
    }

    // Gives the position of the pack's first element in its row.
    DEVICE u64 find(u64 number, Run (&runs)[N]) const {
        Place<N> place = walk.locate(number);
        u64 first = place.innermost * pack_length;
        int count = int(minimum(pack_length, row_length - first));
        for (int n = 0; n < N; ++n) runs[n] = {place.offsets[n], steps[n], count};
        return first;
    }
};

template <class T, int V = PACK_LENGTH<T>> struct Pack {
    static constexpr int BYTES = sizeof(T) * V;
    using Word = Choose<BYTES >= 16, uint4, Choose<BYTES == 8, uint2, Choose<BYTES == 4, u32, u16>>>;
    struct Words {
        Word words[BYTES / sizeof(Word)];
    };

    T elements[V];

    static DEVICE bool is_one_access(const T* first, Run run) {
        return run.count == V & run.step == 1 & run.breaks == 0 & u64(first) % sizeof(Word) == 0;
    }

    // Unrolled, so that the elements stay in registers.
    template <class F> static DEVICE void each_position(Run run, F f) {
#pragma unroll
        for (int k = 0; k < V; ++k) {
            if (k >= run.count) return;
            f(k);
        }
    }

    DEVICE void fill(T x) {
#pragma unroll
        for (int k = 0; k < V; ++k) elements[k] = x;
    }

    // Elements past the run's end are `filler`.
    static DEVICE Pack load(const T* base, Run run, T filler = T()) {
        const T* from = base + run.offset;
        Pack pack;
        if (is_one_access(from, run)) {
            Words words = *reinterpret_cast<const Words*>(from);
            memcpy(&pack, &words, BYTES);
        } else if (run.count == V & run.step == 0 & run.breaks == 0) {
            pack.fill(*from);
        } else {
            pack.fill(filler);
            each_position(run, [&](int k) { pack.elements[k] = *from, from += run.step_after(k); });
        }
        return pack;
    }

    // A fresh result's rows are dense.
    DEVICE void store(T* base, Run run) const { store_strided(base, {run.offset, 1, run.count}); }

    DEVICE void store_strided(T* base, Run run) const {
        T* to = base + run.offset;
        if (is_one_access(to, run)) {
            Words words;
            memcpy(&words, this, BYTES);
            *reinterpret_cast<Words*>(to) = words;
        } else {
            each_position(run, [&](int k) { *to = elements[k], to += run.step_after(k); });
        }
    }
};

// Applies `f` to the values at each position of the packs.
template <class Out, int V, class F, class... In>
DEVICE Pack<Out, V> map(F f, const Pack<In, V>&... in) {
    Pack<Out, V> out;
#pragma unroll
    for (int k = 0; k < V; ++k) out.elements[k] = Out(f(Value<In>(in.elements[k])...));
    return out;
}
