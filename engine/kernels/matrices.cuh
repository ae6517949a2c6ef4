// The operands of `matmul`. Signed products wrap to the same bits as unsigned ones, so integers
// have a kernel for each width.
#pragma once

#include "product.cuh"

// `Matrix` in src/layers/matmul.rs.
template <class T> struct Matrix {
    const T* first;
    i64 line_stride, depth_stride;

    DEVICE T read(i64 offset, i64 line, i64 k) const {
        return first[offset + line * line_stride + k * depth_stride];
    }
};

template <class T> struct Matrices {
    Matrix<T> a, b;

    DEVICE T left(i64 offset, u64 row, u64 k) const { return a.read(offset, row, k); }
    DEVICE T right(i64 offset, u64 column, u64 k) const { return b.read(offset, column, k); }
};
