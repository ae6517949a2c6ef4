// The running sum of each row, 32 elements at a time. One warp to a row.
extern "C" __global__ void warp_scan(const float* x, float* y, int len)
{
    int lane = threadIdx.x;
    size_t base = (size_t)blockIdx.x * len;
    float carry = 0.0f;
    for (long long at = 0; at < len; at += 32) {
        float sum = at + lane < len ? x[base + at + lane] : 0.0f;
        for (int d = 1; d < 32; d *= 2) {
            float below = __shfl_up_sync(~0u, sum, d);
            if (lane >= d) sum += below;
        }
        if (at + lane < len) y[base + at + lane] = carry + sum;
        carry += __shfl_sync(~0u, sum, 31);
    }
}
