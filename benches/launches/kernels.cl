// kernels.cu in OpenCL C.

// `layout` holds the lengths, then the strides of `a`, then those of `b`.
kernel void strided_add(global const float *a, global const float *b,
                        global const unsigned *layout, global float *out,
                        unsigned count, unsigned rank) {
    unsigned i = get_group_id(0) * get_local_size(0) + get_local_id(0);
    if (i >= count) return;
    size_t at_a = 0, at_b = 0;
    for (unsigned rest = i, axis = rank; axis-- > 0; rest /= layout[axis]) {
        size_t index = rest % layout[axis];
        at_a += index * layout[rank + axis];
        at_b += index * layout[2 * rank + axis];
    }
    out[i] = a[at_a] + b[at_b];
}

kernel void block_sum(global const float *x, global float *sums, unsigned count) {
    local float partial[128];
    unsigned t = get_local_id(0), i = get_group_id(0) * 128 + t;
    partial[t] = i < count ? x[i] : 0.0f;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (unsigned step = 64; step > 0; step /= 2) {
        if (t < step) partial[t] += partial[t + step];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (t == 0) sums[get_group_id(0)] = partial[0];
}

kernel void tiled_matmul(global const float *a, global const float *b, global float *c, unsigned n) {
    local float tile_a[16][16], tile_b[16][16];
    unsigned x = get_local_id(0), y = get_local_id(1);
    unsigned column = get_group_id(0) * 16 + x, row = get_group_id(1) * 16 + y;
    float sum = 0.0f;
    for (unsigned start = 0; start < n; start += 16) {
        tile_a[y][x] = row < n && start + x < n ? a[row * n + start + x] : 0.0f;
        tile_b[y][x] = start + y < n && column < n ? b[(start + y) * n + column] : 0.0f;
        barrier(CLK_LOCAL_MEM_FENCE);
        for (unsigned k = 0; k < 16; k++) sum += tile_a[y][k] * tile_b[k][x];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (row < n && column < n) c[row * n + column] = sum;
}
