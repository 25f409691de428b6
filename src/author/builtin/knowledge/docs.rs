//! The examples in a crate's documentation, and how one becomes a case.

use std::collections::BTreeSet;

use syn::{Expr, Item, Stmt};

use super::Effect;
use crate::catalog::*;
use crate::syntax::{self, range};

/// More would not read as one case.
const MAX_STATEMENTS: usize = 16;

#[derive(Debug)]
pub struct Example {
    /// With its hidden lines shown.
    pub code: String,
    /// Whether rustdoc runs it and expects it to pass.
    runs: bool,
    pub panics: bool,
    /// The type and name of the method that it documents.
    pub method: Option<(String, String)>,
    words: BTreeSet<String>,
}

pub fn all_examples(catalog: &Catalog) -> Vec<Example> {
    let modules = catalog.modules.iter().filter(|it| it.compiled).map(|it| &it.docs);
    let types = catalog.types.iter().map(|it| &it.docs);
    let traits =
        catalog.traits.iter().flat_map(|it| it.methods.iter().map(|it| &it.docs).chain([&it.docs]));
    let of_functions = catalog.functions.iter().filter(|it| it.compiled).flat_map(|function| {
        let method = function.type_name.clone().map(|owner| (owner, function.name.clone()));
        examples(&function.docs).into_iter().map(move |it| Example { method: method.clone(), ..it })
    });
    let readme = |package: &Package| {
        fs_err::read_to_string(catalog.root.join(&package.folder).join("README.md"))
    };
    let readmes: Vec<String> = catalog.packages.iter().flat_map(readme).collect();
    let general = modules.chain(types).chain(traits).flat_map(|docs| examples(docs));
    general.chain(of_functions).chain(readmes.iter().flat_map(|it| examples(it))).collect()
}

/// The Rust code blocks of a Markdown text.
pub fn examples(docs: &str) -> Vec<Example> {
    let is_fence = |line: &&str| ["```", "~~~"].iter().any(|it| line.trim_start().starts_with(it));
    let mut lines = docs.lines();
    let mut found = Vec::new();
    while let Some(fence) = lines.find(is_fence) {
        let code: Vec<&str> =
            lines.by_ref().take_while(|line| !is_fence(line)).map(unhide).collect();
        let tags = fence.trim().trim_start_matches(['`', '~']).split([',', ' ']);
        let tags: Vec<_> = tags
            .filter(|it| !it.is_empty() && *it != "rust" && !it.starts_with("edition"))
            .collect();
        if tags.iter().all(|tag| ["no_run", "ignore", "should_panic"].contains(tag)) {
            let code = code.join("\n");
            let words = words(&code).map(str::to_owned).collect();
            found.push(Example {
                code,
                runs: tags.is_empty(),
                panics: tags.contains(&"should_panic"),
                method: None,
                words,
            });
        }
    }
    found
}

fn unhide(line: &str) -> &str {
    if line.trim() == "#" { "" } else { line.trim_start().strip_prefix("# ").unwrap_or(line) }
}

fn words(code: &str) -> impl Iterator<Item = &str> {
    code.split(|letter: char| !letter.is_alphanumeric() && letter != '_')
        .filter(|it| !it.is_empty())
}

/// Parses statements. Spans index the text that comes with them.
pub fn parse_statements(code: &str) -> Option<(String, Vec<Stmt>)> {
    let lines: Vec<&str> = code.lines().filter(|line| !line.starts_with("#![")).collect();
    let text = format!("{{{}\n}}", lines.join("\n"));
    let block: syn::Block = syn::parse_str(&text).ok()?;
    Some((text, block.stmts))
}

impl Example {
    pub fn mentions(&self, word: &str) -> bool {
        self.words.contains(word)
    }

    /// Its statements, with blanks for its expectations. The lab reads `?` and the crate's own
    /// name in them as it does in any candidate.
    pub fn statements(&self, goal: &str) -> Option<Vec<String>> {
        if !self.runs
            || Effect::of(&self.code) == Effect::Outward
            || ["unsafe", "macro_rules", "mod"].iter().any(|word| self.mentions(word))
        {
            return None;
        }
        let (text, parsed) = parse_statements(&self.code)?;
        let mut wrappers = Vec::new();
        let (imports, rest): (Vec<_>, Vec<_>) = unwrapped(parsed, &mut wrappers)
            .into_iter()
            .partition(|it| matches!(it, Stmt::Item(_)));
        let calls_wrapper =
            |it: &&Stmt| words(&text[range(*it)]).any(|word| wrappers.iter().any(|it| it == word));
        let kept =
            imports.iter().chain(rest.iter().filter(|it| !calls_wrapper(it)).take(MAX_STATEMENTS));
        let mut statements: Vec<_> = kept.filter_map(|it| rewritten(&text, it, goal)).collect();
        if let Stmt::Local(syn::Local { pat: syn::Pat::Ident(last), .. }) = rest.last()? {
            statements.push(format!("assert_eq!({}, _);", last.ident));
        }
        Some(statements)
    }
}

/// Takes the statements out of `fn main` and the like, which only exist to allow `?`.
fn unwrapped(statements: Vec<Stmt>, wrappers: &mut Vec<String>) -> Vec<Stmt> {
    let only_items = statements.iter().filter(|it| !matches!(it, Stmt::Item(_))).count() <= 1;
    let mut flat = Vec::new();
    for statement in statements {
        match statement {
            Stmt::Item(Item::Fn(function)) if function.sig.inputs.is_empty() && only_items => {
                wrappers.push(function.sig.ident.to_string());
                flat.extend(unwrapped(function.block.stmts, wrappers));
            }
            other => flat.push(other),
        }
    }
    flat
}

fn rewritten(text: &str, statement: &Stmt, goal: &str) -> Option<String> {
    let written = &text[range(statement)];
    let call = match statement {
        Stmt::Macro(call) => &call.mac,
        Stmt::Expr(Expr::Macro(call), _) => &call.mac,
        Stmt::Item(Item::ExternCrate(_)) => return None,
        // Inside the crate, `core` may be a module of its own.
        Stmt::Item(Item::Use(_)) => return Some(written.replacen("use core::", "use std::", 1)),
        Stmt::Expr(_, None) if written.starts_with("Ok") || written.starts_with("Some") => {
            return None;
        }
        Stmt::Expr(_, None) if !written.ends_with('}') => return Some(format!("{written};")),
        _ => return Some(written.to_owned()),
    };
    // How likely a side is to be the one that is computed.
    let weight = |side: &&Expr| {
        let lowercase = words(&text[range(*side)]).filter(|it| it.starts_with(char::is_lowercase));
        let is_literal = matches!(side, Expr::Lit(_) | Expr::Macro(_) | Expr::Array(_));
        lowercase.map(|word| if word == goal { 2 } else { u8::from(!is_literal) }).max()
    };
    let arguments = syntax::macro_arguments(call);
    let actual = match (syntax::last_segment(&call.path).as_str(), arguments.as_slice()) {
        ("assert_eq", [left, right, ..]) => {
            text[range([right, left].into_iter().max_by_key(weight)?)].to_owned()
        }
        ("assert_ne", [left, right, ..]) => {
            format!("{} == {}", &text[range(left)], &text[range(right)])
        }
        ("assert", [condition, ..]) => text[range(condition)].trim_start_matches('!').to_owned(),
        _ => return Some(format!("{};", written.trim_end_matches(';'))),
    };
    Some(format!("assert_eq!({actual}, _);"))
}
