//! From a turn of the plan to a candidate that is ready for the lab.

use anyhow::{Context, Result};

use super::Dispatcher;
use crate::author::{AskError, BriefRequest, Model, Prompt, Reply, lookups_in};
use crate::candidate::{Origin, Screened, Subject};
use crate::lab::Entry;
use crate::plan::{Admission, Progress, Turn};
use crate::report::{Activity, Event, Stop};
use crate::run::authors::Voice;
use crate::store::Step;

/// Near a cap, a request is given less room for its reply, down to this.
const LEAST_OUTPUT_TOKENS: u64 = 500;

impl Dispatcher<'_> {
    pub(super) fn take_turns(&mut self) -> Result<()> {
        while self.ready.len() < self.wave_size() {
            let Some(turn) = self.plan.next_turn() else { break };
            let author = &self.authors[turn.author];
            let saved = self.works[&turn.function]
                .history
                .replies
                .get(&author.name)
                .and_then(|replies| replies.get(turn.replies as usize));
            match (&author.voice, saved.cloned()) {
                (Voice::Builtin, _) => self.sketch(turn)?,
                (Voice::Agent, saved) => self.listen(turn, saved)?,
                (Voice::Model(_), Some(reply)) => {
                    self.announce(turn, Activity::Waiting);
                    self.hear(turn, &reply)?;
                }
                (Voice::Model(model), None) => self.ask(turn, model)?,
            }
        }
        Ok(())
    }

    pub(super) fn announce(&self, turn: Turn, activity: Activity) {
        let id = &self.job.project.catalog[turn.function].id;
        (self.job.events)(Event::Attempt {
            id: id.clone(),
            number: turn.attempt,
            of: self.job.options.caps.attempts,
        });
        (self.job.events)(Event::Working { id: id.clone(), activity });
    }

    fn sketch(&mut self, turn: Turn) -> Result<()> {
        let catalog = &self.job.project.catalog;
        // Its own tests teach it nothing, and what another run left must not change what it writes.
        let models_write = self.briefer.is_some();
        let near = self.accepted.iter().filter(|(other, _)| {
            models_write && catalog[*other].module == catalog[turn.function].module
        });
        let accepted: Vec<String> = near.map(|(_, text)| text.clone()).collect();
        let sketch = self
            .builtin
            .sketch(turn.function, turn.attempt, &accepted)
            .filter(|_| !self.works[&turn.function].has_open_claim());
        let Some(sketch) = sketch else {
            return self.advance(
                turn.function,
                Progress::Exhausted("the built-in author has nothing more to try"),
            );
        };
        self.announce(turn, Activity::Waiting);
        match Screened::from_reply(
            &sketch.test,
            Origin::Sketched,
            Subject { catalog, index: turn.function },
        ) {
            Ok(candidate) => self.enter(turn, candidate, sketch.seeds),
            Err(problem) => self.fell_short(turn, problem),
        }
    }

    fn ask(&mut self, turn: Turn, model: &std::sync::Arc<Model>) -> Result<()> {
        let prompt = self.prompt(turn, model)?;
        let fits =
            |output: &u64| self.plan.exceeded_by(model.worst_case(&prompt, *output)).is_none();
        let full = model.max_output(turn.style);
        let mut shorter = std::iter::successors(Some(full), |output| Some(output * 3 / 4))
            .take_while(|output| *output >= LEAST_OUTPUT_TOKENS);
        let max_output = shorter.find(fits).filter(|_| self.plan.is_idle()).unwrap_or(full);
        match self.plan.admit(turn, model.worst_case(&prompt, max_output)) {
            Admission::Now => {}
            Admission::Later => return Ok(()),
            Admission::Never(flag) => {
                self.stop_asking(Stop::Cap(flag));
                return Ok(());
            }
        }
        self.announce(turn, Activity::Asking);
        let author = self.authors[turn.author].name.clone();
        self.record(
            turn.function,
            Step::Asked {
                author: author.clone(),
                attempt: turn.attempt,
                prompt: prompt.task.clone(),
            },
        )?;
        let (model, journal) = (model.clone(), self.journal.clone());
        let (id, key) = (
            self.job.project.catalog[turn.function].id.clone(),
            self.works[&turn.function].key.clone(),
        );
        self.requests.spawn(async move {
            let reply = model.ask(&prompt, max_output).await;
            // Journalled here and now, whatever the loop is busy with.
            let received = match &reply {
                Ok(Reply { text, usage }) => Some((text.clone(), *usage)),
                Err(AskError::Refused { usage, .. }) => Some((String::new(), *usage)),
                Err(_) => None,
            };
            let saved = received.map_or(Ok(()), |(text, usage)| {
                journal.record(&id, &key, Step::Replied { author, text, usage })
            });
            (turn, saved.map(|()| reply))
        });
        Ok(())
    }

    fn prompt(&self, turn: Turn, model: &Model) -> Result<Prompt> {
        let subject = Subject { catalog: &self.job.project.catalog, index: turn.function };
        let sketch = self
            .authors
            .iter()
            .any(|author| matches!(author.voice, Voice::Builtin))
            .then(|| self.builtin.sketch(turn.function, 1, &[]))
            .flatten();
        let example = sketch
            .and_then(|sketch| Screened::from_reply(&sketch.test, Origin::Sketched, subject).ok())
            .map(|sketch| sketch.candidate().example());
        self.briefer.as_ref().context("a model has no briefer")?.prompt(&BriefRequest {
            function: turn.function,
            style: turn.style,
            budget: model.prompt_budget(),
            feedback: &self.works[&turn.function].feedback(self.job, turn.function),
            accepted: &self.accepted,
            example: example.as_deref(),
        })
    }

    pub(super) fn request_ended(
        &mut self,
        turn: Turn,
        reply: Result<Reply, AskError>,
    ) -> Result<()> {
        let usage = match &reply {
            Ok(Reply { usage, .. }) | Err(AskError::Refused { usage, .. }) => *usage,
            Err(_) => Default::default(),
        };
        self.plan.request_ended(turn, usage);
        (self.job.events)(Event::Spent(self.plan.spent()));
        match reply {
            Ok(reply) => self.hear(turn, &reply.text),
            Err(AskError::Refused { reason, .. }) => self.fell_short(turn, reason),
            Err(AskError::TooLong) => self.advance(turn.function, Progress::Void),
            Err(AskError::Fatal(cause)) => {
                self.stop_asking(Stop::Fault(cause));
                Ok(())
            }
        }
    }

    pub(super) fn hear(&mut self, turn: Turn, reply: &str) -> Result<()> {
        let subject = Subject { catalog: &self.job.project.catalog, index: turn.function };
        let lookups = lookups_in(reply);
        let asks_for_more = !lookups.is_empty();
        let work = self.work(turn.function);
        work.lookups.extend(lookups);
        match Screened::from_reply(reply, Origin::Written, subject) {
            Ok(candidate) => {
                let (kept, had_claims) = (work.best.text(), work.awaits_answer());
                let findings = work.hear_author(candidate.candidate(), &subject.function().id);
                if work.best.text() != kept {
                    // Its test was discarded, so even a repeat has cases to give.
                    self.plan.forget_proposals(turn.function);
                }
                if had_claims && findings.is_empty() {
                    self.plan.note_stated(turn, false);
                }
                self.found(turn.function, findings)?;
                self.enter(turn, candidate, self.builtin.seeds(turn.function))
            }
            Err(_) if asks_for_more => self.advance(turn.function, Progress::OnlyLookups),
            Err(problem) => {
                self.plan.note_stated(turn, false);
                self.fell_short(turn, problem)
            }
        }
    }

    fn enter(&mut self, turn: Turn, candidate: Screened, seeds: Vec<String>) -> Result<()> {
        let (function, work) = (turn.function, &self.works[&turn.function]);
        if self.plan.is_repeat(function, candidate.candidate().fingerprint()) {
            self.note_attempt(turn, vec!["it repeats an earlier reply".into()])?;
            let done = self.works[&function].is_done(self.job, function);
            return self.advance(
                function,
                if done {
                    Progress::Done
                } else {
                    Progress::Exhausted("its author repeated itself")
                },
            );
        }
        let candidate =
            match work.kept(Subject { catalog: &self.job.project.catalog, index: function }) {
                Some(kept) => candidate.after(&kept),
                None => candidate,
            };
        (self.job.events)(Event::Working {
            id: self.job.project.catalog[function].id.clone(),
            activity: Activity::Waiting,
        });
        self.ready.push_back(Entry {
            function,
            candidate,
            name: self.names[function.0].clone(),
            handwritten: work.handwritten.clone(),
            stands_alone: self.job.options.all,
            open_claim: work.has_open_claim(),
            seeds,
        });
        self.turns.insert(function, turn);
        Ok(())
    }
}
