//! The ratchet: a committed list of shortfalls, so that only regressions and new functions fail.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use anyhow::ensure;
use serde::{Deserialize, Serialize};

use crate::judge::{Bar, Status};
use crate::report::text::count;
use crate::report::{FunctionOutcome, Outcome};

const VERSION: u32 = 1;

const HEADING: &str = "\
# The functions that `cargo agent-tests check` lets stay below the bar, as long as they get no worse.
# `cargo agent-tests check --write-baseline` rewrites this file.
";

/// It holds counts, not line numbers or text, so that moving or rewording code changes nothing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Baseline {
    version: u32,
    /// A table each, so a blank line keeps git from seeing neighbours' changes as a conflict.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    functions: BTreeMap<String, Shortfall>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct Shortfall {
    status: Status,
    missed_lines: usize,
    /// `None` where mutation was off.
    missed_mutants: Option<usize>,
}

impl Baseline {
    /// Relative to the workspace root.
    pub const PATH: &str = ".cargo/agent-tests-baseline.toml";

    /// Takes in the judged functions. The others keep their entries, unless one `is_gone`.
    pub fn record(&mut self, outcome: &Outcome, is_gone: impl Fn(&str) -> bool) {
        self.functions.retain(|id, _| !is_gone(id));
        for function in &outcome.functions {
            let id = function.id.clone();
            match function.status {
                Status::Todo | Status::Partial => {
                    self.functions.insert(id, Shortfall::of(function, outcome.bar))
                }
                Status::Pass => self.functions.remove(&id),
                // A red test is never excused, and what is skipped here may be judged elsewhere.
                Status::Failing | Status::Skipped => None,
            };
        }
    }

    pub fn excused(&self) -> usize {
        self.functions.len()
    }

    /// How a function that does not pass is worse than the baseline allows.
    pub(super) fn regression(&self, function: &FunctionOutcome) -> Option<String> {
        match self.functions.get(&function.id) {
            Some(allowed) => Shortfall::of(function, Bar::default()).excess_over(*allowed),
            None => Some("it is not in the baseline".to_owned()),
        }
    }

    pub(super) fn warnings(&self, outcome: &Outcome) -> Option<String> {
        let improved = |function: &&FunctionOutcome| {
            let Some(allowed) = self.functions.get(&function.id) else { return false };
            let now = Shortfall::of(function, outcome.bar);
            function.status != Status::Skipped
                && now.excess_over(*allowed).is_none()
                && allowed.excess_over(now).is_some()
        };
        let improved = outcome.functions.iter().filter(improved).count();
        (improved > 0).then(|| {
            let subject = count(improved, "function is", "functions are");
            format!("{subject} better than the baseline; `check --write-baseline` locks that in")
        })
    }

    /// What this excuses that `earlier` did not.
    pub fn loosened_since(&self, earlier: &Self) -> Vec<String> {
        let loosened = |(id, now): (&String, &Shortfall)| match earlier.functions.get(id) {
            None => Some(format!("adds {id} to the baseline")),
            Some(before) => {
                let uncapped = before.missed_mutants.is_some() && now.missed_mutants.is_none();
                (uncapped || now.excess_over(*before).is_some())
                    .then(|| format!("loosens the baseline for {id}"))
            }
        };
        self.functions.iter().filter_map(loosened).collect()
    }
}

impl Shortfall {
    fn of(function: &FunctionOutcome, bar: Bar) -> Self {
        Self {
            status: function.status,
            missed_lines: function.evidence.missed_lines().count(),
            missed_mutants: bar.mutates().then(|| function.evidence.missed_mutants().count()),
        }
    }

    fn excess_over(self, allowed: Self) -> Option<String> {
        let more = |now, allowed, one, many| {
            (now > allowed).then(|| {
                format!("it misses {} where the baseline allows {allowed}", count(now, one, many))
            })
        };
        if self.status < allowed.status {
            return Some(format!("it was {} in the baseline", allowed.status.word()));
        }
        more(self.missed_lines, allowed.missed_lines, "line", "lines")
            .or_else(|| more(self.missed_mutants?, allowed.missed_mutants?, "mutant", "mutants"))
    }
}

impl Default for Baseline {
    fn default() -> Self {
        Self { version: VERSION, functions: BTreeMap::new() }
    }
}

impl FromStr for Baseline {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> anyhow::Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        let Versioned { version } = toml::from_str(text)?;
        ensure!(
            version == VERSION,
            "it has version {version}, and this cargo-agent-tests reads {VERSION}: update the tool"
        );
        Ok(toml::from_str(text)?)
    }
}

impl fmt::Display for Baseline {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{HEADING}{}", toml::to_string(self).map_err(|_| fmt::Error)?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::evidence::Fate;
    use crate::gate::Gate;
    use crate::report::sample::{function, outcome};

    fn legacy() -> Outcome {
        outcome(vec![
            function("c::weak", Status::Partial),
            function("c::<T as From<&'a [u8]>>::from", Status::Todo),
            function("c::good", Status::Pass),
        ])
    }

    fn recorded(outcome: &Outcome) -> Baseline {
        let mut baseline = Baseline::default();
        baseline.record(outcome, |_| false);
        baseline
    }

    fn offences(change: impl FnOnce(&mut Vec<FunctionOutcome>)) -> Vec<String> {
        let gate = Gate { baseline: Some(recorded(&legacy())), ..Gate::default() };
        let mut outcome = legacy();
        change(&mut outcome.functions);
        gate.rule(&outcome).offenders.into_values().collect()
    }

    #[test]
    fn the_file_is_sorted_and_reads_back_with_a_bom_and_crlf() {
        let text = recorded(&legacy()).to_string();
        let expected = "version = 1\n\n\
            [functions.\"c::<T as From<&'a [u8]>>::from\"]\n\
            status = \"todo\"\nmissed-lines = 3\nmissed-mutants = 2\n\n\
            [functions.\"c::weak\"]\n\
            status = \"partial\"\nmissed-lines = 1\nmissed-mutants = 1\n";
        assert_eq!(text, format!("{HEADING}{expected}"));
        let saved = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        assert_eq!(saved.parse::<Baseline>().unwrap(), recorded(&legacy()));
    }

    #[test]
    fn a_newer_version_is_refused_before_its_keys_are() {
        let refusal = "version = 2\nnovel = true".parse::<Baseline>().unwrap_err();
        assert!(refusal.to_string().contains("update the tool"));
    }

    #[test]
    fn only_regressions_and_new_functions_fail() {
        assert!(offences(|functions| functions[0].line += 100).is_empty());
        assert_eq!(
            offences(|functions| functions.push(function("c::new", Status::Todo))),
            ["no test runs it; it is not in the baseline"]
        );
        assert_eq!(
            offences(|functions| functions[0] = function("c::weak", Status::Todo)),
            ["no test runs it; it was partial in the baseline"]
        );
        assert_eq!(
            offences(|functions| functions[0].evidence.mutants[0].fate = Fate::Survived),
            ["2 of 3 lines run; it misses 2 mutants where the baseline allows 1"]
        );
    }

    #[test]
    fn an_improvement_is_pointed_out() {
        let better = outcome(vec![function("c::weak", Status::Pass)]);
        assert!(recorded(&legacy()).warnings(&better).unwrap().starts_with("1 function is better"));
        assert_eq!(recorded(&legacy()).warnings(&legacy()), None);
    }

    #[test]
    fn recording_a_selection_keeps_the_other_entries() {
        let mut baseline = recorded(&legacy());
        baseline.record(&outcome(vec![function("c::weak", Status::Pass)]), |_| false);
        assert_eq!(baseline.excused(), 1);
        assert_eq!(recorded(&legacy()).loosened_since(&baseline), ["adds c::weak to the baseline"]);
        baseline.record(&Outcome::default(), |_| true);
        assert_eq!(baseline.excused(), 0);
    }
}
