// Nearest and bilinear resizing. Coordinates are exact fractions: a float scale picks the wrong
// pixel once an axis is longer than its digits.
#include "image.cuh"
#include "walk.cuh"

// A coordinate in the source: `part / denominator` of the way from `whole` to the next.
struct Source {
    i64 whole;
    u64 part;
};

// Output i comes from `start + i * step`. `Scale` in src/layers/resize.rs.
struct Scale {
    Source start, step;
    u64 step_fraction;  // step.part / denominator, in 2^-64ths and rounded down
    Divisor denominator, outputs;
    i64 last;

    // Beyond the centre of an outermost pixel, that pixel stands alone.
    DEVICE Source source(u64 i) const {
        // i * step.part may not fit. The estimate of its carry is at most 1 short, so the rest does.
        u64 carry = __umul64hi(i, step_fraction);
        Split rest = denominator.split(start.part + i * step.part - carry * denominator.value);
        i64 whole = start.whole + i * step.whole + carry + rest.quotient;
        return {maximum<i64>(whole, 0), u64(whole) < u64(last) ? rest.remainder : 0};
    }

    // A neighbour with no weight is not read, so its infinity makes no NaN.
    template <class X, class Read> DEVICE X blend(Source at, Read read) const {
        X near = read(at.whole);
        if (at.part == 0) return near;
        X whole = X(denominator.value);
        return near * (X(denominator.value - at.part) / whole) + read(at.whole + 1) * (X(at.part) / whole);
    }
};

template <class T> struct Resizing {
    Images<T> images;
    Scale down, across;
    Divisor channels;
    u64 count;
};

template <class T> DEVICE void resize(const Resizing<T>& plan, T* out, bool blends) {
    using X = Value<T>;
    if (thread_number() >= plan.count) return;
    Pixel pixel(thread_number(), plan.channels, plan.down.outputs, plan.across.outputs);
    Source row = plan.down.source(pixel.y), column = plan.across.source(pixel.x);
    auto read = [&](i64 y, i64 x) { return *plan.images.address(pixel.image, pixel.channel, y, x); };
    auto blend_row = [&](i64 y) {
        return plan.across.template blend<X>(column, [&](i64 x) { return X(read(y, x)); });
    };
    out[thread_number()] = blends ? T(plan.down.template blend<X>(row, blend_row)) : read(row.whole, column.whole);
}

#define RESIZE(T) \
    KERNEL resize_##T(const __grid_constant__ Resizing<T> plan, T* out, u32 blends) { \
        resize(plan, out, blends); \
    }
FOR_EACH_FLOAT(RESIZE)
