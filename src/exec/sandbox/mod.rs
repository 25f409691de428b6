//! Confinement of untrusted tests. `docs/security.md` says what is allowed.
//!
//! Each system gives one type, `Cell`, which runs one test at a time:
//!
//! - `new(policy)` sets it up, or says why it cannot be;
//! - `command(program)` begins a test's command line;
//! - `spawn(command)` starts the test;
//! - `violation(exit)` gives, after the test has ended, the first forbidden thing that it tried.

cfg_select! {
    all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")) => {
        mod linux;
        pub(super) use linux::Cell;
    }
    target_os = "macos" => {
        mod macos;
        pub(super) use macos::Cell;
    }
    _ => {
        mod unsupported;
        pub(super) use unsupported::Cell;
    }
}

use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;

use anyhow::{Result, ensure};
use fs_err as fs;

use super::capture::OutputLimits;
use super::process::run_test;
use super::scratch::canonical;

/// The folders that a test may use besides the system's. Each path is canonical.
#[derive(Clone, Default)]
#[cfg_attr(not(any(target_os = "linux", target_os = "macos")), expect(dead_code))]
pub(super) struct Policy {
    /// The only place where it may write.
    pub temp: PathBuf,
    /// The scratch copies, where a link may lead anywhere.
    pub sources: Vec<PathBuf>,
    /// Build output and shared libraries.
    pub binaries: Vec<PathBuf>,
}

/// Says why tests cannot be confined here, or their attempts cannot be noticed.
pub fn confinement() -> Result<(), String> {
    static PROBED: LazyLock<Result<(), String>> =
        LazyLock::new(|| probe().map_err(|error| format!("{error:#}")));
    PROBED.clone()
}

/// Kernels, containers and security modules each take parts away, so only a trial can tell.
fn probe() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let temp = canonical(folder.path())?.join("temp");
    fs::create_dir(&temp)?;
    let (allowed, forbidden) = (temp.join("allowed"), temp.with_file_name("forbidden"));

    let cell = Cell::new(Policy { temp, ..Policy::default() })?;
    let mut shell = cell.command(Path::new("/bin/sh"));
    shell.args(["-c", r#": > "$0"; : > "$1""#]).args([&allowed, &forbidden]);
    shell.env_clear().current_dir("/");
    let timeout = Duration::from_secs(60);
    let (exit, _) = run_test(shell, timeout, OutputLimits::NONE, |shell| cell.spawn(shell))?;

    let violation = cell.violation(exit);
    ensure!(
        allowed.exists(),
        "a harmless program does not run in the sandbox: it {}",
        violation.unwrap_or(format!("ended with {exit:?}"))
    );
    ensure!(!forbidden.exists(), "the sandbox lets a forbidden write through");
    ensure!(violation.is_some(), "the sandbox does not notice a forbidden write");
    Ok(())
}
