//! Whether a judged tree is good enough. Pure functions: knows nothing of files or terminals.

mod baseline;
mod waivers;

use std::collections::BTreeMap;

pub use baseline::Baseline;
pub use waivers::{Waiver, Waivers};

use crate::evidence::Share;
use crate::judge::Status;
use crate::report::text::{count, percent};
use crate::report::{FunctionOutcome, Outcome};

/// With no floor and no baseline, every function must pass. A red test fails every gate.
#[derive(Debug, Default)]
pub struct Gate {
    pub floors: Floors,
    pub baseline: Option<Baseline>,
}

/// Bars for the selection as a whole, in percent.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Floors {
    pub functions: Option<f64>,
    pub lines: Option<f64>,
    pub mutants: Option<f64>,
}

#[derive(Debug, Default)]
pub struct Ruling {
    /// Why the gate fails. Empty when it passes.
    pub failures: Vec<String>,
    /// By id, the functions that fail it by themselves, and why.
    pub offenders: BTreeMap<String, String>,
    /// What a reviewer should see, though it fails nothing.
    pub warnings: Vec<String>,
}

impl Ruling {
    pub fn passed(&self) -> bool {
        self.failures.is_empty()
    }
}

impl Gate {
    pub fn rule(&self, outcome: &Outcome) -> Ruling {
        let offence = |f: &FunctionOutcome| Some((f.id.clone(), self.offence(f, outcome)?));
        let offenders: BTreeMap<_, _> = outcome.functions.iter().filter_map(offence).collect();
        let failing = outcome.totals().failing;
        let mut failures = Vec::new();
        if outcome.stop.is_some() {
            failures.push("the check did not finish".to_owned());
        }
        if let red @ 1.. = failing + outcome.red_tests.len() {
            failures.push(count(red, "test is red", "tests are red"));
        }
        if let short @ 1.. = offenders.len() - failing {
            failures.push(match self.baseline {
                None => count(short, "function does not pass", "functions do not pass"),
                Some(_) => count(short, "function is", "functions are") + " below the baseline",
            });
        }
        failures.extend(self.floors.breaches(outcome));
        let warnings = self.baseline.iter().flat_map(|it| it.warnings(outcome)).collect();
        Ruling { failures, offenders, warnings }
    }

    fn offence(&self, function: &FunctionOutcome, outcome: &Outcome) -> Option<String> {
        let shortfall = function.shortfall(outcome.bar)?;
        match &self.baseline {
            _ if function.status == Status::Failing => Some(shortfall),
            Some(baseline) => Some(format!("{shortfall}; {}", baseline.regression(function)?)),
            None => (self.floors == Floors::default()).then_some(shortfall),
        }
    }
}

impl Floors {
    fn breaches(self, outcome: &Outcome) -> Vec<String> {
        let totals = outcome.totals();
        if totals.functions().total == 0 {
            return Vec::new();
        }
        let below = |share: Share, floor: Option<f64>, what: &str, flag: &str| {
            let floor = floor.filter(|floor| !share.reaches(*floor))?;
            let (measured, Share { part, total }) = (percent(share), share);
            Some(format!("{measured} of {what} ({part} of {total}), below {flag} {floor}"))
        };
        let unknown = (self.lines.is_some_and(|floor| floor > 0.0) && totals.lines.total == 0)
            .then(|| "line coverage is unknown, so --fail-under-lines is not met".to_owned());
        let breaches = [
            below(totals.functions(), self.functions, "functions pass", "--fail-under"),
            below(totals.lines, self.lines, "lines run", "--fail-under-lines").or(unknown),
            below(totals.mutants, self.mutants, "mutants are caught", "--fail-under-mutants"),
        ];
        breaches.into_iter().flatten().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::RedTest;
    use crate::report::sample::{function, outcome};

    fn half_passing() -> Outcome {
        outcome(vec![
            function("c::good", Status::Pass),
            function("c::weak", Status::Partial),
            function("c::main", Status::Skipped),
        ])
    }

    fn failures(floors: Floors, outcome: &Outcome) -> Vec<String> {
        Gate { floors, baseline: None }.rule(outcome).failures
    }

    #[test]
    fn by_default_every_function_must_pass() {
        let ruling = Gate::default().rule(&half_passing());
        assert_eq!(ruling.failures, ["1 function does not pass"]);
        assert_eq!(ruling.offenders["c::weak"], "2 of 3 lines run");
    }

    #[test]
    fn a_floor_replaces_that_rule_and_leaves_skipped_functions_out() {
        let floor = |percent| Floors { functions: Some(percent), ..Floors::default() };
        assert!(failures(floor(50.0), &half_passing()).is_empty());
        assert_eq!(
            failures(floor(50.1), &half_passing()),
            ["50% of functions pass (1 of 2), below --fail-under 50.1"]
        );
    }

    #[test]
    fn lines_and_mutants_have_floors_of_their_own() {
        let floors = Floors { functions: None, lines: Some(90.0), mutants: Some(75.0) };
        assert_eq!(
            failures(floors, &half_passing()),
            ["83.3% of lines run (5 of 6), below --fail-under-lines 90"]
        );
    }

    #[test]
    fn unknown_coverage_meets_no_floor() {
        let outcome = Outcome { coverage: BTreeMap::new(), ..half_passing() };
        let floors = Floors { lines: Some(1.0), ..Floors::default() };
        assert!(failures(floors, &outcome)[0].contains("unknown"));
    }

    #[test]
    fn an_empty_selection_passes() {
        let floors = Floors { functions: Some(100.0), lines: Some(100.0), mutants: Some(100.0) };
        assert!(failures(floors, &Outcome::default()).is_empty());
    }

    #[test]
    fn a_red_test_of_any_kind_fails_the_lowest_gate() {
        let mut outcome = outcome(vec![function("c::broken", Status::Failing)]);
        outcome.red_tests.push(RedTest { name: "tests::old".into(), message: String::new() });
        let mut baseline = Baseline::default();
        baseline.record(&outcome, |_| false);
        let floors = Floors { functions: Some(0.0), ..Floors::default() };
        let ruling = Gate { floors, baseline: Some(baseline) }.rule(&outcome);
        assert_eq!(ruling.failures, ["2 tests are red"]);
    }
}
