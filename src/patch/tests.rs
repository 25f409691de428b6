//! What holds for a patch of any file: it only adds lines, and taking the tests out restores every byte.

use std::collections::BTreeMap;

use fastrand::Rng;

use super::*;
use crate::catalog::tests::catalog_of_files;
use crate::options::Placement;

type Files = BTreeMap<String, String>;

const MODULES: usize = 120;

/// Some functions and inline modules, laid out in one of the ways that people do.
fn items(random: &mut Rng, depth: usize) -> String {
    let item = |number: usize| {
        let text = match random.usize(..if depth < 2 { 6 } else { 3 }) {
            0 => format!("fn f{number}() {{}}"),
            1 => format!("/// Größe.\nfn f{number}() {{\n\tlet _ = \"}}\";\n}}"),
            2 => format!("fn f{number}() {{}} // the end }}\n"),
            3 => format!("mod m{number} {{ {} }}", items(random, depth + 1)),
            4 => format!("mod m{number} {{{}}}", items(random, depth + 1)),
            _ => format!("mod m{number} {{\n{}\n}}", items(random, depth + 1)),
        };
        text + random
            .choice(["", " ", "\n", "\n", "\n\n", "  \n", "\n/* a */", "\n\n\t\n"])
            .unwrap()
    };
    (0..3).map(item).collect()
}

fn awkward_crate(random: &mut Rng) -> Files {
    let file = |number| {
        let text = items(random, 0) + random.choice(["", "", "\n", "// no newline"]).unwrap();
        let text = if random.bool() { text.replace('\n', "\r\n") } else { text };
        (
            format!("src/file{number}.rs"),
            random.choice(["", "\u{feff}"]).unwrap().to_owned() + &text,
        )
    };
    let root = (0..MODULES).map(|number| format!("mod file{number};\n")).collect();
    (0..MODULES).map(file).chain([("src/lib.rs".into(), root)]).collect()
}

fn layout_of(files: &Files, placement: Placement) -> Layout {
    let files: Vec<_> = files.iter().map(|(path, text)| (&**path, &**text)).collect();
    let catalog = catalog_of_files(&files);
    assert_eq!(catalog.warnings, [""; 0]);
    Layout::read(catalog.into(), placement)
}

fn patched(files: &Files, layout: &Layout, tests: &TestsById) -> Files {
    let mut files = files.clone();
    for (path, text) in layout.patch(tests, &Default::default()) {
        match text {
            Some(text) => files.insert(path, text),
            None => files.remove(&path),
        };
    }
    files
}

/// Gives a test to about half of the functions that have none.
fn generated(files: &Files, placement: Placement, random: &mut Rng) -> Files {
    let layout = layout_of(files, placement);
    let (catalog, names) = (layout.catalog(), layout.test_names());
    let chosen = catalog.function_indexes().filter(|it| !layout.is_settled(*it) && random.bool());
    let test = |function: crate::catalog::FunctionIx| {
        let (name, pad) =
            (&names[function.0], "    ".repeat(layout.depth(catalog[function].module)));
        let text =
            format!("{pad}#[test]\n{pad}fn {name}() {{\n{pad}    assert_eq!(1, 1);\n{pad}}}");
        let test = TestItem { name: name.clone(), role: Role::Main, values: Values::Stated, text };
        (catalog[function].id.clone(), vec![test])
    };
    patched(files, &layout, &chosen.map(test).collect())
}

fn cleaned(files: &Files) -> Files {
    let layout = layout_of(files, Placement::Inline);
    patched(
        files,
        &layout,
        &layout.generated.iter().map(|it| (it.id.clone(), Vec::new())).collect(),
    )
}

#[track_caller]
fn assert_only_adds_lines(before: &Files, after: &Files) {
    for (path, old) in before {
        let new = &after[path];
        if old.contains("\r\n") {
            assert_eq!(new.matches('\n').count(), new.matches("\r\n").count(), "{new:?}");
        }
        let mut rest = new.chars();
        assert!(old.chars().all(|kept| rest.any(|it| it == kept)), "{old:?} became {new:?}");
        // A module that closes on a line with other code has to be opened up there.
        let mut rest = new.lines();
        for line in old.lines().filter(|line| line.trim() == "}" || !line.contains('}')) {
            assert!(rest.any(|it| it == line), "{line:?} of {old:?} is not in {new:?}");
        }
    }
}

#[test]
fn tests_only_add_lines_and_cleaning_gives_back_every_byte() {
    for (seed, placement) in [(1, Placement::Inline), (2, Placement::Beside)] {
        let random = &mut Rng::with_seed(seed);
        let original = awkward_crate(random);
        let once = generated(&original, placement, random);
        let twice = generated(&once, placement, random);
        assert_only_adds_lines(&original, &once);
        assert_only_adds_lines(&once, &twice);
        assert_eq!(twice.len() > original.len(), placement == Placement::Beside);
        let cleaned = cleaned(&twice);
        assert_eq!(cleaned.len(), original.len());
        original.iter().for_each(|(path, text)| assert_eq!(&cleaned[path], text));
    }
}

#[test]
fn an_edited_test_outlasts_cleaning_with_its_module() {
    let random = &mut Rng::with_seed(3);
    let mut files = generated(&awkward_crate(random), Placement::Beside, random);
    files.values_mut().for_each(|text| *text = text.replacen("(1, 1)", "(2, 2)", 1));
    let count = |files: &Files, check| files.values().flat_map(|it| it.matches(check)).count();
    let cleaned = cleaned(&files);
    assert!(count(&files, "(1, 1)") > 0 && count(&files, "(2, 2)") > 0);
    assert_eq!(
        (count(&cleaned, "(1, 1)"), count(&cleaned, "(2, 2)")),
        (0, count(&files, "(2, 2)"))
    );
    assert_eq!(layout_of(&cleaned, Placement::Inline).catalog().files.len(), cleaned.len());
}
