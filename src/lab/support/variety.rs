//! Adds the plain cases that a reader expects, though they attain nothing: the other answer of a
//! predicate, the error beside the success, a second value beside a lone one.

use crate::protocol::*;
use crate::search::{Search, same};
use crate::trial::{Input, Seen, Trial};

const MAX_TRIED: usize = 120;
/// A test with more cases needs no padding, but may still lack a kind of outcome.
const FEW_CASES: usize = 2;
const MAX_STATEMENTS: usize = 6;

impl Search<'_> {
    /// `kept` with the additions, and with ordinary use before what fails.
    pub fn rounded_out(&mut self, mut kept: Vec<(Input, Trial)>) -> Vec<(Input, Trial)> {
        let Some((leading, trial)) = kept.first() else { return kept };
        let mut tried = Vec::new();
        if trial.statements.len() <= MAX_STATEMENTS {
            for input in self.varier.sweep(leading, &trial.holes).into_iter().rev().take(MAX_TRIED)
            {
                let trial = self.run(&input);
                tried.extend(self.asserts(&input, &trial).then_some((input, trial)));
            }
        }
        for wants_any_value in [false, true] {
            for (input, trial) in &tried {
                let Some(new) = self.result(trial) else { continue };
                let mut known = kept.iter().filter_map(|(_, trial)| self.result(trial));
                let is_wanted = match wants_any_value {
                    false => known.all(|old| outcome(old) != outcome(new)),
                    true => kept.len() < FEW_CASES && known.all(|old| !same(old, new)),
                };
                if is_wanted {
                    let statement = new.statement;
                    kept.extend(self.settled(self.narrowed(input, trial, statement)));
                }
            }
        }
        kept.sort_by_key(|(_, trial)| {
            self.result(trial).map(|seen| seen.observation.wrapper == Wrapper::Err)
        });
        kept
    }

    /// The first value that a test would assert on.
    fn result<'t>(&self, trial: &'t Trial) -> Option<&'t Seen> {
        trial.seen.iter().find(|seen| seen.after_entry && self.recordable(seen))
    }

    /// The input without what follows a statement.
    fn narrowed(&self, input: &Input, trial: &Trial, last: usize) -> Input {
        let mut input = input.clone();
        input.off.extend(trial.statements.iter().map(|it| it.0).filter(|it| *it > last));
        input
    }
}

/// The kind of a result: its variant, and which way a test or a comparison went.
fn outcome(seen: &Seen) -> (Wrapper, Option<&str>) {
    let Observation { wrapper, value, .. } = &seen.observation;
    let is_verdict = value.type_name == "bool" || value.type_name.ends_with("cmp::Ordering");
    (*wrapper, value.debug.as_deref().filter(|_| is_verdict))
}
