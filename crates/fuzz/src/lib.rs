//! Differential fuzzing of Bitcoin kernels.
