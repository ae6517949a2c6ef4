// kernels.cu as plain loops, for AddressSanitizer. A loop over threads ends at each barrier.

#include <stdlib.h>
#include <string.h>

#include "launch.h"

static void strided_add(const float *a, const float *b, const unsigned *layout, float *out,
                        unsigned count, unsigned rank) {
    for (unsigned i = 0; i < count; i++) {
        size_t at_a = 0, at_b = 0;
        for (unsigned rest = i, axis = rank; axis-- > 0; rest /= layout[axis]) {
            size_t index = rest % layout[axis];
            at_a += index * layout[rank + axis];
            at_b += index * layout[2 * rank + axis];
        }
        out[i] = a[at_a] + b[at_b];
    }
}

static void block_sum(const float *x, float *sums, unsigned count) {
    for (unsigned block = 0; block * 128 < count; block++) {
        float partial[128];
        for (unsigned t = 0; t < 128; t++)
            partial[t] = block * 128 + t < count ? x[block * 128 + t] : 0.0f;
        for (unsigned step = 64; step > 0; step /= 2)
            for (unsigned t = 0; t < step; t++) partial[t] += partial[t + step];
        sums[block] = partial[0];
    }
}

#define EACH_THREAD for (unsigned y = 0; y < 16; y++) for (unsigned x = 0; x < 16; x++)

static void matmul_tile(const float *a, const float *b, float *c, unsigned n, unsigned top,
                        unsigned left) {
    float tile_a[16][16], tile_b[16][16], sum[16][16] = {0};
    for (unsigned start = 0; start < n; start += 16) {
        EACH_THREAD {
            tile_a[y][x] = top + y < n && start + x < n ? a[(top + y) * n + start + x] : 0.0f;
            tile_b[y][x] = start + y < n && left + x < n ? b[(start + y) * n + left + x] : 0.0f;
        }
        EACH_THREAD for (unsigned k = 0; k < 16; k++) sum[y][x] += tile_a[y][k] * tile_b[k][x];
    }
    EACH_THREAD if (top + y < n && left + x < n) c[(top + y) * n + left + x] = sum[y][x];
}

void prepare(const char *source, const char *name) {}

void run(struct launch *launch) {
    int out = launch->buffers - 1;
    void *device[4];
    for (int i = 0; i <= out; i++) {
        device[i] = malloc(launch->buffer[i].bytes);
        if (i < out) memcpy(device[i], launch->buffer[i].data, launch->buffer[i].bytes);
    }
    unsigned n = launch->scalar[0];
    switch (launch->kernel) {
    case STRIDED_ADD:
        strided_add(device[0], device[1], device[2], device[3], n, launch->scalar[1]);
        break;
    case BLOCK_SUM:
        block_sum(device[0], device[1], n);
        break;
    case TILED_MATMUL:
        for (unsigned top = 0; top < n; top += 16)
            for (unsigned left = 0; left < n; left += 16)
                matmul_tile(device[0], device[1], device[2], n, top, left);
    }
    memcpy(launch->buffer[out].data, device[out], launch->buffer[out].bytes);
    for (int i = 0; i <= out; i++) free(device[i]);
}
