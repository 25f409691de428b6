//! The author that needs no model. From the catalog it plans how to build each argument and how to
//! observe the result; the lab's compiler, search and recording do the rest.
//!
//! `knowledge` is what it learns of a crate once, `generics` chooses concrete types, `case` writes
//! one way to call a function, and `sketch` picks the cases of each attempt.

mod case;
mod generics;
mod knowledge;
mod seeds;
mod sketch;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use crate::catalog::{Catalog, FunctionIx, on_parser_stack};
use knowledge::{Knowledge, Usage};

pub struct Builtin {
    knowledge: Knowledge,
}

/// A test for the lab to finish. Each top-level block is a case, each literal may be varied unless
/// it is in `fixed!(…)`, `any!(…)` is a choice, and `assert_eq!(…, _)` is a value to record.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sketch {
    pub test: String,
    /// Literals for the search to draw on, as source text, the most plausible first.
    pub seeds: Vec<String>,
}

impl Builtin {
    pub fn new(catalog: Arc<Catalog>) -> Builtin {
        Builtin { knowledge: on_parser_stack(|| Knowledge::new(catalog)) }
    }

    /// Attempts count from 1, and each tries only what those before it did not. `accepted` holds
    /// the texts of accepted tests, to mine for valid inputs.
    pub fn sketch(
        &self,
        function: FunctionIx,
        attempt: u32,
        accepted: &[String],
    ) -> Option<Sketch> {
        on_parser_stack(|| {
            let mined = Usage::of_tests(&self.knowledge.catalog, function, accepted);
            let test = sketch::write(&self.knowledge, function, attempt, &mined)?;
            Some(Sketch { test, seeds: seeds::gather(&self.knowledge, function, &mined) })
        })
    }

    /// The seeds for a search on any author's test of the function.
    pub fn seeds(&self, function: FunctionIx) -> Vec<String> {
        on_parser_stack(|| seeds::gather(&self.knowledge, function, &Usage::default()))
    }
}
