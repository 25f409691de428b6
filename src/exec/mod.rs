//! Scratch copies, cargo, processes and the sandbox. Knows nothing of what is being measured.

mod atomic;
mod build;
mod capture;
mod children;
mod copy;
mod diagnostics;
mod environment;
mod manifest;
mod outside;
mod process;
mod runner;
mod sandbox;
mod scratch;
mod toolchain;
mod tree;
mod wrapper;

pub use atomic::write_atomically;
pub use build::{BinaryKind, Build, BuildCommand, Built, TestBinary};
pub use children::{Interrupted, interrupt, interrupted};
pub use environment::PROVIDER_KEYS;
pub use process::Exit;
pub use runner::{PROFILE_VARIABLE, Ran, Runner, TestRun, Trust};
pub use sandbox::confinement;
pub use scratch::{Scratch, fingerprint};
pub use toolchain::{clippy_available, rustfmt};
pub use tree::Tree;
pub use wrapper::wrapper_main;
