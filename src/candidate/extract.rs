//! Finds the Rust in a reply, whatever is around it and however it ends.

use syn::parse::Parser;
use syn::{Block, Expr, Stmt};

/// Longer or deeper replies are refused before syn, which recurses, sees them.
pub const MAX_BYTES: usize = 100_000;
pub const MAX_NESTING: usize = 64;
/// How many lines may be left out of one block to make it parse.
const MAX_CUTS: usize = 120;

/// Pieces of text that each parse as statements and items.
pub fn code_blocks(reply: &str) -> Result<Vec<String>, String> {
    let reply = reply.replace("\r\n", "\n");
    let answer = match reply.split_once("</think>") {
        Some((_, answer)) => answer,
        None => reply.split("<think>").next().unwrap_or_default(),
    };
    let answer = answer.trim_start_matches('\u{feff}');
    if answer.len() > MAX_BYTES || nesting(answer) > MAX_NESTING {
        return Err(format!(
            "the reply is over {MAX_BYTES} bytes, or nested over {MAX_NESTING} deep"
        ));
    }
    let mut blocks = fenced(answer);
    if blocks.is_empty() {
        blocks.push(answer.to_owned());
    }
    if blocks.iter().any(|block| block.contains("test]")) {
        blocks.retain(|block| block.contains("test]") || block.trim_start().starts_with("use "));
    }
    Ok(blocks.iter().filter_map(|block| salvage(block)).collect())
}

pub fn parse(code: &str) -> syn::Result<Vec<Stmt>> {
    Block::parse_within.parse_str(code)
}

/// The most brackets open at once on the way through the text's tokens, or its characters.
fn nesting(text: &str) -> usize {
    let step = |depth: &mut usize, character: char| {
        match character {
            '(' | '[' | '{' => *depth += 1,
            ')' | ']' | '}' => *depth = depth.saturating_sub(1),
            _ => {}
        }
        Some(*depth)
    };
    text.chars().scan(0, step).max().unwrap_or(0)
}

fn fenced(text: &str) -> Vec<String> {
    let mut blocks = Vec::new();
    let mut rest = text;
    while let Some(start) = ["```", "~~~"].iter().filter_map(|mark| rest.find(mark)).min() {
        let after = rest[start..].trim_start_matches(char::from(rest.as_bytes()[start]));
        let fence = &rest[start..rest.len() - after.len()];
        let after = after.trim_start_matches(' ');
        let tag = after.split(char::is_whitespace).next().unwrap_or_default();
        let body = &after[tag.len()..];
        // A fence may share its line with code or prose, but one within a line is in a string or a comment.
        let closes = |(at, _): &(usize, &str)| {
            let before = body[..*at].rsplit('\n').next().unwrap_or_default().trim();
            before.is_empty() || before.ends_with(['}', ';']) && !before.contains("//")
        };
        let end = body.match_indices(fence).find(closes).map_or(body.len(), |(at, _)| at);
        let tag = tag.to_lowercase();
        if (tag.is_empty() || tag.starts_with("rust") || tag == "rs") && end > 0 {
            blocks.push(body[..end].to_owned());
        }
        rest = body[end..].trim_start_matches(['`', '~']);
    }
    blocks
}

fn salvage(block: &str) -> Option<String> {
    if parse(block).is_ok() {
        return Some(block.to_owned());
    }
    let lines: Vec<&str> = block.lines().collect();
    let opens_item = |line: &&str| {
        ["#[", "use ", "mod ", "fn ", "async fn ", "pub fn "]
            .iter()
            .any(|word| line.trim_start().starts_with(word))
    };
    let whole = lines.iter().position(opens_item).filter(|_| block.contains("fn "));
    whole
        .and_then(|start| without_bad_lines(lines[start..].to_vec()))
        .or_else(|| line_by_line(&lines))
}

/// Leaves out statements that do not parse, prose at the end, and what was cut off midway.
fn without_bad_lines(mut lines: Vec<&str>) -> Option<String> {
    lines.retain(|line| !line.trim_end().ends_with(");") || !is_broken_statement(line));
    for _ in 0..MAX_CUTS.min(lines.len()) {
        let code = lines.join("\n");
        let complete = code.trim_end().ends_with([';', '}']);
        let closed = (0..4).map(|braces| format!("{code}\n{}", "}".repeat(braces)));
        if let Some(code) = closed.filter(|_| complete).find(|code| parse(code).is_ok()) {
            return Some(code).filter(|code| code.contains("fn "));
        }
        lines.pop();
    }
    None
}

fn is_broken_statement(line: &str) -> bool {
    let starts = ["assert", "let "].iter().any(|word| line.trim_start().starts_with(word));
    starts && parse(line).is_err()
}

/// For a list of calls, which may be numbered, quoted or mixed with prose.
fn line_by_line(lines: &[&str]) -> Option<String> {
    let statement = |line: &&str| {
        let line =
            line.trim().trim_start_matches(|c: char| c.is_ascii_digit() || "-*.) ".contains(c));
        let line = line.split('`').nth(1).unwrap_or(line);
        let cuts = [" //", " ->", " =>"].into_iter().filter_map(|mark| line.rfind(mark));
        let texts = std::iter::once(line.len())
            .chain(cuts)
            .map(|end| line[..end].trim().trim_end_matches([',', ';']));
        texts.map(|text| format!("{text};\n")).find(|text| {
            matches!(
                parse(text).as_deref(),
                Ok([Stmt::Local(_)
                    | Stmt::Macro(_)
                    | Stmt::Expr(Expr::Call(_) | Expr::MethodCall(_), _)])
            )
        })
    };
    Some(lines.iter().filter_map(statement).collect::<String>()).filter(|code| !code.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEST: &str = "#[test]\nfn t() {\n    assert_eq!(f(1), 2);\n    assert_eq!(f(2), 4);\n}";

    fn code(reply: &str) -> String {
        crate::syntax::on_one_line(&code_blocks(reply).unwrap().concat())
    }

    #[test]
    fn the_test_is_found_whatever_surrounds_it() {
        let replies = [
            format!("```rust\n{TEST}\n```"),
            format!("Here it is: ```rust\n{TEST}\n```\nIt's short."),
            format!("Sure! Here's a test:\n\n{TEST}\n\nThat's all."),
            format!("<think>```rust\n#[test] fn no() {{}}\n```</think>\n```\n{TEST}\n```"),
            format!("```rust\nfn f(x: u8) -> u8 {{ x }}\n```\n```toml\na = 1\n```\n```rs\n{TEST}"),
            format!("````rust {TEST}````\nThat's all."),
            format!("~~~Rust\n{TEST}\n~~~"),
            format!("\u{feff}```rust\n{TEST}\n```").replace('\n', "\r\n"),
        ];
        for reply in replies {
            assert_eq!(code(&reply), crate::syntax::on_one_line(TEST), "{reply}");
        }
    }

    #[test]
    fn a_reply_cut_off_anywhere_keeps_its_whole_statements() {
        let reply = format!("```rust\n{TEST}\n```");
        for end in reply.find(";\n").unwrap() + 2..reply.len() {
            assert!(code(&reply[..end]).contains("assert_eq!(f(1), 2);"), "{}", &reply[..end]);
        }
    }

    #[test]
    fn a_list_of_calls_needs_no_test_around_it() {
        assert_eq!(
            code("Calls:\n1. `f(1)`\n- f(2) -> 4\nf(3), // three\nf(4"),
            "f(1); f(2); f(3);"
        );
        assert_eq!(code("All done."), "");
    }

    #[test]
    fn no_text_makes_it_panic_and_all_that_it_returns_parses() {
        let parts = [
            "```", "rust", "\n", "#[test]", "fn t()", "{", "}", "(", ")", ";", "\"", "é", "f", " ",
            "//", "`",
        ];
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..2000 {
            let reply: String =
                (0..random.usize(..30)).map(|_| parts[random.usize(..parts.len())]).collect();
            assert!(code_blocks(&reply).unwrap().iter().all(|code| parse(code).is_ok()), "{reply}");
        }
        assert!(code_blocks(&"(".repeat(50_000)).unwrap_err().contains("nested"));
    }
}
