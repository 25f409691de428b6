//! A scripted model on loopback that speaks OpenAI's, Anthropic's and Ollama's protocols.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};

/// The key that `Server::env` hands out. It must turn up nowhere but in a request's headers.
pub const KEY: &str = "sk-scripted-0123456789abcdef";

/// One model for each protocol.
pub const MODELS: [&str; 3] = ["openai:scripted", "anthropic:scripted", "ollama:scripted"];

/// Stops when dropped.
pub struct Server {
    address: SocketAddr,
    state: Arc<State>,
}

struct State {
    script: Box<dyn Fn(&Request) -> Response + Send + Sync>,
    log: Mutex<Vec<Served>>,
    in_flight: AtomicUsize,
    stopped: AtomicBool,
}

#[derive(Clone, Debug)]
pub struct Request {
    pub path: String,
    /// By lower-case name.
    pub headers: BTreeMap<String, String>,
    pub body: Value,
    /// The text of all its messages, the system's first.
    pub prompt: String,
    /// The id on the prompt's `Function:` line, or nothing.
    pub function: String,
    /// How often this function has been asked about, this time included.
    pub asked: usize,
    /// How many of the earlier times got a reply rather than a fault.
    pub replied: usize,
    /// How many requests are being served, this one included.
    pub in_flight: usize,
}

#[derive(Clone, Debug)]
pub struct Served {
    pub request: Request,
    /// The model's text, unless it was a fault.
    pub reply: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Response {
    action: Action,
    headers: Vec<(String, String)>,
    delay: Duration,
}

#[derive(Clone, Debug)]
enum Action {
    Reply { text: String, cut_off: bool },
    Raw { status: u16, body: String },
    Drop,
    DropMidway,
    Stall,
}

impl Request {
    /// The function's own name.
    pub fn name(&self) -> &str {
        self.function.rsplit("::").next().unwrap_or_default()
    }
}

impl Response {
    /// The model says this, in whichever protocol it was asked.
    pub fn text(text: impl Into<String>) -> Self {
        Self::new(Action::Reply { text: text.into(), cut_off: false })
    }

    /// The model writes a test with these statements.
    pub fn test(statements: impl AsRef<str>) -> Self {
        Self::text(format!("```rust\n#[test]\nfn test() {{\n{}\n}}\n```", statements.as_ref()))
    }

    /// The model reaches its output cap after saying this.
    pub fn cut_off(text: impl Into<String>) -> Self {
        Self::new(Action::Reply { text: text.into(), cut_off: true })
    }

    /// Exactly this status and body.
    pub fn raw(status: u16, body: impl ToString) -> Self {
        Self::new(Action::Raw { status, body: body.to_string() })
    }

    /// An error in OpenAI's shape.
    pub fn error(status: u16, code: &str, message: &str) -> Self {
        Self::raw(status, json!({"error": {"code": code, "message": message}}))
    }

    /// Closes the connection without a word.
    pub fn drop() -> Self {
        Self::new(Action::Drop)
    }

    /// Closes the connection in the middle of a body.
    pub fn drop_midway() -> Self {
        Self::new(Action::DropMidway)
    }

    /// Says nothing until the client hangs up.
    pub fn stall() -> Self {
        Self::new(Action::Stall)
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Spares a test the client's backoff.
    pub fn retry_at_once(self) -> Self {
        self.header("retry-after-ms", "1")
    }

    pub fn after(self, delay: Duration) -> Self {
        Self { delay, ..self }
    }

    fn new(action: Action) -> Self {
        Self { action, headers: Vec::new(), delay: Duration::ZERO }
    }
}

impl Server {
    /// The script sees one request at a time: to be slow, use `Response::after`.
    pub fn start(script: impl Fn(&Request) -> Response + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let state = Arc::new(State {
            script: Box::new(script),
            log: Mutex::default(),
            in_flight: AtomicUsize::new(0),
            stopped: AtomicBool::new(false),
        });
        let server = Self { address: listener.local_addr().unwrap(), state: state.clone() };
        thread::spawn(move || {
            for stream in listener.incoming().flatten().take_while(|_| !state.stopped.load(SeqCst))
            {
                let state = state.clone();
                // An error means that the client hung up, which some tests make it do.
                thread::spawn(move || state.serve(stream).ok());
            }
        });
        server
    }

    /// Gives each function, by its name, its replies in turn and then the last again. A reply with
    /// no attribute and no fence is the statements of a test.
    pub fn replying(script: &[(&str, &[&str])]) -> Self {
        let response = |reply: &&str| match reply.contains("#[") || reply.contains("```") {
            true => Response::text(*reply),
            false => Response::test(reply),
        };
        let script: BTreeMap<String, Vec<Response>> = (script.iter())
            .map(|(name, replies)| (name.to_string(), replies.iter().map(response).collect()))
            .collect();
        Self::start(move |request| match script.get(request.name()) {
            Some(replies) => replies[request.replied.min(replies.len() - 1)].clone(),
            None => Response::text("All done."),
        })
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// The variables that point every provider here.
    pub fn env(&self) -> Vec<(&'static str, String)> {
        vec![
            ("OPENAI_BASE_URL", format!("{}/v1", self.url())),
            ("OPENAI_API_KEY", KEY.into()),
            ("ANTHROPIC_BASE_URL", self.url()),
            ("ANTHROPIC_API_KEY", KEY.into()),
            ("OLLAMA_HOST", self.address.to_string()),
        ]
    }

    /// Every request so far, in order of arrival.
    pub fn log(&self) -> Vec<Served> {
        self.state.log.lock().unwrap().clone()
    }

    /// The prompts about the function whose id ends so.
    pub fn prompts(&self, function: &str) -> Vec<String> {
        let requests = self.log().into_iter().map(|served| served.request);
        let matching = requests.filter(|request| request.function.ends_with(function));
        matching.map(|request| request.prompt).collect()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.state.stopped.store(true, SeqCst);
        // Wakes the listener, so that it sees the flag.
        TcpStream::connect(self.address).ok();
    }
}

impl State {
    fn serve(&self, mut stream: TcpStream) -> io::Result<()> {
        let mut request = read_request(&stream)?;
        request.in_flight = self.in_flight.fetch_add(1, SeqCst) + 1;
        let response = self.decide(&mut request);
        thread::sleep(response.delay);
        self.in_flight.fetch_sub(1, SeqCst);
        let (status, body, missing) = match response.action {
            Action::Reply { text, cut_off } => {
                (200, reply(&request, &text, cut_off).to_string(), 0)
            }
            Action::Raw { status, body } => (status, body, 0),
            Action::DropMidway => (200, "{\"id\":".into(), 100),
            Action::Drop => return Ok(()),
            Action::Stall => return stream.read_to_end(&mut Vec::new()).map(|_| ()),
        };
        let mut head = format!("HTTP/1.1 {status} Scripted\r\nconnection: close\r\n");
        for (name, value) in response.headers {
            head += &format!("{name}: {value}\r\n");
        }
        let length = body.len() + missing;
        stream.write_all(format!("{head}content-length: {length}\r\n\r\n{body}").as_bytes())
    }

    fn decide(&self, request: &mut Request) -> Response {
        let mut log = self.log.lock().unwrap();
        let earlier = log.iter().filter(|served| served.request.function == request.function);
        request.asked = earlier.clone().count() + 1;
        request.replied = earlier.filter(|served| served.reply.is_some()).count();
        let response = (self.script)(request);
        let reply = match &response.action {
            Action::Reply { text, .. } => Some(text.clone()),
            _ => None,
        };
        log.push(Served { request: request.clone(), reply });
        response
    }
}

fn read_request(stream: &TcpStream) -> io::Result<Request> {
    let mut reader = BufReader::new(stream);
    let mut head =
        reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let start = head.next().ok_or(io::ErrorKind::UnexpectedEof)?;
    let headers: BTreeMap<_, _> = head
        .filter_map(|line| {
            line.split_once(": ").map(|(name, value)| (name.to_lowercase(), value.to_owned()))
        })
        .collect();
    let mut body =
        vec![0; headers.get("content-length").map_or(0, |length| length.parse().unwrap())];
    reader.read_exact(&mut body)?;
    let body: Value = serde_json::from_slice(&body).unwrap_or_default();
    let contents =
        body["messages"].as_array().into_iter().flatten().map(|message| &message["content"]);
    let texts: Vec<_> = [&body["system"]].into_iter().chain(contents).filter_map(text_of).collect();
    let prompt = texts.join("\n\n");
    let function = prompt.lines().find_map(|line| line.strip_prefix("Function: "));
    Ok(Request {
        path: start.split(' ').nth(1).unwrap_or_default().into(),
        function: function.unwrap_or_default().into(),
        headers,
        body,
        prompt,
        asked: 0,
        replied: 0,
        in_flight: 0,
    })
}

fn text_of(content: &Value) -> Option<String> {
    match content.as_array() {
        Some(blocks) => blocks.iter().map(|block| block["text"].as_str()).collect(),
        None => content.as_str().map(str::to_owned),
    }
}

/// A token is four bytes here.
fn reply(request: &Request, text: &str, cut_off: bool) -> Value {
    let (input, output) = (request.prompt.len().div_ceil(4), text.len().div_ceil(4));
    let message = json!({"role": "assistant", "content": text});
    let reason = if cut_off { "length" } else { "stop" };
    match request.path.as_str() {
        "/v1/messages" => json!({
            "content": [{"type": "thinking", "thinking": ""}, {"type": "text", "text": text}],
            "stop_reason": if cut_off { "max_tokens" } else { "end_turn" },
            "usage": {"input_tokens": input, "output_tokens": output},
        }),
        "/api/chat" => json!({
            "message": message, "done_reason": reason, "prompt_eval_count": input, "eval_count": output,
        }),
        _ => json!({
            "choices": [{"message": message, "finish_reason": reason}],
            "usage": {"prompt_tokens": input, "completion_tokens": output},
        }),
    }
}
