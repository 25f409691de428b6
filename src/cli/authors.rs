//! Who writes the tests, from the flags and the user's own config.

use anyhow::{Result, bail};

use crate::author::{AuthorSpec, ModelSettings, Price, UserConfig};
use crate::config::Span;
use crate::error::UsageError;

#[derive(Default, clap::Args)]
#[command(next_help_heading = "Author")]
pub struct AuthorFlags {
    /// openai:NAME, anthropic:NAME, ollama:NAME, command or builtin
    ///
    /// A comma-separated list escalates: each author gets what those before it left. Keys and
    /// endpoints come from the vendors' variables, such as OPENAI_API_KEY, OPENAI_BASE_URL,
    /// ANTHROPIC_API_KEY and OLLAMA_HOST. With no model chosen, no source leaves this machine.
    #[arg(long, env = "AGENT_TESTS_MODEL", hide_env_values = true)]
    model: Option<String>,
    /// The program of `--model command`: a prompt on its stdin, the reply on its stdout
    #[arg(long, value_name = "LINE")]
    command: Option<String>,
    /// Let the built-in author go first, and ask the model only for what it leaves
    #[arg(long, conflicts_with = "no_fallback")]
    builtin_first: bool,
    /// Do not give the built-in author what the model leaves
    #[arg(long)]
    no_fallback: bool,
    /// The most requests in flight [default: by provider]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    pub concurrency: Option<u16>,
    /// The model's context window, where the tool does not know it
    #[arg(long, value_name = "TOKENS", hide_short_help = true)]
    #[arg(value_parser = clap::value_parser!(u64).range(1..))]
    context_tokens: Option<u64>,
    /// The longest reply to ask for
    #[arg(long, value_name = "TOKENS", hide_short_help = true)]
    #[arg(value_parser = clap::value_parser!(u64).range(1..))]
    max_output_tokens: Option<u64>,
    /// US dollars a million tokens, where the tool does not know the price
    #[arg(long, value_name = "INPUT,OUTPUT[,CACHED]", hide_short_help = true)]
    price: Option<Price>,
    /// How long to wait for one reply
    #[arg(long, value_name = "TIME", hide_short_help = true)]
    request_timeout: Option<Span>,
}

impl AuthorFlags {
    /// The authors that the user has named, in order. Empty when they have named none.
    pub fn named(&self, user: UserConfig) -> Result<Vec<AuthorSpec>> {
        let refuse = |message: &str| UsageError(message.to_owned());
        let mut authors = match self.model.as_deref().map(str::trim).filter(|it| !it.is_empty()) {
            Some(names) => (names.split(',').map(str::parse).collect::<Result<_>>())
                .map_err(|error| refuse(&error.to_string()))?,
            None if self.command.is_some() => vec![AuthorSpec::Command(Vec::new())],
            None => user.model,
        };
        let program = match &self.command {
            Some(line) => shlex::split(line).ok_or(refuse("--command has an unclosed quote"))?,
            None => user.command,
        };
        let is_command = |author: &AuthorSpec| matches!(author, AuthorSpec::Command(_));
        match authors.iter().any(is_command) {
            true if program.is_empty() => {
                bail!(refuse("`--model command` needs a program: pass it with --command"))
            }
            false if self.command.is_some() => {
                bail!(refuse("--command is only run by `--model command`: add that to the models"))
            }
            _ => {}
        }
        for author in authors.iter_mut().filter(|author| is_command(author)) {
            *author = AuthorSpec::Command(program.clone());
        }
        Ok(authors)
    }

    /// The chosen authors with the built-in one in its place, each once.
    pub fn lineup(&self, chosen: Vec<AuthorSpec>) -> Result<Vec<AuthorSpec>> {
        if chosen.is_empty() && self.no_fallback {
            bail!(UsageError("--no-fallback leaves no author: choose one with --model".into()));
        }
        let first = self.builtin_first.then_some(AuthorSpec::Builtin);
        let last = (!self.no_fallback).then_some(AuthorSpec::Builtin);
        let mut lineup = Vec::new();
        for author in first.into_iter().chain(chosen).chain(last) {
            if !lineup.contains(&author) {
                lineup.push(author);
            }
        }
        Ok(lineup)
    }

    pub fn settings(&self) -> ModelSettings {
        ModelSettings {
            context_tokens: self.context_tokens,
            max_output_tokens: self.max_output_tokens,
            price: self.price,
            request_timeout: self.request_timeout.map(|span| span.0),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lineup(model: &str, set: impl FnOnce(&mut AuthorFlags)) -> String {
        let mut flags = AuthorFlags { model: Some(model.into()), ..AuthorFlags::default() };
        set(&mut flags);
        match flags.named(UserConfig::default()).and_then(|named| flags.lineup(named)) {
            Ok(authors) => authors.iter().map(|it| it.to_string()).collect::<Vec<_>>().join(" "),
            Err(error) => error.downcast::<UsageError>().unwrap().0,
        }
    }

    #[test]
    fn the_built_in_author_comes_last_first_or_not_at_all() {
        assert_eq!(lineup("", |_| {}), "builtin");
        assert_eq!(lineup("ollama:a, openai:b", |_| {}), "ollama:a openai:b builtin");
        assert_eq!(lineup("ollama:a", |it| it.builtin_first = true), "builtin ollama:a");
        assert_eq!(lineup("ollama:a", |it| it.no_fallback = true), "ollama:a");
        assert!(lineup("", |it| it.no_fallback = true).contains("leaves no author"));
    }

    #[test]
    fn a_command_and_its_model_need_each_other() {
        assert_eq!(lineup("", |it| it.command = Some("llm".into())), "command builtin");
        assert!(lineup("command", |_| {}).contains("needs a program"));
        assert!(lineup("ollama:a", |it| it.command = Some("llm".into())).contains("only run by"));
    }

    #[test]
    fn a_flag_wins_over_the_users_config() {
        let user = || UserConfig {
            model: vec![AuthorSpec::Command(Vec::new())],
            command: vec!["mine".into()],
        };
        let named = |flags: AuthorFlags| flags.named(user()).unwrap();
        assert_eq!(named(AuthorFlags::default()), [AuthorSpec::Command(vec!["mine".into()])]);
        let flags = AuthorFlags { command: Some("llm 'a b'".into()), ..AuthorFlags::default() };
        assert_eq!(named(flags), [AuthorSpec::Command(vec!["llm".into(), "a b".into()])]);
    }
}
