#include "bits.cuh"
#include "sweep.cuh"

// As in src/elementwise.rs. The two sides differ in width, so this is a compromise.
template <class From> constexpr int CAST_PACK_LENGTH = sizeof(From) <= 2 ? 8 : 4;

// Rounds towards zero, and sets the last bit if anything was lost. Rounding that to a half type
// gives what one rounding of `x` would.
template <class X> DEVICE f32 round_to_odd(X x) {
    if constexpr (is_same<X, f32> || sizeof(X) <= 2) {
        return x;
    } else {
        f32 near;
        if constexpr (is_float<X>) near = __double2float_rz(x);
        else if constexpr (Limits<X>::is_signed) near = __ll2float_rz(x);
        else near = __ull2float_rz(x);
        return __uint_as_float(__float_as_uint(near) | (X(near) != x));
    }
}

// The conversion instructions saturate at 32 and 64 bits, but disagree about NaN.
template <class To, class X> DEVICE To saturate(X x) {
    using Wide = Choose<sizeof(To) == 8, To, Choose<Limits<To>::is_signed, i32, u32>>;
    Wide wide;
    if constexpr (is_same<Wide, i32>) wide = is_same<X, f32> ? __float2int_rz(x) : __double2int_rz(x);
    if constexpr (is_same<Wide, u32>) wide = is_same<X, f32> ? __float2uint_rz(x) : __double2uint_rz(x);
    if constexpr (is_same<Wide, i64>) wide = is_same<X, f32> ? __float2ll_rz(x) : __double2ll_rz(x);
    if constexpr (is_same<Wide, u64>) wide = is_same<X, f32> ? __float2ull_rz(x) : __double2ull_rz(x);
    return minimum<Wide>(maximum<Wide>(wide, Limits<To>::min()), Limits<To>::max()) & -Wide(!is_nan(x));
}

template <class To, class X> DEVICE To convert(X x) {
    if constexpr (is_same<To, bool>) return x != 0;
    else if constexpr (is_half<To>) return To(round_to_odd(x));
    else if constexpr (is_float<X> && !is_float<To>) return saturate<To>(x);
    else return To(x);
}

template <class Word, class From> using Words = Pack<Word, CAST_PACK_LENGTH<From>>;

template <class To, class From> DEVICE Words<Bits<To>, From> bits_as(const Words<From, From>& in) {
    return map<Bits<To>>([](Value<From> x) { return same_bits<Bits<To>>(convert<To>(x)); }, in);
}

// An integer wraps to the same bits whether its target is signed or not.
template <class Signed, class From>
DEVICE Words<Bits<Signed>, From> integer_bits(const Words<From, From>& in, bool is_signed) {
    return is_float<From> && is_signed ? bits_as<Signed, From>(in) : bits_as<Bits<Signed>, From>(in);
}

// The types of one width share a store.
template <class From>
DEVICE void cast(const Sweep<2>& sweep, void* out, const From* x, DType to, u32 bytes) {
    Run runs[2];
    if (!sweep.claim(runs)) return;
    auto in = Words<From, From>::load(x, runs[1]);
    auto store = [&](auto bits) { bits.store(static_cast<cuda::std::decay_t<decltype(*bits.elements)>*>(out), runs[0]); };
    // A cast to the same type is a copy, and never comes here.
    if (bytes <= 2) {
        if (bytes == 1) store(to == DType::Bool ? bits_as<bool, From>(in) : integer_bits<i8, From>(in, to == DType::I8));
        else store(!is_same<From, f16> && to == DType::F16     ? bits_as<f16, From>(in)
                   : !is_same<From, bf16> && to == DType::BF16 ? bits_as<bf16, From>(in)
                                                               : integer_bits<i16, From>(in, to == DType::I16));
    } else if (bytes == 4) {
        store(!is_same<From, f32> && to == DType::F32 ? bits_as<f32, From>(in) : integer_bits<i32, From>(in, to == DType::I32));
    } else {
        store(!is_same<From, f64> && to == DType::F64 ? bits_as<f64, From>(in) : integer_bits<i64, From>(in, to == DType::I64));
    }
}

#define CAST(T) \
    KERNEL cast_##T(const __grid_constant__ Sweep<2> sweep, void* out, const T* x, DType to, u32 bytes) { \
        cast(sweep, out, x, to, bytes); \
    }
FOR_EACH_NUMBER(CAST)
