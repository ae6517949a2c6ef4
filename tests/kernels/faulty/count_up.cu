// Writes each element's index. One block walks the whole array, a tile at a time.
extern "C" __global__ void count_up(long long* y, long long n)
{
    __shared__ long long first;
    unsigned next = 0;
    for (long long start = 0; start < n; start += 256) {
        if (threadIdx.x == 0) first = next;
        __syncthreads();
        if (start + threadIdx.x < n) y[start + threadIdx.x] = first + threadIdx.x;
        __syncthreads();
        next += blockDim.x;
    }
}
