#include <cuda_runtime.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <utility>
#include <vector>

namespace repro {

typedef std::vector<uint64_t> Numbers;

// Stray reads meet this poison, and stray writes change it. Given any argument, the program leaves
// the guard zones out, so that compute-sanitizer sees the buffers' true ends.
static const unsigned char POISON = 0x7b;
static size_t guard = 16384;
static int faults = 0;

inline void check(cudaError_t status, const char* what, int exit_status = 2)
{
    if (status == cudaSuccess) return;
    printf("%s fails: %s\n", what, cudaGetErrorString(status));
    exit(exit_status);
}

// The right values of an element lie from `low` to `high`, in the order that `rank` gives.
struct Right {
    uint64_t position, low, high;
    const char* spelt;
};

struct Buffer {
    const char* name;
    size_t size, start, len;
    Numbers shape, strides;
    char* allocation;

    Buffer(const char* name, size_t size, size_t offset, size_t bytes, Numbers shape, Numbers strides)
        : name(name), size(size), start(guard + offset), len(start + bytes + guard), shape(shape), strides(strides)
    {
        check(cudaMalloc((void**)&allocation, len), "cudaMalloc");
        check(cudaMemset(allocation, POISON, len), "cudaMemset");
    }

    char* data() const { return allocation + start; }

    // Where the element at a row-major position is.
    char* element(size_t position) const
    {
        size_t at = 0;
        for (size_t axis = shape.size(); axis-- > 0; position /= shape[axis]) at += position % shape[axis] * strides[axis];
        return data() + at * size;
    }

    void write(size_t position, const char* bytes, size_t count) const
    {
        check(cudaMemcpy(data() + position * size, bytes, count, cudaMemcpyHostToDevice), "cudaMemcpy");
    }

    // Fills `count` elements with copies of the first `done`.
    void repeat(size_t done, size_t count) const
    {
        for (size_t more; (more = done < count - done ? done : count - done) > 0; done += more)
            check(cudaMemcpy(data() + done * size, data(), more * size, cudaMemcpyDeviceToDevice), "cudaMemcpy");
    }

    void check_guards() const
    {
        std::vector<unsigned char> zone(guard + 1);
        for (size_t first : {start - guard, len - guard}) {
            check(cudaMemcpy(zone.data(), allocation + first, guard, cudaMemcpyDeviceToHost), "cudaMemcpy");
            for (size_t i = 0; i < guard; ++i) {
                if (zone[i] == POISON) continue;
                printf("byte %lld from the start of %s was overwritten\n", (long long)(first + i - start), name);
                ++faults;
                break;
            }
        }
    }

    // A float's bits in the order of its values, with every NaN last. `infinity` is 0 for integers.
    uint64_t rank(uint64_t bits, uint64_t infinity) const
    {
        uint64_t sign = 1ull << (8 * size - 1), magnitude = bits & (sign - 1);
        if (infinity == 0) return bits;
        return magnitude > infinity ? ~0ull : bits & sign ? sign - 1 - magnitude : sign + magnitude;
    }

    void compare(uint64_t infinity, const std::vector<Right>& answers) const
    {
        for (const Right& right : answers) {
            uint64_t bits = 0;
            check(cudaMemcpy(&bits, element(right.position), size, cudaMemcpyDeviceToHost), "cudaMemcpy");
            uint64_t got = rank(bits, infinity);
            if (rank(right.low, infinity) <= got && got <= rank(right.high, infinity)) continue;
            if (faults++ < 10)
                printf("element %zu of %s has the bits %#llx, and should be %s (%#llx)\n", (size_t)right.position, name,
                       (unsigned long long)bits, right.spelt, (unsigned long long)right.low);
        }
    }
};

// The bytes of one parameter.
struct Parameter {
    std::vector<char> bytes;

    Parameter(const char* first, size_t count) : bytes(first, first + count) {}

    Parameter& pointer(size_t offset, const Buffer& buffer)
    {
        char* address = buffer.data();
        memcpy(&bytes[offset], &address, sizeof address);
        return *this;
    }
};

inline void launch(const void* kernel, dim3 grid, dim3 block, size_t shared, std::vector<Parameter> parameters)
{
    std::vector<void*> pointers;
    for (Parameter& parameter : parameters) pointers.push_back(parameter.bytes.data());
    check(cudaLaunchKernel(kernel, grid, block, pointers.data(), shared, 0), "the launch", 1);
    check(cudaDeviceSynchronize(), "the kernel", 1);
}

inline int finish()
{
    if (faults == 0) puts("Nothing showed in this run. A card hides most races and stray reads: try compute-sanitizer.");
    return faults != 0;
}

}  // namespace repro
