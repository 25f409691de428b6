//! Runs a whole test binary as `cargo test` would, and finds the new tests that turn it red.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::Result;

use crate::exec::{TestBinary, TestRun, Trust};
use crate::lab::{Setting, bisect};

const TIMEOUT: Duration = Duration::from_secs(1800);
/// A test that pollutes another shows in every second order. Each order costs a run of the suite.
const SHUFFLES: u32 = 8;
const TIME_FOR_SHUFFLES: Duration = Duration::from_secs(3);
/// Libtest shuffles each set of tests differently, so no order can be replayed with one test
/// fewer. A set counts as green only after this many.
const SHUFFLES_TO_ACQUIT: u32 = 16;
/// The victim, when the binary dies without naming one.
const WHOLE_PROCESS: &str = "the test process";

pub struct Suite<'a> {
    pub setting: &'a Setting<'a>,
    pub binary: &'a TestBinary,
    /// The tests that are red without any new one.
    pub red: &'a mut BTreeSet<String>,
}

impl Suite<'_> {
    /// Those of the `new` tests that must go for the suite to be green, each with the test that failed.
    /// The binary also holds the tests that are `gone` already, which must not run.
    pub fn culprits(
        &mut self,
        mut new: Vec<String>,
        mut gone: Vec<String>,
    ) -> Result<Vec<(String, String)>> {
        let started = std::time::Instant::now();
        let mut culprits: Vec<(String, String)> = Vec::new();
        for order in 0..=SHUFFLES {
            if started.elapsed() > TIME_FOR_SHUFFLES && order > 0 && culprits.is_empty() {
                break;
            }
            while !new.is_empty() {
                let Some(victim) = self.failures(order, &self.all_but(&gone))?.pop_first() else {
                    break;
                };
                // With the victim first, the shortest red prefix ends in its polluter, or in itself.
                new.sort_by_key(|name| *name != victim);
                // A polluter seldom needs the rest of the suite, which may be slow.
                let few = |count: usize| [std::slice::from_ref(&victim), &new[..count]].concat();
                let most = |count: usize| self.all_but(&[&gone, &new[count..]].concat());
                let is_among_few = victim != WHOLE_PROCESS
                    && !self.failures_in_any_order(&few(new.len()))?.is_empty();
                let with_first = |count: usize| {
                    self.failures_in_any_order(&if is_among_few { few(count) } else { most(count) })
                };
                let already = if new[0] == victim { BTreeSet::new() } else { with_first(0)? };
                if already.contains(WHOLE_PROCESS) {
                    // It dies whatever is left out, so it can say nothing about the new tests.
                    return Ok(culprits);
                }
                if !already.is_empty() {
                    self.red.extend(already);
                    continue;
                }
                // What is left is a test that fails now and then, or beside a handwritten one.
                let suspects = if !is_among_few && new[0] == victim { 1 } else { new.len() };
                let culprit =
                    bisect::culprit(suspects, |count| Ok(!with_first(count)?.is_empty()))?;
                gone.push(new[culprit].clone());
                culprits.push((new.remove(culprit), victim));
            }
        }
        Ok(culprits)
    }

    fn all_but(&self, left_out: &[String]) -> Vec<String> {
        self.red.iter().chain(left_out).map(|name| format!("--skip={name}")).collect()
    }

    fn failures_in_any_order(&self, filter: &[String]) -> Result<BTreeSet<String>> {
        let mut each = (0..=SHUFFLES_TO_ACQUIT).map(|order| self.failures(order, filter));
        each.find(|failed| !failed.as_ref().is_ok_and(BTreeSet::is_empty))
            .unwrap_or(Ok(BTreeSet::new()))
    }

    /// Order 0 is cargo's own, on all cores. The others are shuffled, on one thread.
    fn failures(&self, order: u32, filter: &[String]) -> Result<BTreeSet<String>> {
        let mut args = [filter, &["--exact".into()]].concat();
        let mut env = Vec::new();
        if order > 0 {
            args.extend([
                "--test-threads=1".into(),
                "-Zunstable-options".into(),
                format!("--shuffle-seed={order}"),
            ]);
            env.push(("RUSTC_BOOTSTRAP", "1".to_owned()));
        }
        let run = TestRun {
            binary: self.binary,
            args: &args,
            env: &env,
            outputs: &[],
            timeout: TIMEOUT,
            trust: Trust::User,
        };
        let ran = self.setting.runner.run(&run)?;
        if ran.exit.success() && ran.output.contains("test result: ok.") {
            return Ok(BTreeSet::new());
        }
        let listed = ran.output.rsplit_once("\nfailures:\n").map_or("", |(_, names)| names);
        let names: BTreeSet<String> =
            listed.lines().map_while(|line| line.strip_prefix("    ")).map(Into::into).collect();
        Ok(if names.is_empty() { [WHOLE_PROCESS.into()].into() } else { names })
    }
}
