//! One function's state through a run: its best test so far, and the claims that await its author's word.

use std::collections::HashMap;

use super::standing::{Standing, digest_of};
use super::{Job, Works};
use crate::author::{Claim, Feedback};
use crate::candidate::{Candidate, Origin, Screened, Subject};
use crate::catalog::FunctionIx;
use crate::evidence::{Evidence, Finding, FindingKind};
use crate::judge::Status;
use crate::lab::Tried;
use crate::patch::{Layout, Role, TestItem, Values};
use crate::plan::Used;
use crate::store::{self, History, Paused};
use crate::syntax;

pub struct Work {
    /// Names its history in the journal.
    pub key: String,
    pub history: History,
    pub handwritten: Evidence,
    pub in_tree: Tests,
    /// What is in the tree, until something better has been through the lab.
    pub best: Tests,
    /// Whether this run wrote what is in the tree.
    pub written: bool,
    /// Why the run stopped trying.
    pub reason: Option<String>,
    /// Of the last reply.
    pub problems: Vec<String>,
    pub lookups: Vec<String>,
    /// Contradicted, and not yet withdrawn or stood by. Each has its reproducer.
    claims: Vec<(Claim, TestItem)>,
}

#[derive(Clone, PartialEq)]
pub struct Tests {
    pub tests: Vec<TestItem>,
    /// With the handwritten tests'.
    pub evidence: Evidence,
}

pub fn works(
    job: &Job,
    layout: &Layout,
    standing: &mut Standing,
    mut histories: HashMap<String, History>,
) -> Works {
    let catalog = &job.project.catalog;
    let mut generated = layout.tests_by_function();
    let bar = format!("{} {}", job.options.bar.min_coverage, job.options.bar.min_mutation_score);
    let work = |(function, (handwritten, with_own)): (FunctionIx, (Evidence, Option<Evidence>))| {
        let key = store::digest([
            &*catalog[function].id,
            &syntax::on_one_line(catalog.source_of(function)),
            &bar,
        ]);
        let in_tree = Tests {
            tests: generated.remove(&function).unwrap_or_default(),
            evidence: with_own.unwrap_or_else(|| handwritten.clone()),
        };
        let mut history = histories.remove(&key).unwrap_or_default();
        let settled_by_hand = histories.remove(&catalog[function].id).unwrap_or_default();
        history.dismissed = settled_by_hand.dismissed;
        // With other tests in the tree than it was left with, its saved replies are heard again.
        history.settled.take_if(|settled| settled.tests != digest_of(&in_tree.tests));
        let reason = history.settled.as_ref().map(|settled| settled.reason.clone());
        let (problems, lookups, claims) = Default::default();
        (
            function,
            Work {
                key,
                history,
                handwritten,
                best: in_tree.clone(),
                in_tree,
                written: false,
                reason,
                problems,
                lookups,
                claims,
            },
        )
    };
    std::mem::take(&mut standing.evidence).into_iter().map(work).collect()
}

/// The tests in the tree that pass, as examples for other functions.
pub fn accepted(works: &Works) -> Vec<(FunctionIx, String)> {
    let passing = works.iter().filter(|(_, work)| work.in_tree.evidence.failure.is_none());
    passing.filter_map(|(function, work)| Some((*function, work.in_tree.text()?))).collect()
}

impl Tests {
    /// The main test and its companions.
    pub fn text(&self) -> Option<String> {
        let running: Vec<&str> = self
            .tests
            .iter()
            .filter(|test| test.role != Role::Reproducer)
            .map(|test| &*test.text)
            .collect();
        (!running.is_empty()).then(|| running.join("\n\n"))
    }

    /// Whether the main test holds values that the code gave.
    pub fn is_recorded(&self) -> bool {
        self.tests.iter().any(|test| test.role == Role::Main && test.values == Values::Recorded)
    }

    fn reproducers(&self) -> impl Iterator<Item = &TestItem> {
        self.tests.iter().filter(|test| test.role == Role::Reproducer)
    }
}

impl Work {
    /// Whether no author need be asked any more.
    pub fn is_done(&self, job: &Job, function: FunctionIx) -> bool {
        let has_test = !job.options.all || self.best.text().is_some();
        job.verdict(function, &self.best.evidence).0 == Status::Pass
            && has_test
            && self.claims.is_empty()
    }

    pub fn feedback(&self, job: &Job, function: FunctionIx) -> Feedback {
        Feedback {
            kept: self.best.text(),
            evidence: job.verdict(function, &self.best.evidence).1,
            problems: self.problems.clone(),
            claims: self.claims.iter().map(|(claim, _)| claim.clone()).collect(),
            lookups: self.lookups.clone(),
        }
    }

    /// All that another process needs to hear the author's next reply.
    pub fn pause(&self, used: Used) -> Paused {
        let tests = digest_of(&self.in_tree.tests);
        Paused { tests, used, problems: self.problems.clone(), claims: self.claims.clone() }
    }

    /// Takes up what [`Self::pause`] saved, unless the function's tests are no longer the same.
    pub fn resume(&mut self) -> Option<Used> {
        let paused = self.history.paused.take()?;
        if paused.tests != digest_of(&self.in_tree.tests) {
            return None;
        }
        (self.problems, self.claims) = (paused.problems, paused.claims);
        Some(paused.used)
    }

    /// Whether its author has yet to withdraw a claim or stand by it.
    pub fn awaits_answer(&self) -> bool {
        !self.claims.is_empty()
    }

    /// Whether a value that the code gives may be a bug, so that none may be recorded.
    pub fn has_open_claim(&self) -> bool {
        !self.claims.is_empty() || self.best.reproducers().next().is_some()
    }

    /// The best test so far, as cases to add to.
    pub fn kept(&self, subject: Subject) -> Option<Candidate> {
        let mut kept = Screened::from_reply(&self.best.text()?, Origin::Written, subject)
            .ok()?
            .into_candidate();
        let recorded = self.best.is_recorded();
        kept.cases
            .iter_mut()
            .flat_map(|case| &mut case.statements)
            .for_each(|statement| statement.recorded = recorded);
        Some(kept)
    }

    /// Takes a reply as its author's word on the open claims: one that it repeats is stood by, and the others are withdrawn.
    pub fn hear_author(&mut self, reply: &Candidate, id: &str) -> Vec<Finding> {
        let mut findings = Vec::new();
        for (claim, mut reproducer) in std::mem::take(&mut self.claims) {
            if !reply.repeats(&claim.statements) {
                continue;
            }
            self.discard_recorded();
            let earlier = self.best.reproducers().count();
            if self.best.reproducers().any(|other| other.name == reproducer.name) {
                reproducer = reproducer.renamed(&format!("{}_{}", reproducer.name, earlier + 1));
            }
            findings.push(Finding {
                reproducer: Some(reproducer.name.clone()),
                ..finding(FindingKind::SuspectedBug, id, &claim)
            });
            self.best.tests.push(reproducer);
        }
        findings
    }

    /// What this run recorded before the bug was suspected could be the bug.
    fn discard_recorded(&mut self) {
        let is_suspect = |test: &TestItem| {
            test.role == Role::Main
                && test.values == Values::Recorded
                && !self.in_tree.tests.contains(test)
        };
        if self.best.tests.iter().any(is_suspect) {
            let found = self.best.reproducers().filter(|test| !self.in_tree.tests.contains(test));
            let tests = self.in_tree.tests.iter().chain(found).cloned().collect();
            self.best = Tests { tests, evidence: self.in_tree.evidence.clone() };
        }
    }

    /// Keeps what the lab made of a reply if it is a gain, and returns what is newly found.
    pub fn take(&mut self, tried: Tried, id: &str, wants_own_test: bool) -> Vec<Finding> {
        let Tried { mut tests, evidence, claims, panic, problems } = tried;
        let gains =
            !self.best.evidence.includes(&evidence) || wants_own_test && self.best.text().is_none();
        if !tests.is_empty() && gains && evidence.includes(&self.best.evidence) {
            tests.extend(self.best.reproducers().cloned());
            self.best = Tests { tests, evidence };
        }
        self.problems = problems;
        let is_new = |(claim, _): &(Claim, TestItem)| {
            let mut known = self.best.reproducers().map(|test| Claim::of_reproducer(&test.text));
            !known.any(|known| known.is_same(claim))
        };
        let claims: Vec<_> = claims
            .into_iter()
            .filter(is_new)
            .filter(|(claim, _)| {
                !self.history.dismisses(&finding(FindingKind::SuspectedBug, id, claim))
            })
            .collect();
        let mut findings: Vec<Finding> = claims
            .iter()
            .map(|(claim, _)| finding(FindingKind::ContradictedClaim, id, claim))
            .collect();
        self.claims.extend(claims);
        let known = self
            .history
            .findings
            .iter()
            .any(|finding| finding.kind == FindingKind::UndocumentedPanic);
        findings.extend(panic.filter(|_| !known).map(|panic| Finding {
            kind: FindingKind::UndocumentedPanic,
            function: id.into(),
            input: panic.input,
            observed: panic.message,
            reproducer: None,
        }));
        findings.retain(|finding| !self.history.dismisses(finding));
        findings
    }

    /// Those of this run and of earlier ones, and those that reproducers in the tree stand for.
    pub fn findings(&self, id: &str) -> Vec<Finding> {
        let has = |name: &String| self.in_tree.reproducers().any(|test| test.name == *name);
        let mut findings = self.history.findings.clone();
        findings.retain(|finding| !self.history.dismisses(finding));
        findings
            .iter_mut()
            .for_each(|finding| finding.reproducer = finding.reproducer.take().filter(has));
        for test in self.in_tree.reproducers() {
            if findings.iter().all(|finding| finding.reproducer.as_ref() != Some(&test.name)) {
                let claim = Claim::of_reproducer(&test.text);
                findings.push(Finding {
                    reproducer: Some(test.name.clone()),
                    ..finding(FindingKind::SuspectedBug, id, &claim)
                });
            }
        }
        findings
    }
}

fn finding(kind: FindingKind, id: &str, claim: &Claim) -> Finding {
    Finding {
        kind,
        function: id.into(),
        input: claim.statements.join("\n"),
        observed: claim.observed.clone(),
        reproducer: None,
    }
}
