// Batches of images, and windows that slide over them. src/layers/image.rs fills these structs.
#pragma once

#include "divisor.cuh"

// Four axes by their meaning, in whatever order they are stored. A signal is an image of one row,
// and a bank of filters is a batch of images.
template <class T> struct Images {
    const T* first;
    i64 image_stride, channel_stride, row_stride, column_stride;

    DEVICE const T* address(i64 image, i64 channel, i64 y, i64 x) const {
        return first + (image * image_stride + channel * channel_stride + y * row_stride + x * column_stride);
    }
};

// A window on one axis. The padded length fits an i64, and so does every coordinate.
struct Sliding {
    i64 length, stride, padding, dilation;
    Divisor taps, outputs;

    DEVICE i64 coordinate(i64 output, i64 tap) const { return output * stride - padding + tap * dilation; }
    DEVICE bool holds(i64 coordinate) const { return u64(coordinate) < u64(length); }
};

// An element of a dense result whose channels come before its rows.
struct Pixel {
    u64 image, channel, y, x;

    DEVICE Pixel(u64 number, const Divisor& channels, const Divisor& height, const Divisor& width) {
        x = width.take(number);
        y = height.take(number);
        channel = channels.take(number);
        image = number;
    }
};
