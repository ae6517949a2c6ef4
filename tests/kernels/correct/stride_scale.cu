// Halves x. The blocks take the elements in turn.
extern "C" __global__ void stride_scale(const float* x, float* y, long long n)
{
    for (long long i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x)
        y[i] = 0.5f * x[i];
}
