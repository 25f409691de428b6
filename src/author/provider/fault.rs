//! What a failed request means, and whether to try again.

use std::time::{Duration, SystemTime};

use reqwest::header::HeaderMap;
use serde_json::Value;

use super::Endpoint;

/// If 30% of requests fail, all of these do once in 200 million prompts.
const TRIES: u32 = 16;
/// For a provider that has never replied and seems not to be there, or whose failures are slow.
const FEW_TRIES: u32 = 3;
const PATIENCE: Duration = Duration::from_secs(30 * 60);
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_BACKOFF: Duration = Duration::from_secs(8);
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(5 * 60);

const NO_MONEY: &[&str] = &[
    "insufficient_quota",
    "credit_balance_exhausted",
    "credit balance",
    "billing_not_active",
    "billing_error",
    "spend_limit",
    "usage_limit_exceeded",
];
const OVERFLOW: &[&str] = &[
    "context_length_exceeded",
    "exceed_context_size_error",
    "prompt is too long",
    "maximum context length",
    "exceeds the available context size",
    "exceeds the maximum number of tokens",
    "the context length",
];
const OUTPUT_CAP: &[&str] = &["max_tokens", "max_completion_tokens", "in the completion"];
const TOO_MUCH: &[&str] = &["too large", "maximum", "at most", "exceed", "less than"];
const FILTERED: &[&str] = &["content_filter", "content_policy", "invalid_prompt", "flagged"];

#[derive(Debug)]
pub enum Fault {
    Transient(Transient),
    PromptTooLong(String),
    /// The cap on the reply is more than the model allows.
    OutputTooLong(String),
    Refused(String),
    Fatal {
        cause: String,
        advice: String,
    },
}

#[derive(Debug)]
pub struct Transient {
    pub trouble: Trouble,
    pub cause: String,
    pub retry_after: Option<Duration>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trouble {
    /// Fewer requests at once would help.
    Overloaded,
    /// Nothing took the request, which may well be a mistake in the settings.
    Absent,
    Glitch,
}

impl Fault {
    pub fn transient(trouble: Trouble, cause: String) -> Self {
        Self::Transient(Transient { trouble, cause, retry_after: None })
    }

    /// Reads a response that holds no answer. Its status may be 200 all the same.
    pub fn of_response(
        status: u16,
        headers: &HeaderMap,
        body: &str,
        endpoint: &Endpoint,
        model: &str,
    ) -> Self {
        let json = serde_json::from_str(body).unwrap_or(Value::Null);
        let error = error_in(&json);
        let cause = match (error, status) {
            (Some(error), _) => format!("HTTP {status}: {}", message(error)),
            (None, 200..300) => format!("the response is no chat reply: {body}"),
            (None, _) => format!("HTTP {status}: {body}"),
        };
        // Signs count only in an error: a garbled reply may hold a test about billing.
        let (status, signs) = match (error, status) {
            (Some(error), 200..300) => (status_in(error), error.to_string()),
            (None, 200..300) => (500, String::new()),
            _ => (status, body.to_owned()),
        };
        let signs = signs.to_lowercase();
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| signs.contains(phrase));
        let fatal = |advice: String| Self::Fatal { cause: cause.clone(), advice };
        let transient = |trouble| {
            let retry_after = retry_after(headers);
            Self::Transient(Transient { trouble, cause: cause.clone(), retry_after })
        };
        match (status, header(headers, "x-should-retry")) {
            (300..400, _) => fatal(format!(
                "A redirect is never followed, since the key would go with it. {}",
                endpoint.advice_on_address()
            )),
            _ if status == 402 || says(NO_MONEY) => {
                fatal("Add credit or raise the account's limit, then run again to resume".into())
            }
            (400 | 422, _) if says(OUTPUT_CAP) && says(TOO_MUCH) => Self::OutputTooLong(cause),
            _ if status == 413 || says(OVERFLOW) => Self::PromptTooLong(cause),
            (400 | 403, _) if says(FILTERED) => Self::Refused(cause),
            (401 | 403, _) => fatal(endpoint.advice_on_key()),
            (404 | 405, _) => fatal(endpoint.advice_on_model(model)),
            (408 | 409 | 429 | 500.., Some("false")) => fatal("Run again later to resume".into()),
            (429 | 503 | 529, _) => transient(Trouble::Overloaded),
            // The slots of llama-server share one context.
            (500, _) if says(&["context size has been exceeded"]) => transient(Trouble::Overloaded),
            (408 | 409 | 500.., _) | (_, Some("true")) => transient(Trouble::Glitch),
            _ => fatal("Check the model's name and its settings".into()),
        }
    }
}

impl Transient {
    /// How long to wait after this many failures in a row. `None` gives up.
    pub fn pause(&self, failures: u32, spent: Duration, has_replied: bool) -> Option<Duration> {
        let hopeless = spent > PATIENCE || (self.trouble == Trouble::Absent && !has_replied);
        if failures >= if hopeless { FEW_TRIES } else { TRIES } {
            return None;
        }
        if let Some(wait) = self.retry_after {
            return (wait <= LONGEST_RETRY_AFTER).then_some(wait);
        }
        let backoff = (FIRST_PAUSE * 2u32.pow(failures - 1)).min(LONGEST_BACKOFF);
        Some(backoff.mul_f64(1.0 - fastrand::f64() / 4.0))
    }
}

/// Gemini wraps its error in a list, and OpenRouter may put it in a choice.
pub fn error_in(json: &Value) -> Option<&Value> {
    [&json["error"], &json[0]["error"], &json["choices"][0]["error"]]
        .into_iter()
        .find(|error| !error.is_null())
}

fn message(error: &Value) -> String {
    error["message"].as_str().or(error.as_str()).map_or_else(|| error.to_string(), str::to_owned)
}

/// The status that an error under HTTP 200 stands for.
fn status_in(error: &Value) -> u16 {
    let number = error["code"].as_u64().and_then(|code| u16::try_from(code).ok());
    let named =
        [&error["code"], &error["type"]].into_iter().find_map(|name| match name.as_str()? {
            "invalid_api_key" | "authentication_error" | "permission_error" => Some(401),
            "model_not_found" | "not_found_error" => Some(404),
            "rate_limit_exceeded" | "rate_limit_error" | "overloaded_error" => Some(429),
            "invalid_request_error" => Some(400),
            _ => None,
        });
    number.filter(|code| (400..600).contains(code)).or(named).unwrap_or(500)
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let seconds = |name, per_second: f64| {
        Duration::try_from_secs_f64(header(headers, name)?.parse::<f64>().ok()? / per_second).ok()
    };
    seconds("retry-after-ms", 1000.0).or_else(|| seconds("retry-after", 1.0)).or_else(|| {
        let date = httpdate::parse_http_date(header(headers, "retry-after")?).ok()?;
        date.duration_since(SystemTime::now()).ok()
    })
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_is_seconds_milliseconds_or_a_date() {
        let wait = |name: &'static str, value: &str| {
            retry_after(&HeaderMap::from_iter([(name.parse().unwrap(), value.parse().unwrap())]))
        };
        assert_eq!(wait("retry-after", "1.5"), Some(Duration::from_millis(1500)));
        assert_eq!(wait("retry-after-ms", "250"), Some(Duration::from_millis(250)));
        assert!(wait("retry-after", "Fri, 01 Jan 2100 00:00:00 GMT").unwrap() > PATIENCE);
        for nonsense in ["-1", "NaN", "1e99", "soon", "Sun, 06 Nov 1994 08:49:37 GMT"] {
            assert_eq!(wait("retry-after", nonsense), None);
        }
    }

    #[test]
    fn a_provider_that_never_replied_or_only_stalls_gets_few_tries() {
        let tries = |trouble, spent, has_replied| {
            let fault = Transient { trouble, cause: String::new(), retry_after: None };
            (1..).find(|failures| fault.pause(*failures, spent, has_replied).is_none()).unwrap()
        };
        assert_eq!(tries(Trouble::Absent, Duration::ZERO, false), FEW_TRIES);
        assert_eq!(tries(Trouble::Absent, Duration::ZERO, true), TRIES);
        assert_eq!(tries(Trouble::Glitch, Duration::ZERO, false), TRIES);
        assert_eq!(tries(Trouble::Overloaded, PATIENCE * 2, true), FEW_TRIES);
    }
}
