// y = alpha * x, WIDTH elements to a thread. It is right.
#include <cuda_fp16.h>

template <typename T, int WIDTH>
__global__ void scale(const T* x, T* y, float alpha, long long n)
{
    long long first = ((long long)blockIdx.x * blockDim.x + threadIdx.x) * WIDTH;
    for (long long i = first; i < first + WIDTH && i < n; ++i) y[i] = T(alpha * float(x[i]));
}

template __global__ void scale<float, 4>(const float*, float*, float, long long);
template __global__ void scale<__half, 8>(const __half*, __half*, float, long long);
