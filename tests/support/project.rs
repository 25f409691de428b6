//! A crate in a temporary folder, and the real binary run on it as a user would.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

use super::{Response, Server};

/// What cargo, rustup and the linker need. Nothing else is inherited, least of all a key.
const INHERITED: &[&str] = &[
    "PATH",
    "HOME",
    "CARGO_HOME",
    "RUSTUP_HOME",
    "RUSTUP_TOOLCHAIN",
    "TMPDIR",
    "LLVM_PROFILE_FILE",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "CARGO_HTTP_CAINFO",
    "SYSTEMROOT",
    "USERPROFILE",
    "TEMP",
];

const MANIFEST: &str =
    "[package]\nname = \"sample\"\nversion = \"0.1.0\"\nedition = \"2021\"\n\n[workspace]\n";

pub struct Project {
    folder: TempDir,
    variables: BTreeMap<String, OsString>,
    /// Stands where Ollama is looked for, so that no test finds a real one.
    _no_ollama: Server,
}

/// How a command ended.
#[derive(Debug)]
pub struct Ran {
    /// `None` after a signal.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Project {
    /// A copy of `fixtures/NAME`.
    pub fn fixture(name: &str) -> Self {
        let project = Self::empty();
        let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures").join(name);
        for path in files_in(&source) {
            project.write(&path, fs_err::read(source.join(&path)).unwrap());
        }
        project
    }

    /// These files. Unless they hold a manifest, the package is `sample`, in edition 2021.
    pub fn with_files(files: &[(&str, &str)]) -> Self {
        let project = Self::empty();
        project.write("Cargo.toml", MANIFEST);
        for (path, text) in files {
            project.write(path, text);
        }
        project
    }

    /// The package `sample`, with this as its `src/lib.rs`.
    pub fn with_lib(source: &str) -> Self {
        Self::with_files(&[("src/lib.rs", source)])
    }

    fn empty() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let no_ollama = Server::start(|_| Response::raw(404, ""));
        let inherited =
            INHERITED.iter().filter_map(|name| Some((name.to_string(), env::var_os(name)?)));
        let mut variables: BTreeMap<_, _> = inherited.collect();
        variables.insert("XDG_CONFIG_HOME".into(), folder.path().join("config").into());
        variables.insert("AGENT_TESTS_CACHE".into(), env!("CARGO_TARGET_TMPDIR").into());
        variables.insert("OLLAMA_HOST".into(), no_ollama.url().into());
        Self { folder, variables, _no_ollama: no_ollama }
    }

    /// Points every provider at the server. A run still has to choose one with `--model`.
    pub fn served_by(self, server: &Server) -> Self {
        server.env().into_iter().fold(self, |project, (name, value)| project.env(name, value))
    }

    pub fn env(mut self, name: &str, value: impl Into<OsString>) -> Self {
        self.variables.insert(name.into(), value.into());
        self
    }

    /// It has a space in it, as users' paths do.
    pub fn root(&self) -> PathBuf {
        self.outside().join("the crate")
    }

    /// The test's own folder around the crate, for files that are not the crate's.
    pub fn outside(&self) -> PathBuf {
        dunce::canonicalize(self.folder.path()).unwrap()
    }

    /// The user's own config file, which does not exist at first.
    pub fn user_config(&self) -> PathBuf {
        self.outside().join("config/agent-tests/config.toml")
    }

    pub fn read(&self, path: impl AsRef<Path>) -> String {
        fs_err::read_to_string(self.root().join(path)).unwrap()
    }

    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.root().join(path);
        fs_err::create_dir_all(path.parent().unwrap()).unwrap();
        fs_err::write(path, content).unwrap();
    }

    /// Replaces the first `old`, which must be there.
    #[track_caller]
    pub fn edit(&self, path: &str, old: &str, new: &str) {
        let text = self.read(path);
        assert!(text.contains(old), "no `{old}` in {path}:\n{text}");
        self.write(path, text.replacen(old, new, 1));
    }

    /// The text of every file but cargo's and git's own, to compare before and after.
    pub fn snapshot(&self) -> BTreeMap<PathBuf, String> {
        let paths = files_in(&self.root()).into_iter().filter(|path| !path.ends_with("Cargo.lock"));
        paths.map(|path| (path.clone(), self.read(path))).collect()
    }

    /// Runs `cargo agent-tests` with these arguments, which are split as a shell would.
    pub fn run(&self, arguments: &str) -> Ran {
        Ran::of(&mut self.tool(arguments))
    }

    /// Generates with the scripted model alone, and reports in JSON.
    pub fn generate(&self, flags: &str) -> Ran {
        Ran::of(&mut self.generator(flags))
    }

    pub fn generator(&self, flags: &str) -> Command {
        self.tool(&format!("--model openai:scripted --no-fallback --format json {flags}"))
    }

    /// Empty before the first run.
    pub fn journal(&self) -> String {
        let path = self.root().join("target/agent-tests/journal.jsonl");
        String::from_utf8_lossy(&fs_err::read(path).unwrap_or_default()).into_owned()
    }

    pub fn run_with_input(&self, arguments: &str, input: &str) -> Ran {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(input.as_bytes()).unwrap();
        file.rewind().unwrap();
        Ran::of(self.tool(arguments).stdin(file))
    }

    pub fn cargo_test(&self) -> Ran {
        Ran::of(self.command("cargo").arg("test"))
    }

    /// The tool, not started yet, for a test that signals it or talks to it.
    pub fn tool(&self, arguments: &str) -> Command {
        let mut command = self.command(env!("CARGO_BIN_EXE_cargo-agent-tests"));
        command.arg("agent-tests").args(shlex::split(arguments).unwrap());
        command
    }

    /// Any program, in the crate's folder and with the clean environment.
    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.root()).env_clear().envs(&self.variables).stdin(Stdio::null());
        command
    }
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        Self::from(command.output().unwrap())
    }

    /// For a command that the test acts on before [`Ran::end_of`]. Its output must be short.
    pub fn start(command: &mut Command) -> Child {
        command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    }

    pub fn end_of(child: Child) -> Self {
        Self::from(child.wait_with_output().unwrap())
    }

    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Self {
            code: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "\n{}\n{}", self.stdout, self.stderr);
        self
    }

    /// Asserts that stderr holds this.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "no `{text}` in:\n{}", self.stderr);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|error| panic!("{error} in:\n{}\n{}", self.stdout, self.stderr))
    }

    /// The JSON report's entry for the function whose id ends so.
    #[track_caller]
    pub fn function(&self, id: &str) -> Value {
        let json = self.json();
        let mut functions = json["functions"].as_array().into_iter().flatten();
        let found =
            functions.find(|entry| entry["id"].as_str().is_some_and(|full| full.ends_with(id)));
        found.unwrap_or_else(|| panic!("no function `{id}` in:\n{json:#}")).clone()
    }

    /// The generated tests of the function of this name, or nothing.
    #[track_caller]
    pub fn test_of(&self, name: &str) -> String {
        self.function(&format!("::{name}"))["test"].as_str().unwrap_or_default().into()
    }

    /// The ids of the functions that have this status.
    #[track_caller]
    pub fn with_status(&self, status: &str) -> Vec<String> {
        let json = self.json();
        let functions = json["functions"].as_array().into_iter().flatten();
        let matching = functions.filter(|entry| entry["status"] == status);
        matching.filter_map(|entry| Some(entry["id"].as_str()?.into())).collect()
    }
}

/// Asserts that the text holds each of these.
#[track_caller]
pub fn assert_holds(text: impl std::fmt::Display, parts: &[&str]) {
    let text = text.to_string();
    let missing: Vec<_> = parts.iter().filter(|part| !text.contains(**part)).collect();
    assert!(missing.is_empty(), "no {missing:?} in:\n{text}");
}

/// Polls for what another process is about to do.
#[track_caller]
pub fn wait_until(what: &str, mut happened: impl FnMut() -> bool) {
    let started = Instant::now();
    while !happened() {
        assert!(started.elapsed() < Duration::from_secs(300), "it never happened that {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// Relative to the folder, without what builds and git leave there.
fn files_in(folder: &Path) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(folder)
        .into_iter()
        .filter_entry(|entry| entry.file_name() != "target" && entry.file_name() != ".git");
    let files = entries.map(Result::unwrap).filter(|entry| entry.file_type().is_file());
    files.map(|entry| entry.path().strip_prefix(folder).unwrap().to_owned()).collect()
}
