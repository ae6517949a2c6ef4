// The softmax of each row. One warp to a row.
#include <cmath>

extern "C" __global__ void softmax(const float* x, float* y, int cols)
{
    const float* row = x + (size_t)blockIdx.x * cols;
    float top = -INFINITY;
    for (size_t j = threadIdx.x; j < cols; j += 32) top = fmaxf(top, row[j]);
    for (int d = 16; d > 0; d /= 2) top = fmaxf(top, __shfl_xor_sync(~0u, top, d));

    float total = 0.0f;
    for (size_t j = threadIdx.x; j < cols; j += 32) total += __expf(row[j] - top);
    for (int d = 16; d > 0; d /= 2) total += __shfl_xor_sync(~0u, total, d);

    float share = 1.0f / total;
    for (size_t j = threadIdx.x; j < cols; j += 32) y[(size_t)blockIdx.x * cols + j] = __expf(row[j] - top) * share;
}
