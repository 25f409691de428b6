//! What a workspace reaches above its root by relative paths: a sibling crate, an included README,
//! a `#[path]` module. The copy gets a link at the same relative place, and no path is rewritten.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use super::copy::{Entry, LARGE_FILE, normalized};
use super::manifest::Manifest;

/// A quoted path that climbs. It may begin with a slash, after `env!("CARGO_MANIFEST_DIR")`.
static CLIMBING_PATH: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"["']/?((?:\./)?\.\.[/\\][^"'*\n]*)"#).expect("the pattern is valid")
});

pub(super) struct Outside {
    /// The lowest folder that holds the root and every entry.
    pub common_ancestor: PathBuf,
    /// Siblings of the root, and siblings of its ancestors.
    pub entries: BTreeSet<PathBuf>,
}

impl Outside {
    pub fn find(root: &Path, entries: &[Entry]) -> Outside {
        let mut outside = Outside { common_ancestor: root.to_owned(), entries: BTreeSet::new() };
        let mut unread: Vec<PathBuf> = (entries.iter().map(|entry| root.join(&entry.path)))
            .filter(|path| is_manifest(path) || path.extension().is_some_and(|end| end == "rs"))
            .collect();
        let mut seen = BTreeSet::new();
        while let Some(file) = unread.pop() {
            for target in paths_named_in(&file) {
                if target.starts_with(root) || !target.exists() || !seen.insert(target.clone()) {
                    continue;
                }
                outside.add(root, &target);
                // Cargo goes on from a dependency by the text of its paths, not through the link.
                if is_manifest(&target) {
                    unread.push(target);
                }
            }
        }
        outside
    }

    fn add(&mut self, root: &Path, target: &Path) {
        let Some(entry) = target.ancestors().take_while(|up| !root.starts_with(up)).last() else {
            return;
        };
        let Some(parent) = entry.parent() else { return };
        if self.common_ancestor.starts_with(parent) {
            self.common_ancestor = parent.to_owned();
        }
        self.entries.insert(entry.to_owned());
    }
}

fn is_manifest(path: &Path) -> bool {
    path.ends_with("Cargo.toml")
}

/// Every path that `file` may mean, whether or not it exists.
fn paths_named_in(file: &Path) -> Vec<PathBuf> {
    if !file.metadata().is_ok_and(|found| found.is_file() && found.len() <= LARGE_FILE) {
        return Vec::new();
    }
    let text = std::fs::read_to_string(file).unwrap_or_default();
    let folders = || file.ancestors().skip(1);
    let mut paths = Vec::new();
    for found in CLIMBING_PATH.captures_iter(&text) {
        let package = folders().find(|folder| folder.join("Cargo.toml").exists());
        let bases = folders().take(1).chain(package);
        paths.extend(bases.map(|base| normalized(&base.join(&found[1]))));
    }
    if is_manifest(file) {
        paths.extend(paths.clone().iter().map(|folder| folder.join("Cargo.toml")));
        paths.extend(inherited_workspace(file));
    }
    paths
}

/// The manifest from which this one takes its `workspace = true` values.
fn inherited_workspace(manifest: &Path) -> Option<PathBuf> {
    let package = manifest.parent()?;
    if !Manifest::read(package).ok()?.inherits() {
        return None;
    }
    let is_root = |folder: &&Path| Manifest::read(folder).is_ok_and(|found| found.is_workspace());
    Some(package.ancestors().find(is_root)?.join("Cargo.toml"))
}
