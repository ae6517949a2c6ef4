//! Kernel files for Triton kernels.
