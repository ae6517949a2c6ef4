// Usage: PROGRAM SOURCE KERNEL small|large
//
// Repeats one launch for a processor-second, compares every result, and prints launches a
// processor-second.

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "launch.h"

static void *add_buffer(struct launch *launch, size_t words) {
    launch->buffer[launch->buffers].bytes = 4 * words;
    return launch->buffer[launch->buffers++].data = calloc(words, 4);
}

// Small integers, so that every order of summation gives the same.
static float *add_input(struct launch *launch, size_t count) {
    float *values = add_buffer(launch, count);
    for (size_t i = 0; i < count; i++) values[i] = rand() % 17 - 8;
    return values;
}

// Each of these describes a launch, and returns the right result.

static float *strided_add(struct launch *launch, int large) {
    unsigned x = large ? 37 : 4, y = large ? 41 : 5, z = large ? 43 : 5, count = x * y * z;
    *launch = (struct launch){STRIDED_ADD, {(count + 127) / 128, 1}, {128, 1}, .scalars = 2,
                              .scalar = {count, 3}};
    // `a` has its last two axes swapped, and `b` is every other element.
    unsigned layout[] = {x, y, z, y * z, 1, y, 2 * y * z, 2 * z, 2};
    float *a = add_input(launch, count), *b = add_input(launch, 2 * count);
    memcpy(add_buffer(launch, 9), layout, sizeof layout);
    add_buffer(launch, count);
    float *right = calloc(count, 4);
    for (unsigned i = 0; i < count; i++)
        right[i] = a[i / (y * z) * y * z + i / z % y + i % z * y] + b[2 * i];
    return right;
}

static float *block_sum(struct launch *launch, int large) {
    unsigned count = large ? 65000 : 100, blocks = (count + 127) / 128;
    *launch = (struct launch){BLOCK_SUM, {blocks, 1}, {128, 1}, .scalars = 1, .scalar = {count}};
    float *x = add_input(launch, count), *right = calloc(blocks, 4);
    add_buffer(launch, blocks);
    for (unsigned i = 0; i < count; i++) right[i / 128] += x[i];
    return right;
}

static float *tiled_matmul(struct launch *launch, int large) {
    unsigned n = large ? 255 : 10, tiles = (n + 15) / 16;
    *launch = (struct launch){TILED_MATMUL, {tiles, tiles}, {16, 16}, .scalars = 1, .scalar = {n}};
    float *a = add_input(launch, n * n), *b = add_input(launch, n * n), *right = calloc(n * n, 4);
    add_buffer(launch, n * n);
    for (unsigned i = 0; i < n * n; i++)
        for (unsigned k = 0; k < n; k++) right[i] += a[i / n * n + k] * b[k * n + i % n];
    return right;
}

static void run_and_compare(struct launch *launch, const float *right) {
    size_t bytes = launch->buffer[launch->buffers - 1].bytes;
    void *result = memset(launch->buffer[launch->buffers - 1].data, 0xff, bytes);
    run(launch);
    if (memcmp(result, right, bytes) != 0) {
        fprintf(stderr, "the result is wrong\n");
        exit(1);
    }
}

int main(int argc, char **argv) {
    if (argc != 4) return 2;
    const char *name = argv[2];
    float *(*describe)(struct launch *, int) = !strcmp(name, "strided_add") ? strided_add
                                               : !strcmp(name, "block_sum") ? block_sum
                                                                            : tiled_matmul;
    static struct launch warm_up, launch;
    static float *right[2];
    prepare(argv[1], name);
    run_and_compare(&warm_up, right[0] = describe(&warm_up, 0));

    right[1] = describe(&launch, !strcmp(argv[3], "large"));
    clock_t started = clock();
    long done = 0;
    // Reading the clock costs as much as a small launch, so batches grow.
    while (clock() - started < CLOCKS_PER_SEC)
        for (long batch = done / 8 + 1; batch > 0; batch--, done++)
            run_and_compare(&launch, right[1]);
    printf("%g\n", (double)done * CLOCKS_PER_SEC / (clock() - started));
}
