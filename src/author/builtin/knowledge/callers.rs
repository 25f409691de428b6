//! The ways to reach a function through those that call it.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashSet};

use super::Knowledge;
use super::body::{Body, Edge, Effect};
use crate::catalog::*;

const MAX_ROUTES: usize = 60;
/// A guessed call counts as this many sure ones.
const GUESS_DISTANCE: u32 = 4;

/// A function to call in order to run another.
#[derive(Clone, Debug)]
pub struct Route {
    pub entry: FunctionIx,
    /// The types whose impls lie on the way, which the entry's generics should be set to.
    pub through: Vec<Ty>,
}

pub fn index(catalog: &Catalog, bodies: &[Body]) -> Vec<Vec<Edge>> {
    let mut callers = vec![Vec::new(); bodies.len()];
    // Operators, `for`, `?`, formatting and dropping call trait methods without naming them.
    let implicit = |(index, record): (usize, &TypeDef)| {
        let impls = record.impls.iter().map(|it| &catalog[*it]).filter(|it| {
            it.of_trait.as_ref().is_some_and(|it| it.name != "Hash" && it.name != "Debug")
        });
        let is_private = !catalog.is_exported(&Def::Type(TypeIx(index)));
        impls.filter(|_| is_private).flat_map(|it| it.functions.clone()).collect()
    };
    let implicit: Vec<Vec<FunctionIx>> = catalog.types.iter().enumerate().map(implicit).collect();
    for (function, body) in catalog.function_indexes().zip(bodies) {
        for call in &body.calls {
            callers[call.function.0].push(Edge { function, is_guess: call.is_guess });
        }
        for callee in body.types.iter().flat_map(|ty| &implicit[ty.0]) {
            callers[callee.0].push(Edge { function, is_guess: true });
        }
        if let Some(parent) = catalog[function].parent {
            callers[function.0].push(Edge { function: parent, is_guess: false });
        }
    }
    callers
}

pub fn spread_effects(bodies: &mut [Body], callers: &[Vec<Edge>]) {
    let mut pending: Vec<usize> = (0..bodies.len()).collect();
    while let Some(callee) = pending.pop() {
        for caller in
            callers[callee].iter().filter(|edge| !edge.is_guess).map(|edge| edge.function.0)
        {
            if bodies[caller].effect < bodies[callee].effect {
                bodies[caller].effect = bodies[callee].effect;
                pending.push(caller);
            }
        }
    }
}

impl Knowledge {
    /// The direct and indirect callers that a test may call, the most promising first.
    pub fn routes_to(&self, goal: FunctionIx) -> Vec<Route> {
        let mut routes: Vec<(u32, Route)> = Vec::new();
        let mut queue = BinaryHeap::from([Reverse((0, goal, None::<usize>))]);
        let mut seen = HashSet::new();
        while let Some(Reverse((distance, entry, callee))) = queue.pop() {
            if !seen.insert(entry) || routes.len() == MAX_ROUTES {
                continue;
            }
            let mut through = callee.map_or(Vec::new(), |it| routes[it].1.through.clone());
            through.extend(self.catalog.self_ty(entry).cloned());
            for caller in &self.callers[entry.0] {
                let step = if caller.is_guess { GUESS_DISTANCE } else { 1 };
                queue.push(Reverse((distance + step, caller.function, Some(routes.len()))));
            }
            routes.push((distance, Route { entry, through }));
        }
        routes.retain(|(_, route)| route.entry != goal && self.is_safe_to_call(route.entry));
        routes.sort_by_key(|(distance, route)| {
            let record = &self.catalog[route.entry];
            let is_unwelcome = record.deprecated || self.body(route.entry).effect != Effect::None;
            distance
                + 3 * u32::from(!record.public)
                + u32::from(record.docs.is_empty())
                + 8 * u32::from(is_unwelcome)
        });
        routes.into_iter().map(|(_, route)| route).collect()
    }
}
