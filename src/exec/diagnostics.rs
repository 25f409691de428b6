//! What rustc said, and whose fault it is.

use std::collections::HashSet;
use std::path::Path;

use cargo_metadata::diagnostic::{Diagnostic, DiagnosticLevel, DiagnosticSpan};

use super::copy::{normalized, slashed};

/// The errors and warnings, each once, with the files inside `root` named relative to it.
pub(super) fn tidied(mut diagnostics: Vec<Diagnostic>, root: &Path) -> Vec<Diagnostic> {
    diagnostics.iter_mut().for_each(|diagnostic| relocate(diagnostic, root));
    let mut seen = HashSet::new();
    diagnostics.retain(|diagnostic| {
        (is_error(diagnostic) || diagnostic.level == DiagnosticLevel::Warning)
            && seen.insert((diagnostic.message.clone(), diagnostic.spans.clone()))
    });
    diagnostics
}

fn relocate(diagnostic: &mut Diagnostic, root: &Path) {
    diagnostic.spans.iter_mut().for_each(|span| relocate_span(span, root));
    diagnostic.children.iter_mut().for_each(|child| relocate(child, root));
}

fn relocate_span(span: &mut DiagnosticSpan, root: &Path) {
    if let Ok(inside) = normalized(&root.join(&span.file_name)).strip_prefix(root) {
        span.file_name = slashed(inside);
    }
    if let Some(expansion) = &mut span.expansion {
        relocate_span(&mut expansion.span, root);
        expansion.def_site_span.iter_mut().for_each(|span| relocate_span(span, root));
    }
}

pub(super) fn is_error(diagnostic: &Diagnostic) -> bool {
    matches!(diagnostic.level, DiagnosticLevel::Error | DiagnosticLevel::Ice)
}

/// Whether an error is about the machine, whatever the source says. One that points into the
/// source never is: its text may quote a candidate.
pub(super) fn blames_the_machine(diagnostic: &Diagnostic) -> bool {
    if !is_error(diagnostic) || !diagnostic.spans.is_empty() {
        return false;
    }
    let text = diagnostic.rendered.as_deref().unwrap_or(&diagnostic.message);
    let mentions = |phrases: &[&str]| phrases.iter().any(|phrase| text.contains(phrase));
    if diagnostic.message.starts_with("linking with") {
        return !mentions(&[
            "undefined reference",
            "undefined symbol",
            "Undefined symbols",
            "unresolved external",
            "duplicate symbol",
            "multiple definition",
        ]);
    }
    diagnostic.message.starts_with("linker ")
        || mentions(&[
            "(os error ",
            "No space left",
            "quota exceeded",
            "IO failure",
            "out of memory",
        ])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn error(message: &str, note: &str) -> Diagnostic {
        let rendered = format!("error: {message}\n = note: {note}");
        serde_json::from_value(serde_json::json!({
            "message": message, "level": "error", "spans": [], "children": [], "rendered": rendered,
        }))
        .unwrap()
    }

    #[test]
    fn a_full_disk_or_a_dead_linker_is_the_machines_fault() {
        let linking = "linking with `cc` failed: exit status: 1";
        for error in [
            error("failed to write `a.rmeta`: No space left on device (os error 28)", ""),
            error(linking, "collect2: fatal error: ld terminated with signal 9 [Killed]"),
            error("linker `cc` not found", ""),
        ] {
            assert!(blames_the_machine(&error), "{}", error.message);
        }
        assert!(!blames_the_machine(&error(linking, "rust-lld: error: undefined symbol: nope")));
        assert!(!blames_the_machine(&error("reached the recursion limit", "")));
    }
}
