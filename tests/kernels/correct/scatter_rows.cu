// Adds each row of x to the row of the table that its id names.
extern "C" __global__ void scatter_rows(const float* x, const int* ids, float* table, int width)
{
    int id = ids[blockIdx.x];
    for (int j = threadIdx.x; j < width; j += 64)
        atomicAdd(&table[(long long)id * width + j], x[(size_t)blockIdx.x * width + j]);
}
