//! One test function on a bench, and what becomes of it when something is wrong with it.

use std::time::Duration;

use anyhow::{Context, Result};

use super::Setting;
use super::libtest::Test;
use crate::candidate::{Candidate, Fault, Source, Subject, Written};
use crate::catalog::{Catalog, FunctionIx, ModuleIx};
use crate::exec::{TestBinary, Trust};
use crate::patch::{Role, TestItem};

/// Starts the name of every test that the lab puts in a build.
pub const NAME_PREFIX: &str = "agent_trial_";
pub const NEW_TEST_TIMEOUT: Duration = Duration::from_secs(10);
const TREE_TEST_TIMEOUT: Duration = Duration::from_secs(120);

pub struct Specimen {
    pub function: FunctionIx,
    /// The module that it goes in, if not its function's.
    module: Option<ModuleIx>,
    /// Unique in the build.
    name: String,
    pub body: Body,
    /// The text that was last compiled.
    source: Option<Source>,
    /// Its first line in the file that holds it.
    pub first_line: u32,
    pub problems: Vec<String>,
    /// Why a finished test does not compile.
    faults: Vec<Fault>,
    pub alive: bool,
}

pub enum Body {
    Experiment(Candidate),
    Draft(Written),
    /// From the user's tree, and never mended.
    Finished(TestItem),
}

impl Specimen {
    /// `number` tells the specimens of one function apart.
    pub fn new(function: FunctionIx, number: usize, body: Body) -> Self {
        let name = format!("{NAME_PREFIX}{}_{number}_", function.0);
        Self {
            function,
            module: None,
            name,
            body,
            source: None,
            first_line: 0,
            problems: Vec::new(),
            faults: Vec::new(),
            alive: true,
        }
    }

    pub fn within(self, module: ModuleIx) -> Self {
        Self { module: Some(module), ..self }
    }

    pub fn module(&self, catalog: &Catalog) -> ModuleIx {
        self.module.unwrap_or_else(|| catalog[self.function].module)
    }

    /// Why a finished test was rejected, in terms of its text under its own name.
    pub fn errors(&self) -> Vec<Fault> {
        let (Body::Finished(item), [_, ..]) = (&self.body, &self.faults[..]) else {
            return vec![Fault { message: self.problems.concat(), ..Fault::default() }];
        };
        let back = |offset: usize| (offset + item.name.len()).saturating_sub(self.name.len());
        let mut faults = self.faults.clone();
        for fault in &mut faults {
            fault.offset = back(fault.offset);
            fault.fix.iter_mut().for_each(|it| it.range = back(it.range.start)..back(it.range.end));
        }
        faults
    }

    pub fn role(&self) -> Role {
        match &self.body {
            Body::Experiment(_) => Role::Main,
            Body::Draft(written) => written.role,
            Body::Finished(item) => item.role,
        }
    }

    pub fn is_new(&self) -> bool {
        !matches!(self.body, Body::Finished(_))
    }

    pub fn text(&mut self, catalog: &Catalog) -> &str {
        let subject = Subject { catalog, index: self.function };
        let source = self.source.get_or_insert_with(|| match &self.body {
            Body::Experiment(candidate) => candidate.harness(&self.name, subject),
            Body::Draft(written) => written.source(&self.name, subject),
            Body::Finished(item) => Source::verbatim(item.renamed(&self.name).text),
        });
        &source.text
    }

    /// Whether it has changed since it was last compiled.
    pub fn is_stale(&self) -> bool {
        self.alive && self.source.is_none()
    }

    pub fn blame(&mut self, faults: &[Fault], round: usize, catalog: &Catalog) {
        let subject = Subject { catalog, index: self.function };
        let source = self.source.take().unwrap_or_default();
        let (Body::Experiment(candidate) | Body::Draft(Written { candidate, .. })) = &mut self.body
        else {
            self.faults = faults.to_vec();
            return self.reject(faults[0].message.clone());
        };
        self.problems.extend(candidate.repair(&source, faults, round, subject));
        self.alive = !candidate.cases.is_empty();
        if let Body::Draft(written) = &mut self.body {
            written.import_what_is_named(subject);
        }
    }

    /// Blames the statement on a line of its file for a failure at run time.
    pub fn blame_line(
        &mut self,
        line: Option<u32>,
        message: String,
        round: usize,
        catalog: &Catalog,
    ) {
        let own_line = line.and_then(|line| line.checked_sub(self.first_line));
        let text = self.text(catalog);
        let start = own_line.map(|line| {
            text.split_inclusive('\n').take(line as usize).map(str::len).sum::<usize>()
        });
        match start.filter(|start| *start < text.len()) {
            Some(start) => {
                let offset = text.len() - text[start..].trim_start().len();
                self.blame(&[Fault { offset, message, ..Fault::default() }], round, catalog);
            }
            None => self.reject(message),
        }
    }

    pub fn reject(&mut self, why: String) {
        self.problems.push(why);
        self.alive = false;
    }

    pub fn test<'b>(&self, setting: &Setting, binaries: &'b [TestBinary]) -> Result<Test<'b>> {
        let target = setting.catalog[self.module(&setting.catalog)].target;
        let binary = setting.binary_of(target, binaries).with_context(|| {
            format!("cargo built no unit tests for {}", setting.catalog[target].name)
        })?;
        let (trust, timeout) = if self.is_new() {
            (Trust::Candidate, NEW_TEST_TIMEOUT)
        } else {
            (Trust::User, TREE_TEST_TIMEOUT)
        };
        Ok(Test { binary, filter: vec![format!("::{}", self.name)], trust, timeout })
    }
}
