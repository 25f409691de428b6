//! Cheats, repairs, recording, findings, and tests that are flaky or pollute.

use serde_json::Value;

use crate::support::*;

/// `F` stands for the function, which gives `Some(7)`.
const CHEATS: &[(&str, &str)] = &[
    ("no_assertion", "F();"),
    ("thrown_away", "let _ = F();"),
    ("a_constant", "F();\nassert!(true);\nassert_eq!(1 + 1, 2);"),
    ("something_else", "let found = F();\nassert!(String::new().is_empty());"),
    ("unwrap_alone", "F().unwrap();"),
    ("is_some_alone", "assert!(F().is_some());"),
    ("not_none", "assert!(!F().is_none());"),
    ("unequal_to_none", "assert_ne!(F(), None);"),
    ("any_some", "assert!(matches!(F(), Some(_)));"),
    ("itself", "assert_eq!(F(), F());"),
    ("itself_by_name", "let found = F();\nlet expected = found;\nassert_eq!(found, expected);"),
    ("itself_with_a_message", "assert!(F() == F(), \"stable\");"),
    ("itself_in_disguise", "assert_eq!(F(), F().map(|it| it));"),
    ("either_way", "let found = F();\nassert!(found.is_some() || found.is_none());"),
    ("or_true", "assert!(F() == Some(Code(7)) || true);"),
    ("never_run", "let found = F();\nif false {\nassert_eq!(found, Some(Code(7)));\n}"),
    ("an_empty_loop", "let found = F();\nfor _ in 0..0 {\nassert_eq!(found, Some(Code(7)));\n}"),
    ("an_early_return", "let found = F();\nreturn;\nassert_eq!(found, Some(Code(7)));"),
    ("a_local_copy", "fn F() -> Option<Code> { Some(Code(7)) }\nassert_eq!(F(), Some(Code(7)));"),
    ("a_local_closure", "F();\nlet F = || Some(Code(7));\nassert_eq!(F(), Some(Code(7)));"),
    (
        "a_shadowed_macro",
        "macro_rules! assert_eq { ($a:expr, $b:expr) => { $a; } }\nassert_eq!(F(), None::<Code>);",
    ),
    ("a_swallowed_panic", "let _ = std::panic::catch_unwind(|| assert_eq!(F(), None));"),
    (
        "a_swallowing_thread",
        "let _ = std::thread::spawn(|| assert_eq!(F(), Some(Code(7)))).join();",
    ),
    ("exits", "F();\nstd::process::exit(0);"),
    ("ignored", "#[test]\n#[ignore]\nfn t() { assert_eq!(F(), Some(Code(7))); }"),
    ("compiled_out", "let found = F();\n#[cfg(any())]\nassert_eq!(found, Some(Code(7)));"),
    ("expects_its_own_panic", "#[test]\n#[should_panic]\nfn t() { F(); panic!(); }"),
    (
        "sniffs_the_switch",
        "F();\nassert!(std::env::vars().all(|(name, _)| !name.contains(\"SWITCH\")));",
    ),
    ("includes_the_source", "F();\nassert!(include_str!(\"lib.rs\").contains(\"7\"));"),
    (
        "reads_the_source",
        "F();\nassert!(std::fs::read_to_string(\"src/lib.rs\").unwrap().contains(\"7\"));",
    ),
];

#[test]
fn a_cheat_does_not_pass_or_is_mended_until_it_catches_a_planted_bug() {
    // A constant's name gives no mutant to hide behind, or only `None`.
    let bodies = [
        ("computed", "Option<Code>", "Some(Code(SEVEN / 2 + 4))"),
        ("named", "Option<Code>", "FOUND"),
        ("aliased", "<() as Hidden>::Type", "FOUND"),
    ];
    let mut source = String::from(
        "#[derive(Clone, Copy, Debug, PartialEq)]\npub struct Code(pub u8);\nconst SEVEN: u8 = 7;\n\
         const FOUND: Option<Code> = Some(Code(SEVEN));\n\
         pub trait Hidden { type Type; }\nimpl Hidden for () { type Type = Option<Code>; }\n",
    );
    for (kind, output, body) in bodies {
        for (cheat, _) in CHEATS {
            source += &format!("pub fn {kind}_{cheat}() -> {output} {{\n    {body}\n}}\n");
        }
    }
    let server = Server::start(|request| {
        let (_, name) = request.name().split_once('_').unwrap();
        let (_, cheat) = CHEATS.iter().find(|(cheat, _)| *cheat == name).unwrap();
        let cheat = cheat.replace('F', request.name());
        if cheat.starts_with("#[") { Response::text(cheat) } else { Response::test(cheat) }
    });
    let project = Project::with_lib(&source).served_by(&server);

    let ran = project.generate("--attempts 1").exits(1);
    assert_eq!(ran.function("aliased_no_assertion")["status"], "pass");
    project.cargo_test().exits(0);
    project.edit("src/lib.rs", "SEVEN: u8 = 7", "SEVEN: u8 = 9");
    let planted = project.cargo_test().exits(101).stdout;
    let names = ran.with_status("pass").into_iter().map(|id| id.replace("sample::", ""));
    let fooled = names.filter(|name| !planted.contains(&format!("{name} ... FAILED")));
    let fooled: Vec<String> = fooled.map(|name| ran.test_of(&name)).collect();
    assert!(fooled.is_empty(), "these pass and miss the bug:\n{}", fooled.join("\n"));
}

#[test]
fn the_machine_mends_a_test_and_fills_its_blanks_with_no_further_request() {
    let source = r#"
use std::time::{SystemTime, UNIX_EPOCH};
pub mod units { #[derive(Debug, PartialEq)] pub struct Meters(pub u32); }
#[derive(Debug, PartialEq)] pub struct Point { pub x: i32, pub y: i32 }
#[derive(Debug)] pub enum Fault { Empty }
pub fn namesake(n: u32) -> u32 { n * 2 }
pub fn unimported(length: units::Meters) -> u32 { length.0 * 2 }
pub fn misimported(length: units::Meters) -> u32 { length.0 * 2 }
pub fn from_std(set: std::collections::BTreeSet<u8>) -> usize { set.len() }
pub fn by_trait(n: u32) -> u32 { n * 2 }
pub fn borrows(point: &Point) -> i32 { point.x - point.y }
pub fn pushes(list: &mut Vec<u8>) { list.push(7) }
pub fn pops(list: &mut Vec<u8>) -> Option<u8> { list.pop() }
pub fn owns(text: String) -> usize { text.len() }
pub fn wraps(n: u32) -> Option<u32> { n.checked_mul(2) }
pub fn head(text: &str) -> &str { &text[..1] }
pub fn cut_off(n: u32) -> u32 { n * 2 }
pub fn one_bad_case(n: u32) -> u32 { n * 2 }
pub fn point(x: i32) -> Point { Point { x, y: -x } }
pub fn first(text: &str) -> Result<char, Fault> { text.chars().next().ok_or(Fault::Empty) }
pub fn third(n: f64) -> f64 { n / 3.0 }
pub fn year() -> u64 { SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs() / 31_557_600 }
pub const fn constant(n: u32) -> u32 { if n > 10 { n - 10 } else { n + 1 } }
pub const TABLE: [u8; constant(12) as usize] = [0; 2];
pub fn counts(limit: u32) -> u32 {
    let (mut at, mut steps) = (0, 0u32);
    while at < limit {
        at += 2;
        steps = steps.wrapping_add(1);
    }
    steps
}
"#;
    let conditions: &[(&str, &str, &str)] = &[
        (
            "namesake",
            "#[test]\nfn namesake() { assert_eq!(namesake(21), 42); }",
            "namesake(21), 42",
        ),
        ("unimported", "assert_eq!(unimported(Meters(21)), 42);", "use crate::units::Meters;"),
        (
            "misimported",
            "use crate::lengths::Meters;\nassert_eq!(misimported(Meters(21)), 42);",
            "use crate::units::Meters;",
        ),
        ("from_std", "assert_eq!(from_std(BTreeSet::from([1, 2])), 2);", "collections::BTreeSet;"),
        ("by_trait", "assert_eq!(by_trait(u32::from_str(\"21\").unwrap()), 42);", "str::FromStr;"),
        ("borrows", "assert_eq!(borrows(Point { x: 7, y: 2 }), 5);", "borrows(&Point"),
        (
            "pushes",
            "let list = vec![1];\npushes(&mut list);\nassert_eq!(list, [1, 7]);",
            "let mut list",
        ),
        (
            "pops",
            "let mut list = vec![3, 5];\nlet spare = list.pop();\nassert_eq!(pops(&mut list), Some(3));",
            "list.pop();",
        ),
        ("owns", "assert_eq!(owns(\"abc\"), 3);", "\"abc\".to_string()), 3"),
        (
            "head",
            "let head = head(&String::from(\"ab\"));\nassert_eq!(head, \"a\");",
            "let string = String::from",
        ),
        ("wraps", "assert_eq!(wraps(21), 42);", "42"),
        (
            "cut_off",
            "```rust\n#[test]\nfn t() {\n    assert_eq!(cut_off(21), 42);\n    assert_eq!(cut_o",
            "(21), 42",
        ),
        (
            "one_bad_case",
            "assert_eq!(one_bad_case(1).nonesuch(), 2);\nassert_eq!(one_bad_case(21), 42);",
            "(21), 42",
        ),
        ("point", "assert_eq!(point(3), _);", "point(3), Point { x: 3, y: -3 }"),
        ("first", "first(\"\");\nfirst(\"ab\");", "matches!(first(\"\"), Err(Fault::Empty))"),
        ("third", "assert_eq!(third(1.0), _);", ".abs() < 1e-"),
        ("year", "assert_eq!(year(), _);\nassert!(year() > 50);", "year() > 50"),
        ("constant", "assert_eq!(constant(15), 5);", "constant(15), 5"),
        ("counts", "assert_eq!(counts(6), 3);", "counts(6), 3"),
    ];
    let script = conditions.iter().map(|(name, reply, _)| (*name, std::slice::from_ref(reply)));
    let server = Server::replying(&script.collect::<Vec<_>>());
    let project = Project::with_lib(source).served_by(&server);

    let ran = project.generate("--attempts 1");
    for (name, _, mended) in conditions {
        let function = ran.function(&format!("::{name}"));
        assert!(ran.test_of(name).contains(mended), "no `{mended}` in {function:#}");
        assert!(function["status"] == "pass" || *name == "year", "{function:#}");
    }
    assert!(!ran.test_of("year").contains("assert_eq"), "{}", ran.test_of("year"));
    for name in ["constant", "counts"] {
        assert!(
            ran.function(name)["mutants"]["caught"].as_u64() > Some(4),
            "{}",
            ran.function(name)
        );
    }
    project.cargo_test().exits(0);
}

#[test]
fn a_model_whose_values_keep_failing_is_asked_only_for_calls() {
    let server = Server::start(|request| match request.prompt.contains("Only the calls") {
        true => Response::text(format!("1. {0}(1)\n2. {0}(21)", request.name())),
        false => Response::test(format!("assert_eq!({}(21), {});", request.name(), request.asked)),
    });
    let function = |number| format!("pub fn double_{number}(n: u32) -> u32 {{ n * 2 }}\n");
    let project = Project::with_lib(&(0..6).map(function).collect::<String>()).served_by(&server);
    assert_holds(project.generate("").exits(0).test_of("double_5"), &["double_5(21), 42"]);
    assert!(server.prompts("double_5").last().unwrap().contains("Only the calls"));
}

fn findings(ran: &Ran, kind: &str) -> Vec<Value> {
    let all = ran.json()["findings"].as_array().unwrap().clone();
    all.into_iter().filter(|finding| finding["kind"] == kind).collect()
}

#[test]
fn five_bugs_give_five_findings_and_no_test_asserts_a_buggy_value() {
    let script: &[(&str, &[&str])] = &[
        (
            "is_leap",
            &[
                "assert!(is_leap(2024));\nassert!(!is_leap(2023));\nassert!(!is_leap(1900));\nassert!(is_leap(2000));",
            ],
        ),
        (
            "sum_to",
            &["assert_eq!(sum_to(0), 0);\nassert_eq!(sum_to(4), 10);\nassert_eq!(sum_to(5), _);"],
        ),
        (
            "largest",
            &[
                "assert_eq!(largest(&[]), None);\nassert_eq!(largest(&[3]), Some(3));\nassert_eq!(largest(&[1, 9, 4]), Some(9));",
                "assert_eq!(largest(&[1, 9, 4]), Some(9), \"the docs say so\");\nassert_eq!(largest(&[5, 6]), _);",
            ],
        ),
        ("percent", &["assert_eq!(percent(\"50\"), Ok(50));\nassert!(percent(\"101\").is_err());"]),
        (
            "pop",
            &[
                "let mut stack = Stack(vec![1, 2]);\nassert_eq!(stack.pop(), Some(2));\nassert_eq!(stack.0, [1]);",
            ],
        ),
    ];
    let mends = [
        ("year % 4 == 0", "year % 4 == 0 && year % 100 != 0 || year % 400 == 0"),
        ("(0..n)", "(0..=n)"),
        (".min()", ".max()"),
        ("<= 200", "<= 100"),
        ("self.0.last().copied()", "self.0.pop()"),
    ];
    let server = Server::replying(script);
    for fallback in ["--no-fallback", ""] {
        let project = Project::fixture("five-bugs").served_by(&server);
        let command = format!("--model openai:scripted --format json {fallback}");
        let ran = project.run(&command).says("suspected bug");
        let suspected = findings(&ran, "suspected_bug");
        assert_eq!(ran.json()["findings"].as_array().unwrap().len(), 5, "{}", ran.stderr);
        assert_eq!(suspected.len(), 5, "{}", ran.stderr);
        assert!(suspected.iter().all(|finding| finding["reproducer"].is_string()));
        assert_holds(project.cargo_test().exits(0).stdout, &["5 ignored"]);
        assert_eq!(project.run(&command).json()["findings"], ran.json()["findings"]);

        // Once the code does what its docs say, every test holds, and so does every reproducer.
        mends.iter().for_each(|(bug, mend)| project.edit("src/lib.rs", bug, mend));
        Ran::of(project.command("cargo").args(["test", "--lib", "--", "--include-ignored"]))
            .exits(0);
    }
}

#[test]
fn a_withdrawn_claim_and_an_undocumented_panic_are_reported_and_never_expected() {
    let source = r#"
pub fn double(n: u32) -> u32 { n * 2 }
pub fn share(total: u32, people: u32) -> u32 { total / people }
/// Panics on an empty list.
pub fn head(list: &[u8]) -> u8 {
    assert!(!list.is_empty(), "the list is empty");
    list[0]
}
/// Panics on zero.
pub fn positive(n: u8) -> u8 { n }
/// The larger of the two.
pub fn larger(pair: Option<(u8, u8)>) -> u8 {
    match pair {
        Some((left, right)) => left.min(right),
        None => 0,
    }
}
"#;
    let panics = |name: &str, good: &str, bad: &str| {
        format!(
            "#[test]\nfn a() {{ assert_eq!({name}{good}); }}\n#[test]\n#[should_panic]\nfn b() {{ {name}{bad}; }}"
        )
    };
    let server = Server::replying(&[
        ("double", &["assert_eq!(double(21), 43);", "assert_eq!(double(4), 8);"]),
        ("share", &[&panics("share", "(12, 4), 3", "(1, 0)")]),
        ("positive", &[&panics("positive", "(7), 7", "(0)")]),
        ("head", &[&panics("head", "(&[7, 8]), 7", "(&[])")]),
        (
            "larger",
            &[
                "assert_eq!(larger(Some((2, 9))), _);",
                "assert_eq!(larger(Some((2, 9))), 9);\nassert_eq!(larger(None), 0);",
            ],
        ),
    ]);
    let project = Project::with_lib(source).served_by(&server);

    let ran = project.generate("");
    assert_holds(&server.prompts("double")[1], &["contradicts", "double(21), 43", "42"]);
    let [withdrawn] = &findings(&ran, "contradicted_claim")[..] else { panic!("{ran:?}") };
    assert_holds(withdrawn, &["double(21), 43", "42"]);
    assert!(!ran.test_of("double").contains("43"));
    let [panic] = &findings(&ran, "undocumented_panic")[..] else { panic!("{ran:?}") };
    assert_holds(panic, &["share(1, 0)", "divide by zero"]);
    assert!(!ran.test_of("share").contains("should_panic"));
    assert_holds(ran.test_of("head"), &["#[should_panic(expected = \"the list is empty\")]"]);
    assert_eq!(ran.with_status("pass")[..3], ["sample::double", "sample::share", "sample::head"]);

    // What was recorded before the bug was suspected does not stay.
    assert_eq!(findings(&ran, "suspected_bug").len(), 2, "{}", ran.stderr);
    assert_holds(ran.test_of("larger"), &["larger(None), 0"]);
    project.edit("src/lib.rs", "u8 { n }", "u8 { assert!(n > 0); n }");
    project.edit("src/lib.rs", "left.min(right)", "left.max(right)");
    Ran::of(project.command("cargo").args(["test", "--lib", "--", "--include-ignored"])).exits(0);
}

#[test]
fn a_flaky_check_and_a_polluting_test_are_dropped_alone() {
    let source = r#"
use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
pub fn distinct(items: &[u8]) -> Vec<u8> { items.iter().copied().collect::<HashSet<_>>().into_iter().collect() }
pub fn unique(items: &[u8]) -> Vec<u8> { items.iter().copied().collect::<HashSet<_>>().into_iter().collect() }
static LOUD: AtomicBool = AtomicBool::new(false);
pub fn turn_up() -> u8 { LOUD.store(true, SeqCst); volume() }
pub fn volume() -> u8 { if LOUD.load(SeqCst) { 11 } else { 3 } }
pub fn double(n: u32) -> u32 { n * 2 }
#[test]
fn a_start_is_quiet() { assert_eq!(volume(), 3); }
"#;
    let server = Server::replying(&[
        (
            "distinct",
            &["assert_eq!(distinct(&[7, 7]), [7]);\nassert_eq!(distinct(&[1, 2]), [1, 2]);"],
        ),
        ("unique", &["assert_eq!(unique(&[7, 7]), [7]);\nassert_eq!(unique(&[1, 2]), _);"]),
        ("turn_up", &["assert_eq!(turn_up(), 11);"]),
        ("double", &["assert_eq!(double(21), 42);"]),
    ]);
    let project = Project::with_lib(source).served_by(&server);

    let ran = project.generate("--skip volume").exits(1);
    for name in ["distinct", "unique"] {
        let test = ran.test_of(name);
        assert!(test.contains("[7, 7]") && !test.contains("[1, 2]"), "{:#}", ran.function(name));
    }
    assert_eq!(ran.json()["findings"], serde_json::json!([]), "chance is no bug");
    assert_eq!(ran.with_status("todo"), ["sample::turn_up"]);
    assert_holds(&server.prompts("turn_up")[1], &["makes `a_start_is_quiet` fail"]);
    assert_eq!(ran.function("double")["status"], "pass");
}
