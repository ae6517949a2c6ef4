// Transposes without tiles. The blocks take the elements in turn.
extern "C" __global__ void plain_transpose(const short* x, short* y, int rows, int cols)
{
    long long count = (long long)rows * cols, step = (long long)gridDim.x * blockDim.x;
    for (long long i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += step) {
        int row = i / cols, col = i % cols;
        y[(long long)col * rows + row] = x[i];
    }
}
