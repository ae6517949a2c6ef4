// Max and average pooling, a thread to each window. It visits only the part inside the image.
#include "image.cuh"
#include "walk.cuh"

// In the order of `Pool` in src/layers/pool.rs.
enum class Pool : u32 { Max, Average };

template <class T> struct Windows {
    Images<T> images;
    Sliding down, across;
    Divisor channels;
    u64 count;
};

// The coordinates of a window that are inside the image. There is at least one.
struct Inside {
    i64 begin, end;

    DEVICE Inside(const Sliding& axis, u64 output) {
        i64 start = axis.coordinate(output, 0);
        begin = maximum<i64>(start, 0);
        end = minimum<i64>(start + axis.taps.value, axis.length);
    }
};

template <class T> DEVICE void pool(const Windows<T>& windows, T* out, Pool op) {
    using X = Value<T>;
    if (thread_number() >= windows.count) return;
    Pixel pixel(thread_number(), windows.channels, windows.down.outputs, windows.across.outputs);
    Inside rows(windows.down, pixel.y), columns(windows.across, pixel.x);
    X greatest = -Limits<X>::infinity(), sum = 0;
    i64 y = rows.begin;
#pragma unroll 1
    do {
        i64 x = columns.begin;
#pragma unroll 1
        do {
            X value = *windows.images.address(pixel.image, pixel.channel, y, x);
            greatest = maximum(greatest, value), sum += value;
        } while (++x < columns.end);
    } while (++y < rows.end);
    X area = X(windows.down.taps.value) * X(windows.across.taps.value);
    out[thread_number()] = T(op == Pool::Max ? greatest : sum / area);
}

#define POOL(T) \
    KERNEL pool_##T(const __grid_constant__ Windows<T> windows, T* out, Pool op) { pool(windows, out, op); }
FOR_EACH_FLOAT(POOL)
