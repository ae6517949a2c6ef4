#include "sweep.cuh"

// In the order of `Binary` in src/elementwise.rs.
enum class Binary : u32 {
    Add, Subtract, Multiply, Divide, Maximum, Minimum,
    FloorDivide, Remainder, LeftShift, RightShift, And, Or, Xor
};

// The quotient rounds down, so the remainder has the divisor's sign. A zero divisor gives 0 for
// both, and MIN / -1 wraps. Magnitudes are divided, which leaves the instruction no bad case.
template <class T> DEVICE T divide(T a, T b, bool wants_remainder) {
    using W = Wrapping<T>;
    bool a_is_negative = false, b_is_negative = false;
    if constexpr (Limits<T>::is_signed) a_is_negative = a < 0, b_is_negative = b < 0;
    W above = a_is_negative ? -W(a) : W(a), below = maximum<W>(b_is_negative ? -W(b) : W(b), 1);
    W quotient = above / below;
    W rounded_away = quotient + (quotient * below != above);
    quotient = a_is_negative != b_is_negative ? -rounded_away : quotient;
    return (wants_remainder ? W(a) - quotient * W(b) : quotient) & -W(b != 0);
}

// A negative count, or one of the type's width or more, shifts every bit out.
template <class T> DEVICE T shift(T a, T count, bool to_left) {
    using W = Wrapping<T>;
    constexpr W last = 8 * sizeof(T) - 1;
    u32 by = minimum(W(count), last), more = W(count) > last;
    return to_left ? T(W(a) << by << more) : T(a >> by >> more);
}

template <class T> DEVICE Pack<T> apply(Binary op, const Pack<T>& left, const Pack<T>& right) {
    using X = Value<T>;
    using W = Wrapping<T>;
    if constexpr (is_float<T>) {
        if (op == Binary::Divide) return map<T>([](X a, X b) { return a / b; }, left, right);
    } else if (op >= Binary::And) {
        W common = op == Binary::Xor ? 0 : ~W(0), differing = op == Binary::And ? 0 : ~W(0);
        return map<T>([=](X a, X b) { return (a & b & common) | ((a ^ b) & differing); }, left, right);
    } else if (op >= Binary::LeftShift) {
        return map<T>([=](X a, X b) { return shift(a, b, op == Binary::LeftShift); }, left, right);
    } else if (op >= Binary::FloorDivide) {
        return map<T>([=](X a, X b) { return divide(a, b, op == Binary::Remainder); }, left, right);
    }
    switch (op) {
    case Binary::Add: return map<T>([](X a, X b) { return W(a) + W(b); }, left, right);
    case Binary::Subtract: return map<T>([](X a, X b) { return W(a) - W(b); }, left, right);
    case Binary::Multiply: return map<T>([](X a, X b) { return W(a) * W(b); }, left, right);
    case Binary::Maximum: return map<T>([](X a, X b) { return maximum(a, b); }, left, right);
    default: return map<T>([](X a, X b) { return minimum(a, b); }, left, right);
    }
}

// `out` may be either operand, with the same strides.
template <class T>
DEVICE void binary(const Sweep<3>& sweep, T* out, const T* a, const T* b, Binary op) {
    Run runs[3];
    if (!sweep.claim(runs)) return;
    apply(op, Pack<T>::load(a, runs[1]), Pack<T>::load(b, runs[2])).store_strided(out, runs[0]);
}

#define BINARY(T) \
    KERNEL binary_##T(const __grid_constant__ Sweep<3> sweep, T* out, const T* a, const T* b, \
                      Binary op) { \
        binary(sweep, out, a, b, op); \
    }
FOR_EACH_NUMBER(BINARY)
