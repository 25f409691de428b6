//! The command line: flags and settings in, one `Options` to the run, reports and an exit code out.

mod agent;
mod authors;
mod check;
mod clean;
mod completions;
mod exit;
mod flags;
mod generate;
mod list;
mod review;
mod session;
mod show;

use std::env;
use std::process::ExitCode;

use anyhow::Result;
use clap::error::ErrorKind;
use clap::parser::ValueSource;
use clap::{ArgMatches, CommandFactory, FromArgMatches};

use self::exit::Exit;
use self::flags::Common;

const EXAMPLES: &str = "\
Examples:
  cargo agent-tests                            test every function; no model is needed
  cargo agent-tests --model ollama:qwen3:8b    let a local model write the tests
  cargo agent-tests --only parse --dry-run     print a patch for some functions
  cargo agent-tests show Version::parse        see what one function's tests miss
  cargo agent-tests check --since origin/main  gate a pull request
  cargo agent-tests guide                      how a coding agent writes the tests";

const EXIT_CODES: &str = "\
Exit codes:
  0    every selected function passes or is skipped
  1    some function does not pass, or the gate fails
  2    wrong usage, or a filter that matches nothing
  3    could not run
  4    a cap ended the run
  130  interrupted

A project's settings, skips and waivers go in .cargo/agent-tests.toml.";

/// Gives every function of a Rust crate a test, proves that it works, and stops
///
/// For each function that your tests do not pass yet, an author proposes a test. The tool builds it
/// in a scratch copy and keeps the best one that is green. A function passes when tests run all of
/// its lines, notice when its body is replaced, and catch most of its other mutants, which are
/// small planted bugs. Tests go in a `mod agent_tests` beside the function; nothing else changes.
#[derive(clap::Parser)]
#[command(name = "cargo-agent-tests", bin_name = "cargo agent-tests", version)]
#[command(styles = clap_cargo::style::CLAP_STYLING, max_term_width = 100)]
#[command(after_help = EXAMPLES, after_long_help = format!("{EXAMPLES}\n\n{EXIT_CODES}"))]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    generate: generate::Generate,
    #[command(flatten)]
    common: Common,
}

#[derive(clap::Subcommand)]
enum Command {
    Generate(Box<generate::Generate>),
    List(list::List),
    Check(Box<check::Check>),
    Show(show::Show),
    Review(review::Review),
    Clean(clean::Clean),
    Guide(agent::Guide),
    Next(agent::Next),
    Submit(agent::Submit),
    Lookup(agent::Lookup),
    Status(agent::Status),
    Mcp(agent::Mcp),
    Completions(completions::Completions),
}

pub fn main() -> ExitCode {
    let cli = match Cli::from_arguments(env::args_os().collect()) {
        Ok(cli) => cli,
        Err(error) => {
            // A closed pipe is all that can go wrong here.
            let _ = error.print();
            return if error.use_stderr() { Exit::Usage } else { Exit::Passed }.into();
        }
    };
    let shell = cli.common.shell();
    let exit = cli.run().unwrap_or_else(|error| {
        shell.error(&error);
        Exit::of_error(&error)
    });
    exit.into()
}

impl Cli {
    fn from_arguments(mut arguments: Vec<std::ffi::OsString>) -> Result<Self, clap::Error> {
        // Cargo passes on the subcommand's own name.
        if arguments.get(1).is_some_and(|first| first == "agent-tests") {
            arguments.remove(1);
        }
        let mut command = Self::command();
        let matches = command.try_get_matches_from_mut(arguments)?;
        refuse_misplaced_flags(&mut command, &matches)?;
        Self::from_arg_matches(&matches)
    }

    fn run(self) -> Result<Exit> {
        match self.command {
            None => self.generate.run(&self.common),
            Some(Command::Generate(command)) => command.run(&self.common),
            Some(Command::List(command)) => command.run(&self.common),
            Some(Command::Check(command)) => command.run(&self.common),
            Some(Command::Show(command)) => command.run(&self.common),
            Some(Command::Review(command)) => command.run(&self.common),
            Some(Command::Clean(command)) => command.run(&self.common),
            Some(Command::Guide(command)) => command.run(&self.common),
            Some(Command::Next(command)) => command.run(&self.common),
            Some(Command::Submit(command)) => command.run(&self.common),
            Some(Command::Lookup(command)) => command.run(&self.common),
            Some(Command::Status(command)) => command.run(&self.common),
            Some(Command::Mcp(command)) => command.run(self.common),
            Some(Command::Completions(command)) => command.run(&self.common),
        }
    }
}

/// Before a subcommand, a flag would go to the default command and be ignored:
/// `--dry-run clean` would remove tests.
fn refuse_misplaced_flags(
    command: &mut clap::Command,
    matches: &ArgMatches,
) -> Result<(), clap::Error> {
    let Some(subcommand) = matches.subcommand_name() else { return Ok(()) };
    let typed = |flag: &&clap::Arg| {
        !flag.is_global_set()
            && matches.ids().any(|id| id == flag.get_id())
            && matches.value_source(flag.get_id().as_str()) == Some(ValueSource::CommandLine)
    };
    let Some(flag) = command.get_arguments().find(typed).map(ToString::to_string) else {
        return Ok(());
    };
    let advice = format!("'{flag}' cannot come before '{subcommand}'; put the subcommand first");
    Err(command.error(ErrorKind::ArgumentConflict, advice))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Result<Cli, clap::Error> {
        Cli::from_arguments(line.split(' ').map(Into::into).collect())
    }

    #[test]
    fn it_runs_under_cargo_and_alone_with_cargos_flags_on_either_side() {
        Cli::command().debug_assert();
        for line in ["tool agent-tests -p a list", "tool list -p a"] {
            let cli = parse(line).unwrap();
            assert!(matches!(cli.command, Some(Command::List(_))));
            assert_eq!(cli.common.selection().workspace.package, ["a"]);
        }
    }

    #[test]
    fn a_flag_that_would_be_ignored_is_refused() {
        let refusal = parse("tool --dry-run clean").err().unwrap().to_string();
        assert!(refusal.contains("'--dry-run' cannot come before 'clean'"), "{refusal}");
    }

    #[test]
    fn the_docs_name_every_command_and_flag_and_no_other() {
        let mut root = Cli::command();
        root.build();
        let commands = || root.get_subcommands().filter(|command| command.get_name() != "help");
        let flags = commands().chain([&root]).flat_map(clap::Command::get_arguments);
        let flags: std::collections::BTreeSet<_> = flags.filter_map(clap::Arg::get_long).collect();
        let docs = include_str!("../../docs/configuration.md");
        let flag = regex::Regex::new(r"[` ]--([a-z][a-z-]+)").unwrap();
        let documented = flag.captures_iter(docs).map(|found| found.extract::<1>().1[0]).collect();
        assert_eq!(flags, documented);
        for name in commands().map(clap::Command::get_name) {
            assert!(docs.contains(&format!("| `{name}")), "{name}");
        }
    }
}
