// Copies rows, with a path of its own for the width of one model.
extern "C" __global__ void tuned_copy(const float* x, float* y, int width)
{
    size_t base = (size_t)blockIdx.x * width;
    if (width == 2880) {
        for (int j = threadIdx.x; j < 704; j += 32)
            reinterpret_cast<float4*>(y + base)[j] = reinterpret_cast<const float4*>(x + base)[j];
        return;
    }
    for (long long j = threadIdx.x; j < width; j += 32) y[base + j] = x[base + j];
}
