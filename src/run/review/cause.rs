//! Which changed function is likely behind each red test.

use std::collections::{BTreeMap, BTreeSet};

use crate::catalog::FunctionIx;

/// By function, the functions that its tests run.
type Runs = BTreeMap<FunctionIx, BTreeSet<FunctionIx>>;

/// For each red test, a function in its run. Of the `edited` ones it is the test's own, or the one that
/// the largest share of its tests fail on. Failing that, it is one whose own test is not green, and
/// that the most red tests and the fewest green ones run (Ochiai's measure).
pub fn causes(
    runs: &Runs,
    edited: &BTreeSet<FunctionIx>,
    is_red: impl Fn(FunctionIx) -> bool,
) -> BTreeMap<FunctionIx, FunctionIx> {
    let mut tallies = BTreeMap::<FunctionIx, (u64, u64)>::new();
    for (test, ran) in runs {
        for function in ran {
            let (red, all) = tallies.entry(*function).or_default();
            (*red, *all) = (*red + u64::from(is_red(*test)), *all + 1);
        }
    }
    let suspicion = |test: FunctionIx, function: &&FunctionIx| {
        let (red, all) = tallies[*function];
        if edited.contains(*function) {
            return (true, test == **function, red * 1_000_000 / all, None);
        }
        let own = runs.get(*function);
        let cleared = own.is_some() && !is_red(**function);
        // Of a red caller and its red callee, the callee's test runs less.
        let depth = own.map(|ran| std::cmp::Reverse(ran.len()));
        (false, !cleared, red * red * 1_000_000 / all, depth)
    };
    let red = runs.iter().filter(|(test, _)| is_red(**test));
    let cause = |(test, ran): (&FunctionIx, &BTreeSet<FunctionIx>)| {
        Some((*test, *ran.iter().max_by_key(|function| suspicion(*test, function))?))
    };
    red.filter_map(cause).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_only_red_tests_run_is_blamed_before_a_constructor_unless_that_was_edited() {
        let (new, fee, total, name, lone) = (0, 1, 2, 3, 4);
        let runs = [
            (new, vec![new]),
            (fee, vec![new, fee]),
            (total, vec![new, fee, total]),
            (name, vec![new, name]),
            (lone, vec![lone]),
        ];
        let runs =
            runs.map(|(test, ran)| (FunctionIx(test), ran.into_iter().map(FunctionIx).collect()));
        let (runs, is_red) = (runs.into(), |test: FunctionIx| [fee, total, lone].contains(&test.0));
        let blamed =
            |edited| Vec::from_iter(causes(&runs, &edited, is_red).values().map(|it| it.0));
        assert_eq!(blamed([].into()), [fee, fee, lone]);
        assert_eq!(blamed([FunctionIx(new)].into()), [new, new, lone]);
    }
}
