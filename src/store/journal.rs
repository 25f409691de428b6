//! Every step of every run, one JSON object a line. A later run reads its replies instead of paying again.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io::{Read, Write};
use std::path::Path;
use std::time::SystemTime;

use anyhow::Result;
use fs_err as fs;
use serde::{Deserialize, Serialize};

use crate::author::{Claim, Usage};
use crate::evidence::{Finding, FindingKind};
use crate::patch::TestItem;
use crate::plan::Used;
use crate::report::AttemptOutcome;

const VERSION: u32 = 1;

pub struct Journal {
    file: fs::File,
}

#[derive(Serialize, Deserialize)]
struct Line {
    version: u32,
    time: String,
    /// The function's id. Empty for a step of the whole run.
    function: String,
    /// Changes with the function's text and with the bar.
    key: String,
    #[serde(flatten)]
    step: Step,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "step", rename_all = "snake_case")]
pub enum Step {
    Started {
        authors: Vec<String>,
        functions: usize,
    },
    Asked {
        author: String,
        attempt: u32,
        prompt: String,
    },
    Replied {
        author: String,
        text: String,
        usage: Usage,
    },
    Judged {
        attempt: u32,
        outcome: AttemptOutcome,
    },
    Found {
        finding: Finding,
    },
    /// A person has settled it. Its key is the function's id.
    Dismissed {
        finding: Finding,
    },
    Wrote {
        path: String,
    },
    Paused(Paused),
    /// An agent's test passes, and no claim is open.
    Passed,
    Settled(Settled),
    /// `--retry` gave the function new attempts.
    Reopened,
    Ended {
        stop: Option<String>,
        usage: Usage,
    },
}

/// A function that some authors have finished with.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Settled {
    pub authors: BTreeSet<String>,
    /// The digest of the tests that it was left with. With others in the tree, it is not settled.
    pub tests: String,
    pub reason: String,
}

/// A function that waits for an agent's next reply, which another process will hear.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Paused {
    /// The digest of the tests that it was left with. With others in the tree, its replies are heard again.
    pub tests: String,
    pub used: Used,
    pub problems: Vec<String>,
    /// The open ones, each with its reproducer.
    pub claims: Vec<(Claim, TestItem)>,
}

/// What the journal holds about one function, as long as its key stays the same.
#[derive(Debug, Default)]
pub struct History {
    /// By author, in order.
    pub replies: HashMap<String, Vec<String>>,
    /// By author and number: a reply that is judged again is still one attempt.
    pub attempts: BTreeMap<(usize, u32), AttemptOutcome>,
    pub findings: Vec<Finding>,
    pub dismissed: Vec<Finding>,
    pub paused: Option<Paused>,
    pub settled: Option<Settled>,
}

impl Journal {
    /// Also returns each key's history.
    pub fn open(folder: &Path) -> Result<(Self, HashMap<String, History>)> {
        let mut file = fs::OpenOptions::new()
            .read(true)
            .append(true)
            .create(true)
            .open(folder.join("journal.jsonl"))?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes)?;
        // A run that was killed may have left half a line.
        if bytes.last().is_some_and(|last| *last != b'\n') {
            file.write_all(b"\n")?;
        }
        let mut histories = HashMap::<String, History>::new();
        for line in bytes
            .split(|byte| *byte == b'\n')
            .filter_map(|line| serde_json::from_slice::<Line>(line).ok())
        {
            histories.entry(line.key).or_default().add(line.step);
        }
        Ok((Self { file }, histories))
    }

    pub fn record(&self, function: &str, key: &str, step: Step) -> Result<()> {
        let paid_for = matches!(step, Step::Replied { .. });
        let time = humantime::format_rfc3339_millis(SystemTime::now()).to_string();
        let line =
            Line { version: VERSION, time, function: function.into(), key: key.into(), step };
        // One write, so that lines from several threads do not mix.
        (&self.file).write_all(format!("{}\n", serde_json::to_string(&line)?).as_bytes())?;
        if paid_for {
            self.file.sync_data()?;
        }
        Ok(())
    }
}

impl History {
    fn add(&mut self, step: Step) {
        match step {
            Step::Replied { author, text, .. } => {
                self.replies.entry(author).or_default().push(text)
            }
            Step::Judged { attempt, outcome } => self.add_attempt(attempt, outcome),
            Step::Found { finding } => self.add_finding(finding),
            Step::Paused(paused) => self.paused = Some(paused),
            Step::Passed => self.paused = None,
            Step::Settled(settled) => (self.paused, self.settled) = (None, Some(settled)),
            Step::Dismissed { finding } => self.dismissed.push(finding),
            Step::Reopened => *self = Self::default(),
            Step::Started { .. } | Step::Asked { .. } | Step::Wrote { .. } | Step::Ended { .. } => {
            }
        }
    }

    pub fn add_attempt(&mut self, number: u32, outcome: AttemptOutcome) {
        let known = self.attempts.iter().find(|(_, earlier)| earlier.author == outcome.author);
        let author = known.map_or(self.attempts.len(), |((author, _), _)| *author);
        self.attempts.insert((author, number), outcome);
    }

    /// Whether a person has settled this claim, or a panic with this message, whatever its input.
    pub fn dismisses(&self, finding: &Finding) -> bool {
        let essence = |finding: &Finding| match finding.kind {
            FindingKind::UndocumentedPanic => {
                let words = finding.observed.split([':', '`', '"']).next().unwrap_or_default();
                words.replace(|c: char| c.is_ascii_digit(), "")
            }
            _ => finding.input.replace(|c: char| c.is_whitespace() || c == ',', ""),
        };
        self.dismissed.iter().any(|dismissed| essence(dismissed) == essence(finding))
    }

    /// It takes the place of an earlier one about the same statements.
    pub fn add_finding(&mut self, finding: Finding) {
        self.findings.retain(|earlier| earlier.input != finding.input);
        self.findings.push(finding);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_journal_of_the_first_release_opens_whole_even_after_a_torn_line() {
        let folder = tempfile::tempdir().unwrap();
        let replied = r#"{"version":1,"time":"2027-01-02T10:00:00.000Z","function":"a::f","key":"k","step":"replied","author":"openai:m","text":"one","usage":{"requests":1,"input_tokens":5,"output_tokens":2,"cached_tokens":0,"cost":0.5}}"#;
        fs::write(folder.path().join("journal.jsonl"), format!("{replied}\n{}", &replied[..60]))
            .unwrap();
        let step = Step::Replied {
            author: "openai:m".into(),
            text: "two".into(),
            usage: Usage::default(),
        };
        Journal::open(folder.path()).unwrap().0.record("a::f", "k", step).unwrap();
        assert_eq!(
            Journal::open(folder.path()).unwrap().1["k"].replies["openai:m"],
            ["one", "two"]
        );
    }
}
