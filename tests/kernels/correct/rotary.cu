// Rotates each pair of neighbouring channels by its own angle.
namespace model {

struct Rotary {
    const float* cosines;
    const float* sines;
    int pairs;
    bool inverse;
};

__global__ void rotary(const float2* x, float* even, float* odd, Rotary with)
{
    long long j = (long long)blockIdx.x * blockDim.x + threadIdx.x, at = (long long)blockIdx.y * with.pairs + j;
    if (j >= with.pairs) return;
    float c = with.cosines[j], s = with.inverse ? -with.sines[j] : with.sines[j];
    even[at] = x[at].x * c - x[at].y * s;
    odd[at] = x[at].y * c + x[at].x * s;
}

}  // namespace model
