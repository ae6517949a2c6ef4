// Division by a launch's constant, with no branch. src/divisor.rs fills the struct.
#pragma once

#include "element.cuh"

struct Split {
    u64 quotient, remainder;
};

struct Divisor {
    u64 value, multiplier, shift;

    // Exact below 2^63, where the sum cannot wrap.
    DEVICE Split split(u64 n) const {
        u64 quotient = (__umul64hi(n, multiplier) + n) >> shift;
        return {quotient, n - quotient * value};
    }

    // Takes the innermost coordinate off a row-major position.
    DEVICE u64 take(u64& position) const {
        Split parts = split(position);
        position = parts.quotient;
        return parts.remainder;
    }
};
