// The integer mean of the elements that each mask selects, or 0 if it selects none.
extern "C" __global__ void group_mean(const int* x, const bool* mask, int* mean, int* members, int groups, int len)
{
    long long g = (long long)blockIdx.x * blockDim.x + threadIdx.x;
    if (g >= groups) return;
    int sum = 0, count = 0;
    for (int j = 0; j < len; ++j)
        if (mask[g * len + j]) sum += x[j], ++count;
    members[g] = count;
    mean[g] = sum / count;
}
