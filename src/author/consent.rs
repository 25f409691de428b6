//! Source leaves the machine only for a provider that the user chose. This is where they choose.

use std::io::{self, BufRead, IsTerminal, Write};

use anyhow::Result;

use super::provider::{Endpoint, Price, Protocol, Variables, installed_models};
use super::{AuthorSpec, Usage, UserConfig, user_config};

const ANTHROPIC_MODEL: &str = "claude-sonnet-5-6";
const OPENAI_MODEL: &str = "gpt-6.1-terra";
const OLLAMA_MODELS_OFFERED: usize = 5;

/// An assumption, not a measurement: two requests a function, reasoning included.
const INPUT_TOKENS_A_FUNCTION: u64 = 4_000;
const OUTPUT_TOKENS_A_FUNCTION: u64 = 2_000;

/// A model that this machine could use.
#[derive(Clone, Debug)]
pub struct Offer {
    pub spec: AuthorSpec,
    /// Where the source would go.
    pub destination: String,
    price: Price,
}

impl Offer {
    /// In US dollars.
    pub fn estimated_cost(&self, functions: usize) -> f64 {
        let usage = Usage {
            input_tokens: INPUT_TOKENS_A_FUNCTION,
            output_tokens: OUTPUT_TOKENS_A_FUNCTION,
            ..Usage::default()
        };
        self.price.cost(&usage, 0) * functions as f64
    }
}

/// The author for a user who has named none. A terminal with something to offer asks once and
/// remembers the answer. Without a terminal it is the built-in author, and no socket is opened.
pub fn choose(functions: usize) -> Result<AuthorSpec> {
    if !io::stdin().is_terminal() || !io::stderr().is_terminal() {
        return Ok(AuthorSpec::Builtin);
    }
    let offers = offers();
    if offers.is_empty() {
        return Ok(AuthorSpec::Builtin);
    }
    let Some(choice) = ask(&offers, functions, io::stdin().lock(), io::stderr())? else {
        return Ok(AuthorSpec::Builtin);
    };
    if let Some(path) = UserConfig::path() {
        match user_config::remember(&path, &choice) {
            Ok(()) => eprintln!("Saved in {}. `--model` overrides it.", path.display()),
            Err(error) => eprintln!("warning: the answer holds for this run only: {error:#}"),
        }
    }
    Ok(choice)
}

/// The vendors whose key is in the environment, and the models of a running Ollama.
pub fn offers() -> Vec<Offer> {
    offers_with(&Variables::of_process())
}

pub fn offers_with(variables: &Variables) -> Vec<Offer> {
    let offer = |spec: fn(String) -> AuthorSpec, endpoint: &Endpoint, name: &str| Offer {
        spec: spec(name.into()),
        destination: endpoint.destination(),
        price: Price::of(name, endpoint).unwrap_or(Price::UNKNOWN),
    };
    let endpoint = |protocol| Endpoint::find(protocol, variables).ok();
    let mut offers = Vec::new();
    if let Some(anthropic) = endpoint(Protocol::Anthropic).filter(Endpoint::has_key) {
        offers.push(offer(AuthorSpec::Anthropic, &anthropic, ANTHROPIC_MODEL));
    }
    if let Some(openai) = endpoint(Protocol::OpenAi).filter(Endpoint::has_key) {
        offers.push(offer(AuthorSpec::OpenAi, &openai, OPENAI_MODEL));
    }
    if let Some(ollama) = endpoint(Protocol::Ollama) {
        let names = installed_models(&ollama).unwrap_or_default();
        let names = names.iter().take(OLLAMA_MODELS_OFFERED);
        offers.extend(names.map(|name| offer(AuthorSpec::Ollama, &ollama, name)));
    }
    offers
}

/// `None` when the input ends without an answer.
fn ask(
    offers: &[Offer],
    functions: usize,
    input: impl BufRead,
    mut output: impl Write,
) -> Result<Option<AuthorSpec>> {
    let width = offers.iter().map(|offer| offer.spec.to_string().len()).max().unwrap_or(0);
    let plural = if functions == 1 { "" } else { "s" };
    writeln!(
        output,
        "No model is chosen. Who should write tests for {functions} function{plural}?"
    )?;
    writeln!(output, "  1  {:width$}  no model; nothing is sent; free", "builtin")?;
    for (number, offer) in (2..).zip(offers) {
        let cost = match offer.estimated_cost(functions) {
            0.0 => "free".into(),
            cost => format!("roughly ${:.2}", cost.max(0.01)),
        };
        let (name, destination) = (offer.spec.to_string(), &offer.destination);
        writeln!(output, "  {number}  {name:width$}  source goes to {destination}; {cost}")?;
    }
    let mut lines = input.lines();
    loop {
        write!(output, "Choose 1 to {} [1]: ", offers.len() + 1)?;
        output.flush()?;
        let Some(line) = lines.next().transpose()? else { return Ok(None) };
        let answer = line.trim();
        if matches!(answer, "" | "1" | "builtin") {
            return Ok(Some(AuthorSpec::Builtin));
        }
        let chosen = (2..).zip(offers).find(|(number, offer)| {
            answer.parse() == Ok(*number) || answer == offer.spec.to_string()
        });
        if let Some((_, offer)) = chosen {
            return Ok(Some(offer.spec.clone()));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn answer(typed: &str) -> (Option<String>, String) {
        let offer = Offer {
            spec: AuthorSpec::OpenAi("m".into()),
            destination: "models.example".into(),
            price: "1,5".parse().unwrap(),
        };
        let mut shown = Vec::new();
        let choice = ask(&[offer], 100, typed.as_bytes(), &mut shown).unwrap();
        (choice.map(|spec| spec.to_string()), String::from_utf8(shown).unwrap())
    }

    #[test]
    fn the_question_says_where_the_source_goes_and_what_it_costs() {
        let (choice, shown) = answer("2\r\n");
        assert_eq!(choice.unwrap(), "openai:m");
        assert!(
            shown.contains("2  openai:m  source goes to models.example; roughly $1.40"),
            "{shown}"
        );
    }

    #[test]
    fn only_an_explicit_answer_chooses_a_model() {
        assert_eq!(answer("\n").0.unwrap(), "builtin");
        assert_eq!(answer("y\n3\n0\n").0, None);
    }
}
