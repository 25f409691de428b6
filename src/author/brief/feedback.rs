//! The short-term memory: what the machine found out about earlier attempts.

use std::collections::{BTreeMap, HashSet};

use super::Feedback;
use super::text::{clip, is_word, tidy};
use crate::catalog::{Catalog, FunctionIx, SourceFile};
use crate::evidence::{Evidence, Fate, Mutant};

const PROBLEMS: usize = 5;
const PROBLEM_BYTES: usize = 700;
const CLAIMS: usize = 6;
const OBSERVED_BYTES: usize = 300;
const LINES: usize = 20;
const LINE_BYTES: usize = 200;
const MUTANTS: usize = 8;

pub fn problems(feedback: &Feedback) -> Vec<String> {
    let mut seen = HashSet::new();
    let problems = feedback.evidence.failure.iter().chain(&feedback.problems);
    let distinct = problems.filter(|problem| seen.insert(*problem));
    distinct.take(PROBLEMS).map(|problem| clip(&tidy(problem), PROBLEM_BYTES)).collect()
}

/// A claim's statements are never cut, since an author stands by it by repeating them.
pub fn claims(feedback: &Feedback) -> Vec<String> {
    let claims = feedback.claims.iter().take(CLAIMS).map(|claim| {
        let observed = clip(&claim.observed, OBSERVED_BYTES).replace('\n', "\n// ");
        format!("{}\n// The code gave: {observed}", claim.statements.join("\n"))
    });
    claims.collect()
}

/// The lines and mutants that a function's tests miss.
pub struct Gaps<'a> {
    file: &'a SourceFile,
    lines: Vec<u32>,
    /// How many more lines are missed.
    unlisted: usize,
    mutants: Vec<&'a Mutant>,
    /// Those of the lines that have the same text as another of the function's.
    alike: Vec<u32>,
    /// Whether the function is shown beside them.
    with_source: bool,
}

impl<'a> Gaps<'a> {
    pub fn new(catalog: &'a Catalog, function: FunctionIx, evidence: &'a Evidence) -> Self {
        let file = &catalog[catalog[function].file];
        let (lines, mutants, alike) = Default::default();
        let mut gaps = Self { file, lines, unlisted: 0, mutants, alike, with_source: true };
        // Where nothing runs it, everything is missed, and saying so adds nothing.
        if evidence.reached {
            gaps.lines = evidence.missed_lines().take(LINES).collect();
            gaps.unlisted = evidence.missed_lines().skip(LINES).count();
            gaps.mutants = most_telling(evidence);
        }
        let changed = gaps.mutants.iter().filter(|it| !it.whole_body).map(|it| it.line);
        let alike = gaps.lines.iter().copied().chain(changed).filter(|line| {
            catalog.source_of(function).lines().filter(|it| it.trim() == gaps.text(*line)).count()
                != 1
        });
        gaps.alike = alike.collect();
        gaps
    }

    /// Tells lines that look alike apart by what comes before them, not by numbers.
    pub fn without_source(self) -> Self {
        Self { with_source: false, ..self }
    }

    /// Whether some line cannot be told from another by its text.
    pub fn need_numbers(&self) -> bool {
        self.with_source && !self.alike.is_empty()
    }

    pub fn lines(&self) -> Vec<String> {
        let more = (self.unlisted > 0).then(|| format!("// and {} more", self.unlisted));
        self.lines.iter().map(|line| self.quote(*line, self.text(*line))).chain(more).collect()
    }

    pub fn mutants(&self) -> Vec<String> {
        self.mutants.iter().map(|mutant| self.diff(mutant)).collect()
    }

    fn diff(&self, mutant: &Mutant) -> String {
        let Mutant { original, replacement, line, .. } = mutant;
        if mutant.whole_body {
            return format!("- (the whole body)\n+ {}", clip(replacement, LINE_BYTES));
        }
        let text = self.text(*line);
        if text.matches(original.as_str()).count() != 1 {
            return format!("  {}\n@@ {}", self.quote(*line, text), clip(&mutant.name, LINE_BYTES));
        }
        let changed = text.replacen(original, replacement, 1);
        let changed = if matches!(changed.trim(), "" | ";") { "(nothing)" } else { &changed };
        format!("- {}\n+ {}", self.quote(*line, text), self.quote(*line, changed))
    }

    fn quote(&self, line: u32, text: &str) -> String {
        let text = clip(text, LINE_BYTES);
        if self.need_numbers() {
            return format!("{line}| {text}");
        }
        let before = (1..line).rev().map(|it| self.text(it)).find(|it| it.contains(is_word));
        match before.filter(|_| self.alike.contains(&line)) {
            Some(before) => format!("{text} // after: {}", clip(before, LINE_BYTES)),
            None => text,
        }
    }

    fn text(&self, line: u32) -> &'a str {
        self.file.text[self.file.line_start(line)..self.file.line_start(line + 1)].trim()
    }
}

/// Whole bodies first, then one from each line before a second from any. A mutant on a missed line
/// says no more than the line does.
fn most_telling(evidence: &Evidence) -> Vec<&Mutant> {
    let on_missed_line = |mutant: &Mutant| {
        mutant.fate == Fate::Unreached && evidence.lines.get(&mutant.line) == Some(&false)
    };
    let mut on_line = BTreeMap::new();
    let mut ranked: Vec<_> = (evidence.missed_mutants())
        .filter(|mutant| !on_missed_line(mutant))
        .map(|mutant| {
            let earlier = on_line.entry(mutant.line).and_modify(|count| *count += 1).or_insert(0);
            ((*earlier, !mutant.whole_body), mutant)
        })
        .collect();
    ranked.sort_by_key(|(rank, _)| *rank);
    ranked.into_iter().take(MUTANTS).map(|(_, mutant)| mutant).collect()
}
