// Launches through OpenCL, for Oclgrind.

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>

#include "launch.h"

static cl_context context;
static cl_command_queue queue;
static cl_kernel kernel;

void prepare(const char *source, const char *name) {
    static char text[8192];
    FILE *file = fopen(source, "r");
    check(!file || !fread(text, 1, sizeof text - 1, file));
    cl_platform_id platform;
    cl_device_id device;
    check(clGetPlatformIDs(1, &platform, NULL));
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, (const char *[]){text}, NULL, NULL);
    check(clBuildProgram(program, 1, &device, "", NULL, NULL));
    kernel = clCreateKernel(program, name, NULL);
}

void run(struct launch *launch) {
    int out = launch->buffers - 1;
    cl_mem device[4];
    for (int i = 0; i <= out; i++) {
        device[i] = clCreateBuffer(context, i < out ? CL_MEM_COPY_HOST_PTR : 0, launch->buffer[i].bytes,
                                   i < out ? launch->buffer[i].data : NULL, NULL);
        check(clSetKernelArg(kernel, i, sizeof(cl_mem), &device[i]));
    }
    for (int i = 0; i < launch->scalars; i++)
        check(clSetKernelArg(kernel, out + 1 + i, sizeof(unsigned), &launch->scalar[i]));
    size_t block[] = {launch->block[0], launch->block[1]};
    size_t threads[] = {launch->grid[0] * block[0], launch->grid[1] * block[1]};
    check(clEnqueueNDRangeKernel(queue, kernel, 2, NULL, threads, block, 0, NULL, NULL));
    check(clEnqueueReadBuffer(queue, device[out], CL_TRUE, 0, launch->buffer[out].bytes,
                              launch->buffer[out].data, 0, NULL, NULL));
    for (int i = 0; i <= out; i++) check(clReleaseMemObject(device[i]));
}
