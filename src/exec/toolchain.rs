//! The project's cargo, rustc, clippy and rustfmt, and its cargo configuration.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use super::children::check_interrupt;
use super::environment::PROVIDER_KEYS;
use super::process::run_tool;
use super::scratch::Places;
use super::tree::Tree;

const QUICK_TOOL_TIMEOUT: Duration = Duration::from_secs(120);

pub(super) fn rustc(places: &Places) -> Result<Command> {
    let config = places.config()?;
    let mut rustc = tool(&config.rustc, &places.workspace_root);
    if config.target != config.host {
        rustc.args(["--target", &config.target]);
    }
    Ok(rustc)
}

pub fn clippy_available(tree: &Tree) -> bool {
    let mut clippy = tool(CLIPPY_DRIVER, tree.root());
    clippy.arg("--version");
    run_tool(clippy, "", QUICK_TOOL_TIMEOUT).is_ok_and(|output| output.exit.success())
}

pub(super) const CLIPPY_DRIVER: &str = "clippy-driver";

/// Formats `text` as a file in `folder` would be. `None` when rustfmt is missing or refuses.
pub fn rustfmt(text: &str, edition: u16, folder: &Path) -> Result<Option<String>> {
    let mut rustfmt = tool(std::env::var_os("RUSTFMT").unwrap_or("rustfmt".into()), folder);
    rustfmt.args(["--edition", &edition.to_string()]);
    let output = run_tool(rustfmt, text, QUICK_TOOL_TIMEOUT).ok();
    check_interrupt()?;
    // A project that disables formatting gets no output and no error.
    let formatted = output.filter(|output| output.exit.success() && !output.stdout.is_empty());
    Ok(formatted.map(|output| output.stdout))
}

/// Cargo finds its configuration, and rustup its toolchain, from the current folder. So cargo is
/// run in the user's workspace, and pointed at a copy with `--manifest-path`.
pub(super) fn cargo(workspace_root: &Path) -> Command {
    tool(std::env::var_os("CARGO").unwrap_or("cargo".into()), workspace_root)
}

pub(super) fn sysroot(places: &Places) -> Result<PathBuf> {
    let mut rustc = rustc(places)?;
    rustc.args(["--print", "sysroot"]);
    let output = run_tool(rustc, "", QUICK_TOOL_TIMEOUT)?;
    ensure!(output.exit.success(), "`rustc --print sysroot` failed:\n{}", output.stderr);
    Ok(output.stdout.trim_end().into())
}

fn tool(program: impl Into<OsString>, folder: &Path) -> Command {
    let mut command = Command::new(program.into());
    command.current_dir(folder);
    for key in PROVIDER_KEYS {
        command.env_remove(key);
    }
    command
}

#[derive(Debug)]
pub(super) struct CargoConfig {
    rustc: PathBuf,
    host: String,
    pub target: String,
    pub workspace_wrapper: Option<PathBuf>,
    /// The program, and its arguments, through which `cargo test` starts a test binary.
    pub runner: Vec<OsString>,
}

impl CargoConfig {
    pub fn load(workspace_root: &Path) -> Result<CargoConfig> {
        let config = cargo_config2::Config::load_with_cwd(workspace_root)
            .context("could not read cargo's configuration")?;
        let host = config.host_triple()?.to_owned();
        let targets = config.build_target_for_config(None::<&str>)?;
        let [target] = targets.as_slice() else {
            bail!(
                "cargo is configured for several targets; choose one with CARGO_BUILD_TARGET={host}"
            );
        };
        let runner = config.runner(target)?;
        let target = target.triple().to_owned();
        if let Some(runner) = runner.as_ref().filter(|_| target != host) {
            bail!(
                "cargo is configured to run tests for {target} through `{}`, where they can be \
                 neither measured nor confined; test on this machine with CARGO_BUILD_TARGET={host}",
                runner.path.display()
            );
        }
        let runner = runner.map(|runner| [vec![runner.path.into()], runner.args].concat());
        Ok(CargoConfig {
            rustc: config.build.rustc.clone().unwrap_or("rustc".into()),
            host,
            target,
            workspace_wrapper: config.build.rustc_workspace_wrapper.clone(),
            runner: runner.unwrap_or_default(),
        })
    }
}
