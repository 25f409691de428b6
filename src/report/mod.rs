//! Events and results, shown to people and to programs. Knows nothing of how evidence is made.

mod event;
pub mod formats;
mod outcome;
mod review;
#[cfg(test)]
pub mod sample;
pub mod terminal;
pub mod text;
mod view;

pub use event::*;
pub use outcome::*;
pub use review::*;
pub use view::Totals;
