//! Faults planted in kernels, to measure what fuzzing misses.
