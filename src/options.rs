//! Flags and settings, merged.

use std::time::Duration;

use crate::author::{AuthorSpec, ModelSettings};
use crate::gate::Waivers;
use crate::judge::Bar;

#[derive(Debug)]
pub struct Options {
    pub bar: Bar,
    pub caps: Caps,
    /// Who is asked, in order: each gets the functions that those before it left.
    pub authors: Vec<AuthorSpec>,
    pub model: ModelSettings,
    /// How many requests may be in flight. 0 leaves it to the model's default.
    pub concurrency: usize,
    /// Also give a test to functions that handwritten tests already pass.
    pub all: bool,
    /// Try again where the attempts were used up.
    pub retry: bool,
    pub dry_run: bool,
    /// False once the user has agreed to run candidates unconfined.
    pub sandbox: bool,
    pub placement: Placement,
    pub waivers: Waivers,
    /// The project's own rules for tests, which go into every prompt.
    pub conventions: Option<String>,
}

#[derive(Clone, Copy, Debug)]
pub struct Caps {
    /// For each function and author.
    pub attempts: u32,
    pub tokens: u64,
    /// In US dollars.
    pub cost: f64,
    pub time: Option<Duration>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            bar: Bar::default(),
            caps: Caps::DEFAULT,
            authors: vec![AuthorSpec::Builtin],
            model: ModelSettings::default(),
            concurrency: 0,
            all: false,
            retry: false,
            dry_run: false,
            sandbox: true,
            placement: Placement::default(),
            waivers: Waivers::default(),
            conventions: None,
        }
    }
}

impl Caps {
    pub const DEFAULT: Self = Self { attempts: 3, tokens: 10_000_000, cost: 10.0, time: None };
}

/// Where a new `mod agent_tests` goes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Placement {
    #[default]
    Inline,
    /// In a file beside the source.
    Beside,
}
