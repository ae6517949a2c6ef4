// The address of one field in each of many records: a constant, plus each index times its scale.
// src/records/path.rs folds a path into this plan.
#include "integers.cuh"
#include "walk.cuh"

constexpr int MAX_INDICES = 16;

struct Term {
    const void* first;
    i64 stride;  // in elements; zero where one index serves every record
    u64 scale;
    DType dtype;
};

struct Plan {
    u64 count;
    u64 base;
    u64 movable;  // the bits of the base that an offset may change
    u64 constant;
    u32 term_count;
    Term terms[MAX_INDICES];
};

// The offset wraps in T, and is signed.
template <class T> DEVICE void locate(const Plan& plan, u64* out) {
    u64 record = thread_number();
    if (record >= plan.count) return;
    Wrapping<T> offset = plan.constant;
#pragma unroll 1
    for (u32 k = 0; k < plan.term_count; k++) {
        const Term& term = plan.terms[k];
        Wrapping<T> index = read_integer(term.first, term.dtype, i64(record) * term.stride);
        offset += index * Wrapping<T>(term.scale);
    }
    u64 moved = plan.base + i64(cuda::std::make_signed_t<T>(offset));
    out[record] = (plan.base & ~plan.movable) | (moved & plan.movable);
}

#define RECORDS(T) \
    KERNEL records_##T(const __grid_constant__ Plan plan, u64* out) { locate<T>(plan, out); }
FOR_EACH_WIDTH(RECORDS)
