//! What tokens cost.

use std::fmt;
use std::str::FromStr;

use anyhow::{Error, Result, bail};
use serde::Deserialize;

use super::Endpoint;
use crate::author::Usage;

/// Writing to a prompt cache costs this much more than plain input, at both vendors.
const CACHE_WRITE_SURCHARGE: f64 = 0.25;

/// List prices in January 2027.
const KNOWN: &[(&str, Price)] = &[
    ("claude-sonnet-5-6", Price::new(2.0, 10.0, 0.1)),
    ("claude-sonnet-5-5", Price::new(2.0, 10.0, 0.1)),
    ("claude-haiku-5-5", Price::new(0.1, 0.5, 0.01)),
    ("claude-opus-5-5", Price::new(4.0, 20.0, 0.2)),
    ("gpt-6.1-terra", Price::new(1.0, 5.0, 0.05)),
    ("gpt-6.1-sol", Price::new(2.0, 10.0, 0.1)),
    ("gpt-6.2-sol", Price::new(2.0, 10.0, 0.1)),
    ("gpt-6-luna", Price::new(0.1, 0.5, 0.01)),
    ("gemini-3.8-flash", Price::new(1.5, 7.5, 0.15)),
    ("gemini-3.5-flash-lite", Price::new(0.3, 2.5, 0.03)),
    ("deepseek-flash", Price::new(0.3, 1.2, 0.006)),
];

/// In US dollars a million tokens. Written `INPUT,OUTPUT` or `INPUT,OUTPUT,CACHED`.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct Price {
    pub input: f64,
    pub output: f64,
    pub cached: f64,
}

impl Price {
    pub const FREE: Self = Self::new(0.0, 0.0, 0.0);
    /// Above every known price, so that `--max-cost` errs toward stopping early.
    pub const UNKNOWN: Self = Self::new(10.0, 50.0, 10.0);

    const fn new(input: f64, output: f64, cached: f64) -> Self {
        Self { input, output, cached }
    }

    /// A known name keeps its price at a local address too, which may be a gateway.
    pub(in crate::author) fn of(model: &str, endpoint: &Endpoint) -> Option<Self> {
        Self::listed(model).or(endpoint.is_local().then_some(Self::FREE))
    }

    /// Also knows a router's spelling, `vendor/name-5.5`, and a dated snapshot's.
    fn listed(model: &str) -> Option<Self> {
        let model = model.rsplit('/').next()?.replace('.', "-");
        let is_date = |rest: &str| rest.starts_with("-20") && !rest.contains(char::is_alphabetic);
        KNOWN.iter().find_map(|(name, price)| {
            let rest = model.strip_prefix(&name.replace('.', "-"))?;
            (rest.is_empty() || is_date(rest)).then_some(*price)
        })
    }

    /// `cache_written` is the part of the input that went into the provider's cache.
    pub(in crate::author) fn cost(self, usage: &Usage, cache_written: u64) -> f64 {
        let fresh = (usage.input_tokens - usage.cached_tokens) as f64;
        let input = (fresh + cache_written as f64 * CACHE_WRITE_SURCHARGE) * self.input;
        let cached = usage.cached_tokens as f64 * self.cached;
        (input + cached + usage.output_tokens as f64 * self.output) / 1e6
    }
}

impl FromStr for Price {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let dollars = |part: &str| {
            part.trim().parse().ok().filter(|amount: &f64| amount.is_finite() && *amount >= 0.0)
        };
        match text.split(',').map(dollars).collect::<Vec<_>>()[..] {
            [Some(input), Some(output)] => Ok(Self::new(input, output, input)),
            [Some(input), Some(output), Some(cached)] if cached <= input => {
                Ok(Self::new(input, output, cached))
            }
            _ => bail!(
                "`{text}` is no price: write INPUT,OUTPUT or INPUT,OUTPUT,CACHED in dollars a million tokens, such as 2,10,0.1"
            ),
        }
    }
}

impl TryFrom<String> for Price {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl fmt::Display for Price {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "${} in and ${} out a million tokens", self.input, self.output)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_price_is_found_under_other_spellings_but_not_for_another_model() {
        let sonnet = Some(Price::new(2.0, 10.0, 0.1));
        assert_eq!(Price::listed("anthropic/claude-sonnet-5.5"), sonnet);
        assert_eq!(Price::listed("claude-sonnet-5-6-20261221"), sonnet);
        assert_eq!(Price::listed("gpt-6.1-sol-pro"), None);
    }

    #[test]
    fn nonsense_is_no_price() {
        for text in ["", "2", "2,x", "-1,2", "NaN,1", "inf,1", "1,2,3", "1,2,0,0"] {
            assert!(text.parse::<Price>().is_err(), "{text}");
        }
    }
}
