//! Whether a judged tree is good enough. Pure functions: knows nothing of files or terminals.

mod waivers;

pub use waivers::{Scope, Stale, Waiver, Waivers};
