// Widens bytes, one to a thread.
extern "C" __global__ void widen_bytes(const unsigned char* x, short* y, size_t n)
{
    size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
    if (i < n) y[i] = x[i];
}
