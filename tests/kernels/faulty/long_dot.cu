// Adds the dot product of a and b to the total. The blocks take the elements in turn.
extern "C" __global__ void long_dot(const float* a, const float* b, float* total, long long length)
{
    int n = length;
    float sum = 0;
    for (long long i = blockIdx.x * 256 + threadIdx.x; i < n; i += 256 * gridDim.x) sum += a[i] * b[i];
    atomicAdd(total, sum);
}
