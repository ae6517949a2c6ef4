// The largest byte of each row of four. One warp to a row.
extern "C" __global__ void warp_row_max(const unsigned char* x, unsigned char* y, size_t rows)
{
    size_t row = (blockIdx.x * blockDim.x + threadIdx.x) / 32;
    if (row >= rows) return;
    int most = x[row * 4 + threadIdx.x % 4];
    for (int d = 1; d < 4; d *= 2) most = max(most, __shfl_xor_sync(0xffffffffu, most, d));
    if (threadIdx.x % 32 == 0) y[row] = most;
}
