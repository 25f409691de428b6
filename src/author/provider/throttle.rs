//! Keeps fewer requests in flight when a provider is overloaded, and more again as it recovers.

use tokio::sync::watch;

/// How many replies earn one more request in flight.
const REPLIES_A_STEP: usize = 2;

#[derive(Default)]
pub struct Throttle(watch::Sender<State>);

#[derive(Default)]
struct State {
    in_flight: usize,
    /// `None` until the first overload: the caller's own limit is the only one.
    limit: Option<usize>,
    /// How often the limit was cut.
    cuts: u64,
    replies: usize,
}

/// The right to have one request in flight.
pub struct Slot<'a> {
    throttle: &'a Throttle,
    cuts_before: u64,
}

impl Throttle {
    pub async fn enter(&self) -> Slot<'_> {
        let mut changes = self.0.subscribe();
        loop {
            if let Some(slot) = self.try_enter() {
                return slot;
            }
            changes.changed().await.expect("the throttle outlives its callers");
        }
    }

    fn try_enter(&self) -> Option<Slot<'_>> {
        let mut slot = None;
        self.0.send_if_modified(|state| {
            if state.limit.is_none_or(|limit| state.in_flight < limit) {
                state.in_flight += 1;
                slot = Some(Slot { throttle: self, cuts_before: state.cuts });
            }
            // Less room is no news to those who wait.
            false
        });
        slot
    }
}

impl Slot<'_> {
    pub fn succeeded(self) {
        self.throttle.0.send_modify(|state| {
            state.replies += 1;
            if state.replies.is_multiple_of(REPLIES_A_STEP) {
                state.limit = state.limit.map(|limit| limit + 1);
            }
        });
    }

    /// Requests that were in flight together report one overload, so only the first counts.
    pub fn overloaded(&self) {
        self.throttle.0.send_modify(|state| {
            if state.cuts == self.cuts_before {
                state.cuts += 1;
                state.limit = Some(state.in_flight.div_ceil(2));
            }
        });
    }
}

impl Drop for Slot<'_> {
    fn drop(&mut self) {
        self.throttle.0.send_modify(|state| state.in_flight -= 1);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fill(throttle: &Throttle) -> Vec<Slot<'_>> {
        (0..8).map_while(|_| throttle.try_enter()).collect()
    }

    #[test]
    fn a_burst_of_overloads_halves_the_limit_once_and_replies_restore_it() {
        let throttle = Throttle::default();
        fill(&throttle).into_iter().for_each(|slot| slot.overloaded());
        let mut widths = Vec::new();
        for _ in 0..3 {
            let slots = fill(&throttle);
            widths.push(slots.len());
            slots.into_iter().for_each(Slot::succeeded);
        }
        assert_eq!(widths, [4, 6, 8]);
    }

    #[test]
    fn one_request_is_always_allowed() {
        let throttle = Throttle::default();
        for _ in 0..9 {
            fill(&throttle).iter().for_each(Slot::overloaded);
        }
        assert_eq!(fill(&throttle).len(), 1);
    }
}
