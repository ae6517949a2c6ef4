# shellcheck shell=bash disable=SC2034,SC2154
default_version=0.11.1
crate=candle
features=cuda
cuda_libraries="libcuda.so.1 libcublas.so.13 libcurand.so.10"

set_up() {
    CUDA_HOME=$("$root/ci/cuda")
    # candle recompiles its kernels whenever NVCC changes, so every checkout names the same copy.
    install -D --compare "$subject/nvcc" "$cache/bin/nvcc"
    export CUDA_HOME CUDA_COMPUTE_CAP=80 NVCC=$cache/bin/nvcc PATH=$cache/bin:$PATH
}
