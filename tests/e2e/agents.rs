//! A coding agent, a command or a list of models as the author.

use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::{Project, Ran, Response, Server};

const DOUBLE: &str = "assert_eq!(double(3), 6);";
const OPEN: &str = r#"assert_eq!(sign(Door::Open), "welcome");"#;
const SHUT: &str = r#"assert_eq!(sign(Door::Shut), "closed");"#;

fn test(statements: &str) -> String {
    format!("#[test]\nfn t() {{\n{statements}\n}}\n")
}

fn submit(project: &Project, arguments: &str, statements: &str) -> Ran {
    project.run_with_input(&format!("submit {arguments} --format json"), &test(statements))
}

fn next(project: &Project, arguments: &str) -> Value {
    project.run(&format!("next {arguments} --format json")).json()
}

#[test]
fn next_and_submit_reach_the_end_and_a_partial_test_is_added_to() {
    let project = Project::fixture("two-functions");
    let briefs = project.run("next --count 5").exits(0).stdout;
    assert!(briefs.contains("Function: sample::double\n") && briefs.contains("enum Door"));
    assert!(project.run("lookup Door").exits(0).stdout.contains("Shut"));
    project.run_with_input("submit double", "\n").exits(2).says("is empty");
    submit(&project, "triple", DOUBLE).exits(2).says("no function is named");

    let both = format!("Function: sample::double\n{}Function: sign\n{}", test(DOUBLE), test(OPEN));
    let answer = project.run_with_input("submit", &both).exits(1).stdout;
    for words in ["double: pass", "sign: partial", "2 attempts left", r#"Door::Shut => "closed""#] {
        assert!(answer.contains(words), "no `{words}` in:\n{answer}");
    }
    assert!(project.read("src/lib.rs").contains(OPEN));
    let again = project.run("next --verbose").exits(0);
    assert!(again.stdout.contains("Its test so far") && !again.stderr.contains("cargo test"));

    assert_eq!(submit(&project, "sign", SHUT).exits(0).json()["status"], "pass");
    let over = project.run("next --format json").exits(0).json();
    assert_eq!((&over["id"], &over["over"]), (&Value::Null, &json!(true)));
    assert_eq!(over["changes"], json!([]));
    assert!([DOUBLE, OPEN, SHUT].iter().all(|case| project.read("src/lib.rs").contains(case)));
    assert!(project.cargo_test().exits(0).stdout.contains("2 passed"));
}

#[test]
fn a_recorded_value_is_shown_to_the_agent() {
    let project = Project::fixture("two-functions");
    let answer = project.run_with_input("submit double", "assert_eq!(double(21), _);").exits(0);
    assert!(answer.stdout.contains("assert_eq!(double(21), 42);"), "{}", answer.stdout);
}

#[test]
fn two_agents_get_different_functions_and_both_of_their_tests_are_written() {
    let project = Project::fixture("two-functions");
    assert_eq!(next(&project, "--agent a")["id"], "sample::double");
    assert_eq!(next(&project, "--agent b")["id"], "sample::sign");
    assert_eq!(next(&project, "--agent a")["id"], "sample::double");
    let third = next(&project, "");
    assert_eq!((&third["id"], &third["over"]), (&Value::Null, &json!(false)));

    std::thread::scope(|scope| {
        scope.spawn(|| submit(&project, "double --agent a", DOUBLE).exits(0));
        submit(&project, "sign --agent b", &format!("{OPEN}\n{SHUT}")).exits(0);
    });
    assert_eq!(project.run("status").exits(0).stdout, "The loop is over: 2 of 2 functions pass.\n");
}

#[test]
fn the_attempts_cap_and_the_repeat_rule_hold_between_processes() {
    let project = Project::fixture("two-functions");
    let refused = |text| project.run_with_input("submit double --attempts 2 --format json", text);
    assert_eq!(refused("No test.").exits(1).json()["attempts_left"], 1);
    assert_eq!(refused("Still none.").json()["reason"], "its attempts are used up");
    assert_eq!(submit(&project, "double", DOUBLE).exits(1).json()["tried"], false);

    assert_eq!(submit(&project, "sign", OPEN).json()["attempts_left"], 2);
    assert_eq!(submit(&project, "sign", OPEN).json()["reason"], "its author repeated itself");
    assert!(project.run("next").exits(1).stdout.contains("The loop is over: 0 of 2"));
    assert_eq!(next(&project, "--retry")["attempt"], 1);
}

#[test]
fn a_changed_bar_skip_or_source_is_said_and_is_no_progress() {
    let project = Project::fixture("two-functions");
    submit(&project, "sign", OPEN).exits(1);
    let status = |flags: &str| project.run(&format!("status {flags}")).exits(1).stdout;
    let lowered = status("--min-coverage 10 --min-mutation-score 10");
    for words in ["the bar changed", "sign passes only the lower bar", "0 of 2 functions pass"] {
        assert!(lowered.contains(words), "no `{words}` in:\n{lowered}");
    }
    assert!(!status("").contains("changed"));

    project.edit("src/lib.rs", "Door::Shut => \"closed\",", "_ => unreachable!(),");
    project.write(".cargo/agent-tests.toml", "[[skip]]\nfunction = 'double'\nreason = 'dull'");
    let over = project.run("next --format json").exits(1).json();
    assert_eq!(over["changes"], json!(["the source changed in src/lib.rs", "the skips changed"]));
    let uncounted = json!([
        {"id": "sample::double", "why": "is now skipped"},
        {"id": "sample::sign", "why": "was edited"},
    ]);
    assert_eq!((&over["uncounted"], &over["totals"]["pass"]), (&uncounted, &json!(0)));
}

#[test]
fn a_claim_is_stood_by_or_withdrawn_in_the_next_submit() {
    let project = Project::fixture("two-functions");
    project.edit("src/lib.rs", "n * 2", "n * n");
    let first = submit(&project, "double", &format!("assert_eq!(double(2), 4);\n{DOUBLE}")).json();
    assert_eq!(first["claims"][0]["statements"], json!([DOUBLE]));
    assert!(next(&project, "double")["brief"].as_str().unwrap().contains("The code gave: 9"));
    let second = submit(&project, "double", DOUBLE).json();
    assert_eq!(second["findings"][0]["kind"], "suspected_bug");

    let wrong = r#"assert_eq!(sign(Door::Open), "hello");"#;
    let first = submit(&project, "sign", &format!("{OPEN}\n{SHUT}\n{wrong}")).json();
    assert_eq!((&first["status"], &first["attempts_left"]), (&json!("pass"), &json!(2)));
    assert_eq!(submit(&project, "sign", OPEN).json()["attempts_left"], 0);
    let status = project.run("status").stdout;
    assert!(
        !status.contains("sample::sign:") && status.contains("sample::sign, contradicted claim")
    );
    assert!(project.cargo_test().exits(0).stdout.contains("2 passed; 0 failed; 1 ignored"));
}

#[test]
fn the_mcp_server_ends_with_its_stdin_and_prints_nothing_of_its_own() {
    let ran = Ran::of(Project::fixture("two-functions").tool("mcp").stdin(Stdio::null()));
    assert_eq!(ran.says("no MCP client").stdout, "");
}

#[cfg(unix)]
#[test]
fn a_command_is_given_the_prompt_in_an_empty_folder() {
    let project = Project::fixture("two-functions");
    let script = project.outside().join("author.sh");
    let asked = "[ -z \"$(ls -A)\" ] && grep 'Function: sample::double' >/dev/null";
    fs_err::write(&script, format!("{asked} && echo '{}'", test(DOUBLE))).unwrap();
    let flags = "--only double --no-fallback --format json --model command";
    let ran = project.run(&format!("{flags} --command \"sh '{}'\"", script.display())).exits(0);
    assert_eq!(ran.function("double")["attempts"][0]["author"], "command");
    assert!(project.read("src/lib.rs").contains(DOUBLE));
}

#[test]
fn a_stronger_model_is_asked_only_for_what_the_cheap_one_leaves() {
    let server = Server::start(|request| match (request.body["model"].as_str(), request.name()) {
        (Some("cheap"), "double") => Response::test(DOUBLE),
        (Some("cheap"), _) => Response::test(OPEN),
        _ => Response::test(SHUT),
    });
    let project = Project::fixture("two-functions").served_by(&server);
    let flags = "--model openai:cheap,openai:strong --no-fallback --attempts 1 --format json";
    let ran = project.run(flags).exits(0);
    let authors = |name| -> Vec<Value> {
        let attempts = ran.function(name)["attempts"].as_array().unwrap().clone();
        attempts.iter().map(|attempt| attempt["author"].clone()).collect()
    };
    assert_eq!(authors("double"), ["openai:cheap"]);
    assert_eq!(authors("sign"), ["openai:cheap", "openai:strong"]);
    assert_eq!(ran.json()["usage"]["requests"], 3);
}
