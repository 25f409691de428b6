//! The parts of `cargo agent-tests`. `docs/architecture.md` says how they fit together.
//! This library serves the binary and its tests, and is no stable interface.

pub mod author;
pub mod candidate;
pub mod catalog;
pub mod cli;
pub mod config;
pub mod error;
pub mod evidence;
pub mod exec;
pub mod gate;
pub mod judge;
pub mod lab;
pub mod mend;
pub mod options;
pub mod patch;
pub mod plan;
pub mod report;
pub mod run;
pub mod select;
pub mod store;
pub mod syntax;
