// Layer and RMS norm. The mean has a pass of its own, so a large one costs no accuracy.
#include "lanes.cuh"

// As in src/lanes/norm.rs.
struct Affine {
    const void *weight, *bias;  // an RMS norm has no bias, and subtracts no mean
    i64 weight_step, bias_step;
    f64 eps;
};

template <class T> DEVICE void norm(const Lanes& lanes, T* out, const T* x, const Affine& affine) {
    using X = Value<T>;
    Member<T> me(lanes, out, x);

    // The mean of x, and then that of (x - centre)^2.
    X centre = 0, mean;
#pragma unroll 1
    for (int power = affine.bias ? 1 : 2; power <= 2; ++power) {
        X sum = 0;
        me.each_pack([&](u64 first) {
            int count = me.run(first, 0).count;
            each_element<X>(me.load(first, T()), [&](X value, int k) {
                X deviation = k < count ? value - centre : 0;
                sum += deviation * (power == 2 ? deviation : 1);
            });
        });
        mean = me.team_sum(sum) / X(lanes.length);
        centre = power == 1 ? mean : centre;
    }
    X scale = 1 / sqrt(mean + X(affine.eps));

    me.each_pack([&](u64 first) {
        Pack<T> weights = Pack<T>::load(static_cast<const T*>(affine.weight), me.run(first, affine.weight_step));
        // Adding -0 changes nothing, not even a zero's sign.
        Pack<T> biases;
        biases.fill(T(-X(0)));
        if (affine.bias) biases = Pack<T>::load(static_cast<const T*>(affine.bias), me.run(first, affine.bias_step));
        auto normalise = [&](X value, X weight, X bias) { return (value - centre) * scale * weight + bias; };
        map<T>(normalise, me.load(first, T()), weights, biases).store(me.out, me.run(first, 1));
    });
}

#define NORM(T) \
    KERNEL __launch_bounds__(MOST_THREADS) \
        norm_##T(const __grid_constant__ Lanes lanes, T* out, const T* x, const Affine affine) { \
        norm(lanes, out, x, affine); \
    }
FOR_EACH_FLOAT(NORM)
