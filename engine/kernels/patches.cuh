// The operands of `conv` as an implicit product: for each image and group, the filters times a
// matrix with one column for each patch. That matrix is never stored.
#pragma once

#include "image.cuh"
#include "product.cuh"

// `Patches` in src/layers/conv.rs.
template <class T> struct Patches {
    Images<T> images, filters;
    Sliding down, across;

    DEVICE T left(i64 offset, u64 filter, u64 k) const {
        u64 x = across.taps.take(k), y = down.taps.take(k);
        return filters.address(filter, k, y, x)[offset];
    }

    DEVICE T right(i64 offset, u64 patch, u64 k) const {
        Split output = across.outputs.split(patch);
        i64 x = across.coordinate(output.remainder, across.taps.take(k));
        i64 y = down.coordinate(output.quotient, down.taps.take(k));
        return down.holds(y) & across.holds(x) ? images.address(0, k, y, x)[offset] : T();
    }
};
