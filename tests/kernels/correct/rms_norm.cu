// RMS normalisation in bf16. One warp to a row.
#include <cuda_bf16.h>

extern "C" __global__ void rms_norm(const __nv_bfloat16* x, const __nv_bfloat16* weight, __nv_bfloat16* y, int d)
{
    size_t base = (size_t)blockIdx.x * d;
    float squares = 0.0f;
    for (int j = threadIdx.x; j < d; j += 32) {
        float v = __bfloat162float(x[base + j]);
        squares += v * v;
    }
    for (int step = 16; step > 0; step /= 2) squares += __shfl_xor_sync(~0u, squares, step);
    float scale = rsqrtf(squares / d + 1e-6f);
    for (int j = threadIdx.x; j < d; j += 32)
        y[base + j] = __float2bfloat16(__bfloat162float(x[base + j]) * scale * __bfloat162float(weight[j]));
}
