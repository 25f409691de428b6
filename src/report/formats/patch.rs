//! Changes as a patch that `git apply` takes.

use std::ops::Range;

use similar::{Algorithm, DiffOp, DiffTag, capture_diff_slices, group_diff_ops};

use crate::report::Change;

const CONTEXT_LINES: usize = 3;

/// `git_prefix` leads from the git root, to which git's paths are relative, to the workspace root.
pub fn patch(changes: &[Change], git_prefix: &str) -> String {
    let changed = changes.iter().filter(|change| change.before != change.after);
    changed.map(|change| file_patch(change, git_prefix)).collect()
}

fn file_patch(change: &Change, git_prefix: &str) -> String {
    let [a, b] = ["a", "b"].map(|side| quoted(&format!("{side}/{git_prefix}{}", change.path)));
    let mut out = format!("diff --git {a} {b}\n");
    out += &match (&change.before, &change.after) {
        (None, _) => format!("new file mode 100644\n--- /dev/null\n+++ {b}\n"),
        (_, None) => format!("deleted file mode 100644\n--- {a}\n+++ /dev/null\n"),
        _ => format!("--- {a}\n+++ {b}\n"),
    };
    // Only a line feed ends a line for git; similar's own splitting also ends one at a lone CR.
    let [old, new] = [&change.before, &change.after]
        .map(|text| text.as_deref().unwrap_or_default().split_inclusive('\n').collect::<Vec<_>>());
    let operations = capture_diff_slices(Algorithm::Myers, &old, &new);
    out.extend(group_diff_ops(operations, CONTEXT_LINES).iter().map(|it| hunk(it, &old, &new)));
    out
}

fn hunk(operations: &[DiffOp], old: &[&str], new: &[&str]) -> String {
    let extent = |side: fn(&DiffOp) -> Range<usize>| {
        let mut ranges = operations.iter().map(side).filter(|range| !range.is_empty()).peekable();
        let first = ranges.peek().map_or(0, |range| range.start + 1);
        format!("{first},{}", ranges.map(|range| range.len()).sum::<usize>())
    };
    let mut out = format!("@@ -{} +{} @@\n", extent(DiffOp::old_range), extent(DiffOp::new_range));
    let mut write = |sign: char, lines: &[&str]| {
        for line in lines {
            let end = if line.ends_with('\n') { "" } else { "\n\\ No newline at end of file\n" };
            out += &format!("{sign}{line}{end}");
        }
    };
    for (tag, old_range, new_range) in operations.iter().map(DiffOp::as_tag_tuple) {
        if tag == DiffTag::Equal {
            write(' ', &old[old_range]);
        } else {
            write('-', &old[old_range]);
            write('+', &new[new_range]);
        }
    }
    out
}

/// In git's C-like quotes, where a space or a stranger character would confuse the header.
fn quoted(path: &str) -> String {
    let escaped = |c: char| c.is_ascii_control() || matches!(c, '"' | '\\');
    if !path.contains(|c| c == ' ' || escaped(c)) {
        return path.to_owned();
    }
    let spell = |c| if escaped(c) { format!("\\{:03o}", c as u8) } else { c.to_string() };
    format!("\"{}\"", path.chars().map(spell).collect::<String>())
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    fn random_text(random: &mut fastrand::Rng) -> Option<String> {
        const PIECES: [&str; 9] = ["\n", "\n", "\r\n", "\r", "}", "\tfn é()", "-- a", "@@ ", "\\"];
        let bom = if random.bool() { "\u{feff}" } else { "x" };
        let body = (0..random.usize(..60)).map(|_| PIECES[random.usize(..PIECES.len())]);
        Some(bom.to_owned() + &body.collect::<String>()).filter(|_| random.u8(..8) > 0)
    }

    #[test]
    fn git_applies_it_to_any_text_in_a_workspace_below_its_root() {
        let repository = tempfile::tempdir().unwrap();
        let workspace = repository.path().join("my rust");
        fs_err::create_dir(&workspace).unwrap();
        let mut random = fastrand::Rng::with_seed(1);
        let changes: Vec<_> = (0..200)
            .map(|n| {
                let (before, tail) = (random_text(&mut random), random_text(&mut random));
                let head = before.clone().filter(|_| random.bool()).unwrap_or_default();
                let path = format!("größe {n}.rs");
                before.iter().for_each(|text| fs_err::write(workspace.join(&path), text).unwrap());
                Change { path, before, after: tail.map(|tail| head + &tail) }
            })
            .collect();
        fs_err::write(repository.path().join("patch"), patch(&changes, "my rust/")).unwrap();
        for arguments in ["init -q ..", "-c core.autocrlf=false apply ../patch"] {
            let git =
                Command::new("git").args(arguments.split(' ')).current_dir(&workspace).output();
            let git = git.unwrap();
            assert!(git.status.success(), "{}", String::from_utf8_lossy(&git.stderr));
        }
        for change in changes {
            assert_eq!(fs_err::read_to_string(workspace.join(&change.path)).ok(), change.after);
        }
    }
}
