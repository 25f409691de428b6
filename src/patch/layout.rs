//! Where generated tests stand in the source, and the source with others in their place.
//!
//! A new module or test is always a blank line and its text, put right after what comes before it.
//! Taking those same bytes out gives back the original file.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;
use std::sync::Arc;

use syn::spanned::Spanned;

use super::marker::{Marker, Role, TestItem};
use super::orphans::Orphan;
use super::splice::{Edit, splice};
use crate::catalog::{Catalog, FileIx, FunctionIx, ModuleIx, TEST_MODULE, TestModule};
use crate::options::Placement;

/// For each function id, the tests that take the place of its generated ones. None removes them.
pub type TestsById = BTreeMap<String, Vec<TestItem>>;

#[derive(Default)]
pub struct Layout {
    catalog: Arc<Catalog>,
    placement: Placement,
    functions: HashMap<String, FunctionIx>,
    /// The generated tests that nobody has edited, in source order.
    pub generated: Vec<MarkedTest>,
    /// By function, the tests that it had under another id.
    pub inherited: BTreeMap<FunctionIx, Orphan>,
    settled: BTreeSet<FunctionIx>,
    /// The names of the other functions in each `mod agent_tests`.
    owned_names: BTreeSet<(ModuleIx, String)>,
}

#[derive(Clone, Debug)]
pub struct MarkedTest {
    pub id: String,
    /// `None` once no function of its module has that id, unless another has inherited it.
    pub function: Option<FunctionIx>,
    pub module: ModuleIx,
    pub item: TestItem,
    /// From the end of what comes before it to its closing brace.
    span: Range<usize>,
}

const HEADER: &str = "use super::*;";
/// For a module whose tests need nothing from the header yet.
const ALLOWANCE: &str = "#[allow(unused_imports)]";

impl Layout {
    pub fn read(catalog: Arc<Catalog>, placement: Placement) -> Self {
        let functions = catalog.function_indexes().map(|f| (catalog[f].id.clone(), f)).collect();
        let mut layout = Self { catalog: catalog.clone(), placement, functions, ..Self::default() };
        // Two targets may share a file. Its tests belong to the module that has its functions.
        let mut read = BTreeSet::new();
        let with_functions = catalog.functions.iter().map(|function| function.module);
        for module in with_functions.chain((0..catalog.modules.len()).map(ModuleIx)) {
            let tests = catalog[module].agent_tests.as_ref();
            if let Some(tests) = tests.filter(|tests| read.insert((tests.file, tests.body.start))) {
                layout.read_module(module, tests);
            }
        }
        layout.settled = layout.generated.iter().filter_map(|test| test.function).collect();
        layout
    }

    fn read_module(&mut self, module: ModuleIx, tests: &TestModule) {
        let text = &self.catalog[tests.file].text;
        let body = text[tests.body.clone()].trim_start_matches('\u{feff}');
        let start = tests.body.end - body.len();
        let mut previous_end = start;
        for item in syn::parse_str::<syn::File>(body).map(|file| file.items).unwrap_or_default() {
            let range = item.span().byte_range();
            let range = start + range.start..start + range.end;
            let gap = std::mem::replace(&mut previous_end, range.end)..range.start;
            let syn::Item::Fn(function) = item else { continue };
            let name = function.sig.ident.to_string();
            let above = text[gap.clone()].trim_end();
            let marker_start = above.rfind('\n').map_or(0, |newline| newline + 1);
            let has = |attribute| function.attrs.iter().any(|attr| attr.path().is_ident(attribute));
            let role = match () {
                () if has("ignore") => Role::Reproducer,
                () if has("should_panic") => Role::Companion,
                () => Role::Main,
            };
            let marked = Marker::parse(&above[marker_start..]).map(|marker| {
                let source = text[gap.start + above.len()..range.end].replace("\r\n", "\n");
                let text = source.trim_start_matches('\n').to_owned();
                (TestItem { name: name.clone(), role, values: marker.values, text }, marker)
            });
            match marked.filter(|(item, marker)| item.hash() == marker.hash) {
                Some((item, marker)) => self.generated.push(MarkedTest {
                    id: marker.id.into(),
                    function: self
                        .function(marker.id)
                        .filter(|f| self.catalog[*f].module == module),
                    module,
                    item,
                    span: gap.start + above[..marker_start].trim_end().len()..range.end,
                }),
                None => drop(self.owned_names.insert((module, name))),
            }
        }
    }

    pub fn function(&self, id: &str) -> Option<FunctionIx> {
        self.functions.get(id).copied()
    }

    pub fn tests_by_function(&self) -> BTreeMap<FunctionIx, Vec<TestItem>> {
        let mut tests = BTreeMap::<_, Vec<_>>::new();
        for test in &self.generated {
            test.function
                .into_iter()
                .for_each(|f| tests.entry(f).or_default().push(test.item.clone()));
        }
        tests
    }

    pub fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    /// Whether the function has generated tests that were written for it as it is named now.
    pub fn is_settled(&self, function: FunctionIx) -> bool {
        self.settled.contains(&function)
    }

    /// The module in which the function's generated tests stand.
    pub fn home_of(&self, function: FunctionIx) -> ModuleIx {
        self.inherited.get(&function).map_or(self.catalog[function].module, |tests| tests.module)
    }

    /// Whether a person's test in this module has the name.
    pub fn is_owned(&self, module: ModuleIx, name: &str) -> bool {
        self.owned_names.contains(&(module, name.to_owned()))
    }

    /// How many levels a test of this module is indented.
    pub fn depth(&self, index: ModuleIx) -> usize {
        let module = &self.catalog[index];
        if self.is_beside(index) {
            return 0;
        }
        let encloses = |outer: &&crate::catalog::Module| {
            outer.inline
                && outer.file == module.file
                && outer.body.start <= module.body.start
                && module.body.end <= outer.body.end
        };
        1 + if module.inline { self.catalog.modules.iter().filter(encloses).count() } else { 0 }
    }

    fn is_beside(&self, index: ModuleIx) -> bool {
        let module = &self.catalog[index];
        match &module.agent_tests {
            Some(tests) => tests.file != module.file,
            // An inline module's children are sought in a folder of its name, which may not exist.
            None => self.placement == Placement::Beside && !module.inline,
        }
    }

    /// The path of the file that holds, or would hold, this module's tests.
    pub fn test_file(&self, index: ModuleIx) -> String {
        let module = &self.catalog[index];
        let path =
            &self.catalog[module.agent_tests.as_ref().map_or(module.file, |tests| tests.file)].path;
        match module.agent_tests.is_none() && self.is_beside(index) {
            true => format!("{}_{TEST_MODULE}.rs", path.trim_end_matches(".rs")),
            false => path.clone(),
        }
    }

    /// By path, every file that changes when `tests` take the place of their functions' generated tests.
    /// A file to remove has no text.
    pub fn patch(
        &self,
        tests: &TestsById,
        unused_headers: &BTreeSet<ModuleIx>,
    ) -> BTreeMap<String, Option<String>> {
        let mut modules =
            BTreeMap::<ModuleIx, (Vec<&MarkedTest>, BTreeMap<FunctionIx, Vec<String>>)>::new();
        for test in &self.generated {
            modules.entry(test.module).or_default().0.push(test);
        }
        for (id, items) in tests.iter().filter(|(_, items)| !items.is_empty()) {
            if let Some(function) = self.function(id) {
                let marked = items
                    .iter()
                    .map(|item| format!("{}\n{}", item.marker(id), item.text))
                    .collect();
                modules
                    .entry(self.catalog[function].module)
                    .or_default()
                    .1
                    .insert(function, marked);
            }
        }
        let mut edits = BTreeMap::<FileIx, Vec<Edit>>::new();
        let mut files = BTreeMap::new();
        for (index, (old, new)) in modules {
            let module = &self.catalog[index];
            let Some(existing) = &module.agent_tests else {
                let (edit, beside) = self.new_module(
                    index,
                    new.into_values().flatten().collect(),
                    unused_headers.contains(&index),
                );
                edits.entry(module.file).or_default().push(edit);
                files.extend(beside.map(|text| (self.test_file(index), Some(text))));
                continue;
            };
            let changes = self.change_module(existing, &old, new, tests);
            if changes.is_empty() {
                continue;
            }
            if !self.leaves_only_header(existing, &changes) {
                edits.entry(existing.file).or_default().extend(changes);
                continue;
            }
            let start = content_end(&self.catalog[module.file].text, 0..existing.item.start);
            edits.entry(module.file).or_default().push(Edit::replace(start..existing.item.end, ""));
            if self.is_beside(index) {
                files.insert(self.test_file(index), None);
            }
        }
        for (file, mut edits) in edits {
            let file = &self.catalog[file];
            edits
                .iter_mut()
                .for_each(|edit| edit.text = with_line_endings_of(&file.text, &edit.text));
            files.insert(file.path.clone(), Some(splice(&file.text, edits).text));
        }
        files
    }

    /// The edit that declares the module, and the text of its own file if it gets one.
    fn new_module(
        &self,
        index: ModuleIx,
        tests: Vec<String>,
        header_unused: bool,
    ) -> (Edit, Option<String>) {
        let module = &self.catalog[index];
        let source = &self.catalog[module.file].text;
        let end = content_end(source, module.body.clone());
        let inner = &tests[0][..tests[0].len() - tests[0].trim_start().len()];
        let allowance = if header_unused { format!("{inner}{ALLOWANCE}\n") } else { String::new() };
        let body = format!("{allowance}{inner}{HEADER}\n\n{}\n", tests.join("\n\n"));
        if self.is_beside(index) {
            let path = self.test_file(index);
            let name = path.rsplit('/').next().unwrap_or_default();
            let declaration = format!("\n\n#[cfg(test)]\n#[path = {name:?}]\nmod {TEST_MODULE};");
            return (Edit::insert(end, declaration, ()), Some(with_line_endings_of(source, &body)));
        }
        let depth = self.depth(index);
        let outer = &inner[..inner.len() / depth * (depth - 1)];
        let item = format!("\n\n{outer}#[cfg(test)]\n{outer}mod {TEST_MODULE} {{\n{body}{outer}}}");
        (Edit::insert(end, item, ()), None)
    }

    fn change_module(
        &self,
        module: &TestModule,
        old: &[&MarkedTest],
        new: BTreeMap<FunctionIx, Vec<String>>,
        tests: &TestsById,
    ) -> Vec<Edit> {
        let replaced = old.iter().filter(|test| {
            let heir = test.function.map(|function| &self.catalog[function].id);
            heir.into_iter().chain([&test.id]).any(|id| tests.contains_key(id))
        });
        let mut edits: Vec<Edit> =
            replaced.map(|test| Edit::replace(test.span.clone(), "")).collect();
        let end = content_end(&self.catalog[module.file].text, module.body.clone());
        for (function, items) in new {
            let next = old.iter().find(|test| test.function >= Some(function));
            let text = format!("\n\n{}", items.join("\n\n"));
            edits.push(Edit::insert(next.map_or(end, |test| test.span.start), text, ()));
        }
        edits
    }

    fn leaves_only_header(&self, module: &TestModule, edits: &[Edit]) -> bool {
        let text = &self.catalog[module.file].text[..module.body.end];
        let after = splice(text, edits.to_vec()).text;
        ["", HEADER].contains(&after[module.body.start..].replace(ALLOWANCE, "").trim())
    }

    /// For a scratch copy: blanks out the generated tests, and puts `hook(module)` at the end of the
    /// test module of each of `modules`. No line moves, so coverage and panics name the user's lines.
    pub fn scratch_edits(
        &self,
        modules: &BTreeSet<ModuleIx>,
        hook: impl Fn(ModuleIx) -> String,
    ) -> Vec<(FileIx, Edit)> {
        let mut edits = Vec::new();
        for test in &self.generated {
            let Some(tests) = &self.catalog[test.module].agent_tests else { continue };
            let newlines = self.catalog[tests.file].text[test.span.clone()].matches('\n').count();
            edits.push((tests.file, Edit::replace(test.span.clone(), "\n".repeat(newlines))));
        }
        for index in modules {
            let module = &self.catalog[*index];
            let (file, end, text) = match &module.agent_tests {
                Some(tests) => (tests.file, tests.body.end, hook(*index)),
                None => (
                    module.file,
                    module.body.end,
                    format!("#[cfg(test)] mod {TEST_MODULE} {{ {} }}", hook(*index)),
                ),
            };
            // A file may end in a comment.
            let newline = if end == self.catalog[file].text.len() { "\n" } else { "" };
            edits.push((file, Edit::insert(end, format!("{newline}{text}"), ())));
        }
        edits
    }
}

/// The end of the last line in `range` that is not blank, or of its text if a brace follows on that line.
fn content_end(text: &str, range: Range<usize>) -> usize {
    let end = range.start + text[range.clone()].trim_end().len();
    let unbroken = if range.end == text.len() { range.end - end } else { 0 };
    end + text[end..range.end].find(['\r', '\n']).unwrap_or(unbroken)
}

fn with_line_endings_of(file: &str, text: &str) -> String {
    let crlf = file.split_inclusive('\n').next().is_some_and(|line| line.ends_with("\r\n"));
    if crlf { text.replace('\n', "\r\n") } else { text.to_owned() }
}
