//! What outlives a run, in the scratch folder. Knows nothing of how it is shown.

mod journal;
mod ledger;
mod measurements;

use sha2::{Digest, Sha256};

pub use journal::{History, Journal, Paused, Settled, Step};
pub use ledger::{Lease, Ledger, Terms};
pub use measurements::{Measurement, Measurements};

/// A hash that stays the same across releases and machines.
pub fn digest(parts: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update(part.as_ref());
        hasher.update([0]);
    }
    hasher.finalize()[..16].iter().map(|byte| format!("{byte:02x}")).collect()
}
