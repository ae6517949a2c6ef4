// Batches of matrix products of numbers, with a dense result, in two forms: tiles, and a dot
// product for each element where a matrix is too thin to fill a tile's parts.
//
// `Operands` has `left(offset, row, k)` and `right(offset, column, k)`.
#pragma once

#include "pack.cuh"
#include "tile.cuh"

// As in src/layers/product.rs.
constexpr int PART = 4;

struct Offsets {
    i64 left, right;
};

// `Product` in src/layers/product.rs.
struct Product {
    Tiling tiling;   // for dot products, a tile is one element
    u64 count;       // of the result's elements
    u32 team_shift;  // 2^team_shift lanes share a dot product
    u32 batch_rank;  // at least 1
    struct {
        Divisor length;
        Offsets strides;
    } batch_axes[MAX_RANK];  // innermost first

    DEVICE Offsets locate(u64 batch) const {
        Offsets offsets = {};
        u32 a = 0;
#pragma unroll 1
        do {
            i64 coordinate = batch_axes[a].length.take(batch);
            offsets.left += coordinate * batch_axes[a].strides.left;
            offsets.right += coordinate * batch_axes[a].strides.right;
        } while (++a < batch_rank);
        return offsets;
    }
};

template <class T, class Operands>
DEVICE void multiply_tiles(const Product& product, const Operands& operands, T* out) {
    using X = Wrapping<T>;
    const Tiling& tiling = product.tiling;
    Tile<PART, PART> tile(tiling);
    Offsets offsets = product.locate(tile.batch);
    X sums[PART][PART] = {};
    tile.multiply(
        tiling, [&](u64 row, u64 k) { return X(operands.left(offsets.left, row, k)); },
        [&](u64 column, u64 k) { return X(operands.right(offsets.right, column, k)); },
        [&](Vector<X, PART> left, Vector<X, PART> right) {
#pragma unroll
            for (int i = 0; i < PART * PART; ++i)
                sums[i / PART][i % PART] += left.at[i / PART] * right.at[i % PART];
        });

    out += (tile.batch * tiling.rows + tile.row()) * tiling.columns + tile.column();
#pragma unroll
    for (int i = 0; i < PART; ++i, out += tiling.columns) {
        if (i >= tile.own_rows()) return;
        Pack<T, PART> pack;
#pragma unroll
        for (int j = 0; j < PART; ++j) pack.elements[j] = T(sums[i][j]);
        pack.store(out, {0, 1, tile.own_columns()});
    }
}

template <class T, class Operands>
DEVICE void multiply_dots(const Product& product, const Operands& operands, T* out) {
    using X = Wrapping<T>;
    u32 team = 1u << product.team_shift, lane = threadIdx.x & (team - 1);
    u64 number = thread_number() >> product.team_shift;
    // Spare lanes repeat the last element, since the shuffles name the whole warp.
    u64 batch = minimum(number, product.count - 1);
    u64 column = product.tiling.across.take(batch), row = product.tiling.down.take(batch);
    Offsets offsets = product.locate(batch);
    X sum = 0;
#pragma unroll 1
    for (u64 k = lane; k < product.tiling.depth; k += team)
        sum += X(operands.left(offsets.left, row, k)) * X(operands.right(offsets.right, column, k));
#pragma unroll 1
    for (u32 distance = team / 2; distance > 0; distance /= 2) sum += __shfl_xor_sync(~0u, sum, distance);
    if (number < product.count && lane == 0) out[number] = T(sum);
}

#define PRODUCT(name, form, Operands, T) \
    KERNEL name##_##T(const __grid_constant__ Product product, \
                      const __grid_constant__ Operands<T> operands, T* out) { \
        multiply_##form(product, operands, out); \
    }
