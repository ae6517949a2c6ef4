// y = alpha * A x + beta * y. One thread to a row, four products to a step.
extern "C" __global__ void gemv(const float* a, const float* x, float* y, float alpha, float beta, int m, int n, int lda)
{
    long long row = (long long)blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= m) return;
    a += row * lda;
    float sum = beta * y[row];
    int j = 0;
    for (; n - j >= 4; j += 4)
        sum += alpha * ((a[j] * x[j] + a[j + 1] * x[j + 1]) + (a[j + 2] * x[j + 2] + a[j + 3] * x[j + 3]));
    for (; j < n && j < 1000; ++j) sum += alpha * a[j] * x[j];
    y[row] = sum;
}
