//! The folder in which all work happens.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::TryLockError;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, UNIX_EPOCH};

use anyhow::{Context, Result};
use fs_err as fs;
use sha2::{Digest, Sha256};

use super::children::check_interrupt;
use super::copy::{slashed, workspace_entries};
use super::toolchain::{self, CargoConfig};
use super::tree::Tree;

const CACHEDIR_TAG: &str = "Signature: 8a477f597d28d172789f06886806bc55\n\
    # Made by cargo agent-tests. See https://bford.info/cachedir/\n";

/// `<target dir>/agent-tests`, locked against other runs for as long as the value lives.
#[derive(Debug)]
pub struct Scratch {
    pub(super) places: Places,
    _lock: std::fs::File,
}

/// Where things are, each in its one canonical spelling.
#[derive(Clone, Debug)]
pub(super) struct Places {
    pub workspace_root: PathBuf,
    pub target_dir: PathBuf,
    pub scratch: PathBuf,
    /// The program whose `main` calls [`wrapper_main`](super::wrapper_main).
    pub program: PathBuf,
    /// Loading it starts cargo, and `clean` needs none.
    config: Arc<OnceLock<Arc<CargoConfig>>>,
}

impl Places {
    pub fn config(&self) -> Result<Arc<CargoConfig>> {
        if let Some(config) = self.config.get() {
            return Ok(config.clone());
        }
        let config = CargoConfig::load(&self.workspace_root)?;
        Ok(self.config.get_or_init(|| config.into()).clone())
    }

    pub fn trees(&self) -> PathBuf {
        self.scratch.join("trees")
    }

    /// The target and build directory of every tree, so that dependencies compile once.
    pub fn build(&self) -> PathBuf {
        self.scratch.join("build")
    }

    pub fn wrappers(&self) -> PathBuf {
        self.scratch.join("wrappers")
    }
}

impl Scratch {
    /// While another run holds the folder, calls `on_wait` once and waits.
    pub fn lock(
        workspace_root: &Path,
        target_dir: &Path,
        on_wait: impl FnOnce(),
    ) -> Result<Scratch> {
        let folder = target_dir.join("agent-tests");
        fs::create_dir_all(&folder)?;
        let path = folder.join("lock");
        let (lock, _) = fs::OpenOptions::new().create(true).append(true).open(&path)?.into_parts();
        let mut on_wait = Some(on_wait);
        loop {
            check_interrupt()?;
            match lock.try_lock() {
                Ok(()) => break,
                Err(TryLockError::WouldBlock) => {}
                Err(TryLockError::Error(error)) => {
                    return Err(error).context(format!("could not lock {}", path.display()));
                }
            }
            if let Some(on_wait) = on_wait.take() {
                on_wait();
            }
            // A blocking lock could not be interrupted.
            std::thread::sleep(Duration::from_millis(50));
        }
        fs::write(folder.join("CACHEDIR.TAG"), CACHEDIR_TAG)?;
        fs::write(folder.join(".gitignore"), "*\n")?;

        let places = Places {
            workspace_root: canonical(workspace_root)?,
            target_dir: canonical(target_dir)?,
            scratch: canonical(&folder)?,
            program: std::env::current_exe().context("could not find this program's own path")?,
            config: Arc::default(),
        };
        fs::create_dir_all(places.trees())?;
        fs::create_dir_all(places.wrappers())?;
        fs::create_dir_all(places.build())?;
        Ok(Scratch { places, _lock: lock })
    }

    /// Names the `cargo-agent-tests` binary, for a test or an example that builds but is not it.
    pub fn with_program(mut self, program: &Path) -> Scratch {
        self.places.program = program.to_owned();
        self
    }

    pub fn folder(&self) -> &Path {
        &self.places.scratch
    }

    /// An up-to-date copy of the workspace, except that each file in `overlay` has the text given
    /// there. Unchanged files are not rewritten, so cargo stays fresh across runs.
    pub fn tree(&self, name: &str, overlay: &BTreeMap<String, String>) -> Result<Tree> {
        Tree::copy(&self.places, name, overlay)
    }

    /// The rustc that cargo uses in this workspace, aimed at the target that cargo builds for.
    pub fn rustc(&self) -> Result<Command> {
        toolchain::rustc(&self.places)
    }
}

/// A hash of the path, size and time of every workspace file but those in `except`, version
/// control's and build output.
pub fn fingerprint(
    root: &Path,
    target_dir: &Path,
    except: impl IntoIterator<Item = impl AsRef<str>>,
) -> Result<String> {
    let except: BTreeSet<String> = except.into_iter().map(|path| path.as_ref().into()).collect();
    let root = canonical(root)?;
    let target_dir = canonical(target_dir).unwrap_or_else(|_| target_dir.to_owned());
    let mut listing = String::new();
    for entry in workspace_entries(&root, &target_dir)? {
        let path = slashed(&entry.path);
        if entry.kind.is_dir() || except.contains(&path) {
            continue;
        }
        // A link counts as its target, and a broken one by its name alone.
        let stamp = std::fs::metadata(root.join(&entry.path)).ok().and_then(|file| {
            Some((file.len(), file.modified().ok()?.duration_since(UNIX_EPOCH).ok()?))
        });
        listing += &format!("{path}\0{stamp:?}\0");
    }
    Ok(short_hash(&listing))
}

pub(super) fn short_hash(text: &str) -> String {
    Sha256::digest(text)[..8].iter().map(|byte| format!("{byte:02x}")).collect()
}

pub(super) fn canonical(path: &Path) -> Result<PathBuf> {
    dunce::canonicalize(path).with_context(|| format!("could not resolve {}", path.display()))
}
