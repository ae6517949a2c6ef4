// A copy whose source is dense along another axis than its result. A block turns one tile round
// in shared memory, so that both its reads and its writes are coalesced.
#include "walk.cuh"

// As in src/copy/tiles.rs. A tile's sides are powers of two, from 4 up.
constexpr u32 TILE_SHIFT = 12, TILE = 1 << TILE_SHIFT, THREADS = 256, PER_THREAD = TILE / THREADS;

// The result is dense from column to column, and the source from row to row.
struct Tiles {
    Walk<3> walk;  // over tiles: the result, the source, and the tile's first row
    u64 rows, columns;
    i64 out_row_stride, x_column_stride;
    u32 row_shift;  // a tile has 2^row_shift rows
    u32 pitch;      // of its rows in shared memory, which puts a column's elements in different banks
};

// One side's view of a tile: lines of 2^shift dense elements.
struct Lines {
    u32 shift, length, count;
    i64 stride;

    // Calls `f(k, line, along, offset, is_inside)` for this thread's elements. Its own share of
    // each sum is worked out once, and the other is the same for the whole block.
    template <class F> DEVICE void each(F f) const {
        u32 mask = (1u << shift) - 1, own_line = threadIdx.x >> shift, own_along = threadIdx.x & mask;
        i64 own_offset = own_line * stride + own_along;
#pragma unroll
        for (u32 k = 0; k < PER_THREAD; ++k) {
            u32 line = k * THREADS >> shift, along = k * THREADS & mask;
            bool is_inside = own_line + line < count & own_along + along < length;
            f(k, own_line + line, own_along + along, own_offset + (line * stride + along), is_inside);
        }
    }
};

template <class T> DEVICE void transpose(const Tiles& tiles, T* out, const T* x) {
    __shared__ T tile[TILE + TILE / 4];
    Place<3> place = tiles.walk.locate(blockIdx.x);
    u32 column_shift = TILE_SHIFT - tiles.row_shift;
    u32 rows = minimum<u64>(1u << tiles.row_shift, tiles.rows - place.offsets[2]);
    u32 columns = minimum<u64>(1u << column_shift, tiles.columns - (place.innermost << column_shift));
    out += place.offsets[0], x += place.offsets[1];

    // Every load starts before the first is waited for.
    T loaded[PER_THREAD] = {};
    Lines source = {tiles.row_shift, rows, columns, tiles.x_column_stride};
    source.each([&](u32 k, u32, u32, i64 offset, bool is_inside) {
        if (is_inside) loaded[k] = x[offset];
    });
    source.each([&](u32 k, u32 column, u32 row, i64, bool) { tile[row * tiles.pitch + column] = loaded[k]; });
    __syncthreads();

    Lines result = {column_shift, columns, rows, tiles.out_row_stride};
    result.each([&](u32 k, u32 row, u32 column, i64, bool) { loaded[k] = tile[row * tiles.pitch + column]; });
    result.each([&](u32 k, u32, u32, i64 offset, bool is_inside) {
        if (is_inside) out[offset] = loaded[k];
    });
}

#define TRANSPOSE(T) \
    KERNEL __launch_bounds__(THREADS) \
        transpose_##T(const __grid_constant__ Tiles tiles, T* out, const T* x) { \
        transpose(tiles, out, x); \
    }
FOR_EACH_WIDTH(TRANSPOSE)
