// Three lanes read three rows. Rows 2 GiB apart put two of them 4 GiB apart in one access.
extern "C" __global__ void far_lanes(const float* x, float* y, long long stride, const int* places)
{
    int place = places[threadIdx.x];
    y[threadIdx.x] = x[place / 3 * stride + place % 3];
}
