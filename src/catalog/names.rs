//! Resolves paths through modules, imports and globs, as rustc does.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::*;

/// What a name stands for.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Def {
    Module(ModuleIx),
    Type(TypeIx),
    Alias(AliasIx),
    Trait(TraitIx),
    Function(FunctionIx),
    Constant(ConstantIx),
    /// Something below a type, such as an enum's variant.
    Member(TypeIx, String),
    /// Something that the catalog cannot see, by its path.
    External(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Namespace {
    Types,
    Values,
}

#[derive(Debug, Default)]
pub(super) struct Names {
    /// One for each module.
    pub scopes: Vec<Scope>,
    /// By their last name.
    pub definitions: HashMap<String, Vec<Definition>>,
    /// Where each item is declared or re-exported.
    pub routes: HashMap<Def, Vec<Route>>,
    /// The functions that return a type without being given one.
    pub makers: HashMap<TypeIx, Vec<FunctionIx>>,
    /// For a module, those that re-export all of it.
    pub glob_routes: HashMap<ModuleIx, Vec<(ModuleIx, Visibility)>>,
}

#[derive(Debug, Default)]
pub(super) struct Scope {
    pub bindings: BTreeMap<String, Vec<Binding>>,
    pub globs: Vec<(Import, Visibility)>,
}

#[derive(Debug)]
pub(super) struct Binding {
    pub source: Source,
    pub visibility: Visibility,
}

#[derive(Debug)]
pub(super) enum Source {
    Item(Def),
    Import(Import),
    ExternCrate(String),
}

#[derive(Debug)]
pub(super) struct Import {
    pub path: Vec<String>,
    /// Whether it has any kind of `pub`.
    pub is_reexport: bool,
}

#[derive(Debug)]
pub(super) struct Route {
    pub module: ModuleIx,
    pub name: String,
    pub visibility: Visibility,
}

impl Catalog {
    /// What a path stands for in a module, among types first and then among values.
    pub fn resolve(&self, module: ModuleIx, path: &str) -> Def {
        let path: Vec<String> = path.split("::").map(|name| name.trim().to_owned()).collect();
        match self.resolve_in(module, &path, Namespace::Types) {
            Def::External(_) => self.resolve_in(module, &path, Namespace::Values),
            def => def,
        }
    }

    pub(super) fn resolve_in(
        &self,
        module: ModuleIx,
        path: &[String],
        namespace: Namespace,
    ) -> Def {
        let def = Resolver::new(self).path(module, path, namespace);
        def.unwrap_or_else(|| Def::External(path.join("::")))
    }

    /// What a module declares or imports under a name.
    pub(super) fn binding(&self, module: ModuleIx, name: &str) -> Option<Def> {
        let find = |namespace| Resolver::new(self).member(module, name, namespace, module);
        find(Namespace::Types).or_else(|| find(Namespace::Values))
    }

    /// Whether code in a module may use something of this visibility.
    pub fn visible(&self, from: ModuleIx, visibility: &Visibility) -> bool {
        match visibility {
            Visibility::Public => true,
            Visibility::Within(scope) => self.ancestors(from).any(|module| module == *scope),
        }
    }

    /// The module itself, then its parents up to the crate root.
    pub fn ancestors(&self, module: ModuleIx) -> impl Iterator<Item = ModuleIx> {
        std::iter::successors(Some(module), |module| self[*module].parent)
    }

    /// The library of the catalog that code in `from` knows by this name.
    pub(super) fn library(&self, from: TargetIx, name: &str) -> Option<ModuleIx> {
        let package = self[from].package;
        let is_linked = |target: &Target| match target.package == package {
            true => self[from].kind == TargetKind::Binary,
            false => self[package].dependencies.iter().any(|dependency| dependency == name),
        };
        let mut libraries = self.targets.iter().filter(|it| it.kind == TargetKind::Library);
        libraries.find(|it| is_linked(it) && it.crate_name() == name).map(|it| it.root)
    }

    /// Records where each item can be imported from, once every module is declared.
    pub(super) fn index_routes(&mut self) {
        let mut routes: HashMap<Def, Vec<Route>> = HashMap::new();
        let mut glob_routes: HashMap<ModuleIx, Vec<_>> = HashMap::new();
        for (index, scope) in self.names.scopes.iter().enumerate() {
            let module = ModuleIx(index);
            let import = |import, namespace| Resolver::new(self).import(module, import, namespace);
            for (name, bindings) in scope.bindings.iter().filter(|(name, _)| *name != "_") {
                for Binding { source, visibility } in bindings {
                    let defs = match source {
                        Source::Item(def) => [Some(def.clone()), None],
                        Source::Import(it) if it.is_reexport => {
                            [import(it, Namespace::Types), import(it, Namespace::Values)]
                        }
                        _ => continue,
                    };
                    for def in defs.into_iter().flatten() {
                        let route = Route { module, name: name.clone(), visibility: *visibility };
                        routes.entry(def).or_default().push(route);
                    }
                }
            }
            for (glob, visibility) in scope.globs.iter().filter(|(glob, _)| glob.is_reexport) {
                if let Some(Def::Module(source)) = import(glob, Namespace::Types) {
                    glob_routes.entry(source).or_default().push((module, *visibility));
                }
            }
        }
        self.names.routes = routes;
        self.names.glob_routes = glob_routes;
    }
}

/// One look-up. Imports may form cycles, so it remembers what it has asked.
struct Resolver<'a> {
    catalog: &'a Catalog,
    answers: HashMap<(ModuleIx, &'a str, Namespace, ModuleIx), Option<Def>>,
    open_imports: HashSet<*const Import>,
}

impl<'a> Resolver<'a> {
    fn new(catalog: &'a Catalog) -> Self {
        Resolver { catalog, answers: HashMap::new(), open_imports: HashSet::new() }
    }

    fn import(
        &mut self,
        module: ModuleIx,
        import: &'a Import,
        namespace: Namespace,
    ) -> Option<Def> {
        if !self.open_imports.insert(import) {
            return None;
        }
        let target = &self.catalog[self.catalog[module].target];
        let is_relative = import.path.first().is_some_and(|it| it == "self" || it == "super");
        let start = if target.edition == 2015 && !is_relative { target.root } else { module };
        let def = self.path(start, &import.path, namespace);
        self.open_imports.remove(&std::ptr::from_ref(import));
        def
    }

    fn path(&mut self, from: ModuleIx, path: &'a [String], namespace: Namespace) -> Option<Def> {
        let target = &self.catalog[self.catalog[from].target];
        let namespace_at =
            |index| if index + 1 == path.len() { namespace } else { Namespace::Types };
        let (mut def, taken) = match path.first()?.as_str() {
            "" if target.edition == 2015 => (Def::Module(target.root), 1),
            "" => (self.extern_crate(from, path.get(1)?), 2),
            "crate" => (Def::Module(target.root), 1),
            "self" | "super" => (Def::Module(from), 0),
            name => {
                let found = self.member(from, name, namespace_at(0), from);
                (found.unwrap_or_else(|| self.extern_crate(from, name)), 1)
            }
        };
        for (index, name) in path.iter().enumerate().skip(taken) {
            def = match (def, name.as_str()) {
                (def, "self") => def,
                (Def::Module(module), "super") => Def::Module(self.catalog[module].parent?),
                (Def::Module(module), _) => {
                    self.member(module, name, namespace_at(index), module)?
                }
                (Def::Type(ty), _) => Def::Member(ty, name.clone()),
                (Def::External(path), _) => Def::External(format!("{path}::{name}")),
                _ => return None,
            };
        }
        Some(def)
    }

    fn extern_crate(&self, from: ModuleIx, name: &str) -> Def {
        let target = self.catalog[from].target;
        let root = self.catalog[target].root;
        let at_root = self.catalog.names.scopes[root.0].bindings.get(name).into_iter().flatten();
        let mut declared = at_root.filter_map(|binding| match &binding.source {
            Source::ExternCrate(original) => Some(original.as_str()),
            _ => None,
        });
        match declared.next().unwrap_or(name) {
            "self" => Def::Module(root),
            "core" | "alloc" => Def::External("std".to_owned()),
            name => {
                self.catalog.library(target, name).map_or(Def::External(name.into()), Def::Module)
            }
        }
    }

    /// What `name` is in `module`, as far as `viewer` may see it.
    fn member(
        &mut self,
        module: ModuleIx,
        name: &'a str,
        namespace: Namespace,
        viewer: ModuleIx,
    ) -> Option<Def> {
        let key = (module, name, namespace, viewer);
        if let Some(answer) = self.answers.get(&key) {
            return answer.clone();
        }
        self.answers.insert(key, None);
        let answer = self.search(module, name, namespace, viewer);
        self.answers.insert(key, answer.clone());
        answer
    }

    fn search(
        &mut self,
        module: ModuleIx,
        name: &'a str,
        namespace: Namespace,
        viewer: ModuleIx,
    ) -> Option<Def> {
        let catalog = self.catalog;
        let scope = &catalog.names.scopes[module.0];
        let bindings = scope.bindings.get(name).into_iter().flatten();
        // An external item's namespace is unknown, so any local one comes first.
        let mut external = None;
        for binding in bindings.filter(|binding| catalog.visible(viewer, &binding.visibility)) {
            let def = match &binding.source {
                Source::Item(def) => {
                    let is_value = matches!(def, Def::Function(_) | Def::Constant(_));
                    (is_value == (namespace == Namespace::Values)).then(|| def.clone())
                }
                Source::Import(import) => self.import(module, import, namespace),
                Source::ExternCrate(original) => Some(self.extern_crate(module, original)),
            };
            match def {
                Some(Def::External(_)) => external = def,
                Some(_) => return def,
                None => {}
            }
        }
        if external.is_some() {
            return external;
        }
        let mut globs = scope.globs.iter().filter(|(_, it)| catalog.visible(viewer, it));
        globs.find_map(|(glob, _)| match self.import(module, glob, Namespace::Types)? {
            Def::Module(source) => self.member(source, name, namespace, module),
            _ => None,
        })
    }
}
