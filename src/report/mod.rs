//! Events and results, shown to people and to programs. Knows nothing of how evidence is made.

mod event;
mod outcome;

pub use event::*;
pub use outcome::*;
