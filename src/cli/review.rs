//! `review`: a person decides on changed values, lost functions and findings.

use std::io::{self, IsTerminal};

use anyhow::Result;
use console::{Key, Term};

use super::exit::Exit;
use super::flags::{Common, Format, JudgeFlags};
use super::session::Session;
use crate::exec::Interrupted;
use crate::options::Options;
use crate::report::formats::json;
use crate::report::terminal::{self, Shell};
use crate::report::{self, Outcome, Question};
use crate::run;

/// Decide on generated tests that now fail or have lost their function, and on findings
///
/// On a terminal it asks about each. Elsewhere it only lists them, unless a flag decides.
#[derive(clap::Args)]
pub struct Review {
    /// Record the new values, remove tests whose function is gone, and keep fixed bugs as cases
    #[arg(long)]
    accept: bool,
    /// Remove the tests that can be neither mended nor recorded again
    #[arg(long)]
    remove: bool,
    /// Dismiss the findings, and remove their reproducers
    #[arg(long)]
    dismiss: bool,
    #[command(flatten)]
    judge: JudgeFlags,
}

impl Review {
    pub fn run(self, common: &Common) -> Result<Exit> {
        let session = Session::open(common)?;
        let (bar, sandbox) = (self.judge.bar(&session.config), session.sandbox(&self.judge, true)?);
        let options = Options { bar, sandbox, ..session.options() };
        let mut docket = session.run(run::review, &options)?;
        let (shell, review) = (session.shell, &mut docket.review);
        let flagged = self.accept || self.remove || self.dismiss;
        let attended = io::stdin().is_terminal() && io::stderr().is_terminal();
        if attended && !flagged && session.format == Format::Human {
            ask(shell, review)?;
        } else {
            review.matters.iter_mut().for_each(|it| it.accepted = self.decides(&it.question));
            shell.tell(|page| {
                (0..review.matters.len()).for_each(|it| terminal::matter(page, review, it))
            });
        }
        let outcome = match review.matters.iter().any(|matter| matter.accepted) {
            true => session.run(|job| run::settle(job, &mut docket), &options)?,
            false => Outcome::default(),
        };
        let review = &docket.review;
        if session.format == Format::Json {
            shell.print(&json::review(review, &outcome.changes))?;
        }
        let settled = review.open().next().is_none() && review.mendable.is_empty();
        session.summarize(&outcome, settled, |page| terminal::reviewed(page, review));
        Ok(Exit::of(&outcome, settled))
    }

    fn decides(&self, question: &Question) -> bool {
        match question {
            Question::Changed { .. } | Question::Gone | Question::Fixed { .. } => self.accept,
            Question::Broken { .. } => self.remove,
            Question::Finding { .. } => self.dismiss,
        }
    }
}

/// Nothing is written until the last answer, so Ctrl-C changes nothing.
fn ask(shell: Shell, review: &mut report::Review) -> Result<()> {
    let (term, total) = (Term::stderr(), review.matters.len());
    let mut index = 0;
    while let Some(matter) = review.matters.get(index) {
        shell.tell(|page| terminal::matter(page, review, index));
        let same_cause =
            |other: &&report::Matter| other.cause().is_some_and(|it| Some(it) == matter.cause());
        let group = review.matters[index..].iter().take_while(same_cause).count().max(1);
        let all = if group > 1 { format!(", [a]ll {group} of this cause") } else { String::new() };
        let (number, question) = (index + 1, terminal::question(matter));
        term.write_str(&format!("({number}/{total}) {question} [y]es, [n]o{all}, [q]uit "))?;
        let answer = loop {
            match term.read_key_raw()? {
                Key::CtrlC => return Err(Interrupted.into()),
                Key::Escape => break 'q',
                Key::Char(key @ ('y' | 'n' | 'q')) => break key,
                Key::Char('a') if group > 1 => break 'a',
                _ => {}
            }
        };
        term.write_line(&answer.to_string())?;
        let answered = match answer {
            'q' => break,
            'a' => index..index + group,
            _ => index..index + 1,
        };
        index = answered.end;
        review.matters[answered].iter_mut().for_each(|matter| matter.accepted = answer != 'n');
    }
    Ok(())
}
