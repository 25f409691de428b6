//! An agent's turns. Its replies arrive with the process, which ends when every function waits for another.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::Dispatcher;
use crate::author::Usage;
use crate::catalog::FunctionIx;
use crate::plan::{Progress, Turn};
use crate::report::Activity;
use crate::store::Step;

/// What passes between an agent and the loop. Empty in a run of other authors.
#[derive(Default)]
pub struct Calls {
    /// The replies that have not been taken.
    pub inbox: BTreeMap<FunctionIx, String>,
    /// The functions that wait for a reply, each with the number of that attempt.
    pub waiting: BTreeMap<FunctionIx, u32>,
    pub(super) heard: BTreeSet<FunctionIx>,
    /// What came of a turn whose test is being confirmed.
    pub(super) deferred: BTreeMap<FunctionIx, Progress>,
}

impl Calls {
    pub fn with(inbox: BTreeMap<FunctionIx, String>) -> Self {
        Self { inbox, ..Self::default() }
    }
}

impl Dispatcher<'_> {
    /// A `saved` reply was received by a process that died, or that left other tests than are there now.
    pub(super) fn listen(&mut self, turn: Turn, saved: Option<String>) -> Result<()> {
        let function = turn.function;
        let reply = match saved {
            Some(saved) => {
                // To send it again, having had no answer, is no repeat.
                self.calls.inbox.retain(|other, sent| *other != function || *sent != saved);
                saved
            }
            None => {
                let Some(text) = self.calls.inbox.remove(&function) else { return self.wait(turn) };
                let author = self.authors[turn.author].name.clone();
                let usage = Usage::default();
                self.record(function, Step::Replied { author, text: text.clone(), usage })?;
                text
            }
        };
        self.calls.heard.insert(function);
        self.announce(turn, Activity::Waiting);
        self.hear(turn, &reply)
    }

    fn wait(&mut self, Turn { function, attempt, .. }: Turn) -> Result<()> {
        self.open.remove(&function);
        self.calls.waiting.insert(function, attempt);
        if !self.calls.heard.contains(&function) {
            return Ok(());
        }
        let paused = self.works[&function].pause(self.plan.used(function).clone());
        self.record(function, Step::Paused(paused))
    }

    /// Whether the function's turn is to end only once its test is written. Only the tree carries
    /// an agent's partial test to its next call.
    pub(super) fn defers(&mut self, function: FunctionIx, progress: Progress) -> bool {
        let work = &self.works[&function];
        let defers = self.calls.heard.contains(&function) && work.best != work.in_tree;
        if defers {
            self.calls.deferred.insert(function, progress);
        }
        defers
    }
}
