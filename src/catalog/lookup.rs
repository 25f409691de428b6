//! The questions that other parts ask of a catalog.

use std::collections::{HashSet, VecDeque};

use super::*;

/// How a test spells an item without a clash.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Naming {
    /// A plain name, or a path where the name stands for something else.
    pub name: String,
    /// The path that the test must `use` first.
    pub import: Option<String>,
}

/// Importing one of these names would change what a test's other lines mean.
const PRELUDE: [&str; 9] =
    ["Box", "Err", "None", "Ok", "Option", "Result", "Some", "String", "Vec"];

impl Catalog {
    pub fn function_indexes(&self) -> impl Iterator<Item = FunctionIx> + use<> {
        (0..self.functions.len()).map(FunctionIx)
    }

    pub fn target_of(&self, function: FunctionIx) -> &Target {
        &self[self[self[function].module].target]
    }

    pub fn source_of(&self, function: FunctionIx) -> &str {
        &self[self[function].file].text[self[function].span.clone()]
    }

    /// The items that a name or path may mean in a module: `Version`, `parse::Error`,
    /// `Version::new`, `tri!`. Where it does not resolve, every item of that name, nearest first.
    pub fn definition(&self, from: ModuleIx, name: &str) -> Vec<Definition> {
        let path = name.trim().trim_end_matches(['!', '(', ')']);
        let path = path.split_once('<').map_or(path, |(head, _)| head);
        let own_crate = format!("{}::", self[self[from].target].crate_name());
        let path = path.strip_prefix(&own_crate).map_or(path.into(), |it| format!("crate::{it}"));
        let named = |name: &str| self.names.definitions.get(name).cloned().unwrap_or_default();
        let exactly = |name: &str, file: FileIx, span: &std::ops::Range<usize>| {
            named(name)
                .into_iter()
                .filter(|it| it.file == file && it.span == *span)
                .take(1)
                .collect()
        };
        let owner = path.rsplit("::").nth(1).filter(|it| it.starts_with(char::is_uppercase));
        let mut found = named(last_segment(&path));
        match self.resolve(from, &path) {
            Def::Type(it) => return exactly(&self[it].name, self[it].file, &self[it].span),
            Def::Trait(it) => return exactly(&self[it].name, self[it].file, &self[it].span),
            Def::Function(it) => return exactly(&self[it].name, self[it].file, &self[it].span),
            Def::Constant(it) => return exactly(&self[it].name, self[it].file, &self[it].span),
            Def::Member(ty, _) => {
                found.retain(|it| [owner, Some(&self[ty].name)].contains(&it.owner.as_deref()));
                if found.is_empty() {
                    return exactly(&self[ty].name, self[ty].file, &self[ty].span);
                }
                return found;
            }
            _ => {}
        }
        found.retain(|it| owner.is_none() || it.owner.as_deref() == owner);
        found.sort_by_key(|it| (it.module != from, self[it.module].target != self[from].target));
        found
    }

    /// Whether `use super::*` in a child of the module brings this name in.
    pub fn in_scope(&self, module: ModuleIx, name: &str) -> bool {
        self.binding(module, name).is_some()
    }

    /// The names that a module declares or imports one by one, sorted.
    pub fn names_in(&self, module: ModuleIx) -> impl Iterator<Item = &str> {
        self.names.scopes[module.0].bindings.keys().map(String::as_str).filter(|name| *name != "_")
    }

    /// A path such as `crate::parse::Error` to an item of that name which the module can reach.
    pub fn import_for(&self, module: ModuleIx, name: &str) -> Option<String> {
        let declared =
            self.names.scopes.iter().enumerate().filter(|it| it.1.bindings.contains_key(name));
        let defs = declared.filter_map(|(index, _)| self.binding(ModuleIx(index), name));
        let paths = defs.filter_map(|def| self.path_to(module, &def));
        paths
            .filter(|path| last_segment(path) == name)
            .min_by_key(|path| (!path.starts_with("crate::"), path.matches("::").count()))
    }

    /// A type by its defining path, as `std::any::type_name` prints it without arguments.
    pub fn type_by_path(&self, target: TargetIx, path: &str) -> Option<TypeIx> {
        let (crate_name, rest) = path.split_once("::")?;
        let own = (self[target].crate_name() == crate_name).then_some(self[target].root);
        let find = |root: ModuleIx| {
            let mut def = Def::Module(root);
            for name in rest.split("::") {
                let Def::Module(module) = def else { return None };
                let scope = &self.names.scopes[module.0].bindings;
                let bindings = scope.get(name).or_else(|| scope.get(&format!("r#{name}")))?;
                def = bindings.iter().find_map(|binding| match &binding.source {
                    names::Source::Item(it @ (Def::Module(_) | Def::Type(_))) => Some(it.clone()),
                    _ => None,
                })?;
            }
            if let Def::Type(ty) = def { Some(ty) } else { None }
        };
        own.into_iter().chain(self.library(target, crate_name)).find_map(find)
    }

    /// How a test of the module spells a type, if it can.
    pub fn naming(&self, module: ModuleIx, ty: TypeIx) -> Option<Naming> {
        self.naming_of(module, &Def::Type(ty))
    }

    /// How a test of the module spells any item of the catalog, if it can.
    pub fn naming_of(&self, module: ModuleIx, def: &Def) -> Option<Naming> {
        let mut routes = self.names.routes.get(def)?.iter();
        if let Some(route) = routes.find(|route| self.resolve(module, &route.name) == *def) {
            return Some(Naming { name: route.name.clone(), import: None });
        }
        let path = self.path_to(module, def)?;
        let name = last_segment(&path);
        Some(match self.in_scope(module, name) || PRELUDE.contains(&name) {
            true => Naming { name: path, import: None },
            false => Naming { name: name.to_owned(), import: Some(path) },
        })
    }

    /// The shortest path by which a module reaches an item.
    pub fn path_to(&self, from: ModuleIx, def: &Def) -> Option<String> {
        let target = self[from].target;
        self.shortest_route(def, &|visibility| self.visible(from, visibility), &|root| {
            if root == self[target].root {
                return Some("crate".to_owned());
            }
            let name = self[self[root].target].crate_name();
            (self.library(target, &name) == Some(root)).then_some(name)
        })
    }

    /// Whether a user of the crate can name an item.
    pub fn is_exported(&self, def: &Def) -> bool {
        let library = |root: ModuleIx| {
            (self[self[root].target].kind == TargetKind::Library).then(String::new)
        };
        self.shortest_route(def, &|visibility| *visibility == Visibility::Public, &library)
            .is_some()
    }

    /// Searches from an item up to a crate root that `root_name` can spell.
    fn shortest_route(
        &self,
        def: &Def,
        may_pass: &dyn Fn(&Visibility) -> bool,
        root_name: &dyn Fn(ModuleIx) -> Option<String>,
    ) -> Option<String> {
        let routes = |def: &Def| {
            self.names.routes.get(def).into_iter().flatten().filter(|it| may_pass(&it.visibility))
        };
        let mut queue: VecDeque<_> = routes(def).map(|it| (it.module, it.name.clone())).collect();
        let mut seen = HashSet::new();
        while let Some((module, rest)) = queue.pop_front() {
            if !seen.insert(module) {
                continue;
            }
            if self[module].parent.is_none()
                && let Some(root) = root_name(module)
            {
                return Some(format!("{root}::{rest}"));
            }
            let globs = self.names.glob_routes.get(&module).into_iter().flatten();
            for (importer, _) in globs.filter(|(_, visibility)| may_pass(visibility)) {
                queue.push_front((*importer, rest.clone()));
            }
            let parents = routes(&Def::Module(module));
            queue.extend(parents.map(|route| (route.module, format!("{}::{rest}", route.name))));
        }
        None
    }

    /// The type of a function's impl.
    pub fn self_ty(&self, function: FunctionIx) -> Option<&Ty> {
        match self[function].owner {
            Owner::Impl(owner) => Some(&self[owner].self_ty),
            Owner::Free | Owner::Trait(_) => None,
        }
    }

    /// The generics of a function's impl or trait, then its own.
    pub fn generics_of(&self, function: FunctionIx) -> impl Iterator<Item = &Generics> {
        let outer = match self[function].owner {
            Owner::Impl(owner) => Some(&self[owner].generics),
            Owner::Trait(owner) => Some(&self[owner].generics),
            Owner::Free => None,
        };
        outer.into_iter().chain([&self[function].signature.generics])
    }

    /// The catalog's types in a function's impl and signature, each once, its own type first.
    pub fn types_of(&self, function: FunctionIx) -> Vec<TypeIx> {
        let signature = &self[function].signature;
        let types =
            self.self_ty(function).into_iter().chain(signature.inputs()).chain([&signature.output]);
        let mut seen = HashSet::new();
        types.flat_map(Ty::parts).filter_map(Ty::local).filter(|ty| seen.insert(*ty)).collect()
    }

    /// The catalog's traits that a function belongs to or that bound its types, each once.
    /// `Trait::impls` has their implementors.
    pub fn traits_of(&self, function: FunctionIx) -> Vec<TraitIx> {
        let own = match self[function].owner {
            Owner::Trait(owner) => Some(owner),
            Owner::Impl(owner) => self[owner].of_trait.as_ref().and_then(|bound| bound.local),
            Owner::Free => None,
        };
        let declared = self.generics_of(function).flat_map(|it| &it.predicates).map(|it| &it.1);
        let inline =
            self[function].signature.inputs().flat_map(Ty::parts).flat_map(|ty| match ty {
                Ty::Dyn(bounds) | Ty::Impl(bounds) => bounds.as_slice(),
                _ => &[],
            });
        let bounds = declared.chain(inline).filter_map(|bound| bound.local);
        let mut seen = HashSet::new();
        own.into_iter().chain(bounds).filter(|it| seen.insert(*it)).collect()
    }

    /// The functions that return a type, perhaps in an `Option` or `Result`, without being given
    /// one. Its own associated functions come first.
    pub fn constructors(&self, ty: TypeIx) -> Vec<FunctionIx> {
        let mut found = self.names.makers.get(&ty).cloned().unwrap_or_default();
        found.sort_by_key(|&it| {
            (self.self_ty(it).and_then(Ty::local) != Some(ty), !self[it].public)
        });
        found
    }
}
