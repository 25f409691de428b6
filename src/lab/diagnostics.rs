//! Reads rustc's diagnostics: where they point, what they say and what they suggest.

use cargo_metadata::diagnostic::{Applicability, Diagnostic, DiagnosticLevel, DiagnosticSpan};

use super::SUPPORT_CRATE;
use crate::exec::Built;

pub fn errors(built: &Built) -> impl Iterator<Item = &Diagnostic> {
    built.diagnostics.iter().filter(|diagnostic| is_error(diagnostic))
}

pub fn is_error(diagnostic: &Diagnostic) -> bool {
    matches!(diagnostic.level, DiagnosticLevel::Error | DiagnosticLevel::Ice)
}

pub fn code(diagnostic: &Diagnostic) -> &str {
    diagnostic.code.as_ref().map_or("", |code| &code.code)
}

/// Everywhere that it points, the primary place first, each followed by the macro calls that led there.
pub fn places(diagnostic: &Diagnostic) -> Vec<&DiagnosticSpan> {
    let (primary, secondary): (Vec<_>, Vec<_>) =
        diagnostic.spans.iter().partition(|span| span.is_primary);
    let in_notes = diagnostic
        .children
        .iter()
        .flat_map(|child| &child.spans)
        .filter(|span| span.suggested_replacement.is_none());
    let with_calls = |span| {
        std::iter::successors(Some(span), |span: &&DiagnosticSpan| {
            span.expansion.as_ref().map(|call| &call.span)
        })
    };
    primary.into_iter().chain(secondary).chain(in_notes).flat_map(with_calls).collect()
}

/// Its words on one line, without the source, which in the lab is not what the author wrote.
pub fn summary(diagnostic: &Diagnostic) -> String {
    let labels = diagnostic
        .spans
        .iter()
        .filter(|span| span.is_primary)
        .filter_map(|span| span.label.clone());
    let help = diagnostic
        .children
        .iter()
        .filter(|child| child.level == DiagnosticLevel::Help)
        .take(1)
        .map(|child| {
            let suggestion =
                child.spans.iter().find_map(|span| span.suggested_replacement.as_deref());
            format!(
                "{}{}",
                child.message,
                suggestion.map(|text| format!(": `{}`", text.trim())).unwrap_or_default()
            )
        });
    let code = Some(code(diagnostic))
        .filter(|code| !code.is_empty())
        .map(|code| format!("[{code}]"))
        .unwrap_or_default();
    let parts =
        [format!("error{code}: {}", diagnostic.message)].into_iter().chain(labels).chain(help);
    let text = parts.filter(|part| !part.contains(SUPPORT_CRATE)).collect::<Vec<_>>().join("; ");
    crate::syntax::on_one_line(&text).chars().take(400).collect()
}

/// As rustc prints them.
pub fn rendered<'a>(diagnostics: impl Iterator<Item = &'a Diagnostic>) -> String {
    diagnostics
        .take(5)
        .map(|diagnostic| diagnostic.rendered.as_deref().unwrap_or(&diagnostic.message))
        .collect()
}

/// The spans of its first suggestion that rustc is sure of, or with `likely`, that has no placeholder.
pub fn fix(diagnostic: &Diagnostic, likely: bool) -> Vec<(&DiagnosticSpan, &str)> {
    let usable = |span: &DiagnosticSpan| match span.suggestion_applicability {
        Some(Applicability::MachineApplicable) => true,
        Some(Applicability::MaybeIncorrect) => likely,
        _ => false,
    };
    let suggestion = diagnostic
        .children
        .iter()
        .find(|child| !child.spans.is_empty() && child.spans.iter().all(usable));
    let spans = suggestion.into_iter().flat_map(|child| &child.spans);
    let mut edits: Vec<_> =
        spans.filter_map(|span| Some((span, span.suggested_replacement.as_deref()?))).collect();
    // Several texts for one place are alternatives.
    edits.dedup_by_key(|(span, _)| (span.byte_start, span.byte_end));
    edits
}

/// The paths that it suggests importing.
pub fn imports(diagnostic: &Diagnostic) -> Vec<String> {
    let suggestions = diagnostic
        .children
        .iter()
        .flat_map(|child| &child.spans)
        .filter_map(|span| span.suggested_replacement.as_deref());
    let paths = suggestions.filter_map(|text| text.trim().strip_prefix("use ")?.strip_suffix(';'));
    paths
        .filter(|path| !path.contains(SUPPORT_CRATE) && !path.contains(crate::catalog::TEST_MODULE))
        .map(Into::into)
        .collect()
}
