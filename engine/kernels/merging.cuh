// What the two kernels of a stable merge sort share.
#pragma once

#include "walk.cuh"

// As in src/lanes/sort.rs.
struct Sorting {
    Walk<2> walk;   // the result and the source, with the sorted axis innermost
    u64 length;     // of a lane
    i64 steps[2];
    u64 run;        // a power of two: the length of the sorted runs that a tile makes, or a merge takes
    u64 sign;       // the sign bit, or 0 for an unsigned type
    u64 infinity;   // its bits, or 0 for an integer type
    void* values;   // null if only the positions are wanted
    i64* positions; // null if only the values are
    const i64* earlier_positions;

    // An unsigned integer in the element's order. NaNs are equal and last, and -0 equals 0.
    template <class T> DEVICE Wrapping<T> key(T bits) const {
        using Key = Wrapping<T>;
        Key magnitude = bits & ~Key(sign);
        Key of_float = (bits & Key(sign) ? Key(sign) - magnitude : Key(sign) + magnitude) | -Key(magnitude > Key(infinity));
        return sizeof(T) > 1 && infinity ? of_float : bits ^ Key(sign);
    }
};

// Neighbouring sorted runs, the last of which may be short, are merged in pairs. This calls
// `emit(to, from)` for the places from `to` up to `end` of the result. Ties go to the left run.
template <class Index, class KeyAt, class Emit>
DEVICE void merge_runs(Index to, Index end, Index length, Index run, KeyAt key_at, Emit emit) {
#pragma unroll 1
    do {
        Index start = to & ~(2 * run - 1), middle = minimum(start + run, length), stop = minimum(middle + run, length);
        // How many of the places before `to` the left run fills is found by bisection.
        Index done = to - start, low = done - minimum(done, stop - middle), high = minimum(done, middle - start);
#pragma unroll 1
        while (low < high) {
            Index guess = (low + high) / 2;
            bool is_taken = key_at(start + guess) <= key_at(middle + done - 1 - guess);
            low = is_taken ? guess + 1 : low, high = is_taken ? high : guess;
        }
        Index left = start + low, right = middle + done - low;
        auto head = [&](Index at) { return key_at(minimum(at, stop - 1)); };
        auto left_key = head(left), right_key = head(right);
#pragma unroll 1
        do {
            bool takes_left = right == stop | (left < middle & left_key <= right_key);
            Index from = takes_left ? left : right;
            emit(to, from);
            auto next = head(from + 1);
            left += takes_left, right += !takes_left;
            left_key = takes_left ? next : left_key, right_key = takes_left ? right_key : next;
        } while (++to < minimum(end, stop));
    } while (to < end);
}
