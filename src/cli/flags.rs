//! The flags that several commands share. Cargo's keep cargo's names and headings.

use std::path::PathBuf;

use clap::{ArgAction, ColorChoice};

use crate::catalog::Selection;
use crate::config::{Percent, ProjectConfig};
use crate::judge::Bar;
use crate::report::terminal::{Shell, Verbosity};
use crate::select::Filters;

#[derive(clap::Args)]
pub struct Common {
    #[command(flatten)]
    pub filters: Filters,
    #[command(flatten)]
    cargo: CargoFlags,
    #[command(flatten)]
    output: OutputFlags,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Package and Feature Selection")]
struct CargoFlags {
    /// Package to work on (repeatable)
    #[arg(short, long, global = true, value_name = "SPEC")]
    package: Vec<String>,
    /// Work on all packages in the workspace
    #[arg(long, global = true)]
    workspace: bool,
    /// Leave a package out of --workspace (repeatable)
    #[arg(long, global = true, value_name = "SPEC")]
    exclude: Vec<String>,
    /// Path to Cargo.toml
    #[arg(long, global = true, value_name = "PATH")]
    manifest_path: Option<PathBuf>,
    /// Space or comma separated list of features to activate
    #[arg(short = 'F', long, global = true, value_delimiter = ' ')]
    features: Vec<String>,
    /// Activate all available features
    #[arg(long, global = true)]
    all_features: bool,
    /// Do not activate the `default` feature
    #[arg(long, global = true)]
    no_default_features: bool,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
struct OutputFlags {
    /// What goes to stdout, besides the words on stderr
    #[arg(long, global = true, value_enum, default_value_t)]
    format: Format,
    /// Also show each command, each attempt and every row
    #[arg(short, long, global = true, action = ArgAction::Count, conflicts_with = "quiet")]
    verbose: u8,
    /// Show no progress, and no summary when all is well
    #[arg(short, long, global = true)]
    quiet: bool,
    /// Coloring
    #[arg(long, global = true, value_name = "WHEN", default_value = "auto")]
    #[arg(env = "CARGO_TERM_COLOR", hide_env_values = true)]
    color: ColorChoice,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Human,
    Json,
}

impl Common {
    pub fn selection(&self) -> Selection {
        let (flags, mut selection) = (&self.cargo, Selection::default());
        selection.manifest.manifest_path = flags.manifest_path.clone();
        selection.workspace.package = flags.package.clone();
        selection.workspace.workspace = flags.workspace;
        selection.workspace.exclude = flags.exclude.clone();
        selection.features.features = flags.features.clone();
        selection.features.all_features = flags.all_features;
        selection.features.no_default_features = flags.no_default_features;
        selection
    }

    pub fn format(&self) -> Format {
        self.output.format
    }

    pub fn shell(&self) -> Shell {
        let verbosity = match (self.output.quiet, self.output.verbose) {
            (true, _) => Verbosity::Quiet,
            (false, 0) => Verbosity::Normal,
            (false, _) => Verbosity::Verbose,
        };
        let color = match self.output.color {
            ColorChoice::Auto => None,
            choice => Some(choice == ColorChoice::Always),
        };
        Shell { verbosity, color }
    }
}

/// For the commands that run tests and reach verdicts.
#[derive(clap::Args)]
#[command(next_help_heading = "Judging")]
pub struct JudgeFlags {
    /// The share of a function's lines that tests must run [default: 100]
    #[arg(long, value_name = "PERCENT")]
    min_coverage: Option<Percent>,
    /// The share of its mutants that they must catch; 0 turns mutation off [default: 70]
    #[arg(long, value_name = "PERCENT")]
    min_mutation_score: Option<Percent>,
    /// Run candidates and mutants unconfined, with all of your permissions
    #[arg(long)]
    pub no_sandbox: bool,
}

impl JudgeFlags {
    pub fn bar(&self, config: &ProjectConfig) -> Bar {
        let bar = config.bar();
        Bar {
            min_coverage: self.min_coverage.map_or(bar.min_coverage, f64::from),
            min_mutation_score: self.min_mutation_score.map_or(bar.min_mutation_score, f64::from),
        }
    }
}
