// y += a * x, with BLAS's increments.
template <typename T>
__global__ void axpy(long long n, T a, const T* x, long long incx, T* y, long long incy)
{
    for (long long i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        y[i * incy] += a * x[i * incy];
}

template __global__ void axpy(long long, double, const double*, long long, double*, long long);
