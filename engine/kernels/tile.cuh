// The loop of every tiled product. A block stages a slice of both operands in shared memory, and
// each thread adds it to the sums of a few rows and columns, which stay in registers.
//
// An operand is a function from a line (a row of the left, a column of the right) and a depth to a
// value. The compiler moves whatever depends only on the line out of the loop.
#pragma once

#include "divisor.cuh"

// As in src/layers/tiling.rs. A block has SLICE / PASSES threads for each line that it stages.
constexpr u32 TILE = 64, SLICE = 16, PASSES = 4;

// `Tiling` in src/layers/tiling.rs.
struct Tiling {
    u64 rows, columns, depth;
    Divisor down, across;  // the tiles in one product
    // Whether an operand's neighbours in memory lie along the depth, and not from line to line.
    u32 left_runs_deep, right_runs_deep;
};

template <class X, int N> struct alignas(16) Vector {
    X at[N];
};

// The spare vector spreads the values of a line over the banks.
template <class X, int N> using Staged = Vector<X, N>[SLICE][TILE / N + 1];

// One thread's part in staging an operand: one depth of PASSES lines.
template <class X> struct Stager {
    u32 k, line;
    X values[PASSES];

    static DEVICE u32 lines_per_pass() { return blockDim.x / SLICE; }

    DEVICE explicit Stager(bool runs_deep) {
        u32 inner = runs_deep ? SLICE : lines_per_pass();
        u32 fast = threadIdx.x % inner, slow = threadIdx.x / inner;
        k = runs_deep ? fast : slow;
        line = runs_deep ? slow : fast;
    }

    // Past an edge it repeats the last line or depth, which no stored sum uses. So no load waits
    // behind a test.
    template <class Read> DEVICE void fetch(Read read, u64 first_line, u32 lines, u64 first_k, u32 depth) {
#pragma unroll
        for (u32 pass = 0; pass < PASSES; ++pass) {
            u32 own = minimum(line + pass * lines_per_pass(), lines - 1);
            values[pass] = read(first_line + own, first_k + minimum(k, depth - 1));
        }
    }

    template <int N> DEVICE void put(Staged<X, N>& staged) const {
#pragma unroll
        for (u32 pass = 0; pass < PASSES; ++pass) {
            u32 own = line + pass * lines_per_pass();
            staged[k][own / N].at[own % N] = values[pass];
        }
    }
};

// A block's tile, and the ROWS x COLUMNS part of it that this thread sums.
template <int ROWS, int COLUMNS> struct Tile {
    u64 batch, first_row, first_column;
    u32 rows, columns;
    u32 part_row, part_column;  // counted in parts

    DEVICE explicit Tile(const Tiling& tiling) {
        batch = blockIdx.x;
        first_column = tiling.across.take(batch) * TILE;
        first_row = tiling.down.take(batch) * TILE;
        rows = minimum<u64>(TILE, tiling.rows - first_row);
        columns = minimum<u64>(TILE, tiling.columns - first_column);
        // The parts of a narrow tile go to the first threads, so that whole warps can rest.
        u32 parts_across = (columns + COLUMNS - 1) / COLUMNS;
        part_row = threadIdx.x / parts_across;
        part_column = threadIdx.x % parts_across;
    }

    DEVICE u64 row() const { return first_row + part_row * ROWS; }
    DEVICE u64 column() const { return first_column + part_column * COLUMNS; }

    // How much of the part is inside the product. A thread with no part has 0 rows or less.
    DEVICE int own_rows() const { return int(rows) - int(part_row * ROWS); }
    DEVICE int own_columns() const {
        int own = minimum<u32>(COLUMNS, columns - part_column * COLUMNS);
        __builtin_assume(own >= 1);
        return own;
    }

    // Calls `add` with the part's left and right values at each depth, in order.
    template <class Left, class Right, class Add>
    DEVICE void multiply(const Tiling& tiling, Left read_left, Right read_right, Add add) const {
        using L = decltype(read_left(0, 0));
        using R = decltype(read_right(0, 0));
        __shared__ Staged<L, ROWS> lefts;
        __shared__ Staged<R, COLUMNS> rights;
        Stager<L> left(tiling.left_runs_deep);
        Stager<R> right(tiling.right_runs_deep);
#pragma unroll 1
        for (u64 first_k = 0; first_k < tiling.depth; first_k += SLICE) {
            u32 depth = minimum<u64>(SLICE, tiling.depth - first_k);
            // The loads start while slower warps still work on the slice before.
            left.fetch(read_left, first_row, rows, first_k, depth);
            right.fetch(read_right, first_column, columns, first_k, depth);
            __syncthreads();
            left.put(lefts);
            right.put(rights);
            __syncthreads();
            u32 own_depth = own_rows() > 0 ? depth : 0;
#pragma unroll 1
            for (u32 k = 0; k < own_depth; ++k) add(lefts[k][part_row], rights[k][part_column]);
        }
    }
};
