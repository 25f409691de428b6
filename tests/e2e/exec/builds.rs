use cargo_agent_tests::exec::{BinaryKind, clippy_available, fingerprint, rustfmt};

use super::*;

#[test]
fn each_tree_and_flavour_keeps_its_own_artifacts_and_stays_fresh() {
    let says =
        |word: &str| format!("#[test] fn {word}() {{}} #[cfg(extra)] #[test] fn extra() {{}}");
    let script =
        "#[cfg(extra)] compile_error!(\"\"); fn main() { println!(\"cargo::rustc-cfg=set\") }";
    let project = Project::new(&[("src/lib.rs", &says("one")), ("build.rs", script)]);
    let overlay = BTreeMap::from([("src/lib.rs".to_owned(), says("two"))]);
    let (one, two) = (project.tree("one"), project.scratch.tree("two", &overlay).unwrap());
    let runner = Runner::new(&project.scratch, false).unwrap();

    let built = [binaries(&one, &[]), binaries(&two, &[]), binaries(&two, &["--cfg=extra"])];
    let said = built.each_ref().map(|built| run_all(&runner, &built[0]).output);
    assert!(said[0].contains("test one ... ok"), "{said:?}");
    assert!(said[1].contains("test two ... ok") && !said[1].contains("extra"), "{said:?}");
    assert!(said[2].contains("test extra ... ok"), "{said:?}");

    let linked_at = || built[1][0].path.metadata().unwrap().modified().unwrap();
    let before = linked_at();
    let two = project.scratch.tree("two", &overlay).unwrap();
    let again = try_build(&two, BuildCommand::Test, &[]).unwrap();
    assert_eq!(linked_at(), before);
    assert_eq!(again.build_script_cfgs["demo"], ["set"]);

    two.write("src/lib.rs", &says("six")).unwrap();
    assert!(run_all(&runner, &binaries(&two, &[])[0]).output.contains("test six ... ok"));
    assert!(!project.root.join("Cargo.lock").exists());
}

#[test]
fn bad_source_is_a_value_and_a_failing_build_script_is_an_error() {
    let project = Project::new(&[
        ("src/lib.rs", "#[path = \"../src/inner.rs\"] mod inner;"),
        ("src/inner.rs", "fn wrong() -> u8 { \"\" }"),
        ("tests/outer.rs", ""),
    ]);
    let tree = project.tree("lab");
    let built = try_build(&tree, BuildCommand::Check, &[]).unwrap();
    assert!(!built.success);
    let [error] = built.diagnostics.as_slice() else { panic!("{:#?}", built.diagnostics) };
    assert_eq!(error.spans[0].file_name, "src/inner.rs");

    if clippy_available(&tree) {
        tree.write("src/inner.rs", "#[test] fn t() { return; }").unwrap();
        let built = try_build(&tree, BuildCommand::Clippy, &[]).unwrap();
        let mut codes = built.diagnostics.iter().filter_map(|found| found.code.as_ref());
        assert!(
            codes.any(|code| code.code == "clippy::needless_return"),
            "{:#?}",
            built.diagnostics
        );
    }

    tree.write("build.rs", "fn main() { panic!(\"no libfoo\") }").unwrap();
    let error = try_build(&tree, BuildCommand::Test, &[]).unwrap_err();
    assert!(error.to_string().contains("no libfoo"), "{error}");
}

#[cfg(unix)]
#[test]
fn a_test_gets_what_cargo_would_give_it_from_inside_and_above_the_workspace() {
    let manifest = format!(
        "{MANIFEST}[dependencies]\nnear.path = \"../outer/near\"\n\
         [[test]]\nname = \"bare\"\nharness = false\n"
    );
    let config = "[env]\nDATA = { value = \"my café/data\", relative = true }\n\
                  [build]\nrustflags = [\"--cfg=configured\"]\n\
                  [target.'cfg(unix)']\nrunner = \"env THROUGH_RUNNER=1\"\n";
    let bare = r#"fn main() {
        let var = |name| std::env::var(name).unwrap();
        assert!(cfg!(configured) && var("THROUGH_RUNNER") == "1");
        assert_eq!(var("DATA"), format!("{}/data", var("CARGO_MANIFEST_DIR")));
        assert_eq!(std::fs::read_to_string("data").unwrap(), include_str!("../../above.txt"));
        assert!(std::process::Command::new(env!("CARGO_BIN_EXE_demo")).status().unwrap().success());
        assert!(std::env::vars().all(|(name, _)| !name.contains("WRAPPER") && !name.ends_with("FLAVOUR")));
        assert_eq!(near::FAR, 7);
    }"#;
    let project = Project::new(&[
        ("Cargo.toml", &manifest),
        ("src/main.rs", "fn main() {}"),
        ("tests/bare.rs", bare),
        ("data", "same"),
        ("../above.txt", "same"),
        ("../.cargo/config.toml", config),
        (
            "../outer/Cargo.toml",
            "[workspace]\nmembers = [\"near\"]\ndependencies.far.path = \"../far\"",
        ),
        (
            "../outer/near/Cargo.toml",
            "[package]\nname = \"near\"\nedition = \"2024\"\n[dependencies]\nfar.workspace = true",
        ),
        ("../outer/near/src/lib.rs", "pub use far::FAR;"),
        ("../far/Cargo.toml", "[package]\nname = \"far\""),
        ("../far/src/lib.rs", "pub const FAR: u8 = 7;"),
    ]);
    let built = binaries(&project.tree("lab"), &[]);
    let shapes: Vec<_> =
        built.iter().map(|b| (&*b.package, &*b.target, b.kind, b.harness)).collect();
    assert_eq!(
        shapes,
        [
            ("demo", "demo", BinaryKind::Binary, true),
            ("demo", "bare", BinaryKind::Integration, false)
        ]
    );
    let ran = run_all(&Runner::new(&project.scratch, false).unwrap(), &built[1]);
    assert!(ran.exit.success(), "{}", ran.output);
}

#[cfg(unix)]
#[test]
fn members_are_chosen_by_folder_and_go_through_the_users_own_wrapper() {
    use std::os::unix::fs::PermissionsExt;

    let member = |name: &str| MANIFEST.replace("demo", name);
    let project = Project::new(&[
        ("Cargo.toml", "[workspace]\nmembers = [\"crates/*\"]\nresolver = \"3\""),
        (".cargo/config.toml", "build.rustc-workspace-wrapper = \"./wrap\""),
        ("wrap", "#!/bin/sh\nexec \"$@\" --cfg=wrapped"),
        ("crates/good/Cargo.toml", &member("chosen")),
        ("crates/good/src/lib.rs", "#[cfg(not(all(wrapped, ours)))] compile_error!(\"\");"),
        ("crates/bad/Cargo.toml", &member("left-out")),
        ("crates/bad/src/lib.rs", "broken"),
    ]);
    fs::set_permissions(project.root.join("wrap"), fs::Permissions::from_mode(0o755)).unwrap();
    let build = Build {
        tree: &project.tree("lab"),
        command: BuildCommand::Test,
        packages: &["crates/good".into()],
        targets: &["--lib".into()],
        features: &[],
        rustc_args: &["--cfg=ours".into()],
        events: &(Arc::new(drop) as _),
    };
    let built = build.run().unwrap();
    assert!(built.success, "{:#?}", built.diagnostics);
    assert_eq!(built.binaries.iter().map(|binary| &binary.package).collect::<Vec<_>>(), ["chosen"]);
}

#[test]
fn a_proc_macros_tests_find_their_libraries() {
    let manifest = format!("{MANIFEST}[lib]\nproc-macro = true\n");
    let project = Project::new(&[("Cargo.toml", &manifest), ("src/lib.rs", "#[test] fn t() {}")]);
    let runner =
        Runner::new(&project.scratch, cargo_agent_tests::exec::confinement().is_ok()).unwrap();
    let built = binaries(&project.tree("lab"), &[]);
    let ran = runner.run(&test_run(&built[0], &[], Trust::Candidate)).unwrap();
    assert!(ran.exit.success() && ran.violation.is_none(), "{ran:?}");
}

#[cfg(unix)]
#[test]
fn a_copy_follows_the_workspace_and_never_writes_back() {
    use std::os::unix::fs::symlink;

    let project = Project::new(&[
        ("src/target/mod.rs", "a module"),
        ("old/gone.rs", ""),
        ("cache/CACHEDIR.TAG", ""),
        (".git/HEAD", ""),
        ("../shared/a.rs", "a"),
        ("../shared/b.rs", "b"),
    ]);
    symlink("../shared", project.root.join("linked")).unwrap();
    symlink(project.root.join("src/target/mod.rs"), project.root.join("file.rs")).unwrap();
    symlink("cycle", project.root.join("cycle")).unwrap();
    let tree = project.tree("lab");
    let read = |root: &Path, path| fs::read_to_string(root.join(path)).ok();
    assert_eq!(read(tree.root(), "file.rs").unwrap(), "a module");
    assert!(["cache", ".git", "target"].iter().all(|path| !tree.root().join(path).exists()));

    let target = project.root.join("target");
    let stamp = || fingerprint(&project.root, &target, ["old/gone.rs"]).unwrap();
    let untouched = stamp();
    tree.write("linked/a.rs", "changed").unwrap();
    tree.write("file.rs", "changed").unwrap();
    assert_eq!(read(tree.root(), "linked/b.rs").unwrap(), "b");
    assert!(tree.write("../escape.rs", "").is_err());
    assert_eq!(read(&project.root, "linked/a.rs").unwrap(), "a");

    fs::remove_dir_all(project.root.join("old")).unwrap();
    assert_eq!(stamp(), untouched);
    project.write("src/target/mod.rs", "edited");
    assert_ne!(stamp(), untouched);
    let tree = project.tree("lab");
    assert!(!tree.root().join("old").exists());
    assert_eq!(read(tree.root(), "file.rs").unwrap(), "edited");
    assert_eq!(read(tree.root(), "linked/a.rs").unwrap(), "a");
}

#[test]
fn a_second_run_waits_for_the_first() {
    let Project { scratch, root, _folder } = Project::new(&[]);
    let mut waited = false;
    let on_wait = || {
        waited = true;
        drop(scratch);
    };
    Scratch::lock(&root, &root.join("target"), on_wait).unwrap();
    assert!(waited);
}

#[test]
fn text_is_formatted_with_the_projects_settings() {
    let project = Project::new(&[("rustfmt.toml", "hard_tabs = true")]);
    let format = |text| rustfmt(text, 2021, &project.root).unwrap();
    assert_eq!(format("fn f(){g();}").unwrap(), "fn f() {\n\tg();\n}\n");
    assert_eq!(format("fn f( {"), None);
}
