//! The literals that a search on one function should try.

use std::collections::HashSet;

use super::knowledge::{Knowledge, Literal, Usage, examples, literals_in, quoted_in};
use crate::catalog::*;

const MAX_SEEDS: usize = 150;
const MAX_CALLEES: usize = 24;
const MAX_CALLERS: usize = 6;

/// Each source gets a share first, so that no long one crowds out the rest.
pub fn gather(knowledge: &Knowledge, function: FunctionIx, mined: &Usage) -> Vec<String> {
    let catalog = &*knowledge.catalog;
    let callers: Vec<_> =
        knowledge.routes_to(function).iter().take(MAX_CALLERS).map(|it| it.entry).collect();
    let mut types = catalog.types_of(function);
    types.extend(callers.iter().flat_map(|caller| catalog.types_of(*caller)));
    let given = |ty: &TypeIx| {
        let name = &catalog[*ty].name;
        knowledge.usage.given_to(name).chain(mined.given_to(name)).cloned().collect::<Vec<_>>()
    };
    let parsers = types.iter().take(3).flat_map(|ty| catalog.constructors(*ty).into_iter().take(4));
    let in_bodies =
        |functions: Vec<FunctionIx>| functions.into_iter().flat_map(|it| in_body(knowledge, it));
    let module_docs = catalog.ancestors(catalog[function].module).map(|it| &catalog[it].docs);
    let sources: [(usize, Vec<Literal>); 8] = [
        (25, in_docs(&catalog[function].docs)),
        (25, types.iter().take(6).flat_map(given).collect()),
        (15, callers.iter().flat_map(|it| in_docs(&catalog[*it].docs)).collect()),
        (50, in_body(knowledge, function)),
        (10, types.iter().take(3).flat_map(|ty| in_docs(&catalog[*ty].docs)).collect()),
        (20, in_bodies(callees(knowledge, vec![function])).collect()),
        (
            15,
            in_bodies(callees(knowledge, callers.iter().copied().chain(parsers).collect()))
                .collect(),
        ),
        (10, module_docs.flat_map(|docs| in_docs(docs)).collect()),
    ];
    let mut seen = HashSet::new();
    let mut seeds = Vec::new();
    for is_first_pass in [true, false] {
        for (share, literals) in &sources {
            let fresh = literals.iter().filter(|literal| seen.insert(*literal));
            seeds.extend(
                fresh
                    .take(if is_first_pass { *share } else { MAX_SEEDS })
                    .map(|it| it.text.clone()),
            );
        }
    }
    seeds.truncate(MAX_SEEDS);
    seeds
}

fn in_docs(docs: &str) -> Vec<Literal> {
    examples(docs)
        .iter()
        .flat_map(|example| literals_in(&example.code))
        .chain(quoted_in(docs))
        .collect()
}

/// With the examples in its comments, and the literals of the constants that it names, except tables.
fn in_body(knowledge: &Knowledge, function: FunctionIx) -> Vec<Literal> {
    const MAX_CONSTANT_BYTES: usize = 400;
    let catalog = &*knowledge.catalog;
    let constants = knowledge.body(function).constants.iter().map(|it| &catalog[*it]);
    let small = constants.filter(|constant| constant.value.len() <= MAX_CONSTANT_BYTES);
    let own = (catalog[function].file, catalog[function].body.clone());
    let ranges = std::iter::once(own).chain(small.map(|it| (it.file, it.value.clone())));
    let lines = catalog.source_of(function).lines();
    let comments = lines.filter_map(|line| line.trim_start().strip_prefix("// "));
    let literals = ranges.flat_map(|(file, range)| literals_in(&catalog[file].text[range]));
    comments.flat_map(quoted_in).chain(literals).collect()
}

/// These functions and the nearest of those that they surely call.
fn callees(knowledge: &Knowledge, mut found: Vec<FunctionIx>) -> Vec<FunctionIx> {
    let mut next = 0;
    while next < found.len() && found.len() < MAX_CALLEES {
        for call in knowledge.body(found[next]).calls.iter().filter(|call| !call.is_guess) {
            if !found.contains(&call.function) {
                found.push(call.function);
            }
        }
        next += 1;
    }
    found
}
