//! A checking virtual GPU behind the CUDA driver API.
