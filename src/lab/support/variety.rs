//! Adds the plain cases that a reader expects, though they attain nothing: the other answer of a
//! predicate, the error beside the success, a second value beside a lone one.

use crate::protocol::*;
use crate::search::{Search, same};
use crate::trial::{Input, Seen, Trial, state};

const MAX_TRIED: usize = 120;
const NEIGHBOURS_COMPARED: usize = 16;
/// A longer case is not worth repeating for another kind of outcome, or for just another value.
const MAX_STATEMENTS: usize = 6;
const MAX_STATEMENTS_FOR_VALUE: usize = 2;

impl Search<'_> {
    /// `kept` with the additions, and with ordinary use before what fails.
    pub fn rounded_out(&mut self, mut kept: Vec<(Input, Trial)>) -> Vec<(Input, Trial)> {
        if let Some((leading, _)) = kept.first().filter(|(_, trial)| self.shows_nothing(trial)) {
            let is_needed =
                kept.iter().all(|(_, trial)| self.shows_nothing(trial) || self.fails(trial));
            let leading = Input { off: Default::default(), ..leading.clone() };
            kept.splice(..0, is_needed.then(|| self.fuller(leading)).flatten());
        }
        let Some((leading, trial)) = kept.first() else { return kept };
        let mut tried = Vec::new();
        if trial.statements.len() <= MAX_STATEMENTS {
            for input in self.neighbours(leading, trial).take(MAX_TRIED) {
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
                    true => {
                        kept.len() == 1
                            && trial.statements.len() <= MAX_STATEMENTS_FOR_VALUE
                            && known.all(|old| !same(old, new))
                    }
                };
                if is_wanted {
                    let statement = new.statement;
                    kept.extend(self.settled(self.narrowed(input, trial, statement)));
                }
            }
        }
        kept.sort_by_key(|(_, trial)| (self.fails(trial), self.shows_nothing(trial)));
        kept
    }

    /// A case near this one whose result is more than zero or empty. Two operands may each need a change.
    fn fuller(&mut self, start: Input) -> Option<(Input, Trial)> {
        let mut best = (start, 0);
        for _ in 0..3 {
            let whole = Input { off: Default::default(), ..best.0.clone() };
            let trial = self.run(&whole);
            let (_, trial) = self.salvaged(whole.clone(), trial)?;
            for input in self.neighbours(&whole, &trial).take(MAX_TRIED / 2) {
                let trial = self.run(&input);
                let Some((input, trial)) = self.salvaged(input, trial) else { continue };
                let tells = |search: &mut Self, input: &Input, trial: &Trial| {
                    search.asserts(input, trial)
                        && !search.shows_nothing(trial)
                        && !search.fails(trial)
                };
                if tells(self, &input, &trial) {
                    let input = self.drop_statements(input, &tells);
                    return self.settled(input);
                }
                if trial.statements.len() > best.1 {
                    best = (input, trial.statements.len());
                }
            }
        }
        None
    }

    fn fails(&self, trial: &Trial) -> bool {
        self.result(trial).is_some_and(|seen| seen.observation.wrapper == Wrapper::Err)
    }

    /// Whether each value that a test would assert on is zero, empty or absent.
    fn shows_nothing(&self, trial: &Trial) -> bool {
        let mut seen = trial.seen.iter().filter(|seen| seen.after_entry && self.recordable(seen));
        seen.all(|Seen { observation: Observation { wrapper, value, .. }, .. }| {
            let Some(text) = value.display.as_deref().or(value.readable()) else {
                return *wrapper == Wrapper::None;
            };
            // A zero may have a unit.
            let letters = if text.contains('0') { 2 } else { 0 };
            text != "()"
                && !text.contains(|c| matches!(c, '1'..='9'))
                && text.matches(char::is_alphabetic).count() <= letters
        })
    }

    /// The first check whose value changes with the input, which says more than one that never does.
    pub fn first_to_follow_input(&mut self, input: &Input, trial: &Trial) -> Option<usize> {
        let others: Vec<Trial> = self
            .neighbours(input, trial)
            .take(NEIGHBOURS_COMPARED)
            .map(|input| self.run(&input))
            .collect();
        let follows = |seen: &&Seen| {
            let mut again = others.iter().flat_map(|other| &other.seen);
            seen.after_entry
                && self.recordable(seen)
                && again.any(|other| other.statement == seen.statement && !same(other, seen))
        };
        trial.seen.iter().find(follows).map(|seen| seen.statement)
    }

    /// Plausible inputs that differ from this one in one hole.
    fn neighbours(&self, input: &Input, trial: &Trial) -> impl Iterator<Item = Input> {
        let sweep = self.varier.sweep(input, &trial.holes).into_iter().rev();
        nudged(input, &trial.holes).into_iter().chain(sweep).filter(is_modest)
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

/// The input with one number a little greater, for each number.
fn nudged(input: &Input, holes: &[usize]) -> Vec<Input> {
    let nudge = |index: &usize| {
        let number = Some(input.get(*index)).filter(|value| value.kind == Kind::Int)?.items[0];
        let mut input = input.clone();
        input.set(*index, Value::new(Kind::Int, vec![number.checked_add(3)?]));
        Some(input)
    };
    holes.iter().filter_map(nudge).collect()
}

/// Whether no text in it is much longer than the one that it stands in for.
fn is_modest(input: &Input) -> bool {
    let state = state();
    input
        .values
        .iter()
        .all(|(index, value)| value.items.len() <= state.holes[index].written.items.len() + 10)
}

/// The kind of a result: its variant, and which way a test or a comparison went.
fn outcome(seen: &Seen) -> (Wrapper, Option<&str>) {
    let Observation { wrapper, value, .. } = &seen.observation;
    let is_verdict = value.type_name == "bool" || value.type_name.ends_with("cmp::Ordering");
    (*wrapper, value.debug.as_deref().filter(|_| is_verdict))
}
