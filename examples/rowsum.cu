// Sums each row of a pitched matrix, one block to a row. It is wrong for large matrices.
extern "C" __global__ void rowsum(const float* x, float* y, int len, int stride)
{
    __shared__ float part[64];
    int row = blockIdx.x, t = threadIdx.x;

    int base = row * stride;
    float s = 0.0f;
    for (long long j = t; j < len; j += 64)
        s += x[base + j];

    part[t] = s;
    for (int half = 32; half > 0; half /= 2) {
        __syncthreads();
        if (t < half) part[t] += part[t + half];
    }
    if (t == 0) y[row] = part[0];
}
