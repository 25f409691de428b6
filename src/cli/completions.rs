//! `completions`: a script for the user's shell.

use anyhow::Result;
use clap::CommandFactory;

use super::Cli;
use super::exit::Exit;
use super::flags::Common;

/// Print a completion script for a shell
#[derive(clap::Args)]
pub struct Completions {
    shell: clap_complete::Shell,
}

impl Completions {
    pub fn run(self, common: &Common) -> Result<Exit> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "cargo-agent-tests", &mut script);
        // For bash, clap_complete spells a name with hyphens in two ways that never match.
        let script = String::from_utf8(script)?
            .replace("cargo__subcmd__agent__subcmd__tests", "cargo__agent__tests");
        common.shell().print(&script)?;
        Ok(Exit::Passed)
    }
}
