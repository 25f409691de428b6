//! `--since`: the functions whose code or tests a change touches, and what it concedes.
//!
//! Versions are compared item by item as tokens, so comments, spacing and order touch nothing.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;

use anyhow::Result;

use super::git::{Base, ChangedFile};
use crate::catalog::pieces::{Piece, pieces};
use crate::catalog::{Catalog, FileIx, FunctionIx, PackageIx, TEST_MODULE, on_parser_stack};
use crate::config::{self, ProjectConfig};
use crate::gate::Baseline;
use crate::patch::Marker;

pub(super) fn touched(catalog: &Catalog, base: &Base) -> Result<BTreeSet<FunctionIx>> {
    let changed = base.changed_files()?;
    let files = catalog.files.iter().enumerate();
    let mut change = Change {
        catalog,
        base,
        files: files.map(|(index, file)| (file.path.as_str(), FileIx(index))).collect(),
        functions: BTreeSet::new(),
        tests_lost_by: HashSet::new(),
        packages: HashSet::new(),
    };
    on_parser_stack(|| changed.iter().for_each(|file| change.add(file)));
    let is_touched = |index: &FunctionIx| {
        change.functions.contains(index)
            || change.tests_lost_by.contains(&catalog[*index].id)
            || catalog[*index].skip.is_none()
                && change.packages.contains(&catalog.target_of(*index).package)
    };
    Ok(catalog.function_indexes().filter(is_touched).collect())
}

/// A file that could not be read at the base counts as empty, so all that it holds now is named.
pub(super) fn concessions(
    catalog: &Catalog,
    config: &ProjectConfig,
    base: &Base,
    touched: &BTreeSet<FunctionIx>,
) -> Result<Vec<String>> {
    let earlier = base.text(ProjectConfig::PATH).and_then(|text| text.parse().ok());
    let mut concessions = config.loosened_since(&earlier.unwrap_or_default());
    if let Some(baseline) = config::load::<Baseline>(&catalog.root, Baseline::PATH)? {
        let earlier = base.text(Baseline::PATH).and_then(|text| text.parse().ok());
        concessions.extend(baseline.loosened_since(&earlier.unwrap_or_default()));
    }
    concessions.extend(touched.iter().map(|&index| &catalog[index]).filter_map(|function| {
        Some(format!("touches {}, which is skipped: {}", function.id, function.skip.as_ref()?))
    }));
    Ok(concessions.into_iter().map(|it| format!("this change {it}")).collect())
}

struct Change<'a> {
    catalog: &'a Catalog,
    base: &'a Base<'a>,
    files: HashMap<&'a str, FileIx>,
    /// Those whose code is new or different.
    functions: BTreeSet<FunctionIx>,
    /// The ids whose generated tests were changed or deleted.
    tests_lost_by: HashSet<String>,
    /// Those where a handwritten test was changed or deleted. Nobody knows what it covered.
    packages: HashSet<PackageIx>,
}

impl Change<'_> {
    fn add(&mut self, ChangedFile { before, after }: &ChangedFile) {
        let catalog = self.catalog;
        let file = after.as_deref().and_then(|path| self.files.get(path).copied());
        let Some(old_path) = before else {
            return file.into_iter().for_each(|file| self.touch(file, |_| true));
        };
        let Some((package, within)) = self.package_of(old_path) else { return };
        if within == Path::new("Cargo.toml") {
            return self.add_manifest(package, old_path);
        }
        if file.is_none() && !within.starts_with("src") && !within.starts_with("tests") {
            return;
        }
        if file.is_none() && !old_path.ends_with(".rs") {
            // A snapshot, a fixture or included text, on which any test may rest.
            self.packages.insert(package);
            return;
        }
        let is_test_file = within.starts_with("tests")
            || old_path.ends_with(&format!("{TEST_MODULE}.rs"))
            || file.is_some_and(|it| catalog[it].test_code.contains(&(0..catalog[it].text.len())));
        // The text of a file that has left the module tree counts for nothing.
        let new_text = file.map_or("", |file| &catalog[file].text);
        let old_text = self.base.text(old_path);
        let old =
            old_text.as_deref().and_then(|text| Some((text, pieces(text, is_test_file).ok()?)));
        let (Some((old_text, old)), Ok(new)) = (old, pieces(new_text, is_test_file)) else {
            self.packages.insert(package);
            return;
        };
        for lost in missing_from(&new, &old).filter(|piece| piece.is_test_code) {
            match marked_id(&old_text[lost.lead.start..lost.span.end]) {
                Some(id) => self.tests_lost_by.insert(id.to_owned()),
                None => self.packages.insert(package),
            };
        }
        let Some(file) = file else { return };
        let fresh: Vec<_> = missing_from(&old, &new).collect();
        // A generated test names its function's module, which a rename may have changed.
        let displaced = before != after && marked_id(new_text).is_some();
        self.touch(file, |start| displaced || fresh.iter().any(|it| it.span.contains(&start)));
    }

    /// Only the keys that decide which tests run matter, so a new version touches nothing.
    fn add_manifest(&mut self, package: PackageIx, path: &str) {
        let now = fs_err::read_to_string(self.catalog.root.join(path)).ok();
        let [before, now] = [self.base.text(path), now].map(|text| {
            let manifest = text.and_then(|it| toml::from_str::<toml::Table>(&it).ok())?;
            let key = |table: &str, key: &str| manifest.get(table)?.get(key).cloned();
            let switches =
                [key("package", "autotests"), key("lib", "test"), key("features", "default")];
            let tests = manifest.get("test").and_then(toml::Value::as_array).cloned();
            Some((switches, tests.unwrap_or_default()))
        });
        let runs_all_it_did = before.zip(now).is_some_and(|(before, now)| {
            before.0 == now.0 && before.1.iter().all(|test| now.1.contains(test))
        });
        if !runs_all_it_did {
            self.packages.insert(package);
        }
    }

    /// Takes the functions of `file` whose body starts at a chosen offset.
    fn touch(&mut self, file: FileIx, chosen: impl Fn(usize) -> bool) {
        let catalog = self.catalog;
        let own = catalog.function_indexes().filter(|&index| catalog[index].file == file);
        self.functions.extend(own.filter(|&index| chosen(catalog[index].body.start)));
    }

    /// The innermost selected package that holds `path`, and the path within it.
    fn package_of<'p>(&self, path: &'p str) -> Option<(PackageIx, &'p Path)> {
        let packages = self.catalog.packages.iter().enumerate();
        let holding = packages.filter_map(|(index, package)| {
            Some((PackageIx(index), Path::new(path).strip_prefix(&package.folder).ok()?))
        });
        holding.min_by_key(|(_, within)| within.components().count())
    }
}

/// The pieces of `other` that `version` does not have.
fn missing_from<'a>(version: &'a [Piece], other: &'a [Piece]) -> impl Iterator<Item = &'a Piece> {
    let present: HashSet<&str> = version.iter().map(|piece| piece.tokens.as_str()).collect();
    other.iter().filter(move |piece| !present.contains(piece.tokens.as_str()))
}

/// The id in the first marker line: `// agent-tests v1 KIND HASH ID`.
fn marked_id(text: &str) -> Option<&str> {
    text.lines().find_map(|line| Some(Marker::parse(line)?.id))
}
