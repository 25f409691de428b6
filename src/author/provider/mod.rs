//! A prompt in, a reply out, whatever the provider does in between.

mod command;
mod endpoint;
mod fault;
mod http;
mod price;
mod room;
mod throttle;
mod variables;
mod wire;

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Result, bail};
use tokio::time::{Instant, sleep, sleep_until, timeout};

use self::command::Program;
pub(super) use self::endpoint::{Endpoint, Protocol};
use self::fault::{Fault, Transient, Trouble};
use self::http::Service;
pub(super) use self::http::installed_models;
pub use self::price::Price;
use self::room::Room;
use self::throttle::Throttle;
pub use self::variables::Variables;
use self::wire::{Answer, Ending};
use super::{AuthorSpec, Style, Usage};
use crate::report::{Event, Events};

/// Code takes more tokens than prose. For estimates, never for a bound.
const BYTES_A_TOKEN: usize = 3;
/// What a chat template may add around the messages.
const TEMPLATE_TOKENS: u64 = 128;
/// The most that is read of any reply.
const REPLY_BYTES: usize = 4 << 20;
const REQUEST_TIMEOUT: Duration = Duration::from_secs(600);
/// A cached prefix can be read once the first reply starts, which is long before it ends.
const CACHE_HEAD_START: Duration = Duration::from_secs(3);

/// From the most widely shared text to the least, since prompt caches match a prefix.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Prompt {
    /// The same for the whole run.
    pub system: String,
    /// The same for many functions.
    pub shared: String,
    pub task: String,
}

impl Prompt {
    pub fn bytes(&self) -> usize {
        self.system.len() + self.shared.len() + self.task.len()
    }

    /// All of it, for a reader that has no roles.
    pub fn text(&self) -> String {
        paragraphs(&[&self.system, &self.shared, &self.task])
    }
}

/// What a model said, even if it was cut off. It holds no key and no reasoning.
#[derive(Clone, Debug, PartialEq)]
pub struct Reply {
    pub text: String,
    pub usage: Usage,
}

#[derive(Clone, Debug, PartialEq)]
pub enum AskError {
    /// The budget has shrunk: compose the prompt again.
    TooLong,
    /// This prompt gets no answer, though others may.
    Refused { reason: String, usage: Usage },
    /// Ends the run. It gives the cause and the next step, and holds no key.
    Fatal(String),
}

#[derive(Clone, Debug, Default)]
pub struct ModelSettings {
    pub context_tokens: Option<u64>,
    pub max_output_tokens: Option<u64>,
    pub price: Option<Price>,
    pub request_timeout: Option<Duration>,
}

pub struct Model {
    name: String,
    backend: Backend,
    price: Price,
    room: Room,
    throttle: Throttle,
    request_timeout: Duration,
    /// When the first request will have filled the provider's prompt cache.
    cache_ready: OnceLock<Instant>,
    /// Whether the provider has ever replied, and so is known to be there.
    has_replied: AtomicBool,
    variables: Variables,
    events: Events,
}

enum Backend {
    Service(Box<Service>),
    Program(Program),
}

impl Model {
    /// Reads the vendors' variables. Sends nothing.
    pub fn connect(spec: &AuthorSpec, settings: &ModelSettings, events: Events) -> Result<Self> {
        Self::connect_with(spec, settings, events, Variables::of_process())
    }

    pub fn connect_with(
        spec: &AuthorSpec,
        settings: &ModelSettings,
        events: Events,
        variables: Variables,
    ) -> Result<Self> {
        let service = |protocol, name: &str| -> Result<_> {
            let endpoint = Endpoint::find(protocol, &variables)?;
            let price = settings.price.or_else(|| Price::of(name, &endpoint)).unwrap_or_else(|| {
                events(Event::Warning(format!(
                    "the price of {spec} is not known, so it counts as {}; pass `--price` to correct that",
                    Price::UNKNOWN
                )));
                Price::UNKNOWN
            });
            let room = Room::new(Some(&endpoint), settings);
            let service = Service::new(endpoint, name, room.context_tokens())?;
            Ok((Backend::Service(Box::new(service)), price, room))
        };
        let (backend, price, room) = match spec {
            AuthorSpec::OpenAi(name) => service(Protocol::OpenAi, name)?,
            AuthorSpec::Anthropic(name) => service(Protocol::Anthropic, name)?,
            AuthorSpec::Ollama(name) => service(Protocol::Ollama, name)?,
            AuthorSpec::Command(words) => (
                Backend::Program(Program::new(words, &variables)?),
                settings.price.unwrap_or(Price::FREE),
                Room::new(None, settings),
            ),
            AuthorSpec::Builtin => bail!("the built-in author is not a model"),
        };
        Ok(Self {
            name: spec.to_string(),
            backend,
            price,
            room,
            throttle: Throttle::default(),
            request_timeout: settings.request_timeout.unwrap_or(REQUEST_TIMEOUT),
            cache_ready: OnceLock::new(),
            has_replied: AtomicBool::new(false),
            variables,
            events,
        })
    }

    /// How many requests to keep in flight, unless the user says otherwise.
    pub fn concurrency(&self) -> usize {
        match self.endpoint() {
            None => 4,
            // Ollama answers one at a time. The second waits there, so that it never idles.
            Some(endpoint) if endpoint.protocol == Protocol::Ollama => 2,
            Some(endpoint) if endpoint.is_local() => 8,
            Some(_) => 16,
        }
    }

    /// The bytes of prompt that fit now.
    pub fn prompt_budget(&self) -> usize {
        self.room.prompt_bytes()
    }

    pub fn max_output(&self, style: Style) -> u64 {
        self.room.output_tokens(style)
    }

    /// An upper bound on what `ask` reports: no token is shorter than a byte.
    pub fn worst_case(&self, prompt: &Prompt, max_output: u64) -> Usage {
        let input_tokens = prompt.bytes() as u64 + TEMPLATE_TOKENS;
        let usage =
            Usage { requests: 1, input_tokens, output_tokens: max_output, ..Usage::default() };
        Usage { cost: self.price.cost(&usage, input_tokens), ..usage }
    }

    /// Asks until there is a reply or no hope of one. Dropping the future ends the request.
    pub async fn ask(&self, prompt: &Prompt, max_output: u64) -> Result<Reply, AskError> {
        self.wait_for_cache(prompt).await;
        let began = Instant::now();
        let mut failures = 0;
        loop {
            let slot = self.throttle.enter().await;
            let max_output = self.room.allowed_output(max_output);
            let transient = match self.request(prompt, max_output).await {
                Ok(answer) => {
                    slot.succeeded();
                    self.has_replied.store(true, Ordering::Relaxed);
                    return self.reply(answer, prompt, max_output);
                }
                Err(Fault::Transient(transient)) => transient,
                Err(Fault::OutputTooLong(_)) if self.room.shrink_output(max_output) => continue,
                Err(Fault::OutputTooLong(cause) | Fault::PromptTooLong(cause)) => {
                    return Err(self.overflow(prompt, &cause));
                }
                Err(Fault::Refused(cause)) => {
                    let usage = Usage { requests: 1, ..Usage::default() };
                    return Err(AskError::Refused { reason: self.quote(&cause), usage });
                }
                Err(Fault::Fatal { cause, advice }) => return Err(self.fatal(&cause, &advice)),
            };
            failures += 1;
            if transient.trouble == Trouble::Overloaded {
                slot.overloaded();
            }
            // The slot is held meanwhile, so that no other request takes this one's place.
            sleep(self.pause(&transient, failures, began.elapsed())?).await;
        }
    }

    async fn request(&self, prompt: &Prompt, max_output: u64) -> Result<Answer, Fault> {
        let request = async {
            match &self.backend {
                Backend::Service(service) => service.ask(prompt, max_output).await,
                Backend::Program(program) => program.ask(prompt).await,
            }
        };
        timeout(self.request_timeout, request).await.unwrap_or_else(|_| {
            let limit = humantime::format_duration(self.request_timeout);
            let trouble = match self.backend {
                Backend::Service(_) => Trouble::Overloaded,
                Backend::Program(_) => Trouble::Absent,
            };
            Err(Fault::transient(trouble, format!("no reply within {limit}")))
        })
    }

    async fn wait_for_cache(&self, prompt: &Prompt) {
        let prefix_tokens = (prompt.system.len() + prompt.shared.len()) / BYTES_A_TOKEN;
        if !self.endpoint().is_some_and(|endpoint| endpoint.caches(prefix_tokens)) {
            return;
        }
        let first = self.cache_ready.set(Instant::now() + CACHE_HEAD_START).is_ok();
        if !first {
            sleep_until(*self.cache_ready.wait()).await;
        }
    }

    fn reply(&self, answer: Answer, prompt: &Prompt, max_output: u64) -> Result<Reply, AskError> {
        let estimate = |bytes: usize| bytes.div_ceil(BYTES_A_TOKEN) as u64;
        let counts = answer.counts;
        let input_tokens = counts.input.unwrap_or(estimate(prompt.bytes()));
        let mut usage = Usage {
            requests: 1,
            input_tokens,
            output_tokens: counts.output.unwrap_or(estimate(answer.text.len()).min(max_output)),
            cached_tokens: counts.cache_read.min(input_tokens),
            cost: 0.0,
        };
        usage.cost = self.price.cost(&usage, counts.cache_written);
        let text = self.variables.scrub(wire::without_reasoning(&answer.text));
        let reason = match answer.ending {
            Ending::Refused(reason) => self.quote(&reason),
            Ending::CutOff if text.is_empty() => {
                self.room.make_room_for_reasoning();
                format!("its {max_output} output tokens ran out before the answer began")
            }
            Ending::CutOff | Ending::Complete => return Ok(Reply { text, usage }),
        };
        Err(AskError::Refused { reason, usage })
    }

    fn overflow(&self, prompt: &Prompt, cause: &str) -> AskError {
        if self.room.shrink_prompt(prompt) {
            let budget = self.prompt_budget();
            let detail = format!("{}: prompts are now cut to {budget} bytes", self.name);
            (self.events)(Event::Detail(detail));
            return AskError::TooLong;
        }
        if !self.has_replied.load(Ordering::Relaxed) && prompt.bytes() <= room::LEAST_PROMPT_BYTES {
            return self.fatal(cause, "Even a short prompt overflows: give the model more context");
        }
        let reason = format!("the prompt cannot be cut to fit: {}", self.quote(cause));
        AskError::Refused { reason, usage: Usage::default() }
    }

    /// How long to wait before the next try, if there is to be one.
    fn pause(
        &self,
        fault: &Transient,
        failures: u32,
        spent: Duration,
    ) -> Result<Duration, AskError> {
        let known = self.has_replied.load(Ordering::Relaxed);
        let Some(pause) = fault.pause(failures, spent, known) else {
            let advice = match (self.endpoint(), fault.trouble, fault.retry_after) {
                (None, ..) => "Run the command by hand to see why".into(),
                (Some(endpoint), Trouble::Absent, _) => endpoint.advice_on_address(),
                (.., Some(wait)) if wait.as_secs() > 0 => {
                    let wait = humantime::format_duration(Duration::from_secs(wait.as_secs()));
                    format!("It asks for a pause of {wait}: run again then to resume")
                }
                _ => "Run again later to resume".into(),
            };
            return Err(self.fatal(&fault.cause, &format!("Gave up at try {failures}. {advice}")));
        };
        let cause = self.quote(&fault.cause);
        let message =
            format!("{}: {cause}; asking again in {:.1}s", self.name, pause.as_secs_f64());
        let noticeable = pause >= Duration::from_secs(10);
        (self.events)(if noticeable { Event::Warning(message) } else { Event::Detail(message) });
        Ok(pause)
    }

    fn fatal(&self, cause: &str, advice: &str) -> AskError {
        let cause = self.quote(cause);
        AskError::Fatal(format!("{}: {}. {advice}", self.name, cause.trim_end_matches('.')))
    }

    /// A provider's words, as one short line with no key. Keys go first, so that none is cut in half.
    fn quote(&self, text: &str) -> String {
        let text = self.variables.scrub(text).replace(char::is_control, " ");
        let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
        console::truncate_str(&line, 400, "…").into_owned()
    }

    fn endpoint(&self) -> Option<&Endpoint> {
        match &self.backend {
            Backend::Service(service) => Some(&service.endpoint),
            Backend::Program(_) => None,
        }
    }
}

fn paragraphs(parts: &[&str]) -> String {
    parts.iter().copied().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n")
}
