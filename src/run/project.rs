//! A workspace with its catalog.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;

use crate::catalog::{Catalog, TargetKind, Workspace};
use crate::exec::{self, Build, BuildCommand, Scratch};
use crate::report::{Event, Events};
use crate::store;

type BuildScriptCfgs = BTreeMap<String, Vec<String>>;

pub struct Project {
    pub workspace: Workspace,
    pub catalog: Arc<Catalog>,
    cfgs: BuildScriptCfgs,
}

impl Project {
    /// Builds only if a build script may decide what is compiled.
    pub fn load(workspace: Workspace, events: &Events) -> Result<Self> {
        let cfgs = if workspace.has_build_script() {
            build_script_cfgs(&workspace, events)?
        } else {
            BTreeMap::new()
        };
        let catalog = Catalog::read(&workspace, &cfgs)?;
        catalog.warnings.iter().for_each(|warning| events(Event::Warning(warning.clone())));
        Ok(Self { catalog: catalog.into(), workspace, cfgs })
    }

    /// The catalog of the files as they are now.
    pub(super) fn read_again(&self) -> Result<Catalog> {
        Catalog::read(&self.workspace, &self.cfgs)
    }

    pub(super) fn lock(&self, events: &Events) -> Result<Scratch> {
        lock(&self.workspace, events)
    }

    /// Changes with anything that could change what a build gives, except the files in `except`.
    pub(super) fn fingerprint<'a>(&self, except: impl Iterator<Item = &'a str>) -> Result<String> {
        fingerprint(&self.workspace, except)
    }
}

fn lock(workspace: &Workspace, events: &Events) -> Result<Scratch> {
    let waiting = || {
        events(Event::Step {
            verb: "Blocking",
            what: "waiting for another run in this checkout".into(),
        })
    };
    Scratch::lock(workspace.root(), workspace.target_dir(), waiting)
}

fn fingerprint<'a>(workspace: &Workspace, except: impl Iterator<Item = &'a str>) -> Result<String> {
    let files = exec::fingerprint(workspace.root(), workspace.target_dir(), except)?;
    // One that is missing is cargo's to report.
    let outside = (workspace.outside_dependencies().into_iter())
        .filter_map(|folder| exec::fingerprint(folder, workspace.target_dir(), [""; 0]).ok());
    let flags = ["RUSTFLAGS", "CARGO_ENCODED_RUSTFLAGS"]
        .map(|name| std::env::var(name).unwrap_or_default());
    let tools = [files, workspace.rustc_version().into(), env!("CARGO_PKG_VERSION").into()];
    Ok(store::digest(
        tools
            .into_iter()
            .chain(outside)
            .chain(flags)
            .chain(workspace.feature_flags())
            .chain(workspace.package_folders()),
    ))
}

fn build_script_cfgs(workspace: &Workspace, events: &Events) -> Result<BuildScriptCfgs> {
    // What the catalog reads is no build script, and changes far more often than one.
    let plain = Catalog::read(workspace, &BTreeMap::new())?;
    let fingerprint = fingerprint(workspace, plain.files.iter().map(|file| &*file.path))?;
    let path = workspace.target_dir().join("agent-tests/cfgs.json");
    let saved = std::fs::read(&path)
        .ok()
        .and_then(|bytes| serde_json::from_slice::<(String, BuildScriptCfgs)>(&bytes).ok());
    if let Some((_, cfgs)) = saved.filter(|(saved, _)| *saved == fingerprint) {
        return Ok(cfgs);
    }
    events(Event::Step { verb: "Checking", what: "what the build scripts configure".into() });
    let scratch = lock(workspace, events)?;
    let (packages, features) = (&workspace.package_folders(), &workspace.feature_flags());
    // As a test build, so that the dependencies which it compiles serve every later one.
    let all_libraries =
        plain.targets.iter().filter(|target| target.kind == TargetKind::Library).count()
            == packages.len();
    let targets = &Vec::from_iter(all_libraries.then(|| "--lib".to_owned()));
    let tree = &scratch.tree("plain", &BTreeMap::new())?;
    let built = Build {
        tree,
        command: BuildCommand::Test,
        packages,
        targets,
        features,
        rustc_args: &[],
        events,
    }
    .run()?;
    exec::write_atomically(
        &path,
        &serde_json::to_string(&(fingerprint, &built.build_script_cfgs))?,
    )?;
    Ok(built.build_script_cfgs)
}
