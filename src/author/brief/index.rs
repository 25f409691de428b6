//! Who mentions whom, by name alone: good enough to rank, and far cheaper than resolving types.

use std::collections::HashMap;
use std::sync::{LazyLock, OnceLock};

use regex::Regex;

use crate::catalog::{Catalog, FunctionIx};

/// For each function's name, the functions whose code or docs call something of that name.
#[derive(Default)]
pub struct CallIndex(OnceLock<HashMap<String, Vec<FunctionIx>>>);

impl CallIndex {
    pub fn callers(&self, catalog: &Catalog, name: &str) -> &[FunctionIx] {
        self.0.get_or_init(|| build(catalog)).get(name).map_or(&[], Vec::as_slice)
    }
}

fn build(catalog: &Catalog) -> HashMap<String, Vec<FunctionIx>> {
    let mut callers: HashMap<_, _> =
        catalog.functions.iter().map(|function| (function.name.clone(), Vec::new())).collect();
    for caller in catalog.function_indexes().filter(|index| catalog[*index].compiled) {
        let function = &catalog[caller];
        let body = &catalog[function.file].text[function.body.clone()];
        for before in body.split('(').chain(function.docs.split('(')) {
            let before = before
                .rsplit_once("::<")
                .filter(|_| before.ends_with('>'))
                .map_or(before, |it| it.0);
            let name = &before[before.trim_end_matches(super::text::is_word).len()..];
            if let Some(list) = callers.get_mut(name).filter(|list| list.last() != Some(&caller)) {
                list.push(caller);
            }
        }
    }
    callers
}

/// A path in code, such as `Version::new`, `MAX`, `.len` or `tri!`.
pub struct Mention<'a> {
    pub path: &'a str,
    pub after_dot: bool,
    pub called: bool,
}

/// In order, leaving out comments and strings.
pub fn mentions(code: &str) -> impl Iterator<Item = Mention<'_>> {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        let path = r"(?:[A-Za-z0-9_]|[^\x00-\x7f])+";
        Regex::new(&format!(
            r#"//.*|'\\?"'|"(?s:\\.|[^"\\])*"|(\.*)({path}(?:::{path})*!?)(\(|::<)?"#
        ))
        .expect("a valid pattern")
    });
    TOKEN.captures_iter(code).filter_map(|token| {
        let path = token.get(2)?.as_str();
        Some(Mention { path, after_dot: &token[1] == ".", called: token.get(3).is_some() })
    })
}
