// The benchmark's kernels. kernels.cl has the same in OpenCL C, and loops.c as plain loops.

// `layout` holds the lengths, then the strides of `a`, then those of `b`.
extern "C" __global__ void strided_add(const float *a, const float *b, const unsigned *layout,
                                       float *out, unsigned count, unsigned rank) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= count) return;
    size_t at_a = 0, at_b = 0;
    for (unsigned rest = i, axis = rank; axis-- > 0; rest /= layout[axis]) {
        size_t index = rest % layout[axis];
        at_a += index * layout[rank + axis];
        at_b += index * layout[2 * rank + axis];
    }
    out[i] = a[at_a] + b[at_b];
}

extern "C" __global__ void block_sum(const float *x, float *sums, unsigned count) {
    __shared__ float partial[128];
    unsigned t = threadIdx.x, i = blockIdx.x * 128 + t;
    partial[t] = i < count ? x[i] : 0.0f;
    __syncthreads();
    for (unsigned step = 64; step > 0; step /= 2) {
        if (t < step) partial[t] += partial[t + step];
        __syncthreads();
    }
    if (t == 0) sums[blockIdx.x] = partial[0];
}

extern "C" __global__ void tiled_matmul(const float *a, const float *b, float *c, unsigned n) {
    __shared__ float tile_a[16][16], tile_b[16][16];
    unsigned x = threadIdx.x, y = threadIdx.y;
    unsigned column = blockIdx.x * 16 + x, row = blockIdx.y * 16 + y;
    float sum = 0.0f;
    for (unsigned start = 0; start < n; start += 16) {
        tile_a[y][x] = row < n && start + x < n ? a[row * n + start + x] : 0.0f;
        tile_b[y][x] = start + y < n && column < n ? b[(start + y) * n + column] : 0.0f;
        __syncthreads();
        for (unsigned k = 0; k < 16; k++) sum += tile_a[y][k] * tile_b[k][x];
        __syncthreads();
    }
    if (row < n && column < n) c[row * n + column] = sum;
}
