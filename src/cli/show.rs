//! `show`: one function, explained.

use anyhow::Result;

use super::exit::Exit;
use super::flags::{Common, Format, JudgeFlags};
use super::session::Session;
use crate::report::formats::json;
use crate::report::terminal;
use crate::run;

/// Show one function's test, missed lines, missed mutants and attempts
#[derive(clap::Args)]
pub struct Show {
    /// Its id as `list` shows it, the end of that, or Type::method
    function: String,
    #[command(flatten)]
    judge: JudgeFlags,
}

impl Show {
    pub fn run(self, common: &Common) -> Result<Exit> {
        let mut session = Session::open(common)?;
        session.selected.narrow_to(&session.project.catalog, &self.function)?;
        let outcome = session.run(run::inspect, &session.judging_options(&self.judge)?)?;
        match session.format {
            Format::Human => session.shell.answer(|page| {
                outcome.functions.iter().for_each(|it| terminal::show(page, it, &outcome));
            })?,
            Format::Json => session.shell.print(&json::outcome(&outcome, Default::default()))?,
        }
        outcome.stop.iter().for_each(|stop| session.shell.warn(&stop.words()));
        Ok(Exit::of(&outcome, true))
    }
}
