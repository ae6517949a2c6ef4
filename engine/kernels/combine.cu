// One step of a collective: copies elements, or combines two ranks' elements, a lane to a thread.
#include "walk.cuh"

// In the order of `Combine` in src/collective/step.rs.
enum class Combine : u32 { Sum, Max, Compose, Copy };

struct Step {
    u64 count;       // of lanes, over all elements
    u64 lanes;       // in one element
    u64 extents[3];  // in lanes: of the result, the left operand and the right one
};

// The halves of an integer are a and b of the map a * x + b. This gives left(right(x)).
template <class T> DEVICE T compose(T left, T right) {
    using W = Wrapping<T>;
    constexpr int half = 4 * sizeof(T);
    constexpr W low = (W(1) << half) - 1;
    W a = W(left) >> half;
    return T(a * (W(right) & ~low) | (a * W(right) + W(left)) & low);
}

template <class T> DEVICE T apply(Combine op, T left, T right) {
    if constexpr (!is_float<T>) {
        if (op == Combine::Compose) return compose(left, right);
    }
    Value<T> a = left, b = right;
    return op == Combine::Sum ? T(Wrapping<T>(a) + Wrapping<T>(b)) : T(maximum(a, b));
}

// `out` may be either operand.
template <class T> DEVICE void combine(const Step& step, T* out, const T* left, const T* right, Combine op) {
    u64 number = thread_number();
    if (number >= step.count) return;
    u64 element = number < step.lanes ? 0 : number / step.lanes;
    u64 lane = number - element * step.lanes;
    T value = left[element * step.extents[1] + lane];
    if (op != Combine::Copy) value = apply(op, value, right[element * step.extents[2] + lane]);
    out[element * step.extents[0] + lane] = value;
}

#define COMBINE(T) \
    KERNEL combine_##T(const __grid_constant__ Step step, T* out, const T* left, const T* right, \
                       Combine op) { \
        combine(step, out, left, right, op); \
    }
FOR_EACH_NUMBER(COMBINE)
