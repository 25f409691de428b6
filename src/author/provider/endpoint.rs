//! Where a provider is and how to sign in, from the vendors' usual variables.

use std::net::IpAddr;

use anyhow::{Context, Result, bail, ensure};
use reqwest::Url;
use reqwest::header::{HeaderMap, HeaderValue};

use super::Variables;

const OLLAMA_PORT: u16 = 11434;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    OpenAi,
    Anthropic,
    Ollama,
}

impl Protocol {
    fn address_variable(self) -> &'static str {
        match self {
            Self::OpenAi => "OPENAI_BASE_URL",
            Self::Anthropic => "ANTHROPIC_BASE_URL",
            Self::Ollama => "OLLAMA_HOST",
        }
    }

    fn default_address(self) -> &'static str {
        match self {
            Self::OpenAi => "https://api.openai.com/v1",
            Self::Anthropic => "https://api.anthropic.com",
            Self::Ollama => "127.0.0.1",
        }
    }

    fn key_variables(self) -> &'static [&'static str] {
        match self {
            Self::OpenAi => &["OPENAI_API_KEY"],
            Self::Anthropic => &["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"],
            Self::Ollama => &["OLLAMA_API_KEY"],
        }
    }
}

pub struct Endpoint {
    pub(super) protocol: Protocol,
    pub(super) headers: HeaderMap,
    base: Url,
    /// The variable that the key came from.
    key_variable: Option<&'static str>,
}

impl Endpoint {
    pub fn find(protocol: Protocol, variables: &Variables) -> Result<Self> {
        let variable = protocol.address_variable();
        let address = variables.get(variable).unwrap_or(protocol.default_address());
        // The address is not quoted, since it may hold a password.
        let base = base_url(protocol, address)
            .with_context(|| format!("{variable} must be an http:// or https:// address"))?;
        let key_variable =
            protocol.key_variables().iter().copied().find(|name| variables.get(name).is_some());
        let headers = headers(protocol, key_variable, variables)?;
        let endpoint = Self { protocol, headers, base, key_variable };
        if endpoint.is_vendor() && !endpoint.has_key() {
            let key = protocol.key_variables()[0];
            bail!("{key} is not set: set it, or point {variable} at a server that needs no key");
        }
        Ok(endpoint)
    }

    pub fn has_key(&self) -> bool {
        self.key_variable.is_some()
    }

    /// For people: no path and no password.
    pub fn destination(&self) -> String {
        let port = self.base.port().map(|port| format!(":{port}")).unwrap_or_default();
        let place = if self.is_loopback() { " on this machine" } else { "" };
        format!("{}{port}{place}", self.host())
    }

    pub(super) fn chat_url(&self) -> Url {
        self.url(match self.protocol {
            Protocol::OpenAi => "chat/completions",
            Protocol::Anthropic if self.base.path().trim_end_matches('/').ends_with("/v1") => {
                "messages"
            }
            Protocol::Anthropic => "v1/messages",
            Protocol::Ollama => "api/chat",
        })
    }

    /// Keeps the base's query, where Azure has its `api-version`.
    pub(super) fn url(&self, path: &str) -> Url {
        let mut url = self.base.clone();
        url.set_path(&format!("{}/{path}", self.base.path().trim_end_matches('/')));
        url
    }

    pub(super) fn host(&self) -> &str {
        self.base.host_str().unwrap_or_default()
    }

    pub(super) fn is_vendor(&self) -> bool {
        matches!(self.host(), "api.openai.com" | "api.anthropic.com")
    }

    pub(super) fn is_loopback(&self) -> bool {
        self.host() == "localhost"
            || self.ip().is_some_and(|ip| ip.is_loopback() || ip.is_unspecified())
    }

    /// Whether the user runs the model, on this machine or on their own network.
    pub(super) fn is_local(&self) -> bool {
        let private = self.ip().is_some_and(|ip| match ip {
            IpAddr::V4(ip) => ip.is_private(),
            IpAddr::V6(ip) => ip.is_unique_local(),
        });
        let own_ollama = self.protocol == Protocol::Ollama && self.host() != "ollama.com";
        self.is_loopback() || private || own_ollama
    }

    /// Whether a shared prefix of this length is billed less once one request has carried it.
    pub(super) fn caches(&self, prefix_tokens: usize) -> bool {
        let least = if self.protocol == Protocol::Anthropic { 512 } else { 1024 };
        self.is_vendor() && prefix_tokens >= least
    }

    pub(super) fn advice_on_address(&self) -> String {
        let variable = self.protocol.address_variable();
        match self.protocol {
            Protocol::Ollama => format!("Start it with `ollama serve`, or correct {variable}"),
            _ if self.is_vendor() => "Check the network and any proxy".into(),
            _ => format!("Check that the server is up, and that {variable} is its address"),
        }
    }

    pub(super) fn advice_on_key(&self) -> String {
        match self.key_variable {
            Some(name) => format!("Check that {name} is valid and may use this model"),
            None => format!("Set {}", self.protocol.key_variables()[0]),
        }
    }

    pub(super) fn advice_on_model(&self, model: &str) -> String {
        match self.protocol {
            Protocol::Ollama => format!("Fetch the model with `ollama pull {model}`"),
            Protocol::OpenAi => {
                "Check the model's name, and that OPENAI_BASE_URL includes /v1".into()
            }
            Protocol::Anthropic => "Check the model's name and ANTHROPIC_BASE_URL".into(),
        }
    }

    fn ip(&self) -> Option<IpAddr> {
        self.host().trim_matches(['[', ']']).parse().ok()
    }
}

fn base_url(protocol: Protocol, address: &str) -> Result<Url> {
    // Ollama's own rule: with no scheme, the host and the port are both optional.
    let url = if protocol == Protocol::Ollama && !address.contains("://") {
        let (authority, path) = address.split_once('/').unwrap_or((address, ""));
        let (host, port) = match authority.rsplit_once(':') {
            Some((host, port)) if !port.ends_with(']') => (host, port.parse()?),
            _ => (authority, OLLAMA_PORT),
        };
        let host = if matches!(host, "" | "0.0.0.0") { "127.0.0.1" } else { host };
        Url::parse(&format!("http://{host}:{port}/{path}"))?
    } else {
        Url::parse(address)?
    };
    ensure!(matches!(url.scheme(), "http" | "https"), "it has no such scheme");
    Ok(url)
}

fn headers(protocol: Protocol, key: Option<&str>, variables: &Variables) -> Result<HeaderMap> {
    let mut headers = HeaderMap::new();
    let mut add = |header: &'static str, prefix: &str, variable: &str| -> Result<()> {
        let Some(value) = variables.get(variable) else { return Ok(()) };
        let mut value = HeaderValue::from_str(&format!("{prefix}{value}"))
            .with_context(|| format!("{variable} holds a control character: set it again"))?;
        value.set_sensitive(true);
        headers.insert(header, value);
        Ok(())
    };
    match key {
        Some(key @ "ANTHROPIC_API_KEY") => add("x-api-key", "", key)?,
        Some(key) => add("authorization", "Bearer ", key)?,
        None => {}
    }
    match protocol {
        Protocol::OpenAi => {
            add("openai-organization", "", "OPENAI_ORG_ID")?;
            add("openai-project", "", "OPENAI_PROJECT_ID")?;
        }
        // The older version is still valid, and is the one that gateways know.
        Protocol::Anthropic => {
            headers.insert("anthropic-version", HeaderValue::from_static("2023-06-01"));
        }
        Protocol::Ollama => {}
    }
    Ok(headers)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(protocol: Protocol, address: &str) -> Result<Endpoint> {
        Endpoint::find(protocol, &[(protocol.address_variable(), address)].into_iter().collect())
    }

    #[test]
    fn addresses_are_read_as_the_vendors_read_them() {
        for (protocol, address, url) in [
            (Protocol::Ollama, "", "http://127.0.0.1:11434/api/chat"),
            (Protocol::Ollama, ":80", "http://127.0.0.1/api/chat"),
            (Protocol::Ollama, "0.0.0.0", "http://127.0.0.1:11434/api/chat"),
            (Protocol::Ollama, "[::1]", "http://[::1]:11434/api/chat"),
            (Protocol::Ollama, "gpu:1/a\r\n", "http://gpu:1/a/api/chat"),
            (Protocol::Ollama, "https://a.example/", "https://a.example/api/chat"),
            (
                Protocol::OpenAi,
                "http://a.example/v1/?v=1",
                "http://a.example/v1/chat/completions?v=1",
            ),
            (Protocol::Anthropic, "http://a.example", "http://a.example/v1/messages"),
            (Protocol::Anthropic, "http://a.example/v1/", "http://a.example/v1/messages"),
        ] {
            assert_eq!(at(protocol, address).unwrap().chat_url().as_str(), url);
        }
    }

    #[test]
    fn errors_name_the_variable_to_set() {
        let error = |protocol, address| at(protocol, address).err().unwrap().to_string();
        assert!(error(Protocol::OpenAi, "").starts_with("OPENAI_API_KEY is not set"));
        assert!(error(Protocol::Anthropic, "").starts_with("ANTHROPIC_API_KEY is not set"));
        assert!(error(Protocol::OpenAi, "localhost:8000").starts_with("OPENAI_BASE_URL must"));
        assert!(error(Protocol::Ollama, "host:port").starts_with("OLLAMA_HOST must"));
    }

    #[test]
    fn a_destination_holds_no_password() {
        let endpoint = at(Protocol::OpenAi, "https://me:secret@a.example:8/v1?key=1").unwrap();
        assert_eq!(endpoint.destination(), "a.example:8");
    }

    #[test]
    fn only_a_vendor_with_a_long_prefix_is_worth_a_head_start() {
        let variables = [("ANTHROPIC_API_KEY", "key")].into_iter().collect();
        let vendor = Endpoint::find(Protocol::Anthropic, &variables).unwrap();
        assert!(vendor.caches(600) && !vendor.caches(300));
        assert!(!at(Protocol::Anthropic, "http://localhost:1").unwrap().caches(9000));
    }
}
