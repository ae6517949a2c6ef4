// Launches through the CUDA driver API.

#include "launch.h"

// Declared here, so that the benchmark needs no CUDA toolkit.
typedef unsigned long long address;
int cuInit(unsigned);
int cuDevicePrimaryCtxRetain(void **, int);
int cuCtxSetCurrent(void *);
int cuModuleLoad(void **, const char *);
int cuModuleGetFunction(void **, void *, const char *);
int cuMemAlloc_v2(address *, size_t);
int cuMemFree_v2(address);
int cuMemcpyHtoD_v2(address, const void *, size_t);
int cuMemcpyDtoH_v2(void *, address, size_t);
int cuLaunchKernel(void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                   void *, void **, void **);

static void *function;

void prepare(const char *source, const char *name) {
    void *context, *module;
    check(cuInit(0));
    check(cuDevicePrimaryCtxRetain(&context, 0));
    check(cuCtxSetCurrent(context));
    check(cuModuleLoad(&module, source));
    check(cuModuleGetFunction(&function, module, name));
}

void run(struct launch *launch) {
    int out = launch->buffers - 1;
    address device[4];
    void *parameters[6];
    for (int i = 0; i <= out; i++) {
        check(cuMemAlloc_v2(parameters[i] = &device[i], launch->buffer[i].bytes));
        if (i < out) check(cuMemcpyHtoD_v2(device[i], launch->buffer[i].data, launch->buffer[i].bytes));
    }
    for (int i = 0; i < launch->scalars; i++) parameters[out + 1 + i] = &launch->scalar[i];
    check(cuLaunchKernel(function, launch->grid[0], launch->grid[1], 1, launch->block[0],
                         launch->block[1], 1, 0, NULL, parameters, NULL));
    check(cuMemcpyDtoH_v2(launch->buffer[out].data, device[out], launch->buffer[out].bytes));
    for (int i = 0; i <= out; i++) check(cuMemFree_v2(device[i]));
}
