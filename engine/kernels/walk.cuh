// From a thread's number to an offset in each of N operands. src/walk.rs fills these structs.
#pragma once

#include "element.cuh"

constexpr int MAX_RANK = 8;

DEVICE u64 thread_number() { return u64(blockIdx.x) * blockDim.x + threadIdx.x; }

template <int N> struct Axis {
    u64 length;
    union {
        struct {
            u32 multiplier, shift;
        } narrow;
        u64 wide_multiplier;
    };
    i64 strides[N];

    // Exact below 2^31 and 2^63, where the sums cannot wrap.
    DEVICE u32 divide(u32 n) const { return (__umulhi(n, narrow.multiplier) + n) >> narrow.shift; }
    DEVICE u64 divide(u64 n) const { return (__umul64hi(n, wide_multiplier) + n) >> (64 - __clzll(length - 1)); }
};

template <int N> struct Place {
    u64 innermost;   // the coordinate on the innermost axis
    i64 offsets[N];  // in elements
};

template <int N> struct Walk {
    u64 count;
    u32 rank;  // at least 1
    u32 wide;  // zero only if the count and every offset fit in 31 bits
    Axis<N> axes[MAX_RANK];  // innermost first

    DEVICE Place<N> locate(u64 number) const {
        return wide ? locate_in<u64, i64>(number) : locate_in<u32, i32>(u32(number));
    }

    template <class Index, class Offset> DEVICE Place<N> locate_in(Index rest) const {
        Offset offsets[N] = {};
        auto take_coordinate = [&](const Axis<N>& axis) {
            Index outer = axis.divide(rest);
            Index coordinate = rest - outer * Index(axis.length);
            rest = outer;
            for (int n = 0; n < N; ++n) offsets[n] += Offset(coordinate) * Offset(axis.strides[n]);
            return coordinate;
        };
        Place<N> place = {};
        if constexpr (sizeof(Index) == 4) {
            // Most walks have one axis, and never enter the loop.
            place.innermost = take_coordinate(axes[0]);
#pragma unroll 1
            for (u32 a = 1; a < rank; ++a) take_coordinate(axes[a]);
        } else {
            u32 a = 0;
#pragma unroll 1
            do place.innermost |= take_coordinate(axes[a]) & -u64(a == 0);
            while (++a < rank);
        }
        for (int n = 0; n < N; ++n) place.offsets[n] = offsets[n];
        return place;
    }
};
