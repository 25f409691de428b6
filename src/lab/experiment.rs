//! Has the support crate run a candidate's cases, observe their values and search for more.

use std::time::Duration;

use anyhow::Result;

use super::libtest::{self, Test};
use super::protocol::*;
use super::{Entry, Lab, Setting};
use crate::candidate::{Candidate, Subject, seed_value};

const TIMEOUT: Duration = Duration::from_secs(90);
const MAX_DEATHS: usize = 14;
/// Keeps the experiment within what one environment variable holds.
const MAX_SEED_ITEMS: usize = 4_000;

impl Lab<'_> {
    pub(super) fn experiment(
        &self,
        entry: &Entry,
        candidate: &Candidate,
        ambient: &[u32],
    ) -> Experiment {
        let (function, known) = (entry.function, &entry.handwritten);
        let survey = self.mutants.survey(function);
        let misses_lines = known.missed_lines().next().is_some();
        let wanted = |(site, line): &(u32, u32)| {
            *site == survey.entry()
                || entry.stands_alone
                || misses_lines && known.lines.get(line) != Some(&true)
        };
        let probes = survey.probes().filter(wanted).map(|(site, _)| Goal {
            site,
            variant: 0,
            whole_body: false,
        });
        let caught = |name: &String| {
            !entry.stands_alone
                && known.mutants.iter().any(|mutant| mutant.name == *name && mutant.caught())
        };
        let mutants = self
            .mutants
            .of(function)
            .filter(|(_, mutant)| !caught(&mutant.name))
            .map(|(goal, _)| goal);
        let mut items = 0;
        let seeds = entry
            .seeds
            .iter()
            .filter_map(|literal| seed_value(literal))
            .filter(|seed| seed.items.len() < 200)
            .take_while(|seed| {
                items += seed.items.len();
                items < MAX_SEED_ITEMS
            });
        Experiment {
            cases: candidate.case_rules(),
            entry: survey.entry(),
            goals: probes.chain(mutants).collect(),
            ambient: ambient.to_vec(),
            seeds: seeds.collect(),
            search: !entry.open_claim,
            panic_documented: Subject { catalog: &self.setting.catalog, index: function }
                .panic_documented(),
            deaths: Vec::new(),
        }
    }
}

/// Starts again past each run that kills the process. The inner error is worded for the author.
pub fn conduct(
    setting: &Setting,
    test: Test,
    mut experiment: Experiment,
) -> Result<Result<Results, String>> {
    let test = Test { timeout: TIMEOUT, ..test };
    loop {
        let ran = test.run(
            setting,
            &[(EXPERIMENT_VARIABLE, experiment.encode())],
            &[RESULTS_VARIABLE, POSITION_VARIABLE],
        )?;
        let [results, position] =
            [0, 1].map(|output| String::from_utf8_lossy(&ran.outputs[output]));
        // What the search made up is not the author's doing, so the cases get another go as written.
        if ran.violation.is_some() && !experiment.goals.is_empty() && experiment.search {
            experiment.search = false;
            experiment.goals.retain(|goal| goal.variant == 0);
            experiment.deaths.clear();
            continue;
        }
        if let Some(results) = Results::decode(&results).filter(|_| ran.violation.is_none()) {
            return Ok(Ok(results));
        }
        let fresh =
            |position: &Position| experiment.deaths.iter().all(|death| death.run != position.run);
        match Position::decode(&position).filter(fresh) {
            Some(position) if ran.violation.is_none() && experiment.deaths.len() < MAX_DEATHS => {
                experiment.deaths.push(position)
            }
            _ => return Ok(Err(libtest::failure(&ran))),
        }
    }
}
