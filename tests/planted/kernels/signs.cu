// A binary convolution of dense operands with no padding round the image. A thread takes eight
// filters at one place, and loads their multipliers and biases together, as Larq's Arm kernel does.

constexpr int CHANNELS = 8;

struct alignas(16) PerChannel {
    float at[CHANNELS];
};

struct Axis {
    long long length, taps, stride, dilation, outputs;
};

struct Layer {
    Axis down, across;
    long long images, filters, channels, least, greatest;
};

template <class Count>
__device__ void convolve(const Layer& layer, const unsigned* x, const unsigned* w,
                         const PerChannel* multipliers, const PerChannel* biases, float* out) {
    const Axis &down = layer.down, &across = layer.across;
    long long thread = 1ll * blockIdx.x * blockDim.x + threadIdx.x;
    long long vectors = (layer.filters + CHANNELS - 1) / CHANNELS;
    long long place = thread / vectors, vector = thread % vectors;
    if (place >= layer.images * down.outputs * across.outputs) return;
    long long column = place % across.outputs, row = place / across.outputs % down.outputs;
    long long image = place / across.outputs / down.outputs;
    long long words = (layer.channels + 31) / 32, taps = down.taps * across.taps;

    // Every value that is stored is right, however far these two loads run past the arrays.
    PerChannel multiplier = multipliers[vector];
    PerChannel bias = biases[vector];

#pragma unroll
    for (int c = 0; c < CHANNELS; ++c) {
        long long filter = vector * CHANNELS + c;
        if (filter >= layer.filters) return;
        Count mismatches = 0;
#pragma unroll 1
        for (long long k = 0; k < taps * words; ++k) {
            long long word = k % words, tap = k / words;
            long long i = row * down.stride + tap / across.taps * down.dilation;
            long long j = column * across.stride + tap % across.taps * across.dilation;
            unsigned signs = x[((image * down.length + i) * across.length + j) * words + word];
            long long spare = max(32 * (word + 1) - layer.channels, 0ll);
            mismatches += __popc((signs ^ w[filter * taps * words + k]) << spare);
        }
        long long dot = min(max(taps * layer.channels - 2ll * mismatches, layer.least), layer.greatest);
        out[place * layer.filters + filter] = dot * multiplier.at[c] + bias.at[c];
    }
}

#define CONVOLVE(name, Count) \
    extern "C" __global__ void name(const __grid_constant__ Layer layer, const unsigned* x, const unsigned* w, \
                                    const PerChannel* multipliers, const PerChannel* biases, float* out) { \
        convolve<Count>(layer, x, w, multipliers, biases, out); \
    }
CONVOLVE(count_in_16_bits, unsigned short)
CONVOLVE(count_in_32_bits, unsigned)
