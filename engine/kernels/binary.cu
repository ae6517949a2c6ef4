#include "pack.cuh"

// In the order of `Binary` in src/elementwise.rs.
enum class Binary : u32 { Add, Subtract, Multiply, Divide, Maximum, Minimum };

template <class T> DEVICE Pack<T> apply(Binary op, const Pack<T>& left, const Pack<T>& right) {
    using X = Value<T>;
    using W = Wrapping<T>;
    if constexpr (is_float<T>) {
        if (op == Binary::Divide) return map<T>([](X a, X b) { return a / b; }, left, right);
    }
    switch (op) {
    case Binary::Add: return map<T>([](X a, X b) { return W(a) + W(b); }, left, right);
    case Binary::Subtract: return map<T>([](X a, X b) { return W(a) - W(b); }, left, right);
    case Binary::Multiply: return map<T>([](X a, X b) { return W(a) * W(b); }, left, right);
    case Binary::Maximum: return map<T>([](X a, X b) { return maximum(a, b); }, left, right);
    default: return map<T>([](X a, X b) { return minimum(a, b); }, left, right);
    }
}

template <class T>
DEVICE void binary(const Packs<3>& packs, T* out, const T* a, const T* b, Binary op) {
    Run runs[3];
    if (!packs.claim(runs)) return;
    apply(op, Pack<T>::load(a, runs[1]), Pack<T>::load(b, runs[2])).store(out, runs[0]);
}

#define BINARY(T) \
    KERNEL binary_##T(const __grid_constant__ Packs<3> packs, T* out, const T* a, const T* b, \
                      Binary op) { \
        binary(packs, out, a, b, op); \
    }
FOR_EACH_NUMBER(BINARY)
