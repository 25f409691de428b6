//! A candidate as the text of a test function, and the way back from that text to its parts.

use std::ops::Range;

use super::statement::Kind;
use super::{Candidate, Subject, imports, read};
use crate::catalog::{Def, TraitIx};
use crate::patch::{Role, Spliced, TestItem, Values, splice};
use crate::syntax;

/// One test function that has no blank left.
#[derive(Clone, Debug)]
pub struct Written {
    pub role: Role,
    /// `#[should_panic(…)]` or `#[ignore = …]`.
    pub attribute: Option<String>,
    pub candidate: Candidate,
}

/// Text that was made from a candidate.
#[derive(Debug, Default)]
pub struct Source {
    pub text: String,
    parts: Vec<(Range<usize>, Part, Spliced)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    Import(usize),
    Helper(usize),
    Statement(usize),
}

impl Source {
    /// Text with no parts to mend.
    pub fn verbatim(text: String) -> Self {
        Self { text, parts: Vec::new() }
    }

    pub(super) fn push(&mut self, part: Part, text: Spliced) {
        let start = self.text.len();
        self.text.push_str(&text.text);
        self.parts.push((start..self.text.len(), part, text));
        self.text.push('\n');
    }

    /// The part at an offset, and the offset in that part's own text.
    pub(super) fn locate(&self, offset: usize) -> Option<(Part, usize)> {
        let (range, part, text) =
            self.parts.iter().find(|(range, ..)| (range.start..=range.end).contains(&offset))?;
        Some((*part, text.original_offset(offset - range.start)))
    }

    /// Whether the machine put the text at this offset there, around what the author wrote.
    pub(super) fn is_added(&self, offset: usize) -> bool {
        let part = self.parts.iter().find(|(range, ..)| range.contains(&offset));
        part.is_none_or(|(range, _, text)| text.piece_at(offset - range.start).is_some())
    }

    /// The attributes, the signature, the imports and the helpers.
    pub(super) fn open(
        candidate: &Candidate,
        name: &str,
        attribute: Option<&str>,
        subject: Subject,
    ) -> Self {
        let mut source = Self::default();
        for gate in &subject.function().gates {
            source.text += &format!("#[cfg({gate})]\n");
        }
        let lines = [Some(candidate.runtime.as_deref().unwrap_or("#[test]")), attribute];
        lines.into_iter().flatten().for_each(|line| source.text += &format!("{line}\n"));
        source.text +=
            &format!("{}fn {name}() {{\n", if candidate.runtime.is_some() { "async " } else { "" });

        let target = subject.catalog.target_of(subject.index);
        let names_std = candidate.imports.iter().any(|path| path.starts_with("std::"))
            || candidate.words().iter().any(|word| word == "std");
        let lacks_std = target.no_std && names_std && !subject.catalog.in_scope(target.root, "std");
        if lacks_std {
            source.text += "    extern crate std;\n";
        }
        for (index, path) in candidate.imports.iter().enumerate() {
            source.push_plain(Part::Import(index), &format!("use {path};"));
        }
        source.text.extend((lacks_std || !candidate.imports.is_empty()).then_some('\n'));
        for (index, helper) in candidate.helpers.iter().enumerate() {
            source.push_plain(Part::Helper(index), helper);
            source.text.push('\n');
        }
        source
    }

    fn push_plain(&mut self, part: Part, text: &str) {
        self.text += "    ";
        self.push(part, splice(text, Vec::new()));
    }
}

impl Written {
    /// Leaves out the helpers and imports that these cases do not need.
    pub fn new(
        role: Role,
        attribute: Option<String>,
        candidate: Candidate,
        subject: Subject,
    ) -> Self {
        let mut written = Self { role, attribute, candidate };
        written.tidy(subject);
        written
    }

    /// After a repair, which may have put another form of a check in place.
    pub fn import_what_is_named(&mut self, subject: Subject) {
        imports::add_plainly_needed(&mut self.candidate, subject);
    }

    fn tidy(&mut self, subject: Subject) {
        let candidate = &mut self.candidate;
        let mut unused = std::mem::take(&mut candidate.helpers);
        let order = unused.clone();
        loop {
            let words = candidate.words();
            let own: Vec<String> =
                order.iter().filter_map(|helper| read::defined_name(helper)).collect();
            let needed = |helper: &mut String| match read::defined_name(helper) {
                Some(name) => words.contains(&name),
                None => {
                    let header =
                        syntax::words_in(helper).into_iter().take_while(|word| word != "{");
                    header.filter(|word| own.contains(word)).any(|word| words.contains(&word))
                }
            };
            let before = candidate.helpers.len();
            candidate.helpers.extend(unused.extract_if(.., needed));
            if candidate.helpers.len() == before {
                break;
            }
        }
        candidate.helpers.sort_by_key(|helper| order.iter().position(|other| other == helper));
        imports::tidy(candidate, subject);
        let words = candidate.words();
        candidate.imports.retain(|path| imports::may_be_needed(path, &words, subject));
        if !may_need_glob(candidate, &words, subject) {
            candidate.imports.retain(|path| !(path.starts_with("crate::") && path.ends_with('*')));
        }
    }

    pub fn source(&self, name: &str, subject: Subject) -> Source {
        let mut source = Source::open(&self.candidate, name, self.attribute.as_deref(), subject);
        let mut number = 0;
        let mut previous_is_paragraph = None;
        for case in &self.candidate.cases {
            let paragraph = case.statements.iter().any(|statement| statement.kind == Kind::Let);
            let commented = case.statements.first().is_some_and(|first| !first.comment.is_empty());
            if previous_is_paragraph
                .replace(paragraph)
                .is_some_and(|previous| previous || paragraph || commented)
            {
                source.text.push('\n');
            }
            for (at, statement) in case.statements.iter().enumerate() {
                let rebinds = statement
                    .binds
                    .iter()
                    .any(|name| case.statements[..at].iter().any(|it| it.binds.contains(name)));
                source.text.extend((rebinds && case.statements[at - 1].checks()).then_some('\n'));
                statement.comment.lines().for_each(|line| source.text += &format!("    {line}\n"));
                source.push_plain(Part::Statement(number), &statement.text);
                number += 1;
            }
        }
        source.text.push('}');
        source
    }

    pub fn item(&self, name: String, subject: Subject) -> TestItem {
        let recorded = self.role == Role::Companion
            || self.candidate.statements().any(|statement| statement.recorded);
        let values = if recorded { Values::Recorded } else { Values::Stated };
        TestItem { text: self.source(&name, subject).text, name, role: self.role, values }
    }
}

/// Whether it names something that it has no import for, or a method of one of the crate's public traits.
fn may_need_glob(candidate: &Candidate, words: &[String], subject: Subject) -> bool {
    let (catalog, module) = (subject.catalog, subject.function().module);
    let is_known = |word: &str| {
        catalog.in_scope(module, word)
            || imports::PRELUDE.split(' ').any(|known| known == word)
            || candidate.imports.iter().any(|path| imports::name(path) == word)
    };
    let is_of_trait = |word: &str| {
        let traits = (0..catalog.traits.len()).map(TraitIx);
        traits
            .filter(|it| catalog[*it].methods.iter().any(|method| method.name == word))
            .any(|it| catalog.is_exported(&Def::Trait(it)))
    };
    words.windows(3).any(|three| match [&*three[0], &three[1], &three[2]] {
        ["." | "::", word, _] => is_of_trait(word),
        [_, "std" | "core" | "crate", _] => false,
        [_, word, "(" | "::"] => word.starts_with(char::is_alphabetic) && !is_known(word),
        [_, word, _] => word.starts_with(char::is_uppercase) && !is_known(word),
    })
}
