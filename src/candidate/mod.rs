//! Parses, screens, repairs and fills in a test. Knows nothing of processes.
//!
//! A candidate is a list of cases, each a run of statements tied together by their variables, so that
//! one bad case can be dropped, and another varied, without touching the rest.

mod assertion;
mod extract;
mod fill;
mod harness;
mod holes;
mod imports;
mod invented;
mod literal;
mod polish;
mod read;
mod record;
mod repair;
mod screen;
mod statement;
mod write;

use crate::catalog::{Catalog, Function, FunctionIx};

pub use assertion::asserts_on_result;
pub use fill::{Filled, Panic};
pub use holes::seed_value;
pub use repair::Fault;
pub use screen::Screened;
pub use statement::Statement;
pub use write::{Source, Written};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Candidate {
    /// The attribute of an async test, such as `#[tokio::test]`.
    pub runtime: Option<String>,
    /// Each one path, as it follows `use`.
    pub imports: Vec<String>,
    /// Items, which go inside the test.
    pub helpers: Vec<String>,
    pub cases: Vec<Case>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Case {
    pub statements: Vec<Statement>,
    pub origin: Origin,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// An author wrote it, and it stays if it holds.
    Written,
    /// An author wrote it to add to a test, and it stays if it does add something.
    Offered,
    /// An author says that it panics.
    ShouldPanic,
    /// Only a starting point for the search.
    Sketched,
}

/// The function under test, and the crate around it.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub catalog: &'a Catalog,
    pub index: FunctionIx,
}

impl<'a> Subject<'a> {
    pub fn function(self) -> &'a Function {
        &self.catalog[self.index]
    }

    pub fn panic_documented(self) -> bool {
        // A nested function is part of the one whose docs its users read.
        let own_and_outer =
            std::iter::successors(Some(self.index), |inner| self.catalog[*inner].parent);
        let docs: String =
            own_and_outer.map(|function| self.catalog[function].docs.to_lowercase()).collect();
        let denied = |before: &str| {
            ["not ", "never ", "n't ", "without ", "instead of "]
                .iter()
                .any(|no| before.ends_with(no))
        };
        // The standard library documents it for these.
        matches!(self.function().trait_name.as_deref(), Some("Index" | "IndexMut"))
            || docs.match_indices("panic").any(|(at, _)| !denied(&docs[..at]))
    }
}

impl Candidate {
    pub fn statements(&self) -> impl Iterator<Item = &Statement> {
        self.cases.iter().flat_map(|case| &case.statements)
    }

    /// The tokens of its statements and helpers.
    fn words(&self) -> Vec<String> {
        let texts = self.statements().map(|statement| &statement.text).chain(&self.helpers);
        texts.flat_map(|text| crate::syntax::words_in(text)).collect()
    }

    /// Whether it makes this very claim about the same variables, whatever message it gives it.
    pub fn repeats(&self, claim: &[String]) -> bool {
        let claim: Vec<Statement> =
            claim.iter().filter_map(|text| Statement::parse(text)).collect();
        let Some((last, before)) = claim.split_last() else { return false };
        // A claim that ends in a bare call says that it panics.
        let panics = matches!(last.kind, statement::Kind::Call(_));
        let wanted = || before.iter().filter(|statement| !statement.binds.is_empty()).chain([last]);
        self.cases.iter().filter(|case| panics == (case.origin == Origin::ShouldPanic)).any(
            |case| {
                let made: Vec<_> = case.statements.iter().map(Statement::claim).collect();
                wanted().all(|statement| made.contains(&statement.claim()))
            },
        )
    }

    /// The same for two candidates that differ only in layout and comments.
    pub fn fingerprint(&self) -> String {
        crate::store::digest(self.words().iter().chain(&self.imports))
    }
}
