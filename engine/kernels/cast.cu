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
    return is_nan(x) ? 0 : minimum<Wide>(maximum<Wide>(wide, Limits<To>::min()), Limits<To>::max());
}

template <class To, class X> DEVICE To convert(X x) {
    if constexpr (is_same<To, bool>) return x != 0;
    else if constexpr (is_half<To>) return To(round_to_odd(x));
    else if constexpr (is_float<X> && !is_float<To>) return saturate<To>(x);
    else return To(x);
}

template <class To, class From>
DEVICE void store_as(const Pack<From, CAST_PACK_LENGTH<From>>& in, void* out, Run run) {
    map<To>([](Value<From> x) { return convert<To>(x); }, in).store(static_cast<To*>(out), run);
}

template <class From> DEVICE void cast(const Sweep<2>& sweep, void* out, const From* x, DType to) {
    Run runs[2];
    if (!sweep.claim(runs)) return;
    auto in = Pack<From, CAST_PACK_LENGTH<From>>::load(x, runs[1]);
    // An integer wraps to the same bits whether its target is signed or not.
    if constexpr (is_float<From>) {
        switch (to) {
        case DType::I8: return store_as<i8>(in, out, runs[0]);
        case DType::I16: return store_as<i16>(in, out, runs[0]);
        case DType::I32: return store_as<i32>(in, out, runs[0]);
        case DType::I64: return store_as<i64>(in, out, runs[0]);
        default: break;
        }
    }
    switch (to) {
    case DType::Bool: return store_as<bool>(in, out, runs[0]);
    case DType::I8: case DType::U8: return store_as<u8>(in, out, runs[0]);
    case DType::I16: case DType::U16: return store_as<u16>(in, out, runs[0]);
    case DType::I32: case DType::U32: return store_as<u32>(in, out, runs[0]);
    case DType::I64: case DType::U64: return store_as<u64>(in, out, runs[0]);
    case DType::F16: return store_as<f16>(in, out, runs[0]);
    case DType::BF16: return store_as<bf16>(in, out, runs[0]);
    case DType::F32: return store_as<f32>(in, out, runs[0]);
    default: return store_as<f64>(in, out, runs[0]);
    }
}

#define CAST(T) \
    KERNEL cast_##T(const __grid_constant__ Sweep<2> sweep, void* out, const T* x, DType to) { \
        cast(sweep, out, x, to); \
    }
FOR_EACH_NUMBER(CAST)
