//! The twinpath command.
