//! What the end-to-end tests share: a scripted model, and a crate to run the real binary on.

mod project;
mod server;

pub use project::*;
pub use server::*;
