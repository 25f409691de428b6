//! Living with generated tests: one crate from its first gate to `clean`, and the settling of findings.

use cargo_agent_tests::patch::{Role, TestItem, Values};
use serde_json::{Value, json};

use crate::selection::git;
use crate::support::{Project, Ran, Response, Server};

const CART: &str = "src/cart.rs";
const PRICE: &str = "src/price.rs";
const BESIDE: &str = "src/price_agent_tests.rs";
const CONFIG: &str = ".cargo/agent-tests.toml";

#[test]
fn a_crate_lives_with_its_generated_tests_from_the_first_gate_to_clean() {
    let project = Project::fixture("changing-shop");
    project.write(CART, format!("\u{feff}{}", project.read(CART).trim_end().replace('\n', "\r\n")));
    project.write(".gitignore", "target\nCargo.lock\n");
    git(&project, "init -b main");
    adopt_the_gate(&project);
    let original = project.snapshot();
    generate_in_shards(&project);
    generate_on_two_branches(&project);
    report_in_every_format(&project);
    let mut edits = refactor(&project);
    edits.extend(change_behaviour(&project));

    project.run("clean").exits(0);
    edits.iter().rev().for_each(|(path, old, new)| project.edit(path, new, old));
    assert_eq!(project.snapshot(), original);
}

fn adopt_the_gate(project: &Project) {
    project.write(CONFIG, "[[waive]]\nfunction = 'shop::cart::label'\nreason = 'only for logs'\n");
    project.run("check --write-baseline").exits(0).says("excusing 8 functions");
    commit(project);
}

/// One file gets its tests inline and the other beside it. Two functions are left for later.
fn generate_in_shards(project: &Project) {
    let config = project.read(CONFIG);
    let patch = |shard: u8| {
        let listed = project.run(&format!("list --shard {shard}/3")).exits(0).stdout;
        let beside = if listed.contains("postage") { "placement = 'beside'\n" } else { "" };
        project.write(CONFIG, format!("{beside}{config}"));
        project.run(&format!("--dry-run --shard {shard}/3 --skip 'double|tip'")).exits(0).stdout
    };
    project.write("../shards.patch", [1, 2, 3].map(patch).concat());
    project.write(CONFIG, config);
    git(project, "apply ../shards.patch");
    assert!(project.read(CART).contains("mod agent_tests {\r\n"));
    assert!(project.read(BESIDE).contains("fn test_postage()"));
    commit(project);
}

fn generate_on_two_branches(project: &Project) {
    for function in ["double", "tip"] {
        git(project, &format!("checkout -b {function} main"));
        project.run(&format!("--only {function}")).exits(0).says("Wrote 1 test");
        commit(project);
    }
    git(project, "merge double --no-edit");
}

fn report_in_every_format(project: &Project) {
    let formats = ["html", "json", "lcov", "cobertura", "junit"];
    let files = formats.map(|format| format!("--{format} ../{format}")).join(" ");
    project.run(&format!("check --no-baseline --github {files}")).exits(0).says("8 of 8");
    for format in formats {
        assert!(project.read(format!("../{format}")).contains("price.rs"), "{format}");
    }
}

type Edits = Vec<(&'static str, &'static str, &'static str)>;

/// A function and a type are renamed, one function moves, one grows, and two get new signatures.
fn refactor(project: &Project) -> Edits {
    const MOVED: &str = "pub fn double(cents: u8) -> u32 {\n    u32::from(cents) * 2\n}\n";
    let edits = vec![
        (CART, "fn is_small", "fn fits_in_a_bag"),
        (CART, "struct Cart", "struct Basket"),
        (CART, "impl Cart", "impl Basket"),
        (CART, "fn new", "fn worth"),
        (PRICE, MOVED, "// Moved.\n"),
        (
            PRICE,
            "    if cents > 50",
            "    if cents == 201 {\n        return 33;\n    }\n    if cents > 50",
        ),
        ("src/lib.rs", "pub mod cart;\n", "pub mod cart;\n// Here.\n"),
        ("src/lib.rs", "// Here.\n", MOVED),
        (PRICE, "(cents: u8, _member: bool)", "(cents: u8 /* of anyone */)"),
        (
            PRICE,
            "tax(cents: u8) -> u8 {",
            "tax(due: bool, cents: u8) -> u8 {\n    if !due {\n        return 0;\n    }",
        ),
    ];
    let before = expectations(project);
    edits.iter().for_each(|(path, old, new)| project.edit(path, old, new));
    let checked = project.run("check --format json").exits(1);
    let broken = ["worth", "total", "fits_in_a_bag", "double", "tax", "discount"];
    assert_eq!(named(&checked, "failing"), broken);
    assert_eq!(named(&checked, "partial"), ["postage"]);
    assert_eq!(named(&checked, "pass"), ["tip"]);

    // Each new branch needs a case, which a green test and a mended one gain alike.
    project.run("").exits(0);
    let mut after = expectations(project);
    for expected in before {
        after.remove(after.iter().position(|it| *it == expected).expect(&expected));
    }
    assert!(after.contains(&"33);".into()) && project.read(BESIDE).contains("tax(false, "));
    assert!(project.read(CART).contains("fn test_basket_worth()"));
    assert!(project.read("src/lib.rs").contains("fn test_double()"));
    commit(project);
    edits
}

/// Postage goes up, which `total` shows too, and `tip` is deleted.
fn change_behaviour(project: &Project) -> Edits {
    let edits = vec![
        (PRICE, "    7\n", "    9\n"),
        (PRICE, "pub fn tip(cents: u8) -> u8 {\n    cents % 4\n}", "// No tips."),
    ];
    edits.iter().for_each(|(path, old, new)| project.edit(path, old, new));
    let before = project.snapshot();
    let checked =
        project.run("check --since HEAD --format json").exits(1).says("Red test test_tip");
    assert_eq!(checked.json()["functions"].as_array().unwrap().len(), 1);
    assert_eq!(named(&checked, "failing"), ["postage"]);
    project.run("").exits(1).says("Wrote no test");
    let listed = project.run("review --format json").exits(1).says("likely shop::price::postage");
    assert_eq!(project.snapshot(), before);
    let matters = listed.json()["matters"].take();
    let (gone, changed) = matters.as_array().unwrap().split_last().unwrap();
    assert_eq!((&gone["kind"], &gone["function"]), (&json!("gone"), &json!("shop::price::tip")));
    assert!(changed.len() > 1 && changed.iter().all(|it| it["cause"] == "shop::price::postage"));
    for change in matters[0]["changes"].as_array().unwrap() {
        assert_eq!(change["old"].as_str().unwrap().replace(", 7)", ", 9)"), change["new"]);
    }

    project.run("review --accept").exits(0);
    let (old, new) = (&before[std::path::Path::new(BESIDE)], project.read(BESIDE));
    let code =
        |text: &str| Vec::from_iter(text.lines().filter(|it| !it.contains("//")).map(String::from));
    assert!(code(&old.replace(", 7)", ", 9)")).starts_with(&code(&new)), "{old}\n{new}");
    assert!(!new.contains("tip"));
    project.cargo_test().exits(0);
    edits
}

#[test]
fn a_fixed_bug_becomes_a_case_and_a_dismissed_finding_does_not_come_back() {
    let server = Server::start(|request| match request.name() {
        "next" => Response::test("assert_eq!(next(0), 1); assert_eq!(next(9), 10);"),
        _ => Response::test("assert_eq!(half(4), 2); assert_eq!(half(5), 3);"),
    });
    let source = "pub fn next(n: u8) -> u8 {\n    (n + 1) % 10\n}\n\npub fn half(n: u8) -> u8 {\n    n / 2\n}\n";
    let project = Project::with_lib(source).served_by(&server);
    project.write(CONFIG, "min-mutation-score = 0\n");
    let generate = "--model openai:scripted --no-fallback --format json";
    project.run(generate).exits(0).says("2 suspected bugs");

    project.edit("src/lib.rs", "(n + 1) % 10", "n + 1");
    let accepted = project.run("review --accept --format json").exits(1);
    assert_eq!(kinds(&accepted), ["fixed", "finding"]);
    project.run("review --dismiss").exits(0);
    let text = project.read("src/lib.rs");
    assert!(text.contains("assert_eq!(next(9), 10);") && !text.contains("#[ignore"), "{text}");

    project.run("clean").exits(0);
    assert_eq!(project.run(generate).exits(0).json()["findings"], json!([]));
    assert!(!project.read("src/lib.rs").contains("#[ignore"));

    // A new panic is no value to record, so accepting leaves the test red.
    project.edit("src/lib.rs", "n / 2", "n / (n - 4)");
    project.run("review --accept").exits(1).says("panics now");
    project.run("review --remove").exits(0);
    assert!(!project.read("src/lib.rs").contains("test_half"));
}

#[test]
fn calls_are_mended_by_machine_but_only_review_changes_a_variant_or_a_panic() {
    let source = "
pub struct Point { pub x: u8, pub up: u8, pub z: u8 }
#[derive(Debug, PartialEq)]
pub enum Side { Port, Right }
pub fn sum(point: &Point) -> u8 { point.x + point.up }
pub fn repeat(letter: char, times: usize) -> String { letter.to_string().repeat(times) }
pub fn side(n: u8) -> Side { if n > 4 { Side::Right } else { Side::Port } }
/// Panics on zero.
pub fn share(n: u8) -> u8 { assert!(n > 0, \"nought\"); 100 / n }
";
    let marked = |(id, attribute, body): (&str, &str, &str)| {
        let (name, role, values) = (format!("test_{id}"), Role::Main, Values::Stated);
        let test = TestItem {
            text: format!("#[test]\n{attribute}fn {name}() {{ {body} }}"),
            name,
            role,
            values,
        };
        format!("{}\n{}\n", test.marker(&format!("sample::{id}")), test.text)
    };
    let tests = [
        ("sum", "", "assert_eq!(sum(Point { x: 2, y: 3 }), 5);"),
        ("repeat", "", "assert_eq!(repeat(2, 'a'), \"aa\");"),
        ("side", "", "assert_eq!(side(1), Side::Left);"),
        ("share", "#[should_panic(expected = \"zero\")]\n", "share(0);"),
    ];
    let tests = tests.map(marked).concat();
    let module = format!("#[cfg(test)]\nmod agent_tests {{\nuse super::*;\n{tests}}}\n");
    let project = Project::with_lib(&format!("{source}{module}"));
    let mended = project.run("--min-mutation-score 0 --format json").exits(1);
    assert_eq!(named(&mended, "failing"), ["side", "share"]);
    project.run("review --accept").exits(0).says("- assert_eq!(side(1), Side::Left);");
    let text = project.read("src/lib.rs").replace(char::is_whitespace, "");
    for expected in
        ["sum(&Point{x:2,up:3,z:Default", "repeat('a',2)", "(1),Side::Port", "=\"nought\""]
    {
        assert!(text.contains(expected), "no `{expected}` in {text}");
    }
}

/// The names of the functions that have this status.
fn named(ran: &Ran, status: &str) -> Vec<String> {
    let functions = ran.json()["functions"].take();
    let chosen = functions.as_array().unwrap().iter().filter(|it| it["status"] == status);
    chosen.map(|it| it["id"].as_str().unwrap().rsplit("::").next().unwrap().into()).collect()
}

fn kinds(review: &Ran) -> Vec<Value> {
    review.json()["matters"].as_array().unwrap().iter().map(|it| it["kind"].clone()).collect()
}

/// How each check in the crate ends, which is with its expected value.
fn expectations(project: &Project) -> Vec<String> {
    let text: String = project.snapshot().into_values().collect();
    let checks = text.lines().filter(|line| line.contains("assert_eq!"));
    checks.map(|line| line.rsplit(' ').next().unwrap().to_owned()).collect()
}

fn commit(project: &Project) {
    git(project, "add --all");
    git(project, "commit --message step");
}
