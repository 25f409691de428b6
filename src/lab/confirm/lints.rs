//! Makes a finished test's text fit the project: its formatting, its lints and its features.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use cargo_metadata::diagnostic::{Diagnostic, DiagnosticSpan};

use crate::catalog::FunctionIx;
use crate::exec;
use crate::lab::{Setting, diagnostics};
use crate::patch::{Edit, TestItem, splice};

/// Fixes that cannot change which of the crate's code a test runs. Another lint's fix could turn
/// `iter().count()` into `len()`, so that lint is allowed instead.
const HARMLESS_FIXES: &str = "unused_mut unused_imports unused_variables unused_parens unused_braces unused_must_use \
    unused_results unused_qualifications unused_extern_crates non_shorthand_field_patterns clippy::needless_borrow \
    clippy::useless_vec clippy::bool_assert_comparison clippy::uninlined_format_args clippy::unreadable_literal \
    clippy::let_unit_value clippy::unnecessary_cast clippy::redundant_field_names clippy::byte_char_slices \
    clippy::needless_raw_string_hashes clippy::double_parens clippy::unnecessary_mut_passed clippy::redundant_closure \
    clippy::semicolon_if_nothing_returned clippy::manual_string_new clippy::redundant_pattern_matching \
    clippy::single_component_path_imports clippy::unused_unit clippy::unseparated_literal_suffix";
/// A test that trips these is wrong, not untidy.
const NEVER_ALLOWED: [&str; 4] =
    ["overflowing_literals", "unconditional_panic", "arithmetic_overflow", "unsafe_code"];

/// Formats each test for its place, with the project's own rustfmt settings.
pub fn format<'t>(
    setting: &Setting,
    tests: impl Iterator<Item = (FunctionIx, &'t mut TestItem)>,
) -> Result<()> {
    const SEPARATOR: &str = "// next test";
    let catalog = &*setting.catalog;
    let mut groups = BTreeMap::<_, Vec<&mut TestItem>>::new();
    for (function, test) in tests {
        let module = catalog[function].module;
        groups
            .entry((catalog[module].target, setting.layout.depth(module)))
            .or_default()
            .push(test);
    }
    for ((target, depth), mut tests) in groups {
        for test in tests.iter_mut().filter(|test| test.indentation().is_empty()) {
            let indented = |line: &str| {
                if line.is_empty() { String::new() } else { "    ".repeat(depth) + line }
            };
            test.text = test.text.lines().map(indented).collect::<Vec<_>>().join("\n");
        }
        let body: String =
            tests.iter().map(|test| format!("{SEPARATOR}\n{}\n", test.text)).collect();
        let text =
            format!("{}{body}{SEPARATOR}\n{}", "mod m {\n".repeat(depth), "}\n".repeat(depth));
        let folder = setting.workspace.root().join(&catalog[catalog[target].package].folder);
        let Some(formatted) = exec::rustfmt(&text, catalog[target].edition, &folder)? else {
            continue;
        };
        let lines: Vec<&str> = formatted.lines().collect();
        let pieces: Vec<_> = lines.split(|line| line.trim() == SEPARATOR).collect();
        if pieces.len() == tests.len() + 2 {
            tests
                .into_iter()
                .zip(&pieces[1..])
                .for_each(|(test, lines)| test.text = lines.join("\n").trim_end().into());
        }
    }
    Ok(())
}

/// Answers the lints on a test that starts on `first_line` of its file. The error is why that cannot be done.
pub fn quieten(
    test: &mut TestItem,
    first_line: usize,
    lints: &[&Diagnostic],
    may_fix: bool,
) -> Result<(), String> {
    let (mut edits, mut allowed) = (Vec::new(), BTreeSet::new());
    for lint in lints {
        let name = diagnostics::code(lint);
        let is_lint = name.starts_with(char::is_lowercase) && !NEVER_ALLOWED.contains(&name);
        if !is_lint && (diagnostics::is_error(lint) || !name.is_empty()) {
            return Err(diagnostics::summary(lint));
        }
        let edit = |(span, text): (&DiagnosticSpan, &str)| {
            let offset = |line: usize, column: usize| {
                offset_of(&test.text, line.checked_sub(first_line)?, column)
            };
            Some(Edit::replace(
                offset(span.line_start, span.column_start)?
                    ..offset(span.line_end, span.column_end)?,
                text,
            ))
        };
        // No attribute on a test silences its own gate, and nobody is meant to set an undeclared `cfg`.
        if name == "unexpected_cfgs"
            && let Some(gate) = gate_line(&test.text, first_line, lint)
        {
            edits.push(Edit::replace(gate, ""));
            continue;
        }
        let fix: Option<Vec<Edit>> = diagnostics::fix(lint, true).into_iter().map(edit).collect();
        match fix.filter(|fix| {
            may_fix
                && !fix.is_empty()
                && HARMLESS_FIXES.split_whitespace().any(|harmless| harmless == name)
        }) {
            Some(fix) => edits.extend(fix),
            None => allowed.extend(is_lint.then_some(name)),
        }
    }
    test.text = splice(&test.text, edits).text;
    if !allowed.is_empty() {
        add_attribute(test, &format!("#[allow({})]", Vec::from_iter(allowed).join(", ")))?;
    }
    Ok(())
}

/// The `#[cfg(…)]` line that a lint points at.
fn gate_line(text: &str, first_line: usize, lint: &Diagnostic) -> Option<std::ops::Range<usize>> {
    let line = lint.spans.first()?.line_start.checked_sub(first_line)?;
    let range = offset_of(text, line, 1)?..offset_of(text, line + 1, 1)?;
    text[range.clone()].trim_start().starts_with("#[cfg(").then_some(range)
}

pub fn add_attribute(test: &mut TestItem, attribute: &str) -> Result<(), String> {
    if test.text.contains(attribute) {
        return Err(format!("it does not compile cleanly, even with `{attribute}`"));
    }
    test.text = format!("{}{attribute}\n{}", test.indentation(), test.text);
    Ok(())
}

/// Lines count from 0 and columns, in characters, from 1.
fn offset_of(text: &str, line: usize, column: usize) -> Option<usize> {
    let start: usize = text.split_inclusive('\n').take(line).map(str::len).sum();
    let rest = text[start..].split('\n').next().filter(|_| line < text.lines().count())?;
    Some(start + rest.char_indices().nth(column - 1).map_or(rest.len(), |(offset, _)| offset))
}
