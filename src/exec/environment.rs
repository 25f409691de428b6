//! The variables that a test sees.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fmt;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::Result;
use fs_err as fs;
use regex::bytes::Regex;

pub(super) type Variables = BTreeMap<OsString, OsString>;

/// The keys that this tool reads. No child gets them, unless the user passes one to their own command.
pub const PROVIDER_KEYS: [&str; 4] =
    ["OPENAI_API_KEY", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "OLLAMA_API_KEY"];

/// Backtraces are slow, and a snapshot that updates itself makes any test pass.
const FORCED: [(&str, &str); 8] = [
    ("RUST_BACKTRACE", "0"),
    ("RUST_LIB_BACKTRACE", "0"),
    ("INSTA_UPDATE", "no"),
    ("INSTA_FORCE_PASS", "0"),
    ("SNAPSHOTS", "verify"),
    ("TRYCMD", "fail"),
    ("TRYBUILD", "wip"),
    ("PROPTEST_DISABLE_FAILURE_PERSISTENCE", "1"),
];

/// These take effect by being set at all.
const REMOVED: [&str; 6] = [
    "UPDATE_EXPECT",
    "UPDATE_GOLDENFILES",
    "REGENERATE_GOLDENFILES",
    "EXPECTORATE",
    "INSTA_FORCE_UPDATE",
    "RUST_TEST_NOCAPTURE",
];

/// `HOME` keeps its value: with a stand-in, a test that writes there would pass in the sandbox
/// and then reach the real folder under `cargo test`. `TERM` would have libtest read `~/.terminfo`.
const HARMLESS: [&str; 16] = [
    "CARGO",
    "DYLD_FALLBACK_LIBRARY_PATH",
    "HOME",
    "LANG",
    "LD_LIBRARY_PATH",
    "LOGNAME",
    "OUT_DIR",
    "PATH",
    "RUST_MIN_STACK",
    "RUST_TEST_THREADS",
    "SYSTEMROOT",
    "TZ",
    "TZDIR",
    "USER",
    "USERPROFILE",
    "WINDIR",
];
const HARMLESS_PREFIXES: [&str; 4] = ["CARGO_BIN_EXE_", "CARGO_MANIFEST_", "CARGO_PKG_", "LC_"];
const SECRET_WORDS: [&str; 6] = ["AUTH", "CREDENTIAL", "KEY", "PASS", "SECRET", "TOKEN"];

pub(super) struct Environment {
    /// For the user's own tests: all that `cargo test` would give them.
    pub full: Variables,
    /// For untrusted code: a list of harmless names, and what the project itself sets.
    pub reduced: Variables,
}

/// Shows nothing, since the user's variables may hold secrets.
impl fmt::Debug for Environment {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Environment").finish_non_exhaustive()
    }
}

impl Environment {
    /// `from_cargo` is what cargo gives the test, and `inherited` what this process was given.
    pub fn new(from_cargo: Variables, inherited: &Variables) -> Environment {
        let mut full = from_cargo;
        full.retain(|name, _| !PROVIDER_KEYS.iter().chain(&REMOVED).any(|gone| name == gone));
        let mut reduced = full.clone();
        reduced.retain(|name, value| {
            let set_by_project = inherited.get(name) != Some(value);
            let name = name.to_string_lossy().to_uppercase();
            HARMLESS.contains(&name.as_str())
                || HARMLESS_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
                || set_by_project && !SECRET_WORDS.iter().any(|word| name.contains(word))
        });
        // It spares libtest from reading the cgroup's files. With 1, a test gets no thread of its own.
        reduced.entry("RUST_TEST_THREADS".into()).or_insert("2".into());
        for variables in [&mut full, &mut reduced] {
            variables.extend(FORCED.map(|(name, value)| (name.into(), value.into())));
        }
        Environment { full, reduced }
    }

    /// Cargo always sets a library path, on which the loader tries dozens of files at each start.
    /// In the sandbox that costs more than all the rest, so a binary that takes no library from
    /// there goes without.
    pub fn drop_unused_library_path(&mut self, binary: &Path) -> Result<()> {
        static LIBRARY: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?-u)\x00([\w.+-]+\.so[.\d]*)").expect("the pattern is valid")
        });
        let name = OsStr::new("LD_LIBRARY_PATH");
        let Some(path) = self.reduced.get(name) else { return Ok(()) };
        // The names of an ELF file's libraries are near its start.
        let mut start = Vec::new();
        fs::File::open(binary)?.take(128 << 10).read_to_end(&mut start)?;
        let found = LIBRARY.captures_iter(&start);
        let needed: Vec<_> =
            found.map(|found| String::from_utf8_lossy(&found[1]).into_owned()).collect();
        let is_used = |folder: PathBuf| needed.iter().any(|library| folder.join(library).exists());
        if !needed.is_empty() && !std::env::split_paths(path).any(is_used) {
            self.reduced.remove(name);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn untrusted_code_sees_only_harmless_names_and_the_projects_own() {
        let variables = |names: &[&str]| -> Variables {
            names.iter().map(|name| (name.into(), "value".into())).collect()
        };
        let inherited = variables(&["PATH", "DATABASE_URL", "OPENAI_API_KEY", "UPDATE_EXPECT"]);
        let mut from_cargo = variables(&["CARGO_PKG_AUTHORS", "FIXTURES", "DEPLOY_TOKEN"]);
        from_cargo.extend(inherited.clone());

        let Environment { full, reduced } = Environment::new(from_cargo, &inherited);
        let kept = |all: Variables| -> Vec<OsString> {
            all.into_iter().filter(|(_, value)| value == "value").map(|(name, _)| name).collect()
        };
        assert_eq!(kept(reduced), ["CARGO_PKG_AUTHORS", "FIXTURES", "PATH"]);
        assert_eq!(
            kept(full),
            ["CARGO_PKG_AUTHORS", "DATABASE_URL", "DEPLOY_TOKEN", "FIXTURES", "PATH"]
        );
    }
}
