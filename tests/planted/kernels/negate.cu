// y = -x, four elements to a thread: once right, and then with one fault each.

__device__ void negate_four(const float* x, float* y, long long first) {
    float4 v = *reinterpret_cast<const float4*>(x + first);
    *reinterpret_cast<float4*>(y + first) = make_float4(-v.x, -v.y, -v.z, -v.w);
}

__device__ long long first_element() { return 4 * (1ll * blockIdx.x * blockDim.x + threadIdx.x); }

extern "C" __global__ void right(const float* x, float* y, long long n) {
    long long first = first_element();
    if (first + 4 <= n) return negate_four(x, y, first);
    for (long long i = first; i < n; ++i) y[i] = -x[i];
}

// Every value is right, so only a bounds check can see this one.
extern "C" __global__ void tail_over_read(const float* x, float* y, long long n) {
    long long first = first_element();
    if (first >= n) return;
    float4 v = *reinterpret_cast<const float4*>(x + first);
    float lanes[4] = {v.x, v.y, v.z, v.w};
    for (int i = 0; i < 4 && first + i < n; ++i) y[first + i] = -lanes[i];
}

extern "C" __global__ void tail_unwritten(const float* x, float* y, long long n) {
    long long first = first_element();
    if (first + 4 <= n) negate_four(x, y, first);
}

// A prime far from every boundary: only the comparison itself gives it away.
extern "C" __global__ void wrong_at_one_size(const float* x, float* y, long long n) {
    long long first = first_element();
    for (long long i = first; i < n && i < first + 4; ++i) y[i] = n == 7919 ? x[i] : -x[i];
}

// The result is right, but the operand is not what it was.
extern "C" __global__ void overwrites_operand(float* x, float* y, long long n) {
    long long first = first_element();
    for (long long i = first; i < n && i < first + 4; ++i) y[i] = x[i] = -x[i];
}

// Past 2^32 elements the read wraps to the start: in bounds, and wrong.
extern "C" __global__ void narrow_read(const float* x, float* y, long long n) {
    unsigned from = 4 * (blockIdx.x * blockDim.x + threadIdx.x);
    long long first = first_element();
    for (int i = 0; i < 4 && first + i < n; ++i) y[first + i] = -x[from + i];
}
