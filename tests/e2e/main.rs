//! End-to-end tests, in one binary because linking is slow.

#[path = "../support/mod.rs"]
pub mod support;

mod agents;
mod builtin;
mod exec;
mod gate;
mod generation;
mod judge;
mod life_cycle;
mod providers;
#[cfg(target_os = "linux")]
mod safety;
mod selection;
mod shapes;
mod soak;
