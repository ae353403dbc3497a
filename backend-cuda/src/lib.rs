//! twinpath's CUDA backend.
