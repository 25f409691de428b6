//! The user's own settings. A project cannot write them, so only they may name a command.

use std::env;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::AuthorSpec;

#[derive(Debug, Default, PartialEq)]
pub struct UserConfig {
    /// Who is asked, in order. Empty when the user has not chosen.
    pub model: Vec<AuthorSpec>,
    /// The program and arguments of `--model command`. Empty when there is none.
    pub command: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    model: Option<Words>,
    command: Option<Words>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a string or a list of strings")]
enum Words {
    Joined(String),
    Listed(Vec<String>),
}

impl UserConfig {
    pub fn load() -> Result<Self> {
        let Some(path) = Self::path() else { return Ok(Self::default()) };
        Self::parse(&read(&path)?).with_context(|| format!("cannot use {}", path.display()))
    }

    /// `None` for a user with no home folder.
    pub fn path() -> Option<PathBuf> {
        let variable =
            |name| env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
        let folder = variable("XDG_CONFIG_HOME").or_else(|| match env::consts::OS {
            "windows" => variable("APPDATA"),
            "macos" => Some(env::home_dir()?.join("Library/Application Support")),
            _ => Some(env::home_dir()?.join(".config")),
        })?;
        Some(folder.join("agent-tests").join("config.toml"))
    }

    fn parse(text: &str) -> Result<Self> {
        let file: File = toml::from_str(text).map_err(|error| {
            // The offending line is not quoted: a command may hold a key.
            let line = error.span().map_or(1, |span| text[..span.start].split('\n').count());
            anyhow::anyhow!("line {line}: {}", error.message())
        })?;
        let model = match file.model {
            None => Vec::new(),
            Some(Words::Joined(names)) => {
                names.split(',').map(str::parse).collect::<Result<_>>()?
            }
            Some(Words::Listed(names)) => {
                ensure!(!names.is_empty(), "`model` is empty: name a model, or remove the line");
                names.iter().map(|name| name.parse()).collect::<Result<_>>()?
            }
        };
        let command = match file.command {
            None => Vec::new(),
            Some(Words::Joined(line)) => {
                shlex::split(&line).context("`command` has an unclosed quote")?
            }
            Some(Words::Listed(words)) => words,
        };
        Ok(Self { model, command })
    }
}

/// Adds `model` to a file that has none, and keeps the rest of it.
pub(super) fn remember(path: &Path, model: &AuthorSpec) -> Result<()> {
    let text = format!("model = {}\n{}", toml::Value::from(model.to_string()), read(path)?);
    fs_err::create_dir_all(path.parent().unwrap_or(path))?;
    Ok(fs_err::write(path, text)?)
}

fn read(path: &Path) -> Result<String> {
    match fs_err::read_to_string(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(String::new()),
        text => Ok(text?.trim_start_matches('\u{feff}').to_owned()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn settings_are_strings_or_lists() {
        let joined = UserConfig::parse("model = 'ollama:a, command'\ncommand = \"llm -s 'a b'\"");
        let listed = "model = ['ollama:a', 'command']\r\ncommand = ['llm', '-s', 'a b']\r\n";
        let listed = UserConfig::parse(listed).unwrap();
        assert_eq!(listed.model, [AuthorSpec::Ollama("a".into()), AuthorSpec::Command(vec![])]);
        assert_eq!(joined.unwrap(), listed);
    }

    #[test]
    fn an_unknown_key_is_refused_without_quoting_its_value() {
        let error = UserConfig::parse("\napi_key = 'sk-secret'").unwrap_err().to_string();
        assert!(error.starts_with("line 2: unknown field `api_key`"), "{error}");
        assert!(!error.contains("sk-secret"));
    }

    #[test]
    fn a_remembered_answer_keeps_the_rest_of_the_file() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("config.toml");
        fs_err::write(&path, "\u{feff}# mine\ncommand = 'llm'\n").unwrap();
        remember(&path, &AuthorSpec::Builtin).unwrap();
        assert_eq!(read(&path).unwrap(), "model = \"builtin\"\n# mine\ncommand = 'llm'\n");
    }
}
