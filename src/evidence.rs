//! What was measured about a function. The lab makes it; the judge and the reports read it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// Each executable line, from 1, and whether a green test ran it.
pub type Lines = BTreeMap<u32, bool>;

/// What the tests that a function is credited with prove about it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    /// The lines that are demanded. Empty when coverage is unknown.
    pub lines: Lines,
    /// rustc mapped no lines of the body, so `lines` holds the start of each branch instead.
    pub by_probes: bool,
    /// The mutants that compile. Empty when mutation is off.
    pub mutants: Vec<Mutant>,
    /// Whether any green test ran it.
    pub reached: bool,
    /// Whether such a test also executed an assertion on a result.
    pub asserted: bool,
    /// Why its generated test is red or does not compile.
    pub failure: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mutant {
    /// Such as "replace `<` with `<=` in `a < b`". Unique in its function, and free of line numbers.
    pub name: String,
    pub line: u32,
    /// The source that it replaces, on one line. Empty for a whole body.
    pub original: String,
    pub replacement: String,
    pub whole_body: bool,
    pub fate: Fate,
}

/// What the tests did to a mutant, from the least telling to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fate {
    Unreached,
    Survived,
    Hung,
    /// The crate's own code panicked or died.
    Crashed,
    /// A test's own check failed.
    Checked,
}

impl Mutant {
    pub fn caught(&self) -> bool {
        match self.whole_body {
            true => self.fate == Fate::Checked,
            false => self.fate >= Fate::Hung,
        }
    }
}

/// A part and its whole.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Share {
    pub part: usize,
    pub total: usize,
}

impl Share {
    pub fn of(flags: impl IntoIterator<Item = bool>) -> Self {
        flags.into_iter().fold(Self::default(), |share, flag| Self {
            part: share.part + usize::from(flag),
            total: share.total + 1,
        })
    }

    pub fn reaches(self, percent: f64) -> bool {
        self.part as f64 * 100.0 >= percent * self.total as f64
    }
}

impl Evidence {
    pub fn line_share(&self) -> Share {
        Share::of(self.lines.values().copied())
    }

    pub fn mutant_share(&self) -> Share {
        Share::of(self.mutants.iter().map(Mutant::caught))
    }

    pub fn missed_lines(&self) -> impl Iterator<Item = u32> {
        self.lines.iter().filter(|(_, ran)| !**ran).map(|(line, _)| *line)
    }

    pub fn missed_mutants(&self) -> impl Iterator<Item = &Mutant> {
        self.mutants.iter().filter(|mutant| !mutant.caught())
    }

    /// The same, for a function that has moved from line `from` to line `to`.
    pub fn moved(mut self, from: u32, to: u32) -> Self {
        self.lines = self.lines.into_iter().map(|(line, ran)| (line + to - from, ran)).collect();
        self.mutants.iter_mut().for_each(|mutant| mutant.line = mutant.line + to - from);
        self
    }

    /// Whether this covers and catches all that `earlier`, about the same function, did.
    pub fn includes(&self, earlier: &Self) -> bool {
        let covered = |line| self.lines.get(line) != Some(&false);
        let caught = |old: &Mutant| self.missed_mutants().all(|missed| missed.name != old.name);
        self.reached >= earlier.reached
            && self.asserted >= earlier.asserted
            && earlier.lines.iter().all(|(line, ran)| !ran || covered(line))
            && earlier.mutants.iter().filter(|old| old.caught()).all(caught)
    }
}

/// Something about the crate that a person should look at.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub kind: FindingKind,
    /// The function's id.
    pub function: String,
    /// The statements that show it.
    pub input: String,
    /// The value or the panic message that the code gave.
    pub observed: String,
    /// The `#[ignore]`d test that reproduces it.
    pub reproducer: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FindingKind {
    /// The code contradicts a stated value, and the author stands by it.
    SuspectedBug,
    UndocumentedPanic,
    /// The code contradicts a stated value, which the author withdrew or was not asked about again.
    ContradictedClaim,
}
