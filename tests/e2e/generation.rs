//! The main job with a scripted model: replies, retries, memory, caps and what is written.

use std::time::Duration;

use crate::support::*;

/// Each of these functions doubles its argument.
fn doublers(names: impl IntoIterator<Item = impl std::fmt::Display>) -> String {
    names
        .into_iter()
        .map(|name| format!("pub fn {name}(n: u32) -> u32 {{\n    n * 2\n}}\n"))
        .collect()
}

fn numbered(count: usize) -> String {
    doublers((0..count).map(|number| format!("double_{number}")))
}

fn doubles(request: &Request) -> Response {
    Response::test(format!("assert_eq!({}(21), 42);", request.name()))
}

#[test]
fn every_shape_of_reply_is_understood_the_first_time() {
    let shapes = [
        ("fenced", "```rust\nTEST\n```"),
        ("untagged_fence", "```\nTEST\n```"),
        ("tildes", "~~~rust\nTEST\n~~~"),
        ("bare", "TEST"),
        ("prose", "Sure! Here's a test (it's short):\n\nTEST\n\nLet me know if that's enough."),
        (
            "thinking",
            "<think>```rust\n#[test]\nfn no() { assert!(false); }\n```</think>\n```rust\nTEST\n```",
        ),
        ("module", "```rust\n#[cfg(test)]\nmod tests {\nuse super::*;\nTEST\n}\n```"),
        (
            "fences",
            "The code:\n```rust\nfn NAME(n: u32) -> u32 { n * 2 }\n```\n```rust\nTEST\n```\n```sh\ncargo test\n```",
        ),
        (
            "two_tests",
            "```rust\n#[test]\nfn zero() { assert_eq!(NAME(0), 0); }\n```\n```rust\nTEST\n```",
        ),
        ("one_line", "```rust #[test] fn t() { CHECK } ```"),
        ("closed_on_the_last_line", "```rust\nTEST```\nThat's it."),
        ("windows", "\u{feff}```rust\r\n#[test]\r\nfn t() {\r\n\tCHECK\r\n}\r\n```\r\n"),
        (
            "with_result",
            "```rust\n#[test]\nfn t() -> Result<(), Box<dyn std::error::Error>> {\nlet n: u32 = \"1\".parse()?;\nassert_eq!(NAME(n), 2);\nCHECK\nOk(())\n}\n```",
        ),
        ("as_an_outsider", "```rust\nuse sample::NAME;\nfn main() {\nCHECK\n}\n```"),
        ("statements", "```rust\nCHECK\n```"),
        (
            "with_a_helper",
            "```rust\nfn half() -> u32 { 10 }\n#[test]\nfn t() {\nassert_eq!(NAME(half()), 20);\nCHECK\n}\n```",
        ),
        (
            "with_a_checker",
            "```rust\nfn check(n: u32, twice: u32) { assert_eq!(NAME(n), twice); }\n#[test]\nfn t() {\ncheck(21, 42);\n}\n```",
        ),
        (
            "a_table",
            "```rust\n#[test]\nfn t() {\nfor (n, twice) in [(0, 0), (21, 42)] {\nassert_eq!(NAME(n), twice);\n}\n}\n```",
        ),
        ("in_a_block", "```rust\n#[test]\nfn t() {\n{\nCHECK\n}\n}\n```"),
        ("inner_attribute", "```rust\n#![allow(unused)]\nTEST\n```"),
        (
            "fence_in_a_string",
            "````rust\n#[test]\nfn t() {\nlet text = \"\n```\n\";\nassert_eq!(NAME(text.len() as u32), 10);\nCHECK\n}\n````",
        ),
    ];
    let server = Server::start(move |request| {
        let (name, shape) = shapes.iter().find(|(name, _)| *name == request.name()).unwrap();
        let reply = shape.replace("TEST", "#[test]\nfn t() {\n    CHECK\n}");
        Response::text(reply.replace("CHECK", "assert_eq!(NAME(21), 42);").replace("NAME", name))
    });
    let source = doublers(shapes.map(|(name, _)| name));
    let project = Project::with_lib(&source).served_by(&server);

    let ran = project.generate("--attempts 1").exits(0);
    for (name, _) in shapes {
        assert_holds(ran.test_of(name), &[&format!("assert_eq!({name}("), "21", "42"]);
    }
    assert_eq!(ran.json()["usage"]["requests"], shapes.len());
    assert!(project.read("src/lib.rs").starts_with(&source));
    assert_holds(project.cargo_test().exits(0).stdout, &[&format!("{} passed", shapes.len())]);
}

#[test]
fn a_retry_carries_what_was_wrong_missed_or_asked_for_and_what_was_accepted() {
    let source = r#"
pub fn mistyped(n: u32) -> u32 { n * 2 }
pub fn branches(n: Option<u32>) -> u32 {
    match n {
        Some(n) => n + 1,
        None => 777,
    }
}
pub struct Pair(pub u32, pub u32);
pub const ZEROS: Pair = Pair(0, 0);
pub fn adds(pair: Pair) -> u32 { pair.0 + pair.1 }
pub fn curious(n: u32) -> u32 { n * 2 }
pub fn stubborn(n: u32) -> u32 { n * 2 }
pub fn hangs(stuck: bool) -> u32 {
    if stuck { loop { std::thread::park() } }
    7
}
mod elsewhere { pub struct Unrelated { pub telltale: u8 } }
"#;
    let server = Server::start(|request| match (request.name(), request.asked) {
        ("mistyped", 1) => Response::test("assert_eq!(mistyped(1, 2, 3).nonesuch(), 2);"),
        ("branches", 1) => Response::test("assert_eq!(branches(Some(1)), 2);"),
        ("branches", _) => Response::test("assert_eq!(branches(None), 777);"),
        ("adds", 1) => Response::test("assert_eq!(adds(ZEROS), u32::MIN);"),
        ("adds", _) => Response::test("assert_eq!(adds(Pair(2, 3)), 5);"),
        ("curious", 1) => Response::text("Lookup: Unrelated, ../../secret"),
        ("stubborn", asked) => {
            Response::test(format!("// Try {asked}.\nassert_eq!(stubborn(x), 2);"))
        }
        ("hangs", 1) => Response::test("assert_eq!(hangs(true), 7);"),
        ("hangs", _) => Response::test("assert_eq!(hangs(false), 7);"),
        _ => doubles(request),
    });
    let project = Project::with_lib(source).served_by(&server);

    let ran = project.generate("").exits(1);
    let retry = |name: &str| server.prompts(name)[1].clone();
    assert_holds(retry("mistyped"), &["error[E0061]", "mistyped(1, 2, 3)"]);
    assert_holds(retry("branches").split("No test runs these lines").nth(1).unwrap(), &["777"]);
    assert_holds(ran.test_of("branches"), &["branches(Some(1)), 2", "branches(None), 777"]);
    assert_holds(retry("adds"), &["```diff", "pair.0 - pair.1"]);
    assert!(!server.prompts("curious")[0].contains("telltale"));
    assert_holds(retry("curious"), &["pub telltale: u8"]);
    assert_eq!(ran.function("curious")["attempts"].as_array().unwrap().len(), 1);
    assert_holds(retry("hangs"), &["hangs(true)", "hung"]);
    assert_eq!(server.prompts("stubborn").len(), 2);
    assert_holds(&ran.function("stubborn")["reason"], &["repeated"]);
    assert_eq!(ran.with_status("todo"), ["sample::stubborn"]);
}

#[test]
fn accepted_tests_are_examples_in_this_run_and_the_next() {
    let server = Server::start(|request| match (request.name(), request.asked) {
        // Its next turn comes after the first function's test has been through the lab.
        ("second", 1) => {
            Response::test("assert_eq!(second(nonesuch), 2);").after(Duration::from_millis(300))
        }
        _ => doubles(request),
    });
    let project = Project::with_lib(&doublers(["first", "second", "third"])).served_by(&server);

    project.generate("--skip third").exits(0);
    assert_holds(&server.prompts("second")[1], &["Accepted for other", "first(21), 42"]);
    project.generate("").exits(0);
    assert_holds(&server.prompts("third")[0], &["Accepted for other", "(21), 42"]);
    assert_eq!(server.log().len(), 4);
}

#[test]
fn nothing_is_paid_for_twice_even_after_a_dry_run_whose_patch_git_applies() {
    let server = Server::start(|request| match request.name() {
        "hard" => Response::test(format!("assert_eq!(hard(nonesuch), {});", request.asked)),
        _ => doubles(request),
    });
    let lib = format!("pub mod inner;\n{}", doublers(["easy", "hard"]));
    let files =
        [("src/lib.rs", &*lib), ("src/inner.rs", "pub fn unended(n: u32) -> u32 { n * 2 }")];
    let project = Project::with_files(&files).served_by(&server);
    let before = project.snapshot();

    let patch = project.run("--model openai:scripted --no-fallback --dry-run").exits(1).stdout;
    assert_eq!((project.snapshot(), server.log().len()), (before, 5));
    project.generate("").exits(1);
    assert_eq!(project.generate("").exits(1).json()["written"], serde_json::json!([]));
    assert_eq!(server.log().len(), 5);

    let patched = Project::with_files(&files);
    fs_err::write(patched.outside().join("tests.patch"), patch).unwrap();
    Ran::of(patched.command("git").args(["apply", "../tests.patch"])).exits(0);
    assert_eq!(patched.snapshot(), project.snapshot());

    project.generate("--retry").exits(1);
    assert_eq!((server.prompts("hard").len(), server.log().len()), (6, 8));
}

#[test]
fn no_cap_is_overshot_and_what_was_gained_is_written() {
    let server = Server::start(|request| doubles(request).after(Duration::from_millis(30)));
    let project = Project::with_lib(&numbered(60)).served_by(&server);
    let flags = "--concurrency 8 --max-output-tokens 600";

    let ran =
        project.generate(&format!("{flags} --max-tokens 12000")).exits(4).says("--max-tokens");
    let (usage, asked) = (&ran.json()["usage"], server.log().len());
    let tokens = usage["input_tokens"].as_u64().unwrap() + usage["output_tokens"].as_u64().unwrap();
    assert!((6000..=12000).contains(&tokens), "{usage}");
    assert!(server.log().iter().any(|served| served.request.in_flight > 1));
    assert_eq!((ran.with_status("pass").len(), &usage["requests"]), (asked, &asked.into()));

    let ran = project.generate(&format!("{flags} --price 10,10 --max-cost 0.1")).exits(4);
    let cost = ran.json()["usage"]["cost"].as_f64().unwrap();
    assert!((0.05..=0.1).contains(&cost), "{cost}");
    assert_eq!(ran.says("--max-cost").with_status("pass").len(), server.log().len());

    let silent = Server::start(|_| Response::stall());
    project.served_by(&silent).generate("--max-time 1s").exits(4).says("--max-time");
}

#[test]
fn a_crate_that_does_not_build_costs_nothing() {
    let server = Server::start(doubles);
    let project = Project::with_lib("pub fn broken() -> u32 { \"text\" }\n").served_by(&server);
    project.generate("").exits(3).says("mismatched types").says("src/lib.rs:1");
    project.write("src/lib.rs", "#![deny(warnings)]\npub fn untidy(n: u32) -> u32 { 2 }\n");
    project.generate("").exits(3).says("unused variable");
    assert!(server.log().is_empty());
}

#[test]
fn handwritten_tests_spare_a_request_unless_they_are_red_or_all_are_wanted() {
    let tests = "#[test]\nfn green() { assert_eq!(tested(21), 42); }\n\
        #[test]\nfn red() { assert_eq!(wrongly_tested(21), 43); }\n";
    let server = Server::start(doubles);
    let source = doublers(["tested", "wrongly_tested"]) + tests;
    let project = Project::with_lib(&source).served_by(&server);

    let ran = project.generate("").exits(0).says("`red`");
    assert_eq!(ran.json()["red_tests"][0]["name"], "red");
    assert_eq!((server.log().len(), ran.test_of("tested")), (1, String::new()));
    assert_holds(ran.test_of("wrongly_tested"), &["42"]);

    assert_holds(project.generate("--all").exits(0).test_of("tested"), &["tested(21), 42"]);
    assert_eq!(server.log().len(), 2);
}

#[test]
fn a_model_that_only_says_all_done_passes_nothing() {
    let server = Server::start(|_| Response::text("All done! Every function is now fully tested."));
    let project = Project::with_lib(&numbered(527)).served_by(&server);
    let before = project.snapshot();
    assert_eq!(project.generate("").exits(1).with_status("todo").len(), 527);
    assert_eq!((server.log().len(), project.snapshot()), (3 * 527, before));
}

#[test]
fn all_of_527_functions_pass_though_a_third_are_wrong_at_first() {
    let server = Server::start(|request| {
        let (name, number) = (request.name(), request.name()[5..].parse::<u32>().unwrap());
        let right = format!("assert_eq!({name}(3), {});\nassert_eq!({name}(10), 1);", number + 6);
        match (request.asked, number % 9) {
            (1, 0) => Response::test(format!("assert_eq!({name}(\"three\"), 6);")),
            (1, 3) => Response::test(format!("assert_eq!({name}(3), 9999);")),
            (1, 6) => Response::text("That one is fine as it is."),
            _ => Response::test(right),
        }
    });
    let function = |number: usize| {
        format!(
            "pub fn step_{number}(n: u32) -> u32 {{\n    if n >= 10 {{\n        return 1;\n    }}\n    n * 2 + {number}\n}}\n"
        )
    };
    let project = Project::with_lib(&(0..527).map(function).collect::<String>()).served_by(&server);

    assert_eq!(project.generate("").exits(0).with_status("pass").len(), 527);
    assert_eq!(server.log().len(), 527 + 176);
    assert_holds(project.cargo_test().exits(0).stdout, &["527 passed"]);
}

#[test]
fn what_is_written_adds_no_warning_and_builds_without_default_features() {
    let manifest = "[package]\nname = \"sample\"\nversion = \"0.1.0\"\nedition = \"2021\"\n\n\
        [features]\ndefault = [\"extra\"]\nextra = []\n\n[workspace]\n";
    let source = r#"#![deny(warnings)]
pub fn is_even(n: u32) -> bool { n & 1 == 0 }
pub fn total(numbers: &[u32]) -> u32 { numbers.iter().sum() }
pub fn untidy(n: u32) -> u32 { n * 2 }
#[deprecated]
pub fn old(n: u32) -> u32 { n * 2 }
#[cfg(feature = "extra")]
pub fn gated(n: u32) -> u32 { n * 2 }
#[cfg(feature = "extra")]
pub const EXTRA: u32 = 21;
pub fn borrows(n: u32) -> u32 { n * 2 }
pub mod lone { pub fn by_path(n: u32) -> u32 { n * 2 } }
"#;
    let untidy = "use std::collections::HashMap;\nuse std::io::Read;\nfn spare() {}\nlet unused = 1;\n\
        let mut Input = (21);\nassert_eq!(untidy(Input.clone()), 42 as u32);;";
    let server = Server::replying(&[
        ("is_even", &["assert_eq!(is_even(2), true);\nassert!(is_even(3) == false);"]),
        ("total", &["let numbers = vec![1, 2];\nassert_eq!(total(&numbers), 3);"]),
        ("untidy", &[untidy]),
        ("old", &["assert_eq!(old(21), 42);"]),
        ("gated", &["assert_eq!(gated(21), 42);"]),
        ("borrows", &["assert_eq!(borrows(EXTRA), 42);"]),
        ("by_path", &["assert_eq!(crate::lone::by_path(21), 42);"]),
    ]);
    let files = [("Cargo.toml", manifest), ("src/lib.rs", source)];
    let project = Project::with_files(&files).served_by(&server);

    project.generate("--attempts 1").exits(0);
    let cargo = |line: &str| Ran::of(project.command("cargo").args(line.split(' ')));
    cargo("test --lib").exits(0);
    cargo("test --lib --no-default-features").exits(0);
    if cargo("clippy --version").code == Some(0) {
        cargo("clippy --all-targets").exits(0);
    }
}
