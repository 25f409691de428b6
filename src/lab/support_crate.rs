//! Compiles `support/` with the project's own rustc.

use anyhow::{Context, Result, bail};
use fs_err as fs;

use super::{SUPPORT_CRATE, Setting};
use crate::store;

/// A folder in which several projects share it, which saves each a few seconds once.
const CACHE_VARIABLE: &str = "AGENT_TESTS_CACHE";

macro_rules! sources {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("support/", $name)))),*] };
}

const SOURCES: [(&str, &str); 12] = sources![
    "lib.rs",
    "drive.rs",
    "holes.rs",
    "observe.rs",
    "protocol.rs",
    "search.rs",
    "shrink.rs",
    "stand_in.rs",
    "switch.rs",
    "trial.rs",
    "variety.rs",
    "vary.rs"
];

/// The rustc arguments that link a crate to it.
pub fn link_arguments(setting: &Setting) -> Result<Vec<String>> {
    // Cargo does not notice an rlib that changes under one path.
    let version = store::digest(
        SOURCES.iter().map(|(_, text)| *text).chain([setting.workspace.rustc_version()]),
    );
    let shared = std::env::var_os(CACHE_VARIABLE)
        .filter(|folder| !folder.is_empty())
        .map(std::path::absolute);
    let cache = shared.transpose()?.unwrap_or_else(|| setting.scratch.folder().into());
    let folder = cache.join("support").join(&version[..12]);
    let rlib = folder.join(format!("lib{SUPPORT_CRATE}.rlib"));
    fs::create_dir_all(&folder)?;
    let lock = fs::File::create(folder.join("lock"))?;
    lock.file().lock()?;
    if !rlib.exists() {
        SOURCES.iter().try_for_each(|(name, text)| fs::write(folder.join(name), text))?;
        let compile = |extra: &[&str]| {
            let mut rustc = setting.scratch.rustc()?;
            rustc.args([
                "--edition=2021",
                "--crate-type=rlib",
                "--cap-lints=allow",
                "-Copt-level=1",
                "-Cembed-bitcode=no",
                "-Clto=off",
                "--crate-name",
                SUPPORT_CRATE,
            ]);
            rustc.args(extra).arg(folder.join("lib.rs")).arg("-o").arg(folder.join("partial.rlib"));
            // Only this crate uses an unstable feature: the one that lets a `const fn` hold a switch.
            rustc.env("RUSTC_BOOTSTRAP", SUPPORT_CRATE).output().context("could not run rustc")
        };
        // Where that feature has changed, the mutants of `const fn`s are withdrawn like any that do not compile.
        let first = compile(&["--cfg=const_switch"])?;
        let output = if first.status.success() { first } else { compile(&[])? };
        if !output.status.success() {
            bail!(
                "rustc could not compile the lab's support code; try another toolchain:\n{}",
                String::from_utf8_lossy(&output.stderr)
            );
        }
        fs::rename(folder.join("partial.rlib"), &rlib)?;
    }
    Ok(vec![
        format!("--extern={SUPPORT_CRATE}={}", rlib.display()),
        format!("-Ldependency={}", folder.display()),
    ])
}
