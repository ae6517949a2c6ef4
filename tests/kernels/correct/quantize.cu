// Scales to 8 bits, saturating and rounding towards zero.
#include <cstdint>

extern "C" __global__ void quantize(const float* x, int8_t* y, float scale, uint32_t n)
{
    uint64_t i = (uint64_t)blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = (int8_t)(int)fminf(fmaxf(x[i] * scale, -128.0f), 127.0f);
}
