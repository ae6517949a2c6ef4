// What the two kernels of a reduction share: its operations, and where the results go.
#pragma once

#include "bits.cuh"
#include "pack.cuh"

// In the order of `Fold` in src/reduce/pass.rs.
enum class Fold : u32 { Sum, Product, Max, ArgMax, SquaredDeviations };

// So many packs are loaded before the first is waited for.
constexpr int BATCH = 4;

struct Task {
    void* values;                  // null for the last pass of an argmax
    i64* positions;                // null but for argmax
    const i64* earlier_positions;  // where the source's values came from, if from an earlier pass
    const void* centres;           // null but for squared deviations: one for each result
    f64 divisor;                   // of a float result
    // Toggled in every 8 bytes that are read, and in what is written. That turns a minimum into a
    // maximum, and signed integers into unsigned ones.
    u64 toggle;
    Fold op;
    u32 stays_wide;  // a half type's results are f32
};

template <class T> DEVICE T toggled(T x, u64 toggle) {
    return same_bits<T>(Bits<T>(same_bits<Bits<T>>(x) ^ toggle));
}

template <class T> DEVICE Pack<T> unpack(uint4 word, u64 toggle) {
    u32 low = toggle, high = toggle >> 32;
    return same_bits<Pack<T>>(uint4{word.x ^ low, word.y ^ high, word.z ^ low, word.w ^ high});
}

// Integers accumulate in whole registers, and only their low bits are kept.
template <class T> using Accumulator = Wrapping<T>;

template <class X> DEVICE X identity(Fold op) {
    X least = is_float<X> ? -Limits<X>::infinity() : 0;
    return op == Fold::Product ? 1 : op == Fold::Max | op == Fold::ArgMax ? least : 0;
}

template <class X> DEVICE bool beats(X a, X b) { return a > b | (is_nan(a) & !is_nan(b)); }

// Writes V neighbouring results in one access. `at` is a multiple of V.
template <class T, int V> DEVICE void write_results(const Task& task, i64 at, Pack<Accumulator<T>, V> values) {
    using X = Accumulator<T>;
    auto write = [&](auto pack) {
        struct alignas(sizeof(pack) < PACK_BYTES ? sizeof(pack) : PACK_BYTES) Aligned {
            decltype(pack) contents;
        };
        static_cast<Aligned*>(task.values)[u64(at) / V] = {pack};
    };
    if constexpr (is_float<T>) {
        // The sign is the only bit that is toggled.
        values = map<X>([&](X x) { return task.toggle ? -x : x; }, values);
        if (task.divisor != 1) values = map<X>([&](X x) { return x / task.divisor; }, values);
        if (is_half<T> && task.stays_wide) write(values);
        else write(map<T>([](X x) { return x; }, values));
    } else {
        write(map<T>([&](X x) { return x ^ X(task.toggle); }, values));
    }
}

// `source` is the winner's offset in this pass's source, which is never of a half type after the first.
template <class T> DEVICE void write_position(const Task& task, i64 at, i64 position, i64 source) {
    task.positions[at] = !is_half<T> && task.earlier_positions ? task.earlier_positions[source] : position;
}

#define FOR_EACH_FOLDED(X) FOR_EACH_WIDTH(X) FOR_EACH_FLOAT(X)
