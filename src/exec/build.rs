//! Runs cargo on a tree.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use cargo_metadata::diagnostic::Diagnostic;
use cargo_metadata::{Artifact, Message, PackageId, TargetKind};
use url::Url;

use super::copy::normalized;
use super::diagnostics::{self, blames_the_machine, is_error};
use super::environment::{Environment, Variables};
use super::manifest::Manifest;
use super::process::{Exit, ToolOutput, run_tool};
use super::runner::PROFILE_VARIABLE;
use super::toolchain::{CLIPPY_DRIVER, cargo};
use super::tree::Tree;
use super::wrapper::{Flavour, Launch};
use crate::report::{Event, Events};

/// The first build of a tree may have to compile every dependency.
const FIRST_BUILD_TIMEOUT: Duration = Duration::from_secs(2 * 60 * 60);
const SHORTEST_TIMEOUT: Duration = Duration::from_secs(10 * 60);

const SETTINGS: [&str; 5] = [
    "build.incremental=true",
    "profile.dev.debug=false",
    "profile.test.debug=false",
    "profile.test.lto=false",
    "profile.test.strip='debuginfo'",
];

pub struct Build<'a> {
    pub tree: &'a Tree,
    pub command: BuildCommand,
    /// The packages' folders relative to the workspace root, with "" for the root.
    pub packages: &'a [String],
    /// Cargo's own flags, such as `--lib`. None means `--tests`.
    pub targets: &'a [String],
    /// Cargo's own flags, such as `--all-features`.
    pub features: &'a [String],
    /// Added for workspace members, but not for their build scripts.
    pub rustc_args: &'a [String],
    pub events: &'a Events,
}

/// Each compiles the targets as tests.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BuildCommand {
    Test,
    Check,
    Clippy,
}

#[derive(Debug, Default)]
pub struct Built {
    pub success: bool,
    pub timed_out: bool,
    /// Errors and warnings. Files inside the tree are named relative to it, with forward slashes.
    pub diagnostics: Vec<Diagnostic>,
    /// Empty unless a [`BuildCommand::Test`] succeeded.
    pub binaries: Vec<TestBinary>,
    /// By the name of a local package.
    pub build_script_cfgs: BTreeMap<String, Vec<String>>,
}

#[derive(Clone, Debug)]
pub struct TestBinary {
    pub package: String,
    pub target: String,
    pub kind: BinaryKind,
    /// Whether it is run by libtest.
    pub harness: bool,
    pub path: PathBuf,
    /// The package's own programs, which an integration test may start.
    pub programs: Vec<PathBuf>,
    pub(super) folder: PathBuf,
    pub(super) environment: Arc<Environment>,
    /// The runner in the user's cargo configuration, with its arguments.
    pub(super) runner: Vec<OsString>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum BinaryKind {
    Library,
    Binary,
    /// Also an example or a benchmark with `test = true`.
    Integration,
}

impl Build<'_> {
    /// Source that does not compile is a value. Any other failure is an error.
    pub fn run(&self) -> Result<Built> {
        let flavour = self.flavour();
        let variables = self.variables(&flavour)?;
        let mut cargo = self.cargo()?;
        cargo.envs(variables.iter().map(|(name, value)| (name, value)));
        let args: Vec<_> = cargo.get_args().map(|arg| arg.to_string_lossy()).collect();
        let shown = format!("cargo {}", args.join(" "));

        let first_build = self.tree.first_build.get();
        let timeout =
            first_build.map_or(FIRST_BUILD_TIMEOUT, |took| SHORTEST_TIMEOUT.max(*took * 5));
        let started = Instant::now();
        let output = flavour.with_rustc_info(self.tree, || run_tool(cargo, "", timeout))??;
        self.tree.first_build.get_or_init(|| started.elapsed());
        (self.events)(Event::Detail(format!("{shown} ({:.2?})", started.elapsed())));

        let built = self.read(&output, &variables)?;
        if built.success || built.timed_out {
            return Ok(built);
        }
        if let Some(fault) = built.diagnostics.iter().find(|found| blames_the_machine(found)) {
            let fault = fault.rendered.as_ref().unwrap_or(&fault.message);
            // A linker that runs out of room dies of a signal, and says nothing of the disk.
            bail!(
                "cargo could not build; check for a full disk, too little memory or a missing linker:\n{fault}{}",
                output.stderr.trim_end()
            );
        }
        if !built.diagnostics.iter().any(is_error) {
            bail!("cargo could not build:\n{}", output.stderr.trim_end());
        }
        Ok(built)
    }

    fn cargo(&self) -> Result<Command> {
        let mut cargo = cargo(&self.tree.places.workspace_root);
        match self.command {
            // No test runs: the runner is this program, which reports each launch instead.
            BuildCommand::Test => cargo.arg("test"),
            BuildCommand::Check | BuildCommand::Clippy => {
                cargo.args(["check", "--profile=test", "--keep-going"])
            }
        };
        cargo.arg("--manifest-path").arg(self.tree.root().join("Cargo.toml"));
        for folder in self.packages {
            cargo.arg("-p").arg(package_spec(&normalized(&self.tree.root().join(folder)))?);
        }
        if self.targets.is_empty() {
            cargo.arg("--tests");
        }
        cargo.args(self.targets).args(self.features);
        cargo.args(["--message-format=json", "--color=never"]);
        cargo.args(SETTINGS.map(|setting| format!("--config={setting}")));
        // It would override the setting, and sccache refuses to run when it is 1.
        cargo.env_remove("CARGO_INCREMENTAL");
        Ok(cargo)
    }

    fn flavour(&self) -> Flavour {
        let inner = match self.command {
            // `cargo clippy` would put the driver in this wrapper's place.
            BuildCommand::Clippy => Some(CLIPPY_DRIVER.into()),
            BuildCommand::Test | BuildCommand::Check => self.tree.config.workspace_wrapper.clone(),
        };
        Flavour { inner, rustc_args: self.rustc_args.to_vec() }
    }

    fn variables(&self, flavour: &Flavour) -> Result<Vec<(String, OsString)>> {
        let mut variables = flavour.install(self.tree)?;
        let build = self.tree.places.build();
        variables.extend([
            // An instrumented proc macro writes a profile whenever rustc loads it.
            (PROFILE_VARIABLE.into(), build.join("discarded.profraw").into()),
            ("CARGO_TARGET_DIR".into(), build.clone().into()),
            ("CARGO_BUILD_BUILD_DIR".into(), build.into()),
        ]);
        Ok(variables)
    }

    fn read(&self, output: &ToolOutput, ours: &[(String, OsString)]) -> Result<Built> {
        let mut built = Built {
            success: output.exit.success(),
            timed_out: output.exit == Exit::TimedOut,
            ..Built::default()
        };
        let mut executables = BTreeMap::new();
        for message in Message::parse_stream(output.stdout.as_bytes()) {
            match message? {
                Message::CompilerMessage(said) => built.diagnostics.push(said.message),
                Message::CompilerArtifact(artifact) => {
                    if let Some(path) = artifact.executable.clone() {
                        executables.insert(path.into_std_path_buf(), artifact);
                    }
                }
                Message::BuildScriptExecuted(script) => {
                    if let Some(name) = local_package_name(&script.package_id) {
                        built.build_script_cfgs.insert(name, script.cfgs);
                    }
                }
                Message::TextLine(line) => {
                    // A proc macro may print anything.
                    let Ok(launch) = serde_json::from_str::<Launch>(&line) else { continue };
                    let artifact = executables.get(&launch.binary).with_context(|| {
                        format!("cargo ran {} without building it", launch.binary.display())
                    })?;
                    let mut binary = self.binary(artifact, launch, ours)?;
                    let may_start = |other: &Artifact| {
                        binary.kind == BinaryKind::Integration
                            && other.package_id == artifact.package_id
                            && other.target.is_bin()
                            && !other.profile.test
                    };
                    let programs = executables.iter().filter(|(_, other)| may_start(other));
                    binary.programs = programs.map(|(path, _)| path.clone()).collect();
                    built.binaries.push(binary);
                }
                _ => {}
            }
        }
        built.diagnostics = diagnostics::tidied(built.diagnostics, self.tree.root());
        Ok(built)
    }

    fn binary(
        &self,
        artifact: &Artifact,
        launch: Launch,
        ours: &[(String, OsString)],
    ) -> Result<TestBinary> {
        let (kind, section) = match artifact.target.kind.first() {
            Some(TargetKind::Bin) => (BinaryKind::Binary, "bin"),
            Some(TargetKind::Test) => (BinaryKind::Integration, "test"),
            Some(TargetKind::Example) => (BinaryKind::Integration, "example"),
            Some(TargetKind::Bench) => (BinaryKind::Integration, "bench"),
            _ => (BinaryKind::Library, "lib"),
        };
        let manifest = Manifest::read(&launch.folder)?;
        let mut environment = self.environment(launch.variables.into_iter().collect(), ours);
        environment.drop_unused_library_path(&launch.binary)?;
        Ok(TestBinary {
            package: manifest.package_name().unwrap_or_default().to_owned(),
            target: artifact.target.name.clone(),
            kind,
            harness: manifest.has_harness(section, &artifact.target.name),
            path: launch.binary,
            programs: Vec::new(),
            folder: launch.folder,
            environment: Arc::new(environment),
            runner: self.tree.config.runner.clone(),
        })
    }

    /// Takes this build's own variables out again, since a test may run cargo itself.
    fn environment(&self, mut variables: Variables, ours: &[(String, OsString)]) -> Environment {
        let inherited: Variables = std::env::vars_os().collect();
        let places = &self.tree.places;
        for (name, value) in &mut variables {
            // An `[env]` entry with `relative = true` names a path in the user's tree.
            let path = Path::new(&*value);
            let is_ours =
                path.starts_with(&places.target_dir) || inherited.get(name) == Some(value);
            if let Some(inside) =
                path.strip_prefix(&places.workspace_root).ok().filter(|_| !is_ours)
            {
                *value = self.tree.root().join(inside).into();
            }
        }
        // Cargo adds to PATH on Windows, and the wrappers' folder does no harm there.
        for (name, _) in ours.iter().filter(|(name, _)| name != "PATH") {
            variables.remove(&OsString::from(name));
        }
        Environment::new(variables, &inherited)
    }
}

/// A name alone is ambiguous when a crate depends on another release of itself.
fn package_spec(folder: &Path) -> Result<String> {
    let manifest = Manifest::read(folder)?;
    let name = manifest.package_name();
    let name = name.with_context(|| format!("{} holds no package", folder.display()))?;
    let url =
        Url::from_file_path(folder).ok().context("the scratch folder has no absolute path")?;
    Ok(format!("{url}#{name}"))
}

fn local_package_name(id: &PackageId) -> Option<String> {
    let folder = Url::parse(id.repr.strip_prefix("path+")?).ok()?.to_file_path().ok()?;
    Manifest::read(&folder).ok()?.package_name().map(str::to_owned)
}
