//! One call of a coding agent: the loop runs on what it brings, until every function waits for it again.

mod leases;
mod terms;

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Instant, SystemTime};

use anyhow::{Result, bail};

use self::leases::Leases;
pub use self::terms::Uncounted;
use super::authors::Author;
use super::dispatch::{self, Calls, Ended};
use super::standing::Standing;
use super::{Job, work};
use crate::author::{BriefRequest, Briefer, Feedback, Style};
use crate::catalog::FunctionIx;
use crate::evidence::Finding;
use crate::exec::Interrupted;
use crate::judge::Status;
use crate::lab::Setting;
use crate::report::{Outcome, Stop, Totals};
use crate::store::{Journal, Lease, Ledger, Step};

/// The most that one call's briefs take. Coding agents cut a command's output at about 30,000 characters.
const SHOWN_BYTES: usize = 26_000;

pub enum Call {
    /// For the briefs of at most this many functions.
    Next(usize),
    /// For this function's brief, whoever holds it.
    Again(FunctionIx),
    Submit(BTreeMap<FunctionIx, String>),
    Status,
}

#[derive(Default)]
pub struct Answer {
    pub briefs: Vec<Brief>,
    pub verdicts: Vec<Verdict>,
    /// How many functions still wait for a test. With none, the loop is over.
    pub open: usize,
    /// The uncounted are not among those that pass.
    pub totals: Totals,
    /// The functions that have left the loop without passing, and why.
    pub given_up: Vec<(String, String)>,
    pub findings: Vec<Finding>,
    pub held: BTreeMap<String, Lease>,
    /// What changed under the loop, in words.
    pub changes: Vec<String>,
    pub uncounted: Vec<Uncounted>,
}

pub struct Brief {
    pub id: String,
    pub attempt: u32,
    pub text: String,
}

pub struct Verdict {
    pub id: String,
    pub status: Status,
    /// Why it takes no more tests, unless that is because it passes.
    pub reason: Option<String>,
    /// False if it had left the loop already.
    pub tried: bool,
    /// 0 once it has left the loop.
    pub attempts_left: u32,
    pub feedback: Feedback,
    /// Whether its test holds values that the code gave, which its author has not seen.
    pub recorded: bool,
    /// The feedback in words.
    pub missing: String,
    /// Those that this call brought.
    pub findings: Vec<Finding>,
}

/// `agent` is the name by which the caller holds functions.
pub fn attend(job: &Job, ledger: &mut Ledger, agent: Option<&str>, call: &Call) -> Result<Answer> {
    let mut answer = Answer::default();
    job.in_lab(|setting| {
        let round = Round::run(job, setting, call)?;
        answer = round.answer(ledger, agent, call)?;
        Ok(Outcome::default())
    })?;
    ledger.save()?;
    Ok(answer)
}

/// The loop, as one call left it.
struct Round<'a> {
    job: &'a Job<'a>,
    setting: &'a Setting<'a>,
    ended: Ended,
    /// For each function that a test was sent for, its findings before that.
    submitted: BTreeMap<FunctionIx, Vec<Finding>>,
    briefer: Briefer,
}

impl<'a> Round<'a> {
    fn run(job: &'a Job<'a>, setting: &'a Setting<'a>, call: &Call) -> Result<Self> {
        let briefer = Briefer::new(setting.catalog.clone(), None)?;
        let inbox = if let Call::Submit(tests) = call { tests.clone() } else { BTreeMap::new() };
        let (mut lab, mut standing) = Standing::recall(job, setting)?;
        let (journal, histories) = Journal::open(setting.scratch.folder())?;
        let mut works = work::works(job, setting.layout, &mut standing, histories);
        let (files, confirmer) =
            super::mending::mend_tests(job, setting, &mut lab, &standing, &mut works)?;
        let submitted = (inbox.keys())
            .filter_map(|function| Some((*function, works.get(function)?.history.findings.clone())))
            .collect();
        let (authors, calls, at) = (&[Author::agent()], Calls::with(inbox), Instant::now());
        let start = dispatch::Start { job, authors, journal, works, files, calls, at };
        let ended = dispatch::run(start, setting, &mut lab, confirmer)?;
        standing.remember(job, setting, &lab, &ended.works)?;
        match &ended.stop {
            None => Ok(Self { job, setting, ended, submitted, briefer }),
            Some(Stop::Interrupted) => Err(Interrupted.into()),
            Some(stop) => bail!("{}", stop.words()),
        }
    }

    fn answer(&self, ledger: &mut Ledger, agent: Option<&str>, call: &Call) -> Result<Answer> {
        let (job, Ended { works, calls, .. }) = (self.job, &self.ended);
        let tried = self.submitted.keys().filter(|function| !calls.inbox.contains_key(function));
        let terms = terms::current(job, self.setting.layout);
        terms::enter(job, ledger, &terms, &calls.waiting.keys().chain(tried).copied().collect());
        if calls.waiting.is_empty() {
            ledger.ended = Some(terms.clone());
        }
        let leases = Leases { by_id: &mut ledger.leases, agent, now: SystemTime::now() };
        let submitted = job.judged().filter(|function| self.submitted.contains_key(function));
        let mut answer = Answer {
            briefs: self.hand_out(leases, call)?,
            verdicts: submitted.map(|function| self.verdict(function)).collect::<Result<_>>()?,
            open: calls.waiting.len(),
            totals: Totals { skipped: job.selected.skips.len(), ..Totals::default() },
            held: ledger.leases.clone(),
            changes: terms::changes(ledger.began.as_ref().unwrap_or(&terms), &terms),
            uncounted: terms::uncounted(job, ledger, &terms, works),
            ..Answer::default()
        };
        for (function, work) in works {
            let (status, _) = job.verdict(*function, &work.in_tree.evidence);
            answer.totals.add(status);
            answer.findings.extend(work.findings(self.id(*function)));
            let reason = work.reason.clone().filter(|_| status != Status::Pass);
            answer.given_up.extend(reason.map(|reason| (self.id(*function).into(), reason)));
        }
        answer.totals.pass -= answer.uncounted.iter().filter(|it| it.passes).count();
        Ok(answer)
    }

    fn hand_out(&self, mut leases: Leases, call: &Call) -> Result<Vec<Brief>> {
        let waits = |function: &FunctionIx| self.ended.calls.waiting.contains_key(function);
        let left: BTreeSet<&str> =
            self.ended.works.keys().filter(|it| !waits(it)).map(|it| self.id(*it)).collect();
        leases.prune(|id| left.contains(id));
        for function in self.submitted.keys().filter(|function| waits(function)) {
            leases.grant(self.id(*function), true);
        }
        let chosen: Vec<FunctionIx> = match call {
            Call::Next(count) => {
                let open = self.job.judged().filter(waits);
                let mut ranked: Vec<_> =
                    open.filter_map(|it| Some((leases.rank(self.id(it))?, it))).collect();
                ranked.sort_by_key(|(rank, _)| *rank);
                ranked.into_iter().take(*count).map(|(_, function)| function).collect()
            }
            Call::Again(function) => Some(*function).into_iter().filter(waits).collect(),
            Call::Submit(_) | Call::Status => return Ok(Vec::new()),
        };
        let briefs = self.briefs(chosen)?;
        briefs.iter().for_each(|brief| leases.grant(&brief.id, false));
        Ok(briefs)
    }

    /// As many of them as an agent can be shown at once, and at least one.
    fn briefs(&self, functions: Vec<FunctionIx>) -> Result<Vec<Brief>> {
        let (journal, _) = Journal::open(self.setting.scratch.folder())?;
        let accepted = work::accepted(&self.ended.works);
        let (mut briefs, mut bytes, mut types) = (Vec::new(), 0, std::collections::BTreeSet::new());
        for function in functions {
            let (work, attempt) =
                (&self.ended.works[&function], self.ended.calls.waiting[&function]);
            let request = BriefRequest {
                function,
                style: Style::Stated,
                budget: SHOWN_BYTES,
                feedback: &self.needed(work.feedback(self.job, function)),
                // The methods of one type would all get the same examples.
                accepted: if types.insert(&self.job.project.catalog[function].type_name) {
                    &accepted
                } else {
                    &[]
                },
                example: None,
            };
            let (id, text) = (self.id(function), self.briefer.prompt(&request)?.task);
            bytes += text.len();
            if bytes > SHOWN_BYTES && !briefs.is_empty() {
                break;
            }
            let asked = Step::Asked { author: Author::agent().name, attempt, prompt: text.clone() };
            journal.record(id, &work.key, asked)?;
            briefs.push(Brief { id: id.into(), attempt, text });
        }
        Ok(briefs)
    }

    /// Without the mutants that need not be caught, since enough are. An agent would chase them all.
    fn needed(&self, mut feedback: Feedback) -> Feedback {
        if feedback.evidence.mutant_share().reaches(self.job.options.bar.min_mutation_score) {
            feedback.evidence.mutants.retain(|mutant| mutant.whole_body);
        }
        feedback
    }

    fn verdict(&self, function: FunctionIx) -> Result<Verdict> {
        let (work, calls) = (&self.ended.works[&function], &self.ended.calls);
        let feedback = work.feedback(self.job, function);
        let attempts = self.job.options.caps.attempts;
        let left = |attempt: &u32| attempts.saturating_sub(*attempt) + 1;
        let is_new = |finding: &&Finding| !self.submitted[&function].contains(finding);
        Ok(Verdict {
            id: self.id(function).into(),
            status: self.job.verdict(function, &work.in_tree.evidence).0,
            reason: work.reason.clone(),
            tried: !calls.inbox.contains_key(&function),
            attempts_left: calls.waiting.get(&function).map_or(0, left),
            missing: self.briefer.answer(function, &self.needed(feedback.clone()))?,
            feedback,
            recorded: work.best.is_recorded(),
            findings: work.history.findings.iter().filter(is_new).cloned().collect(),
        })
    }

    fn id(&self, function: FunctionIx) -> &'a str {
        &self.job.project.catalog[function].id
    }
}
