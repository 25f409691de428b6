//! One run of one case of a candidate, in this process.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{Seek, SeekFrom, Write};
use std::panic;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use crate::holes::Hole;
use crate::protocol::*;
use crate::switch;

/// A case, the holes that differ from what was written, and the statements to leave out.
#[derive(Clone, Default, PartialEq)]
pub struct Input {
    pub case: usize,
    pub values: BTreeMap<usize, Value>,
    /// Leaving out a `let` ends the case there.
    pub off: BTreeSet<usize>,
}

#[derive(Default)]
pub struct Trial {
    /// Each statement that began, and whether it is a `let`.
    pub statements: Vec<(usize, bool)>,
    pub seen: Vec<Seen>,
    pub failure: Option<Failure>,
    /// Where it panicked.
    pub place: String,
    pub sites: Vec<(u32, u8)>,
    pub steps: u64,
    pub holes: Vec<usize>,
}

pub struct Seen {
    pub statement: usize,
    pub observation: Observation,
    /// Whether the stated value, if any, is right.
    pub held: bool,
    /// Whether the function under test had run by then.
    pub after_entry: bool,
    /// Whether code that reads the clock, the environment or the like had.
    pub after_ambient: bool,
}

/// What the calls in a candidate's body read and write.
pub struct State {
    pub input: Input,
    pub holes: BTreeMap<usize, Hole>,
    pub read: Vec<usize>,
    trial: Option<Trial>,
    entry: u32,
    entries_before_statement: u8,
    ambient: Vec<u32>,
    position: Option<File>,
}

static STATE: Mutex<State> = Mutex::new(State {
    input: Input { case: usize::MAX, values: BTreeMap::new(), off: BTreeSet::new() },
    holes: BTreeMap::new(),
    read: Vec::new(),
    trial: None,
    entry: 0,
    entries_before_statement: 0,
    ambient: Vec::new(),
    position: None,
});
static RUN: AtomicU64 = AtomicU64::new(0);
/// How many ticks of the watchdog a run may take.
static PATIENCE: AtomicU64 = AtomicU64::new(WRITTEN_PATIENCE);
const TICK: Duration = Duration::from_millis(100);
const WRITTEN_PATIENCE: u64 = 50;
const VARIED_PATIENCE: u64 = 10;

pub fn state() -> MutexGuard<'static, State> {
    STATE.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
}

/// Whether this case is the one to run.
pub fn case(index: usize) -> bool {
    state().input.case == index
}

/// Whether this statement should run.
pub fn step(statement: usize, binds: bool) -> bool {
    let mut state = state();
    if state.input.off.contains(&statement) {
        return false;
    }
    state.entries_before_statement = switch::visits(state.entry);
    if PATIENCE.load(Relaxed) == WRITTEN_PATIENCE {
        state.write_position(statement);
    }
    state.trial.iter_mut().for_each(|trial| trial.statements.push((statement, binds)));
    true
}

impl State {
    pub fn observe(&mut self, statement: usize, observation: Observation, held: bool) {
        let after_entry = switch::visits(self.entry) > 0;
        let after_ambient = self.ambient.iter().any(|site| switch::visits(*site) > 0);
        if let Some(trial) = &mut self.trial {
            trial.seen.push(Seen { statement, observation, held, after_entry, after_ambient });
        }
    }

    fn write_position(&mut self, statement: usize) {
        if let Some(file) = &mut self.position {
            let text = Position { run: RUN.load(Relaxed), statement }.encode();
            let _ = file.seek(SeekFrom::Start(0)).and_then(|_| file.write_all(text.as_bytes()));
        }
    }

    fn fail(&mut self, cause: Cause, message: String, place: String) {
        if let Some(trial) = self.trial.as_mut().filter(|trial| trial.failure.is_none()) {
            let statement = trial.statements.last().map_or(0, |(statement, _)| *statement);
            trial.failure = Some(Failure { statement, cause, message });
            trial.place = place;
        }
    }
}

/// Runs a candidate's body again and again.
pub struct Bench<'a> {
    body: fn(),
    deaths: &'a [Position],
    pub steps: u64,
    /// How many runs were skipped because they killed an earlier process.
    pub deaths_passed: usize,
}

impl<'a> Bench<'a> {
    pub fn new(body: fn(), experiment: &'a Experiment) -> Self {
        let mut state = state();
        state.entry = experiment.entry;
        state.ambient = experiment.ambient.clone();
        state.position =
            std::env::var_os(POSITION_VARIABLE).and_then(|path| File::create(path).ok());
        panic::set_hook(Box::new(|info| {
            let text = info.payload().downcast_ref::<&str>().copied();
            let text = text.or(info.payload().downcast_ref::<String>().map(String::as_str));
            note_panic(text.unwrap_or_default(), info.location());
        }));
        std::thread::spawn(watch);
        Self { body, deaths: &experiment.deaths, steps: 0, deaths_passed: 0 }
    }

    /// From now on the runs are not as an author wrote them, and get less time.
    pub fn start_varying(&self) {
        PATIENCE.store(VARIED_PATIENCE, Relaxed);
    }

    pub fn runs(&self) -> u64 {
        RUN.load(Relaxed)
    }

    pub fn run(&mut self, input: &Input, mutant: Option<&Goal>, step_limit: u64) -> Trial {
        let run = RUN.fetch_add(1, Relaxed) + 1;
        if let Some(death) = self.deaths.iter().find(|death| death.run == run) {
            self.deaths_passed += 1;
            let message = "it hung, or killed the process".into();
            let failure = Failure { statement: death.statement, cause: Cause::Died, message };
            return Trial { failure: Some(failure), ..Trial::default() };
        }
        {
            let mut state = state();
            state.input.clone_from(input);
            state.trial = Some(Trial::default());
            state.write_position(0);
        }
        switch::begin(mutant, step_limit);
        let ended = panic::catch_unwind(self.body);
        let mut state = state();
        let mut steps = switch::steps();
        match ended {
            // The crate may have caught a panic of its own.
            Ok(()) => state.trial.iter_mut().for_each(|trial| trial.failure = None),
            Err(_) if state.trial.as_ref().is_some_and(|trial| trial.failure.is_some()) => {}
            Err(_) => {
                steps = step_limit;
                state.fail(Cause::Died, "it does not end".into(), String::new());
            }
        }
        self.steps += steps;
        let holes = std::mem::take(&mut state.read);
        let trial = state.trial.take().unwrap_or_default();
        Trial { sites: switch::visited().collect(), steps, holes, ..trial }
    }
}

impl Trial {
    /// Whether it was the test's own code that panicked.
    pub fn failed_in_test(&self) -> bool {
        self.place.contains(TRIAL_FOLDER)
    }

    pub fn reached(&self, site: u32) -> bool {
        self.sites.iter().any(|(visited, _)| *visited == site)
    }
}

fn note_panic(message: &str, location: Option<&panic::Location>) {
    let place = location.map(ToString::to_string).unwrap_or_default();
    let mut state = state();
    let entries = switch::visits(state.entry);
    let entered = entries > state.entries_before_statement || entries == u8::MAX;
    let in_test = place.contains(TRIAL_FOLDER);
    // A `#[track_caller]` function's panics are placed in the test too.
    let is_own = in_test && (message.starts_with("called `") || message.ends_with("with overflow"));
    let cause = if entered && !is_own { Cause::FunctionPanicked } else { Cause::Panicked };
    state.fail(cause, message.chars().take(300).collect(), place);
}

/// Ends the process when a run blocks, or spins in code that counts no steps.
fn watch() {
    let (mut watched, mut ticks) = (0, 0);
    loop {
        std::thread::sleep(TICK);
        let run = RUN.load(Relaxed);
        ticks = if run == watched { ticks + 1 } else { 0 };
        watched = run;
        if ticks >= PATIENCE.load(Relaxed) {
            std::process::exit(HUNG_EXIT_CODE);
        }
    }
}
