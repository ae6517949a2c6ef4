// Sorts each row of up to 64 keys.
#include <climits>

extern "C" __global__ void bitonic_sort(int* keys, int len)
{
    __shared__ int s[64];
    int t = threadIdx.x;
    keys += (size_t)blockIdx.x * len;
    s[t] = t < len ? keys[t] : INT_MAX;
    for (int size = 2; size <= 64; size *= 2) {
        for (int gap = size / 2; gap > 0; gap /= 2) {
            __syncthreads();
            int other = t ^ gap;
            if (other > t) {
                int a = s[t], b = s[other];
                if (((int)((unsigned)a - b) > 0) == ((t & size) == 0)) s[t] = b, s[other] = a;
            }
        }
    }
    __syncthreads();
    if (t < len) keys[t] = s[t];
}
