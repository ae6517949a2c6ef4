// Adds 1 to x. Each block takes an equal stretch.
extern "C" __global__ void even_chunks(const float* x, float* y, int n)
{
    long long low = (long long)blockIdx.x * n / gridDim.x, high = (long long)(blockIdx.x + 1) * n / gridDim.x;
    for (long long i = low + threadIdx.x; i < high; i += blockDim.x) y[i] = x[i] + 1;
}
