// c = a @ transpose(b) on 8-bit integers, four products to an instruction.
extern "C" __global__ void int8_matmul(const int* a, const int* b, int* c, const int* dims)
{
    int m = dims[0], n = dims[1], words = dims[2] / 4;
    int at = blockIdx.x * blockDim.x + threadIdx.x;
    if (at >= m * n) return;
    int sum = 0;
    for (int w = 0; w < words; ++w) sum = __dp4a(a[at / n * words + w], b[at % n * words + w], sum);
    c[at] = sum;
}
