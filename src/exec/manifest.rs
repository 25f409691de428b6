//! The little of a `Cargo.toml` that cargo's own messages don't give.

use std::path::Path;

use anyhow::{Context, Result};
use fs_err as fs;
use toml::{Table, Value};

use super::copy::{Entry, slashed};

pub(super) struct Manifest {
    text: String,
    table: Table,
}

impl Manifest {
    pub fn read(folder: &Path) -> Result<Manifest> {
        let path = folder.join("Cargo.toml");
        let text = fs::read_to_string(&path)?;
        let table = text.parse().with_context(|| format!("could not parse {}", path.display()))?;
        Ok(Manifest { text, table })
    }

    pub fn package_name(&self) -> Option<&str> {
        self.table.get("package")?.get("name")?.as_str()
    }

    pub fn is_workspace(&self) -> bool {
        self.table.contains_key("workspace")
    }

    /// Whether any value says `workspace = true`.
    pub fn inherits(&self) -> bool {
        fn inherits(table: &Table) -> bool {
            table.get("workspace") == Some(&Value::Boolean(true))
                || table.values().filter_map(Value::as_table).any(inherits)
        }
        inherits(&self.table)
    }

    /// Whether a target is run by libtest. `section` is its table: `lib`, `bin`, `test` and so on.
    pub fn has_harness(&self, section: &str, name: &str) -> bool {
        let is_named = |target: &&Value| target.get("name").and_then(Value::as_str) == Some(name);
        let target = match self.table.get(section) {
            Some(Value::Array(targets)) => targets.iter().find(is_named),
            only => only,
        };
        target.and_then(|target| target.get("harness")?.as_bool()).unwrap_or(true)
    }

    /// The text for the copy of a lone package, which would otherwise be claimed by any workspace
    /// above the scratch folder. Its path dependencies are excluded, as they were no members before.
    pub fn with_own_workspace(&self, entries: &[Entry]) -> Option<String> {
        if self.is_workspace() {
            return None;
        }
        let nested = entries.iter().filter(|entry| entry.path.ends_with("Cargo.toml"));
        let folders = nested.filter_map(|entry| entry.path.parent()).map(slashed);
        let exclude = Value::from(folders.filter(|folder| !folder.is_empty()).collect::<Vec<_>>());
        Some(format!("{}\n[workspace]\nexclude = {exclude}\n", self.text))
    }
}
