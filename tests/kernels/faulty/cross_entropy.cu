// The loss of each row of logits against its label. One thread to a row.
#include <cassert>

extern "C" __global__ void cross_entropy(const float* logits, const long long* labels, float* loss, int rows, int classes)
{
    long long r = (long long)blockIdx.x * blockDim.x + threadIdx.x;
    if (r >= rows) return;
    const float* row = logits + r * classes;
    assert(labels[r] > 0 && labels[r] < classes);
    float top = row[0], total = 0.0f;
    for (int j = 1; j < classes; ++j) top = fmaxf(top, row[j]);
    for (int j = 0; j < classes; ++j) total += expf(row[j] - top);
    loss[r] = top + __logf(total) - row[labels[r]];
}
