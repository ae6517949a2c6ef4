// Scales each batch by its own factor. The batches lie along the grid's z.
extern "C" __global__ void batch_scale(const short* x, const short* factor, int* y, int batches, int len)
{
    long long i = (long long)blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= len) return;
    for (long long b = blockIdx.z; b < batches; b += gridDim.z)
        y[b * len + i] = x[b * len + i] * factor[b];
}
