//! The entry point of an experiment: runs the cases as written, searches, and reports.

use std::time::{Duration, Instant};

use crate::protocol::*;
use crate::search::{STABILITY_RUNS, Search, same};
use crate::trial::{Bench, Input, Trial};

const WRITTEN_STEP_LIMIT: u64 = 200_000_000;
/// Only a case that sleeps or blocks runs out of this.
const TIME_FOR_REPEATS: Duration = Duration::from_secs(2);

pub fn drive(body: fn()) {
    let experiment =
        std::env::var(EXPERIMENT_VARIABLE).ok().and_then(|text| Experiment::decode(&text));
    let (Some(experiment), Some(path)) = (experiment, std::env::var_os(RESULTS_VARIABLE)) else {
        return;
    };
    let mut bench = Bench::new(body, &experiment);
    let mut failures = Vec::new();
    let inputs: Vec<Input> = (experiment.cases.iter().enumerate())
        .map(|(case, rule)| run_as_written(&mut bench, case, rule, &mut failures))
        .collect();
    let contradicted = failures.iter().any(|failure| failure.cause == Cause::Contradicted);
    bench.start_varying();
    let mut search = Search::new(bench, &experiment);
    search.start_from(inputs, &failures);
    // Whatever it recorded next to a contradicted value could be the bug.
    if experiment.search && !contradicted {
        search.explore();
    }
    let (kept, panics) = search.finish();
    std::fs::write(path, Results { failures, kept, panics }.encode())
        .expect("the results are written");
}

/// Leaves out each statement of the case that fails, until the rest runs.
fn run_as_written(
    bench: &mut Bench,
    case: usize,
    rule: &CaseRule,
    failures: &mut Vec<Failure>,
) -> Input {
    let mut input = Input { case, ..Input::default() };
    if !rule.written {
        return input;
    }
    loop {
        let mut trial = bench.run(&input, None, WRITTEN_STEP_LIMIT);
        let (in_test, as_run) = (trial.failed_in_test(), input.clone());
        let Some(mut failure) = trial.failure.take() else {
            for seen in trial.seen.iter().filter(|seen| !seen.held) {
                input.off.insert(seen.statement);
                let recurs = |again: &Trial| again.seen.iter().any(|other| same(seen, other));
                let message = describe(&seen.observation);
                failures.push(contradiction(bench, &as_run, seen.statement, message, recurs));
            }
            return input;
        };
        if in_test && rule.assertions.contains(&failure.statement) {
            let statement = failure.statement;
            let recurs =
                |again: &Trial| again.failure.as_ref().is_some_and(|it| it.statement == statement);
            failure = contradiction(bench, &input, statement, failure.message, recurs);
        }
        let progressed = input.off.insert(failure.statement);
        if rule.stateful {
            input.off.extend(failure.statement..rule.end);
        }
        failures.push(failure);
        if !progressed {
            input.off.extend(0..rule.end);
            return input;
        }
    }
}

/// A value that differs from run to run contradicts nothing, and is no sign of a bug.
fn contradiction(
    bench: &mut Bench,
    input: &Input,
    statement: usize,
    message: String,
    recurs: impl Fn(&Trial) -> bool,
) -> Failure {
    let started = Instant::now();
    let mut runs = (0..STABILITY_RUNS).take_while(|_| started.elapsed() < TIME_FOR_REPEATS);
    if runs.all(|_| recurs(&bench.run(input, None, WRITTEN_STEP_LIMIT))) {
        return Failure { statement, cause: Cause::Contradicted, message };
    }
    Failure { statement, cause: Cause::Died, message: "its value differs from run to run".into() }
}

fn describe(observation: &Observation) -> String {
    let leaf = &observation.value;
    let text = leaf.debug.as_ref().or(leaf.display.as_ref()).map_or("..", String::as_str);
    match observation.wrapper {
        Wrapper::None => "None".into(),
        Wrapper::Some | Wrapper::Ok | Wrapper::Err => format!("{:?}({text})", observation.wrapper),
        _ => text.into(),
    }
}
