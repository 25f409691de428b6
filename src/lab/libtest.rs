//! Runs one test of a test binary, and reads what libtest says of it.

use std::collections::HashSet;
use std::time::Duration;

use anyhow::Result;

use super::Setting;
use super::protocol::{Goal, HUNG_EXIT_CODE, SWITCH_VARIABLE, TRACE_STEPS, TRACE_VARIABLE, Wire};
use crate::catalog::Catalog;
use crate::evidence::Fate;
use crate::exec::{Exit, Ran, TestBinary, TestRun, Trust};
use crate::syntax::on_one_line;

#[derive(Clone)]
pub struct Test<'a> {
    pub binary: &'a TestBinary,
    /// The arguments that select it alone.
    pub filter: Vec<String>,
    pub trust: Trust,
    pub timeout: Duration,
}

/// What a test does when no mutant is on.
pub struct Trace {
    pub sites: HashSet<u32>,
    steps: u64,
    pub elapsed: Duration,
}

impl Test<'_> {
    pub fn run(&self, setting: &Setting, env: &[(&str, String)], outputs: &[&str]) -> Result<Ran> {
        let mut args = self.filter.clone();
        args.extend(self.binary.harness.then(|| "--test-threads=1".into()));
        setting.runner.run(&TestRun {
            binary: self.binary,
            args: &args,
            env,
            outputs,
            timeout: self.timeout,
            trust: self.trust,
        })
    }

    /// An exit code of 0 is not enough: a test that was never run, or that ended the process, gives one too.
    pub fn passed(&self, ran: &Ran) -> bool {
        all_passed(ran, 1) || !self.binary.harness && ran.exit.success() && ran.violation.is_none()
    }

    /// Whatever a mutant makes of it, it runs confined.
    pub fn confined(self) -> Self {
        Self { trust: if self.trust == Trust::User { Trust::Mutated } else { self.trust }, ..self }
    }

    /// Runs it with the switch set to a mutant that changes nothing.
    pub fn trace(&self, setting: &Setting, control: &Goal) -> Result<Result<Trace, Ran>> {
        let ran = self.run(setting, &[switch(control, u64::MAX)], &[TRACE_VARIABLE])?;
        if !self.passed(&ran) {
            return Ok(Err(ran));
        }
        let words = ran.outputs[0].as_chunks().0.iter().map(|word| u32::from_le_bytes(*word));
        let (steps, sites): (HashSet<u32>, HashSet<u32>) =
            words.partition(|word| word & TRACE_STEPS != 0);
        let bits = steps.into_iter().max().map_or(0, |word| word & !TRACE_STEPS);
        Ok(Ok(Trace { sites, steps: 1 << bits.min(50), elapsed: ran.elapsed }))
    }

    /// `steps` and `elapsed` are what it takes with no mutant on.
    fn run_under(
        &self,
        setting: &Setting,
        mutant: &Goal,
        steps: u64,
        elapsed: Duration,
    ) -> Result<Ran> {
        // Steps end nearly every hang. The clock is for those that block, and is slow so that a
        // busy machine fails no test.
        let timed = Self { timeout: elapsed * 10 + Duration::from_secs(3), ..self.clone() };
        timed.run(setting, &[switch(mutant, steps.saturating_mul(8) + 100_000)], &[])
    }

    pub fn fate_of(&self, setting: &Setting, mutant: &Goal, trace: &Trace) -> Result<Fate> {
        let ran = self.run_under(setting, mutant, trace.steps, trace.elapsed)?;
        let unmet_panic =
            ["test did not panic as expected", "panic did not contain expected string"];
        Ok(match ran.exit {
            _ if self.passed(&ran) => Fate::Survived,
            Exit::TimedOut | Exit::Code(HUNG_EXIT_CODE) => Fate::Hung,
            Exit::Signal(_) | Exit::Code(0) => Fate::Crashed,
            _ if unmet_panic.iter().any(|note| ran.output.contains(note)) => Fate::Checked,
            _ if panic_place(&ran.output)
                .is_some_and(|(file, line)| is_product_code(&setting.catalog, file, line)) =>
            {
                Fate::Crashed
            }
            _ => Fate::Checked,
        })
    }
}

/// Whether tests of one binary all pass under a mutant when they share a process.
pub fn all_pass_under(setting: &Setting, mutant: &Goal, tests: &[&(Test, Trace)]) -> Result<bool> {
    let (first, others) = (&tests[0].0, tests[1..].iter().map(|(test, _)| test.filter[0].clone()));
    let together =
        Test { filter: first.filter.iter().cloned().chain(others).collect(), ..first.clone() };
    let (steps, elapsed) = (
        tests.iter().map(|(_, trace)| trace.steps).sum(),
        tests.iter().map(|(_, trace)| trace.elapsed).sum(),
    );
    let ran = together.run_under(setting, mutant, steps, elapsed)?;
    Ok(all_passed(&ran, tests.len()))
}

fn all_passed(ran: &Ran, count: usize) -> bool {
    ran.exit.success()
        && ran.violation.is_none()
        && ran.output.contains(&format!("test result: ok. {count} passed"))
}

fn switch(mutant: &Goal, steps: u64) -> (&'static str, String) {
    (SWITCH_VARIABLE, (mutant.site, (mutant.variant, steps)).encode())
}

/// Whether the test is not in its binary, as when a `cfg` leaves it out.
pub fn ran_nothing(ran: &Ran) -> bool {
    ran.exit.success() && ran.output.contains("running 0 tests")
}

/// The file and line of the first panic.
pub fn panic_place(output: &str) -> Option<(&str, u32)> {
    let (_, rest) = output.split_once(" panicked at ")?;
    // Before Rust 1.73 the message came first, in quotes.
    let rest = rest
        .strip_prefix('\'')
        .and_then(|quoted| quoted.split_once("', "))
        .map_or(rest, |(_, place)| place);
    let mut parts = rest.lines().next()?.trim_end_matches(':').rsplitn(3, ':').skip(1);
    let line = parts.next()?.parse().ok()?;
    Some((parts.next()?, line))
}

/// Whether a line is the crate's own code or std's, rather than a test's or a test library's.
fn is_product_code(catalog: &Catalog, path: &str, line: u32) -> bool {
    let path = path.replace('\\', "/");
    match catalog.files.iter().find(|file| file.path == path) {
        Some(file) => !file.test_code.iter().any(|range| {
            range.start < file.line_start(line + 1) && file.line_start(line) < range.end
        }),
        None => path.starts_with("/rustc/") || path.contains("library/"),
    }
}

/// Why a test did not pass, in a few words.
pub fn failure(ran: &Ran) -> String {
    if let Some(violation) = &ran.violation {
        return format!("the test was refused: it {violation}");
    }
    let after_panic = ran.output.split_once(" panicked at ").map(|(_, rest)| {
        rest.lines()
            .skip(1)
            .take_while(|line| !line.is_empty() && !line.starts_with("note: run with"))
            .collect::<Vec<_>>()
            .join(" ")
    });
    let note = || {
        ran.output
            .lines()
            .find_map(|line| line.strip_prefix("note: ").or(line.strip_prefix("Error: ")))
            // libtest adds where the test is, which is a place in the scratch copy.
            .map(|note| note.split_inclusive("panic as expected").next().unwrap_or(note).into())
    };
    let message = match ran.exit {
        Exit::TimedOut => "it does not end".into(),
        Exit::Signal(signal) => format!(
            "it was killed by signal {signal}: {}",
            ran.output.lines().last().unwrap_or_default()
        ),
        Exit::Code(code) => after_panic
            .or_else(note)
            .unwrap_or_else(|| format!("its process ended with code {code} before it passed")),
    };
    on_one_line(&message).chars().take(400).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_place_of_a_panic_is_read_from_old_and_new_output() {
        let new = "thread 'a' (12) panicked at C:\\my crate\\lib.rs:7:9:\nboom: 1:2";
        assert_eq!(panic_place(new), Some(("C:\\my crate\\lib.rs", 7)));
        assert_eq!(
            panic_place("thread 'a' panicked at 'boom', src/lib.rs:3:5\n"),
            Some(("src/lib.rs", 3))
        );
    }
}
