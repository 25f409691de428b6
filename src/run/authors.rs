//! The authors of a run, ready to be asked.

use std::sync::Arc;

use anyhow::Result;

use super::Job;
use crate::author::{AuthorSpec, Model};

pub struct Author {
    /// As `--model` names it.
    pub name: String,
    pub voice: Voice,
}

/// Where an author's replies come from.
pub enum Voice {
    Builtin,
    Model(Arc<Model>),
    /// A coding agent, which is not asked but calls.
    Agent,
}

impl Author {
    /// Before anything is built, so that a missing key is told at once.
    pub fn line_up(job: &Job) -> Result<Vec<Self>> {
        let author = |spec: &AuthorSpec| {
            let voice = match spec {
                AuthorSpec::Builtin => Voice::Builtin,
                _ => Voice::Model(
                    Model::connect(spec, &job.options.model, job.events.clone())?.into(),
                ),
            };
            Ok(Self { name: spec.to_string(), voice })
        };
        job.options.authors.iter().map(author).collect()
    }

    pub fn agent() -> Self {
        Self { name: "agent".into(), voice: Voice::Agent }
    }

    pub fn concurrency(&self, job: &Job) -> usize {
        match (&self.voice, job.options.concurrency) {
            (Voice::Model(model), 0) => model.concurrency(),
            (_, chosen) => chosen.max(1),
        }
    }
}
