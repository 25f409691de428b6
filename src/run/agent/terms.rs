//! Tells a list that was worked off from one that was made shorter.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::{Duration, SystemTime};

use serde::Serialize;

use crate::catalog::FunctionIx;
use crate::judge::{Bar, Status, judge};
use crate::patch::{Layout, TestsById};
use crate::run::{Job, Works};
use crate::store::{self, Ledger, Terms};

/// A loop that nobody has called for this long is no longer running.
const ABANDONED_AFTER: Duration = Duration::from_secs(24 * 60 * 60);
const FILES_NAMED: usize = 5;

/// A function that left the list by a change, not by a test.
#[derive(Serialize)]
pub struct Uncounted {
    pub id: String,
    pub why: &'static str,
    /// Whether it passes as things are now.
    #[serde(skip)]
    pub passes: bool,
}

pub fn current(job: &Job, layout: &Layout) -> Terms {
    let catalog = &job.project.catalog;
    let removals: TestsById =
        layout.generated.iter().map(|test| (test.id.clone(), Vec::new())).collect();
    let cleaned = layout.patch(&removals, &Default::default());
    let files = catalog.files.iter().filter_map(|file| {
        let text = cleaned.get(&file.path).map_or(Some(&file.text), Option::as_ref)?;
        Some((file.path.clone(), store::digest([text.trim_end()])))
    });
    Terms {
        bar: job.options.bar,
        files: files.collect(),
        skips: store::digest(job.selected.skips.keys().map(|function| &catalog[*function].id)),
        waivers: store::digest([format!("{:?}", job.options.waivers)]),
    }
}

/// Begins a loop if none is running, and puts on its list the functions that need a test.
pub fn enter(job: &Job, ledger: &mut Ledger, terms: &Terms, open: &BTreeSet<FunctionIx>) {
    let idle = ledger.last_call.replace(SystemTime::now()).and_then(|last| last.elapsed().ok());
    let begins_anew = ledger.ended.as_ref().is_some_and(|ended| ended != terms || !open.is_empty());
    if ledger.began.is_none() || begins_anew || idle > Some(ABANDONED_AFTER) {
        (ledger.began, ledger.ended, ledger.owed) = (Some(terms.clone()), None, BTreeMap::new());
    }
    for function in open {
        let id = job.project.catalog[*function].id.clone();
        ledger.owed.entry(id).or_insert_with(|| text_digest(job, *function));
    }
}

/// What is no longer as it was when the loop began, in words.
pub fn changes(began: &Terms, now: &Terms) -> Vec<String> {
    let paths: BTreeSet<&String> = began.files.keys().chain(now.files.keys()).collect();
    let edited: Vec<&str> = (paths.into_iter())
        .filter(|path| began.files.get(*path) != now.files.get(*path))
        .map(String::as_str)
        .collect();
    let mut changes = Vec::new();
    if !edited.is_empty() {
        let more = if edited.len() > FILES_NAMED { ", …" } else { "" };
        let named = edited[..edited.len().min(FILES_NAMED)].join(", ");
        changes.push(format!("the source changed in {named}{more}"));
    }
    if began.bar != now.bar {
        let words = |bar: Bar| {
            format!("{}% of lines and {}% of mutants", bar.min_coverage, bar.min_mutation_score)
        };
        changes.push(format!("the bar changed from {} to {}", words(began.bar), words(now.bar)));
    }
    if began.skips != now.skips {
        changes.push("the skips changed".into());
    }
    if began.waivers != now.waivers {
        changes.push("the waivers changed".into());
    }
    changes
}

pub fn uncounted(job: &Job, ledger: &Ledger, now: &Terms, works: &Works) -> Vec<Uncounted> {
    let (catalog, began) = (&job.project.catalog, ledger.began.as_ref().unwrap_or(now));
    let by_id: HashMap<&str, FunctionIx> =
        catalog.function_indexes().map(|function| (&*catalog[function].id, function)).collect();
    let judged = |(id, text): (&String, &String)| {
        let left = |why, passes| Some(Uncounted { id: id.clone(), why, passes });
        let Some(function) = by_id.get(&**id) else { return left("is gone", false) };
        if job.selected.skips.contains_key(function) {
            return left("is now skipped", false);
        }
        let Some(work) = works.get(function) else { return left("is filtered out", false) };
        let (status, evidence) = job.verdict(*function, &work.in_tree.evidence);
        let passes_as_begun = |evidence| {
            judge(evidence, began.bar) == Status::Pass && now.bar.mutates() >= began.bar.mutates()
        };
        let why = if status != Status::Pass {
            return None;
        } else if *text != text_digest(job, *function) {
            "was edited"
        } else if !passes_as_begun(&evidence) {
            "passes only the lower bar"
        } else if began.waivers != now.waivers && !passes_as_begun(&work.in_tree.evidence) {
            "passes only by a waiver"
        } else if work.in_tree.tests.is_empty() && !job.options.all {
            "passes by no test of this loop"
        } else {
            return None;
        };
        left(why, true)
    };
    ledger.owed.iter().filter_map(judged).collect()
}

fn text_digest(job: &Job, function: FunctionIx) -> String {
    store::digest(job.project.catalog.source_of(function).split_whitespace())
}
