//! The crate that is linked into the lab's scratch builds, and into nothing that is kept.
//!
//! The project's own rustc compiles it, so it has no dependencies and keeps to Rust 1.70.

#![cfg_attr(const_switch, feature(core_intrinsics, const_eval_select), allow(internal_features))]

mod drive;
mod holes;
pub mod observe;
pub mod protocol;
mod search;
mod shrink;
mod stand_in;
mod switch;
mod trial;
mod variety;
mod vary;

pub use drive::drive;
pub use holes::{choose, hole, list, slice};
pub use stand_in::StandIn;
pub use std;
pub use switch::{at, default};
pub use trial::{case, step};
