// Copies the rows that the ids name. One block to an id.
extern "C" __global__ void lookup_rows(const short* table, const int* ids, short* y, int width)
{
    const short* row = table + ids[blockIdx.x] * width;
    short* out = y + (long long)blockIdx.x * width;
    for (long long j = threadIdx.x; j < width; j += blockDim.x) out[j] = row[j];
}
