// For each check, kernels that fail it and legal kernels that look like them.
#include <cassert>
#include <cuda/atomic>
#include <cuda_pipeline.h>
#define KERNEL(name) extern "C" __global__ void name(int* x, int n)
#define TID int(threadIdx.x)

KERNEL(past_the_end) { if (TID <= n) x[TID] = 1; }
KERNEL(up_to_the_end) { if (TID < n) x[TID] = 1; }

KERNEL(wrapped_index) { x[TID] = x[n << 25]; }

KERNEL(vector_over_the_end) { x[0] = reinterpret_cast<volatile long long*>(x)[n / 2]; }

KERNEL(into_the_next_array) {
    __shared__ int first[32], second[32];
    first[TID + (n > 0)] = second[TID] = 1;
    __syncthreads();
    x[TID] = first[TID] + second[31 - TID];
}

KERNEL(past_a_local_array) {
    volatile int own[4];
    own[n / 16] = 1;
    x[TID] = own[n / 16];
}

KERNEL(misaligned_vector) { reinterpret_cast<int4*>(x + n / 64)[0] = make_int4(1, 2, 3, 4); }
KERNEL(aligned_vector) { reinterpret_cast<int4*>(x + n / 16)[0] = make_int4(1, 2, 3, 4); }

KERNEL(use_after_free) {
    volatile int* block = static_cast<int*>(malloc(n));
    free(const_cast<int*>(block));
    block[1] = 1;
}

KERNEL(use_before_free) {
    volatile int* block = static_cast<int*>(malloc(n));
    block[1] = 1;
    free(const_cast<int*>(block));
}

// Only the first 16 elements are written.
__device__ __forceinline__ int half_written() {
    __shared__ int cells[32];
    if (TID < 16) cells[TID] = TID;
    __syncthreads();
    return static_cast<volatile int*>(cells)[TID];
}

KERNEL(undefined_branch) { if (half_written() > n) x[TID] = 1; }
KERNEL(undefined_address) { x[half_written()] = 1; }
KERNEL(undefined_discarded) { x[half_written() & (TID < 16 ? n - 1 : 0)] = 1; }

KERNEL(undefined_bytes_masked_off) {
    __shared__ volatile int word;
    *reinterpret_cast<volatile char*>(&word) = 3;
    if (((word << 8) & 0xffff) == n * 12) x[TID] = 1;
}

KERNEL(shuffle_from_an_ended_lane) {
    if (TID >= 16) return;
    x[__shfl_down_sync(0xffff, TID, 1)] = 1;
}

KERNEL(shuffle_discarded) {
    if (TID >= 16) return;
    int next = __shfl_down_sync(0xffff, TID, 1);
    x[TID < 15 ? next : 0] = 1;
}

template <bool WAIT>
__device__ __forceinline__ void staged(int* x) {
    __shared__ int stage[32];
    __pipeline_memcpy_async(&stage[TID], &x[TID], 4);
    __pipeline_commit();
    if (WAIT) __pipeline_wait_prior(0);
    if (stage[TID] == 0) x[TID] = 1;
}

KERNEL(copy_not_waited_for) { staged<false>(x); }
KERNEL(copy_waited_for) { staged<true>(x); }

KERNEL(quotient_by_zero) { x[TID / (n - 64)] = 1; }

KERNEL(quotient_discarded) {
    int quotient;
    asm volatile("div.s32 %0, %1, %2;" : "=r"(quotient) : "r"(TID), "r"(n - 64));
    x[n == 64 ? TID : quotient] = 1;
}

enum Between { NOTHING, WARP, HALF_WARP, BLOCK };

template <Between BETWEEN>
__device__ __forceinline__ void exchange(int* x, int distance) {
    __shared__ volatile int cells[64];
    cells[TID] = TID;
    if (BETWEEN == WARP) __syncwarp();
    if (BETWEEN == HALF_WARP) __syncwarp(0xffffu << (TID & 16));
    if (BETWEEN == BLOCK) __syncthreads();
    x[TID] = cells[TID ^ distance];
}

KERNEL(volatile_exchange) { exchange<NOTHING>(x, 1); }
KERNEL(warp_exchange) { exchange<WARP>(x, 1); }
KERNEL(exchange_past_the_warp) { exchange<WARP>(x, 32); }
KERNEL(block_exchange) { exchange<BLOCK>(x, 32); }
KERNEL(exchange_past_the_mask) { exchange<HALF_WARP>(x, 16); }
KERNEL(half_warp_exchange) { exchange<HALF_WARP>(x, 8); }

KERNEL(overwritten_while_read) {
    int seen = x[0];
    if (TID == 31) x[0] = seen + n;
    x[TID + 1] = seen;
}

KERNEL(overwritten_after_a_shuffle) {
    int sum = __shfl_xor_sync(0xffffffff, x[TID] + n, 1);
    if (TID == 0) x[1] = sum;
}

KERNEL(published_by_a_shuffle) {
    x[TID] = n;
    int other = __shfl_xor_sync(0xffffffff, TID, 1);
    x[32 + TID] = x[other];
}

KERNEL(overwritten_before_a_later_block) {
    if (x[0] == n) return;
    __syncthreads();
    if (TID + blockIdx.x == 0) x[0] = n;
}

KERNEL(different_values) { x[0] = blockIdx.x; }
KERNEL(same_value) { x[0] = n; }
KERNEL(adjacent_bytes) { reinterpret_cast<char*>(x)[blockIdx.x * blockDim.x + TID] = TID; }

KERNEL(lost_update) { x[TID] += n; }
KERNEL(atomic_update) { atomicAdd(&x[TID], n); }

KERNEL(swap_loop) {
    for (int old = x[0], assumed = old + 1; old != assumed;) {
        assumed = old;
        old = atomicCAS(x, assumed, assumed + n);
    }
}

KERNEL(read_among_atomics) {
    atomicAdd(x, n);
    x[TID + 1] = x[0];
}

template <bool FENCE>
__device__ __forceinline__ void last_block_sums(int* x) {
    __shared__ bool last;
    if (TID == 0) {
        x[2 + blockIdx.x] = 1;
        if (FENCE) __threadfence();
        last = atomicAdd(x, 1) == gridDim.x - 1;
    }
    __syncthreads();
    if (last && TID < gridDim.x) atomicAdd(x + 1, x[2 + TID]);
}

KERNEL(handover_without_fence) { last_block_sums<false>(x); }
KERNEL(handover_with_fence) { last_block_sums<true>(x); }

KERNEL(two_barriers) {
    if (TID < n / 2) {
        asm volatile("bar.sync 0; // one");
    } else {
        asm volatile("bar.sync 0; // another");
    }
}

KERNEL(two_unaligned_barriers) {
    if (TID < n / 4) {
        asm volatile("barrier.sync 0; // one");
    } else {
        asm volatile("barrier.sync 0; // another");
    }
}

KERNEL(return_before_barrier) {
    if (TID >= n - 20) return;
    x[TID] = 1;
    __syncthreads();
    if (TID == 0) x[63] = x[n - 21];
}

template <unsigned MASK>
__device__ __forceinline__ void half_shuffles(int* x) {
    if (TID < 16) x[TID] = __shfl_xor_sync(MASK, TID, 1);
    __syncthreads();
}

KERNEL(mask_names_absent_lanes) { half_shuffles<0xffffffff>(x); }
KERNEL(mask_names_present_lanes) { half_shuffles<0xffff>(x); }

KERNEL(doubling_zero) {
    int size = x[0];
    while (size < n) asm volatile("shl.b32 %0, %0, 1;" : "+r"(size));
    x[1] = size;
}

KERNEL(flag_never_set) { while (atomicAdd(x, 0) == 0) {} }

KERNEL(flag_set_by_a_later_block) {
    if (blockIdx.x == 1) atomicExch(x, 1);
    while (atomicAdd(x, 0) == 0) {}
}

KERNEL(counter_skips_its_bound) {
#pragma unroll 1
    for (unsigned char i = 1; i != n; i += 2) static_cast<volatile int*>(x)[0] = i;
}

KERNEL(long_loop) {
#pragma unroll 1
    for (long long i = 0; i < (long long)n << 32; ++i) static_cast<volatile int*>(x)[0] = i;
}

KERNEL(failed_assertion) { assert(TID < n / 2); }
KERNEL(true_assertion) { assert(TID < n); }
KERNEL(trap_instruction) { if (TID == n / 2) __trap(); }

extern "C" __global__ void __launch_bounds__(64) bounded(int* x, int n) { x[0] = n; }

KERNEL(cleared_among_atomics) {
    if (threadIdx.x == 0) x[0] = 0;
    atomicAdd(x, n);
}

KERNEL(read_after_own_atomic) {
    atomicAdd(x, n);
    if (threadIdx.x == 63) x[1] = x[0];
}

KERNEL(cleared_before_atomics) {
    if (threadIdx.x == 0) x[0] = 0;
    __syncthreads();
    atomicAdd(x, n);
    __syncthreads();
    if (threadIdx.x == 63) x[1] = x[0];
}

KERNEL(bit_field) {
    __shared__ struct { unsigned low : 3, high : 29; } fields[64];
    fields[threadIdx.x].low = n + 5;
    __syncthreads();
    if (fields[threadIdx.x ^ 1].low != 5) __trap();
}

// A byte is updated by a compare-and-swap of its word, whose other bytes were never written.
KERNEL(swap_beside_undefined_bytes) {
    __shared__ unsigned words[8];
    unsigned* word = &words[TID % 8];
    if (TID < 8) reinterpret_cast<char*>(word)[1] = 0;
    __syncthreads();
    for (unsigned old = *word, assumed;;) {
        assumed = old;
        old = atomicCAS(word, assumed, (assumed & ~0xff00u) | (((assumed & 0xff00) + 0x100) & 0xff00));
        if (old == assumed) break;
    }
    __syncthreads();
    if (reinterpret_cast<char*>(word)[1] != n / 8) __trap();
}

KERNEL(atomic_byte_beside_undefined_bytes) {
    __shared__ __align__(4) char bytes[4];
    cuda::atomic_ref<char, cuda::thread_scope_block> count(bytes[2]);
    if (TID == 0) bytes[2] = 0;
    __syncthreads();
    count += 1;
    __syncthreads();
    if (count != n) __trap();
}

KERNEL(lock_never_cleared) {
    __shared__ int lock;
    while (atomicCAS(&lock, 0, 1) != 0) {}
}

KERNEL(swap_loop_on_undefined) {
    __shared__ int total;
    for (int old = static_cast<volatile int&>(total), assumed;;) {
        assumed = old;
        old = atomicCAS(&total, assumed, assumed + n);
        if (old == assumed) break;
    }
    if (static_cast<volatile int&>(total) == n) x[0] = 1;
}
