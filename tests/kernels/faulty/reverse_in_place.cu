// Reverses a vector through dynamic shared memory, in one block.
extern "C" __global__ void reverse_in_place(long long* x, int n)
{
    extern __shared__ long long staged[];
    for (int i = threadIdx.x; i < n; i += blockDim.x) staged[n - 1 - i] = x[i];
    __syncthreads();
    for (int i = threadIdx.x; i < n; i += blockDim.x) x[i] = staged[i];
}
