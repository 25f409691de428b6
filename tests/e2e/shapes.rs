//! Crates as people really have them.

use crate::support::{Project, Ran};

const GENERATE: &str = "--workspace --model builtin --format json";

#[test]
fn a_workspace_of_every_kind_of_member_passes_and_stays_free_of_warnings() {
    let project = Project::fixture("mixed-workspace");
    let ran = project.run(GENERATE).exits(0);
    for id in [
        "laps", "shout", "doubled", "evens", "stars", "kilos", "trimmed", "sign", "greeting",
        "banner",
    ] {
        assert_eq!(ran.function(id)["status"], "pass", "{id}");
    }
    for id in ["pounds", "retyped", "reparsed", "main"] {
        assert_eq!(ran.function(id)["status"], "skipped", "{id}");
    }
    // A `const fn` and an `impl Iterator` have whole-body mutants like any other function.
    for id in ["doubled", "evens"] {
        let caught = ran.function(id)["caught_mutants"].clone();
        assert!(
            caught.as_array().unwrap().iter().any(|mutant| mutant["whole_body"] == true),
            "{id}"
        );
    }
    // The handwritten test runs one branch of a function that rustc maps no lines of.
    assert!(ran.function("sign")["test"].as_str().unwrap().contains("'-'"));

    for arguments in ["test --workspace --tests", "check -p bare --tests --no-default-features"] {
        let cargo = Ran::of(project.command("cargo").args(arguments.split(' '))).exits(0);
        assert!(!cargo.stderr.contains("warning"), "{}", cargo.stderr);
    }
}

#[test]
fn a_file_saved_with_a_bom_crlf_tabs_and_any_script_gets_the_same_tests() {
    let clean = "//! Größen, 大小.\n\npub mod inner {\n    pub fn größer(a: u8, b: u8) -> u8 {\n        /* é */ if a > b { a } else { b }\n    }\n}\n\npub fn suffix(text: &str) -> String {\n    format!(\"{text}日\")\n}\n";
    let saved = format!("\u{feff}{}", clean.replace("    ", "\t").replace('\n', "\r\n"));
    let [clean, saved] = [clean, &saved].map(|source| {
        let project = Project::with_lib(source);
        let ran = project.run(GENERATE).exits(0);
        let figures = ["größer", "suffix"]
            .map(|id| ["lines", "mutants", "test"].map(|field| ran.function(id)[field].clone()));
        (figures, project.read("src/lib.rs"))
    });
    assert_eq!(saved.0, clean.0);
    assert!(saved.1.starts_with('\u{feff}') && !saved.1.replace("\r\n", "").contains('\n'));
}

#[test]
fn no_test_uses_what_the_crate_expects_to_be_unused() {
    let source = "#![deny(warnings)]
#[expect(dead_code)]
fn spare(n: u8) -> u8 { n / 2 }
enum Size { Small, #[expect(dead_code)] Large }
fn weight(size: Size) -> u8 { match size { Size::Small => 2, Size::Large => 9 } }
pub fn lightest() -> u8 { weight(Size::Small) }
";
    let project = Project::with_lib(source);
    let ran = project.run(GENERATE).exits(1);
    assert_eq!(ran.function("spare")["status"], "skipped");
    assert_eq!(ran.with_status("pass"), ["sample::lightest"]);
    project.cargo_test().exits(0);
}

#[test]
fn a_copy_of_a_module_that_an_integration_test_compiles_proves_nothing() {
    let test = "#[path = \"../src/half.rs\"] mod half;\n#[test] fn halves() { assert_eq!(half::half(9), 4); }";
    let half = "pub fn half(n: u8) -> u8 { n / 2 }";
    let files = [("src/lib.rs", "pub mod half;"), ("src/half.rs", half), ("tests/own.rs", test)];
    let ran = Project::with_files(&files).run("check --format json").exits(1);
    assert_eq!(ran.function("half")["status"], "todo");
}

#[test]
fn a_change_in_a_dependency_outside_the_workspace_is_noticed() {
    let project = Project::with_lib("pub fn taxed(n: u8) -> u8 { n / rates::RATE }\n");
    project.edit(
        "Cargo.toml",
        "[workspace]",
        "[dependencies]\nrates.path = \"../rates\"\n[workspace]",
    );
    project.write("../rates/Cargo.toml", "[package]\nname = \"rates\"\nedition = \"2021\"\n");
    project.write("../rates/src/lib.rs", "pub const RATE: u8 = 2;");
    project.run(GENERATE).exits(0);
    project.write("../rates/src/lib.rs", "pub const RATE: u8 = 30;");
    assert_eq!(project.run(GENERATE).exits(1).function("taxed")["status"], "failing");
}

#[test]
fn a_program_that_an_integration_test_starts_counts_for_lines() {
    let main =
        "fn half(n: u8) -> u8 {\n    n / 2\n}\nfn main() {\n    print!(\"{}\", half(9));\n}\n";
    let test = r#"#[test] fn prints() {
        let output = std::process::Command::new(env!("CARGO_BIN_EXE_sample")).output().unwrap();
        assert_eq!(output.stdout, b"4");
    }"#;
    let project = Project::with_files(&[("src/main.rs", main), ("tests/cli.rs", test)]);
    let ran = project.run("check --min-mutation-score 0 --fail-under-lines 100 --format json");
    assert_eq!(ran.exits(0).function("half")["lines"]["covered"], 3);
}

#[test]
fn a_cdylib_with_its_own_profile_flags_and_an_absolute_path_passes() {
    let config = "[build]\nrustflags = ['--cfg=fancy', '--check-cfg=cfg(fancy)', '-Dwarnings']\n";
    let project = Project::with_files(&[
        (".cargo/config.toml", config),
        ("src/lib.rs", "#[cfg(fancy)]\npub fn quarter(n: u8) -> u8 { inner::half(n) / 2 }\n"),
        ("inner/Cargo.toml", "[package]\nname = 'inner'\nedition = '2018'\n"),
        ("inner/src/lib.rs", "pub fn half(n: u8) -> u8 { n / 2 }\n"),
    ]);
    let tables = format!(
        "[lib]\ncrate-type = ['cdylib']\n[dependencies]\ninner.path = \"{}/inner\"\n\
        [profile.dev]\npanic = 'abort'\nstrip = true\nlto = true\nopt-level = 2\n[workspace]",
        project.root().display()
    );
    project.edit("Cargo.toml", "[workspace]", &tables);
    assert_eq!(project.run(GENERATE).exits(0).with_status("pass").len(), 2);
    project.cargo_test().exits(0);
}
