// A three-point stencil, through a tile with a halo.
constexpr int TILE = 64;

extern "C" __global__ void stencil(const float* x, float* y, long long outputs)
{
    __shared__ float tile[TILE + 2];
    int t = threadIdx.x;
    long long i = (long long)blockIdx.x * TILE + t;
    if (i < outputs + 2) tile[t] = x[i];
    if (t < 2 && i + TILE < outputs + 2) tile[TILE + t] = x[i + TILE];
    __syncthreads();
    if (i < outputs) y[i] = 0.25 * (tile[t] + tile[t + 2]) + 0.1 * tile[t + 1];
}
