// A copy whose source is dense along another axis than its result. A block turns one tile round
// in shared memory, so that both its reads and its writes are coalesced.
#include "walk.cuh"

// As in src/copy.rs.
constexpr u32 TILE = 32, WARPS = 4;

// The result is dense from column to column, and the source from row to row.
struct Tiles {
    Walk<3> walk;  // over tiles: the result, the source, and the tile's first row
    u64 rows, columns;
    i64 out_row_stride, x_column_stride;
};

template <class T> DEVICE void transpose(const Tiles& tiles, T* out, const T* x) {
    // The spare column puts the elements of a column in different banks.
    __shared__ T tile[TILE][TILE + 1];
    Place<3> place = tiles.walk.locate(blockIdx.x);
    u32 rows = minimum<u64>(TILE, tiles.rows - place.offsets[2]);
    u32 columns = minimum<u64>(TILE, tiles.columns - place.innermost * TILE);
    u32 lane = threadIdx.x % TILE, warp = threadIdx.x / TILE;

    // Every load starts before the first is waited for.
    T loaded[TILE / WARPS] = {};
    x += place.offsets[1] + lane;
#pragma unroll
    for (u32 k = 0, column = warp; k < TILE / WARPS; ++k, column += WARPS)
        if (lane < rows && column < columns) loaded[k] = x[column * tiles.x_column_stride];
#pragma unroll
    for (u32 k = 0; k < TILE / WARPS; ++k) tile[warp + k * WARPS][lane] = loaded[k];
    __syncthreads();

    out += place.offsets[0] + lane;
#pragma unroll
    for (u32 k = 0, row = warp; k < TILE / WARPS; ++k, row += WARPS)
        if (lane < columns && row < rows) out[row * tiles.out_row_stride] = tile[lane][row];
}

#define TRANSPOSE(T) \
    KERNEL transpose_##T(const __grid_constant__ Tiles tiles, T* out, const T* x) { \
        transpose(tiles, out, x); \
    }
FOR_EACH_WIDTH(TRANSPOSE)
