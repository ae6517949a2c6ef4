// Looks up one row of the table for each token.
#include <cstdint>

__global__ void embedding(const float* table, const int32_t* tokens, float* y, int64_t count, int64_t width, int64_t vocabulary)
{
    int64_t i = (int64_t)blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= count * width) return;
    int64_t token = tokens[i / width];
    y[i] = token < vocabulary ? table[token * width + i % width] : 0.0f;
}
