// An array of ids along one axis of another array. src/index/ids.rs fills the struct.
#pragma once

#include "integers.cuh"

struct Ids {
    const void* first;
    u64 limit;   // the length of the indexed axis
    u64 wrap;    // what a negative id gains: that length, or 0 if their type is unsigned
    i64 stride;  // of the indexed axis
    u32* any_invalid;
    DType dtype;

    // Adds to `offset` what the id at `at` stands for, unless that id is out of range.
    DEVICE bool follow(i64 at, i64& offset) const {
        u64 id = read_integer(first, dtype, at);
        // One that stays negative is 2^63 or more, which no limit reaches.
        id += i64(id) < 0 ? wrap : 0;
        if (id >= limit) {
            atomicOr(any_invalid, 1);
            return false;
        }
        offset += i64(id) * stride;
        return true;
    }
};
