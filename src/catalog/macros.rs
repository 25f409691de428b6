//! Looks into the item macros whose content is ordinary items.

use std::collections::HashMap;

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::parse::{ParseStream, Parser};
use syn::{Item, Token};

use super::syntax::last_segment;

/// Items that are compiled when all the predicates hold.
pub struct Arm {
    pub predicates: Vec<TokenStream>,
    pub items: Vec<Item>,
}

pub enum Expansion {
    /// The macro only puts its items behind `cfg`.
    Arms(Vec<Arm>),
    /// `include!` of a literal path.
    Include(String),
    /// The macro may do anything with its items. They tell of modules and types, but a function
    /// there need not exist as written.
    Opaque(Vec<Item>),
}

/// The crate's own macros that pass items through, each with the `cfg` predicates that it adds.
#[derive(Default)]
pub struct Wrappers(HashMap<String, Vec<TokenStream>>);

impl Wrappers {
    /// Takes note of a `macro_rules!` whose one rule ends in `$($item:item)*`.
    pub fn define(&mut self, name: String, rules: &TokenStream) {
        let groups = rules.clone().into_iter().filter_map(|token| match token {
            TokenTree::Group(group) => Some(group.stream()),
            _ => None,
        });
        let [matcher, body] = &groups.collect::<Vec<_>>()[..] else { return };
        if matcher.to_string().replace(' ', "").trim_end_matches(['*', '+']).ends_with(":item)") {
            self.0.insert(name, predicates_in(body));
        }
    }

    pub fn expand(&self, call: &syn::Macro) -> Expansion {
        let name = last_segment(&call.path);
        if name == "include"
            && let Ok(path) = call.parse_body::<syn::LitStr>()
        {
            return Expansion::Include(path.value());
        }
        let arms = match name.as_str() {
            "cfg_if" => cfg_if.parse2(call.tokens.clone()).ok(),
            "cfg_select" => cfg_select.parse2(call.tokens.clone()).ok(),
            _ => None,
        };
        if let Some(arms) = arms {
            return Expansion::Arms(first_that_holds(arms));
        }
        let Ok(content) = call.parse_body::<syn::File>() else { return Expansion::Opaque(vec![]) };
        let Some(predicates) = self.0.get(&name) else { return Expansion::Opaque(content.items) };
        // A wrapper that says `#[cfg($meta)]` is given its predicate as an inner attribute.
        let given = content.attrs.first().map(|attr| attr.meta.to_token_stream());
        let fill = |predicate: &TokenStream| match predicate.to_string().contains('$') {
            true => given.clone(),
            false => Some(predicate.clone()),
        };
        let predicates = predicates.iter().filter_map(fill).collect();
        Expansion::Arms(vec![Arm { predicates, items: content.items }])
    }
}

pub fn mentions_fn(tokens: &TokenStream) -> bool {
    tokens.clone().into_iter().any(|token| match token {
        TokenTree::Ident(word) => word == "fn",
        TokenTree::Group(group) => mentions_fn(&group.stream()),
        _ => false,
    })
}

fn predicates_in(tokens: &TokenStream) -> Vec<TokenStream> {
    let tokens: Vec<TokenTree> = tokens.clone().into_iter().collect();
    match tokens.as_slice() {
        [TokenTree::Ident(name), TokenTree::Group(inside)] if name == "cfg" => {
            vec![inside.stream()]
        }
        [TokenTree::Ident(name), TokenTree::Group(_)] if name == "cfg_attr" => Vec::new(),
        _ => tokens
            .iter()
            .flat_map(|token| match token {
                TokenTree::Group(group) => predicates_in(&group.stream()),
                _ => Vec::new(),
            })
            .collect(),
    }
}

/// Makes each arm depend on the failure of those before it.
fn first_that_holds(mut arms: Vec<Arm>) -> Vec<Arm> {
    let mut earlier = Vec::new();
    for arm in &mut arms {
        let negated: Vec<_> = arm.predicates.iter().map(|it| quote!(not(#it))).collect();
        arm.predicates.extend(earlier.iter().cloned());
        earlier.extend(negated);
    }
    arms
}

fn cfg_if(input: ParseStream) -> syn::Result<Vec<Arm>> {
    let mut arms = Vec::new();
    while !input.is_empty() {
        input.parse::<Option<Token![else]>>()?;
        input.parse::<Option<Token![if]>>()?;
        let attrs = input.call(syn::Attribute::parse_outer)?;
        let predicates = attrs.iter().map(|attr| Ok(attr.meta.require_list()?.tokens.clone()));
        arms.push(Arm {
            predicates: predicates.collect::<syn::Result<_>>()?,
            items: braced(input)?,
        });
    }
    Ok(arms)
}

fn cfg_select(input: ParseStream) -> syn::Result<Vec<Arm>> {
    let mut arms = Vec::new();
    while !input.is_empty() {
        let predicates = match input.parse::<Option<Token![_]>>()? {
            Some(_) => Vec::new(),
            None => {
                let mut predicate = TokenStream::new();
                while !input.peek(Token![=>]) {
                    predicate.extend([input.parse::<TokenTree>()?]);
                }
                vec![predicate]
            }
        };
        input.parse::<Token![=>]>()?;
        arms.push(Arm { predicates, items: braced(input)? });
        input.parse::<Option<Token![,]>>()?;
    }
    Ok(arms)
}

fn braced(input: ParseStream) -> syn::Result<Vec<Item>> {
    let content;
    syn::braced!(content in input);
    Ok(content.parse::<syn::File>()?.items)
}
