// A thread gathers one pixel of a few channels. It visits only the taps that reach the pixel, where
// an implicit product would spend most of a strided layer multiplying zeros.
#include "image.cuh"
#include "walk.cuh"

// As in src/layers/conv_transpose.rs.
constexpr int CHANNELS = 4;

// The taps that reach an output, and the input that the first of them takes.
struct Reach {
    i64 first_tap, last_tap, first_input;
};

// One axis, on which `output + padding = input * stride + tap * dilation`.
struct Spread {
    i64 last_input, last_tap, padding;
    Divisor stride, dilation, outputs;
    i64 tap_step, input_step;  // from one solution to the next

    DEVICE Reach reach(i64 output) const {
        i64 sum = output + padding;
        u64 beyond_input = maximum<i64>(sum - last_input * stride.value, 0);
        Split least = dilation.split(beyond_input);
        i64 tap = least.quotient + (least.remainder != 0);
        i64 last = minimum<i64>(last_tap, dilation.split(sum).quotient);
        // Solutions are `tap_step` apart, so there is none if there is none that near.
        i64 end = minimum(last + 1, tap + tap_step);
#pragma unroll 1
        for (; tap < end; ++tap) {
            Split input = stride.split(sum - tap * dilation.value);
            if (input.remainder == 0) return {tap, last, i64(input.quotient)};
        }
        return {1, 0, 0};
    }
};

template <class T> struct Transposed {
    Images<T> images, filters;  // the filters' images are the input's channels
    Spread down, across;
    Divisor groups, parts;  // a part is CHANNELS outputs of a group
    u64 group_inputs, group_outputs, threads;
};

template <class T> DEVICE void conv_transpose(const Transposed<T>& plan, T* out) {
    using X = Value<T>;
    if (thread_number() >= plan.threads) return;
    Pixel pixel(thread_number(), plan.parts, plan.down.outputs, plan.across.outputs);
    u64 image = pixel.image, group = plan.groups.take(image);
    u64 first_input = group * plan.group_inputs, first_output = pixel.channel * CHANNELS;
    u32 outputs = minimum<u64>(CHANNELS, plan.group_outputs - first_output);
    __builtin_assume(outputs >= 1);
    Reach rows = plan.down.reach(pixel.y), columns = plan.across.reach(pixel.x);

    X sums[CHANNELS] = {};
    auto add_tap = [&](const T* value, const T* weight) {
#pragma unroll 1
        for (u64 input = 0; input < plan.group_inputs; ++input) {
            // Spare channels repeat the last.
#pragma unroll
            for (u32 c = 0; c < CHANNELS; ++c)
                sums[c] += X(*value) * X(weight[minimum(c, outputs - 1) * plan.filters.channel_stride]);
            value += plan.images.channel_stride, weight += plan.filters.image_stride;
        }
    };
    i64 y = rows.first_input;
#pragma unroll 1
    for (i64 i = rows.first_tap; i <= rows.last_tap; i += plan.down.tap_step, y -= plan.down.input_step) {
        i64 x = columns.first_input;
#pragma unroll 1
        for (i64 j = columns.first_tap; j <= columns.last_tap; j += plan.across.tap_step) {
            add_tap(plan.images.address(image, first_input, y, x),
                    plan.filters.address(first_input, first_output, i, j));
            x -= plan.across.input_step;
        }
    }

    u64 width = plan.across.outputs.value, area = plan.down.outputs.value * width;
    out += (pixel.image * plan.group_outputs + first_output) * area + pixel.y * width + pixel.x;
#pragma unroll
    for (u32 c = 0; c < CHANNELS; ++c)
        if (c < outputs) out[c * area] = T(sums[c]);
}

#define CONV_TRANSPOSE(T) \
    KERNEL conv_transpose_##T(const __grid_constant__ Transposed<T> plan, T* out) { \
        conv_transpose(plan, out); \
    }
FOR_EACH_FLOAT(CONV_TRANSPOSE)
