//! How each kind of item is shown.

use std::ops::Range;

use super::text::{clip, first_paragraph, indented, one_line, terse, tidy};
use crate::catalog::{Catalog, FileIx, FunctionIx, ImplIx, Owner, TraitIx, TypeIx};

const ITEM_BYTES: usize = 900;
const SUMMARY_BYTES: usize = 120;
const IMPLS_SHOWN: usize = 14;

/// An item as it is written, moved to the left margin.
pub fn source(catalog: &Catalog, file: FileIx, span: &Range<usize>) -> String {
    let text = &catalog[file].text;
    let start = text[..span.start].trim_end_matches([' ', '\t']).len();
    tidy(&text[start..span.end])
}

/// An item with its docs cut to a line.
pub fn item(catalog: &Catalog, file: FileIx, span: &Range<usize>) -> String {
    clip(&terse(&source(catalog, file, span)), ITEM_BYTES)
}

/// The function that a brief is about, inside its impl. Its docs give way before its code does.
pub fn under_test(
    catalog: &Catalog,
    index: FunctionIx,
    docs_bytes: usize,
    bytes: usize,
    numbered: bool,
) -> String {
    let function = &catalog[index];
    let mut code = code(catalog, index);
    if numbered {
        let first = catalog[function.file].line_of(function.signature.span.start);
        let lines = (first..).zip(code.lines()).map(|(number, line)| format!("{number}| {line}"));
        code = lines.collect::<Vec<_>>().join("\n");
    }
    let code = clip(&code, bytes.max(function.signature.span.len() * 2 + 20));
    let docs = docs(catalog, index, docs_bytes.min(bytes.saturating_sub(code.len())));
    let mut parts: Vec<_> = associated_types(catalog, index);
    parts.extend([docs, code].into_iter().filter(|part| !part.is_empty()));
    in_owner(catalog, index, &parts.join("\n"))
}

/// A function's signature and body.
pub fn code(catalog: &Catalog, index: FunctionIx) -> String {
    let function = &catalog[index];
    let file = &catalog[function.file];
    let start = file.line_start(file.line_of(function.signature.span.start));
    source(catalog, function.file, &(start.max(function.span.start)..function.span.end))
}

/// The docs that say what it does. Sections on errors, panics and safety outlast the examples.
fn docs(catalog: &Catalog, index: FunctionIx, bytes: usize) -> String {
    let function = &catalog[index];
    let declared = || {
        let Owner::Impl(owner) = function.owner else { return None };
        let methods = &catalog[catalog[owner].of_trait.as_ref()?.local?].methods;
        Some(&methods.iter().find(|method| method.name == function.name)?.docs)
    };
    let docs = Some(&function.docs).filter(|docs| !docs.is_empty()).or_else(declared);
    let (mut prose, mut examples, mut in_code) = (Vec::new(), Vec::new(), false);
    for line in tidy(docs.map_or("", String::as_str)).lines().filter(|line| !line.is_empty()) {
        let is_fence = line.trim_start().starts_with("```");
        let is_link = line.starts_with('[') && line.contains("]: ");
        if in_code || is_fence {
            examples.push(format!("/// {line}"));
        } else if !is_link && !line.trim_start_matches(['#', ' ']).starts_with("Example") {
            prose.push(format!("/// {line}"));
        }
        in_code ^= is_fence;
    }
    clip(&[prose, examples].concat().join("\n"), bytes)
}

/// The `type` lines of its impl, which its signature may rely on.
fn associated_types(catalog: &Catalog, index: FunctionIx) -> Vec<String> {
    let Owner::Impl(owner) = catalog[index].owner else { return Vec::new() };
    let block = &catalog[owner];
    let first =
        block.functions.first().map_or(block.header.end, |first| catalog[*first].span.start);
    let before = catalog[block.file].text.get(block.header.end..first).unwrap_or_default();
    before
        .lines()
        .map(str::trim)
        .filter(|line| line.starts_with("type "))
        .map(String::from)
        .collect()
}

pub fn in_owner(catalog: &Catalog, index: FunctionIx, members: &str) -> String {
    let header = match catalog[index].owner {
        Owner::Free => return members.to_owned(),
        Owner::Impl(owner) => header(catalog, owner),
        Owner::Trait(owner) => format!("trait {}", catalog[owner].name),
    };
    format!("{header} {{\n{}\n}}", indented(members))
}

pub fn header(catalog: &Catalog, index: ImplIx) -> String {
    one_line(&catalog[catalog[index].file].text[catalog[index].header.clone()])
}

pub fn signature(catalog: &Catalog, index: FunctionIx) -> String {
    let function = &catalog[index];
    one_line(&catalog[function.file].text[function.signature.span.clone()]) + ";"
}

/// A signature under the start of its docs.
pub fn summary(catalog: &Catalog, index: FunctionIx) -> String {
    let signature = signature(catalog, index);
    match first_paragraph(&catalog[index].docs, SUMMARY_BYTES) {
        docs if docs.is_empty() => signature,
        docs => format!("/// {docs}\n{signature}"),
    }
}

/// Signatures, with neighbours from one impl in one block.
pub fn signatures(catalog: &Catalog, functions: &[FunctionIx]) -> String {
    let mut functions = functions.to_vec();
    functions.sort();
    let blocks = functions.chunk_by(|a, b| catalog[*a].owner == catalog[*b].owner).map(|block| {
        let lines: Vec<_> = block.iter().map(|function| signature(catalog, *function)).collect();
        in_owner(catalog, block[0], &lines.join("\n"))
    });
    blocks.collect::<Vec<_>>().join("\n")
}

/// A type, and the traits that it implements by hand.
pub fn type_def(catalog: &Catalog, index: TypeIx) -> String {
    let definition = item(catalog, catalog[index].file, &catalog[index].span);
    format!("{definition}\n{}", implemented_traits(catalog, index)).trim_end().to_owned()
}

pub fn implemented_traits(catalog: &Catalog, index: TypeIx) -> String {
    let ty = &catalog[index];
    let mut traits: Vec<String> = Vec::new();
    for name in ty.impls.iter().filter_map(|block| implemented_trait(catalog, *block)) {
        if !traits.contains(&name) {
            traits.push(name);
        }
    }
    // The plain ones, such as `Debug` and `FromStr`, matter most.
    traits.sort_by_key(|name| name.contains('<'));
    traits.truncate(IMPLS_SHOWN);
    match traits.is_empty() {
        true => String::new(),
        false => format!("// {} implements {}", ty.name, traits.join(", ")),
    }
}

/// With its arguments, as written.
fn implemented_trait(catalog: &Catalog, index: ImplIx) -> Option<String> {
    let name = &catalog[index].of_trait.as_ref()?.name;
    let header = header(catalog, index);
    let head = header.split(" for ").next()?;
    Some(head.rfind(&format!("{name}<")).map_or(name.as_str(), |start| &head[start..]).to_owned())
}

/// A trait without the bodies of its methods.
pub fn trait_def(catalog: &Catalog, index: TraitIx) -> String {
    let definition = &catalog[index];
    let text = &catalog[definition.file].text;
    let start = definition.span.start;
    let mut outline = text[start..definition.span.end].to_owned();
    let provided =
        catalog.functions.iter().rev().filter(|it| it.owner == Owner::Trait(index) && !it.nested);
    for function in
        provided.filter(|it| it.file == definition.file && definition.span.contains(&it.body.start))
    {
        outline.replace_range(function.body.start - start..function.body.end - start, "{ … }");
    }
    clip(&terse(&tidy(&outline)), ITEM_BYTES)
}
