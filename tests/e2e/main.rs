//! End-to-end tests, in one binary because linking is slow.

#[path = "../support/mod.rs"]
pub mod support;

mod agents;
mod builtin;
mod exec;
mod gate;
mod providers;
mod selection;
mod shapes;
