//! The parts of `cargo agent-tests`. `docs/architecture.md` says how they fit together.
//! This library serves the binary and its tests, and is no stable interface.

pub mod author;
mod candidate;
mod catalog;
pub mod cli;
mod config;
mod error;
mod evidence;
pub mod exec;
mod gate;
mod judge;
mod lab;
mod mend;
mod options;
pub mod patch;
mod plan;
pub mod report;
mod run;
mod select;
mod store;
mod syntax;
