// Binary convolution as an implicit product of patches and filters, whose elements are words of 32
// signs. A thread counts the mismatches of two patches with eight filters.
#include "image.cuh"
#include "pack.cuh"
#include "tile.cuh"

// As in src/layers/binary/channels.rs, which pads the per-channel arrays for loads of this width.
constexpr int CHANNELS = 8;
constexpr int PATCHES = 2;

// In the order of `Kind` in src/layers/binary/channels.rs.
enum class Output : u32 { F32, I8, Bits };

// The signs of a word that count are those in the mask.
struct alignas(8) Signs {
    u32 bits, mask;
};

struct Operands {
    Images<u32> images, filters;  // their channels are words
    Sliding down, across;
    Divisor words;
    u32 last_mask;     // the bits of the last word that are channels
    u32 padding_mask;  // all ones to pad with +1, and none to leave those taps out

    DEVICE Signs patch(u64 number, u64 k) const {
        u64 word = words.take(k);
        i64 x = across.coordinate(across.outputs.take(number), across.taps.take(k));
        i64 y = down.coordinate(down.outputs.take(number), k);
        u32 mask = word == words.value - 1 ? last_mask : ~0u;
        if (down.holds(y) & across.holds(x)) return {*images.address(number, word, y, x), mask};
        return {0, mask & padding_mask};
    }

    DEVICE u32 filter(u64 number, u64 k) const {
        u64 word = words.take(k), x = across.taps.take(k);
        return *filters.address(number, word, k, x);
    }
};

struct Finish {
    // Padded, so that the last channels load as the others do.
    const Vector<f32, CHANNELS>*multipliers, *biases;
    const Vector<i32, CHANNELS>* thresholds;
    i64 least, greatest;
    Output output;
};

// One patch's counts. Those of 16 bits share a register in pairs, and must not carry.
template <class Count> struct Mismatches {
    static constexpr int BITS = 8 * sizeof(Count), SHARING = 32 / BITS;
    u32 registers[CHANNELS / SHARING] = {};
    u32 compared = 0;

    DEVICE void add(Signs patch, const Vector<u32, CHANNELS>& filters) {
        compared += __popc(patch.mask);
#pragma unroll
        for (int c = 0; c < CHANNELS; ++c)
            registers[c / SHARING] += __popc((patch.bits ^ filters.at[c]) & patch.mask) << (c % SHARING * BITS);
    }

    DEVICE i64 operator[](int c) const { return Count(registers[c / SHARING] >> (c % SHARING * BITS)); }
};

template <class Count>
DEVICE Pack<f32, CHANNELS> scale(const Mismatches<Count>& mismatches, const Finish& finish, u64 vector) {
    Vector<f32, CHANNELS> multipliers = finish.multipliers[vector], biases = finish.biases[vector];
    Pack<f32, CHANNELS> values;
#pragma unroll
    for (int c = 0; c < CHANNELS; ++c) {
        i64 dot = minimum(maximum(mismatches.compared - 2 * mismatches[c], finish.least), finish.greatest);
        values.elements[c] = f32(dot) * multipliers.at[c] + biases.at[c];
    }
    return values;
}

// Halves go away from zero, and NaN gives 0.
DEVICE i8 quantize(f32 x) { return minimum(maximum(__float2int_rz(roundf(x)), -128), 127); }

template <class Count>
DEVICE u8 exceeding(const Mismatches<Count>& mismatches, Vector<i32, CHANNELS> thresholds, int channels) {
    u32 bits = 0;
#pragma unroll
    for (int c = 0; c < CHANNELS; ++c) bits |= u32(mismatches[c] > thresholds.at[c]) << c;
    return bits & ((1 << channels) - 1);
}

template <class Count>
DEVICE void popcount(const Tiling& tiling, const Operands& operands, const Finish& finish, void* out) {
    Tile<PATCHES, CHANNELS> tile(tiling);
    Mismatches<Count> mismatches[PATCHES];
    tile.multiply(
        tiling, [&](u64 patch, u64 k) { return operands.patch(patch, k); },
        [&](u64 filter, u64 k) { return operands.filter(filter, k); },
        [&](Vector<Signs, PATCHES> patches, Vector<u32, CHANNELS> filters) {
#pragma unroll
            for (int p = 0; p < PATCHES; ++p) mismatches[p].add(patches.at[p], filters);
        });

    u64 vector = tile.column() / CHANNELS;
#pragma unroll
    for (int p = 0; p < PATCHES; ++p) {
        if (p >= tile.own_rows()) return;
        u64 patch = tile.row() + p;
        if (finish.output == Output::Bits) {
            static_assert(CHANNELS == 8, "a thread's bits are one byte of a little-endian word");
            u64 row_bytes = (tiling.columns + 31) / 32 * 4;
            u8* row = static_cast<u8*>(out) + patch * row_bytes;
            row[vector] = exceeding(mismatches[p], finish.thresholds[vector], tile.own_columns());
            // The thread with the last channels clears the rest of their word.
            u64 spare = tile.column() + CHANNELS < tiling.columns ? row_bytes : vector + 1;
#pragma unroll 1
            for (; spare < row_bytes; ++spare) row[spare] = 0;
        } else {
            Pack<f32, CHANNELS> values = scale(mismatches[p], finish, vector);
            Run run = {i64(patch * tiling.columns + tile.column()), 1, tile.own_columns()};
            if (finish.output == Output::F32) values.store(static_cast<f32*>(out), run);
            else map<i8>([](f32 x) { return quantize(x); }, values).store(static_cast<i8*>(out), run);
        }
    }
}

#define POPCOUNT(Count) \
    KERNEL popcount_##Count(const __grid_constant__ Tiling tiling, const __grid_constant__ Operands operands, \
                            const __grid_constant__ Finish finish, void* out) { \
        popcount<Count>(tiling, operands, finish, out); \
    }
POPCOUNT(u16) POPCOUNT(u32)
