//! Filters, `--since` and the config, seen through `list`, which builds nothing.

use crate::support::{Project, Ran};

const LIB: &str = "\
pub mod shapes;

pub fn add(a: u8, b: u8) -> u8 { a + b }

pub fn double(a: u8) -> u8 { a * 2 }

#[cfg(test)]
mod tests {
    use super::add;

    #[test]
    fn adds() { assert_eq!(add(1, 2), 3); }
}

#[cfg(test)]
mod agent_tests {
    use super::*;

    // agent-tests v1 recorded 0123abcd sample::double
    #[test]
    fn double_works() { assert_eq!(double(2), 4); }
}
";

const SHAPES: &str = "\
pub struct Square(pub u8);

impl Square {
    pub fn side(&self) -> u8 { self.0 }
    pub fn area(&self) -> u8 { self.0 * self.0 }
}
";

const ALL: [&str; 4] = ["add", "double", "side", "area"];
const NONE: [&str; 0] = [];

fn project() -> Project {
    Project::with_files(&[
        ("src/lib.rs", LIB),
        ("src/shapes.rs", SHAPES),
        ("tests/api.rs", "#[test]\nfn links() { sample::add(0, 0); }\n"),
    ])
}

pub fn git(project: &Project, arguments: &str) {
    let mut git = project.command("git");
    git.env("GIT_CONFIG_GLOBAL", project.outside().join("gitconfig"));
    git.args(["-c", "user.name=test", "-c", "user.email=test@example.invalid"]);
    Ran::of(git.args(arguments.split(' '))).exits(0);
}

/// The workspace is a folder below the git root.
fn committed() -> Project {
    let project = project();
    for arguments in ["init -q -b main ..", "add .", "commit -qm first"] {
        git(&project, arguments);
    }
    project
}

#[track_caller]
fn names(project: &Project, flags: &str) -> Vec<String> {
    let document = project.run(&format!("list --format json {flags}")).exits(0).json();
    let ids = document["functions"].as_array().unwrap().iter().map(|it| it["id"].as_str().unwrap());
    ids.map(|id| id.rsplit("::").next().unwrap().to_owned()).collect()
}

#[test]
fn filters_narrow_the_list_and_one_that_matches_nothing_is_a_usage_error() {
    let project = project();
    assert_eq!(names(&project, "--only Square --only add --skip area"), ["add", "side"]);
    assert_eq!(names(&project, "--file shapes.rs"), ["side", "area"]);
    let shards = ["1/3", "2/3", "3/3"].map(|shard| names(&project, &format!("--shard {shard}")));
    assert_eq!(shards.concat().len(), ALL.len());
    project.run("list --only triangle").exits(2).says("--only 'triangle' matches no function");
    project.run("list --only add --file shapes.rs").exits(2).says("the combination");
    project.run("list --shard 0/3").exits(2).says("K from 1 to N");
}

#[test]
fn the_projects_config_skips_with_a_reason_and_cannot_choose_a_model() {
    let project = project();
    project.write(".cargo/agent-tests.toml", "[[skip]]\nfunction = 'area'\nreason = 'plain'");
    let listed = project.run("list").exits(0).says("4 functions, 1 skipped");
    assert!(listed.stdout.contains("src/shapes.rs:5  skipped: by the project's rule: plain"));
    project.write(".cargo/agent-tests.toml", "model = 'openai:any'");
    project.run("").exits(2).says("a project cannot set `model`");
}

#[test]
fn since_selects_the_functions_whose_code_or_tests_changed() {
    let project = committed();
    let check = |change: &dyn Fn(), expected: &[&str]| {
        change();
        assert_eq!(names(&project, "--since main"), expected);
        git(&project, "reset -q --hard");
        git(&project, "clean -qfd");
    };
    let edit = |old, new| project.edit("src/lib.rs", old, new);
    check(&|| (), &NONE);
    check(&|| project.edit("src/shapes.rs", "self.0 * self.0", "self.0.pow(2)"), &["area"]);
    check(&|| edit("pub fn double", "pub fn half() {}\n\npub fn double"), &["half"]);
    check(&|| edit("double(2), 4", "double(0), 0"), &["double"]);
    check(&|| project.write("src/lib.rs", LIB.rsplit_once("#[cfg").unwrap().0), &["double"]);
    check(&|| edit("#[test]", "#[test]\n#[ignore]"), &ALL);
    check(&|| git(&project, "rm -q tests/api.rs"), &ALL);
    check(&|| project.edit("Cargo.toml", "edition", "autotests = false\nedition"), &ALL);
    check(
        &|| {
            edit("pub mod shapes;", "pub mod shapes;\n#[path = \"größe 2.rs\"] mod size;");
            project.write("src/größe 2.rs", "pub fn untracked() {}");
        },
        &["untracked"],
    );
    check(
        &|| {
            edit("use super::add;", "use super::{add, double};\n#[test] fn more() { double(1); }");
            edit("{ a + b }", "{\n    // Wraps in release builds.\n    a + b\n}");
            project.write(
                "src/lib.rs",
                format!("\u{feff}{}", project.read("src/lib.rs").replace('\n', "\r\n")),
            );
            project.edit("Cargo.toml", "0.1.0", "0.2.0");
            project.write("logo.png", [0, 159, 146, 150]);
            project.write("src/shapes/.keep", "");
            git(&project, "mv src/shapes.rs src/shapes/mod.rs");
            git(&project, "add .");
        },
        &NONE,
    );
}

#[test]
fn since_starts_at_the_merge_base_and_names_what_the_change_concedes() {
    let project = committed();
    git(&project, "branch work");
    project.edit("src/lib.rs", "a + b", "b + a");
    git(&project, "commit -qam upstream");
    git(&project, "switch -q work");
    project.edit("src/lib.rs", "a * 2", "a + a");
    git(&project, "commit -qam mine");
    let waiver = "min-coverage = 50\n[[waive]]\nfunction = 'sample::double'\nreason = 'later'";
    project.write(".cargo/agent-tests.toml", waiver);
    assert_eq!(names(&project, "--since main"), ["double"]);
    (project.run("list --since main").says("this change waives all of sample::double: later"))
        .says("this change lowers min-coverage from 100 to 50");
    project.run("list --since nowhere").exits(2).says("git knows no commit `nowhere`");

    git(&project, "clone -q --depth 1 --no-single-branch --no-local .. ../shallow");
    let shallow = "list --since origin/main --manifest-path '../shallow/the crate/Cargo.toml'";
    project.run(shallow).exits(3).says("git fetch --unshallow");
}

#[test]
fn a_reader_that_has_gone_is_no_error() {
    let project = project();
    for arguments in ["list", "list --format json", "completions zsh", "--help"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let ran = Ran::of(project.tool(arguments).stdout(writer)).exits(0);
        assert!(!ran.stderr.contains("panicked"), "{}", ran.stderr);
    }
}

#[test]
fn colour_is_for_a_terminal_or_for_those_who_ask() {
    let coloured = |project: &Project, flags| project.run(flags).stderr.contains('\x1b');
    let project = project();
    assert!(!coloured(&project, "list"));
    let project = project.env("CARGO_TERM_COLOR", "always");
    assert!(coloured(&project, "list"));
    assert!(!coloured(&project, "list --color never"));
    assert_eq!(project.run("list -q").stderr, "");
}

#[cfg(unix)]
#[test]
fn bash_completes_a_subcommands_flags() {
    let project = project();
    let script = project.run("completions bash").exits(0).stdout
        + "COMP_WORDS=(tool check --lc) COMP_CWORD=2; _cargo__agent__tests tool --lc check\n\
           echo ${COMPREPLY[@]}";
    assert_eq!(Ran::of(project.command("bash").args(["-c", &script])).stdout, "--lcov\n");
}
