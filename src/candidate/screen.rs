//! Refuses, by its tokens, a reply that could cheat the judge or reach outside its test.

use super::{Candidate, Origin, Subject, extract, read};
use crate::lab::SUPPORT_CRATE;
use crate::syntax;

/// A candidate that passed the screen. The lab takes no other.
#[derive(Clone, Debug)]
pub struct Screened(Candidate);

impl Screened {
    /// The error is worded for the author.
    pub fn from_reply(reply: &str, origin: Origin, subject: Subject) -> Result<Self, String> {
        let blocks = extract::code_blocks(reply)?;
        let words: Vec<String> = blocks.iter().flat_map(|code| syntax::words_in(code)).collect();
        // The built-in author copies doc examples, so one bad case of its must not sink the rest.
        let refusal = |words: &[String]| refusal(words, subject.function().needs_unsafe);
        let mut candidate = read::candidate(&blocks, origin, subject);
        if origin == Origin::Sketched {
            let allowed = |text: &String| refusal(&syntax::words_in(text)).is_none();
            candidate
                .cases
                .retain(|case| case.statements.iter().all(|statement| allowed(&statement.text)));
            candidate.helpers.retain(allowed);
            candidate.imports.retain(|path| allowed(&format!("use {path};")));
        } else if let Some(reason) = refusal(&words) {
            return Err(format!("the test was refused: it {reason}"));
        }
        match candidate.cases.is_empty() {
            true => {
                Err("the reply holds no test that checks anything, or it does not parse".into())
            }
            false => Ok(Self(candidate)),
        }
    }

    /// Puts the cases of the best test so far first, so that nothing which it proved is lost.
    pub fn after(self, kept: &Candidate) -> Self {
        Self(read::merged(kept.clone(), self.0))
    }

    pub fn candidate(&self) -> &Candidate {
        &self.0
    }

    pub fn into_candidate(self) -> Candidate {
        self.0
    }
}

fn refusal(words: &[String], may_be_unsafe: bool) -> Option<String> {
    let reads_files = words.iter().any(|word| word == "fs" || word == "File");
    let mut in_import = false;
    let by_token = words.iter().enumerate().find_map(|(index, word)| {
        let word = word.trim_start_matches("r#");
        let at = |ahead: usize| words.get(index + ahead).map_or("", String::as_str);
        in_import = word == "use" && ["std", "core", "::", "{"].contains(&at(1))
            || in_import && word != ";";
        let from_std = in_import || index > 1 && words[index - 2] == "std";
        let reason = match word {
            "include" | "include_str" | "include_bytes" | "env" | "option_env" | "file"
            | "line" | "column" | "module_path" | "cfg" | "asm" | "global_asm" | "naked_asm"
                if at(1) == "!" && at(2) != "=" =>
            {
                return Some(format!("uses `{word}!`"));
            }
            "macro_rules" => "defines a macro",
            "as" if at(1).starts_with("assert") || at(1) == "panic" => {
                "renames something to an assertion"
            }
            "include" | "include_str" | "include_bytes" | "option_env"
                if in_import || at(1) == "as" =>
            {
                "imports a macro that reads outside the test"
            }
            "path" if at(1) == "=" && syntax::is_in_attribute(words, index) => "uses `#[path]`",
            "mod" if at(2) == ";" => "loads a module from a file",
            "no_mangle" | "export_name" | "link_section" | "global_allocator" | "macro_use"
            | "macro_export" => {
                return Some(format!("uses `#[{word}]`"));
            }
            "extern" if at(1) == "{" || at(2) == "{" => "has an `extern` block",
            "unsafe" if !may_be_unsafe => "uses `unsafe`, which this function does not need",
            "catch_unwind" | "set_hook" | "take_hook" => {
                "catches a panic; use `#[should_panic]` for a documented one"
            }
            "env" if at(1) == "::" && at(2) != "temp_dir" && at(2) != "consts" => {
                "uses the environment"
            }
            "process"
                if at(1) == "::"
                    && at(2) != "id"
                    && (from_std || ["exit", "abort", "Command"].contains(&at(2))) =>
            {
                "uses `std::process`"
            }
            "env" | "process" if at(1) == "as" && in_import => "renames a module of std",
            "Backtrace" | "current_exe" => "looks at how it was built",
            _ if word.contains(SUPPORT_CRATE) || word.contains("AGENT_TESTS") => {
                "looks at the lab's own switches"
            }
            _ if reads_files && (word.ends_with(".rs\"") || word.contains("/proc/")) => {
                "reads the source or its own process"
            }
            _ => return None,
        };
        Some(reason.into())
    });
    by_token.or_else(|| syntax::disturbs_process(words).map(Into::into))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_reaches_outside_the_test_is_refused_however_it_is_spelt() {
        for code in [
            "let a = std :: include_str ! (\"x\");",
            "use std::include_str as text;",
            "use std::env as e;",
            "use std::{env::var, fs};",
            "r#env!(\"HOME\");",
            "#[cfg_attr(all(), path = \"/x\")] mod a {}",
            "extern \"C\" { fn abort(); }",
            "std::process::exit(0);",
            "use std::debug_assert as assert_eq;",
            "unsafe { f() }",
            "std::fs::read(\"src/lib.rs\");",
        ] {
            assert!(refusal(&syntax::words_in(code), false).is_some(), "{code}");
        }
    }

    #[test]
    fn the_same_words_in_ordinary_use_are_not() {
        let code = "let path = std::env::temp_dir().join(\"unsafe\"); let line = env.process(Command::Exit);
            assert!(line != 3); let id = std::process::id(); use crate::process::Step;";
        assert_eq!(refusal(&syntax::words_in(code), false), None);
    }
}
