//! Varies a candidate's cases toward the sites and mutants that no test has yet.
//!
//! Everything is seeded and counted in runs or steps, so the same crate gives the same tests.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use crate::protocol::*;
use crate::trial::{Bench, Input, Seen, Trial};
use crate::vary::Varier;

const MAX_RUNS: u64 = 80_000;
const MAX_STEPS: u64 = 40_000_000;
/// How many runs without progress end the search, while lines are missed and once only mutants are.
const PATIENCE_FOR_LINES: u64 = 15_000;
const PATIENCE_FOR_MUTANTS: u64 = 5_000;
/// Only code that sleeps or blocks gets this far.
const MAX_TIME: Duration = Duration::from_secs(12);
const STEP_LIMIT: u64 = 300_000;
const MAX_CASES: usize = 40;
const MAX_PANICS: usize = 3;
/// Enough to show a two-element hash order all but once in 65,536.
pub const STABILITY_RUNS: usize = 16;

/// Indexes into the experiment's goals.
pub type Gains = BTreeSet<usize>;

pub struct Search<'a> {
    pub bench: Bench<'a>,
    pub experiment: &'a Experiment,
    pub varier: Varier<'a>,
    started: Instant,
    open: Gains,
    /// The mutants that killed a process, which are not run again.
    deadly: Gains,
    /// Each with its run from before the search, which may leave threads and other state behind.
    required: Vec<(Input, Trial)>,
    found: Vec<Input>,
    /// By the place where they panic.
    panics: BTreeMap<String, Input>,
    pool: Vec<Parent>,
    /// For each site, a bit for each order of magnitude of visits that some run made.
    novelty: BTreeMap<(usize, u32), u16>,
    /// The statements whose value differs from run to run.
    unstable: BTreeSet<usize>,
    last_progress: u64,
}

struct Parent {
    input: Input,
    holes: Vec<usize>,
    switchable: Vec<usize>,
    entered: bool,
}

impl<'a> Search<'a> {
    pub fn new(bench: Bench<'a>, experiment: &'a Experiment) -> Self {
        Self {
            bench,
            experiment,
            varier: Varier::new(&experiment.seeds),
            started: Instant::now(),
            open: (0..experiment.goals.len()).collect(),
            deadly: Gains::new(),
            required: Vec::new(),
            found: Vec::new(),
            panics: BTreeMap::new(),
            pool: Vec::new(),
            novelty: BTreeMap::new(),
            unstable: BTreeSet::new(),
            last_progress: 0,
        }
    }

    pub fn start_from(&mut self, inputs: Vec<Input>, failures: &[Failure]) {
        for failure in failures.iter().filter(|failure| failure.cause == Cause::FunctionPanicked) {
            let Some(case) =
                self.experiment.cases.iter().position(|rule| failure.statement < rule.end)
            else {
                continue;
            };
            let mut input = inputs[case].clone();
            input.off.remove(&failure.statement);
            let place = self.run(&input).place;
            self.panics.entry(place).or_insert(input);
        }
        let (required, optional): (Vec<_>, Vec<_>) =
            inputs.into_iter().partition(|input| self.experiment.cases[input.case].required);
        for input in required {
            let trial = self.run(&input);
            if trial.failure.is_none() {
                self.find_unstable(&input, &trial, STABILITY_RUNS);
                let gains = self.gains(&input, &trial, &self.open.clone());
                self.open.retain(|goal| !gains.contains(goal));
                self.remember(&input, &trial);
            }
            self.required.push((input, trial));
        }
        optional.into_iter().for_each(|input| self.consider(input));
    }

    pub fn explore(&mut self) {
        let mut swept = 0;
        let mut sweep = Vec::new();
        let written = self.pool.len();
        self.last_progress = self.bench.runs();
        while self.worth_going_on() {
            // Plausible values come first, as they read best: each seed in each hole of each case.
            while sweep.is_empty() && swept < written {
                let Parent { input, holes, .. } = &self.pool[swept];
                sweep = self.varier.sweep(input, holes);
                swept += 1;
            }
            let input = sweep.pop().unwrap_or_else(|| self.offspring());
            self.consider(input);
        }
    }

    fn worth_going_on(&self) -> bool {
        let lines_missed = self.open.iter().any(|goal| self.experiment.goals[*goal].variant == 0);
        let patience = if lines_missed { PATIENCE_FOR_LINES } else { PATIENCE_FOR_MUTANTS };
        let wants_panic = self.experiment.panic_documented && self.panics.is_empty();
        (!self.open.is_empty() || wants_panic)
            && self
                .pool
                .iter()
                .any(|parent| !parent.holes.is_empty() || parent.switchable.len() > 1)
            && self.bench.runs() < MAX_RUNS.min(self.last_progress + patience)
            && self.bench.steps < MAX_STEPS
            && self.bench.deaths_passed < 5 + self.deadly.len()
            && self.started.elapsed() < MAX_TIME
    }

    pub fn out_of_time(&self) -> bool {
        self.started.elapsed() > MAX_TIME * 2
    }

    fn offspring(&mut self) -> Input {
        let (first, second) =
            (self.varier.below(self.pool.len()), self.varier.below(self.pool.len()));
        let rank = |index: &usize| (self.pool[*index].entered, *index);
        let parent = &self.pool[std::cmp::max_by_key(first, second, rank)];
        self.varier.tame = self.bench.deaths_passed > self.deadly.len();
        self.varier.vary(&parent.input, &parent.holes, &parent.switchable)
    }

    pub fn run(&mut self, input: &Input) -> Trial {
        let as_required = self.experiment.cases[input.case].required && input.values.is_empty();
        self.bench.run(input, None, if as_required { STEP_LIMIT * 700 } else { STEP_LIMIT })
    }

    /// The input without its statements that panic, as one of those need not waste the others.
    pub fn salvaged(&mut self, mut input: Input, mut trial: Trial) -> Option<(Input, Trial)> {
        while let Some(failure) = &trial.failure {
            let is_own_check = trial.failed_in_test()
                && self.experiment.cases[input.case].assertions.contains(&failure.statement);
            if failure.cause == Cause::FunctionPanicked && !is_own_check {
                self.panics.entry(trial.place.clone()).or_insert_with(|| input.clone());
            }
            let switchable = trial.statements.last() == Some(&(failure.statement, false));
            if failure.cause == Cause::Died || !switchable || !input.off.insert(failure.statement) {
                return None;
            }
            trial = self.run(&input);
        }
        Some((input, trial))
    }

    fn consider(&mut self, input: Input) {
        let trial = self.run(&input);
        self.remember(&input, &trial);
        let Some((input, trial)) = self.salvaged(input, trial) else { return };
        let open = self.open.clone();
        let mut gains = self.gains(&input, &trial, &open);
        if !gains.is_empty() && self.find_unstable(&input, &trial, STABILITY_RUNS) {
            gains = self.gains(&input, &trial, &open);
        }
        if !gains.is_empty() {
            self.open.retain(|goal| !gains.contains(goal));
            self.last_progress = self.bench.runs();
            self.add_parent(&input, &trial);
            self.found.push(input);
        }
    }

    /// Keeps the input to vary further if it went anywhere new.
    fn remember(&mut self, input: &Input, trial: &Trial) {
        let mut novel = input.values.is_empty() && input.off.is_empty();
        for (site, visits) in &trial.sites {
            let magnitude = 1 << (u8::BITS - visits.leading_zeros()).min(5);
            // A run that ends well is worth more than one that gets as far and then fails.
            let magnitude = if trial.failure.is_none() { magnitude << 8 } else { magnitude };
            let known = self.novelty.entry((input.case, *site)).or_default();
            novel |= *known & magnitude == 0;
            *known |= magnitude;
        }
        if novel && self.pool.iter().all(|parent| parent.input != *input) {
            self.add_parent(input, trial);
        }
    }

    fn add_parent(&mut self, input: &Input, trial: &Trial) {
        let ran =
            trial.statements.iter().filter(|(_, binds)| !binds).map(|(statement, _)| *statement);
        // What a written case has off is off because it fails.
        let written = self.experiment.cases[input.case].written;
        let off = input.off.iter().copied().filter(|_| !written);
        self.pool.push(Parent {
            input: input.clone(),
            holes: trial.holes.clone(),
            switchable: ran.chain(off).collect(),
            entered: trial.reached(self.experiment.entry),
        });
    }

    /// Whether running it again shows a value to be unstable that was not known to be.
    fn find_unstable(&mut self, input: &Input, first: &Trial, runs: usize) -> bool {
        let known = self.unstable.len();
        for _ in 0..runs {
            if !first.seen.iter().any(|seen| self.recordable(seen)) || self.out_of_time() {
                break;
            }
            let again = self.run(input);
            let changed =
                first.seen.iter().filter(|seen| !again.seen.iter().any(|other| same(seen, other)));
            self.unstable.extend(changed.map(|seen| seen.statement));
        }
        self.unstable.len() > known
    }

    pub fn recordable(&self, seen: &Seen) -> bool {
        seen.observation.recordable()
            && !seen.after_ambient
            && !self.unstable.contains(&seen.statement)
    }

    /// Whether a test made from this run would assert on something that the function did.
    pub fn asserts(&self, input: &Input, trial: &Trial) -> bool {
        let rule = &self.experiment.cases[input.case];
        let stated = rule.written && input.values.is_empty();
        let checks = |seen: &Seen| seen.after_entry && (stated || self.recordable(seen));
        trial.failure.is_none()
            && (trial.seen.iter().any(checks) || stated && !rule.assertions.is_empty())
    }

    fn gains(&mut self, input: &Input, trial: &Trial, among: &Gains) -> Gains {
        if !self.asserts(input, trial) {
            return Gains::new();
        }
        among.iter().copied().filter(|goal| self.attains(input, trial, *goal)).collect()
    }

    pub fn attains(&mut self, input: &Input, trial: &Trial, index: usize) -> bool {
        let goal = &self.experiment.goals[index];
        if goal.variant == 0 || !trial.reached(goal.site) {
            return trial.reached(goal.site);
        }
        // Mutants that corrupt memory tend to come in numbers, and each costs a process.
        if self.deadly.contains(&index) || self.deadly.len() > 5 {
            return self.deadly.contains(&index) && !goal.whole_body;
        }
        let deaths = self.bench.deaths_passed;
        let mutated = self.bench.run(input, Some(goal), mutant_step_limit(trial));
        if self.bench.deaths_passed > deaths {
            self.deadly.insert(index);
        }
        let differs = |(before, after): (&Seen, &Seen)| {
            self.recordable(before) && !same(before, after)
                || input.values.is_empty() && before.held && !after.held
        };
        trial.seen.iter().zip(&mutated.seen).any(differs)
            || mutated.failed_in_test()
            || mutated.failure.is_some() && !goal.whole_body
    }

    /// The cases to keep, and those that panic.
    pub fn finish(mut self) -> (Vec<Instance>, Vec<Instance>) {
        let mut kept = Vec::new();
        let mut wanted: Gains = (0..self.experiment.goals.len()).collect();
        for (input, trial) in std::mem::take(&mut self.required) {
            wanted = &wanted - &self.gains(&input, &trial, &wanted);
            kept.push(self.instance(&input, trial));
        }
        let mut chosen = self.cover(&wanted);
        chosen.truncate(MAX_CASES);
        let mut found = Vec::new();
        for (input, gains) in chosen {
            // A shrunk case may do the work of one that comes later.
            let gains = &gains & &wanted;
            if gains.is_empty() {
                continue;
            }
            let input = self.shrink(input, &gains, kept.is_empty() && found.is_empty());
            if let Some((input, trial)) = self.settled(input) {
                wanted = &wanted - &self.gains(&input, &trial, &wanted);
                found.push((input, trial));
            }
        }
        if kept.is_empty() && self.experiment.search {
            found = self.rounded_out(found);
            self.put_checks_before_crashes(&mut found);
        }
        kept.extend(found.into_iter().map(|(input, trial)| self.instance(&input, trial)));
        let mut panics = Vec::new();
        for (place, input) in std::mem::take(&mut self.panics).into_iter().take(MAX_PANICS) {
            let input = self.shrink_panic(input, &place);
            let trial = self.run(&input);
            panics.extend(
                Some(self.instance(&input, trial)).filter(|instance| instance.panic.is_some()),
            );
        }
        (kept, panics)
    }

    /// A whole-body mutant counts only if a check catches it, so no earlier case may die of it.
    fn put_checks_before_crashes(&mut self, cases: &mut [(Input, Trial)]) {
        for (index, goal) in self.experiment.goals.iter().enumerate() {
            if !goal.whole_body || self.deadly.contains(&index) {
                continue;
            }
            let Some(catching) =
                cases.iter().position(|(input, trial)| self.attains(input, trial, index))
            else {
                continue;
            };
            let dying = cases[..catching].iter().position(|(input, trial)| {
                self.bench.run(input, Some(goal), mutant_step_limit(trial)).failure.is_some()
            });
            cases[dying.unwrap_or(catching)..=catching].rotate_right(1);
        }
    }

    /// The input with its run, if that asserts on something which stays the same.
    pub fn settled(&mut self, input: Input) -> Option<(Input, Trial)> {
        let trial = self.run(&input);
        self.find_unstable(&input, &trial, STABILITY_RUNS);
        self.asserts(&input, &trial).then_some((input, trial))
    }

    /// Few of the inputs found that attain all that any does, in the order found, each with its share.
    fn cover(&mut self, wanted: &Gains) -> Vec<(Input, Gains)> {
        let mut found: Vec<(Input, Gains)> = Vec::new();
        for input in std::mem::take(&mut self.found) {
            let trial = self.run(&input);
            let gains = self.gains(&input, &trial, wanted);
            found.push((input, gains));
        }
        // Later finds are stranger, so they go first when others make them needless. The first
        // stays in any event: it is the plain use that a reader looks for.
        for index in (1..found.len()).rev() {
            let elsewhere = |goal: &usize| {
                found
                    .iter()
                    .enumerate()
                    .any(|(other, (_, gains))| other != index && gains.contains(goal))
            };
            if found[index].1.iter().all(elsewhere) {
                found.remove(index);
            }
        }
        found
    }

    fn instance(&self, input: &Input, trial: Trial) -> Instance {
        let used = |(hole, _): &(&usize, &Value)| trial.holes.contains(hole);
        let values: Vec<_> =
            input.values.iter().filter(used).map(|(hole, value)| (*hole, value.clone())).collect();
        let trusted =
            |seen: &Seen| self.recordable(seen) || seen.observation.value.type_name == "()";
        Instance {
            case: input.case,
            as_written: values.is_empty() && trial.seen.iter().all(|seen| seen.held),
            values,
            statements: trial.statements.iter().map(|(statement, _)| *statement).collect(),
            observations: trial
                .seen
                .into_iter()
                .filter(trusted)
                .map(|seen| (seen.statement, seen.observation))
                .collect(),
            panic: trial.failure,
        }
    }
}

fn mutant_step_limit(original: &Trial) -> u64 {
    original.steps * 10 + 5_000
}

pub fn same(first: &Seen, second: &Seen) -> bool {
    let (before, after) = (&first.observation, &second.observation);
    first.statement == second.statement
        && before.wrapper == after.wrapper
        && before.value.readable() == after.value.readable()
}
