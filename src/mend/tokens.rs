//! A test's tokens in a row, each with its place in the text.

use std::ops::Range;

use proc_macro2::{TokenStream, TokenTree};

use crate::syntax;

pub struct Tokens<'a> {
    source: &'a str,
    /// `::` is one token, and so is each bracket.
    ranges: Vec<Range<usize>>,
}

impl<'a> Tokens<'a> {
    pub fn of(source: &'a str) -> Self {
        let mut tokens = Self { source, ranges: Vec::new() };
        tokens.add(source.parse().unwrap_or_default());
        tokens
    }

    fn add(&mut self, stream: TokenStream) {
        for token in stream {
            let range = token.span().byte_range();
            match (token, self.ranges.last_mut()) {
                (TokenTree::Group(group), _) => {
                    self.ranges.push(group.span_open().byte_range());
                    self.add(group.stream());
                    self.ranges.push(group.span_close().byte_range());
                }
                (_, Some(last)) if self.source.get(last.start..range.end) == Some("::") => {
                    last.end = range.end
                }
                _ => self.ranges.push(range),
            }
        }
    }

    /// Empty past the end.
    pub fn text(&self, index: usize) -> &'a str {
        &self.source[self.range(index)]
    }

    /// The text `steps` tokens earlier.
    pub fn before(&self, index: usize, steps: usize) -> &'a str {
        index.checked_sub(steps).map_or("", |index| self.text(index))
    }

    pub fn range(&self, index: usize) -> Range<usize> {
        self.ranges.get(index).cloned().unwrap_or(self.source.len()..self.source.len())
    }

    pub fn at_offset(&self, offset: usize) -> usize {
        self.ranges.partition_point(|range| range.end <= offset)
    }

    pub fn positions(&self, text: &str) -> impl Iterator<Item = usize> {
        (0..self.ranges.len()).filter(move |index| self.text(*index) == text)
    }

    /// The tokens of `a::b::c`, from any of its names.
    pub fn path_around(&self, index: usize) -> Range<usize> {
        let is_name = |text: &str| text.starts_with(|c: char| c.is_alphabetic() || c == '_');
        let mut path = index..index + 1;
        while self.before(path.start, 1) == "::" && is_name(self.before(path.start, 2)) {
            path.start -= 2;
        }
        while self.text(path.end) == "::" && is_name(self.text(path.end + 1)) {
            path.end += 2;
        }
        path
    }

    pub fn closer_of(&self, open: usize) -> Option<usize> {
        let mut depth = 0;
        (open..self.ranges.len()).find(|index| {
            depth += i32::from(["(", "[", "{"].contains(&self.text(*index)));
            depth -= i32::from([")", "]", "}"].contains(&self.text(*index)));
            depth == 0
        })
    }

    /// The call whose callee starts at a token.
    pub fn call_at(&self, index: usize) -> Option<Call<'a>> {
        let open = self.positions("(").find(|open| *open > index)?;
        let close = self.closer_of(open)?;
        let (start, end) = (self.range(open).start, self.range(close).end);
        let list: syn::ExprCall = syn::parse_str(&format!("f{}", &self.source[start..end])).ok()?;
        let arguments = list.args.iter().map(syntax::range);
        // After `Vec::<u8>`, the path goes on.
        let is_name = |index: &usize| self.text(*index).starts_with(char::is_alphabetic);
        let name = Some(open - 1).filter(is_name).unwrap_or(self.path_around(index).end - 1);
        Some(Call {
            name: self.text(name),
            qualifier: Some(self.before(name, 2)).filter(|_| self.before(name, 1) == "::"),
            is_method: self.before(name, 1) == ".",
            inside: start + 1..end - 1,
            arguments: arguments.map(|it| start + it.start - 1..start + it.end - 1).collect(),
        })
    }
}

pub struct Call<'a> {
    pub name: &'a str,
    /// The type or module before its name.
    pub qualifier: Option<&'a str>,
    pub is_method: bool,
    /// Between its parentheses.
    pub inside: Range<usize>,
    pub arguments: Vec<Range<usize>>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_call_inside_a_macro_is_split_at_its_own_commas() {
        let text = "assert_eq!(größe::Map::<u8, u8>::of(|a, b| (a, b), \",)\"), 3);";
        let tokens = Tokens::of(text);
        let call = tokens.call_at(tokens.at_offset(text.find("größe").unwrap())).unwrap();
        let arguments: Vec<_> = call.arguments.into_iter().map(|range| &text[range]).collect();
        assert_eq!((call.name, arguments), ("of", vec!["|a, b| (a, b)", "\",)\""]));
    }
}
