// The largest of each 2 x 2 square.
#include <cfloat>

extern "C" __global__ void max_pool(const float* x, float* y, int height, int width)
{
    int col = blockIdx.x * 8 + threadIdx.x, row = blockIdx.y * 4 + threadIdx.y;
    if (row >= height / 2 || col >= width / 2) return;
    float top = -FLT_MAX;
    for (int i = 0; i < 2; ++i)
        for (int j = 0; j < 2; ++j) top = fmaxf(top, x[(2 * row + i) * width + 2 * col + j]);
    y[row * (width / 2) + col] = top;
}
