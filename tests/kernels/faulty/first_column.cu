// Takes the first column of a matrix whose pitch is given in bytes.
extern "C" __global__ void first_column(const float* x, float* y, unsigned rows, size_t pitch)
{
    size_t row = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
    if (row >= rows) return;
    unsigned offset = row * pitch;
    y[row] = *(const float*)((const char*)x + offset);
}
