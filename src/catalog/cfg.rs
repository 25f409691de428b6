//! Evaluates `cfg` and `cfg_attr` as rustc does.

use std::collections::BTreeSet;

use proc_macro2::{TokenStream, TokenTree};
use syn::{Attribute, Meta};

/// The options that are set while a target's unit tests are compiled.
#[derive(Clone, Debug, Default)]
pub struct Cfg {
    options: BTreeSet<(String, Option<String>)>,
}

impl Cfg {
    /// From options as rustc prints them: `unix`, `feature="std"`.
    pub fn new<S: AsRef<str>>(options: impl IntoIterator<Item = S>) -> Cfg {
        let split = |option: S| match option.as_ref().split_once('=') {
            Some((key, value)) => (key.trim().into(), Some(value.trim().trim_matches('"').into())),
            None => (option.as_ref().trim().into(), None),
        };
        Cfg { options: options.into_iter().map(split).collect() }
    }

    /// Whether something with these attributes is compiled.
    pub fn keeps(&self, attrs: &[Attribute]) -> bool {
        self.predicates(attrs).iter().all(|predicate| self.holds(predicate))
    }

    /// Whether the inside of a `cfg(…)` is true. A malformed one is not.
    pub fn holds(&self, predicate: &TokenStream) -> bool {
        let is_set = |key: &str, value| Some(self.options.contains(&(key.to_owned(), value)));
        evaluate(predicate, &is_set) == Some(true)
    }

    /// The insides of the `cfg` attributes that apply.
    pub(super) fn predicates(&self, attrs: &[Attribute]) -> Vec<TokenStream> {
        let inside = |meta| match meta {
            Meta::List(list) if list.path.is_ident("cfg") => Some(list.tokens),
            _ => None,
        };
        self.active(attrs).into_iter().filter_map(inside).collect()
    }

    /// The attributes other than docs, with each `cfg_attr` expanded or dropped.
    pub(super) fn active(&self, attrs: &[Attribute]) -> Vec<Meta> {
        let mut active = Vec::new();
        for attr in attrs.iter().filter(|attr| !attr.path().is_ident("doc")) {
            self.expand(attr.meta.clone(), &mut active);
        }
        active
    }

    fn expand(&self, meta: Meta, active: &mut Vec<Meta>) {
        match meta {
            Meta::List(list) if list.path.is_ident("cfg_attr") => {
                let mut parts = split_at_commas(list.tokens).into_iter();
                if parts.next().is_some_and(|predicate| self.holds(&predicate)) {
                    for inner in parts.filter_map(|part| syn::parse2(part).ok()) {
                        self.expand(inner, active);
                    }
                }
            }
            other => active.push(other),
        }
    }
}

/// Whether a predicate can be true in tests and nowhere else, whatever the platform and features.
pub(super) fn requires_test(predicate: &TokenStream) -> bool {
    let with_test = |on: bool| evaluate(predicate, &|key, _| (key == "test").then_some(on));
    with_test(false) == Some(false) && with_test(true) != Some(false)
}

/// Three-valued: `None` is unknown.
fn evaluate(
    predicate: &TokenStream,
    is_set: &dyn Fn(&str, Option<String>) -> Option<bool>,
) -> Option<bool> {
    let mut tokens: Vec<TokenTree> = predicate.clone().into_iter().collect();
    tokens.pop_if(|last| is_comma(last));
    match tokens.as_slice() {
        [TokenTree::Ident(key)] if key == "true" || key == "false" => Some(key == "true"),
        [TokenTree::Ident(key)] => is_set(&key.to_string(), None),
        [TokenTree::Ident(key), TokenTree::Punct(_), TokenTree::Literal(value)] => {
            let syn::Lit::Str(value) = syn::Lit::new(value.clone()) else { return None };
            is_set(&key.to_string(), Some(value.value()))
        }
        [TokenTree::Ident(operator), TokenTree::Group(operands)] => {
            let values: Vec<_> =
                split_at_commas(operands.stream()).iter().map(|p| evaluate(p, is_set)).collect();
            let decided_by = |decisive: bool| match values.contains(&Some(decisive)) {
                true => Some(decisive),
                false => (!values.contains(&None)).then_some(!decisive),
            };
            match operator.to_string().as_str() {
                "all" => decided_by(false),
                "any" => decided_by(true),
                "not" => values.first()?.map(|value| !value),
                _ => None,
            }
        }
        _ => None,
    }
}

fn split_at_commas(tokens: TokenStream) -> Vec<TokenStream> {
    let tokens: Vec<TokenTree> = tokens.into_iter().collect();
    let parts = tokens.split(is_comma).filter(|part| !part.is_empty());
    parts.map(|part| part.iter().cloned().collect()).collect()
}

fn is_comma(token: &TokenTree) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == ',')
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A random predicate over `on` and `off`, with its value.
    fn predicate(rng: &mut fastrand::Rng, depth: u32) -> (String, bool) {
        let leaves = [("on", true), ("off", false), ("k = \"on\"", true), ("k = \"off\"", false)];
        if depth == 0 {
            let (text, value) = leaves[rng.usize(..leaves.len())];
            return (text.to_owned(), value);
        }
        let (texts, values): (Vec<_>, Vec<_>) =
            (0..rng.usize(..4)).map(|_| predicate(rng, depth - 1)).unzip();
        match rng.u8(..3) {
            0 if !texts.is_empty() => (format!("not({},)", texts[0]), !values[0]),
            1 => (format!("any({})", texts.join(", ")), values.contains(&true)),
            _ => (format!("all({})", texts.join(", ")), !values.contains(&false)),
        }
    }

    #[test]
    fn random_predicates_have_their_boolean_value() {
        let cfg = Cfg::new(["on", "k=\"on\""]);
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..300 {
            let (text, value) = predicate(&mut rng, 3);
            assert_eq!(cfg.holds(&text.parse().unwrap()), value, "{text}");
        }
    }

    #[test]
    fn only_predicates_that_are_false_outside_tests_require_test() {
        let requires = |text: &str| requires_test(&text.parse().unwrap());
        assert!(requires("test") && requires("all(test, feature = \"x\")"));
        assert!(!requires("any(test, unix)") && !requires("not(test)") && !requires("any()"));
    }
}
