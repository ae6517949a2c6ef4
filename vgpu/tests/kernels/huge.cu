// Kernels for more than 2^31 bytes. Unless a comment says otherwise, each means y = ~x.
typedef unsigned char u8;
typedef long long i64;
#define KERNEL(name) extern "C" __global__ void name(const u8* x, u8* y, i64 n)

__device__ i64 thread() { return i64(blockIdx.x) * blockDim.x + threadIdx.x; }
__device__ i64 threads() { return i64(gridDim.x) * blockDim.x; }

KERNEL(invert) {
    if (thread() < n) y[thread()] = ~x[thread()];
}

KERNEL(signed_index) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = ~x[i];
}

KERNEL(unsigned_index) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = ~x[i];
}

KERNEL(truncated_source) {
    i64 i = thread();
    unsigned from = i;
    if (i < n) y[i] = ~x[from];
}

KERNEL(truncated_length) {
    if (thread() < int(n)) y[thread()] = ~x[thread()];
}

// Only where x is not zero.
KERNEL(branch_on_input) {
    if (thread() < n && x[thread()] != 0) y[thread()] = ~x[thread()];
}

// Adds x up in the first word of y.
KERNEL(total) {
    if (thread() < n) atomicAdd((unsigned*)y, x[thread()]);
}

KERNEL(wait_for_all_blocks) {
    if (threadIdx.x != 0) return;
    atomicAdd((unsigned*)y, 1);
    while (atomicAdd((unsigned*)y, 0) != gridDim.x) {}
}

KERNEL(stride) {
    for (i64 i = thread(); i < n; i += threads()) y[i] = ~x[i];
}

// y = ~y
KERNEL(stride_in_place) {
    for (i64 i = thread(); i < n; i += threads()) y[i] = ~y[i];
}

KERNEL(stride_signed) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x) y[i] = ~x[i];
}

KERNEL(stride_unsigned) {
    for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x) y[i] = ~x[i];
}

// The second loop skips to other places than the first, and reads what that left out.
KERNEL(two_passes) {
    for (i64 i = thread(); i < n; i += threads()) y[i] = x[i];
    for (i64 i = thread() + 64 * threads(); i < n; i += threads()) y[i] = ~y[i];
    for (i64 i = thread(); i < min(n, 64 * threads()); i += threads()) y[i] = ~y[i];
}

// Tiles pass through two shared buffers in turn, so that one barrier does for each.
KERNEL(double_buffered) {
    __shared__ u8 tiles[2][256];
    unsigned turn = 0, mirror = 255 - threadIdx.x;
    for (i64 start = blockIdx.x * 256; start < n; start += threads(), ++turn) {
        if (start + mirror < n) tiles[turn % 2][mirror] = x[start + mirror];
        __syncthreads();
        if (start + threadIdx.x < n) y[start + threadIdx.x] = ~tiles[turn % 2][threadIdx.x];
    }
}

// y[t] is the sum of thread t's share of x.
KERNEL(partial_sums) {
    u8 sum = 0;
    for (i64 i = thread(); i < n; i += threads()) sum += x[i];
    y[thread()] = sum;
}

// y[0] is the low byte of the place of the first 7.
KERNEL(search) {
    i64 i = 0;
    while (i < n && x[i] != 7) ++i;
    y[0] = i;
}

// Reads one byte past the end, at a place that a hash chooses.
KERNEL(hashed_past_the_end) {
    unsigned h = (threadIdx.x + 77) * 2654435761u;
    h = (h ^ h >> 15) * 33 + threadIdx.x;
    for (int round = 0; round < n; ++round) h = h * 31 + round;
    y[threadIdx.x] = x[h % unsigned(n) + 1];
}

// x holds a 64-bit offset into y.
KERNEL(narrow_load) {
    int offset = ((const i64*)x)[threadIdx.x];
    y[offset] = 1;
}

// x holds two 32-bit offsets into y.
KERNEL(two_words) {
    y[((const int*)x)[0]] = 1;
    y[((const int*)x)[1]] = 1;
}

// One row of 65,536 to a block. The compiler takes the product out of the loop.
KERNEL(hoisted_product) {
    const int row = blockIdx.x, length = n >> 15;
    for (int column = threadIdx.x; column < length; column += blockDim.x) {
        const int i = row * length + column;
        if (x[i] == 7) __nanosleep(1);
    }
    for (int column = threadIdx.x; column < length; column += blockDim.x) {
        const int i = row * length + column;
        y[i] = ~x[i];
    }
}

// The compiler computes `axis` from a zero-extended negative number, which does no harm.
KERNEL(last_axis_first) {
    size_t rank = n >> 32;
    const i64 one[2] = {1, n};
    unsigned from = 0;
#pragma unroll 1
    for (unsigned d = 0; d < rank; ++d) {
        unsigned axis = rank - 1 - d;
        from += thread() * one[axis] * one[axis + rank - 1];
    }
    if (thread() < n) y[thread()] = ~x[from];
}

KERNEL(negative_step) {
    unsigned back = threadIdx.x - 1;
    y[threadIdx.x] = (x + 1)[back];
}
