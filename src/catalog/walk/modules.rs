//! Finds and opens the file of each module.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use syn::ext::IdentExt;
use syn::{Item, ItemMod};

use super::{Place, Walker};
use crate::catalog::macros::Expansion;
use crate::catalog::workspace::{TargetRoot, relative};
use crate::catalog::{source, syntax, *};

/// Files that declare each other deeper than this are taken for a mistake.
const MAX_OPEN_FILES: usize = 128;

/// Where the files of a module's children are sought.
pub struct Folders {
    /// For a plain `mod child;`.
    children: PathBuf,
    /// For `#[path]`.
    paths: PathBuf,
}

impl Folders {
    /// For a crate root, a `mod.rs`, or a file that `#[path]` or `include!` names.
    pub fn beside(file: &Path) -> Folders {
        Folders::both(file.parent().unwrap_or(file).to_owned())
    }

    fn both(folder: PathBuf) -> Folders {
        Folders { children: folder.clone(), paths: folder }
    }
}

impl Walker {
    pub(super) fn target(&mut self, root: TargetRoot) {
        let Some((file, syntax)) = self.open(&root.file) else { return };
        let target = TargetIx(self.catalog.targets.len());
        let module = ModuleIx(self.catalog.modules.len());
        self.found.target_ids.push(root.id);
        self.catalog.targets.push(Target {
            package: PackageIx(self.catalog.packages.len() - 1),
            name: root.name,
            kind: root.kind,
            edition: root.edition,
            no_std: self.cfg.active(&syntax.attrs).iter().any(|it| it.path().is_ident("no_std")),
            cfg: self.cfg.clone(),
            root: module,
            untested: root.untested,
        });
        let folders = Rc::new(Folders::beside(&root.file));
        let outer = Place {
            module,
            file,
            gates: vec![],
            disabled_by: None,
            nested: false,
            parent: None,
            folders,
        };
        let mut place = self.enter(&outer, &syntax.attrs).unwrap_or(outer);
        let body = 0..self.catalog[file].text.len();
        self.add_module(&mut place, target, None, body, &syntax.attrs);
        self.file_items(&place, syntax.items);
    }

    pub(super) fn module(&mut self, outer: &Place, item: ItemMod) {
        let mut place = outer.clone();
        let target = self.catalog[outer.module].target;
        let declared = Some((outer, &item));
        if let Some((braces, _)) = &item.content {
            place.folders = Rc::new(self.inline_folders(&outer.folders, &item));
            if !outer.nested {
                self.add_module(&mut place, target, declared, syntax::inside(braces), &item.attrs);
            }
            return self.items(&place, item.content.map(|it| it.1).unwrap_or_default());
        }
        let (path, folders) = self.locate(&outer.folders, &item);
        if outer.disabled_by.is_some() && !path.exists() {
            return;
        }
        let Some((file, syntax)) = self.open(&path) else { return };
        let Some(inner) = self.enter(outer, &syntax.attrs) else {
            self.mark_test_code(outer, syntax::range(&item));
            self.test_file(&path, folders);
            return;
        };
        place = Place { file, folders: Rc::new(folders), ..inner };
        if !outer.nested {
            let body = 0..self.catalog[file].text.len();
            self.add_module(&mut place, target, declared, body, &syntax.attrs);
        }
        self.file_items(&place, syntax.items);
    }

    pub(super) fn include(&mut self, outer: &Place, written: &str) {
        let includer = self.catalog.root.join(&self.catalog[outer.file].path);
        let path = includer.with_file_name(written);
        let Some((file, syntax)) = self.open(&path) else { return };
        let place = Place { file, folders: Rc::new(Folders::beside(&path)), ..outer.clone() };
        self.file_items(&place, syntax.items);
    }

    pub(super) fn agent_tests(&mut self, place: &Place, item: &ItemMod) {
        let range = syntax::range(item);
        self.mark_test_code(place, range.clone());
        let content = match &item.content {
            Some((braces, _)) => Some((place.file, syntax::inside(braces))),
            None => {
                let (path, folders) = self.locate(&place.folders, item);
                self.test_file(&path, folders).map(|file| (file, 0..self.catalog[file].text.len()))
            }
        };
        // The range of one in an included file would not index the module's own file.
        if place.file == self.catalog[place.module].file {
            self.catalog.modules[place.module.0].agent_tests =
                content.map(|(file, body)| TestModule { item: range, file, body });
        }
    }

    /// Lists a file that only tests compile, and the files of its modules.
    pub(super) fn test_file(&mut self, path: &Path, folders: Folders) -> Option<FileIx> {
        let file = self.load(path)?;
        if self.test_files.insert(file) && self.catalog[file].text.contains("mod ") {
            // rustc reports a test file that does not parse; nothing is lost here but its modules.
            let items = source::parse(&self.catalog[file].text).map(|it| it.items);
            self.test_modules(&folders, &items.unwrap_or_default());
        }
        Some(file)
    }

    pub(super) fn test_modules(&mut self, folders: &Folders, items: &[Item]) {
        for item in items {
            match item {
                Item::Mod(module @ ItemMod { content: Some((_, items)), .. }) => {
                    self.test_modules(&self.inline_folders(folders, module), items);
                }
                Item::Mod(module) => {
                    let (path, folders) = self.locate(folders, module);
                    if path.exists() {
                        self.test_file(&path, folders);
                    }
                }
                Item::Macro(call) => match self.wrappers.expand(&call.mac) {
                    Expansion::Arms(arms) => {
                        arms.iter().for_each(|arm| self.test_modules(folders, &arm.items));
                    }
                    Expansion::Opaque(items) => self.test_modules(folders, &items),
                    Expansion::Include(_) => {}
                },
                _ => {}
            }
        }
    }

    /// Records a module and moves `place` into it.
    fn add_module(
        &mut self,
        place: &mut Place,
        target: TargetIx,
        declared: Option<(&Place, &ItemMod)>,
        body: Range<usize>,
        attrs: &[syn::Attribute],
    ) {
        place.module = ModuleIx(self.catalog.modules.len());
        place.gates.clear();
        let mut path = Vec::new();
        if let Some((outer, item)) = declared {
            path.clone_from(&self.catalog[outer.module].path);
            path.push(item.ident.to_string());
            if place.disabled_by.is_none() {
                self.bind(outer, &item.ident, &item.vis, Def::Module(place.module));
            }
        }
        self.catalog.names.scopes.push(Default::default());
        self.catalog.modules.push(Module {
            target,
            path,
            file: place.file,
            body,
            inline: declared.is_some_and(|(_, item)| item.content.is_some()),
            agent_tests: None,
            parent: declared.map(|(outer, _)| outer.module),
            compiled: place.disabled_by.is_none(),
            docs: syntax::docs(attrs),
        });
    }

    fn file_items(&mut self, place: &Place, items: Vec<Item>) {
        self.product_files.insert(place.file);
        self.open_files.push(place.file);
        self.items(place, items);
        self.open_files.pop();
    }

    fn path_attribute(&self, item: &ItemMod) -> Option<String> {
        self.cfg.active(&item.attrs).iter().find_map(|meta| syntax::string_value(meta, "path"))
    }

    fn inline_folders(&self, outer: &Folders, item: &ItemMod) -> Folders {
        Folders::both(match self.path_attribute(item) {
            Some(path) => outer.paths.join(path),
            None => outer.children.join(item.ident.unraw().to_string()),
        })
    }

    fn locate(&self, outer: &Folders, item: &ItemMod) -> (PathBuf, Folders) {
        if let Some(path) = self.path_attribute(item) {
            let file = outer.paths.join(path);
            return (file.clone(), Folders::beside(&file));
        }
        let folder = outer.children.join(item.ident.unraw().to_string());
        if folder.join("mod.rs").is_file() {
            return (folder.join("mod.rs"), Folders::both(folder));
        }
        (folder.with_extension("rs"), Folders { children: folder, paths: outer.children.clone() })
    }

    fn open(&mut self, path: &Path) -> Option<(FileIx, syn::File)> {
        let file = self.load(path)?;
        let parsed = match self.open_files.contains(&file) || self.open_files.len() > MAX_OPEN_FILES
        {
            true => Err(anyhow::anyhow!("its modules are circular, or over {MAX_OPEN_FILES} deep")),
            false => source::parse(&self.catalog[file].text),
        };
        let shown = self.catalog[file].path.clone();
        Some((file, parsed.map_err(|cause| self.warn(&shown, &cause)).ok()?))
    }

    fn load(&mut self, path: &Path) -> Option<FileIx> {
        let path = dunce::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        if let Some(known) = self.files.get(&path) {
            return *known;
        }
        let shown = relative(&self.catalog.root, &path);
        let text = source::read(&path).map_err(|cause| self.warn(&shown, &cause)).ok();
        let file = text.map(|text| {
            self.catalog.files.push(SourceFile::new(shown, text));
            FileIx(self.catalog.files.len() - 1)
        });
        self.files.insert(path, file);
        file
    }

    fn warn(&mut self, path: &str, cause: &anyhow::Error) {
        let warning = format!("{path} is skipped: {cause:#}");
        if !self.catalog.warnings.contains(&warning) {
            self.catalog.warnings.push(warning);
        }
    }
}
