//! The loop: takes the plan's turns to the authors, their replies to the lab, and what it confirms to the files.

mod asking;
mod judging;
mod listening;

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};
use tokio::task::JoinSet;

pub use self::listening::Calls;
use super::authors::{Author, Voice};
use super::files::Files;
use super::worker::{self, Done, Order};
use super::{Job, Works, work};
use crate::author::builtin::Builtin;
use crate::author::{AskError, Briefer, Reply, Usage};
use crate::catalog::{FunctionIx, PARSER_STACK_BYTES};
use crate::exec::{self, Interrupted};
use crate::judge::Status;
use crate::lab::{Confirmer, Entry, Lab, Setting};
use crate::patch::Layout;
use crate::plan::{Plan, Turn};
use crate::report::{Change, Event, Stop};
use crate::store::{Journal, Step};

/// Each wave costs several builds whatever its size, and holds back the writing of its first test.
const WAVE_SIZE: usize = 250;
/// A wave that has begun is finished, so under `--max-time` they are short.
const TIMED_WAVE_SIZE: usize = 25;
/// While waves keep coming, how long a finished test waits for others to be confirmed with.
const CONFIRM_EVERY: Duration = Duration::from_secs(30);
const TICK: Duration = Duration::from_millis(50);
const CUT_SHORT: &str = "the run ended before it was finished";

pub struct Ended {
    pub works: Works,
    pub changes: Vec<Change>,
    pub usage: Usage,
    pub stop: Option<Stop>,
    pub calls: Calls,
}

struct Dispatcher<'a> {
    job: &'a Job<'a>,
    layout: &'a Layout,
    authors: &'a [Author],
    briefer: Option<Briefer>,
    /// It studies the whole crate first, which a run with nothing to do need not wait for.
    builtin: LazyCell<Builtin, Box<dyn FnOnce() -> Builtin + 'a>>,
    journal: Arc<Journal>,
    plan: Plan,
    files: Files<'a>,
    works: Works,
    /// By function, the name of its test.
    names: Vec<String>,
    /// The tests in the tree that pass, as examples for other functions.
    accepted: Vec<(FunctionIx, String)>,
    /// The functions that have not left the loop.
    open: BTreeSet<FunctionIx>,
    requests: JoinSet<(Turn, Result<Result<Reply, AskError>>)>,
    ready: VecDeque<Entry>,
    /// The turn of each function that is ready or in the lab.
    turns: BTreeMap<FunctionIx, Turn>,
    /// The functions whose best test awaits confirming, and since when the first has.
    unconfirmed: Vec<FunctionIx>,
    unconfirmed_since: Instant,
    calls: Calls,
    lab_is_busy: bool,
    stop: Option<Stop>,
}

pub struct Start<'a> {
    pub job: &'a Job<'a>,
    pub authors: &'a [Author],
    pub journal: Journal,
    pub works: Works,
    pub files: Files<'a>,
    pub calls: Calls,
    /// What `--max-time` counts from.
    pub at: Instant,
}

pub fn run<'a>(
    start: Start<'a>,
    setting: &'a Setting<'a>,
    lab: &mut Lab,
    mut confirmer: Confirmer,
) -> Result<Ended> {
    let deadline = start.job.options.caps.time.map(|time| start.at + time);
    let mut dispatcher = Dispatcher::new(start, setting.layout)?;
    dispatcher.enlist()?;
    if !dispatcher.open.is_empty() {
        // An agent comes with each test, and hears of it with the first.
        if !dispatcher.serves_agent() {
            confirmer.ensure_crate_builds(dispatcher.open.iter().copied())?;
        }
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        let ((orders, ordered), (finish, mut finished)) = (mpsc::channel(), unbounded_channel());
        std::thread::scope(|scope| {
            std::thread::Builder::new()
                .stack_size(PARSER_STACK_BYTES)
                .spawn_scoped(scope, || worker::serve(lab, confirmer, ordered, finish))?;
            if let Err(error) =
                runtime.block_on(dispatcher.turn_until_over(orders, &mut finished, deadline))
            {
                let interrupted = error.is::<Interrupted>() || exec::interrupted();
                dispatcher.stop = Some(if interrupted {
                    Stop::Interrupted
                } else {
                    Stop::Fault(format!("{error:#}"))
                });
            }
            runtime.block_on(dispatcher.requests.shutdown());
            anyhow::Ok(())
        })?;
    }
    Ok(dispatcher.end())
}

impl<'a> Dispatcher<'a> {
    fn new(
        Start { job, authors, journal, works, files, calls, .. }: Start<'a>,
        layout: &'a Layout,
    ) -> Result<Self> {
        let catalog = &job.project.catalog;
        let briefs = authors.iter().any(|author| matches!(author.voice, Voice::Model(_)));
        Ok(Self {
            job,
            layout,
            authors,
            briefer: briefs
                .then(|| Briefer::new(catalog.clone(), job.options.conventions.clone()))
                .transpose()?,
            builtin: LazyCell::new(Box::new(|| Builtin::new(catalog.clone()))),
            journal: journal.into(),
            plan: Plan::new(
                job.options.caps,
                &authors.iter().map(|author| author.concurrency(job)).collect::<Vec<_>>(),
            ),
            files,
            names: layout.test_names(),
            accepted: work::accepted(&works),
            works,
            open: BTreeSet::new(),
            requests: JoinSet::new(),
            ready: VecDeque::new(),
            turns: BTreeMap::new(),
            unconfirmed: Vec::new(),
            unconfirmed_since: Instant::now(),
            calls,
            lab_is_busy: false,
            stop: None,
        })
    }

    fn serves_agent(&self) -> bool {
        self.authors.iter().any(|author| matches!(author.voice, Voice::Agent))
    }

    /// Puts into the plan each function that needs a test, with the authors that have not finished with it.
    fn enlist(&mut self) -> Result<()> {
        let resumes = self.serves_agent();
        for (function, work) in &mut self.works {
            let id = &self.job.project.catalog[*function].id;
            if self.job.verdict(*function, &work.in_tree.evidence).0 == Status::Failing {
                work.reason = Some(
                    "only a person changes a test's expectations: see `cargo agent-tests review`"
                        .into(),
                );
                continue;
            }
            let mut used = resumes.then(|| work.resume()).flatten();
            if work.is_done(self.job, *function) {
                continue;
            }
            if self.job.options.retry && work.history.settled.is_some() {
                self.journal.record(id, &work.key, Step::Reopened)?;
                (work.history, used) = Default::default();
            }
            let unsettled =
                |author: &usize| {
                    !work.history.settled.as_ref().is_some_and(|settled| {
                        settled.authors.contains(&self.authors[*author].name)
                    })
                };
            let authors: VecDeque<usize> = (0..self.authors.len()).filter(unsettled).collect();
            if !authors.is_empty() {
                work.reason = None;
                self.plan.add(*function, authors);
                self.plan.resume(*function, used.unwrap_or_default());
                self.open.insert(*function);
            }
        }
        (self.job.events)(Event::Started { functions: self.open.len() });
        let authors = self.authors.iter().map(|author| author.name.clone()).collect();
        self.journal.record("", "", Step::Started { authors, functions: self.open.len() })
    }

    async fn turn_until_over(
        &mut self,
        orders: mpsc::Sender<Order>,
        finished: &mut UnboundedReceiver<Result<Done>>,
        deadline: Option<Instant>,
    ) -> Result<()> {
        loop {
            if exec::interrupted() {
                return Err(Interrupted.into());
            }
            if deadline.is_some_and(|deadline| Instant::now() >= deadline)
                && self.open.len() > self.unconfirmed.len()
            {
                self.stop_asking(Stop::Cap("--max-time"));
                self.requests.shutdown().await;
                self.ready.clear();
            }
            self.take_turns()?;
            if let Some(order) = self.next_order() {
                self.lab_is_busy = true;
                orders.send(order).ok().context("the lab has stopped")?;
            }
            if !self.lab_is_busy && self.requests.is_empty() {
                return Ok(());
            }
            tokio::select! {
                Some(ended) = self.requests.join_next() => {
                    let (turn, reply) = ended?;
                    self.request_ended(turn, reply?)?;
                }
                done = finished.recv() => {
                    self.lab_is_busy = false;
                    match done.context("the lab has stopped")?? {
                        Done::Wave(tried) => tried.into_iter().try_for_each(|(function, tried)| self.tried(function, tried))?,
                        Done::Confirm(confirmed, each) => self.confirmed(&confirmed, each)?,
                    }
                }
                () = tokio::time::sleep(TICK) => {}
            }
        }
    }

    /// A build takes longer in a larger crate, so their number must not grow with it too.
    fn scale(&self) -> usize {
        self.works.len().div_ceil(3 * WAVE_SIZE).max(1)
    }

    fn wave_size(&self) -> usize {
        if self.job.options.caps.time.is_some() {
            TIMED_WAVE_SIZE
        } else {
            WAVE_SIZE * self.scale()
        }
    }

    fn next_order(&mut self) -> Option<Order> {
        if self.lab_is_busy {
            return None;
        }
        // When a cap or a fault has ended the asking, what has been gained so far is still written.
        if self.stop.is_some() && self.ready.is_empty() && self.requests.is_empty() {
            self.unconfirmed = self
                .open
                .iter()
                .copied()
                .filter(|function| self.works[function].best != self.works[function].in_tree)
                .collect();
        }
        if !self.unconfirmed.is_empty()
            && (self.ready.is_empty()
                || self.unconfirmed_since.elapsed() > CONFIRM_EVERY * self.scale() as u32)
        {
            let tests = self
                .unconfirmed
                .drain(..)
                .map(|function| (function, self.works[&function].best.tests.clone()));
            return Some(Order::Confirm(tests.collect()));
        }
        let size = self.ready.len().min(self.wave_size());
        (size > 0).then(|| Order::Wave(self.ready.drain(..size).collect()))
    }

    /// The first cause stands.
    fn stop_asking(&mut self, stop: Stop) {
        self.plan.close();
        self.stop.get_or_insert(stop);
    }

    fn record(&self, function: FunctionIx, step: Step) -> Result<()> {
        self.journal.record(
            &self.job.project.catalog[function].id,
            &self.works[&function].key,
            step,
        )
    }

    fn end(mut self) -> Ended {
        let words = self.stop.as_ref().map(Stop::words);
        for (_, work) in self.works.iter_mut().filter(|(function, _)| self.open.contains(function))
        {
            work.reason = Some(CUT_SHORT.into());
        }
        let usage = self.plan.spent();
        if let Err(error) = self.journal.record("", "", Step::Ended { stop: words, usage }) {
            self.stop.get_or_insert(Stop::Fault(format!("{error:#}")));
        }
        Ended {
            changes: self.files.changes(),
            works: self.works,
            usage,
            stop: self.stop,
            calls: self.calls,
        }
    }
}
