//! One request to a model's server.

use std::time::Duration;

use anyhow::{Context, Result};
use reqwest::{Client, Response, redirect};
use serde_json::Value;

use super::fault::{self, Fault, Trouble};
use super::wire::{self, Answer};
use super::{Endpoint, Prompt, REPLY_BYTES};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const PROBE_TIMEOUT: Duration = Duration::from_secs(1);

pub struct Service {
    pub endpoint: Endpoint,
    model: String,
    context_tokens: u64,
    client: Client,
}

impl Service {
    pub fn new(endpoint: Endpoint, model: &str, context_tokens: u64) -> Result<Self> {
        Ok(Self { client: client(&endpoint)?, endpoint, model: model.into(), context_tokens })
    }

    pub async fn ask(&self, prompt: &Prompt, max_output: u64) -> Result<Answer, Fault> {
        let Self { endpoint, model, context_tokens, client } = self;
        let request = wire::Request { model, prompt, max_output, context_tokens: *context_tokens };
        let sent = client.post(endpoint.chat_url()).json(&request.body(endpoint)).send().await;
        let mut response = sent.map_err(|error| self.broken(error))?;
        let body = read_capped(&mut response).await.map_err(|error| self.broken(error))?;
        let status = response.status();
        let json = serde_json::from_str(&body).unwrap_or(Value::Null);
        let answered = status.is_success() && fault::error_in(&json).is_none();
        answered.then(|| wire::answer(endpoint.protocol, &json)).flatten().ok_or_else(|| {
            Fault::of_response(status.as_u16(), response.headers(), &body, endpoint, model)
        })
    }

    fn broken(&self, error: reqwest::Error) -> Fault {
        let (trouble, what) = match error.is_connect() {
            true => (Trouble::Absent, "cannot connect to"),
            false => (Trouble::Glitch, "lost the connection to"),
        };
        // The address may hold a password.
        let error = anyhow::Error::new(error.without_url());
        let cause = format!("{what} {}: {}", self.endpoint.destination(), error.root_cause());
        Fault::transient(trouble, cause)
    }
}

/// The chat models that an Ollama runs itself. It forwards its cloud models' prompts elsewhere.
pub fn installed_models(ollama: &Endpoint) -> Result<Vec<String>> {
    let probe = || -> Result<Value> {
        tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
            let request = client(ollama)?.get(ollama.url("api/tags")).timeout(PROBE_TIMEOUT);
            Ok(serde_json::from_str(&read_capped(&mut request.send().await?).await?)?)
        })
    };
    // On a thread of its own, so that the caller may be in a runtime or not.
    let tags = std::thread::scope(|scope| scope.spawn(probe).join());
    let tags = tags.unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
    let usable = |name: &&str| {
        !name.ends_with("cloud") && !name.contains("embed") && !name.contains(char::is_control)
    };
    let models = tags["models"].as_array().into_iter().flatten();
    let own = models.filter(|model| model["remote_host"].is_null());
    Ok(own.filter_map(|model| model["name"].as_str()).filter(usable).map(str::to_owned).collect())
}

fn client(endpoint: &Endpoint) -> Result<Client> {
    let mut builder = Client::builder()
        .user_agent(concat!(env!("CARGO_PKG_NAME"), "/", env!("CARGO_PKG_VERSION")))
        .default_headers(endpoint.headers.clone())
        // A redirect would carry `x-api-key`, and the source, to a host that nobody chose.
        .redirect(redirect::Policy::none())
        .connect_timeout(CONNECT_TIMEOUT);
    if endpoint.is_loopback() {
        builder = builder.no_proxy();
        if endpoint.chat_url().scheme() == "http" {
            // Loading the system's certificates takes time, and fails where there are none.
            builder = builder.tls_certs_only([]);
        }
    }
    builder.build().context("cannot set up HTTPS: check the system's certificates and proxy")
}

/// A body past the cap is cut there, and so is no JSON.
async fn read_capped(response: &mut Response) -> reqwest::Result<String> {
    let mut body = Vec::new();
    while body.len() <= REPLY_BYTES
        && let Some(chunk) = response.chunk().await?
    {
        body.extend_from_slice(&chunk);
    }
    body.truncate(REPLY_BYTES);
    Ok(String::from_utf8_lossy(&body).into_owned())
}
