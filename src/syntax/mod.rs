//! Small questions about Rust text that several parts ask.

mod nodes;

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use quote::ToTokens;
use syn::Expr;

pub use nodes::*;

/// Every token and bracket as text, in order. `::` is one word.
pub fn words(tokens: TokenStream) -> Vec<String> {
    let mut words: Vec<String> = Vec::new();
    let mut open = vec![(tokens.into_iter(), "")];
    while let Some((tokens, closer)) = open.last_mut() {
        match tokens.next() {
            Some(TokenTree::Group(group)) => {
                let (opener, closer) = match group.delimiter() {
                    Delimiter::Brace => ("{", "}"),
                    Delimiter::Bracket => ("[", "]"),
                    Delimiter::Parenthesis | Delimiter::None => ("(", ")"),
                };
                words.push(opener.into());
                open.push((group.stream().into_iter(), closer));
            }
            Some(token) => match (token.to_string(), words.last_mut()) {
                (word, Some(last)) if word == ":" && last == ":" => last.push(':'),
                (word, _) => words.push(word),
            },
            None => {
                words.extend(Some(closer.to_string()).filter(|closer| !closer.is_empty()));
                open.pop();
            }
        }
    }
    words
}

pub fn words_in(text: &str) -> Vec<String> {
    words(text.parse().unwrap_or_default())
}

pub fn words_of(node: &impl ToTokens) -> Vec<String> {
    words(node.to_token_stream())
}

/// Whether the word at this index stands inside `#[…]`.
pub fn is_in_attribute(words: &[String], index: usize) -> bool {
    words[..index].iter().rev().take_while(|word| *word != "]").any(|word| word == "#")
}

pub fn without_parentheses(expr: &Expr) -> &Expr {
    match expr {
        Expr::Paren(inner) => without_parentheses(&inner.expr),
        _ => expr,
    }
}

pub fn on_one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The words of a name or a path, in lower case and joined by single underscores.
pub fn snake_case(text: &str) -> String {
    let mut name = String::new();
    let mut previous = '_';
    for letter in text.replace("r#", "").chars() {
        let boundary =
            !previous.is_alphanumeric() || letter.is_uppercase() && !previous.is_uppercase();
        if letter.is_alphanumeric() {
            name.extend((boundary && !name.is_empty()).then_some('_'));
            name.extend(letter.to_lowercase());
        }
        previous = letter;
    }
    name
}

/// Whether this code reads the clock, the environment, a path, the disk, the platform or chance.
pub fn reads_surroundings(words: &[String]) -> bool {
    const CALLS: &str = "now now_utc now_local today elapsed current_dir current_exe temp_dir home_dir \
        canonicalize available_parallelism thread_rng random from_entropy from_os_rng getrandom \
        hostname gethostname local_addr peer_addr var_os read_dir read_link symlink_metadata";
    /// With an argument, these are more likely the crate's own.
    const PATH_TESTS: [&str; 5] = ["exists", "try_exists", "is_dir", "is_file", "is_symlink"];
    const PATHS: [[&str; 2]; 14] = [
        ["fs", "read"],
        ["fs", "read_to_string"],
        ["fs", "metadata"],
        ["File", "open"],
        ["File", "options"],
        ["OpenOptions", "new"],
        ["env", "var"],
        ["env", "vars"],
        ["env", "consts"],
        ["process", "id"],
        ["thread", "current"],
        ["Location", "caller"],
        ["rand", "rng"],
        ["Backtrace", "capture"],
    ];
    let platform =
        |word: &String| word.starts_with("target_") || word == "unix" || word == "windows";
    words.iter().enumerate().any(|(index, word)| match &words[index + 1..] {
        [open, close, ..] if open == "(" && close == ")" && PATH_TESTS.contains(&word.as_str()) => {
            true
        }
        [next, ..] if next == "(" => CALLS.split_whitespace().any(|call| call == word),
        [next, name, ..] if next == "::" => PATHS.contains(&[word, name]),
        [next, rest @ ..] if next == "!" => {
            ["env", "option_env", "file"].contains(&word.as_str())
                || word == "cfg" && rest.iter().take(6).any(platform)
        }
        _ => word.starts_with("MAIN_SEPARATOR"),
    })
}

/// What this code does to its whole process that no test may, and that no system call shows.
pub fn disturbs_process(words: &[String]) -> Option<&'static str> {
    words.iter().enumerate().find_map(|(index, word)| {
        let from =
            |module: &str| index >= 2 && words[index - 2] == module && words[index - 1] == "::";
        let called = words.get(index + 1).is_some_and(|next| next == "(");
        let method = index >= 1 && words[index - 1] == ".";
        match word.as_str() {
            "set_var" | "remove_var" if !method => Some("changes the environment"),
            "set_current_dir" if !method => Some("changes the current folder"),
            "args" | "args_os" if from("env") => Some("reads the command line"),
            "stdin" if from("io") || called && !method => Some("reads standard input"),
            "exit" if from("process") => Some("exits the process"),
            _ => None,
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_of_any_script_become_snake_case() {
        assert_eq!(snake_case("<HTTPVersion From<&str>>::r#from"), "httpversion_from_str_from");
        assert_eq!(snake_case("ÉtatCivil__nom_"), "état_civil_nom");
    }

    #[test]
    fn the_clock_is_told_from_a_variable_of_the_same_name() {
        assert!(reads_surroundings(&words_in("SystemTime::now().duration_since(start)")));
        assert!(reads_surroundings(&words_in("format!(\"{}\", std::process::id())")));
        assert!(!reads_surroundings(&words_in("now + elapsed")));
    }
}
