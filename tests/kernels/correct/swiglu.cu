// silu(gate) * up in half precision, two elements to a thread.
#include <cuda_fp16.h>

__device__ inline float silu(float x) { return x / (1.0f + __expf(-x)); }

extern "C" __global__ void swiglu(const half2* gate, const half2* up, half2* y, unsigned pairs)
{
    size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= pairs) return;
    float2 g = __half22float2(gate[i]), u = __half22float2(up[i]);
    y[i] = __floats2half2_rn(silu(g.x) * u.x, silu(g.y) * u.y);
}
