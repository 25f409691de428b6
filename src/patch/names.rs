//! The name of each function's test.

use std::collections::{BTreeMap, HashMap};

use super::marker::SUFFIXES;
use super::{Layout, Role};
use crate::catalog::{Function, FunctionIx, ModuleIx};
use crate::syntax::snake_case;

impl Layout {
    /// By function, a name that nothing else in its module has, and that shadows nothing. A test
    /// keeps its name, and a new one does not depend on which others are written with it.
    pub fn test_names(&self) -> Vec<String> {
        let catalog = self.catalog();
        let mut names = vec![String::new(); catalog.functions.len()];
        let mut holders = BTreeMap::<(ModuleIx, String), Option<FunctionIx>>::new();
        for test in &self.generated {
            holders.insert((test.module, test.item.name.clone()), test.function);
            let settled = test.function.filter(|function| self.is_settled(*function));
            if let (Some(function), Role::Main) = (settled, test.item.role) {
                names[function.0] = test.item.name.clone();
            }
        }
        let mut wishes = HashMap::<(ModuleIx, String), usize>::new();
        for function in catalog.functions.iter().filter(|function| function.compiled) {
            for stem in stems(function) {
                *wishes.entry((function.module, stem)).or_default() += 1;
            }
        }
        for index in catalog.function_indexes() {
            let (function, name) = (&catalog[index], &mut names[index.0]);
            if !name.is_empty() {
                continue;
            }
            let wished =
                |stem: &str| wishes.get(&(function.module, stem.into())).map_or(0, |it| *it);
            let stems = stems(function);
            let mut stem = stems.iter().find(|it| wished(it) <= 1).unwrap_or(&stems[0]).clone();
            let companion_of =
                |suffix: &&str| stem.strip_suffix(suffix).is_some_and(|it| wished(it) > 0);
            if SUFFIXES.iter().any(companion_of) {
                stem += "_fn";
            }
            let numbered =
                (2..).map(|number| format!("{stem}_{number}")).filter(|it| wished(it) == 0);
            let mut choices =
                std::iter::once(stem.clone()).chain(numbered).map(|it| format!("test_{it}"));
            let free = |name: &String| {
                !catalog.in_scope(function.module, name)
                    && !self.is_owned(function.module, name)
                    && *holders.entry((function.module, name.clone())).or_insert(Some(index))
                        == Some(index)
            };
            *name = choices.find(free).unwrap_or_default();
        }
        names
    }
}

/// Ways to name a function, the shortest first: `set_from`, then `set_from_vec`.
fn stems(function: &Function) -> Vec<String> {
    let (ty, name) = (function.type_name.as_deref().unwrap_or_default(), &*function.name);
    let plain = snake_case(&format!("{ty} {name}"));
    let Some(of_trait) = &function.trait_name else { return vec![plain] };
    // `Display` says more than `fmt`.
    let with_trait = match snake_case(of_trait) {
        of_trait if name == "fmt" => snake_case(&format!("{ty} {of_trait}")),
        of_trait => snake_case(&format!("{ty} {of_trait} {name}")),
    };
    let label = function.id.rsplit_once("::").map_or("", |(scope, _)| scope);
    let (own, arguments) = label.rsplit_once(&format!(" as {of_trait}")).unwrap_or_default();
    let own = own.split_once("::<").map_or("", |(_, own)| own);
    let stem = if name == "fmt" { &with_trait } else { &plain };
    let with_arguments = [stem.clone(), words(arguments)].join(" ");
    let with_own = [words(own), name.into()].join(" ");
    let whole = [words(own), snake_case(of_trait), words(arguments), name.into()].join(" ");
    // `from` alone does not say from what, even where there is only one.
    let shortest = if name.ends_with("from") { &with_arguments } else { stem };
    let mut stems: Vec<String> = Vec::new();
    for stem in [shortest, &with_arguments, &with_trait, &with_own, &whole].map(|it| snake_case(it))
    {
        stems.extend((!stems.contains(&stem)).then_some(stem));
    }
    stems
}

/// A type in words, without its lifetimes and one-letter parameters.
fn words(ty: &str) -> String {
    let spelled = ty.replace('&', " ref ").replace('[', " slice ").replace('(', " tuple ");
    let words = spelled.split(|c: char| !c.is_alphanumeric() && c != '\'');
    let telling = words.filter(|word| word.chars().count() > 1 && !word.starts_with('\''));
    telling.collect::<Vec<_>>().join(" ").replace("ref str", "str").replace("ref slice", "slice")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::catalog::tests::catalog_of;

    #[test]
    fn names_are_as_short_as_tells_them_apart_and_clash_with_nothing() {
        let source = "
            struct Set<K>(K);
            impl<K> Set<K> { fn len(&self) {} fn add(self) {} }
            impl<K> Add for Set<K> { fn add(self, _: Self) {} }
            impl<K> Display for Set<K> { fn fmt(&self) {} }
            impl<K> Debug for Set<K> { fn fmt(&self) {} }
            impl<K> From<Vec<K>> for Set<K> { fn from(_: Vec<K>) {} }
            impl<'a, K> From<&'a str> for Set<K> { fn from(_: &str) {} }
            impl<K> IntoIterator for Set<K> { fn into_iter(self) {} }
            impl<'a, K> IntoIterator for &'a Set<K> { fn into_iter(self) {} }
            fn r#match() {}
            fn match_panics() {}
            fn parse() {}
            fn parse_2() {}
            fn test_parse() {}";
        let names = Layout::read(catalog_of(source).into(), Default::default()).test_names();
        let expected = "set_len set_add set_add_add set_display set_debug set_from_vec set_from_str \
            set_into_iter ref_set_into_iter match match_panics_fn \
            parse_3 parse_2 test_parse";
        assert_eq!(names, Vec::from_iter(expected.split(' ').map(|it| format!("test_{it}"))));
    }
}
