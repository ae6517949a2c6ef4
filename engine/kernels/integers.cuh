// Reading an array of any integer type.
#pragma once

#include "element.cuh"

// Signed types are sign-extended, and unsigned ones zero-extended.
DEVICE u64 read_integer(const void* first, DType dtype, i64 offset) {
    switch (dtype) {
    case DType::I8: return static_cast<const i8*>(first)[offset];
    case DType::I16: return static_cast<const i16*>(first)[offset];
    case DType::I32: return static_cast<const i32*>(first)[offset];
    case DType::U8: return static_cast<const u8*>(first)[offset];
    case DType::U16: return static_cast<const u16*>(first)[offset];
    case DType::U32: return static_cast<const u32*>(first)[offset];
    default: return static_cast<const u64*>(first)[offset];
    }
}
