//! How much prompt and reply a model has room for: assumed at first, then learned from overflows.

use std::collections::HashSet;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::{BYTES_A_TOKEN, Endpoint, ModelSettings, Prompt, Protocol};
use crate::author::Style;

/// Below this a brief loses the function itself.
pub const LEAST_PROMPT_BYTES: usize = 3_000;
/// More than this buys nothing, however large the context.
const MOST_PROMPT_BYTES: usize = 60_000;
const LEAST_OUTPUT_TOKENS: u64 = 512;
/// A dozen calls. A small model goes on until it is stopped, and each token takes time.
const LOCAL_CALLS_TOKENS: u64 = 256;

pub struct Room {
    context_tokens: u64,
    learned: Mutex<Learned>,
}

struct Learned {
    prompt_bytes: usize,
    output_tokens: u64,
    /// The least that the provider has refused as an output cap, halved.
    output_ceiling: u64,
    short_calls: bool,
    overflowed: HashSet<Prompt>,
}

impl Room {
    /// A command has no endpoint.
    pub fn new(endpoint: Option<&Endpoint>, settings: &ModelSettings) -> Self {
        let local = endpoint.filter(|endpoint| endpoint.is_local());
        // Hosted models reason first, out of the same allowance as their answer.
        let (context, output) = match local.map(|endpoint| endpoint.protocol) {
            Some(Protocol::Ollama) => (8_192, 1_536),
            Some(_) => (32_768, 4_096),
            None => (128_000, 16_000),
        };
        let context_tokens = settings.context_tokens.unwrap_or(context);
        let output_tokens = settings.max_output_tokens.unwrap_or(output.min(context_tokens / 2));
        let prompt_tokens = context_tokens.saturating_sub(output_tokens) as usize;
        let prompt_bytes = prompt_tokens.saturating_mul(BYTES_A_TOKEN);
        let learned = Learned {
            prompt_bytes: prompt_bytes.clamp(LEAST_PROMPT_BYTES, MOST_PROMPT_BYTES),
            output_tokens,
            output_ceiling: u64::MAX,
            short_calls: local.is_some(),
            overflowed: HashSet::new(),
        };
        Self { context_tokens, learned: Mutex::new(learned) }
    }

    pub fn context_tokens(&self) -> u64 {
        self.context_tokens
    }

    pub fn prompt_bytes(&self) -> usize {
        self.learned().prompt_bytes
    }

    pub fn output_tokens(&self, style: Style) -> u64 {
        let learned = self.learned();
        let tokens = learned.output_tokens.min(learned.output_ceiling);
        match style {
            Style::CallsOnly if learned.short_calls => tokens.min(LOCAL_CALLS_TOKENS),
            _ => tokens,
        }
    }

    pub fn allowed_output(&self, wanted: u64) -> u64 {
        wanted.min(self.learned().output_ceiling)
    }

    /// Whether a shorter prompt can still be asked for. The same one never overflows a third time.
    pub fn shrink_prompt(&self, refused: &Prompt) -> bool {
        let mut learned = self.learned();
        let shorter = (refused.bytes() * 2 / 3).max(LEAST_PROMPT_BYTES);
        learned.prompt_bytes = learned.prompt_bytes.min(shorter);
        learned.overflowed.insert(refused.clone())
    }

    /// Whether there is a smaller cap to try.
    pub fn shrink_output(&self, refused: u64) -> bool {
        if refused / 2 < LEAST_OUTPUT_TOKENS {
            return false;
        }
        let mut learned = self.learned();
        learned.output_ceiling = learned.output_ceiling.min(refused / 2);
        true
    }

    pub fn make_room_for_reasoning(&self) {
        self.learned().short_calls = false;
    }

    fn learned(&self) -> MutexGuard<'_, Learned> {
        self.learned.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
