// Fills a rectangle inside a larger image, four bytes at a time where it can.
extern "C" __global__ void pitched_fill(unsigned char* image, unsigned char value, int width, size_t pitch)
{
    unsigned char* row = image + blockIdx.x * pitch;
    for (long long j = 4 * threadIdx.x; j < width; j += 4 * blockDim.x) {
        if (j + 4 <= width) {
            *reinterpret_cast<uchar4*>(row + j) = make_uchar4(value, value, value, value);
        } else {
            for (long long rest = j; rest < width; ++rest) row[rest] = value;
        }
    }
}
