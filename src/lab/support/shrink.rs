//! Makes an input that the search found read well, without losing what it attains.

use std::collections::BTreeSet;

use crate::holes::Hole;
use crate::protocol::*;
use crate::search::{Gains, Search, same};
use crate::trial::{Input, Trial, state};
use crate::vary::{fit, float_value};

const MAX_TRIES: usize = 1_500;

pub type Holds<'h, 'a> = &'h dyn Fn(&mut Search<'a>, &Input, &Trial) -> bool;

impl<'a> Search<'a> {
    /// The `leading` case of a test shows ordinary use, so it keeps the state that its values show.
    pub fn shrink(&mut self, input: Input, gains: &Gains, leading: bool) -> Input {
        let attains = |search: &mut Self, input: &Input, trial: &Trial| {
            search.asserts(input, trial)
                && gains.iter().all(|goal| search.attains(input, trial, *goal))
        };
        let input = self.simplify_values(input, &attains);
        let before = self.run(&input);
        // Two views that give one text are one check, and a mere yes or no adds little to a value.
        let checks = |search: &Self, trial: &Trial| {
            let values = trial.seen.iter().filter(|seen| search.recordable(seen));
            let values = values.map(|seen| &seen.observation.value);
            let texts = values
                .filter(|value| value.type_name != "bool")
                .filter_map(|value| value.display.as_deref().or(value.readable()));
            texts.collect::<BTreeSet<_>>().len()
        };
        let least_checks = checks(self, &before).min(if leading { 2 } else { 0 });
        let telling = leading.then(|| self.first_to_follow_input(&input, &before)).flatten();
        let input = self.drop_statements(input, &|search, input, trial| {
            let unchanged =
                || trial.seen.iter().all(|seen| before.seen.iter().any(|old| same(old, seen)));
            checks(search, trial) >= least_checks
                && (!leading || unchanged())
                && telling.iter().all(|statement| !input.off.contains(statement))
                && attains(search, input, trial)
        });
        let input = self.simplify_values(input, &attains);
        self.rename_characters(input, &attains)
    }

    pub fn shrink_panic(&mut self, input: Input, place: &str) -> Input {
        let panics = |_: &mut Self, _: &Input, trial: &Trial| {
            trial.place == place
                && trial.failure.as_ref().is_some_and(|f| f.cause == Cause::FunctionPanicked)
        };
        let input = self.drop_statements(input, &panics);
        self.simplify_values(input, &panics)
    }

    fn holds(&mut self, input: &Input, holds: Holds<'_, 'a>) -> bool {
        if self.out_of_time() {
            return false;
        }
        let trial = self.run(input);
        holds(self, input, &trial)
    }

    pub fn drop_statements(&mut self, mut input: Input, holds: Holds<'_, 'a>) -> Input {
        // One statement may be needed only to undo another.
        loop {
            let (statements, before) = (self.run(&input).statements, input.off.len());
            for (statement, _) in statements.into_iter().rev().filter(|(_, binds)| !binds) {
                input.off.insert(statement);
                if !self.holds(&input, holds) {
                    input.off.remove(&statement);
                }
            }
            if input.off.len() == before {
                return input;
            }
        }
    }

    fn simplify_values(&mut self, mut input: Input, holds: Holds<'_, 'a>) -> Input {
        let mut tries = 0;
        loop {
            let before = input.clone();
            for index in before.values.keys() {
                let Some(value) = input.values.get(index).cloned() else { continue };
                let hole = state().holes[index].clone();
                // Equal holes are often equal for a reason, such as a key that is put and then got.
                let twins: Vec<usize> = input
                    .values
                    .iter()
                    .filter(|(_, other)| **other == value)
                    .map(|(twin, _)| *twin)
                    .collect();
                let groups = if twins.len() > 1 { vec![vec![*index], twins] } else { vec![twins] };
                'simpler: for simpler in self.simpler_values(&hole, &value) {
                    for group in &groups {
                        let mut attempt = input.clone();
                        group.iter().for_each(|twin| attempt.set(*twin, simpler.clone()));
                        tries += 1;
                        if tries < MAX_TRIES && self.holds(&attempt, holds) {
                            input = attempt;
                            break 'simpler;
                        }
                    }
                }
            }
            if input == before {
                return input;
            }
        }
    }

    /// Swaps an odd character for an unused letter in every text at once, as they may have to agree on it.
    fn rename_characters(&mut self, mut input: Input, holds: Holds<'_, 'a>) -> Input {
        let texts = |input: &Input| -> Vec<(usize, Value)> {
            input.values.clone().into_iter().filter(|(_, value)| value.kind == Kind::Text).collect()
        };
        let used: BTreeSet<i128> =
            texts(&input).into_iter().flat_map(|(_, text)| text.items).collect();
        let letters = ('a' as i128..='z' as i128).filter(|letter| !used.contains(letter));
        let odd = used.iter().filter(|code| !(32..127).contains(*code));
        for (odd, letter) in odd.zip(letters) {
            let mut attempt = input.clone();
            for (index, mut text) in texts(&input) {
                text.items.iter_mut().filter(|code| *code == odd).for_each(|code| *code = letter);
                attempt.set(index, text);
            }
            if self.holds(&attempt, holds) {
                input = attempt;
            }
        }
        input
    }

    /// What could stand in for `value` and reads better, the best first.
    fn simpler_values(&self, hole: &Hole, value: &Value) -> Vec<Value> {
        let seeds = self.varier.seeds_for(hole);
        let mut values = vec![hole.written.clone()];
        values.extend(seeds.iter().cloned());
        values.extend(nearby(value).into_iter().filter_map(|items| fit(hole, items)));
        // A text that is nearly one of the crate's own reads better than a shorter one that is like nothing.
        let is_text = matches!(value.kind, Kind::Text | Kind::List) && is_textual(value);
        let models = [&hole.written]
            .into_iter()
            .chain(&seeds)
            .filter(|seed| is_text && seed.items.len() > 4);
        let model = models.min_by_key(|seed| distance(&seed.items, &value.items));
        let closer = model.into_iter().flat_map(|model| closer(&value.items, &model.items));
        values.extend(closer.filter_map(|items| fit(hole, items)));
        let as_variation = |value: &Value| {
            model.map_or(u64::MAX, |model| {
                4 + 4 * distance(&model.items, &value.items) + oddness(value) / 8
            })
        };
        let cost = |value: &Value| match value {
            _ if *value == hole.written => 0,
            _ if seeds.contains(value) => 1 + oddness(value) / if is_text { 8 } else { 3 },
            _ => as_variation(value).min(2 + oddness(value)),
        };
        let mut values: Vec<(u64, Value)> =
            values.into_iter().map(|value| (cost(&value), value)).collect();
        let current = cost(value);
        values.retain(|(cost, _)| *cost < current);
        values.sort_by_key(|(cost, _)| *cost);
        values.into_iter().map(|(_, value)| value).collect()
    }
}

fn nearby(value: &Value) -> Vec<Vec<i128>> {
    match value.kind {
        Kind::Int | Kind::Choice => {
            rounder(value.items[0]).into_iter().map(|number| vec![number]).collect()
        }
        Kind::Bool => Vec::new(),
        Kind::Char => "a1A -é".chars().map(|c| vec![c as i128]).collect(),
        Kind::Float => {
            let rounded =
                (0..17).filter_map(|digits| format!("{:.digits$e}", value.float()).parse().ok());
            rounded
                .chain([value.float().abs(), value.float() / 10.0, value.float() * 10.0])
                .map(float_value)
                .collect()
        }
        Kind::Text | Kind::List => shorter_or_plainer(value),
    }
}

fn rounder(number: i128) -> Vec<i128> {
    let mut numbers =
        vec![0, 1, 2, 3, 4, 5, 10, 100, -1, number / 2, number / 10, number.saturating_abs()];
    for power in (1..30)
        .map(|digits| 10i128.pow(digits))
        .take_while(|power| *power <= number.saturating_abs())
    {
        let down = number / power * power;
        numbers.extend([down, down.saturating_add(power * number.signum())]);
    }
    numbers
}

fn shorter_or_plainer(value: &Value) -> Vec<Vec<i128>> {
    let items = &value.items;
    let mut sequences = Vec::new();
    for size in [items.len() / 2, items.len() / 4, 3, 2, 1].into_iter().filter(|size| *size > 0) {
        for start in (0..items.len()).step_by(if size > 3 { size } else { 1 }) {
            sequences.push([&items[..start], &items[(start + size).min(items.len())..]].concat());
        }
    }
    for (index, item) in items.iter().enumerate() {
        let letters = "abc10 ".chars().map(|c| c as i128).collect();
        for plainer in if is_textual(value) { letters } else { rounder(*item) } {
            sequences.push([&items[..index], &[plainer], &items[index + 1..]].concat());
        }
    }
    sequences
}

/// `items` with a start, an end or one item of the model's.
fn closer(items: &[i128], model: &[i128]) -> Vec<Vec<i128>> {
    let mut sequences = Vec::new();
    for at in 0..items.len().min(model.len()) {
        let (own_end, model_end) = (items.len() - at, model.len() - at);
        sequences.extend([
            [&model[..at], &items[at..]].concat(),
            [&items[..at], &model[at..]].concat(),
            [&items[..own_end], &model[model_end..]].concat(),
            [&model[..model_end], &items[own_end..]].concat(),
            [&items[..at], &[model[at]], &items[at + 1..]].concat(),
        ]);
    }
    sequences.sort();
    sequences.dedup();
    sequences
}

/// How many items must be added, removed or replaced to make one sequence of the other.
fn distance(first: &[i128], second: &[i128]) -> u64 {
    let mut row: Vec<u64> = (0..=second.len() as u64).collect();
    for item in first {
        let mut diagonal = row[0];
        row[0] += 1;
        for (at, other) in second.iter().enumerate() {
            let best = (diagonal + u64::from(item != other)).min(row[at].min(row[at + 1]) + 1);
            diagonal = std::mem::replace(&mut row[at + 1], best);
        }
    }
    row[second.len()]
}

fn is_textual(value: &Value) -> bool {
    value.kind != Kind::List || value.type_name == "u8"
}

/// Roughly how much a reader has to take in.
fn oddness(value: &Value) -> u64 {
    let number = |number: &i128| {
        let digits = number.to_string();
        (digits.len() + 2 * digits.trim_end_matches('0').len()) as u64
    };
    let character = |code: &i128| match u8::try_from(*code) {
        Ok(b'a'..=b'c' | b'0' | b'1') => 3,
        Ok(b'a'..=b'z' | b'0'..=b'9' | b' ') => 4,
        Ok(b'!'..=b'~') => 5,
        _ => 8,
    };
    match value.kind {
        Kind::Bool => 1,
        Kind::Choice => value.items[0] as u64,
        Kind::Float => {
            let text = format!("{:e}", value.float());
            let exponent = text.rsplit('e').next().and_then(|digits| digits.parse::<i64>().ok());
            text.len() as u64 * 3 + exponent.unwrap_or(0).unsigned_abs().min(30) / 3
        }
        Kind::Int => number(&value.items[0]),
        _ if is_textual(value) => value.items.iter().map(character).sum(),
        _ => value.items.iter().map(number).sum(),
    }
}
