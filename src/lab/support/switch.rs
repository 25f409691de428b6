//! The run-time switch that every site of the crate under test calls.

use std::cell::Cell;
use std::fs::{File, OpenOptions};
use std::io::Write;
use std::sync::atomic::{AtomicU8, AtomicU32, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Once, OnceLock};

use crate::protocol::*;

/// The variant that `site` should run: 0 for the original. In a constant it is always 0.
#[cfg(const_switch)]
#[allow(unused_unsafe)]
pub const fn at(site: u32) -> u32 {
    const fn original(_: u32) -> u32 {
        0
    }
    // SAFETY: no constant depends on the two functions agreeing.
    unsafe { core::intrinsics::const_eval_select((site,), original, visit) }
}

#[cfg(not(const_switch))]
pub fn at(site: u32) -> u32 {
    visit(site)
}

/// A mutant's value. `T::default` may call the mutated function, which must not recurse for ever.
pub fn default<T: Default>() -> T {
    let before = MAKING_DEFAULT.with(|flag| flag.replace(true));
    let value = T::default();
    MAKING_DEFAULT.with(|flag| flag.set(before));
    value
}

const UNSET: u8 = 0;
/// One test runs, under a mutant or none.
const TESTING: u8 = 1;
/// Many runs share the process, and their visits are counted.
const DRIVING: u8 = 2;
const PAUSED: u8 = 3;

#[allow(clippy::declare_interior_mutable_const)]
const NO_VISITS: AtomicU8 = AtomicU8::new(0);
#[allow(clippy::declare_interior_mutable_const)]
const NO_SITE: AtomicU32 = AtomicU32::new(0);

static MODE: AtomicU8 = AtomicU8::new(UNSET);
static ACTIVE_SITE: AtomicU32 = AtomicU32::new(u32::MAX);
static ACTIVE_VARIANT: AtomicU32 = AtomicU32::new(0);
static STEPS: AtomicU64 = AtomicU64::new(0);
static STEP_LIMIT: AtomicU64 = AtomicU64::new(u64::MAX);
static VISITS: [AtomicU8; MAX_SITES] = [NO_VISITS; MAX_SITES];
static VISITED: [AtomicU32; 1 << 16] = [NO_SITE; 1 << 16];
static VISITED_COUNT: AtomicUsize = AtomicUsize::new(0);
static TRACE: OnceLock<File> = OnceLock::new();

thread_local! {
    /// The crate under test may be the allocator that reading the environment calls.
    static STARTING: Cell<bool> = const { Cell::new(false) };
    static MAKING_DEFAULT: Cell<bool> = const { Cell::new(false) };
}

/// What a run that is driven unwinds with when it has used its steps.
pub struct OutOfSteps;

fn visit(site: u32) -> u32 {
    let mode = MODE.load(Relaxed);
    if mode == UNSET && !start() {
        return 0;
    }
    // Threads may lose each other's steps, which only delays the end of a hang.
    let steps = STEPS.load(Relaxed) + 1;
    STEPS.store(steps, Relaxed);
    if steps > STEP_LIMIT.load(Relaxed) {
        if mode <= TESTING {
            std::process::exit(HUNG_EXIT_CODE);
        }
        STEPS.store(0, Relaxed);
        std::panic::resume_unwind(Box::new(OutOfSteps));
    }
    if mode == PAUSED {
        return 0;
    }
    if steps.is_power_of_two() {
        trace(TRACE_STEPS | (steps.trailing_zeros() + 1));
    }
    let visits = &VISITS[site as usize % MAX_SITES];
    let before = visits.load(Relaxed);
    visits.store(before.saturating_add(1), Relaxed);
    if before == 0 {
        trace(site);
        if let Some(slot) = VISITED.get(VISITED_COUNT.fetch_add(1, Relaxed)) {
            slot.store(site, Relaxed);
        }
    }
    match ACTIVE_SITE.load(Relaxed) == site && !MAKING_DEFAULT.with(Cell::get) {
        true => ACTIVE_VARIANT.load(Relaxed),
        false => 0,
    }
}

#[cold]
fn start() -> bool {
    static ONCE: Once = Once::new();
    if STARTING.with(|starting| starting.replace(true)) {
        return false;
    }
    ONCE.call_once(|| {
        let switch = std::env::var(SWITCH_VARIABLE).ok().and_then(|text| Wire::decode(&text));
        if let Some((site, (variant, steps))) = switch {
            set(site, variant, steps);
        }
        let open = |path| OpenOptions::new().create(true).append(true).open(path).ok();
        if let Some(file) = std::env::var_os(TRACE_VARIABLE).and_then(open) {
            let _ = TRACE.set(file);
        }
        MODE.store(TESTING, Relaxed);
    });
    true
}

fn trace(word: u32) {
    if let Some(mut file) = TRACE.get() {
        let _ = file.write_all(&word.to_le_bytes());
    }
}

fn set(site: u32, variant: u32, steps: u64) {
    ACTIVE_SITE.store(site, Relaxed);
    ACTIVE_VARIANT.store(variant, Relaxed);
    STEP_LIMIT.store(steps, Relaxed);
}

/// Starts a driven run.
pub fn begin(mutant: Option<&Goal>, step_limit: u64) {
    for (site, _) in visited() {
        VISITS[site as usize % MAX_SITES].store(0, Relaxed);
    }
    VISITED_COUNT.store(0, Relaxed);
    STEPS.store(0, Relaxed);
    let (site, variant) = mutant.map_or((u32::MAX, 0), |goal| (goal.site, goal.variant));
    set(site, variant, step_limit);
    MODE.store(DRIVING, Relaxed);
}

/// The sites of this run, and how often each was visited.
pub fn visited() -> impl Iterator<Item = (u32, u8)> {
    let sites = VISITED.iter().take(VISITED_COUNT.load(Relaxed)).map(|site| site.load(Relaxed));
    sites.map(|site| (site, visits(site)))
}

pub fn visits(site: u32) -> u8 {
    VISITS[site as usize % MAX_SITES].load(Relaxed)
}

pub fn steps() -> u64 {
    STEPS.load(Relaxed)
}

/// Runs code that the final test will not run, so that it earns nothing.
pub fn paused<T>(work: impl FnOnce() -> T) -> T {
    let mode = MODE.swap(PAUSED, Relaxed);
    let result = work();
    MODE.store(mode, Relaxed);
    result
}
