// Softmax along one axis, a warp to each lane. One pass finds the maximum and the sum together.
#include "walk.cuh"

struct Lanes {
    Walk<2> starts;  // of each lane, in the result and in the source
    u64 length;
    i64 steps[2];
};

// The sum of exp(x - max) over the elements seen.
template <class V> struct Running {
    V max = -Limits<V>::infinity(), sum = 0;

    // Equal maxima are not subtracted: both may be -inf, whose terms count for nothing later.
    DEVICE void add(V other_max, V other_sum) {
        V top = maximum(max, other_max);
        V scale = max == other_max ? V(1) : exp(-fabs(max - other_max));
        sum = max == top ? sum + other_sum * scale : sum * scale + other_sum;
        max = top;
    }
};

template <class T> DEVICE void softmax(const Lanes& lanes, T* out, const T* x) {
    using V = Value<T>;
    u64 lane = thread_number() / 32;
    if (lane >= lanes.starts.count) return;
    Place<2> start = lanes.starts.locate(lane);
    out += start.offsets[0];
    x += start.offsets[1];

    Running<V> running;
#pragma unroll 1
    for (u64 i = threadIdx.x % 32; i < lanes.length; i += 32) running.add(V(x[i64(i) * lanes.steps[1]]), 1);
#pragma unroll 1
    for (int distance = 16; distance > 0; distance /= 2) {
        running.add(__shfl_xor_sync(~0u, running.max, distance), __shfl_xor_sync(~0u, running.sum, distance));
    }
#pragma unroll 1
    for (u64 i = threadIdx.x % 32; i < lanes.length; i += 32) {
        out[i64(i) * lanes.steps[0]] = T(exp(V(x[i64(i) * lanes.steps[1]]) - running.max) / running.sum);
    }
}

#define SOFTMAX(T) \
    KERNEL softmax_##T(const __grid_constant__ Lanes lanes, T* out, const T* x) { softmax(lanes, out, x); }
SOFTMAX(f16) SOFTMAX(bf16) SOFTMAX(f32) SOFTMAX(f64)
