// Ordinary CUDA C++ that needs more than one instruction at a time. Thread i leaves a result in x[i].
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cstdio>
#include <cuda/barrier>

namespace cg = cooperative_groups;

#define KERNEL(name) extern "C" __global__ void name(int* x, int n)
#define TID int(threadIdx.x)
#define GID int(blockIdx.x * blockDim.x + threadIdx.x)

__device__ __noinline__ int fibonacci(int k) { return k < 2 ? k : fibonacci(k - 1) + fibonacci(k - 2); }

KERNEL(recursion) { x[GID] = fibonacci(GID % 9); }

struct Triple { char small; long long large; short middle; };

__device__ __noinline__ Triple rotate(Triple t, int* calls) {
    ++*calls;
    return {char(t.middle), t.small, short(t.large)};
}

KERNEL(structs_by_value) {
    int calls = 0;
    Triple t = {char(GID % 100), 2, 3};
    for (int k = 0; k <= GID % 2; ++k) t = rotate(t, &calls);
    x[GID] = t.large * 1000 + t.middle * 10 + calls;
}

__device__ int twice(int v) { return 2 * v; }
__device__ int negated(int v) { return -v; }
__device__ int (*functions[])(int) = {twice, negated};
__device__ int squares[] = {0, 1, 4, 9, 16};
__device__ int* later_squares = squares + 2;
__constant__ short primes[2][2] = {{2, 3}, {5}};

KERNEL(module_variables) { x[GID] = functions[GID % 2](later_squares[GID % 3] + primes[GID / 2 % 2][GID % 2]); }

KERNEL(jump_table) {
    asm volatile(
        "{ table: .branchtargets ten, twenty, done; mov.b32 %0, 0; brx.idx %1, table;"
        "twenty: add.s32 %0, %0, 10; ten: add.s32 %0, %0, 10; done: }"
        : "=r"(x[GID]) : "r"(GID % 3));
}

KERNEL(stack_and_heap) {
    int count = GID % 5 + 1;
    volatile int* near = static_cast<int*>(alloca(4 * count));
    volatile int* far = static_cast<int*>(malloc(4 * count));
    for (int k = 0; k < count; ++k) near[k] = far[k] = k + fibonacci(3);
    x[GID] = near[count - 1] * far[0];
    free(const_cast<int*>(far));
}

KERNEL(wide_integers) {
    unsigned __int128 big = (unsigned __int128)(GID + n) << 90 | 12345;
    x[GID] = int(big * 3 / ((unsigned __int128)n << 80 | 1));
}

KERNEL(math_library) {
    double angle = 1e6 * GID;
    x[GID] = __double2int_rn(1e4 * (sin(angle) + pow(1.01, GID) + logf(GID + 1.0f) + tanhf(GID / 64.0f)));
}

__device__ int lock, served;

// Lanes of one warp wait for each other.
KERNEL(spin_lock) {
    while (atomicCAS(&lock, 0, 1) != 0) {}
    __threadfence();
    int turn = static_cast<volatile int&>(served);
    x[turn] = turn;
    served = turn + 1;
    __threadfence();
    atomicExch(&lock, 0);
}

// The first warp produces for the second, twice over.
KERNEL(named_barriers) {
    __shared__ int slot[32];
    int sum = 0;
    for (int round = 1; round <= 2; ++round) {
        if (TID < 32) {
            slot[TID] = TID * round;
            asm volatile("bar.arrive 1, 64; bar.sync 2, 64;" ::: "memory");
        } else {
            asm volatile("bar.sync 1, 64;" ::: "memory");
            sum += slot[63 - TID];
            asm volatile("bar.arrive 2, 64;" ::: "memory");
        }
    }
    x[GID] = sum + __syncthreads_count(TID % 4 == 0);
}

KERNEL(cooperative_groups_sums) {
    cg::thread_block block = cg::this_thread_block();
    x[GID] = cg::reduce(cg::tiled_partition<8>(block), GID, cg::plus<int>());
    cg::this_grid().sync();
    int other = x[(GID + 64) % n];
    cg::this_grid().sync();
    x[GID] = cg::reduce(cg::tiled_partition<64>(block), other, cg::greater<int>());
}

KERNEL(asynchronous_barrier) {
    __shared__ int stage[64];
#pragma nv_diag_suppress static_var_with_dynamic_init
    __shared__ cuda::barrier<cuda::thread_scope_block> copied;
    x[GID] = GID;
    if (TID == 0) init(&copied, 64);
    __syncthreads();
    cuda::memcpy_async(&stage[TID], &x[GID], cuda::aligned_size_t<4>(4), copied);
    copied.arrive_and_wait();
    x[GID] = stage[63 - TID];
}

KERNEL(printing) {
    printf("<%5d|%-4x|%hhd|%lld|%c|%.2f|%g|%.3s|%%>\n", -n, 255, 257, 1ll << 40, 'A', 1.005f * n, 1e-9, "abcdef");
}
