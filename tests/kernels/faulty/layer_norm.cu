// Layer normalisation. One block to a row.
__device__ float block_sum(float mine)
{
    __shared__ float part[2];
    for (int d = 16; d > 0; d /= 2) mine += __shfl_down_sync(~0u, mine, d);
    if (threadIdx.x % 32 == 0) part[threadIdx.x / 32] = mine;
    __syncthreads();
    return part[0] + part[1];
}

__global__ void layer_norm(const float* x, const float* gain, const float* bias, float* y, int d, float eps)
{
    x += (size_t)blockIdx.x * d;
    y += (size_t)blockIdx.x * d;
    float sum = 0.0f, squares = 0.0f;
    for (int j = threadIdx.x; j < d; j += 64) sum += x[j];
    float mean = block_sum(sum) / d;
    for (int j = threadIdx.x; j < d; j += 64) squares += (x[j] - mean) * (x[j] - mean);
    float scale = rsqrtf(block_sum(squares) / d + eps);
    for (int j = threadIdx.x; j < d; j += 64) y[j] = (x[j] - mean) * scale * gain[j] + bias[j];
}
