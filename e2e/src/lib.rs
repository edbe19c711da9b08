//! What the end-to-end tests, the installer and the benchmark share. It only ever runs the binaries.

pub mod assembly;
pub mod enzyme;
pub mod sandbox;
pub mod toolchain;
