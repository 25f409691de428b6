//! How authors are named.

use std::fmt;
use std::str::FromStr;

use anyhow::{Error, Result, bail};

/// An author as `--model` names it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum AuthorSpec {
    OpenAi(String),
    Anthropic(String),
    Ollama(String),
    /// A program and its arguments. Parsing leaves it empty, since another setting names them.
    Command(Vec<String>),
    Builtin,
}

impl FromStr for AuthorSpec {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim();
        // A model's own name may hold colons, as `qwen3:8b` does.
        let (provider, name) = text.split_once(':').unwrap_or((text, ""));
        Ok(match (provider.to_ascii_lowercase().as_str(), name.trim()) {
            ("builtin", "") => Self::Builtin,
            ("command", "") => Self::Command(Vec::new()),
            ("openai" | "anthropic" | "ollama", "") => {
                bail!("`{text}` names no model: write `{provider}:NAME`")
            }
            ("openai", name) => Self::OpenAi(name.into()),
            ("anthropic", name) => Self::Anthropic(name.into()),
            ("ollama", name) => Self::Ollama(name.into()),
            _ => bail!(
                "unknown model `{text}`: write openai:NAME, anthropic:NAME, ollama:NAME, command or builtin"
            ),
        })
    }
}

/// Leaves out a command's arguments, which may hold a key.
impl fmt::Display for AuthorSpec {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::OpenAi(name) => write!(f, "openai:{name}"),
            Self::Anthropic(name) => write!(f, "anthropic:{name}"),
            Self::Ollama(name) => write!(f, "ollama:{name}"),
            Self::Command(_) => f.write_str("command"),
            Self::Builtin => f.write_str("builtin"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_survives_parsing_and_display() {
        for name in ["openai:a/b-1.5", "anthropic:c", "ollama:qwen3:8b", "command", "builtin"] {
            assert_eq!(name.parse::<AuthorSpec>().unwrap().to_string(), name);
        }
    }

    #[test]
    fn a_bad_name_says_what_to_write() {
        for name in ["", "gpt", "openai", "ollama: ", "command:ls", "builtin:x"] {
            assert!(name.parse::<AuthorSpec>().unwrap_err().to_string().contains(":NAME"));
        }
    }

    #[test]
    fn a_commands_arguments_are_never_shown() {
        assert_eq!(
            AuthorSpec::Command(vec!["llm".into(), "--key=1".into()]).to_string(),
            "command"
        );
    }
}
