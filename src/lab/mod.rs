//! Screened candidates in, evidence out. Knows nothing of who wrote a candidate.
//!
//! It works in three scratch trees that share their compiled dependencies: one that counts lines,
//! one that holds every mutant and runs experiments, and a plain one that confirms.

mod baseline;
mod bench;
mod bisect;
mod confirm;
mod coverage;
mod diagnostics;
mod experiment;
mod libtest;
mod measure;
mod mutants;
mod parallel;
#[path = "support/protocol.rs"]
pub mod protocol;
mod rehearsal;
mod specimen;
mod support_crate;
mod wave;

// Never compiled here: this lets rustfmt find it.
#[cfg(any())]
#[path = "support/lib.rs"]
mod support;

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Result;

pub use baseline::Baseline;
pub use confirm::{Confirmed, Confirmer, Verdicts};
pub use mutants::Withdrawn;
pub use rehearsal::{Fared, Rehearsed};
pub use wave::{Entry, Tried};

use crate::catalog::{Catalog, FunctionIx, TargetIx, TargetKind, Workspace};
use crate::exec::{BinaryKind, Build, BuildCommand, Built, Runner, Scratch, TestBinary, Tree};
use crate::patch::Layout;
use crate::report::{Activity, Event, Events};
use bench::Bench;
use mutants::Mutants;

/// The name by which instrumented code calls the support crate.
pub const SUPPORT_CRATE: &str = "agent_tests_lab";

pub struct Lab<'a> {
    setting: &'a Setting<'a>,
    mutants: Mutants,
    /// Each is set up when first needed.
    coverage_bench: Option<Bench>,
    mutant_bench: Option<Bench>,
}

/// What all of the lab's work shares.
pub struct Setting<'a> {
    pub workspace: &'a Workspace,
    pub catalog: Arc<Catalog>,
    pub layout: &'a Layout,
    pub scratch: &'a Scratch,
    pub runner: Runner,
    pub events: Events,
}

impl<'a> Lab<'a> {
    /// Only `mutated` functions get mutants. What an earlier run had `withdrawn` saves it a few builds.
    pub fn new(
        setting: &'a Setting<'a>,
        mutated: BTreeSet<FunctionIx>,
        withdrawn: Withdrawn,
    ) -> Self {
        let mutants = Mutants::new(setting.catalog.clone(), mutated, withdrawn);
        Self { setting, mutants, coverage_bench: None, mutant_bench: None }
    }

    pub fn withdrawn(&self) -> &Withdrawn {
        &self.mutants.withdrawn
    }
}

impl Setting<'_> {
    /// Builds the unit tests of `targets`, or with none, every test. The packages are always the
    /// selected ones, so that cargo unifies the same features each time.
    fn build(
        &self,
        tree: &Tree,
        command: BuildCommand,
        targets: &BTreeSet<TargetIx>,
        features: &[String],
        rustc_args: &[String],
    ) -> Result<Built> {
        let flag = |target: &TargetIx| match self.catalog[*target].kind {
            TargetKind::Library => "--lib".to_owned(),
            TargetKind::Binary => format!("--bin={}", self.catalog[*target].name),
        };
        let targets = Vec::from_iter(targets.iter().map(flag).collect::<BTreeSet<_>>());
        let packages = self.workspace.package_folders();
        Build {
            tree,
            command,
            packages: &packages,
            targets: &targets,
            features,
            rustc_args,
            events: &self.events,
        }
        .run()
    }

    /// The binary that holds a target's unit tests.
    fn binary_of<'b>(
        &self,
        target: TargetIx,
        binaries: &'b [TestBinary],
    ) -> Option<&'b TestBinary> {
        let target = &self.catalog[target];
        let kind = if target.kind == TargetKind::Library {
            BinaryKind::Library
        } else {
            BinaryKind::Binary
        };
        let package = &self.catalog[target.package].name;
        binaries.iter().find(|binary| {
            binary.kind == kind && binary.package == *package && binary.target == target.name
        })
    }

    fn working(&self, functions: impl IntoIterator<Item = FunctionIx>, activity: Activity) {
        for function in functions {
            (self.events)(Event::Working { id: self.catalog[function].id.clone(), activity });
        }
    }

    fn step(&self, verb: &'static str, what: impl Into<String>) {
        (self.events)(Event::Step { verb, what: what.into() });
    }
}
