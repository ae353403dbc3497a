//! The suite that every twinpath backend must pass.
