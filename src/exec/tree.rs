//! One copy of the workspace.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::{Result, ensure};
use fs_err as fs;
use walkdir::WalkDir;

use super::children::check_interrupt;
use super::copy::{self, Entry, normalized, slashed};
use super::manifest::Manifest;
use super::outside::Outside;
use super::scratch::Places;
use super::toolchain::CargoConfig;

#[derive(Clone, Debug)]
pub struct Tree {
    root: PathBuf,
    pub(super) places: Places,
    pub(super) config: Arc<CargoConfig>,
    /// How long this run's first build of the tree took.
    pub(super) first_build: OnceLock<Duration>,
}

impl Tree {
    /// The copy's workspace root.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Gives a file this text, unless it has it already. `path` is relative to the root.
    pub fn write(&self, path: &str, text: &str) -> Result<()> {
        copy::write_file(&self.own_path(path)?, text.as_bytes())
    }

    /// Makes every folder above `path` a real one, so that a change there stays in the copy.
    fn own_path(&self, path: &str) -> Result<PathBuf> {
        check_interrupt()?;
        let relative = Path::new(path);
        let stays_inside = relative.components().all(|part| matches!(part, Component::Normal(_)));
        ensure!(stays_inside && !path.is_empty(), "`{path}` is not a path inside the workspace");
        let mut folder = self.root.clone();
        for name in relative.parent().into_iter().flatten() {
            folder.push(name);
            let linked = folder.is_symlink().then(|| dunce::canonicalize(&folder).ok()).flatten();
            copy::make_folder(&folder)?;
            let Some(linked) = linked else { continue };
            for child in fs::read_dir(linked)? {
                let child = child?;
                copy::make_link(&child.path(), &folder.join(child.file_name()))?;
            }
        }
        Ok(self.root.join(relative))
    }

    pub(super) fn copy(
        places: &Places,
        name: &str,
        overlay: &BTreeMap<String, String>,
    ) -> Result<Tree> {
        let original = &places.workspace_root;
        let entries = copy::workspace_entries(original, &places.target_dir)?;
        let outside = Outside::find(original, &entries);
        let top = places.trees().join(name);
        let in_copy = |path: &Path| -> Result<PathBuf> {
            Ok(normalized(&top.join(path.strip_prefix(&outside.common_ancestor)?)))
        };
        let tree = Tree {
            root: in_copy(original)?,
            places: places.clone(),
            config: places.config()?,
            first_build: OnceLock::new(),
        };

        let mut overlay = overlay.clone();
        if let Some(text) = Manifest::read(original)?.with_own_workspace(&entries) {
            overlay.entry("Cargo.toml".into()).or_insert(text);
        }
        for entry in entries.iter().filter(|entry| entry.path.ends_with("Cargo.toml")) {
            tree.redirect_absolute_paths(&entry.path, &mut overlay);
        }
        let links = outside.entries.iter().map(|path| Ok((in_copy(path)?, path)));
        let links: BTreeMap<PathBuf, &PathBuf> = links.collect::<Result<_>>()?;

        // A lock file that only the copy has is kept, so that its versions are resolved once.
        let files = entries.iter().map(|entry| entry.path.as_path());
        let files = files.chain(overlay.keys().map(Path::new)).chain([Path::new("Cargo.lock")]);
        remove_all_but(&top, files.map(|path| tree.root.join(path)).chain(links.keys().cloned()))?;

        let folders: Vec<&Path> =
            tree.root.ancestors().take_while(|up| up.starts_with(&top)).collect();
        folders.into_iter().rev().try_for_each(copy::make_folder)?;
        for (link, target) in links {
            copy::make_link(target, &link)?;
        }
        for entry in entries.iter().filter(|entry| !overlay.contains_key(&slashed(&entry.path))) {
            check_interrupt()?;
            tree.copy_entry(entry)?;
        }
        for (path, text) in &overlay {
            tree.write(path, text)?;
        }
        Ok(tree)
    }

    /// A dependency on a member by its absolute path must lead to the copy's member.
    fn redirect_absolute_paths(&self, manifest: &Path, overlay: &mut BTreeMap<String, String>) {
        let (original, name) = (&self.places.workspace_root, slashed(manifest));
        let [from, to] = [original, &self.root].map(|root| format!("\"{}/", root.display()));
        let text = overlay
            .get(&name)
            .cloned()
            .or_else(|| fs::read_to_string(original.join(manifest)).ok());
        overlay.extend(
            text.filter(|text| text.contains(&from)).map(|text| (name, text.replace(&from, &to))),
        );
    }

    fn copy_entry(&self, entry: &Entry) -> Result<()> {
        let original = &self.places.workspace_root;
        let (from, to) = (original.join(&entry.path), self.root.join(&entry.path));
        if entry.kind.is_dir() {
            return copy::make_folder(&to);
        }
        if entry.kind.is_file() {
            return copy::copy_file(&from, &to);
        }
        // Cargo writes the lock file, and would do so through a link.
        if entry.path == Path::new("Cargo.lock") {
            return copy::copy_file(&from, &to);
        }
        let written = normalized(&from.with_file_name(fs::read_link(&from)?));
        let target = dunce::canonicalize(&from).unwrap_or(written);
        match target.strip_prefix(original) {
            Ok(inside) => copy::make_link(&self.root.join(inside), &to),
            Err(_) => copy::make_link(&target, &to),
        }
    }
}

fn remove_all_but(top: &Path, wanted: impl Iterator<Item = PathBuf>) -> Result<()> {
    let mut kept = BTreeSet::new();
    for path in wanted {
        kept.extend(path.ancestors().take_while(|up| *up != top).map(Path::to_owned));
    }
    if !top.exists() {
        return Ok(());
    }
    let mut walk = WalkDir::new(top).min_depth(1).into_iter();
    while let Some(entry) = walk.next().transpose()? {
        if kept.contains(entry.path()) {
            continue;
        }
        if entry.file_type().is_dir() {
            walk.skip_current_dir();
        }
        copy::remove(entry.path())?;
    }
    Ok(())
}
