//! Writes to the user's files, unless the user has got there first.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::Job;
use crate::exec::write_atomically;
use crate::report::{Change, Event};

pub struct Files<'a> {
    job: &'a Job<'a>,
    /// By path, what this run last put there. A removed file has no text.
    written: BTreeMap<String, Option<String>>,
    /// The files that somebody else changed during the run.
    edited: BTreeSet<String>,
}

impl<'a> Files<'a> {
    pub fn new(job: &'a Job<'a>) -> Self {
        Self { job, written: BTreeMap::new(), edited: BTreeSet::new() }
    }

    /// Returns the paths that changed. Under `--dry-run` they only would have.
    pub fn write(&mut self, files: &BTreeMap<String, Option<String>>) -> Result<Vec<String>> {
        let mut changes: Vec<_> =
            files.iter().filter(|(path, text)| self.expected(path) != text.as_deref()).collect();
        // A module's file exists for as long as anything declares it, whenever the process dies.
        changes.sort_by_key(|(path, text)| (self.expected(path).is_some(), text.is_none()));
        let mut changed = Vec::new();
        for (path, text) in changes {
            let place = self.job.project.workspace.root().join(path);
            if !self.job.options.dry_run {
                let untouched =
                    std::fs::read(&place).ok().as_deref() == self.expected(path).map(str::as_bytes);
                if !untouched && self.edited.insert(path.clone()) {
                    (self.job.events)(Event::Warning(format!(
                        "{path} was edited during the run, so it is left as it is"
                    )));
                }
                match text {
                    _ if self.edited.contains(path) => continue,
                    Some(text) => write_atomically(&place, text)?,
                    None => fs_err::remove_file(place)?,
                }
            }
            self.written.insert(path.clone(), text.clone());
            changed.push(path.clone());
        }
        Ok(changed)
    }

    pub fn was_edited(&self, path: &str) -> bool {
        self.edited.contains(path)
    }

    pub fn changes(&self) -> Vec<Change> {
        let change = |(path, after): (&String, &Option<String>)| Change {
            path: path.clone(),
            before: self.original(path).map(Into::into),
            after: after.clone(),
        };
        self.written.iter().map(change).collect()
    }

    fn expected(&self, path: &str) -> Option<&str> {
        self.written.get(path).map_or_else(|| self.original(path), Option::as_deref)
    }

    fn original(&self, path: &str) -> Option<&str> {
        self.job.project.catalog.files.iter().find(|file| file.path == path).map(|file| &*file.text)
    }
}
