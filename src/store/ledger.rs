//! What the calls of coding agents share: the terms on which their loop began, and who holds what.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};
use fs_err as fs;
use serde::{Deserialize, Serialize};

use crate::exec::write_atomically;
use crate::judge::Bar;

/// Locked against other calls for as long as the value lives.
#[derive(Default, Serialize, Deserialize)]
pub struct Ledger {
    pub began: Option<Terms>,
    /// How things stood when an agent was told that the loop is over.
    pub ended: Option<Terms>,
    /// The id of each function that has needed a test in this loop, and the digest of its text then.
    pub owed: BTreeMap<String, String>,
    /// By id.
    pub leases: BTreeMap<String, Lease>,
    pub last_call: Option<SystemTime>,
    #[serde(skip)]
    place: Option<(PathBuf, std::fs::File)>,
}

/// All that an agent could change to make the list shorter.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Terms {
    pub bar: Bar,
    /// By path, the digest of each source file without its generated tests.
    pub files: BTreeMap<String, String>,
    /// Digests.
    pub skips: String,
    pub waivers: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Lease {
    pub agent: Option<String>,
    pub until: SystemTime,
    /// Whether its holder has submitted a test since it was handed out.
    pub answered: bool,
}

impl Ledger {
    /// Waits for other calls. Take it before reading the source, to which they may be adding tests.
    pub fn lock(target_dir: &Path) -> Result<Self> {
        let folder = target_dir.join("agent-tests");
        fs::create_dir_all(&folder)?;
        let (lock, path) = (fs::OpenOptions::new().create(true).append(true))
            .open(folder.join("agents.lock"))?
            .into_parts();
        lock.lock().with_context(|| format!("could not lock {}", path.display()))?;
        let path = folder.join("agents.json");
        let saved = fs::read(&path).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        Ok(Self { place: Some((path, lock)), ..saved.unwrap_or_default() })
    }

    pub fn save(&self) -> Result<()> {
        let (path, _) = self.place.as_ref().context("the ledger is not locked")?;
        write_atomically(path, &serde_json::to_string(self)?)
    }
}
