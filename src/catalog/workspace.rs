//! Asks cargo and rustc what the workspace holds, and selects packages as cargo does.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, anyhow, bail, ensure};
use cargo_metadata::{Metadata, TargetKind as CargoKind};
use cargo_platform::Platform;

use super::features::{self, Enabled};
use super::{Cfg, Package, TargetKind};
use crate::error::UsageError;

/// The first whose cargo has `--keep-going`.
const OLDEST_RUST: u32 = 74;

/// Cargo's flags for choosing packages and features.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    pub manifest: clap_cargo::Manifest,
    pub workspace: clap_cargo::Workspace,
    pub features: clap_cargo::Features,
}

#[derive(Debug)]
pub struct Workspace {
    root: PathBuf,
    metadata: Metadata,
    selected: Vec<cargo_metadata::Package>,
    enabled: BTreeMap<String, Enabled>,
    features: clap_cargo::Features,
    rustc_version: String,
    /// As `rustc --print cfg` gives them.
    platform_cfgs: Vec<String>,
}

/// A package and the files where its module trees start.
pub(super) struct PackageRoots {
    pub package: Package,
    pub cfg: Cfg,
    /// The library first.
    pub targets: Vec<TargetRoot>,
    pub integration_tests: Vec<PathBuf>,
}

pub(super) struct TargetRoot {
    pub name: String,
    /// What its functions' ids start with.
    pub id: String,
    pub kind: TargetKind,
    pub edition: u16,
    pub file: PathBuf,
    pub untested: Option<String>,
}

impl Workspace {
    /// Writes nothing: without dependencies, `cargo metadata` needs no lock file.
    pub fn discover(selection: &Selection) -> Result<Workspace> {
        let metadata = selection.manifest.metadata().no_deps().exec().map_err(|error| match error {
            cargo_metadata::Error::CargoMetadata { stderr } => anyhow!(
                "cargo cannot read the workspace: {}\nRun this in a Rust project, or pass --manifest-path.",
                stderr.trim().trim_start_matches("error: ")
            ),
            other => anyhow!(other).context("cannot run `cargo metadata`"),
        })?;
        let root = dunce::canonicalize(&metadata.workspace_root)
            .with_context(|| format!("cannot resolve {}", metadata.workspace_root))?;
        let rustc_version = rustc(&root, &["-vV".to_owned()])?;
        ensure_recent(&rustc_version)?;
        let selected = select(&metadata, &selection.workspace)?;

        let host = rustc_version.lines().find_map(|line| line.strip_prefix("host: ")).unwrap_or("");
        let print_cfg = [vec!["--print=cfg".to_owned()], rustflags(&root, host)?].concat();
        let platform_cfgs: Vec<_> = rustc(&root, &print_cfg)?.lines().map(str::to_owned).collect();
        let parsed: Vec<_> = platform_cfgs.iter().filter_map(|line| line.parse().ok()).collect();
        let applies = |dependency: &cargo_metadata::Dependency| {
            dependency.target.as_ref().is_none_or(|it: &Platform| it.matches(host, &parsed))
        };
        let enabled =
            features::resolve(&metadata.packages, &selected, &selection.features, &applies)?;

        let selected = selected.into_iter().cloned().collect();
        let features = selection.features.clone();
        Ok(Workspace { root, metadata, selected, enabled, features, rustc_version, platform_cfgs })
    }

    /// Canonical.
    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn target_dir(&self) -> &Path {
        self.metadata.target_directory.as_std_path()
    }

    /// The selected packages' folders, relative to the root, which is `""`.
    pub fn package_folders(&self) -> Vec<String> {
        self.selected.iter().map(|package| self.folder(package)).collect()
    }

    /// The feature flags, to pass on to cargo.
    pub fn feature_flags(&self) -> Vec<String> {
        let mut flags = Vec::new();
        flags.extend(self.features.all_features.then(|| "--all-features".to_owned()));
        flags.extend(self.features.no_default_features.then(|| "--no-default-features".to_owned()));
        flags.extend(self.features.features.iter().map(|list| format!("--features={list}")));
        flags
    }

    /// Whether a selected package has a build script, which may set `cfg` options.
    pub fn has_build_script(&self) -> bool {
        let mut targets = self.selected.iter().flat_map(|package| &package.targets);
        targets.any(|target| target.is_custom_build())
    }

    /// The folders of the members' path dependencies that are not under the root.
    pub fn outside_dependencies(&self) -> BTreeSet<&Path> {
        let dependencies = self.metadata.packages.iter().flat_map(|it| &it.dependencies);
        let folders = dependencies.filter_map(|it| it.path.as_deref());
        folders
            .filter(|it| !it.starts_with(&self.metadata.workspace_root))
            .map(|it| it.as_std_path())
            .collect()
    }

    /// The output of `rustc -vV`.
    pub fn rustc_version(&self) -> &str {
        &self.rustc_version
    }

    fn folder(&self, package: &cargo_metadata::Package) -> String {
        let folder = package.manifest_path.parent().unwrap_or(&package.manifest_path);
        relative(self.metadata.workspace_root.as_std_path(), folder.as_std_path())
    }

    pub(super) fn packages(
        &self,
        build_script_cfgs: &BTreeMap<String, Vec<String>>,
    ) -> Result<Vec<PackageRoots>> {
        let roots = |package: &cargo_metadata::Package| {
            let enabled = &self.enabled[package.name.as_str()];
            let mut options = self.platform_cfgs.clone();
            options.push("test".to_owned());
            options.extend(enabled.features.iter().map(|name| format!("feature=\"{name}\"")));
            options
                .extend(build_script_cfgs.get(package.name.as_str()).cloned().unwrap_or_default());
            let tests = package.targets.iter().filter(|target| target.is_test());
            Ok(PackageRoots {
                package: self.record(package, enabled),
                cfg: Cfg::new(options),
                targets: self.targets(package, enabled)?,
                integration_tests: tests.map(|target| target.src_path.clone().into()).collect(),
            })
        };
        self.selected.iter().map(roots).collect()
    }

    fn record(&self, package: &cargo_metadata::Package, enabled: &Enabled) -> Package {
        let asked = enabled.dependencies.iter().flat_map(|(name, features)| {
            features.iter().map(move |feature| format!("{name}/{feature}"))
        });
        Package {
            name: package.name.to_string(),
            folder: self.folder(package).into(),
            rust_version: package.rust_version.as_ref().map(ToString::to_string),
            features: package.features.keys().cloned().collect(),
            enabled_features: enabled.features.iter().cloned().collect(),
            dependencies: enabled.dependencies.keys().map(|name| name.replace('-', "_")).collect(),
            dependency_features: asked.collect(),
        }
    }

    fn targets(
        &self,
        package: &cargo_metadata::Package,
        enabled: &Enabled,
    ) -> Result<Vec<TargetRoot>> {
        let manifest: toml::Table =
            toml::from_str(&fs_err::read_to_string(&package.manifest_path)?)
                .with_context(|| format!("cannot parse {}", package.manifest_path))?;
        let root = |target: &cargo_metadata::Target| {
            let kind = kind(target)?;
            Some(TargetRoot {
                name: target.name.clone(),
                id: self.id(package, target),
                kind,
                edition: target.edition.as_str().parse().unwrap_or(u16::MAX),
                file: target.src_path.clone().into(),
                untested: untested(target, &manifest, enabled),
            })
        };
        let mut targets: Vec<_> = package.targets.iter().filter_map(root).collect();
        targets.sort_by_key(|target| target.kind != TargetKind::Library);
        Ok(targets)
    }

    /// The crate's name, marked if it is a binary's and another target of the workspace has it too.
    fn id(&self, package: &cargo_metadata::Package, target: &cargo_metadata::Target) -> String {
        let name = target.name.replace('-', "_");
        let has_namesake = |other: &cargo_metadata::Package, of_kind| {
            let mut targets = other.targets.iter();
            targets.any(|it| kind(it) == Some(of_kind) && it.name.replace('-', "_") == name)
        };
        let mut others = self.metadata.packages.iter().filter(|other| other.id != package.id);
        if !target.is_bin() {
            name
        } else if others.any(|other| has_namesake(other, TargetKind::Binary)) {
            format!("{name}@{}", package.name)
        } else if self.metadata.packages.iter().any(|any| has_namesake(any, TargetKind::Library)) {
            format!("{name}@bin")
        } else {
            name
        }
    }
}

fn ensure_recent(rustc_version: &str) -> Result<()> {
    let release = rustc_version.lines().find_map(|line| line.strip_prefix("release: "));
    let minor =
        release.and_then(|it| it.strip_prefix("1.")?.split('.').next()?.parse::<u32>().ok());
    ensure!(
        minor.is_none_or(|minor| minor >= OLDEST_RUST),
        "this needs Rust 1.{OLDEST_RUST} or later, and the project uses {}; try `cargo +stable agent-tests`, whose tests still respect `rust-version`",
        release.unwrap_or_default()
    );
    Ok(())
}

fn select<'a>(
    metadata: &'a Metadata,
    flags: &clap_cargo::Workspace,
) -> Result<Vec<&'a cargo_metadata::Package>> {
    let members = metadata.workspace_packages();
    let is_all = flags.workspace || flags.all;
    if !is_all && !flags.exclude.is_empty() {
        bail!(UsageError("--exclude needs --workspace".to_owned()));
    }
    if let Some(spec) =
        flags.package.iter().find(|spec| !members.iter().any(|it| is_named(it, spec)))
    {
        let names: Vec<&str> = members.iter().map(|member| member.name.as_str()).collect();
        let names = names.join(", ");
        bail!(UsageError(format!("the workspace has no package `{spec}`; choose from {names}")));
    }
    let is_among = |specs: &[String], package| specs.iter().any(|spec| is_named(package, spec));
    let mut selected = match (is_all, flags.package.is_empty()) {
        (true, _) => members.into_iter().filter(|it| !is_among(&flags.exclude, it)).collect(),
        (false, false) => members.into_iter().filter(|it| is_among(&flags.package, it)).collect(),
        (false, true) => metadata.workspace_default_packages(),
    };
    if selected.is_empty() {
        bail!(UsageError("no package is selected; name one with -p".to_owned()));
    }
    selected.sort_by_key(|package| &package.name);
    Ok(selected)
}

/// Whether `spec`, a name, a glob or `name@version`, stands for the package.
fn is_named(package: &cargo_metadata::Package, spec: &str) -> bool {
    let (name, version) = spec.split_once('@').unwrap_or((spec, ""));
    let glob = globset::Glob::new(name);
    spec == package.id.repr
        || glob.is_ok_and(|glob| glob.compile_matcher().is_match(package.name.as_str()))
            && package.version.to_string().starts_with(version)
}

fn kind(target: &cargo_metadata::Target) -> Option<TargetKind> {
    match target.kind.first()? {
        CargoKind::Bin => Some(TargetKind::Binary),
        CargoKind::Bench | CargoKind::CustomBuild | CargoKind::Example | CargoKind::Test => None,
        _ => Some(TargetKind::Library),
    }
}

fn untested(
    target: &cargo_metadata::Target,
    manifest: &toml::Table,
    enabled: &Enabled,
) -> Option<String> {
    let is_off = |name: &&String| !name.contains('/') && !enabled.features.contains(*name);
    if let Some(feature) = target.required_features.iter().find(is_off) {
        return Some(format!("not compiled: its target needs the feature `{feature}`"));
    }
    if !target.test {
        return Some("its target has `test = false`".to_owned());
    }
    // `cargo metadata` does not report `harness`.
    let table =
        match target.is_bin() {
            true => manifest.get("bin")?.as_array()?.iter().find(|table| {
                table.get("name").and_then(toml::Value::as_str) == Some(&target.name)
            }),
            false => manifest.get("lib"),
        };
    (!table?.get("harness")?.as_bool()?).then(|| "its target has `harness = false`".to_owned())
}

fn rustc(root: &Path, arguments: &[String]) -> Result<String> {
    let program = std::env::var_os("RUSTC").unwrap_or_else(|| "rustc".into());
    let shown = format!("`{} {}`", program.display(), arguments.join(" "));
    let output = Command::new(&program).args(arguments).current_dir(root).output();
    let output = output.with_context(|| format!("cannot run {shown}; is Rust installed?"))?;
    ensure!(output.status.success(), "{shown} failed: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// The flags that cargo gives rustc, which can set `cfg` options.
fn rustflags(root: &Path, host: &str) -> Result<Vec<String>> {
    let config =
        cargo_config2::Config::load_with_cwd(root).context("cannot read cargo's config")?;
    Ok(config.rustflags(host)?.map(|it| it.flags).unwrap_or_default())
}

/// `path` as seen from `root`, with forward slashes.
pub(super) fn relative(root: &Path, path: &Path) -> String {
    let shared = root.components().zip(path.components()).take_while(|(a, b)| a == b).count();
    let up = root.components().skip(shared).map(|_| "..".into());
    let down = path.components().skip(shared).map(|part| part.as_os_str().to_string_lossy());
    up.chain(down).collect::<Vec<_>>().join("/")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_toolchain_that_is_too_old_is_refused_by_name() {
        let error = ensure_recent("rustc 1.70.0\nrelease: 1.70.0\n").unwrap_err();
        assert!(error.to_string().contains("the project uses 1.70.0"));
        assert!(ensure_recent("release: 1.100.0-nightly\n").is_ok());
    }
}
