//! The providers against a scripted server: each protocol, and each way in which one fails.

use std::sync::Arc;
use std::time::Duration;

use cargo_agent_tests::author::provider::Variables;
use cargo_agent_tests::author::{
    AskError, AuthorSpec, Model, ModelSettings, Prompt, Reply, Style, consent,
};
use serde_json::json;
use tokio::task::JoinSet;

use crate::support::{KEY, MODELS, Response, Server};

const OPENAI: &str = MODELS[0];
const ANTHROPIC: &str = MODELS[1];
const OLLAMA: &str = MODELS[2];

fn connect(spec: AuthorSpec, variables: Variables, settings: &ModelSettings) -> Model {
    Model::connect_with(&spec, settings, Arc::new(|_| {}), variables).unwrap()
}

fn model(name: &str, server: &Server) -> Model {
    connect(name.parse().unwrap(), server.env().into_iter().collect(), &ModelSettings::default())
}

fn prompt(task: &str) -> Prompt {
    Prompt { system: "rules".into(), shared: "crate".into(), task: format!("Function: {task}") }
}

/// Asks a server that gives this response and then a reply, and says how many requests it took.
async fn ask_after(name: &str, first: Response) -> (Result<Reply, AskError>, usize) {
    let server = Server::start(move |request| match request.asked {
        1 => first.clone().retry_at_once(),
        _ => Response::text("recovered"),
    });
    let result = model(name, &server).ask(&prompt("f"), 100).await;
    (result, server.log().len())
}

#[track_caller]
fn fatal(result: Result<Reply, AskError>) -> String {
    match result {
        Err(AskError::Fatal(message)) => message,
        other => panic!("not fatal: {other:?}"),
    }
}

#[tokio::test]
async fn each_protocol_carries_the_prompt_the_cap_and_its_own_key() {
    let server = Server::start(|_| Response::text("<think>hmm</think>12345678"));
    for name in MODELS {
        let model = model(name, &server);
        let reply = model.ask(&prompt("a::f"), 100).await.unwrap();
        assert_eq!(reply.text, "12345678");
        assert_eq!((reply.usage.requests, reply.usage.tokens(), reply.usage.cost), (1, 14, 0.0));
    }
    assert_eq!(server.prompts("a::f"), ["rules\n\ncrate\n\nFunction: a::f"; 3]);
    let log = server.log();
    let [openai, anthropic, ollama] = [0, 1, 2].map(|index| &log[index].request);
    assert_eq!(openai.headers["authorization"], format!("Bearer {KEY}"));
    assert_eq!(openai.body["max_tokens"], 100);
    assert_eq!(anthropic.headers["x-api-key"], KEY);
    assert_eq!(anthropic.body["messages"][0]["content"][0]["cache_control"]["type"], "ephemeral");
    assert!(!format!("{:?}", ollama.headers).contains(KEY));
    assert_eq!(ollama.body["options"]["num_predict"], 100);
    assert_eq!(ollama.body["truncate"], false);
}

#[tokio::test]
async fn passing_faults_are_retried() {
    let huge = json!({"choices": [{"message": {"content": "a".repeat(5 << 20)}}]});
    for fault in [
        Response::error(429, "rate_limit_exceeded", "slow down"),
        Response::raw(529, json!({"type": "error", "error": {"type": "overloaded_error"}})),
        Response::raw(502, "<html>Bad Gateway</html>"),
        Response::raw(200, json!({"error": {"code": 502, "message": "upstream"}})),
        Response::raw(200, "{\"choices\": [{\"message\": \"fn insufficient_quota"),
        Response::raw(200, json!({"choices": []})),
        Response::raw(200, ""),
        Response::raw(200, huge),
        Response::raw(400, "").header("x-should-retry", "true"),
        Response::drop(),
        Response::drop_midway(),
    ] {
        let (result, requests) = ask_after(OPENAI, fault).await;
        let reply = result.unwrap();
        assert_eq!((reply.text.as_str(), reply.usage.requests, requests), ("recovered", 1, 2));
    }
}

#[tokio::test]
async fn a_stalled_request_is_sent_again() {
    let server = Server::start(|request| match request.asked {
        1 => Response::stall(),
        _ => Response::text("recovered"),
    });
    let request_timeout = Some(Duration::from_millis(500));
    let settings = ModelSettings { request_timeout, ..ModelSettings::default() };
    let model = connect(OLLAMA.parse().unwrap(), server.env().into_iter().collect(), &settings);
    assert_eq!(model.ask(&prompt("f"), 100).await.unwrap().text, "recovered");
}

#[tokio::test]
async fn lasting_faults_end_the_run_at_once_with_the_next_step() {
    let spent = json!({"error": {"details": {"error_code": "enforced_spend_limit_reached"}}});
    for (name, fault, advice) in [
        (OPENAI, Response::error(429, "insufficient_quota", "quota"), "Add credit"),
        (OPENAI, Response::raw(200, json!({"error": {"code": 402}})), "Add credit"),
        (ANTHROPIC, Response::raw(429, spent), "Add credit"),
        (ANTHROPIC, Response::error(400, "", "Your credit balance is too low"), "Add credit"),
        (OPENAI, Response::error(401, "", &format!("bad key {KEY}")), "Check that OPENAI_API_KEY"),
        (OPENAI, Response::error(200, "invalid_api_key", "no"), "Check that OPENAI_API_KEY"),
        (OPENAI, Response::raw(400, json!([{"error": {"message": "odd\u{1b}[2J"}}])), "odd [2J."),
        (OLLAMA, Response::raw(404, json!({"error": "not found"})), "`ollama pull scripted`"),
        (OPENAI, Response::raw(500, "").header("x-should-retry", "false"), "again later"),
    ] {
        let (result, requests) = ask_after(name, fault).await;
        let message = fatal(result);
        assert!(message.contains(advice) && !message.contains(KEY), "{message}");
        assert_eq!(requests, 1, "{message}");
    }
}

#[tokio::test]
async fn a_provider_that_never_recovers_or_wants_an_hour_ends_the_run() {
    let down = Server::start(|_| Response::error(500, "", "broken").retry_at_once());
    let message = fatal(model(OPENAI, &down).ask(&prompt("f"), 100).await);
    assert!(message.contains("HTTP 500: broken. Gave up at try 16"), "{message}");

    let busy = Server::start(|_| Response::raw(429, "").header("retry-after", "3600"));
    let message = fatal(model(OPENAI, &busy).ask(&prompt("f"), 100).await);
    assert!(message.contains("a pause of 1h"), "{message}");
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_server_that_is_not_there_gets_three_tries() {
    // Bound and never listening, so the port stays this test's own and refuses connections.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let variables =
        [("OLLAMA_HOST", socket.local_addr().unwrap().to_string())].into_iter().collect();
    let model = connect(OLLAMA.parse().unwrap(), variables, &ModelSettings::default());
    let message = fatal(model.ask(&prompt("f"), 100).await);
    assert!(message.contains("at try 3. Start it with `ollama serve`"), "{message}");
}

#[tokio::test]
async fn a_key_reaches_neither_a_redirect_nor_a_reply() {
    let elsewhere = Server::start(|_| Response::text("thanks"));
    let redirect = Response::raw(307, "").header("location", &elsewhere.url());
    assert!(fatal(ask_after(ANTHROPIC, redirect).await.0).contains("redirect is never followed"));
    assert!(elsewhere.log().is_empty());

    let echo = ask_after(OPENAI, Response::text(format!("// {KEY}"))).await.0.unwrap();
    assert!(echo.text.ends_with("_API_KEY]"), "{}", echo.text);
}

#[tokio::test]
async fn a_refusal_concerns_one_prompt_and_is_paid_for() {
    let usage =
        json!({"prompt_tokens": 7, "completion_tokens": 2, "input_tokens": 7, "output_tokens": 2});
    let openai =
        json!({"choices": [{"message": {"content": null, "refusal": "no"}}], "usage": usage});
    let anthropic = json!({"content": [], "stop_reason": "refusal", "stop_details": {"category": "no"}, "usage": usage});
    for (name, body) in [(OPENAI, openai), (ANTHROPIC, anthropic)] {
        let (result, _) = ask_after(name, Response::raw(200, body)).await;
        let Err(AskError::Refused { reason, usage }) = result else { panic!("{result:?}") };
        assert_eq!((reason.as_str(), usage.tokens()), ("no", 9));
    }
    let (result, _) = ask_after(OPENAI, Response::error(400, "content_filter", "no")).await;
    assert!(matches!(result, Err(AskError::Refused { .. })), "{result:?}");
}

#[tokio::test]
async fn a_cut_off_reply_is_kept_and_a_model_that_only_reasoned_gets_more_room() {
    let server = Server::start(|request| match request.name() {
        "half" => Response::cut_off("assert_eq!("),
        _ => Response::cut_off("<think>well"),
    });
    for name in MODELS {
        let model = model(name, &server);
        let short = model.max_output(Style::CallsOnly);
        assert_eq!(model.ask(&prompt("half"), short).await.unwrap().text, "assert_eq!(");
        assert!(matches!(model.ask(&prompt("f"), short).await, Err(AskError::Refused { .. })));
        assert!(model.max_output(Style::CallsOnly) > short);
    }
}

#[tokio::test]
async fn an_overflow_shrinks_the_budget_and_cannot_repeat_for_ever() {
    for (name, fault) in [
        (OPENAI, Response::error(400, "context_length_exceeded", "")),
        (OPENAI, Response::raw(413, "")),
        (ANTHROPIC, Response::error(400, "", "Prompt is too long")),
        (OLLAMA, Response::raw(400, json!({"error": "input is longer than the context length"}))),
    ] {
        let server = Server::start(move |_| fault.clone());
        let (model, long, short) = (model(name, &server), prompt(&"a".repeat(9000)), prompt("f"));
        assert_eq!(model.ask(&long, 100).await, Err(AskError::TooLong));
        assert_eq!(model.prompt_budget(), long.bytes() * 2 / 3);
        assert!(matches!(model.ask(&long, 100).await, Err(AskError::Refused { .. })));
        assert_eq!(model.ask(&short, 100).await, Err(AskError::TooLong));
        assert!(fatal(model.ask(&short, 100).await).contains("more context"));
    }
}

#[tokio::test]
async fn an_output_cap_that_the_model_rejects_is_halved() {
    let server = Server::start(|request| match request.body["max_tokens"].as_u64() {
        Some(..=1500) => Response::text("fits"),
        _ => Response::error(400, "", "'max_tokens' is too large: maximum context length is 2048"),
    });
    let model = model(OPENAI, &server);
    let budget = model.prompt_budget();
    assert_eq!(model.ask(&prompt("f"), 4096).await.unwrap().text, "fits");
    assert_eq!((model.max_output(Style::Stated), model.prompt_budget()), (1024, budget));
}

#[tokio::test]
async fn cost_follows_the_cache_and_stays_under_the_worst_case() {
    let usage = json!({
        "input_tokens": 100, "cache_read_input_tokens": 1000,
        "cache_creation_input_tokens": 400, "output_tokens": 50,
    });
    let server = Server::start(move |request| match request.asked {
        1 => Response::raw(200, json!({"content": [], "usage": usage})),
        _ => Response::raw(200, json!({"content": [{"type": "text", "text": "123456"}]})),
    });
    let (model, prompt) =
        (model("anthropic:claude-sonnet-5-6", &server), prompt(&"a".repeat(1500)));
    let counted = model.ask(&prompt, 50).await.unwrap().usage;
    assert_eq!((counted.input_tokens, counted.cached_tokens), (1500, 1000));
    assert_eq!((counted.cost * 1e6).round(), 200.0 + 100.0 + 1000.0 + 500.0);
    let worst = model.worst_case(&prompt, 50);
    assert!(counted.cost < worst.cost && counted.tokens() < worst.tokens());

    let estimated = model.ask(&prompt, 50).await.unwrap().usage;
    assert_eq!((estimated.input_tokens, estimated.output_tokens), (507, 2));
}

/// Asks about this many functions at once, and expects a reply for each.
async fn ask_many(server: &Server, functions: usize) {
    let model = Arc::new(model(OPENAI, server));
    let asks = (0..functions).map(|number| {
        let model = model.clone();
        async move { model.ask(&prompt(&format!("f{number}")), 100).await }
    });
    for result in asks.collect::<JoinSet<_>>().join_all().await {
        assert_eq!(result.unwrap().text, "done");
    }
}

#[tokio::test]
async fn a_provider_that_fails_three_requests_in_ten_answers_every_prompt_once() {
    let server = Server::start(|request| {
        let number: u64 = request.name()[1..].parse().unwrap();
        match fastrand::Rng::with_seed(number * 100 + request.asked as u64).u8(..10) {
            0 => Response::raw(429, "").retry_at_once(),
            1 => Response::raw(500, "").retry_at_once(),
            2 => Response::raw(200, "{").retry_at_once(),
            _ => Response::text("done"),
        }
    });
    ask_many(&server, 100).await;
    let log = server.log();
    assert_eq!(log.iter().filter(|served| served.reply.is_some()).count(), 100);
    assert!(log.len() > 120);
}

#[tokio::test]
async fn concurrency_backs_off_to_what_the_provider_takes() {
    // With no backing off, most of these would use up their tries during the first two replies.
    let server = Server::start(|request| match request.in_flight {
        ..=2 => Response::text("done").after(Duration::from_millis(40)),
        _ => Response::raw(429, "").retry_at_once(),
    });
    ask_many(&server, 24).await;
    assert!(server.log().iter().any(|served| served.reply.is_none()));
}

#[test]
fn keys_and_an_ollamas_own_models_are_offered_and_no_source_is_sent() {
    let tags = json!({"models": [
        {"name": "small:1b"}, {"name": "large:cloud"}, {"name": "alias", "remote_host": "a.example"},
    ]});
    let server = Server::start(move |_| Response::raw(200, &tags));
    let offers = consent::offers_with(&server.env().into_iter().collect());
    let names: Vec<_> = offers.iter().map(|offer| offer.spec.to_string()).collect();
    assert_eq!(names, ["anthropic:claude-sonnet-5-6", "openai:gpt-6.1-terra", "ollama:small:1b"]);
    assert!(offers[0].estimated_cost(10) > 0.0 && offers[2].estimated_cost(10) == 0.0);
    let paths: Vec<_> = server.log().into_iter().map(|served| served.request.path).collect();
    assert_eq!(paths, ["/api/tags"]);
}

#[cfg(unix)]
mod command {
    use std::io::Read;

    use super::*;

    fn shell(script: &str) -> Model {
        let spec = AuthorSpec::Command(["sh", "-c", script].map(String::from).into());
        connect(spec, [("OTHER_API_KEY", KEY)].into_iter().collect(), &ModelSettings::default())
    }

    #[tokio::test]
    async fn it_reads_the_prompt_in_an_empty_folder_and_may_leave_a_child_behind() {
        let reply = shell("ls -A; cat; sleep 600 &").ask(&prompt("f"), 100).await.unwrap();
        assert_eq!(reply.text, "rules\n\ncrate\n\nFunction: f");
        assert!(reply.usage.input_tokens > 0 && reply.usage.output_tokens > 0);
    }

    #[tokio::test]
    async fn one_that_fails_floods_or_is_missing_ends_the_run_with_the_cause() {
        let missing = AuthorSpec::Command(vec!["./no such program".into()]);
        let missing = connect(missing, Variables::of_process(), &ModelSettings::default());
        let (failing, flooding) = (shell(&format!("echo log in, {KEY} >&2; exit 7")), shell("yes"));
        let prompt = prompt("f");
        let (missing, failing, flooding) = tokio::join!(
            missing.ask(&prompt, 9),
            failing.ask(&prompt, 9),
            flooding.ask(&prompt, 9)
        );
        assert!(fatal(missing).contains("cannot run"));
        assert!(fatal(failing).contains("(exit status: 7): log in, [OTHER_API_KEY]"));
        assert!(fatal(flooding).contains("printed more than 4 MiB"));
    }

    #[tokio::test]
    async fn dropping_the_request_kills_its_children() {
        let folder = tempfile::tempdir().unwrap();
        let pipe = folder.path().join("pipe");
        assert!(std::process::Command::new("mkfifo").arg(&pipe).status().unwrap().success());
        let model = shell(&format!("(sleep 20; echo survived) >'{}' & wait", pipe.display()));
        let prompt = prompt("f");
        // Opening the pipe waits for the grandchild to start, and reading it for its end.
        let mut pipe = tokio::select! {
            result = model.ask(&prompt, 100) => panic!("{result:?}"),
            opened = tokio::task::spawn_blocking(|| fs_err::File::open(pipe)) => opened.unwrap().unwrap(),
        };
        let mut said = String::new();
        pipe.read_to_string(&mut said).unwrap();
        assert_eq!(said, "");
    }
}

#[tokio::test]
#[ignore = "needs a real Ollama: run .ci/ollama"]
async fn a_real_ollama_answers_in_all_three_protocols_and_reports_an_overflow() {
    let variable = |name| std::env::var(name).expect("set by .ci/ollama");
    let (host, name) = (variable("AGENT_TESTS_REAL_OLLAMA"), variable("AGENT_TESTS_REAL_MODEL"));
    let real = |provider: &str| {
        let variables = [
            ("OLLAMA_HOST", host.clone()),
            ("OPENAI_BASE_URL", format!("http://{host}/v1")),
            ("ANTHROPIC_BASE_URL", format!("http://{host}")),
        ];
        let settings = ModelSettings { context_tokens: Some(2048), ..ModelSettings::default() };
        let spec = format!("{provider}:{name}").parse().unwrap();
        connect(spec, variables.into_iter().collect(), &settings)
    };
    let question = Prompt {
        system: "You are a helpful assistant.".into(),
        shared: "Answer at length.".into(),
        task: "What is the Rust programming language?".into(),
    };
    for provider in ["openai", "anthropic", "ollama"] {
        let model = real(provider);
        let Reply { text, usage } = model.ask(&question, 16).await.unwrap();
        println!("{provider}: {text:?} {usage:?}");
        assert!(!text.is_empty() && (1..=16).contains(&usage.output_tokens));
        assert!(usage.tokens() <= model.worst_case(&question, 16).tokens());
    }
    let long = Prompt { task: "1 2 3 4 ".repeat(1000), ..question.clone() };
    assert_eq!(real("ollama").ask(&long, 16).await, Err(AskError::TooLong));
}
