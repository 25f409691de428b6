//! Finds literals in code and in prose.

use proc_macro2::{TokenStream, TokenTree};
use syn::Lit;

/// Longer ones would not read well in a test.
const MAX_LENGTH: usize = 100;

/// What follows these is a message for people, not an input.
const MESSAGES: [&str; 8] = [
    "panic",
    "expect",
    "unreachable",
    "unimplemented",
    "todo",
    "println",
    "eprintln",
    "debug_struct",
];

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Literal {
    pub kind: LiteralKind,
    /// As source text, with no suffix.
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum LiteralKind {
    Integer,
    Float,
    Char,
    Byte,
    Text,
    Bytes,
}

impl Literal {
    pub fn new(literal: &Lit) -> Option<Literal> {
        let (kind, text) = match literal {
            Lit::Int(it) => (LiteralKind::Integer, it.base10_digits().to_owned()),
            Lit::Float(it) => (LiteralKind::Float, format!("{:?}", it.base10_parse::<f64>().ok()?)),
            Lit::Char(it) => (LiteralKind::Char, format!("{:?}", it.value())),
            Lit::Byte(it) => (LiteralKind::Byte, format!("b'{}'", it.value().escape_ascii())),
            Lit::Str(it) => (LiteralKind::Text, format!("{:?}", it.value())),
            Lit::ByteStr(it) => (LiteralKind::Bytes, format!("b\"{}\"", it.value().escape_ascii())),
            _ => return None,
        };
        (text.len() <= MAX_LENGTH).then_some(Literal { kind, text })
    }
}

/// The literals of some code in order, without those of attributes and messages.
pub fn literals_in(code: &str) -> Vec<Literal> {
    let mut found = Vec::new();
    collect(code.parse().unwrap_or_default(), &mut found);
    found
}

fn collect(tokens: TokenStream, found: &mut Vec<Literal>) {
    let mut skips_group = false;
    for token in tokens {
        skips_group = match token {
            TokenTree::Ident(word) => MESSAGES.iter().any(|name| word == name),
            TokenTree::Punct(mark) => mark.as_char() == '#' || skips_group && mark.as_char() == '!',
            TokenTree::Group(group) if !skips_group => {
                collect(group.stream(), found);
                false
            }
            TokenTree::Group(_) => false,
            TokenTree::Literal(literal) => {
                let is_format = |it: &Literal| it.text.contains("{}") || it.text.contains("{:");
                found.extend(Literal::new(&Lit::new(literal)).filter(|it| !is_format(it)));
                false
            }
        };
    }
}

/// What prose sets in backticks and looks like data, such as `1.2.3` or `"a b"`, as strings.
pub fn quoted_in(docs: &str) -> Vec<Literal> {
    let prose = docs.split("```").step_by(2);
    let quoted = prose.flat_map(|text| text.split('`').skip(1).step_by(2));
    let is_data = |text: &&str| {
        let is_code = ["::", "(", "_", "\n"].iter().any(|mark| text.contains(mark));
        text.starts_with('"') || !is_code && !text.chars().all(char::is_alphabetic)
    };
    let literal =
        |text: &str| syn::LitStr::new(text.trim_matches('"'), proc_macro2::Span::call_site());
    quoted.filter(is_data).filter_map(|text| Literal::new(&Lit::Str(literal(text)))).collect()
}
