//! The JSON of the three protocols. Requests hold only what every model takes, and replies are
//! read loosely, since vendors keep adding fields.

use serde_json::{Value, json};

use super::{Endpoint, Prompt, Protocol, paragraphs};

pub struct Request<'a> {
    pub model: &'a str,
    pub prompt: &'a Prompt,
    pub max_output: u64,
    pub context_tokens: u64,
}

#[derive(Debug, PartialEq)]
pub struct Answer {
    pub text: String,
    pub ending: Ending,
    pub counts: Counts,
}

#[derive(Debug, PartialEq)]
pub enum Ending {
    Complete,
    CutOff,
    Refused(String),
}

/// The tokens that the provider reports. `input` includes the cache's.
#[derive(Debug, Default, PartialEq)]
pub struct Counts {
    pub input: Option<u64>,
    pub output: Option<u64>,
    pub cache_read: u64,
    pub cache_written: u64,
}

impl Request<'_> {
    pub fn body(&self, endpoint: &Endpoint) -> Value {
        match endpoint.protocol {
            Protocol::OpenAi => self.openai(endpoint),
            Protocol::Anthropic => self.anthropic(),
            Protocol::Ollama => self.ollama(),
        }
    }

    fn openai(&self, endpoint: &Endpoint) -> Value {
        let mut body = json!({"model": self.model, "messages": self.messages()});
        // OpenAI's models reject the old name, and many other servers know no other.
        let openais = endpoint.is_vendor()
            || endpoint.host().ends_with(".azure.com")
            || gpt_version(self.model).is_some();
        body[if openais { "max_completion_tokens" } else { "max_tokens" }] = self.max_output.into();
        if !endpoint.is_vendor() {
            return body;
        }
        body["prompt_cache_key"] = env!("CARGO_PKG_NAME").into();
        // From 5.6 on, the automatic breakpoint comes after the task, so it would never be hit.
        if gpt_version(self.model).is_some_and(|version| version >= 5.6)
            && let Some(user) = body["messages"].as_array_mut().and_then(|all| all.last_mut())
        {
            user["content"] =
                self.user_blocks("prompt_cache_breakpoint", json!({"mode": "explicit"}));
            body["prompt_cache_options"] = json!({"mode": "explicit"});
        }
        body
    }

    fn anthropic(&self) -> Value {
        let cached = json!({"type": "ephemeral"});
        let content = self.user_blocks("cache_control", cached.clone());
        let mut body = json!({
            "model": self.model,
            "max_tokens": self.max_output,
            "messages": [{"role": "user", "content": content}],
        });
        if !self.prompt.system.is_empty() {
            body["system"] =
                json!([{"type": "text", "text": self.prompt.system, "cache_control": cached}]);
        }
        body
    }

    fn ollama(&self) -> Value {
        json!({
            "model": self.model,
            "messages": self.messages(),
            "stream": false,
            // Thinking would fill a local model's small allowance before the answer began.
            "think": false,
            // Without these, an overflow silently drops the start of the prompt.
            "truncate": false,
            "shift": false,
            "options": {"num_ctx": self.context_tokens, "num_predict": self.max_output},
        })
    }

    fn messages(&self) -> Vec<Value> {
        let Prompt { system, shared, task } = self.prompt;
        [("system", system), ("user", &paragraphs(&[shared, task]))]
            .into_iter()
            .filter(|(_, content)| !content.is_empty())
            .map(|(role, content)| json!({"role": role, "content": content}))
            .collect()
    }

    /// The shared text, marked as the end of what is cached, and then the task.
    fn user_blocks(&self, mark: &str, value: Value) -> Value {
        let Prompt { shared, task, .. } = self.prompt;
        let task = json!({"type": "text", "text": task});
        match shared.is_empty() {
            true => json!([task]),
            false => json!([{"type": "text", "text": format!("{shared}\n\n"), mark: value}, task]),
        }
    }
}

fn gpt_version(model: &str) -> Option<f64> {
    model.strip_prefix("gpt-")?.split('-').next()?.parse().ok()
}

/// `None` for JSON of another shape.
pub fn answer(protocol: Protocol, json: &Value) -> Option<Answer> {
    match protocol {
        Protocol::OpenAi => openai_answer(json),
        Protocol::Anthropic => anthropic_answer(json),
        Protocol::Ollama => ollama_answer(json),
    }
}

fn openai_answer(json: &Value) -> Option<Answer> {
    let (choice, usage) = (&json["choices"][0], &json["usage"]);
    let message = choice.get("message").filter(|message| message.is_object())?;
    let refusal = message["refusal"].as_str().filter(|reason| !reason.is_empty());
    let ending = match (refusal, choice["finish_reason"].as_str()) {
        (Some(reason), _) => Ending::Refused(reason.into()),
        (_, Some("content_filter")) => Ending::Refused("a content filter stopped the reply".into()),
        (_, Some("length")) => Ending::CutOff,
        (_, Some("error")) => return None,
        _ => Ending::Complete,
    };
    let input = count(&usage["prompt_tokens"]).filter(|tokens| *tokens > 0);
    // Gemini counts its thinking in the total alone.
    let rest =
        count(&usage["total_tokens"]).zip(input).and_then(|(all, input)| all.checked_sub(input));
    let details = &usage["prompt_tokens_details"];
    let counts = Counts {
        input,
        output: count(&usage["completion_tokens"]).max(rest),
        cache_read: count(&details["cached_tokens"]).unwrap_or(0),
        cache_written: count(&details["cache_write_tokens"]).unwrap_or(0),
    };
    Some(Answer { text: text_of(&message["content"]), ending, counts })
}

fn anthropic_answer(json: &Value) -> Option<Answer> {
    let content = json.get("content").filter(|content| content.is_array())?;
    let ending = match json["stop_reason"].as_str() {
        Some("refusal") => {
            let details = &json["stop_details"];
            let reason = details["explanation"].as_str().or(details["category"].as_str());
            Ending::Refused(reason.unwrap_or("the model declined").into())
        }
        Some("max_tokens" | "model_context_window_exceeded") => Ending::CutOff,
        _ => Ending::Complete,
    };
    let usage = &json["usage"];
    let cache_read = count(&usage["cache_read_input_tokens"]).unwrap_or(0);
    let cache_written = count(&usage["cache_creation_input_tokens"]).unwrap_or(0);
    let input = count(&usage["input_tokens"]).map(|fresh| fresh + cache_read + cache_written);
    let counts =
        Counts { input, output: count(&usage["output_tokens"]), cache_read, cache_written };
    Some(Answer { text: text_of(content), ending, counts })
}

fn ollama_answer(json: &Value) -> Option<Answer> {
    let text = json["message"]["content"].as_str()?.to_owned();
    let ending = if json["done_reason"] == "length" { Ending::CutOff } else { Ending::Complete };
    let (input, output) = (count(&json["prompt_eval_count"]), count(&json["eval_count"]));
    Some(Answer { text, ending, counts: Counts { input, output, ..Counts::default() } })
}

/// A count too large to be true is as good as none, and could overflow a sum.
fn count(value: &Value) -> Option<u64> {
    value.as_u64().filter(|tokens| *tokens <= u32::MAX.into())
}

/// Content is a string, a list of blocks, or null.
fn text_of(content: &Value) -> String {
    let Some(blocks) = content.as_array() else { return content.as_str().unwrap_or("").into() };
    let texts = blocks.iter().filter(|block| block["type"] == "text");
    texts.filter_map(|block| block["text"].as_str()).collect()
}

/// Drops the reasoning that a server left in the text. The chat template may have supplied the
/// opening tag, in which case the closing one ends a line; elsewhere it is some test's string.
pub fn without_reasoning(text: &str) -> &str {
    let opened = text.trim_start().starts_with("<think>");
    match text.split_once("</think>") {
        Some((_, answer)) if opened || answer.starts_with(['\r', '\n']) => answer.trim(),
        None if opened => "",
        _ => text.trim(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reasoning_is_dropped_but_a_test_that_mentions_the_tag_is_kept() {
        assert_eq!(without_reasoning(" <think>```a```</think>b"), "b");
        assert_eq!(without_reasoning("hmm\n</think>\n\nb"), "b");
        assert_eq!(without_reasoning("<think>never done"), "");
        assert_eq!(without_reasoning("strip(\"</think>\");"), "strip(\"</think>\");");
    }

    #[test]
    fn openai_itself_is_told_where_the_shared_text_ends() {
        let variables = [("OPENAI_API_KEY", "key")].into_iter().collect();
        let endpoint = Endpoint::find(Protocol::OpenAi, &variables).unwrap();
        let prompt = &Prompt { system: "a".into(), shared: "b".into(), task: "c".into() };
        let body =
            |model| Request { model, prompt, max_output: 9, context_tokens: 0 }.body(&endpoint);
        let (new, old) = (body("gpt-6.1-terra"), body("gpt-5.1"));
        assert_eq!(new["max_completion_tokens"], 9);
        assert_eq!(new["messages"][1]["content"][0]["prompt_cache_breakpoint"]["mode"], "explicit");
        assert_eq!(old["messages"][1]["content"], "b\n\nc");
    }

    #[test]
    fn thinking_that_only_the_total_counts_is_billed() {
        let usage = json!({"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 60});
        let json = json!({"choices": [{"message": {"content": null}}], "usage": usage});
        assert_eq!(openai_answer(&json).unwrap().counts.output, Some(50));
    }
}
