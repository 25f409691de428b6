//! Small readings of syn's trees.

use std::ops::Range;

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use quote::ToTokens;
use syn::spanned::Spanned;
use syn::{Attribute, Expr, Item, Lit, Meta};

pub fn range(node: &impl Spanned) -> Range<usize> {
    node.span().byte_range()
}

/// What lies between a pair of braces.
pub fn inside(braces: &syn::token::Brace) -> Range<usize> {
    braces.span.open().byte_range().end..braces.span.close().byte_range().start
}

pub fn attributes(item: &Item) -> &[Attribute] {
    match item {
        Item::Const(item) => &item.attrs,
        Item::Enum(item) => &item.attrs,
        Item::ExternCrate(item) => &item.attrs,
        Item::Fn(item) => &item.attrs,
        Item::Impl(item) => &item.attrs,
        Item::Macro(item) => &item.attrs,
        Item::Mod(item) => &item.attrs,
        Item::Static(item) => &item.attrs,
        Item::Struct(item) => &item.attrs,
        Item::Trait(item) => &item.attrs,
        Item::Type(item) => &item.attrs,
        Item::Union(item) => &item.attrs,
        Item::Use(item) => &item.attrs,
        _ => &[],
    }
}

/// The doc comment, without its markers.
pub fn docs(attrs: &[Attribute]) -> String {
    let texts = attrs.iter().filter_map(|attr| string_value(&attr.meta, "doc"));
    let lines = texts.map(|text| text.strip_prefix(' ').unwrap_or(&text).replace('\r', ""));
    lines.collect::<Vec<_>>().join("\n")
}

/// The string in `name = "…"`.
pub fn string_value(meta: &Meta, name: &str) -> Option<String> {
    let Meta::NameValue(pair) = meta else { return None };
    match &pair.value {
        Expr::Lit(syn::ExprLit { lit: Lit::Str(text), .. }) if pair.path.is_ident(name) => {
            Some(text.value())
        }
        _ => None,
    }
}

/// The arguments of a macro that takes expressions.
pub fn macro_arguments(call: &syn::Macro) -> Vec<Expr> {
    let list =
        call.parse_body_with(syn::punctuated::Punctuated::<Expr, syn::Token![,]>::parse_terminated);
    list.into_iter().flatten().collect()
}

pub fn last_segment(path: &syn::Path) -> String {
    path.segments.last().map(|segment| segment.ident.to_string()).unwrap_or_default()
}

/// A path's names, after an empty one if it starts with `::`.
pub fn segments(path: &syn::Path) -> Vec<String> {
    let names = path.segments.iter().map(|segment| segment.ident.to_string());
    path.leading_colon.map(|_| String::new()).into_iter().chain(names).collect()
}

/// What a `use` tree imports: each path with the name that it gets, or none for a glob.
pub fn imports(item: &syn::ItemUse) -> Vec<(Vec<String>, Option<String>)> {
    let mut found = Vec::new();
    let mut pending = vec![(Vec::from_iter(item.leading_colon.map(|_| String::new())), &item.tree)];
    while let Some((mut path, tree)) = pending.pop() {
        let (name, rename) = match tree {
            syn::UseTree::Path(step) => {
                path.push(step.ident.to_string());
                pending.push((path, &step.tree));
                continue;
            }
            syn::UseTree::Group(group) => {
                pending.extend(group.items.iter().rev().map(|tree| (path.clone(), tree)));
                continue;
            }
            syn::UseTree::Glob(_) => {
                found.push((path, None));
                continue;
            }
            syn::UseTree::Name(leaf) => (&leaf.ident, None),
            syn::UseTree::Rename(leaf) => (&leaf.ident, Some(leaf.rename.to_string())),
        };
        if name != "self" {
            path.push(name.to_string());
        }
        let name = rename.or_else(|| path.last().cloned()).unwrap_or_default();
        found.push((path, Some(name)));
    }
    found
}

/// A type or predicate on one line, spaced as rustfmt would and without lifetimes, so that it is
/// the same however the source is laid out.
pub fn compact(node: &impl ToTokens) -> String {
    let mut text = String::new();
    write_compact(node.to_token_stream(), &mut text);
    text.replace(", >", ">").replace("<>", "").trim_end_matches([',', ' ']).to_owned()
}

fn write_compact(tokens: TokenStream, text: &mut String) {
    let mut tokens = tokens.into_iter().peekable();
    while let Some(token) = tokens.next() {
        match token {
            TokenTree::Punct(punct) => match punct.as_char() {
                '\'' => {
                    tokens.next();
                    if text.ends_with(" + ") {
                        text.truncate(text.len() - " + ".len());
                    } else if text.ends_with(['<', ' ']) {
                        tokens.next_if(|next| next.to_string() == ",");
                    }
                }
                mark @ (',' | ';') => text.extend([mark, ' ']),
                mark @ ('=' | '+') => text.extend([' ', mark, ' ']),
                '>' if text.ends_with('-') => text.replace_range(text.len() - 1.., " -> "),
                mark => text.push(mark),
            },
            TokenTree::Group(group) => {
                let (open, close) = match group.delimiter() {
                    Delimiter::Bracket => ('[', ']'),
                    Delimiter::Brace => ('{', '}'),
                    Delimiter::Parenthesis | Delimiter::None => ('(', ')'),
                };
                if text.ends_with("&mut") {
                    text.push(' ');
                }
                text.push(open);
                write_compact(group.stream(), text);
                text.truncate(text.trim_end_matches([',', ' ']).len());
                text.push(close);
            }
            word => {
                if text.ends_with(|last: char| last.is_alphanumeric() || last == '_') {
                    text.push(' ');
                }
                text.push_str(&word.to_string());
            }
        }
    }
}
