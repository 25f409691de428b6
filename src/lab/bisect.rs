//! Finds the one item of a list that spoils a build or a run.

use anyhow::Result;

/// The index of the last item of the shortest bad prefix. The empty prefix is taken to be good,
/// and that of all `count` items to be bad.
pub fn culprit(count: usize, mut is_bad: impl FnMut(usize) -> Result<bool>) -> Result<usize> {
    let (mut good, mut bad) = (0, count);
    while bad - good > 1 {
        let middle = (good + bad) / 2;
        if is_bad(middle)? { bad = middle } else { good = middle }
    }
    Ok(good)
}
