//! The two roles in which cargo starts this program: as the wrapper of rustc for workspace members,
//! and as the runner of test binaries, which only reports how cargo would have run them.

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};
use fs_err as fs;
use serde::{Deserialize, Serialize};

use super::scratch::short_hash;
use super::tree::Tree;

const FLAVOUR: &str = "AGENT_TESTS_FLAVOUR";
const REPORT_LAUNCH: &str = "--report-launch";

/// Plays the role that cargo started this process in, if it did. Call it first in `main`.
pub fn wrapper_main() -> Option<ExitCode> {
    let flavour = env::var(FLAVOUR).ok()?;
    let args: Vec<OsString> = env::args_os().skip(1).collect();
    let played = match args.as_slice() {
        [role, binary, ..] if role == REPORT_LAUNCH => report_launch(binary.into()),
        _ => wrap_rustc(&flavour, args),
    };
    Some(played.unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    }))
}

/// How the members of a workspace are compiled.
#[derive(Serialize, Deserialize)]
pub(super) struct Flavour {
    /// A further wrapper: the user's own, or clippy.
    pub inner: Option<PathBuf>,
    pub rustc_args: Vec<String>,
}

impl Flavour {
    /// The variables that put this program in both roles.
    ///
    /// Cargo takes copies of a workspace for the same packages, but it hashes the wrapper's path
    /// into their artifacts' names. So a link for each tree and flavour keeps them all apart in one
    /// build directory, and even a plain build needs one.
    pub fn install(&self, tree: &Tree) -> Result<Vec<(String, OsString)>> {
        let flavour = serde_json::to_string(self)?;
        let name = format!("{}{}", self.name(tree)?, env::consts::EXE_SUFFIX);
        let wrappers = tree.places.wrappers();
        let link = wrappers.join(&name);
        if cfg!(unix) {
            super::copy::make_link(&tree.places.program, &link)?;
        } else {
            // Windows lets few users make a link.
            fs::copy(&tree.places.program, &link)?;
        }

        // Cargo splits a runner at spaces, so it is named without its folder.
        let path = env::var_os("PATH").unwrap_or_default();
        let path = env::join_paths(env::split_paths(&path).chain([wrappers])).context(
            "the target directory cannot be put on PATH; choose another with CARGO_TARGET_DIR",
        )?;
        let target = tree.config.target.to_uppercase().replace(['-', '.'], "_");
        Ok(vec![
            (FLAVOUR.into(), flavour.into()),
            ("RUSTC_WORKSPACE_WRAPPER".into(), link.into()),
            (format!("CARGO_TARGET_{target}_RUNNER"), format!("{name} {REPORT_LAUNCH}").into()),
            ("PATH".into(), path),
        ])
    }

    /// Runs `build` with what cargo learnt of rustc the last time that it built this flavour.
    ///
    /// Cargo keeps that for one wrapper only, and learning it again takes a sixth of a small build.
    /// It checks the file before it trusts it, so one that is lost or stale costs only that time.
    pub fn with_rustc_info<T>(&self, tree: &Tree, build: impl FnOnce() -> T) -> Result<T> {
        let cargos = tree.places.build().join(".rustc_info.json");
        let saved = tree.places.wrappers().join(self.name(tree)? + ".json");
        let _ = std::fs::rename(&saved, &cargos);
        let built = build();
        let _ = std::fs::rename(&cargos, &saved);
        Ok(built)
    }

    fn name(&self, tree: &Tree) -> Result<String> {
        let flavour = serde_json::to_string(self)?;
        Ok(format!("agent-tests-{}", short_hash(&format!("{}{flavour}", tree.root().display()))))
    }
}

fn wrap_rustc(flavour: &str, mut line: Vec<OsString>) -> Result<ExitCode> {
    let flavour: Flavour =
        serde_json::from_str(flavour).with_context(|| format!("bad {FLAVOUR}"))?;
    if compiles_a_target(&line) {
        line.extend(flavour.rustc_args.into_iter().map(OsString::from));
    }
    let mut line = flavour.inner.map(OsString::from).into_iter().chain(line);
    let program = line.next().with_context(|| format!("{FLAVOUR} is set, but not by a build"))?;
    let mut command = Command::new(&program);
    command.args(line);
    #[cfg(unix)]
    let status: std::io::Result<std::process::ExitStatus> =
        Err(std::os::unix::process::CommandExt::exec(&mut command));
    #[cfg(windows)]
    let status = command.status();
    let status = status.with_context(|| format!("could not run {}", program.display()))?;
    Ok(if status.success() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Not a build script, a probe that one makes, or cargo's question about the version.
fn compiles_a_target(line: &[OsString]) -> bool {
    let Ok(name) = env::var("CARGO_CRATE_NAME") else { return false };
    let is_named = line.windows(2).any(|pair| pair[0] == "--crate-name" && pair[1] == *name);
    // Cargo moves a command line that is too long into a file.
    let is_in_file = line.iter().any(|arg| arg.as_encoded_bytes().starts_with(b"@"));
    (is_named || is_in_file) && !name.starts_with("build_script_")
}

/// How `cargo test` runs a binary. It travels on cargo's stdout, so no secret touches the disk.
#[derive(Serialize, Deserialize)]
pub(super) struct Launch {
    pub binary: PathBuf,
    pub folder: PathBuf,
    pub variables: Vec<(OsString, OsString)>,
}

fn report_launch(binary: PathBuf) -> Result<ExitCode> {
    let launch =
        Launch { binary, folder: env::current_dir()?, variables: env::vars_os().collect() };
    println!("{}", serde_json::to_string(&launch)?);
    Ok(ExitCode::SUCCESS)
}
