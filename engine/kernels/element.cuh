// The element types, and the arithmetic that every kernel agrees on.
#pragma once

#include <cuda/std/limits>
#include <cuda/std/type_traits>

#define DEVICE __device__ __forceinline__
#define KERNEL extern "C" __global__ void

using i8 = signed char;
using i16 = short;
using i32 = int;
using i64 = long long;
using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned;
using u64 = unsigned long long;
using f32 = float;
using f64 = double;

// The half types only store. They compute in f32, whose 24 bits are enough that rounding twice
// gives the correctly rounded sum, product, quotient and square root.
struct f16 {
    u16 bits;
    f16() = default;
    DEVICE explicit f16(f32 x) { asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x)); }
    DEVICE operator f32() const {
        f32 x;
        asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(bits));
        return x;
    }
};

struct bf16 {
    u16 bits;
    bf16() = default;
    DEVICE explicit bf16(f32 x) { asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(x)); }
    DEVICE operator f32() const { return __uint_as_float(u32(bits) << 16); }
};

// In the order of `DType` in src/dtype.rs. A bool is a u8 that holds 0 or 1.
enum class DType : u32 { Bool, I8, I16, I32, I64, U8, U16, U32, U64, F16, BF16, F32, F64 };

// Kernels that only move elements exist once for each width.
#define FOR_EACH_WIDTH(X) X(u8) X(u16) X(u32) X(u64)
#define FOR_EACH_FLOAT(X) X(f16) X(bf16) X(f32) X(f64)
#define FOR_EACH_NUMBER(X) FOR_EACH_WIDTH(X) X(i8) X(i16) X(i32) X(i64) FOR_EACH_FLOAT(X)

template <class A, class B> constexpr bool is_same = cuda::std::is_same_v<A, B>;
template <class T> constexpr bool is_half = is_same<T, f16> || is_same<T, bf16>;
template <class T> constexpr bool is_float = !cuda::std::is_integral_v<T>;
template <class T> using Limits = cuda::std::numeric_limits<T>;
template <bool test, class Yes, class No> using Choose = cuda::std::conditional_t<test, Yes, No>;

// The type that holds a T's value while a kernel works on it.
template <class T> using Value = Choose<is_half<T>, f32, T>;

// The type for + - *: integers go unsigned, where C++ lets them wrap.
template <class T> using Wrapping = Choose<is_float<T>, Value<T>, Choose<sizeof(T) == 8, u64, u32>>;

template <class T> DEVICE bool is_nan(T x) { return x != x; }

// A NaN wins, and -0 is below +0, so neither depends on the order of its operands.
template <class T> DEVICE T maximum(T a, T b) {
    if constexpr (is_float<T>) return is_nan(a) || is_nan(b) ? a + b : fmax(a, b);
    else return a > b ? a : b;
}

template <class T> DEVICE T minimum(T a, T b) {
    if constexpr (is_float<T>) return is_nan(a) || is_nan(b) ? a + b : fmin(a, b);
    else return a < b ? a : b;
}

// For f32 each is one instruction.
template <> DEVICE f32 maximum(f32 a, f32 b) {
    asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
}

template <> DEVICE f32 minimum(f32 a, f32 b) {
    asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
}
