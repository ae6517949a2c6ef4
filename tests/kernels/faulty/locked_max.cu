// Raises *top to the largest element, under a spin lock.
extern "C" __global__ void locked_max(const long long* x, long long* top, int* lock, int n)
{
    int i = blockIdx.x;
    while (atomicCAS(lock, 0, 1) != 0) {}
    __threadfence();
    if (i >= n) return;
    if (x[i] > *top) *top = x[i];
    __threadfence();
    atomicExch(lock, 0);
}
