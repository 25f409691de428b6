//! Confinement of untrusted tests.

mod unsupported;

use std::path::{Path, PathBuf};

pub(super) use unsupported::Cell;

/// Why tests cannot be confined here, if they cannot.
pub fn confinement() -> Result<(), String> {
    Cell::new(Policy).map(drop).map_err(|error| format!("{error:#}"))
}

pub(super) struct Policy;

impl Policy {
    pub fn new(_temp: &Path, _readable: &[PathBuf]) -> Policy {
        Policy
    }
}
