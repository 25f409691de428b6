//! Finds what only a person can decide, and carries out what they accept.

mod cause;
mod recording;
mod settle;
mod statements;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

pub use settle::settle;

use super::mending::{Grade, Mended, mend_functions};
use super::standing::Standing;
use super::{Job, Works, work};
use crate::catalog::FunctionIx;
use crate::lab::{Fared, Lab, Setting};
use crate::patch::{Layout, Role, TestItem};
use crate::report::{Event, Matter, Question, Review};
use crate::store::Journal;

/// The questions, with what it takes to carry out the answers.
#[derive(Default)]
pub struct Docket {
    pub review: Review,
    /// By function, its tests with mended calls and the values that the code gives now.
    revised: BTreeMap<FunctionIx, Vec<TestItem>>,
    /// The functions whose tests are red or do not compile, selected or not.
    failing: BTreeSet<FunctionIx>,
}

pub fn review(job: &Job) -> Result<Docket> {
    job.with_setting(|setting| {
        let (layout, catalog) = (setting.layout, &*setting.catalog);
        let mut lab = Lab::new(setting, BTreeSet::new(), Default::default());
        let mut tests = layout.tests_by_function();
        tests.retain(|function, _| catalog[*function].skip.is_none());
        (job.events)(Event::Step { verb: "Running", what: "the generated tests".into() });
        let mended = mend_functions(&mut lab, layout, &tests)?;
        let works = unmeasured_works(job, setting)?;
        let grade = |function: &FunctionIx| {
            let grades = mended[function].iter().map(|test| test.grade(*function, layout));
            grades.min().unwrap_or(Grade::Sound)
        };
        let mut docket = Docket::default();
        let mut red = BTreeMap::new();
        for (function, own) in &mended {
            let items: Vec<TestItem> = own.iter().map(|test| test.draft.item.clone()).collect();
            let is_intact = items == tests[function] && layout.is_settled(*function);
            if grade(function) == Grade::Sound && is_intact {
                continue;
            }
            docket.failing.insert(*function);
            match grade(function) {
                _ if !works.contains_key(function) => {}
                Grade::Sound => docket.review.mendable.push(catalog[*function].id.clone()),
                _ => drop(red.insert(*function, items)),
            }
        }
        let ran = |own: &Vec<Mended>| {
            let running = own.iter().filter(|test| test.draft.item.role != Role::Reproducer);
            running.flat_map(|test| test.rehearsed.ran.clone()).collect()
        };
        let runs = mended.iter().map(|(function, own)| (*function, ran(own))).collect();
        let is_red = |function: FunctionIx| grade(&function) == Grade::Red;
        let causes = cause::causes(&runs, &crate::select::uncommitted(catalog), is_red);
        for (function, recorded) in recording::record(&mut lab, setting, red)? {
            let question = match recorded {
                Ok(new) => {
                    let changes = statements::differences(&tests[&function], &new);
                    let cause = catalog[*causes.get(&function).unwrap_or(&function)].id.clone();
                    docket.revised.insert(function, new);
                    Question::Changed { cause, changes }
                }
                Err(why) => Question::Broken { why },
            };
            docket.review.matters.push(matter(layout, function, question));
        }
        docket.review.matters.extend(gone(job, layout));
        for (function, work) in &works {
            for finding in work.findings(&catalog[*function].id) {
                let passes = |test: &Mended| {
                    Some(&test.draft.item.name) == finding.reproducer.as_ref()
                        && matches!(test.rehearsed.fared, Fared::Green)
                };
                let question = match mended.get(function).is_some_and(|own| own.iter().any(passes))
                {
                    true => Question::Fixed { finding },
                    false => Question::Finding { finding },
                };
                docket.review.matters.push(matter(layout, *function, question));
            }
        }
        docket.review.matters.sort_by_key(order);
        Ok(docket)
    })
}

/// The selected functions with their tests and histories. Review needs no evidence.
fn unmeasured_works(job: &Job, setting: &Setting) -> Result<Works> {
    let mut standing = Standing::default();
    standing.evidence = job.judged().map(|function| (function, Default::default())).collect();
    let (_, histories) = Journal::open(setting.scratch.folder())?;
    Ok(work::works(job, setting.layout, &mut standing, histories))
}

fn matter(layout: &Layout, function: FunctionIx, question: Question) -> Matter {
    let function = &layout.catalog()[function];
    let file = layout.catalog()[function.file].path.clone();
    Matter {
        function: function.id.clone(),
        file,
        line: Some(function.line),
        question,
        accepted: false,
    }
}

fn gone(job: &Job, layout: &Layout) -> impl Iterator<Item = Matter> {
    let chosen = layout.orphans().into_iter().filter(|_| job.selects_everything());
    chosen.map(|orphan| Matter {
        function: orphan.id,
        file: layout.test_file(orphan.module),
        line: None,
        question: Question::Gone,
        accepted: false,
    })
}

/// By kind, then by cause, with the cause's own test first.
fn order(matter: &Matter) -> (u8, Option<String>, bool) {
    let kind = match matter.question {
        Question::Changed { .. } => 0,
        Question::Broken { .. } => 1,
        Question::Gone => 2,
        Question::Fixed { .. } => 3,
        Question::Finding { .. } => 4,
    };
    (kind, matter.cause().map(Into::into), matter.cause() != Some(&matter.function))
}
