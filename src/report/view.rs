//! What every report derives from an outcome, worked out once.

use std::cmp::Reverse;

use super::text::{count, fraction, percent};
use super::{FunctionOutcome, Outcome, Stop};
use crate::evidence::{Fate, FindingKind, Mutant, Share};
use crate::judge::{self, Bar, Status};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Totals {
    pub pass: usize,
    pub partial: usize,
    pub todo: usize,
    pub failing: usize,
    pub skipped: usize,
    /// The lines that any test ran. Only `check` measures them.
    pub lines: Share,
    /// The selected functions' mutants.
    pub mutants: Share,
}

/// A line of a function, with what the tests did to it.
pub struct SourceLine<'a> {
    pub number: u32,
    pub text: &'a str,
    /// `None` where nothing is demanded.
    pub ran: Option<bool>,
    pub missed_mutants: Vec<&'a Mutant>,
}

impl Outcome {
    pub fn totals(&self) -> Totals {
        let mutants = self.functions.iter().flat_map(|function| &function.evidence.mutants);
        let mut totals = Totals {
            lines: Share::of(self.coverage.values().flat_map(|lines| lines.values().copied())),
            mutants: Share::of(mutants.map(Mutant::caught)),
            ..Totals::default()
        };
        self.functions.iter().for_each(|function| totals.add(function.status));
        totals
    }

    /// By status, then by how much is missed, then in source order.
    pub fn worst_first(&self) -> Vec<&FunctionOutcome> {
        let mut functions: Vec<_> = self.functions.iter().collect();
        functions.sort_by_cached_key(|FunctionOutcome { status, evidence, .. }| {
            (*status, Reverse((evidence.missed_lines().count(), evidence.missed_mutants().count())))
        });
        functions
    }

    pub fn function(&self, id: &str) -> Option<&FunctionOutcome> {
        self.functions.iter().find(|function| function.id == id)
    }
}

impl Totals {
    pub fn add(&mut self, status: Status) {
        *match status {
            Status::Pass => &mut self.pass,
            Status::Partial => &mut self.partial,
            Status::Todo => &mut self.todo,
            Status::Failing => &mut self.failing,
            Status::Skipped => &mut self.skipped,
        } += 1;
    }

    /// Those that pass, of those that are not skipped.
    pub fn functions(self) -> Share {
        Share { part: self.pass, total: self.pass + self.short() }
    }

    /// How many neither pass nor are skipped.
    pub fn short(self) -> usize {
        self.partial + self.todo + self.failing
    }

    /// "3 of 5 functions pass (1 partial, 1 todo), 2 skipped".
    pub fn verdicts(self) -> String {
        let all = count(self.functions().total, "function passes", "functions pass");
        let mut words = format!("{} of {all}", self.pass);
        let short = [(self.failing, "failing"), (self.todo, "todo"), (self.partial, "partial")];
        let short = short.iter().filter(|(n, _)| *n > 0).map(|(n, word)| format!("{n} {word}"));
        if self.short() > 0 {
            words += &format!(" ({})", short.collect::<Vec<_>>().join(", "));
        }
        if self.skipped > 0 {
            words += &format!(", {} skipped", self.skipped);
        }
        words
    }

    /// "90% of lines run (9/10)" and the same for mutants, where they were measured.
    pub fn measures(self) -> Vec<String> {
        let measures = [(self.lines, "lines run"), (self.mutants, "mutants caught")].into_iter();
        measures
            .filter(|(share, _)| share.total > 0)
            .map(|(share, what)| format!("{} of {what} ({})", percent(share), fraction(share)))
            .collect()
    }
}

impl FunctionOutcome {
    /// What keeps it from passing, unless it passes or is skipped.
    pub fn shortfall(&self, bar: Bar) -> Option<String> {
        let words = || judge::shortfall(&self.evidence, bar).unwrap_or("it does not pass".into());
        (self.status < Status::Pass).then(words)
    }

    /// Where its verdict rests on less than the bar suggests.
    pub fn note(&self, bar: Bar) -> Option<&'static str> {
        if !matches!(self.status, Status::Pass | Status::Partial) {
            None
        } else if self.lacks_mutants(bar) {
            Some("no viable mutant: judged by its lines and an assertion on its result")
        } else {
            self.evidence.lines.is_empty().then_some("its line coverage is unknown")
        }
    }

    pub fn lacks_mutants(&self, bar: Bar) -> bool {
        bar.mutates() && self.evidence.mutants.is_empty()
    }

    /// Its shortfall, the reason why it stays so, and any note, on one line.
    pub fn explanation(&self, bar: Bar) -> String {
        let shortfall = self.shortfall(bar);
        let reason = self.reason.as_deref().filter(|reason| Some(*reason) != shortfall.as_deref());
        let parts = [shortfall.as_deref(), reason, self.note(bar)];
        parts.into_iter().flatten().map(super::text::first_line).collect::<Vec<_>>().join("; ")
    }

    pub fn location(&self) -> String {
        format!("{}:{}", self.file, self.line)
    }

    pub fn source_lines(&self) -> impl Iterator<Item = SourceLine<'_>> {
        let source = self.source.trim_start_matches('\u{feff}');
        (self.source_line..).zip(source.lines()).map(|(number, text)| SourceLine {
            number,
            text,
            ran: self.evidence.lines.get(&number).copied(),
            missed_mutants: self.evidence.missed_mutants().filter(|m| m.line == number).collect(),
        })
    }

    /// Every missed line and mutant, one to a line.
    pub fn misses(&self) -> Vec<String> {
        let lines = self.source_lines().filter(|line| line.ran == Some(false));
        let lines = lines.map(|it| format!("line {} never runs: {}", it.number, it.text.trim()));
        let mutants = self.evidence.missed_mutants();
        lines.chain(mutants.map(|it| format!("line {}: {}", it.line, it.miss()))).collect()
    }
}

impl Mutant {
    /// Its name, and why it does not count as caught.
    pub fn miss(&self) -> String {
        let why = match self.fate {
            Fate::Unreached => "no test reaches it",
            Fate::Survived | Fate::Checked => "no test notices",
            Fate::Hung => "a hang, but no check fails",
            Fate::Crashed => "a crash, but no check fails",
        };
        format!("{} ({why})", self.name)
    }
}

impl Status {
    pub fn word(self) -> &'static str {
        match self {
            Self::Failing => "failing",
            Self::Todo => "todo",
            Self::Partial => "partial",
            Self::Pass => "pass",
            Self::Skipped => "skipped",
        }
    }
}

impl FindingKind {
    pub fn words(self) -> &'static str {
        match self {
            Self::SuspectedBug => "suspected bug",
            Self::UndocumentedPanic => "undocumented panic",
            Self::ContradictedClaim => "contradicted claim",
        }
    }
}

impl Stop {
    pub fn words(&self) -> String {
        match self {
            Self::Interrupted => "the run was interrupted".to_owned(),
            Self::Cap(flag) => format!("the run reached its {flag} cap"),
            Self::Fault(cause) => cause.clone(),
        }
    }
}
