// Causal attention in one pass over the keys. One thread to a query.
#include <cmath>

constexpr int MAX_HEAD = 8;

extern "C" __global__ void attention(const float* q, const float* k, const float* v, float* out, int len, int head, float scale)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= len) return;
    float top = -INFINITY, total = 0.0f, sum[MAX_HEAD] = {};
    for (int j = 0; j <= i; ++j) {
        float score = 0.0f;
        for (int d = 0; d < head; ++d) score += q[i * head + d] * k[j * head + d];
        score *= scale;
        float higher = fmaxf(top, score), fade = expf(top - higher), weight = expf(score - higher);
        total = total * fade + weight;
        for (int d = 0; d < head; ++d) sum[d] = sum[d] * fade + weight * v[j * head + d];
        top = higher;
    }
    for (int d = 0; d < head; ++d) out[i * head + d] = sum[d] / total;
}
