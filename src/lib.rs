//! Differential fuzzing of GPU array code, on a checking virtual GPU.
