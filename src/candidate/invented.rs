//! Finds calls of functions that an author made up, without a build.
//!
//! For each name that it cannot resolve, rustc walks the whole crate. In a large wave that takes
//! many times as long as the build itself.

use std::collections::BTreeSet;

use super::write::Part;
use super::{Candidate, Statement, Subject};
use crate::syntax::{self, on_one_line};

/// Functions of std and of common crates, for which rustc is left to suggest an import.
const IMPORTABLE: &str = "align_of black_box block_on channel copy discriminant drop empty forget \
    from_fn from_ref from_slice from_str from_u32 from_utf8 identity max min null null_mut once \
    pending poll_fn read_to_string ready repeat repeat_n repeat_with replace scope sink size_of \
    size_of_val sleep spawn successors swap sync_channel take temp_dir tempdir timeout to_string zip";

impl Candidate {
    /// Drops each statement that calls a function which neither the test nor the crate's source
    /// names anywhere else. Returns why, for the author.
    pub fn drop_invented_calls(&mut self, subject: Subject) -> Vec<String> {
        let is_own = |path: &String| path.starts_with("crate::") || path.starts_with("super::");
        if self.imports.iter().any(|path| path.ends_with('*') && !is_own(path)) {
            return Vec::new();
        }
        let mut words = self.words();
        words.extend(self.imports.iter().flat_map(|path| syntax::words_in(path)));
        let is_invented = |name: &&String| {
            let mut mentions = (0..words.len()).filter(|at| words[*at] == **name);
            mentions.all(|at| is_bare_call(&words, at))
                && IMPORTABLE.split(' ').all(|known| known != *name)
                && !subject.catalog.in_scope(subject.function().module, name)
                && subject.catalog.files.iter().all(|file| !file.text.contains(*name))
        };
        let called = (0..words.len()).filter(|at| is_bare_call(&words, *at)).map(|at| &words[at]);
        let invented: Vec<&String> =
            BTreeSet::from_iter(called).into_iter().filter(is_invented).collect();
        let blamed = |(number, statement): (usize, &Statement)| {
            let name = invented.iter().find(|name| statement.uses.contains(**name))?;
            let shown = on_one_line(&statement.text);
            Some((Part::Statement(number), format!("`{shown}`: cannot find function `{name}`")))
        };
        let (doomed, problems) = self.statements().enumerate().filter_map(blamed).unzip();
        self.drop_parts(&doomed, false, subject);
        problems
    }
}

/// Whether the word is a lower-case name that is called with no path or receiver.
fn is_bare_call(words: &[String], at: usize) -> bool {
    let before = at.checked_sub(1).map_or("", |before| &words[before]);
    words.get(at + 1).is_some_and(|next| next == "(")
        && ![".", "::", "fn"].contains(&before)
        && words[at].starts_with(char::is_lowercase)
        && syn::parse_str::<syn::Ident>(&words[at]).is_ok()
        && !syntax::is_in_attribute(words, at)
}

#[cfg(test)]
mod tests {
    use super::super::{Origin, Screened};
    use super::*;
    use crate::catalog::FunctionIx;
    use crate::catalog::tests::catalog_of;

    #[test]
    fn only_a_call_that_nothing_could_define_is_dropped() {
        let catalog = catalog_of("pub fn double(n: u8) -> u8 { n * 2 }");
        let subject = Subject { catalog: &catalog, index: FunctionIx(0) };
        let reply = "#[test] fn t() {
            use std::cmp::max as larger;
            fn three() -> u8 { 3 }
            assert_eq!(double(triple(1)), 6);
            let four = || 4;
            #[allow(unused_parens)] let five = if (true) { 5 } else { 0 };
            assert_eq!(double(larger(three(), min(four(), five))), 8);
        }";
        let screened = Screened::from_reply(reply, Origin::Written, subject).unwrap();
        let mut candidate = screened.into_candidate();
        let problems = candidate.drop_invented_calls(subject);
        assert_eq!(
            problems,
            ["`assert_eq!(double(triple(1)), 6);`: cannot find function `triple`"]
        );
        assert_eq!(candidate.statements().count(), 3);
    }
}
