//! `clean`: takes the generated tests out again.

use anyhow::Result;

use super::exit::Exit;
use super::flags::Common;
use super::session::Session;
use crate::options::Options;
use crate::report::terminal;
use crate::run;

/// Remove the generated tests that nobody has edited
#[derive(clap::Args)]
pub struct Clean {
    /// Print the patch on stdout, and change no source
    #[arg(long)]
    dry_run: bool,
}

impl Clean {
    pub fn run(self, common: &Common) -> Result<Exit> {
        let Self { dry_run } = self;
        let session = Session::open(common)?;
        let outcome = session.run(run::clean, &Options { dry_run, ..session.options() })?;
        session.print_changes(&outcome, dry_run)?;
        session.summarize(&outcome, true, |page| terminal::cleaned(page, &outcome, dry_run));
        Ok(Exit::of(&outcome, true))
    }
}
