//! Definitions on request. They come from the catalog alone, so no name can reach a file.

use super::excerpt;
use super::reach::{constructors, inherent_functions};
use super::text::{clip, is_word, terse};
use crate::catalog::{Catalog, Def, Definition, DefinitionKind, ModuleIx, TraitIx, TypeIx};

const NAMES_A_REPLY: usize = 5;
const NAME_BYTES: usize = 120;
const MATCHES: usize = 3;
const ANSWER_BYTES: usize = 3_000;

/// The names on a reply's `Lookup:` lines.
pub fn lookups_in(reply: &str) -> Vec<String> {
    let lists = reply.lines().filter_map(|line| {
        let (label, names) = line.split_once(':')?;
        // In lower case it would be a struct's field.
        matches!(label.trim_matches(|c| !is_word(c)), "Lookup" | "LOOKUP" | "Look up")
            .then_some(names)
    });
    let mut names = Vec::new();
    for name in lists.filter(|list| !list.starts_with(':')).flat_map(|list| list.split(',')) {
        let name = name.trim_start_matches(|c| !is_word(c));
        let end = name.find(|c| !is_word(c) && !matches!(c, ':' | '#')).unwrap_or(name.len());
        let name = name[..end].trim_end_matches(':').to_owned();
        if (1..=NAME_BYTES).contains(&name.len())
            && !names.contains(&name)
            && names.len() < NAMES_A_REPLY
        {
            names.push(name);
        }
    }
    names
}

pub fn definitions(catalog: &Catalog, from: ModuleIx, name: &str) -> String {
    let found = catalog.definition(from, name);
    if found.is_empty() {
        return format!("// The crate defines nothing named {:?}.", clip(name, NAME_BYTES));
    }
    let each = ANSWER_BYTES / found.len().min(MATCHES);
    let shown = found.iter().take(MATCHES).map(|it| clip(&describe(catalog, from, it), each));
    shown.collect::<Vec<_>>().join("\n")
}

fn describe(catalog: &Catalog, from: ModuleIx, definition: &Definition) -> String {
    let Definition { name, file, span, .. } = definition;
    let place = &catalog[*file].path;
    let function = || {
        catalog
            .function_indexes()
            .find(|it| catalog[*it].file == *file && catalog[*it].span == *span)
    };
    let (def, text) = match (definition.kind, catalog.resolve(definition.module, name)) {
        (DefinitionKind::Type, Def::Type(ty)) => (Def::Type(ty), with_functions(catalog, from, ty)),
        (DefinitionKind::Trait, Def::Trait(it)) => (Def::Trait(it), with_implementors(catalog, it)),
        (DefinitionKind::Function, _) if let Some(it) = function() => (
            Def::Function(it),
            excerpt::under_test(catalog, it, ANSWER_BYTES / 4, ANSWER_BYTES, false),
        ),
        (_, def) => (def, terse(&excerpt::source(catalog, *file, span))),
    };
    match catalog.path_to(from, &def) {
        Some(path) => format!("// {path}, in {place}\n{text}"),
        None => format!("// In {place}\n{text}"),
    }
}

fn with_functions(catalog: &Catalog, from: ModuleIx, ty: TypeIx) -> String {
    let makers = constructors(catalog, from, ty);
    let others: Vec<_> = inherent_functions(catalog, ty)
        .filter(|it| !makers.contains(it) && catalog.visible(from, &catalog[*it].visibility))
        .collect();
    let definition = terse(&excerpt::source(catalog, catalog[ty].file, &catalog[ty].span));
    let functions = [&makers, &others].map(|functions| excerpt::signatures(catalog, functions));
    let parts = [definition, excerpt::implemented_traits(catalog, ty)].into_iter().chain(functions);
    parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n")
}

fn with_implementors(catalog: &Catalog, index: TraitIx) -> String {
    let impls = catalog[index]
        .impls
        .iter()
        .map(|it| format!("\n{} {{ … }}", excerpt::header(catalog, *it)));
    excerpt::trait_def(catalog, index) + &impls.collect::<String>()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_read_through_any_markup_and_capped() {
        let reply = "**Lookup:** `Map<K>`, Map::new(), tri!.\r\n// Lookup: Map, ../Größe, a, b, c";
        assert_eq!(lookups_in(reply), ["Map", "Map::new", "tri", "Größe", "a"]);
    }

    #[test]
    fn code_asks_for_nothing() {
        assert!(lookups_in("Lookup::new(1);\n    lookup: table,\nLookup:").is_empty());
    }
}
