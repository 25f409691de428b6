use std::path::Path;

use super::*;
use crate::error::UsageError;

/// The catalog of a library named `demo` that has this one file.
pub(crate) fn catalog_of(source: &str) -> Catalog {
    catalog_of_files(&[("src/lib.rs", source)])
}

pub(crate) fn catalog_of_files(files: &[(&str, &str)]) -> Catalog {
    let manifest = "[package]\nname = \"demo\"\nedition = \"2021\"\n[workspace]";
    let folder = folder_with(&[&[("Cargo.toml", manifest)], files].concat());
    read(&selection(folder.path())).unwrap()
}

fn folder_with(files: &[(&str, &str)]) -> tempfile::TempDir {
    let folder = tempfile::Builder::new().prefix("a crate").tempdir().unwrap();
    for (path, text) in files {
        let path = folder.path().join(path);
        fs_err::create_dir_all(path.parent().unwrap()).unwrap();
        fs_err::write(path, text).unwrap();
    }
    folder
}

fn selection(folder: &Path) -> Selection {
    let mut selection = Selection::default();
    selection.manifest.manifest_path = Some(folder.join("Cargo.toml"));
    selection
}

fn read(selection: &Selection) -> Result<Catalog> {
    Catalog::read(&Workspace::discover(selection)?, &BTreeMap::new())
}

fn listing(catalog: &Catalog) -> Vec<String> {
    let line = |function: &Function| match &function.skip {
        Some(reason) => format!("{} ({reason})", function.id),
        None => function.id.clone(),
    };
    catalog.functions.iter().map(line).collect()
}

fn module(catalog: &Catalog, name: &str) -> ModuleIx {
    ModuleIx(catalog.modules.iter().position(|module| module.path.join("::") == name).unwrap())
}

#[test]
fn the_module_tree_is_followed_as_rustc_follows_it() {
    let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/awkward-modules");
    let catalog = read(&selection(&fixture)).unwrap();
    let expected = [
        "awkward_modules::flat::child::below_a_flat_file",
        "awkward_modules::flat::by_path::beside_a_flat_file",
        "awkward_modules::r#type::in_a_raw_name",
        "awkward_modules::inline::below::below_an_inline_module",
        "awkward_modules::inline::by_path::by_path_in_an_inline_module",
        "awkward_modules::moved_inline::child::below_a_moved_inline_module",
        "awkward_modules::moved::sibling::beside_a_moved_file",
        "awkward_modules::chosen::chosen_by_cfg_attr",
        "awkward_modules::disabled::in_a_disabled_module (not compiled: needs cfg(feature = \"off\"))",
        "awkward_modules::wrapped::in_a_wrapper_macro",
        "awkward_modules::in_an_included_file",
        "awkward_modules::shared::in_two_targets",
        "awkward_modules@bin::main (the program's `main`)",
        "awkward_modules@bin::only_in_the_binary",
    ];
    assert_eq!(listing(&catalog), expected);
    assert_eq!(catalog.warnings, [""; 0]);

    let is_all_test = |file: &&SourceFile| file.test_code.contains(&(0..file.text.len()));
    let test_files: Vec<_> = catalog.files.iter().filter(is_all_test).map(|it| &it.path).collect();
    let expected = [
        "code/self_gated.rs",
        "code/tests.rs",
        "code/root_tests.rs",
        "tests/outside.rs",
        "tests/common/mod.rs",
    ];
    assert_eq!(test_files, expected);
    let generated = catalog.modules[0].agent_tests.as_ref().unwrap();
    assert_eq!(catalog[generated.file].path, "code/root_tests.rs");
}

#[test]
fn functions_of_one_name_get_distinct_ids() {
    let catalog = catalog_of(
        "struct A<'a, T>(&'a T);
         impl<'a, T> A<'a, T> { fn f() { fn f() {} } }
         impl<'a> From<&'a mut [u8]> for A<'a, u8> { fn from(_: &mut [u8]) -> Self { todo!() } }
         trait B { fn f() {} fn required(); }
         cfg_if::cfg_if! { if #[cfg(any())] { fn f() {} } else { fn f() {} } }",
    );
    let expected = [
        "demo::A::f",
        "demo::A::f::f",
        "demo::<A<u8> as From<&mut [u8]>>::from",
        "demo::B::f",
        "demo::{2}::f (not compiled: needs cfg(any()))",
        "demo::f",
    ];
    assert_eq!(listing(&catalog), expected);
    assert_eq!(catalog.functions[5].gates, ["not(any())"]);
}

#[test]
fn functions_that_no_test_can_reach_are_skipped_and_tests_are_not_listed() {
    let catalog = catalog_of(
        "use std::{env, process::exit as _};
         fn arguments() { println!(\"{:?}\", env::args()); }
         fn input() { use std::io::stdin; stdin(); }
         fn leave() { std::process::exit(1) }
         fn exit() { exit() }
         #[cfg(not(test))] fn shipped() {}
         #[proc_macro_derive(A)] pub fn derive() {}
         #[tokio::test] async fn a_test() {}
         #[cfg(test)] fn a_helper() {}",
    );
    let expected = [
        "demo::arguments (reads the command line)",
        "demo::input (reads standard input)",
        "demo::leave (exits the process)",
        "demo::exit",
        "demo::shipped (not compiled: needs cfg(not(test)))",
        "demo::derive (a proc-macro entry point)",
    ];
    assert_eq!(listing(&catalog), expected);
    assert_eq!(catalog.files[0].test_code.len(), 2);
}

#[test]
fn ranges_index_the_bytes_on_disk_despite_a_bom_a_shebang_crlf_and_other_scripts() {
    let function = "/// Größe\r\npub fn 幅() {\r\n}";
    let catalog = catalog_of(&format!("\u{feff}#!/bin/é\r\nconst É: u8 = 1;\r\n{function}\r\n"));
    assert_eq!(catalog.source_of(FunctionIx(0)), function);
    assert_eq!((catalog.functions[0].line, catalog.functions[0].docs.as_str()), (4, "Größe"));
}

#[test]
fn a_file_that_cannot_be_used_is_named_and_the_rest_is_listed() {
    let folder = folder_with(&[
        ("Cargo.toml", "[package]\nname = \"demo\"\n[workspace]"),
        ("src/lib.rs", "mod broken; mod huge; #[path = \"lib.rs\"] mod again; fn fine() {}"),
        ("src/broken.rs", "\nfn f() -> {}"),
        ("src/huge.rs", &" ".repeat(5 << 20)),
    ]);
    let catalog = read(&selection(folder.path())).unwrap();
    assert_eq!(listing(&catalog), ["demo::fine"]);
    let causes = ["broken.rs is skipped: line 2", "limit of 4 MiB", "circular"];
    assert_eq!(catalog.warnings.len(), causes.len());
    for (warning, cause) in catalog.warnings.iter().zip(causes) {
        assert!(warning.contains(cause), "{warning}");
    }
}

#[test]
fn types_are_seen_through_imports_globs_aliases_and_self() {
    let catalog = catalog_of(
        "mod a { pub use crate::b::*; pub struct Error; pub type Result<T> = core::result::Result<T, Error>; }
         mod b { pub use crate::a::*; pub struct Map<K, S = u8>(K, S); }
         mod c {
             use crate::b::{Map as Table, Result};
             impl Iterator for Table<char> { type Item = Result<Self>; fn next(&mut self) -> Self::Item { todo!() } }
         }",
    );
    let external = |path: &str, arguments| Ty::External(path.to_owned(), arguments);
    let map = Ty::Local(TypeIx(1), vec![external("char", vec![]), external("u8", vec![])]);
    let expected = external("std::result::Result", vec![map, Ty::Local(TypeIx(0), vec![])]);
    assert_eq!(catalog.functions[0].signature.output, expected);
    assert_eq!(catalog.type_by_path(TargetIx(0), "demo::b::Map"), Some(TypeIx(1)));
    assert_eq!(catalog.definition(module(&catalog, "c"), "Table::next")[0].name, "next");
}

#[test]
fn items_are_named_by_paths_that_privacy_allows() {
    let catalog = catalog_of(
        "mod outer { mod hidden { pub struct Error; pub struct Secret; pub fn f() {} } pub use self::hidden::{Error, f}; }
         mod clash { use std::fmt::Error; }
         mod plain {}
         pub use outer::f;",
    );
    let (clash, plain) = (module(&catalog, "clash"), module(&catalog, "plain"));
    let path = "crate::outer::Error".to_owned();
    assert_eq!(catalog.import_for(plain, "Error"), Some(path.clone()));
    assert_eq!(catalog.import_for(plain, "Secret"), None);
    assert_eq!(catalog.naming(clash, TypeIx(0)), Some(lookup::Naming { name: path, import: None }));
    assert!(catalog.in_scope(clash, "Error") && !catalog.in_scope(plain, "Error"));
    assert!(catalog.functions[0].public);
}

#[test]
fn packages_and_features_are_selected_as_cargo_selects_them_without_a_lock_file() {
    let folder = folder_with(&[
        ("Cargo.toml", "[workspace]\nmembers = [\"a\", \"b\"]\ndefault-members = [\"b\"]"),
        (
            "a/Cargo.toml",
            "[package]\nname = \"a\"\n[dependencies]\nb = { path = \"../b\", features = [\"x\"] }",
        ),
        ("a/src/lib.rs", ""),
        ("b/Cargo.toml", "[package]\nname = \"b\"\n[features]\nx = []"),
        ("b/src/lib.rs", "#[cfg(feature = \"x\")] fn f() {}"),
    ]);
    let mut selection = selection(folder.path());
    assert!(!read(&selection).unwrap().functions[0].compiled);
    selection.workspace.workspace = true;
    assert!(read(&selection).unwrap().functions[0].compiled);
    selection.features.features.push("y".to_owned());
    assert!(read(&selection).unwrap_err().is::<UsageError>());
    selection.workspace.package.push("c".to_owned());
    let message = read(&selection).unwrap_err().to_string();
    assert_eq!(message, "the workspace has no package `c`; choose from a, b");
    assert!(!folder.path().join("Cargo.lock").exists());
}
