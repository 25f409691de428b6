//! The tests that are confirmed together, and which of them a diagnostic is about.

use std::collections::BTreeMap;

use cargo_metadata::diagnostic::Diagnostic;

use crate::catalog::FunctionIx;
use crate::lab::diagnostics;
use crate::patch::{Role, TestItem};

/// The tests waiting to be confirmed.
#[derive(Default)]
pub struct Batch {
    pub tests: BTreeMap<FunctionIx, Vec<TestItem>>,
    pub rejected: BTreeMap<FunctionIx, String>,
    /// By file and first line, which test is there and how many lines it has.
    pub places: BTreeMap<(String, usize), (FunctionIx, usize, usize)>,
}

/// A build's diagnostics, by the test that they point into and its first line.
pub type Blamed<'d> = BTreeMap<(FunctionIx, usize, usize), Vec<&'d Diagnostic>>;

impl Batch {
    pub fn blamed<'d>(&self, found: impl Iterator<Item = &'d Diagnostic>) -> Blamed<'d> {
        let mut blamed = Blamed::new();
        for diagnostic in found {
            let test = diagnostics::places(diagnostic).into_iter().find_map(|span| {
                let ((file, first), (function, index, lines)) =
                    self.places.range(..=(span.file_name.clone(), span.line_start)).next_back()?;
                let inside = *file == span.file_name && span.line_start < first + lines;
                (inside && self.tests.contains_key(function)).then_some((*function, *index, *first))
            });
            test.into_iter().for_each(|test| blamed.entry(test).or_default().push(diagnostic));
        }
        blamed
    }

    /// A test that cannot be mended takes its function's others with it, unless it is only a reproducer.
    pub fn mend(
        &mut self,
        blamed: Blamed,
        mut mend: impl FnMut(FunctionIx, &mut TestItem, usize, &[&Diagnostic]) -> Result<(), String>,
    ) {
        for ((function, index, first_line), found) in blamed.into_iter().rev() {
            let Some(tests) = self.tests.get_mut(&function) else { continue };
            match mend(function, &mut tests[index], first_line, &found) {
                Ok(()) => {}
                Err(_) if tests[index].role == Role::Reproducer => drop(tests.remove(index)),
                Err(why) => self.reject(function, why),
            }
        }
        // Their text has changed, so they are formatted and placed again.
        self.places.clear();
    }

    pub fn reject(&mut self, function: FunctionIx, why: String) {
        self.tests.remove(&function);
        self.rejected.entry(function).or_insert(why);
    }
}
