//! Records again exactly those checks of a test that the code now contradicts.

use std::collections::BTreeMap;

use anyhow::Result;

use super::statements::{blanked, gist, statements};
use crate::candidate::{Origin, Screened, Subject};
use crate::catalog::FunctionIx;
use crate::lab::{Entry, Lab, Setting, Tried};
use crate::patch::{Edit, Role, TestItem, Values, splice};
use crate::syntax::on_one_line;

/// A failed check can hide those after it in its case, so they come to light a few at a time.
const ROUNDS: usize = 6;

type Tests = BTreeMap<FunctionIx, Vec<TestItem>>;

/// Each function's tests as they hold now, or why there are none. Reproducers stay as they are.
pub fn record(
    lab: &mut Lab,
    setting: &Setting,
    mut open: Tests,
) -> Result<BTreeMap<FunctionIx, Result<Vec<TestItem>, String>>> {
    let (old, mut recorded) = (open.clone(), BTreeMap::new());
    for round in 1..=ROUNDS {
        for (function, tried) in try_as_written(lab, setting, &open)? {
            let Some(tests) = open.get_mut(&function) else { continue };
            let outcome = match (&tried.panic, &tried.claims[..]) {
                (Some(panic), _) => Err(format!(
                    "`{}` panics now, which the docs do not mention: {}",
                    on_one_line(&panic.input),
                    panic.message
                )),
                _ if round < ROUNDS && blank_failures(tests, &tried) => continue,
                (_, [(claim, _), ..]) => Err(format!(
                    "`{}` fails, and has no value to record: {}",
                    on_one_line(&claim.statements.join(" ")),
                    claim.observed
                )),
                _ if tried.tests.is_empty() => {
                    Err(tried.problems.first().map_or("no check of it is left", |it| it).into())
                }
                _ => Ok(in_place_of(&old[&function], tried.tests)),
            };
            open.remove(&function);
            recorded.insert(function, outcome);
        }
    }
    Ok(recorded)
}

/// Takes each function's running tests through the lab as one candidate. With no line and no mutant
/// to search for, the lab adds no case.
pub fn try_as_written(
    lab: &mut Lab,
    setting: &Setting,
    tests: &Tests,
) -> Result<BTreeMap<FunctionIx, Tried>> {
    let (names, mut entries, mut tried) =
        (setting.layout.test_names(), Vec::new(), BTreeMap::new());
    for (&function, tests) in tests {
        let running = tests.iter().filter(|test| test.role != Role::Reproducer);
        let text = running.map(|test| &*test.text).collect::<Vec<_>>().join("\n\n");
        let subject = Subject { catalog: &setting.catalog, index: function };
        match Screened::from_reply(&text, Origin::Written, subject) {
            Ok(candidate) => entries.push(Entry {
                function,
                candidate,
                name: names[function.0].clone(),
                handwritten: Default::default(),
                stands_alone: false,
                open_claim: false,
                seeds: Vec::new(),
            }),
            Err(why) => {
                drop(tried.insert(function, Tried { problems: vec![why], ..Tried::default() }))
            }
        }
    }
    if !entries.is_empty() {
        tried.extend(entries.iter().map(|entry| entry.function).zip(lab.wave(&entries)?));
    }
    Ok(tried)
}

/// The lab's tests with the old reproducers. It cannot tell which values were recorded before.
pub fn in_place_of(old: &[TestItem], new: Vec<TestItem>) -> Vec<TestItem> {
    let recorded = old.iter().any(|it| it.role == Role::Main && it.values == Values::Recorded);
    let marked = |test: TestItem| TestItem {
        values: if recorded { Values::Recorded } else { test.values },
        ..test
    };
    let reproducers = old.iter().filter(|test| test.role == Role::Reproducer).cloned();
    new.into_iter().map(marked).chain(reproducers).collect()
}

/// Blanks the checks that were contradicted, that panicked or that did not compile. Whether there were any.
fn blank_failures(tests: &mut [TestItem], tried: &Tried) -> bool {
    let mut changed = false;
    for test in tests.iter_mut().filter(|test| test.role != Role::Reproducer) {
        let text = match test.role {
            Role::Companion => without_its_panic(&test.text, tried),
            _ => with_blanks(&test.text, tried),
        };
        changed |= text != test.text;
        test.text = text;
    }
    changed
}

fn with_blanks(test: &str, tried: &Tried) -> String {
    let ranges = statements(test);
    let gists: Vec<_> = ranges.iter().map(|range| gist(&test[range.clone()])).collect();
    let mut edits = Vec::new();
    let mut blank = |index: usize, panics| {
        let range = ranges[index].clone();
        edits.extend(blanked(&test[range.clone()], panics).map(|text| Edit::replace(range, text)));
    };
    let mut blanked_already = Vec::new();
    for (claim, _) in &tried.claims {
        let claimed: Vec<_> = claim.statements.iter().map(|statement| gist(statement)).collect();
        let Some((check, lead)) = claimed.split_last() else { continue };
        // Cases may end in the same check, so the one with most of this lead-up right before it is meant.
        let fit = |index: &usize| {
            let mut before = gists[..*index].iter().rev().enumerate();
            let found = lead.iter().rev().map_while(|wanted| before.find(|(_, it)| *it == wanted));
            let (count, reach) = found.fold((0, 0), |(count, _), (reach, _)| (count + 1, reach));
            (std::cmp::Reverse(count), reach)
        };
        let same =
            (0..gists.len()).filter(|it| gists[*it] == *check && !blanked_already.contains(it));
        if let Some(index) = same.min_by_key(fit) {
            blanked_already.push(index);
            blank(index, false);
        }
    }
    for (index, range) in ranges.iter().enumerate() {
        let quoted = format!("`{}`", on_one_line(&test[range.clone()]));
        if let Some(rest) = tried.problems.iter().find_map(|it| it.strip_prefix(&quoted)) {
            blank(index, rest.contains("panics") || rest.contains("unwrap"));
        }
    }
    splice(test, edits).text
}

/// A companion whose call no longer panics becomes a case, whose last call the lab records.
fn without_its_panic(test: &str, tried: &Tried) -> String {
    let last = statements(test).pop().map(|range| gist(&test[range]));
    let mut calm = tried.claims.iter().filter(|(_, test)| test.text.contains("#[should_panic]"));
    let is_own = calm.any(|(claim, _)| claim.statements.last().map(|it| gist(it)) == last);
    let lines = test.lines().filter(|line| !is_own || !line.trim().starts_with("#[should_panic"));
    lines.collect::<Vec<_>>().join("\n")
}
