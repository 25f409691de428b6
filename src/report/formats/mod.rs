//! What a program reads. Each format is a pure function that gives the whole document.

mod cobertura;
pub mod github;
mod html;
pub mod json;
mod junit;
mod lcov;
mod patch;

use std::path::Path;

pub use cobertura::cobertura;
pub use html::html;
pub use junit::junit;
pub use lcov::lcov;
pub use patch::patch;

use super::Outcome;
use super::text::inert;
use crate::gate::Ruling;

/// The result of `check`, and where it was made.
pub struct Checked<'a> {
    pub outcome: &'a Outcome,
    pub ruling: &'a Ruling,
    /// The workspace root.
    pub root: &'a Path,
    /// The way from the git root to the workspace root: empty, or ending in a slash.
    pub git_prefix: &'a str,
}

/// For XML's text and its double-quoted attributes.
fn xml(text: &str) -> String {
    let text = inert(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    text.replace('"', "&quot;").replace('\n', "&#10;")
}

#[cfg(test)]
fn render(format: impl Fn(&Checked) -> String, outcome: &Outcome) -> String {
    let ruling = crate::gate::Gate::default().rule(outcome);
    format(&Checked { outcome, ruling: &ruling, root: Path::new("my crate"), git_prefix: "sub/" })
}
