//! The long-term memory: how accepted tests built the types that this function takes.

use std::cmp::Reverse;

use super::reach::input_types;
use super::text::{clip, tidy, words};
use crate::catalog::{Catalog, FunctionIx};

const EXAMPLE_BYTES: usize = 500;
/// Only this many are read, so that a brief takes no longer in a large crate.
const CONSIDERED: usize = 48;

/// The best example, and a second only if it builds a type that the first does not.
pub fn most_useful(
    catalog: &Catalog,
    function: FunctionIx,
    accepted: &[(FunctionIx, String)],
) -> Vec<String> {
    let target_of = |function: FunctionIx| catalog[catalog[function].module].target;
    let mut needed: Vec<_> =
        input_types(catalog, function).iter().map(|ty| catalog[*ty].name.as_str()).collect();
    let distance = |other: FunctionIx| {
        let related =
            catalog[other].type_name.as_deref().is_some_and(|name| needed.contains(&name));
        (!related, other.0.abs_diff(function.0), other)
    };
    let mut nearest: Vec<_> = (accepted.iter())
        .filter(|(other, _)| *other != function && target_of(*other) == target_of(function))
        .map(|(other, test)| (distance(*other), test))
        .collect();
    if nearest.len() > CONSIDERED {
        nearest.select_nth_unstable(CONSIDERED);
        nearest.truncate(CONSIDERED);
    }
    nearest.sort_unstable();
    let tests: Vec<_> = nearest.iter().map(|(_, test)| clip(&bare(test), EXAMPLE_BYTES)).collect();

    let builds = |test: &str, name: &str| words(test).any(|word| word == name);
    let mut chosen = Vec::new();
    while chosen.len() < 2 {
        let built = |test: &str| needed.iter().filter(|name| builds(test, name)).count();
        let best = tests.iter().min_by_key(|test| Reverse(built(test)));
        let Some(best) = best.filter(|test| chosen.is_empty() || built(test) > 0) else { break };
        needed.retain(|name| !builds(best, name));
        chosen.push(best.clone());
    }
    chosen
}

/// A test without its marker, which an author must not copy.
pub fn bare(test: &str) -> String {
    let lines: Vec<_> = test.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
    tidy(&lines.join("\n"))
}
