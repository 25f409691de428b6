//! The thread that runs the lab, so that builds overlap with requests.

use std::collections::BTreeMap;
use std::sync::mpsc;

use anyhow::Result;
use tokio::sync::mpsc::UnboundedSender;

use crate::catalog::FunctionIx;
use crate::lab::{Confirmed, Confirmer, Entry, Lab, Tried, Verdicts};
use crate::patch::TestItem;

pub enum Order {
    Wave(Vec<Entry>),
    Confirm(BTreeMap<FunctionIx, Vec<TestItem>>),
}

pub enum Done {
    Wave(Vec<(FunctionIx, Tried)>),
    Confirm(Confirmed, Verdicts),
}

/// Serves orders until there are no more.
pub fn serve(
    lab: &mut Lab,
    mut confirmer: Confirmer,
    orders: mpsc::Receiver<Order>,
    done: UnboundedSender<Result<Done>>,
) {
    for order in orders {
        let result = match order {
            Order::Wave(entries) => lab.wave(&entries).map(|tried| {
                Done::Wave(entries.iter().map(|entry| entry.function).zip(tried).collect())
            }),
            Order::Confirm(tests) => {
                confirmer.confirm(tests).map(|(confirmed, each)| Done::Confirm(confirmed, each))
            }
        };
        if done.send(result).is_err() {
            return;
        }
    }
}
