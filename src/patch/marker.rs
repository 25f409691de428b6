//! A generated test, and the one-line marker that says that it is one.

use std::str::FromStr;

use proc_macro2::TokenStream;
use serde::{Deserialize, Serialize};

use crate::syntax;

const PREFIX: &str = "// agent-tests v1 ";
/// What the names of a test's companions and reproducers add to its own.
pub(super) const SUFFIXES: [&str; 2] = ["_panics", "_suspected_bug"];

/// One test function with its attributes. Lines end in `\n`, and keep their indentation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TestItem {
    pub name: String,
    pub role: Role,
    pub values: Values,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    /// Holds all of a function's cases.
    Main,
    /// Shows a documented panic.
    Companion,
    /// Shows a suspected bug, and is ignored.
    Reproducer,
}

/// Where a test's expected values came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Values {
    Stated,
    /// At least one is what the code gave.
    Recorded,
}

pub struct Marker<'a> {
    pub values: Values,
    pub hash: &'a str,
    pub id: &'a str,
}

impl<'a> Marker<'a> {
    pub fn parse(line: &'a str) -> Option<Self> {
        let mut words = line.trim().strip_prefix(PREFIX)?.splitn(3, ' ');
        let values = match words.next()? {
            "stated" => Values::Stated,
            "recorded" => Values::Recorded,
            _ => return None,
        };
        Some(Self { values, hash: words.next()?, id: words.next()? })
    }
}

impl TestItem {
    pub fn indentation(&self) -> &str {
        &self.text[..self.text.len() - self.text.trim_start().len()]
    }

    pub fn renamed(&self, name: &str) -> Self {
        let text = self.text.replacen(&format!("fn {}(", self.name), &format!("fn {name}("), 1);
        Self { name: name.into(), text, ..*self }
    }

    /// Named as a test of this role is, beside a main test of that name.
    pub fn following(&self, main: &str) -> Self {
        let suffix = SUFFIXES.iter().find_map(|suffix| self.name.rfind(suffix));
        let suffix = suffix.filter(|_| self.role != Role::Main).map_or("", |at| &self.name[at..]);
        self.renamed(&format!("{main}{suffix}"))
    }

    /// The line that goes above it.
    pub fn marker(&self, id: &str) -> String {
        let values = if self.values == Values::Stated { "stated" } else { "recorded" };
        format!("{}{PREFIX}{values} {} {id}", self.indentation(), self.hash())
    }

    /// A hash of the tokens, less those that rustfmt adds, removes or reorders.
    pub fn hash(&self) -> String {
        let (mut words, mut imports) = (Vec::new(), Vec::new());
        let mut in_import = false;
        for word in syntax::words(TokenStream::from_str(&self.text).unwrap_or_default()) {
            in_import = word == "use" || in_import && word != ";";
            if ["{", "}", "(", ")", ",", ";"].contains(&word.as_str()) {
                continue;
            }
            if in_import { imports.push(word) } else { words.push(word) }
        }
        // rustfmt may also merge imports, which removes their repeated segments.
        imports.sort();
        imports.dedup();
        words.append(&mut imports);
        crate::store::digest(words)[..8].to_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn test(text: &str) -> TestItem {
        TestItem { name: "t".into(), role: Role::Main, values: Values::Stated, text: text.into() }
    }

    #[test]
    fn the_hash_survives_formatting_but_not_a_changed_value() {
        let compact =
            test("#[test] fn t() { use b::B; use a::A; assert_eq!(f(|x| x + 1), [1, 2]); }");
        let spread = test(
            "#[test]\nfn t() {\n use a::A;\n use b::B;\n assert_eq!(\n f(|x| { x + 1 }),\n [1, 2,],\n);\n}",
        );
        let edited =
            test("#[test] fn t() { use b::B; use a::A; assert_eq!(f(|x| x + 1), [1, 3]); }");
        assert_eq!(compact.hash(), spread.hash());
        assert_ne!(compact.hash(), edited.hash());
    }

    #[test]
    fn a_marker_of_the_first_release_reads_back_whole() {
        let line = &test("    #[test]\n    fn t() {}").marker("a::<B as From<(u8, u8)>>::from");
        assert_eq!(line, "    // agent-tests v1 stated e82f2b3e a::<B as From<(u8, u8)>>::from");
        assert_eq!(Marker::parse(line).unwrap().id, "a::<B as From<(u8, u8)>>::from");
    }
}
