//! Reads and parses one file, within limits that keep the parser quick and its stack whole.

use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use proc_macro2::{Delimiter, Spacing, TokenStream, TokenTree};

const MAX_FILE_BYTES: u64 = 4 << 20;
const MAX_BRACKET_DEPTH: usize = 128;
/// A chain such as `1 + 1 + …` nests in the syntax tree without a bracket.
const MAX_CHAIN_TOKENS: usize = 10_000;
/// Enough to parse and visit any file within the limits. Only the pages in use take memory.
pub const PARSER_STACK_BYTES: usize = 512 << 20;

/// Runs `work` on a thread whose stack is enough for any file that the catalog accepts.
pub fn on_parser_stack<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(PARSER_STACK_BYTES);
        let running = thread.spawn_scoped(scope, work).expect("the system starts a thread");
        running.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

pub(super) fn read(path: &Path) -> Result<String> {
    let metadata = fs_err::metadata(path)?;
    ensure!(metadata.is_file(), "it is not a regular file");
    ensure!(
        metadata.len() <= MAX_FILE_BYTES,
        "it is larger than the limit of {} MiB",
        MAX_FILE_BYTES >> 20
    );
    String::from_utf8(fs_err::read(path)?).ok().context("it is not UTF-8")
}

/// Parses a file so that spans' byte ranges index `text` itself.
pub(super) fn parse(text: &str) -> Result<syn::File> {
    let prefix = prefix_length(text);
    let blanked = " ".repeat(prefix) + &text[prefix..];
    let tokens: TokenStream = blanked.parse().map_err(|error: proc_macro2::LexError| {
        anyhow!("line {} has an unclosed bracket or a stray character", error.span().start().line)
    })?;
    check_nesting(tokens.clone(), 0, 0)?;
    syn::parse2(tokens)
        .map_err(|error| anyhow!("line {} does not parse: {error}", error.span().start().line))
}

/// The length of the BOM and the shebang line.
fn prefix_length(text: &str) -> usize {
    let rest = text.strip_prefix('\u{feff}').unwrap_or(text);
    let is_shebang = rest.strip_prefix("#!").is_some_and(|it| !it.trim_start().starts_with('['));
    let shebang = if is_shebang { rest.find('\n').unwrap_or(rest.len()) } else { 0 };
    text.len() - rest.len() + shebang
}

/// Bounds the depth of the syntax tree before it is built, since a stack overflow cannot be caught.
fn check_nesting(tokens: TokenStream, depth: usize, outer_chain: usize) -> Result<()> {
    let mut chain = Chain::default();
    for token in tokens {
        chain.push(&token);
        let length = outer_chain + chain.length;
        if length > MAX_CHAIN_TOKENS {
            let line = token.span().start().line;
            bail!("the expression at line {line} is past the limit of {MAX_CHAIN_TOKENS} tokens");
        }
        let TokenTree::Group(group) = token else { continue };
        if depth == MAX_BRACKET_DEPTH {
            let line = group.span().start().line;
            bail!("brackets at line {line} nest past the limit of {MAX_BRACKET_DEPTH}");
        }
        check_nesting(group.stream(), depth + 1, length)?;
    }
    Ok(())
}

/// The run of tokens since the last point where the parser is sure to have returned.
#[derive(Default)]
struct Chain {
    length: usize,
    /// Commas in `<…>` and between a closure's bars do not end a chain.
    open_angles: usize,
    in_closure_inputs: bool,
    previous: Previous,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Previous {
    #[default]
    Operator,
    Operand,
    Braces,
    Pound,
    Joint(char),
}

impl Chain {
    fn push(&mut self, token: &TokenTree) {
        let previous = std::mem::replace(&mut self.previous, Previous::Operand);
        match token {
            TokenTree::Punct(punct) => return self.push_punct(punct, previous),
            TokenTree::Group(_) if previous == Previous::Pound => return,
            TokenTree::Group(group) if group.delimiter() == Delimiter::Brace => {
                self.previous = Previous::Braces;
            }
            TokenTree::Ident(word) if word == "move" => self.previous = Previous::Operator,
            TokenTree::Ident(word) if word == "else" || word == "as" => {}
            TokenTree::Ident(_) if previous == Previous::Braces => self.length = 0,
            _ => {}
        }
        self.length += 1;
    }

    fn push_punct(&mut self, punct: &proc_macro2::Punct, previous: Previous) {
        let is_joint = punct.spacing() == Spacing::Joint;
        self.previous =
            if is_joint { Previous::Joint(punct.as_char()) } else { Previous::Operator };
        match (previous, punct.as_char()) {
            (_, ';') | (Previous::Joint('='), '>') | (Previous::Braces, '#') => {
                *self = Chain::default();
            }
            (_, ',') if self.open_angles == 0 && !self.in_closure_inputs => self.length = 0,
            (_, '#') | (Previous::Pound, '!') => return self.previous = Previous::Pound,
            (Previous::Joint('<'), '<') | (_, '>') => {
                self.open_angles = self.open_angles.saturating_sub(1);
            }
            (_, '<') => self.open_angles += 1,
            (_, '|') if self.in_closure_inputs => {
                self.in_closure_inputs = false;
                self.previous = Previous::Operator;
            }
            (Previous::Operator, '|') => self.in_closure_inputs = true,
            _ => {}
        }
        self.length += 1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cause(text: String) -> Option<String> {
        on_parser_stack(|| parse(&text).err().map(|error| error.to_string()))
    }

    #[test]
    fn every_kind_of_deep_nesting_is_refused_with_the_limit() {
        let links = ["1 + ", "- ", "&", "return ", "|a, b| ", "if a {} else ", "A::<B, ", "a = "];
        for link in links {
            let cause = cause(format!("fn f() {{ {} }}", link.repeat(20_000)));
            assert!(cause.unwrap().contains("limit of 10000 tokens"), "{link}");
        }
        let brackets = format!("const A: u8 = {}1{};", "(".repeat(50_000), ")".repeat(50_000));
        assert!(cause(brackets).unwrap().contains("limit of 128"));
    }

    #[test]
    fn long_flat_files_and_chains_within_the_limit_parse() {
        assert_eq!(cause("/// Docs.\nfn f() {}\n".repeat(6_000)), None);
        assert_eq!(cause(format!("const A: &[u8] = &[{}];", "1 << 2 | 1, ".repeat(6_000))), None);
        assert_eq!(cause(format!("fn f() {{ {}1 }}", "- ".repeat(9_900))), None);
    }
}
