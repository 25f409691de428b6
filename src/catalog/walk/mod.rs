//! Follows each target's module tree, as rustc does, and collects the syntax of what it meets.

mod declare;
mod modules;

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use proc_macro2::TokenStream;
use syn::{Attribute, Item};

use super::macros::{Expansion, Wrappers, mentions_fn};
use super::workspace::PackageRoots;
use super::{cfg, syntax, *};
use modules::Folders;

/// The items met, in the order of their indexes.
#[derive(Default)]
pub struct Found {
    /// What the ids of each target's functions start with.
    pub target_ids: Vec<String>,
    /// Structs, enums and unions.
    pub types: Vec<(Place, syn::DeriveInput, Range<usize>)>,
    pub aliases: Vec<(Place, syn::ItemType)>,
    /// With the signatures of their compiled methods, and without their items.
    pub traits: Vec<(Place, syn::ItemTrait, Range<usize>)>,
    /// With their associated types, and without their other items.
    pub impls: Vec<(Place, syn::ItemImpl)>,
    pub constants: Vec<FoundConstant>,
    pub functions: Vec<FoundFunction>,
}

pub struct FoundConstant {
    /// Complete but for its type.
    pub record: Constant,
    pub ty: syn::Type,
}

pub struct FoundFunction {
    pub place: Place,
    pub owner: Owner,
    pub attrs: Vec<Attribute>,
    pub visibility: Visibility,
    pub signature: syn::Signature,
    pub span: Range<usize>,
    pub body: Range<usize>,
    /// The calls in its body that may make it untestable.
    pub suspects: Vec<Vec<String>>,
}

/// Where an item is, and under which conditions.
#[derive(Clone)]
pub struct Place {
    pub module: ModuleIx,
    pub file: FileIx,
    /// The `cfg` predicates since the start of the module.
    pub gates: Vec<String>,
    /// The predicate that leaves it out.
    pub disabled_by: Option<String>,
    /// Whether it is inside a block.
    pub nested: bool,
    pub parent: Option<FunctionIx>,
    folders: Rc<Folders>,
}

pub fn walk(root: &Path, packages: Vec<PackageRoots>) -> (Catalog, Found) {
    let mut walker = Walker::default();
    walker.catalog.root = root.to_owned();
    let mut integration_tests = Vec::new();
    for roots in packages {
        walker.cfg = roots.cfg.clone();
        walker.catalog.packages.push(roots.package);
        roots.targets.into_iter().for_each(|target| walker.target(target));
        integration_tests.push((roots.cfg, roots.integration_tests));
    }
    // Last, so that a source file which a test borrows with `#[path]` is not taken for test code.
    for (cfg, files) in integration_tests {
        walker.cfg = cfg;
        for file in files {
            walker.test_file(&file, Folders::beside(&file));
        }
    }
    walker.finish()
}

#[derive(Default)]
struct Walker {
    catalog: Catalog,
    found: Found,
    cfg: Cfg,
    wrappers: Wrappers,
    /// By canonical path. `None` for a file that cannot be used.
    files: HashMap<PathBuf, Option<FileIx>>,
    /// The files being walked, which a circular `#[path]` would enter again.
    open_files: Vec<FileIx>,
    test_files: HashSet<FileIx>,
    product_files: HashSet<FileIx>,
    /// By file and offset, so that a file that two targets share gives each function once.
    functions: HashMap<(FileIx, usize), FunctionIx>,
    opaque_macros: HashSet<(FileIx, Range<usize>)>,
}

impl Walker {
    fn items(&mut self, place: &Place, items: Vec<Item>) {
        items.into_iter().for_each(|item| self.item(place, item));
    }

    fn item(&mut self, outer: &Place, item: Item) {
        if let Item::Mod(module) = &item
            && module.ident == TEST_MODULE
            && !outer.nested
        {
            return self.agent_tests(outer, module);
        }
        let Some(place) = self.enter(outer, syntax::attributes(&item)) else {
            return self.test_item(outer, item);
        };
        match item {
            Item::Mod(module) => self.module(&place, module),
            Item::Macro(call) => self.item_macro(&place, call),
            other => self.declare(&place, other),
        }
    }

    /// The place inside something with these attributes, or `None` if it is test code.
    fn enter(&self, outer: &Place, attrs: &[Attribute]) -> Option<Place> {
        const TEST_ATTRIBUTES: [&str; 7] =
            ["test", "bench", "rstest", "test_case", "quickcheck", "proptest", "wasm_bindgen_test"];
        let is_test =
            |meta: &syn::Meta| TEST_ATTRIBUTES.contains(&&*syntax::last_segment(meta.path()));
        if self.cfg.active(attrs).iter().any(is_test) {
            return None;
        }
        self.behind(outer, &self.cfg.predicates(attrs))
    }

    /// The place behind these predicates, or `None` if only tests pass them.
    fn behind(&self, outer: &Place, predicates: &[TokenStream]) -> Option<Place> {
        let mut place = outer.clone();
        for predicate in predicates {
            if cfg::requires_test(predicate) {
                return None;
            }
            let gate = syntax::compact(predicate);
            if place.disabled_by.is_none() && !self.cfg.holds(predicate) {
                place.disabled_by = Some(gate.clone());
            }
            place.gates.push(gate);
        }
        Some(place)
    }

    fn test_item(&mut self, place: &Place, item: Item) {
        self.mark_test_code(place, syntax::range(&item));
        match item {
            // Generated tests see these names too.
            Item::Use(_) | Item::ExternCrate(_) if self.cfg.keeps(syntax::attributes(&item)) => {
                self.declare(place, item);
            }
            other => self.test_modules(&place.folders, &[other]),
        }
    }

    fn mark_test_code(&mut self, place: &Place, range: Range<usize>) {
        self.catalog.files[place.file.0].test_code.push(range);
    }

    fn item_macro(&mut self, place: &Place, call: syn::ItemMacro) {
        let span = syntax::range(&call);
        if let Some(name) = &call.ident {
            if place.disabled_by.is_none() {
                self.wrappers.define(name.to_string(), &call.mac.tokens);
            }
            if mentions_fn(&call.mac.tokens) {
                self.opaque_macros.insert((place.file, span.clone()));
            }
            return self.define(place, name, None, DefinitionKind::Macro, span);
        }
        match self.wrappers.expand(&call.mac) {
            Expansion::Include(path) => self.include(place, &path),
            Expansion::Arms(arms) => {
                for arm in arms {
                    match self.behind(place, &arm.predicates) {
                        Some(inside) => self.items(&inside, arm.items),
                        None => arm.items.into_iter().for_each(|item| self.test_item(place, item)),
                    }
                }
            }
            Expansion::Opaque(mut items) => {
                if items.is_empty() || mentions_fn(&call.mac.tokens) {
                    self.opaque_macros.insert((place.file, span));
                }
                items.retain(|item| match item {
                    Item::Mod(module) => module.content.is_none(),
                    other => matches!(other, Item::Struct(_) | Item::Enum(_) | Item::Use(_)),
                });
                self.items(place, items);
            }
        }
    }

    fn finish(mut self) -> (Catalog, Found) {
        for (file, span) in self.opaque_macros {
            let file = &mut self.catalog.files[file.0];
            file.macro_lines += file.line_of(span.end) - file.line_of(span.start) + 1;
        }
        for file in self.test_files.difference(&self.product_files) {
            let file = &mut self.catalog.files[file.0];
            file.test_code = std::iter::once(0..file.text.len()).collect();
        }
        for file in &mut self.catalog.files {
            file.test_code.sort_by_key(|range| range.start);
            file.test_code.dedup();
        }
        (self.catalog, self.found)
    }
}
