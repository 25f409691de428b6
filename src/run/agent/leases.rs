//! Who gets which function, so that no two agents work on one.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use crate::store::Lease;

/// Long enough to write several tests. After that, the holder is taken to be gone.
const TERM: Duration = Duration::from_secs(15 * 60);

pub struct Leases<'a> {
    pub by_id: &'a mut BTreeMap<String, Lease>,
    /// Who is calling.
    pub agent: Option<&'a str>,
    pub now: SystemTime,
}

impl Leases<'_> {
    /// Ends those that have expired, and those of functions that have left the loop.
    pub fn prune(&mut self, has_left: impl Fn(&str) -> bool) {
        self.by_id.retain(|id, lease| lease.until > self.now && !has_left(id));
    }

    /// Where a function comes among those that the caller may be given, lowest first.
    pub fn rank(&self, id: &str) -> Option<u8> {
        match self.by_id.get(id) {
            None => Some(1),
            Some(lease) if lease.agent.as_deref() != self.agent => None,
            Some(_) if self.agent.is_some() => Some(0),
            // With no name, a caller may be the holder or not. One that was told what is missing
            // and calls again has most likely left it for later.
            Some(lease) => lease.answered.then_some(2),
        }
    }

    pub fn grant(&mut self, id: &str, answered: bool) {
        let holder = self.by_id.get(id).and_then(|lease| lease.agent.clone());
        let agent = self.agent.map(Into::into).or(holder);
        self.by_id.insert(id.into(), Lease { agent, until: self.now + TERM, answered });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_function_is_nobody_elses_until_its_lease_expires() {
        let (mut by_id, now) = (BTreeMap::new(), SystemTime::UNIX_EPOCH);
        let mut leases = Leases { by_id: &mut by_id, agent: Some("a"), now };
        leases.grant("f", true);
        assert!(leases.rank("f").unwrap() < leases.rank("g").unwrap());
        for other in [Some("b"), None] {
            leases.agent = other;
            assert_eq!(leases.rank("f"), None);
        }
        leases.now += TERM;
        leases.prune(|_| false);
        assert_eq!(leases.rank("f"), leases.rank("g"));
    }

    #[test]
    fn with_no_names_a_function_comes_again_only_once_answered_and_then_last() {
        let mut by_id = BTreeMap::new();
        let mut leases = Leases { by_id: &mut by_id, agent: None, now: SystemTime::UNIX_EPOCH };
        leases.grant("f", false);
        assert_eq!(leases.rank("f"), None);
        leases.grant("f", true);
        assert!(leases.rank("f") > leases.rank("g"));
    }
}
