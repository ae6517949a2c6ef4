#include "sweep.cuh"

// In the order of `Unary` in src/elementwise.rs.
// `Not` is a bool's `Invert`.
enum class Unary : u32 {
    Negative, Abs, Square, Sign, Floor, Ceil, Sqrt, Reciprocal, Exp, Log, Tanh, Invert, Not
};

template <class T> DEVICE Pack<T> apply(Unary op, const Pack<T>& in) {
    using X = Value<T>;
    using W = Wrapping<T>;
    if constexpr (is_float<T>) {
        switch (op) {
        case Unary::Abs: return map<T>([](X x) { return fabs(x); }, in);
        case Unary::Floor: return map<T>([](X x) { return floor(x); }, in);
        case Unary::Ceil: return map<T>([](X x) { return ceil(x); }, in);
        case Unary::Sqrt: return map<T>([](X x) { return sqrt(x); }, in);
        case Unary::Reciprocal: return map<T>([](X x) { return 1 / x; }, in);
        case Unary::Exp: return map<T>([](X x) { return exp(x); }, in);
        case Unary::Log: return map<T>([](X x) { return log(x); }, in);
        case Unary::Tanh: return map<T>([](X x) { return tanh(x); }, in);
        default: break;
        }
    } else if (op >= Unary::Invert) {
        W toggle = op == Unary::Not ? 1 : ~W(0);
        return map<T>([=](X x) { return x ^ toggle; }, in);
    } else if (op == Unary::Abs) {
        if constexpr (!Limits<T>::is_signed) return in;
        else return map<T>([](X x) { return x < 0 ? -W(x) : W(x); }, in);
    }
    switch (op) {
    case Unary::Negative: return map<T>([](X x) { return -W(x); }, in);
    case Unary::Square: return map<T>([](X x) { return W(x) * W(x); }, in);
    default: return map<T>([](X x) { return is_nan(x) ? x : x > 0 ? X(1) : x == 0 ? X(0) : X(-1); }, in);
    }
}

template <class T> DEVICE void unary(const Sweep<2>& sweep, T* out, const T* x, Unary op) {
    Run runs[2];
    if (!sweep.claim(runs)) return;
    apply(op, Pack<T>::load(x, runs[1])).store(out, runs[0]);
}

#define UNARY(T) \
    KERNEL unary_##T(const __grid_constant__ Sweep<2> sweep, T* out, const T* x, Unary op) { \
        unary(sweep, out, x, op); \
    }
FOR_EACH_NUMBER(UNARY)
