// What host.c asks of a checker. driver.c, opencl.c and loops.c each provide it.

#include <stdio.h>
#include <stdlib.h>

enum kernel { STRIDED_ADD, BLOCK_SUM, TILED_MATMUL };

// A kernel's parameters are its inputs, its output and its scalars, in that order.
struct launch {
    enum kernel kernel;
    unsigned grid[2], block[2];
    int buffers, scalars;
    // The last is the output.
    struct {
        void *data;
        size_t bytes;
    } buffer[4];
    unsigned scalar[2];
};

void prepare(const char *source, const char *name);

// Allocates, uploads, runs, reads back and frees.
void run(struct launch *launch);

static inline void check(int status) {
    if (status != 0) {
        fprintf(stderr, "a call failed with %d\n", status);
        exit(1);
    }
}
