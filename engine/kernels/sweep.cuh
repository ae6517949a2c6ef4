// How the threads of an elementwise kernel share its packs. src/sweep.rs fills the struct.
#pragma once

#include "pack.cuh"

// A block's packs when an operand is transposed: so many neighbours in each of so many rows.
constexpr u32 PATCH_PACKS = 8, PATCH_ROWS = 32;

template <int N> struct Sweep {
    Packs<N> packs;
    u32 patches;   // side by side in a band of rows, or 0 if a block's packs are consecutive
    u32 row_ends;  // a bit for each multiple of `row.length`, or 0 if packs stay inside a row
    Axis<N> row;   // with each operand's `Run::jump` for a stride

    // Finds this thread's pack in each operand, if it has one.
    DEVICE bool claim(Run (&runs)[N]) const {
        u64 number = thread_number();
        if (patches) {
            u64 across = packs.walk.axes[0].length, band = blockIdx.x / patches;
            u64 column = u64(blockIdx.x % patches) * PATCH_PACKS + threadIdx.x % PATCH_PACKS;
            if (column >= across) return false;
            number = (band * PATCH_ROWS + threadIdx.x / PATCH_PACKS) * across + column;
        }
        if (number >= packs.walk.count) return false;
        u64 first = packs.find(number, runs);
        __builtin_assume(runs[0].count > 0);
        if (row_ends) cross_rows(u32(first), runs);
        return true;
    }

    // `packs` takes the two innermost axes for one long row. This puts the ends of the rows back.
    DEVICE void cross_rows(u32 first, Run (&runs)[N]) const {
        u32 rows = row.divide(first), left = (rows + 1) * u32(row.length) - first;
        u32 count = runs[0].count;
        u32 breaks = row_ends << (minimum(left, count) - 1) & (1u << (count - 1)) - 1;
        for (int n = 0; n < N; ++n) {
            runs[n].offset += rows * row.strides[n];
            runs[n].jump = row.strides[n];
            runs[n].breaks = row.strides[n] ? breaks : 0;
        }
    }
};
