//! Runs a whole test binary as `cargo test` would, and finds the new tests that turn it red.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::Result;

use super::Setting;
use crate::exec::{TestBinary, TestRun, Trust};

const TIMEOUT: Duration = Duration::from_secs(1800);
/// A test that pollutes another shows in every second order. Each order costs a run of the suite.
const SHUFFLES: u32 = 8;
const TIME_FOR_SHUFFLES: Duration = Duration::from_secs(1);

pub struct Suite<'a> {
    pub setting: &'a Setting<'a>,
    pub binary: &'a TestBinary,
    /// The tests that are red without any new one.
    pub red: &'a mut BTreeSet<String>,
}

impl Suite<'_> {
    /// Those of the `new` tests that must go for the suite to be green, each with the test that failed.
    pub fn culprits(&mut self, mut new: Vec<String>) -> Result<Vec<(String, String)>> {
        let started = std::time::Instant::now();
        let mut culprits: Vec<(String, String)> = Vec::new();
        for order in 0..=SHUFFLES {
            if started.elapsed() > TIME_FOR_SHUFFLES && order > 0 && culprits.is_empty() {
                break;
            }
            let failures = |suite: &Self, culprits: &[(String, String)], left_out: &[String]| {
                suite.failures(order, culprits.iter().map(|(name, _)| name).chain(left_out))
            };
            while let Some(victim) = failures(self, &culprits, &[])?.pop_first() {
                let already = failures(self, &culprits, &new)?;
                if !already.is_empty() {
                    let known = self.red.len();
                    self.red.extend(already);
                    if self.red.len() == known {
                        // It dies whatever is left out, so it can say nothing about the new tests.
                        return Ok(culprits);
                    }
                    continue;
                }
                if new.is_empty() {
                    break;
                }
                // With the victim first, the shortest red prefix ends in its polluter, or in itself.
                new.sort_by_key(|name| *name != victim);
                let (mut green, mut red) = (0, new.len());
                while red - green > 1 {
                    let middle = (green + red) / 2;
                    if failures(self, &culprits, &new[middle..])?.is_empty() {
                        green = middle
                    } else {
                        red = middle
                    }
                }
                culprits.push((new.remove(green), victim));
            }
        }
        Ok(culprits)
    }

    /// Order 0 is cargo's own, on all cores. The others are shuffled, on one thread.
    fn failures<'n>(
        &'n self,
        order: u32,
        left_out: impl Iterator<Item = &'n String>,
    ) -> Result<BTreeSet<String>> {
        let skips = self.red.iter().chain(left_out).map(|name| format!("--skip={name}"));
        let mut args: Vec<String> = skips.chain(["--exact".into()]).collect();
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
        Ok(if names.is_empty() { ["the test process".into()].into() } else { names })
    }
}
