//! Carries out what a person accepted in a review.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::Docket;
use super::recording::{in_place_of, try_as_written};
use crate::catalog::FunctionIx;
use crate::lab::{Lab, Setting};
use crate::patch::{Role, TestItem};
use crate::report::{Event, Outcome, Question};
use crate::run::Job;
use crate::run::files::Files;
use crate::run::standing::Standing;
use crate::store::{Journal, Step};

type Tests = BTreeMap<FunctionIx, Vec<TestItem>>;

/// A matter that cannot be carried out is no longer accepted afterwards.
pub fn settle(job: &Job, docket: &mut Docket) -> Result<Outcome> {
    job.in_lab(|setting| {
        let (layout, tests) = (setting.layout, chosen_tests(setting, docket)?);
        let mut standing = Standing::default();
        standing.failing = docket.failing.iter().map(|it| (*it, String::new())).collect();
        let mut confirmer = standing.confirmer(setting);
        let matters = &mut docket.review.matters;
        let removed = matters.iter().filter(|matter| {
            matter.accepted && matches!(matter.question, Question::Gone | Question::Broken { .. })
        });
        confirmer.remove(removed.map(|matter| matter.function.clone()));
        let (confirmed, verdicts) = confirmer.confirm(tests)?;
        let mut files = Files::new(job);
        files.write(confirmed.files())?;

        let (journal, _) = Journal::open(setting.scratch.folder())?;
        for matter in matters.iter_mut().filter(|matter| matter.accepted) {
            let function = layout.function(&matter.function);
            if let Some(Err(why)) = function.and_then(|function| verdicts.get(&function)) {
                let id = &matter.function;
                (job.events)(Event::Warning(format!("the test of {id} is left as it was: {why}")));
                matter.accepted = false;
            }
            let file = function.map(|it| layout.test_file(setting.catalog[it].module));
            matter.accepted &= !files.was_edited(file.as_ref().unwrap_or(&matter.file));
            if let (true, Question::Finding { finding } | Question::Fixed { finding }) =
                (matter.accepted, &matter.question)
            {
                // Under the id, which outlasts edits of the function.
                let step = Step::Dismissed { finding: finding.clone() };
                journal.record(&matter.function, &matter.function, step)?;
            }
        }
        Ok(Outcome { changes: files.changes(), ..Outcome::default() })
    })
}

/// The tests of each function that keeps some, as the accepted matters leave them.
fn chosen_tests(setting: &Setting, docket: &Docket) -> Result<Tests> {
    let (layout, mut in_tree) = (setting.layout, setting.layout.tests_by_function());
    let (mut tests, mut fixed, mut removed) = (Tests::new(), Tests::new(), BTreeSet::new());
    for matter in docket.review.matters.iter().filter(|matter| matter.accepted) {
        let Some(function) = layout.function(&matter.function) else { continue };
        match &matter.question {
            Question::Changed { .. } => {
                drop(tests.insert(function, docket.revised[&function].clone()))
            }
            Question::Broken { .. } | Question::Gone => drop(removed.insert(function)),
            Question::Fixed { finding } | Question::Finding { finding } => {
                let Some(name) = &finding.reproducer else { continue };
                let own = tests.entry(function);
                let own = own.or_insert_with(|| in_tree.remove(&function).unwrap_or_default());
                let reproducers: Vec<_> = own.extract_if(.., |test| test.name == *name).collect();
                if matches!(matter.question, Question::Fixed { .. }) {
                    let cases =
                        reproducers.into_iter().map(|it| TestItem { role: Role::Main, ..it });
                    fixed.entry(function).or_default().extend(cases);
                }
            }
        }
    }
    for (function, cases) in &mut fixed {
        cases.splice(0..0, tests[function].clone());
    }
    let mut lab = Lab::new(setting, BTreeSet::new(), Default::default());
    for (function, tried) in try_as_written(&mut lab, setting, &fixed)? {
        // A reproducer that does not fit in with the other cases just goes.
        if tried.claims.is_empty() && tried.problems.is_empty() && !tried.tests.is_empty() {
            tests.insert(function, in_place_of(&tests[&function], tried.tests));
        }
    }
    tests.retain(|function, _| !removed.contains(function));
    Ok(tests)
}
