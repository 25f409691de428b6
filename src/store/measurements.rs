//! Evidence from earlier runs, good for as long as nothing but generated tests has changed.
//! Only a cache: `check` never reads it, and losing it costs only time.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::evidence::Evidence;
use crate::exec::write_atomically;
use crate::lab::Withdrawn;
use crate::report::RedTest;

const FILE: &str = "measurements.json";

#[derive(Default, Serialize, Deserialize)]
pub struct Measurements {
    /// Of everything that they rest on.
    fingerprint: String,
    pub withdrawn: Withdrawn,
    pub red_tests: Vec<RedTest>,
    /// By id.
    pub functions: BTreeMap<String, Measurement>,
    /// By the digest of a function's generated tests, why they fail, or nothing if they are green.
    pub failures: BTreeMap<String, Option<String>>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Measurement {
    /// Where the function was then. Tests that go into an inline module move what follows it.
    pub line: u32,
    pub handwritten: Evidence,
    /// The digest of its generated tests, and the evidence with them.
    pub with_own: Option<(String, Evidence)>,
}

impl Measurements {
    pub fn load(folder: &Path, fingerprint: String) -> Self {
        let saved = std::fs::read(folder.join(FILE))
            .ok()
            .and_then(|bytes| serde_json::from_slice::<Self>(&bytes).ok());
        saved
            .filter(|saved| saved.fingerprint == fingerprint)
            .unwrap_or(Self { fingerprint, ..Self::default() })
    }

    pub fn save(&self, folder: &Path) -> Result<()> {
        write_atomically(&folder.join(FILE), &serde_json::to_string(self)?)
    }
}
