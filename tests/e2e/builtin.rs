//! The author that needs no model, and the search that finishes any author's test.

use crate::support::{Project, Response, Server};

#[test]
fn a_dry_run_passes_every_function_of_the_demo_crate_and_changes_nothing() {
    let project = Project::fixture("ledger");
    let before = project.snapshot();
    let report = project.run("--dry-run --format json").exits(0).json();
    let functions = report["functions"].as_array().unwrap();
    assert!(functions.len() >= 40, "{report:#}");
    assert!(functions.iter().all(|function| function["status"] == "pass"), "{report:#}");
    assert_eq!(project.snapshot(), before);
}

#[test]
fn two_runs_write_the_same_bytes() {
    let written = || {
        let project = Project::fixture("ledger");
        project.run("--file src/amount.rs --file src/date.rs").exits(0);
        project.snapshot()
    };
    let first = written();
    assert!(first.values().any(|text| text.contains("fn test_parse_cents()")));
    assert_eq!(first, written());
}

#[test]
fn what_depends_on_the_clock_the_folder_the_process_or_hash_order_is_not_recorded() {
    let project = Project::with_lib(
        r#"
use std::collections::HashSet;
use std::time::{SystemTime, UNIX_EPOCH};

pub fn days_since(day: u64) -> u64 {
    today().saturating_sub(day)
}

fn today() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs() / 86_400
}

pub fn folder_name() -> String {
    std::env::current_dir().unwrap().file_name().unwrap().to_string_lossy().into_owned()
}

pub fn manifest_size() -> usize {
    std::fs::read("Cargo.toml").unwrap().len()
}

pub fn lock_name(prefix: &str) -> String {
    format!("{prefix}-{}", std::process::id())
}

pub fn both_ends() -> Vec<&'static str> {
    HashSet::from(["head", "tail"]).into_iter().collect()
}

pub fn double(number: u8) -> u16 {
    u16::from(number) * 2
}
"#,
    );
    let ran = project.run("--format json").exits(1);
    assert_eq!(ran.function("double")["status"], "pass");
    let source = project.read("src/lib.rs");
    let (_, tests) = source.split_once("mod agent_tests").unwrap();
    for unsteady in ["days_since", "today", "folder_name", "manifest_size", "lock_name", "head"] {
        assert!(!tests.contains(unsteady), "{tests}");
    }
    project.cargo_test().exits(0);
}

#[test]
fn a_documented_panic_gets_a_companion_and_an_undocumented_one_is_a_finding() {
    let project = Project::with_lib(
        r#"
/// Panics if there is nobody to share with.
pub fn share(total: u32, people: u32) -> u32 {
    assert!(people > 0, "nobody to share with");
    total / people
}

pub fn mean(total: u32, count: u32) -> u32 {
    if count > 1000 { 0 } else { total / count }
}
"#,
    );
    let report = project.run("--format json").exits(0).json();
    let source = project.read("src/lib.rs");
    assert!(source.contains(r#"#[should_panic(expected = "nobody to share with")]"#), "{source}");
    assert_eq!(source.matches("should_panic").count(), 1, "{source}");
    let [finding] = &report["findings"].as_array().unwrap()[..] else { panic!("{report:#}") };
    assert_eq!(finding["kind"], "undocumented_panic");
    assert_eq!(finding["function"], "sample::mean");
    project.cargo_test().exits(0);
}

#[test]
fn search_completes_a_weak_test_with_no_second_request() {
    let server = Server::start(|_| Response::test(r#"assert_eq!(seconds("5s"), Some(5));"#));
    let project = Project::with_lib(
        r#"
pub fn seconds(text: &str) -> Option<u64> {
    let (number, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit())?);
    let scale = match unit {
        "s" => 1,
        "min" => 60,
        "hours" => 3600,
        _ => return None,
    };
    number.parse::<u64>().ok()?.checked_mul(scale)
}
"#,
    )
    .served_by(&server);
    let ran = project.run("--model openai:scripted --no-fallback --format json").exits(0);
    assert_eq!(ran.json()["usage"]["requests"], 1);
    let source = project.read("src/lib.rs");
    assert!(source.contains(r#"assert_eq!(seconds("5s"), Some(5));"#), "{source}");
    assert!(source.contains(r#"hours"), Some("#), "{source}");
}
