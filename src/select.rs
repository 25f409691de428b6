//! Which of the catalog's functions a command works on.

use std::collections::BTreeMap;

use crate::catalog::FunctionIx;

#[derive(Debug, Default)]
pub struct Selected {
    /// In source order, skipped ones included.
    pub functions: Vec<FunctionIx>,
    /// Those that the catalog or the user's rules skip, with the reason.
    pub skips: BTreeMap<FunctionIx, String>,
}
