//! twinpath's benchmarks.
