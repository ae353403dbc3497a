//! twinpath's file formats.
