//! Splices tests and their markers into source text, for scratch and real files alike.

mod layout;
mod marker;
mod names;
mod orphans;
mod splice;
#[cfg(test)]
mod tests;

pub use layout::{Layout, MarkedTest, TestsById};
pub use marker::{Marker, Role, TestItem, Values};
pub use orphans::Orphan;
pub use splice::{Edit, Spliced, splice};
