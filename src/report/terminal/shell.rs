//! The two output streams, with cargo's colours and verbosity.

use std::io::{self, ErrorKind, IsTerminal, Write};

use anyhow::{Context, Result};
use console::Term;

use super::page::{BAD, BUSY, DIM, GOOD, Line, PLAIN, Page, WARN};

#[derive(Clone, Copy, Debug)]
pub struct Shell {
    pub verbosity: Verbosity,
    /// `None` leaves it to each stream.
    pub color: Option<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verbosity {
    /// Only errors, findings and what does not pass.
    Quiet,
    Normal,
    Verbose,
}

impl Shell {
    /// Writes a page to stderr, even under `--quiet`.
    pub fn tell(self, fill: impl FnOnce(&mut Page)) {
        let mut page = self.page(&Term::stderr());
        fill(&mut page);
        // With stderr gone, there is nobody left to tell.
        let _ = io::stderr().write_all(page.render(self.stderr_color()).as_bytes());
    }

    /// Writes a page to stdout: the answer of a command that only looks something up.
    pub fn answer(self, fill: impl FnOnce(&mut Page)) -> Result<()> {
        let mut page = self.page(&Term::stdout());
        fill(&mut page);
        self.print(&page.render(self.color.unwrap_or_else(console::colors_enabled)))
    }

    /// Writes `text` to stdout as it is. A reader that has seen enough is no error.
    pub fn print(self, text: &str) -> Result<()> {
        let mut stdout = io::stdout().lock();
        match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
            Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
            result => result.context("could not write to stdout"),
        }
    }

    /// Writes a patch to stdout: exactly for a program, and coloured and inert for a person.
    pub fn patch(self, patch: &str) -> Result<()> {
        if !io::stdout().is_terminal() {
            return self.print(patch);
        }
        self.answer(|page| {
            for line in patch.lines() {
                let style = match line.bytes().next() {
                    Some(b'+') => PLAIN.green(),
                    Some(b'-') => PLAIN.red(),
                    Some(b' ') => PLAIN,
                    _ => DIM,
                };
                page.line(Line::new(style, line));
            }
        })
    }

    pub fn status(self, verb: &str, text: &str) {
        self.remark(|page| page.status(GOOD, verb, text));
    }

    pub fn note(self, text: &str) {
        self.remark(|page| page.labelled(BUSY, "note", text));
    }

    pub fn warn(self, text: &str) {
        self.remark(|page| page.labelled(WARN, "warning", text));
    }

    pub fn error(self, error: &anyhow::Error) {
        self.tell(|page| {
            page.labelled(BAD, "error", &error.to_string());
            error.chain().skip(1).for_each(|cause| page.labelled(BAD, "cause", &cause.to_string()));
        });
    }

    /// Asks the person at the terminal. Anything but a yes is a no.
    pub fn confirm(self, warning: &str, question: &str) -> Result<bool> {
        self.tell(|page| page.labelled(WARN, "warning", warning));
        write!(io::stderr(), "{question} [y/N] ")?;
        let mut answer = String::new();
        io::stdin().read_line(&mut answer)?;
        Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
    }

    /// Writes a page to stderr, unless under `--quiet`.
    pub(super) fn remark(self, fill: impl FnOnce(&mut Page)) {
        if self.verbosity != Verbosity::Quiet {
            self.tell(fill);
        }
    }

    pub(super) fn stderr_color(self) -> bool {
        self.color.unwrap_or_else(console::colors_enabled_stderr)
    }

    fn page(self, term: &Term) -> Page {
        let width = term.size_checked().map(|(_, columns)| usize::from(columns));
        Page::new(width, self.verbosity == Verbosity::Verbose)
    }
}
