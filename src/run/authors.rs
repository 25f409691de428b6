//! The authors of a run, ready to be asked.

use std::sync::Arc;

use anyhow::Result;

use super::Job;
use crate::author::{AuthorSpec, Model};

pub struct Author {
    /// As `--model` names it.
    pub name: String,
    /// The built-in author has none.
    pub model: Option<Arc<Model>>,
}

impl Author {
    /// Before anything is built, so that a missing key is told at once.
    pub fn line_up(job: &Job) -> Result<Vec<Self>> {
        let author = |spec: &AuthorSpec| {
            let connect =
                || Model::connect(spec, &job.options.model, job.events.clone()).map(Arc::new);
            Ok(Self {
                name: spec.to_string(),
                model: (*spec != AuthorSpec::Builtin).then(connect).transpose()?,
            })
        };
        job.options.authors.iter().map(author).collect()
    }

    pub fn concurrency(&self, job: &Job) -> usize {
        match (&self.model, job.options.concurrency) {
            (Some(model), 0) => model.concurrency(),
            (_, chosen) => chosen.max(1),
        }
    }
}
