//! A file as a list of items that can be compared with another version's, whatever their layout.

use std::ops::Range;

use anyhow::Result;
use quote::ToTokens;
use syn::{Attribute, Item};

use super::cfg::requires_test;
use super::{TEST_MODULE, source, syntax};

/// An item, a member of an impl or trait, or one name that a `use` imports.
#[derive(Debug)]
pub struct Piece {
    /// Its tokens, after those of the modules and the impl around it.
    pub tokens: String,
    pub span: Range<usize>,
    /// The comments between it and the item before it.
    pub lead: Range<usize>,
    pub is_test_code: bool,
}

/// Call it on the parser's stack.
pub fn pieces(text: &str, is_test_file: bool) -> Result<Vec<Piece>> {
    let file = source::parse(text)?;
    let mut pieces = Vec::new();
    let top = Around { tokens: String::new(), is_test_code: is_test_file, is_generated: false };
    top.enter("", &file.attrs).items(file.items, 0, &mut pieces);
    Ok(pieces)
}

struct Around {
    tokens: String,
    is_test_code: bool,
    is_generated: bool,
}

impl Around {
    /// Docs and lint levels on a container change nothing for what is in it.
    fn enter(&self, heading: &str, attrs: &[Attribute]) -> Self {
        let matters = |attr: &&Attribute| {
            !["doc", "allow", "expect", "warn", "deny", "forbid"]
                .iter()
                .any(|name| attr.path().is_ident(name))
        };
        let gates: String = attrs.iter().filter(matters).map(tokens).collect();
        Self {
            tokens: format!("{}{gates}{heading} ", self.tokens),
            is_test_code: self.is_test_code || attrs.iter().any(marks_a_test),
            is_generated: self.is_generated || heading == TEST_MODULE,
        }
    }

    fn items(&self, items: Vec<Item>, mut lead_start: usize, pieces: &mut Vec<Piece>) {
        for item in items {
            let span = syntax::range(&item);
            let lead = lead_start.min(span.start)..span.start;
            lead_start = span.end;
            match item {
                Item::Mod(syn::ItemMod {
                    attrs, ident, content: Some((braces, items)), ..
                }) => {
                    let inner = self.enter(&ident.to_string(), &attrs);
                    inner.items(items, syntax::inside(&braces).start, pieces);
                }
                Item::Impl(mut block) => {
                    let (attrs, members) = (block.attrs.split_off(0), block.items.split_off(0));
                    let inner = self.enter(&tokens(&block), &attrs);
                    pieces.extend(members.iter().map(|member| inner.piece(member, 0..0)));
                }
                Item::Trait(definition) => {
                    let inner = self.enter(&definition.ident.to_string(), &definition.attrs);
                    pieces.extend(definition.items.iter().map(|member| inner.piece(member, 0..0)));
                }
                // They come and go with the generated tests, and prove nothing themselves.
                Item::Use(_) if self.is_generated => {}
                Item::Use(import) => {
                    let inner = self.enter("use", &import.attrs);
                    pieces.extend(syntax::imports(&import).iter().map(|name| Piece {
                        tokens: format!("{}{name:?}", inner.tokens),
                        ..inner.piece(&import, 0..0)
                    }));
                }
                _ => {
                    let mut piece = self.piece(&item, lead);
                    let hides_a_test = matches!(item, Item::Macro(_))
                        && piece.tokens.split(|c: char| !c.is_alphanumeric()).any(|w| w == "test");
                    piece.is_test_code |=
                        hides_a_test || syntax::attributes(&item).iter().any(marks_a_test);
                    pieces.push(piece);
                }
            }
        }
    }

    fn piece(&self, node: &impl ToTokens, lead: Range<usize>) -> Piece {
        Piece {
            tokens: format!("{}{}", self.tokens, tokens(node)),
            span: syntax::range(node),
            lead,
            is_test_code: self.is_test_code,
        }
    }
}

/// The same for LF and CRLF, which git may convert between.
fn tokens(node: &impl ToTokens) -> String {
    node.to_token_stream().to_string().replace('\r', "").replace("\\r\\n", "\\n")
}

fn marks_a_test(attr: &Attribute) -> bool {
    match attr.meta.require_list() {
        Ok(list) if list.path.is_ident("cfg") => requires_test(&list.tokens),
        _ => syntax::last_segment(attr.path()).ends_with("test"),
    }
}
