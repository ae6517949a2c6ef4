// Softmax along one axis. It is online: one pass finds the maximum and the sum together.
#include "lanes.cuh"

// What to subtract before exp. While the maximum is -inf every term is 0, and must not be NaN.
template <class X> DEVICE X shift_for(X max) { return max == -Limits<X>::infinity() ? 0 : max; }

template <class T> DEVICE void softmax(const Lanes& lanes, T* out, const T* x) {
    using X = Value<T>;
    constexpr X least = -Limits<X>::infinity();
    Member<T> me(lanes, out, x);

    // The sum of exp(x - max) over the elements seen.
    X max = least, sum = 0;
    auto raise_to = [&](X top) { sum *= exp(max - shift_for(top)), max = top; };
    me.each_pack([&](u64 first) {
        Pack<T> pack = me.load(first, T(least));
        X top = max;
        each_element<X>(pack, [&](X value, int) { top = maximum(top, value); });
        raise_to(top);
        each_element<X>(pack, [&](X value, int) { sum += exp(value - shift_for(top)); });
    });
    X top = max;
    me.butterfly(top, [&](X theirs, bool) { top = maximum(top, theirs); });
    raise_to(top);
    X scale = 1 / me.team_sum(sum);

    me.each_pack([&](u64 first) {
        me.store(first, map<T>([&](X value) { return exp(value - top) * scale; }, me.load(first, T())));
    });
}

#define SOFTMAX(T) \
    KERNEL __launch_bounds__(MOST_THREADS) \
        softmax_##T(const __grid_constant__ Lanes lanes, T* out, const T* x) { \
        softmax(lanes, out, x); \
    }
FOR_EACH_FLOAT(SOFTMAX)
