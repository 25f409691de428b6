//! Follows renamed and moved functions, and mends the generated tests that such changes have broken.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::files::Files;
use super::standing::Standing;
use super::work::Tests;
use super::{Job, Works};
use crate::catalog::{FunctionIx, ModuleIx};
use crate::lab::{Confirmer, Fared, Lab, Rehearsed, Setting};
use crate::mend::{Draft, Heir, Renames, heirs};
use crate::patch::{Layout, Orphan, Role, TestItem};
use crate::report::Event;
use crate::report::text::count;

/// Each round answers one layer of errors, since an unknown name hides the errors after it.
const ROUNDS: usize = 6;
/// How many drafts of one test go into a build.
const DRAFTS: usize = 12;

/// The best that became of a test.
#[derive(Clone)]
pub struct Mended {
    pub draft: Draft,
    pub rehearsed: Rehearsed,
}

/// How far mending got, from worst to best.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Grade {
    Broken,
    /// It compiles, and never runs its function.
    Astray,
    Red,
    /// Green, by an edit that may have changed an expectation.
    Doubtful,
    Sound,
}

impl Mended {
    pub fn grade(&self, function: FunctionIx, layout: &Layout) -> Grade {
        let Rehearsed { fared, ran } = &self.rehearsed;
        // An attribute macro can hide a function from coverage, so only an heir has to show in it.
        let reaches = ran.contains(&function) || layout.is_settled(function);
        match fared {
            Fared::Broken(_) => Grade::Broken,
            Fared::Green if !reaches => Grade::Astray,
            Fared::Red(_) if self.draft.item.role != Role::Reproducer => Grade::Red,
            _ if self.draft.doubtful => Grade::Doubtful,
            _ => Grade::Sound,
        }
    }
}

/// Pairs each orphan with the function that its own has become, where there is one.
pub fn find_heirs(setting: &Setting) -> Result<Vec<(Orphan, FunctionIx)>> {
    let (layout, orphans) = (setting.layout, setting.layout.orphans());
    let (mut in_doubt, mut claims) = (Vec::new(), Vec::new());
    for orphan in &orphans {
        match heirs(orphan, layout).as_slice() {
            // The one function with the same name and type needs no build to show that it is the heir.
            [only] if only.is_namesake => claims.push((Grade::Sound, orphan, only.clone())),
            heirs => in_doubt.extend(heirs.iter().map(|heir| (orphan, heir.clone()))),
        }
    }
    if !in_doubt.is_empty() {
        let what = count(orphans.len(), "test to its function", "tests to their functions");
        (setting.events)(Event::Step { verb: "Matching", what });
    }
    let start = |(orphan, heir): &(&Orphan, Heir)| {
        (heir.function, Draft::new(orphan.tests[0].clone(), heir.renames.clone()))
    };
    let mut lab = Lab::new(setting, BTreeSet::new(), Default::default());
    let mended = mend(&mut lab, layout, in_doubt.iter().map(start).collect())?;
    for ((orphan, heir), mended) in in_doubt.into_iter().zip(mended) {
        let grade = mended.grade(heir.function, layout);
        // A test that needed no edit never named the function that is gone, so it says nothing of a new name.
        let says_nothing = mended.draft.item == orphan.tests[0]
            && !orphan.id.ends_with(&format!("::{}", setting.catalog[heir.function].name));
        let plausible = match grade {
            Grade::Sound | Grade::Doubtful => !says_nothing,
            Grade::Red => heir.is_likely && !says_nothing,
            Grade::Astray | Grade::Broken => false,
        };
        claims.extend((plausible || heir.is_namesake).then_some((grade, orphan, heir)));
    }
    claims.sort_by(|a, b| b.0.cmp(&a.0).then(b.2.fit.total_cmp(&a.2.fit)));
    let mut matched: Vec<(Orphan, FunctionIx)> = Vec::new();
    for (_, orphan, heir) in claims {
        if matched.iter().all(|(other, taken)| other.id != orphan.id && *taken != heir.function) {
            matched.push((orphan.clone(), heir.function));
        }
    }
    Ok(matched)
}

/// Writes the selected functions' tests that can be mended with every expectation intact.
/// Returns what wrote them, for the loop to go on with.
pub fn mend_tests<'a>(
    job: &'a Job,
    setting: &'a Setting<'a>,
    lab: &mut Lab,
    standing: &Standing,
    works: &mut Works,
) -> Result<(Files<'a>, Confirmer<'a>)> {
    let (mut files, mut confirmer) = (Files::new(job), standing.confirmer(setting));
    let layout = setting.layout;
    let ailing = works.iter().filter(|(function, work)| {
        work.in_tree.evidence.failure.is_some() || layout.inherited.contains_key(function)
    });
    let ailing: BTreeMap<_, _> =
        ailing.map(|(it, work)| (*it, work.in_tree.tests.clone())).collect();
    if ailing.is_empty() {
        return Ok((files, confirmer));
    }
    let what = format!("the tests of {}", count(ailing.len(), "function", "functions"));
    (job.events)(Event::Step { verb: "Mending", what });
    let mut tests = BTreeMap::new();
    for (function, mended) in mend_functions(lab, layout, &ailing)? {
        if mended.iter().all(|it| it.grade(function, layout) == Grade::Sound) {
            tests.insert(function, mended.into_iter().map(|it| it.draft.item).collect());
        }
    }
    let mut evidence = tests.keys().map(|it| (*it, works[it].handwritten.clone())).collect();
    lab.credit(&tests, &mut evidence)?;
    tests.retain(|function, _| evidence.contains_key(function));
    if tests.is_empty() {
        return Ok((files, confirmer));
    }
    let (confirmed, verdicts) = confirmer.confirm(tests)?;
    let changed = files.write(confirmed.files())?;
    for (function, verdict) in verdicts {
        let (id, module) = (&setting.catalog[function].id, setting.catalog[function].module);
        match (verdict, works.get_mut(&function), evidence.remove(&function)) {
            (Ok(tests), Some(work), Some(evidence))
                if changed.contains(&layout.test_file(module)) =>
            {
                work.best = Tests { tests, evidence };
                (work.in_tree, work.written) = (work.best.clone(), true);
                work.history.settled = None;
                (job.events)(Event::Step { verb: "Mended", what: format!("the test of {id}") });
            }
            (Err(why), ..) => {
                (job.events)(Event::Warning(format!("the mended test of {id} was not kept: {why}")))
            }
            _ => {}
        }
    }
    Ok((files, confirmer))
}

/// Each function's tests as well as they can be mended. Inherited ones take their function's name.
pub fn mend_functions(
    lab: &mut Lab,
    layout: &Layout,
    tests: &BTreeMap<FunctionIx, Vec<TestItem>>,
) -> Result<BTreeMap<FunctionIx, Vec<Mended>>> {
    let mut renames = Renames::new();
    for (heir, orphan) in &layout.inherited {
        for (old, new) in Heir::renames(&orphan.id, &layout.catalog()[*heir]) {
            renames.entry(old).or_default().extend(new);
        }
    }
    let names = layout.test_names();
    let mut drafts = Vec::new();
    for (function, items) in tests {
        for item in items {
            let item = match layout.inherited.contains_key(function) {
                true => item.following(&names[function.0]),
                false => item.clone(),
            };
            drafts.push((*function, Draft::new(item, renames.clone())));
        }
    }
    let functions: Vec<FunctionIx> = drafts.iter().map(|(function, _)| *function).collect();
    let mut by_function = BTreeMap::<_, Vec<_>>::new();
    for (function, mended) in functions.into_iter().zip(mend(lab, layout, drafts)?) {
        by_function.entry(function).or_default().push(mended);
    }
    Ok(by_function)
}

/// A search in breadth: every draft of every test goes into one build, until each test has a sound one.
fn mend(lab: &mut Lab, layout: &Layout, tests: Vec<(FunctionIx, Draft)>) -> Result<Vec<Mended>> {
    let (functions, drafts): (Vec<FunctionIx>, Vec<Draft>) = tests.into_iter().unzip();
    let module = |test: usize| -> ModuleIx { layout.catalog()[functions[test]].module };
    let grade = |test: usize, mended: &Mended| mended.grade(functions[test], layout);
    let mut best = BTreeMap::<usize, Mended>::new();
    let mut open: Vec<(usize, Draft)> = drafts.into_iter().enumerate().collect();
    let mut seen: BTreeSet<_> =
        open.iter().map(|(test, it)| (*test, it.item.text.clone())).collect();
    for _ in 0..ROUNDS {
        let placed: Vec<_> =
            open.iter().map(|(test, draft)| (module(*test), &draft.item)).collect();
        let results = lab.rehearse(&placed)?;
        let mut next = BTreeMap::<usize, Vec<(usize, Draft)>>::new();
        for ((test, draft), rehearsed) in open.drain(..).zip(results) {
            if let Fared::Broken(faults) = &rehearsed.fared {
                let successors = draft.successors(faults, module(test), layout).into_iter();
                let new = successors.filter(|it| seen.insert((test, it.item.text.clone())));
                next.entry(test).or_default().extend(new.map(|it| (faults.len(), it)));
            }
            let mended = Mended { draft, rehearsed };
            if best.get(&test).is_none_or(|best| grade(test, &mended) > grade(test, best)) {
                best.insert(test, mended);
            }
        }
        for (test, mut drafts) in next {
            if grade(test, &best[&test]) < Grade::Sound {
                // A wrong guess leaves more errors than the right one.
                drafts.sort_by_key(|(errors, _)| *errors);
                open.extend(drafts.into_iter().take(DRAFTS).map(|(_, draft)| (test, draft)));
            }
        }
    }
    Ok(best.into_values().collect())
}
