// The difference between each element and the one before it. It is wrong: a barrier is missing.
extern "C" __global__ void differences(const int* x, int* y, long long n)
{
    __shared__ int tile[129];
    long long i = (long long)blockIdx.x * 128 + threadIdx.x;

    if (threadIdx.x == 0) tile[0] = x[i];
    if (i + 1 < n) tile[threadIdx.x + 1] = x[i + 1];
    if (i + 1 < n) y[i] = tile[threadIdx.x + 1] - tile[threadIdx.x];
}
