//! The scratch copy, builds, processes and the sandbox, through the library's own interface.

mod builds;
#[cfg(target_os = "linux")]
mod sandbox;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use cargo_agent_tests::exec::{
    Build, BuildCommand, Built, Ran, Runner, Scratch, TestBinary, TestRun, Tree, Trust,
};
use cargo_agent_tests::report::Events;
use tempfile::TempDir;

const PATIENCE: Duration = Duration::from_secs(60);
const MANIFEST: &str = "[package]\nname = \"demo\"\nversion = \"0.1.0\"\nedition = \"2024\"\n";

/// A workspace one level down in a temp folder, so that files can lie above it.
struct Project {
    scratch: Scratch,
    root: PathBuf,
    _folder: TempDir,
}

impl Project {
    fn new(files: &[(&str, &str)]) -> Project {
        let folder = tempfile::tempdir().unwrap();
        let root = dunce::canonicalize(&folder).unwrap().join("my café");
        fs::create_dir(&root).unwrap();
        let scratch = Scratch::lock(&root, &root.join("target"), || panic!("nobody holds it"));
        let program = Path::new(env!("CARGO_BIN_EXE_cargo-agent-tests"));
        let project =
            Project { scratch: scratch.unwrap().with_program(program), root, _folder: folder };
        project.write("Cargo.toml", MANIFEST);
        files.iter().for_each(|(path, text)| project.write(path, text));
        project
    }

    fn write(&self, path: &str, text: &str) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    fn tree(&self, name: &str) -> Tree {
        self.scratch.tree(name, &BTreeMap::new()).unwrap()
    }
}

fn try_build(tree: &Tree, command: BuildCommand, rustc_args: &[&str]) -> anyhow::Result<Built> {
    let rustc_args: Vec<String> = rustc_args.iter().map(|arg| arg.to_string()).collect();
    let events: &Events = &(Arc::new(drop) as _);
    let packages = &[String::new()];
    Build { tree, command, packages, targets: &[], features: &[], rustc_args: &rustc_args, events }
        .run()
}

fn binaries(tree: &Tree, rustc_args: &[&str]) -> Vec<TestBinary> {
    let built = try_build(tree, BuildCommand::Test, rustc_args).unwrap();
    assert!(built.success, "{:#?}", built.diagnostics);
    built.binaries
}

fn test_run<'a>(binary: &'a TestBinary, args: &'a [String], trust: Trust) -> TestRun<'a> {
    TestRun { binary, args, env: &[], outputs: &[], timeout: PATIENCE, trust }
}

fn run_all(runner: &Runner, binary: &TestBinary) -> Ran {
    runner.run(&test_run(binary, &[], Trust::User)).unwrap()
}
