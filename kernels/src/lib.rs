//! twinpath's CUDA kernels, their compiler and its cache.
