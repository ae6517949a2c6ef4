// Adds x to y, on a grid that is capped.
extern "C" __global__ void stride_accumulate(const int* x, int* y, size_t n)
{
    unsigned step = blockDim.x * gridDim.x;
    for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += step)
        y[i] += x[i];
}
