//! Which changed function is likely behind each red test.

use std::collections::{BTreeMap, BTreeSet};

use crate::catalog::FunctionIx;

/// By function, the functions that its tests run.
type Runs = BTreeMap<FunctionIx, BTreeSet<FunctionIx>>;

/// For each red test, the function in its run that most red tests and fewest green ones run
/// (Ochiai's measure). Among equals, one whose own test is red and runs the least.
pub fn causes(
    runs: &Runs,
    is_red: impl Fn(FunctionIx) -> bool,
) -> BTreeMap<FunctionIx, FunctionIx> {
    let mut tallies = BTreeMap::<FunctionIx, (u64, u64)>::new();
    for (test, ran) in runs {
        for function in ran {
            let (red, all) = tallies.entry(*function).or_default();
            (*red, *all) = (*red + u64::from(is_red(*test)), *all + 1);
        }
    }
    let suspicion = |function: &&FunctionIx| {
        let (red, all) = tallies[*function];
        let own = runs.get(*function).filter(|_| is_red(**function));
        (red * red * 1_000_000 / all, own.map(|ran| std::cmp::Reverse(ran.len())))
    };
    let red = runs.iter().filter(|(test, _)| is_red(**test));
    red.filter_map(|(test, ran)| Some((*test, *ran.iter().max_by_key(suspicion)?))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_only_red_tests_run_is_blamed_before_a_constructor_that_all_run() {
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
        let causes = causes(&runs.into(), |test| [fee, total, lone].contains(&test.0));
        let causes: Vec<_> = causes.iter().map(|(test, cause)| (test.0, cause.0)).collect();
        assert_eq!(causes, [(fee, fee), (total, fee), (lone, lone)]);
    }
}
