//! The loop as a pure state machine: whose turn it is, what may be spent, and when it is over.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use serde::{Deserialize, Serialize};

use crate::author::{Style, Usage};
use crate::catalog::FunctionIx;
use crate::options::Caps;

/// How often an author may ask only for definitions, for each function, without using an attempt.
const FREE_LOOKUPS: u32 = 2;
/// An author is asked only for calls once this many of its stated tests, and most of them, have failed.
const FAILURES_BEFORE_CALLS_ONLY: u32 = 3;

pub struct Plan {
    caps: Caps,
    /// One for each author, in the order in which they are asked.
    lanes: Vec<Lane>,
    tasks: BTreeMap<FunctionIx, Task>,
    spent: Usage,
    /// The worst that each request in flight could cost.
    reserved: BTreeMap<FunctionIx, Usage>,
    /// A request did not fit beside those in flight, so none starts until one ends.
    crowded: bool,
    closed: bool,
}

struct Lane {
    concurrency: usize,
    in_flight: usize,
    queue: VecDeque<FunctionIx>,
    held: u32,
    failed: u32,
}

struct Task {
    /// The authors that have yet to finish with it, the current one first.
    authors: VecDeque<usize>,
    used: Used,
}

/// What the current author has used up on a function.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Used {
    attempts: u32,
    lookups: u32,
    proposed: BTreeSet<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Turn {
    pub function: FunctionIx,
    pub author: usize,
    /// From 1.
    pub attempt: u32,
    /// How many replies this author has given for the function.
    pub replies: u32,
    pub style: Style,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Admission {
    Now,
    /// The turn comes up again when a request has ended.
    Later,
    /// The flag of the cap that it would pass.
    Never(&'static str),
}

/// What came of a turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    Done,
    Short,
    OnlyLookups,
    /// The turn is to be taken again, through no fault of the author's.
    Void,
    /// This author has nothing more to offer.
    Exhausted(&'static str),
}

/// Why a function leaves the loop without passing.
pub type Reason = Option<String>;

impl Plan {
    /// `concurrency` has an entry for each author.
    pub fn new(caps: Caps, concurrency: &[usize]) -> Self {
        let lane = |concurrency: &usize| Lane {
            concurrency: *concurrency,
            in_flight: 0,
            queue: VecDeque::new(),
            held: 0,
            failed: 0,
        };
        let (tasks, spent, reserved) = Default::default();
        Self {
            caps,
            lanes: concurrency.iter().map(lane).collect(),
            tasks,
            spent,
            reserved,
            crowded: false,
            closed: false,
        }
    }

    pub fn add(&mut self, function: FunctionIx, authors: VecDeque<usize>) {
        authors.front().into_iter().for_each(|first| self.lanes[*first].queue.push_back(function));
        self.tasks.insert(function, Task { authors, used: Used::default() });
    }

    /// Takes up a function that was added where an earlier process left it.
    pub fn resume(&mut self, function: FunctionIx, used: Used) {
        self.tasks.entry(function).and_modify(|task| task.used = used);
    }

    pub fn used(&self, function: FunctionIx) -> &Used {
        &self.tasks[&function].used
    }

    pub fn spent(&self) -> Usage {
        self.spent
    }

    /// No further turn is given out.
    pub fn close(&mut self) {
        self.closed = true;
    }

    pub fn next_turn(&mut self) -> Option<Turn> {
        let open = |(_, lane): &(usize, &mut Lane)| {
            lane.in_flight < lane.concurrency && !lane.queue.is_empty()
        };
        let (author, lane) = self
            .lanes
            .iter_mut()
            .enumerate()
            .find(open)
            .filter(|_| !self.closed && !self.crowded)?;
        let function = lane.queue.pop_front()?;
        let used = &self.tasks[&function].used;
        let weak = lane.failed >= FAILURES_BEFORE_CALLS_ONLY && lane.failed > lane.held;
        let style = if weak { Style::CallsOnly } else { Style::Stated };
        Some(Turn {
            function,
            author,
            attempt: used.attempts + 1,
            replies: used.attempts + used.lookups,
            style,
        })
    }

    /// Whether a request that could cost this much still fits under the caps.
    pub fn exceeded_by(&self, worst: Usage) -> Option<&'static str> {
        let mut total = self.spent;
        self.reserved.values().chain([&worst]).for_each(|usage| total += *usage);
        let caps = [
            ("--max-tokens", total.tokens() > self.caps.tokens),
            ("--max-cost", total.cost > self.caps.cost),
        ];
        caps.into_iter().find(|(_, exceeded)| *exceeded).map(|(flag, _)| flag)
    }

    pub fn is_idle(&self) -> bool {
        self.reserved.is_empty()
    }

    /// Sets aside the worst that the turn's request could cost, so that requests in flight cannot overshoot together.
    pub fn admit(&mut self, turn: Turn, worst: Usage) -> Admission {
        let Some(flag) = self.exceeded_by(worst) else {
            self.lanes[turn.author].in_flight += 1;
            self.reserved.insert(turn.function, worst);
            return Admission::Now;
        };
        self.lanes[turn.author].queue.push_front(turn.function);
        self.crowded = true;
        if self.is_idle() { Admission::Never(flag) } else { Admission::Later }
    }

    pub fn request_ended(&mut self, turn: Turn, usage: Usage) {
        self.lanes[turn.author].in_flight -= 1;
        self.reserved.remove(&turn.function);
        self.spent += usage;
        self.crowded = false;
    }

    /// Whether this author has proposed the same for the function before.
    pub fn is_repeat(&mut self, function: FunctionIx, fingerprint: String) -> bool {
        self.tasks.get_mut(&function).is_some_and(|task| !task.used.proposed.insert(fingerprint))
    }

    pub fn forget_proposals(&mut self, function: FunctionIx) {
        self.tasks.entry(function).and_modify(|task| task.used.proposed.clear());
    }

    /// Notes a test with stated values that was right as it stood, or one that was unusable or withdrawn.
    pub fn note_stated(&mut self, turn: Turn, held: bool) {
        let lane = &mut self.lanes[turn.author];
        *if held { &mut lane.held } else { &mut lane.failed } +=
            u32::from(turn.style == Style::Stated);
    }

    /// Queues the function's next turn, or says that it has none.
    pub fn advance(&mut self, function: FunctionIx, progress: Progress) -> Option<Reason> {
        let task = self.tasks.get_mut(&function)?;
        let mut reason = match progress {
            Progress::Done => return Some(None),
            Progress::Void => None,
            Progress::OnlyLookups if task.used.lookups < FREE_LOOKUPS => {
                task.used.lookups += 1;
                None
            }
            Progress::Exhausted(reason) => Some(reason.to_owned()),
            Progress::Short | Progress::OnlyLookups => {
                task.used.attempts += 1;
                (task.used.attempts >= self.caps.attempts)
                    .then(|| "its attempts are used up".into())
            }
        };
        if reason.is_some() {
            task.authors.pop_front();
            task.used = Used::default();
        }
        match task.authors.front() {
            // A retry goes first, so that functions finish, and are written, as the run goes.
            Some(author) if reason.take().is_none() => {
                self.lanes[*author].queue.push_front(function)
            }
            Some(author) => self.lanes[*author].queue.push_back(function),
            None => return Some(reason.or(Some("its attempts are used up".into()))),
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tokens(count: u64) -> Usage {
        Usage { input_tokens: count, ..Usage::default() }
    }

    fn plan(functions: usize, token_cap: u64, concurrency: &[usize]) -> Plan {
        let mut plan = Plan::new(Caps { tokens: token_cap, ..Caps::DEFAULT }, concurrency);
        (0..functions)
            .for_each(|function| plan.add(FunctionIx(function), (0..concurrency.len()).collect()));
        plan
    }

    #[test]
    fn whatever_happens_it_ends_within_its_attempts_and_under_its_cap() {
        for seed in 0..300 {
            let mut random = fastrand::Rng::with_seed(seed);
            let (functions, cap) = (random.usize(1..30), random.u64(..20_000));
            let mut plan = plan(functions, cap, &[random.usize(1..9), 2]);
            let (mut flying, mut turns, mut settled, mut capped) =
                (Vec::new(), vec![0; functions], 0, false);
            while !capped && settled < functions {
                while let Some(turn) = plan.next_turn() {
                    let worst = random.u64(1..300);
                    match plan.admit(turn, tokens(worst)) {
                        Admission::Now => flying.push((turn, random.u64(..=worst))),
                        Admission::Later => assert!(!flying.is_empty()),
                        Admission::Never(_) => capped = true,
                    }
                }
                if capped {
                    break;
                }
                let (turn, cost) = flying.swap_remove(random.usize(..flying.len()));
                plan.request_ended(turn, tokens(cost));
                turns[turn.function.0] += 1;
                let outcomes = [
                    Progress::Done,
                    Progress::Short,
                    Progress::Short,
                    Progress::OnlyLookups,
                    Progress::Exhausted("repeat"),
                ];
                settled += plan.advance(turn.function, outcomes[random.usize(..5)]).iter().count();
            }
            assert!(plan.spent().tokens() <= cap && flying.is_empty());
            assert!(
                turns.iter().all(|turns| *turns <= 2 * (Caps::DEFAULT.attempts + FREE_LOOKUPS))
            );
        }
    }

    #[test]
    fn the_next_author_gets_what_the_first_left_and_a_void_turn_costs_nothing() {
        let mut plan = plan(1, 0, &[1, 1]);
        let mut seen = Vec::new();
        for progress in
            [Progress::Short, Progress::Void, Progress::Exhausted("repeat"), Progress::Short]
        {
            let turn = plan.next_turn().unwrap();
            seen.push((turn.author, turn.attempt));
            assert_eq!(plan.advance(turn.function, progress), None);
        }
        assert_eq!(seen, [(0, 1), (0, 2), (0, 2), (1, 1)]);
    }

    #[test]
    fn an_author_whose_values_keep_failing_is_asked_only_for_calls() {
        let mut plan = plan(9, 0, &[1]);
        let mut styles = Vec::new();
        for held in [true, false, false, false, true] {
            let turn = plan.next_turn().unwrap();
            styles.push(turn.style == Style::CallsOnly);
            plan.note_stated(turn, held);
        }
        assert_eq!(styles, [false, false, false, false, true]);
    }
}
