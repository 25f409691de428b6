//! `cargo agent-tests`: the main job.

use std::num::NonZeroU32;

use anyhow::Result;

use super::authors::AuthorFlags;
use super::exit::Exit;
use super::flags::{Common, JudgeFlags};
use super::session::Session;
use crate::author::{AuthorSpec, UserConfig, consent};
use crate::config::{Dollars, ProjectConfig, Span};
use crate::error::UsageError;
use crate::options::{Caps, Options};
use crate::report::terminal::{self, Advice};
use crate::run;

/// Write tests until each function passes or has used its attempts (the default)
#[derive(clap::Args)]
pub struct Generate {
    /// Print the patch on stdout, and change no source
    #[arg(long)]
    dry_run: bool,
    /// Also give a test to the functions that handwritten tests already pass
    #[arg(long)]
    all: bool,
    /// Try again where an earlier run used up the attempts
    #[arg(long)]
    retry: bool,
    #[command(flatten)]
    authors: AuthorFlags,
    #[command(flatten)]
    caps: CapFlags,
    #[command(flatten)]
    judge: JudgeFlags,
}

#[derive(Default, clap::Args)]
#[command(next_help_heading = "Caps")]
struct CapFlags {
    #[arg(long, value_name = "N")]
    #[arg(help = capped("Attempts for each function and author", Caps::DEFAULT.attempts))]
    attempts: Option<NonZeroU32>,
    #[arg(long, value_name = "N")]
    #[arg(help = capped("Tokens for the run, in and out", Caps::DEFAULT.tokens))]
    max_tokens: Option<u64>,
    #[arg(long, value_name = "DOLLARS")]
    #[arg(help = capped("US dollars for the run", Caps::DEFAULT.cost))]
    max_cost: Option<Dollars>,
    /// Time for the run, such as 90s or 2h [default: no limit]
    #[arg(long, value_name = "TIME")]
    max_time: Option<Span>,
}

fn capped(what: &str, default: impl std::fmt::Display) -> String {
    format!("{what} [default: {default}]")
}

impl Generate {
    pub fn run(self, common: &Common) -> Result<Exit> {
        let user = UserConfig::load().map_err(|error| UsageError(format!("{error:#}")))?;
        let mut chosen = self.authors.named(user)?;
        let session = Session::open(common)?;
        if chosen.is_empty() && session.selected.judged() > 0 {
            let answer = consent::choose(session.selected.judged())?;
            chosen.extend(Some(answer).filter(|answer| *answer != AuthorSpec::Builtin));
        }
        let advice = Advice { dry_run: self.dry_run, builtin_by_default: chosen.is_empty() };
        let options = Options {
            bar: self.judge.bar(&session.config),
            caps: self.caps.over(&session.config),
            authors: self.authors.lineup(chosen)?,
            model: self.authors.settings(),
            concurrency: self.authors.concurrency.map_or(0, usize::from),
            all: self.all,
            retry: self.retry,
            dry_run: self.dry_run,
            sandbox: session.sandbox(&self.judge, true)?,
            ..session.options()
        };
        let outcome = session.run(run::generate, &options)?;
        let passed = outcome.totals().short() == 0;
        session.print_changes(&outcome, self.dry_run)?;
        session.summarize(&outcome, passed, |page| terminal::generated(page, &outcome, &advice));
        Ok(Exit::of(&outcome, passed))
    }
}

impl CapFlags {
    /// The money is the user's, so a project can lower its caps but only a flag can raise them.
    fn over(&self, config: &ProjectConfig) -> Caps {
        let default = Caps::DEFAULT;
        let tokens = config.max_tokens.map_or(default.tokens, |it| it.min(default.tokens));
        let cost = config.max_cost.map_or(default.cost, |it| it.0.min(default.cost));
        Caps {
            attempts: self.attempts.or(config.attempts).map_or(default.attempts, NonZeroU32::get),
            tokens: self.max_tokens.unwrap_or(tokens),
            cost: self.max_cost.map_or(cost, |it| it.0),
            time: self.max_time.or(config.max_time).map(|span| span.0),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_project_can_lower_what_is_spent_but_only_a_flag_can_raise_it() {
        let config = "max-tokens = 500\nmax-cost = 9000\nattempts = 5".parse().unwrap();
        let caps = CapFlags::default().over(&config);
        assert_eq!((caps.tokens, caps.cost, caps.attempts), (500, Caps::DEFAULT.cost, 5));
        let flags = CapFlags { max_cost: Some(Dollars(50.0)), ..CapFlags::default() };
        assert_eq!(flags.over(&config).cost, 50.0);
    }
}
