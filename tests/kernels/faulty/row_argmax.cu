// The position of each row's first largest element. One warp to a row.
#include <cmath>

extern "C" __global__ void row_argmax(const double* x, int* best, int len)
{
    double top = -INFINITY;
    int at = len;
    for (long long j = threadIdx.x; j < len; j += 32) {
        double v = x[(size_t)blockIdx.x * len + j];
        if (v > top) top = v, at = j;
    }
    for (int d = 16; d > 0; d /= 2) {
        double v = __shfl_down_sync(~0u, top, d);
        int j = __shfl_down_sync(~0u, at, d);
        if (v > top) top = v, at = j;
    }
    if (threadIdx.x == 0) best[blockIdx.x] = at;
}
