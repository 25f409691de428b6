//! What a workspace holds, as plain data with byte ranges. Knows nothing of models or builds.

mod model;

pub use model::*;
