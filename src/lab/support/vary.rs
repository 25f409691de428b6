//! Makes new inputs from old ones, with the crate's own literals as the dictionary.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use crate::holes::Hole;
use crate::protocol::{Kind, Value};
use crate::trial::{Input, state};

const MAX_TEXT: usize = 72;
const MAX_LIST: usize = 48;
const SWEEP_LIMIT: usize = 500;
/// A `usize` is often a capacity or a count, and one run with a larger one can take as long as a thousand others.
const MAX_MADE_UP_SIZE: i128 = 4096;
const SEEDS_BEFORE_EXTREMES: usize = 10;
const COMMON_INTEGERS: [i128; 12] = [0, 1, 2, 3, 5, 10, -1, -5, 100, 255, 1000, 1_000_000];
const COMMON_FLOATS: [f64; 14] = [
    0.0,
    1.0,
    -1.0,
    0.5,
    2.5,
    -2.5,
    100.0,
    0.001,
    1e-7,
    1e10,
    1e20,
    f64::INFINITY,
    f64::NEG_INFINITY,
    f64::NAN,
];
const COMMON_TEXTS: [&str; 10] =
    ["", "a", "ab", "abc", "hello world", "Hello", "1", "42", " ", "é"];
const COMMON_CHARACTERS: &str = "abcxyzAZ0129 .,-+_:/=\n\té日";

pub struct Varier<'a> {
    seeds: &'a [Value],
    /// The seeds that fit each type of hole.
    fitted: BTreeMap<(u8, String, i128), Rc<[Value]>>,
    random: u64,
    /// Keeps numbers small, once a large one has killed a process.
    pub tame: bool,
}

impl Input {
    pub fn set(&mut self, index: usize, value: Value) {
        let hole = state().holes[&index].clone();
        match fit(&hole, value.items) {
            Some(value) if value != hole.written => self.values.insert(index, value),
            Some(_) => self.values.remove(&index),
            None => None,
        };
    }

    pub fn get(&self, index: usize) -> Value {
        self.values.get(&index).cloned().unwrap_or_else(|| state().holes[&index].written.clone())
    }
}

/// `items` as a value of the hole's type, if a portable literal can say it.
pub fn fit(hole: &Hole, mut items: Vec<i128>) -> Option<Value> {
    let Value { kind, type_name, .. } = &hole.written;
    let portable = |item: i128| {
        !type_name.ends_with("size") || i32::try_from(item).is_ok() || item == hole.max
    };
    let valid = |item: &i128| {
        (hole.min..=hole.max).contains(item)
            && portable(*item)
            && (type_name != "char" || char::from_u32(*item as u32).is_some())
    };
    let sequence = matches!(kind, Kind::Text | Kind::List);
    if !items.iter().all(valid) || !sequence && items.len() != 1 {
        return None;
    }
    if type_name == "f32" {
        items = float_value((f64::from_bits(items[0] as u64) as f32).to_string().parse().ok()?);
    }
    Some(Value { kind: *kind, type_name: type_name.clone(), items })
}

/// The largest is not: nothing tries to allocate it.
fn is_costly_size(hole: &Hole, number: i128) -> bool {
    hole.written.type_name == "usize" && number > MAX_MADE_UP_SIZE && number < hole.max
}

pub fn float_value(number: f64) -> Vec<i128> {
    vec![number.to_bits().into()]
}

fn code_points(text: &str) -> Vec<i128> {
    text.chars().map(|c| c as i128).collect()
}

/// The written text with one of its numbers, wherever that occurs, at zero, large, huge or gone.
fn extremes(hole: &Hole) -> Vec<Value> {
    let items = if hole.written.kind == Kind::Text { &hole.written.items[..] } else { &[] };
    let numbers: BTreeSet<&[i128]> =
        items.split(|code| !(48..=57).contains(code)).filter(|it| !it.is_empty()).collect();
    let with = |new: &str| {
        let new = code_points(new);
        numbers.iter().filter_map(move |old| fit(hole, replaced(items, old, &new)))
    };
    ["0", "99", "", "99999999999999999999"].into_iter().flat_map(with).collect()
}

/// `items` with `new` wherever `old` is, for the parts of a text that have to agree.
fn replaced(mut items: &[i128], old: &[i128], new: &[i128]) -> Vec<i128> {
    let mut result = Vec::new();
    while let Some(first) = items.first() {
        let is_old = !old.is_empty() && items.starts_with(old);
        result.extend_from_slice(if is_old { new } else { std::slice::from_ref(first) });
        items = &items[if is_old { old.len() } else { 1 }..];
    }
    result
}

impl<'a> Varier<'a> {
    pub fn new(seeds: &'a [Value]) -> Self {
        Self { seeds, fitted: BTreeMap::new(), random: 0x9E37_79B9_7F4A_7C15, tame: false }
    }

    pub fn below(&mut self, bound: usize) -> usize {
        (self.next() % bound.max(1) as u64) as usize
    }

    fn next(&mut self) -> u64 {
        self.random ^= self.random << 13;
        self.random ^= self.random >> 7;
        self.random ^= self.random << 17;
        self.random.wrapping_mul(0x2545_F491_4F6C_DD1D).rotate_left(32)
    }

    fn pick<'v, T>(&mut self, items: &'v [T]) -> Option<&'v T> {
        items.get(self.below(items.len()))
    }

    /// The plausible values of a hole, the most plausible first.
    pub fn seeds_for(&self, hole: &Hole) -> Vec<Value> {
        let kind = hole.written.kind;
        let bytes = |text: &str| text.bytes().map(i128::from).collect::<Vec<_>>();
        let of_bytes = hole.written.type_name == "u8";
        let own = self.seeds.iter().filter_map(|seed| match (kind, seed.kind) {
            (Kind::Float, Kind::Int) => Some(float_value(seed.items[0] as f64)),
            (Kind::List, Kind::Text) if of_bytes => Some(bytes(&seed.text())),
            (Kind::Int, Kind::Char) if of_bytes => Some(seed.items.clone()),
            (Kind::Text, Kind::Char | Kind::List) => Some(seed.items.clone()),
            (wanted, given) => (wanted == given).then(|| seed.items.clone()),
        });
        let common: Vec<Vec<i128>> = match kind {
            Kind::Bool | Kind::Choice => (hole.min..=hole.max).map(|arm| vec![arm]).collect(),
            Kind::Int => {
                let common = COMMON_INTEGERS.into_iter().filter(|n| !is_costly_size(hole, *n));
                common.chain([hole.max, hole.min]).map(|n| vec![n]).collect()
            }
            Kind::Float => COMMON_FLOATS.into_iter().map(float_value).collect(),
            Kind::Char => COMMON_CHARACTERS.chars().map(|c| vec![c as i128]).collect(),
            Kind::Text => COMMON_TEXTS.into_iter().map(code_points).collect(),
            Kind::List if of_bytes => COMMON_TEXTS.into_iter().map(bytes).collect(),
            Kind::List => vec![vec![], vec![1], vec![1, 2], vec![3, 1, 2], vec![2, 2, 5, 7]],
        };
        let mut values: Vec<Value> = Vec::new();
        for value in own.chain(common).filter_map(|items| fit(hole, items)) {
            if !values.contains(&value) {
                values.push(value);
            }
        }
        values
    }

    fn seed(&mut self, hole: &Hole) -> Vec<i128> {
        let key = (hole.written.kind as u8, hole.written.type_name.clone(), hole.max);
        if !self.fitted.contains_key(&key) {
            self.fitted.insert(key.clone(), self.seeds_for(hole).into());
        }
        let seeds = Rc::clone(&self.fitted[&key]);
        self.pick(&seeds).map_or_else(|| hole.written.items.clone(), |seed| seed.items.clone())
    }

    /// `input` with one hole set to one seed, for each hole and seed. To be taken from the end.
    pub fn sweep(&self, input: &Input, holes: &[usize]) -> Vec<Input> {
        let mut ranked = Vec::new();
        for index in holes {
            let hole = state().holes[index].clone();
            ranked.extend(
                (self.seeds_for(&hole).into_iter().enumerate())
                    .chain((SEEDS_BEFORE_EXTREMES..).zip(extremes(&hole)))
                    .map(|(rank, seed)| (rank, *index, seed)),
            );
        }
        ranked.sort_by_key(|(rank, ..)| *rank);
        ranked.truncate(SWEEP_LIMIT);
        let with = |(_, index, seed)| {
            let mut input = input.clone();
            input.set(index, seed);
            input
        };
        ranked.into_iter().rev().map(with).collect()
    }

    pub fn vary(&mut self, parent: &Input, holes: &[usize], switchable: &[usize]) -> Input {
        let mut input = parent.clone();
        for _ in 0..[1, 1, 1, 2, 2, 3, 5][self.below(7)] {
            match self.pick(holes) {
                Some(index) if self.below(12) > 0 => self.vary_hole(&mut input, *index, holes),
                _ => {
                    let Some(statement) = self.pick(switchable) else { continue };
                    if !input.off.remove(statement) {
                        input.off.insert(*statement);
                    }
                }
            }
        }
        input
    }

    fn vary_hole(&mut self, input: &mut Input, index: usize, holes: &[usize]) {
        let hole = state().holes[&index].clone();
        let old = input.get(index);
        let other =
            self.pick(holes).map(|other| input.get(*other)).filter(|other| other.kind == old.kind);
        let base = match other {
            Some(other) if self.below(5) == 0 => other.items,
            _ => old.items.clone(),
        };
        let items = match old.kind {
            _ if base != old.items && self.below(2) == 0 => base,
            _ if self.below(5) == 0 => self.seed(&hole),
            Kind::Bool | Kind::Choice => self.seed(&hole),
            Kind::Int => vec![self.integer(&hole, base[0])],
            Kind::Float => float_value(self.float(f64::from_bits(base[0] as u64))),
            Kind::Char => vec![self.character()],
            Kind::Text | Kind::List => self.sequence(&hole, base),
        };
        let together = self.below(4) == 0;
        let targets: Vec<usize> = holes
            .iter()
            .copied()
            .filter(|twin| *twin == index || together && input.get(*twin) == old)
            .collect();
        targets
            .into_iter()
            .for_each(|target| input.set(target, Value::new(old.kind, items.clone())));
    }

    fn integer(&mut self, hole: &Hole, old: i128) -> i128 {
        let nudge = self.below(3) as i128 - 1;
        let seed = self
            .pick(self.seeds)
            .filter(|seed| seed.kind == Kind::Int)
            .map_or(old, |seed| seed.items[0]);
        let bits = (i128::BITS - hole.max.leading_zeros()).min(64) as usize;
        let number = match self.below(12) {
            0..=2 => self.below(13) as i128,
            3 => self.below(70) as i128,
            4 | 5 => old.saturating_add(self.below(9) as i128 - 4),
            6 => seed.saturating_add(nudge),
            7 => [old.saturating_neg(), old.saturating_mul(2), old / 2, old.saturating_mul(10)]
                [self.below(4)],
            8 => (1 << self.below(bits + 1)) + nudge,
            9 => {
                10i128.pow(self.below(bits * 3 / 10 + 1) as u32) * (1 + self.below(9) as i128)
                    + nudge
            }
            10 => [hole.max, hole.min, hole.max - 1, -(self.below(100) as i128)][self.below(4)],
            _ => (self.next() >> (63 - self.below(bits))).into(),
        };
        let is_seeded = number.abs_diff(seed) <= 1 && seed != old;
        if self.tame || is_costly_size(hole, number) && !is_seeded { number % 1000 } else { number }
    }

    fn float(&mut self, old: f64) -> f64 {
        let digits = self.next() % 10u64.pow(1 + self.below(17) as u32);
        let spread = [4, 25, 320][self.below(3)];
        let exponent = self.below(2 * spread) as i64 - spread as i64;
        match self.below(8) {
            0 => -old,
            1 => old * 2.0,
            2 => old + 1.0,
            3 => self.below(200) as f64 / 10.0,
            4 => 2f64.powi(exponent as i32 * 3),
            _ => format!("{digits}e{exponent}").parse().unwrap_or(old),
        }
    }

    fn character(&mut self) -> i128 {
        let seed =
            self.pick(self.seeds).filter(|seed| matches!(seed.kind, Kind::Char | Kind::Text));
        match seed.and_then(|seed| self.pick(&seed.items)) {
            Some(code) if self.below(2) == 0 => *code,
            _ if self.below(2) == 0 => 32 + self.below(95) as i128,
            _ => self.pick(&code_points(COMMON_CHARACTERS)).map_or(0, |code| *code),
        }
    }

    fn sequence(&mut self, hole: &Hole, mut items: Vec<i128>) -> Vec<i128> {
        let textual =
            hole.written.kind == Kind::Text || hole.written.type_name == "u8" && self.below(4) > 0;
        let start = self.below(items.len() + 1);
        let end = (start + 1 + self.below(4)).min(items.len());
        let element = match textual {
            true => self.character(),
            false => self.integer(hole, items.get(start).map_or(0, |item| *item)),
        };
        let next = (start + 1).min(items.len());
        // Up to where the same item comes again, which for a delimiter is one field.
        let again = items[next..].iter().position(|item| *item == items[start]);
        let field_end = again.map_or(items.len(), |at| next + at);
        let (range, new) = match self.below(16) {
            0 | 1 => (start..start, vec![element]),
            2 | 3 => (start..next, vec![element]),
            4 => (start..end, Vec::new()),
            5 => (start..items.len(), Vec::new()),
            6 => (start..start, items[start..end].repeat(1 + self.below(8))),
            7 => (start..start, self.seed(hole)),
            8 => (items.len()..items.len(), self.seed(hole)),
            9 => (start..end, items[start..end].iter().rev().copied().collect()),
            10 => {
                let donor = self.seed(hole);
                (start..items.len(), donor[self.below(donor.len() + 1)..].to_vec())
            }
            11 => (start..field_end, items[start..field_end].repeat(2 * self.below(2))),
            12 | 13 => {
                let (word, new) = self.replace_word(hole, &items, start);
                (0..items.len(), replaced(&items, &items[word], &new))
            }
            _ => self.replace_word(hole, &items, start),
        };
        items.splice(range, new);
        items.truncate(hole.written.items.len().max(if textual { MAX_TEXT } else { MAX_LIST }));
        items
    }

    /// Swaps the run of digits or letters at `at` for another number or word.
    fn replace_word(
        &mut self,
        hole: &Hole,
        items: &[i128],
        at: usize,
    ) -> (std::ops::Range<usize>, Vec<i128>) {
        let class = |item: &i128| {
            u8::try_from(*item)
                .map_or((false, false), |b| (b.is_ascii_digit(), b.is_ascii_alphabetic()))
        };
        let own = items.get(at).map(class);
        let start =
            at - items[..at].iter().rev().take_while(|item| Some(class(item)) == own).count();
        let end = at + items[at..].iter().take_while(|item| Some(class(item)) == own).count();
        if own != Some((true, false)) {
            return (start..end, self.seed(hole));
        }
        let unsigned = Hole { min: 0, max: u64::MAX.into(), ..hole.clone() };
        let number = self.integer(&unsigned, u64::MAX.into()).saturating_abs();
        let width = if self.below(2) == 0 { end - start } else { 0 };
        (start..end, code_points(&format!("{number:0width$}")))
    }
}
