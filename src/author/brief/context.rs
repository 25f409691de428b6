//! The definitions that a function's test is most likely to need, best first, as far as they fit.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashSet};

use super::excerpt;
use super::index::{CallIndex, Mention, mentions};
use super::reach::{
    constructors, entry_point, has_hidden_fields, inherent_functions, input_types, is_callable,
    visible_parts,
};
use super::text::{Allowance, clip, terse};
use crate::catalog::{
    Catalog, ConstantIx, Def, DefinitionKind, FunctionIx, ModuleIx, Owner, Shape, TraitIx, Ty,
    TypeIx, last_segment,
};

const CONSTRUCTORS: usize = 4;
const SOURCE_STEPS: usize = 2;
const METHODS: usize = 6;
const IMPLEMENTORS: usize = 5;
const CALLERS: usize = 2;
const NAMES_IN_SCOPE: usize = 20;
/// A longer callee is shown by its signature.
const CALLEE_BYTES: usize = 700;
const CALLER_BYTES: usize = 1_000;

pub struct Context {
    pub definitions: String,
    /// What `use super::*` brings in, of what is shown and of other crates' items.
    pub in_scope: BTreeSet<String>,
    /// The paths of the rest.
    pub imports: BTreeSet<String>,
}

impl Context {
    pub fn gather(
        catalog: &Catalog,
        calls: &CallIndex,
        function: FunctionIx,
        bytes: usize,
    ) -> Self {
        let mut gatherer = Gatherer {
            catalog,
            calls,
            module: catalog[function].module,
            room: Allowance::new(bytes),
            blocks: Vec::new(),
            seen: HashSet::from([Def::Function(function)]),
            shown: Vec::new(),
        };
        gatherer.gather(function);
        gatherer.finish()
    }
}

struct Gatherer<'a> {
    catalog: &'a Catalog,
    calls: &'a CallIndex,
    /// Where the test goes.
    module: ModuleIx,
    room: Allowance,
    blocks: Vec<String>,
    seen: HashSet<Def>,
    /// The items that a test may want to name.
    shown: Vec<Def>,
}

impl Gatherer<'_> {
    fn gather(&mut self, function: FunctionIx) {
        let catalog = self.catalog;
        let entry = entry_point(catalog, function);
        if entry != function {
            self.add_caller(entry);
        }
        let (types, inputs) = (catalog.types_of(entry), input_types(catalog, entry));
        let signature = excerpt::signature(catalog, entry);
        let aliases =
            mentions(&signature).filter(|it| matches!(self.resolve(it.path), Def::Alias(_)));
        for alias in aliases.collect::<Vec<_>>() {
            self.add_named(alias.path, DefinitionKind::Alias);
        }
        for &ty in &types {
            self.add_type(ty);
            if inputs.contains(&ty) {
                self.add_constructors(ty, CONSTRUCTORS);
                self.add_sources(ty, SOURCE_STEPS);
            }
        }
        for bound in catalog.traits_of(entry) {
            self.add_trait(bound, entry);
        }
        if inputs.iter().any(|ty| !self.can_build(*ty)) {
            for caller in self.callers(entry) {
                self.add_caller(caller);
            }
        }
        let parts: Vec<_> =
            types.iter().flat_map(|ty| visible_parts(catalog, self.module, *ty)).collect();
        self.add_mentioned(function, &[&types[..], &parts].concat());
        for &ty in &types {
            self.add_methods(ty, inputs.contains(&ty));
        }
        self.add_call_sites(entry);
        for part in parts {
            self.add_type(part);
            self.add_constructors(part, 2);
        }
    }

    fn finish(self) -> Context {
        let Self { catalog, module, .. } = self;
        let external = catalog.names_in(module).filter_map(|name| match self.resolve(name) {
            Def::External(path) if last_segment(&path) != name => Some(format!("{name} ({path})")),
            Def::External(_) => Some(name.to_owned()),
            _ => None,
        });
        let mut in_scope: BTreeSet<_> = external.take(NAMES_IN_SCOPE).collect();
        let mut imports = BTreeSet::new();
        for def in &self.shown {
            let Some(naming) = catalog.naming_of(module, def) else { continue };
            let mut path = naming.import.unwrap_or(naming.name);
            let list = if path.contains("::") { &mut imports } else { &mut in_scope };
            if let Some(name) = own_name(catalog, def).filter(|name| *name != last_segment(&path)) {
                path = format!("{path} (`{name}` above)");
            }
            list.insert(path);
        }
        Context { definitions: self.blocks.join("\n"), in_scope, imports }
    }

    fn add(&mut self, block: String) -> bool {
        let added = !block.is_empty() && !self.blocks.contains(&block) && self.room.admit(&block);
        if added {
            self.blocks.push(block);
        }
        added
    }

    /// Each item gets one chance.
    fn add_item(&mut self, def: Def, block: impl FnOnce() -> String) {
        if self.seen.insert(def.clone()) && self.add(block()) {
            self.shown.push(def);
        }
    }

    fn add_type(&mut self, ty: TypeIx) {
        let (catalog, module) = (self.catalog, self.module);
        self.add_item(Def::Type(ty), || {
            let definition = excerpt::type_def(catalog, ty);
            let name = &catalog[ty].name;
            match (catalog.naming(module, ty), has_hidden_fields(catalog, module, ty)) {
                (None, _) => format!("{definition}\n// The test cannot name {name}."),
                (_, true) => {
                    format!("{definition}\n// Its private fields are out of the test's reach.")
                }
                (_, false) => definition,
            }
        });
    }

    fn add_signatures(&mut self, mut functions: Vec<FunctionIx>, most: usize) {
        functions.retain(|function| !self.seen.contains(&Def::Function(*function)));
        functions.truncate(most);
        if self.add(excerpt::signatures(self.catalog, &functions)) {
            self.seen.extend(functions.iter().copied().map(Def::Function));
            self.shown.extend(functions.into_iter().map(Def::Function));
        }
    }

    fn add_constructors(&mut self, ty: TypeIx, most: usize) {
        // `From` and its kin are already listed under the type.
        let mut found = constructors(self.catalog, self.module, ty);
        found.retain(|function| self.catalog[*function].trait_name.is_none());
        found.truncate(most);
        self.add_signatures(found, most);
    }

    /// For a type that only other values of the crate hand out, how to get one of those.
    fn add_sources(&mut self, ty: TypeIx, steps: usize) {
        let (catalog, module) = (self.catalog, self.module);
        let maker = constructors(catalog, module, ty).first().copied().filter(|_| steps > 0);
        let Some(giver) = maker.and_then(|maker| input_types(catalog, maker).first().copied())
        else {
            return;
        };
        let holder = (0..catalog.types.len()).map(TypeIx).find(|holder| {
            matches!(catalog[*holder].shape, Shape::Enum(_))
                && catalog[*holder].module == catalog[ty].module
                && visible_parts(catalog, module, *holder).contains(&ty)
        });
        let source = holder.unwrap_or(giver);
        if Some(source) == holder {
            self.add_type(source);
        }
        self.add_constructors(source, 2);
        self.shown.push(Def::Type(source));
        self.add_sources(source, steps - 1);
    }

    /// The most used ways to bring a value into a state, and to look at one.
    fn add_methods(&mut self, ty: TypeIx, is_input: bool) {
        let catalog = self.catalog;
        let mut methods: Vec<_> = inherent_functions(catalog, ty)
            .filter(|method| is_callable(catalog, self.module, *method))
            .filter(|method| catalog[*method].signature.receiver.is_some())
            .collect();
        methods.sort_by_key(|method| {
            Reverse(self.calls.callers(catalog, &catalog[*method].name).len())
        });
        let (changing, looking): (Vec<_>, Vec<_>) = methods.into_iter().partition(|method| {
            !matches!(catalog[*method].signature.receiver, Some(Ty::Ref { mutable: false, .. }))
        });
        let changing = changing.into_iter().take(if is_input { METHODS / 2 } else { 0 });
        self.add_signatures(changing.chain(looking).collect(), METHODS);
    }

    fn add_trait(&mut self, bound: TraitIx, function: FunctionIx) {
        let catalog = self.catalog;
        if matches!(catalog[function].owner, Owner::Impl(_))
            && catalog[function].trait_name.as_ref() == Some(&catalog[bound].name)
        {
            // The function's own impl is the implementor, and the trait need only be in scope.
            return self.shown.push(Def::Trait(bound));
        }
        let impls = &catalog[bound].impls[..catalog[bound].impls.len().min(IMPLEMENTORS)];
        self.add_item(Def::Trait(bound), || excerpt::trait_def(catalog, bound));
        let headers: Vec<_> =
            impls.iter().map(|it| excerpt::header(catalog, *it) + " { … }").collect();
        self.add(headers.join("\n"));
        if let Some(ty) = impls.iter().find_map(|it| catalog[*it].self_ty.local()) {
            self.add_constants(ty);
            self.add_constructors(ty, 2);
            self.add_type(ty);
        }
    }

    /// Ready-made values of a type.
    fn add_constants(&mut self, ty: TypeIx) {
        let catalog = self.catalog;
        let ready = catalog.constants.iter().enumerate().filter(|(_, constant)| {
            constant.ty.local() == Some(ty)
                && constant.owner.is_none()
                && catalog.visible(self.module, &constant.visibility)
        });
        for (index, constant) in ready.take(2).collect::<Vec<_>>() {
            let def = Def::Constant(ConstantIx(index));
            self.add_item(def, || excerpt::item(catalog, constant.file, &constant.span));
        }
    }

    /// What the body names: its results depend on them.
    fn add_mentioned(&mut self, function: FunctionIx, nearby: &[TypeIx]) {
        let catalog = self.catalog;
        let body = &catalog[catalog[function].file].text[catalog[function].body.clone()];
        let own = catalog.self_ty(function).and_then(Ty::local);
        let member = |ty: TypeIx, name: &str| {
            inherent_functions(catalog, ty).find(|it| catalog[*it].name == name)
        };
        let mut known = HashSet::new();
        for Mention { path, after_dot, called } in mentions(body) {
            if !known.insert((path, after_dot, called)) {
                continue;
            }
            let def = match (path.strip_prefix("Self::"), own) {
                _ if after_dot && !called => continue,
                _ if after_dot => match nearby
                    .iter()
                    .find_map(|ty| member(*ty, path))
                    .or_else(|| self.extension(path))
                {
                    Some(method) => Def::Function(method),
                    None => continue,
                },
                (Some(name), Some(ty)) => Def::Member(ty, name.into()),
                _ => self.resolve(path),
            };
            match def {
                Def::Function(callee) if called => self.add_callee(callee),
                Def::Member(ty, name) => match member(ty, &name) {
                    Some(callee) => self.add_callee(callee),
                    None => {
                        self.add_named(
                            &format!("{}::{name}", catalog[ty].name),
                            DefinitionKind::Constant,
                        );
                        self.add_type(ty);
                    }
                },
                Def::Type(ty) => self.add_type(ty),
                Def::Constant(it) => {
                    self.add_item(def, || {
                        excerpt::item(catalog, catalog[it].file, &catalog[it].span)
                    });
                }
                _ if path.ends_with('!') => self.add_named(path, DefinitionKind::Macro),
                _ => {}
            }
        }
    }

    /// The method of that name in a trait of this module that has only one impl.
    fn extension(&self, name: &str) -> Option<FunctionIx> {
        let catalog = self.catalog;
        let traits =
            catalog.traits.iter().filter(|it| it.module == self.module && it.impls.len() == 1);
        traits
            .flat_map(|it| &catalog[it.impls[0]].functions)
            .copied()
            .find(|it| catalog[*it].name == name)
    }

    fn add_named(&mut self, path: &str, kind: DefinitionKind) {
        let definitions = self.catalog.definition(self.module, path);
        if let Some(found) = definitions.iter().find(|definition| definition.kind == kind) {
            self.add(excerpt::item(self.catalog, found.file, &found.span));
        }
    }

    fn add_callee(&mut self, callee: FunctionIx) {
        let catalog = self.catalog;
        if catalog[callee].nested || !self.seen.insert(Def::Function(callee)) {
            return;
        }
        let code = terse(&excerpt::code(catalog, callee));
        if code.len() > CALLEE_BYTES || !self.add(excerpt::in_owner(catalog, callee, &code)) {
            self.add(excerpt::in_owner(catalog, callee, &excerpt::summary(catalog, callee)));
        }
    }

    fn add_caller(&mut self, caller: FunctionIx) {
        let catalog = self.catalog;
        self.add_item(Def::Function(caller), || {
            let code = clip(&terse(&excerpt::code(catalog, caller)), CALLER_BYTES);
            format!("// It is reached through:\n{}", excerpt::in_owner(catalog, caller, &code))
        });
    }

    /// A private function seldom has docs, and its calls show what it is given.
    fn add_call_sites(&mut self, function: FunctionIx) {
        let catalog = self.catalog;
        if catalog[function].public || catalog[function].signature.params.is_empty() {
            return;
        }
        let call = format!("{}(", catalog[function].name);
        for caller in self.callers(function) {
            let body = &catalog[catalog[caller].file].text[catalog[caller].body.clone()];
            if let Some(line) = body.lines().map(str::trim).find(|line| line.contains(&call)) {
                let owner = catalog[caller].type_name.as_ref().map(|name| format!("{name}::"));
                let name = owner.unwrap_or_default() + &catalog[caller].name;
                self.add(format!("// `{name}` calls it: {}", clip(line, 160)));
            }
        }
    }

    /// Those that are easiest to test through come first.
    fn callers(&self, function: FunctionIx) -> Vec<FunctionIx> {
        let (catalog, callee) = (self.catalog, &self.catalog[function]);
        let calls_it = |caller: &FunctionIx| {
            let record = &catalog[*caller];
            let is_near = record.type_name == callee.type_name || record.module == callee.module;
            mentions(&catalog[record.file].text[record.body.clone()]).any(|it| match callee.owner {
                _ if !it.path.ends_with(&callee.name) => false,
                Owner::Free => {
                    !it.after_dot
                        && catalog.resolve(record.module, it.path) == Def::Function(function)
                }
                _ if it.after_dot => {
                    is_near && it.path == callee.name && callee.signature.receiver.is_some()
                }
                _ => it.path.rsplit("::").nth(1).is_some_and(|owner| {
                    Some(owner) == callee.type_name.as_deref()
                        || (owner == "Self" && record.type_name == callee.type_name)
                }),
            })
        };
        let mut callers = self.calls.callers(catalog, &callee.name).to_vec();
        callers.retain(|caller| {
            *caller != function
                && catalog[catalog[*caller].module].target == catalog[callee.module].target
        });
        callers.sort_by_key(|caller| (!catalog[*caller].public, catalog[*caller].body.len()));
        callers.into_iter().filter(calls_it).take(CALLERS).collect()
    }

    fn can_build(&self, ty: TypeIx) -> bool {
        !has_hidden_fields(self.catalog, self.module, ty)
            || !constructors(self.catalog, self.module, ty).is_empty()
            || self.catalog[ty].derives.iter().any(|name| name == "Default")
    }

    fn resolve(&self, path: &str) -> Def {
        self.catalog.resolve(self.module, path)
    }
}

/// The name in an item's definition, which a re-export may change.
fn own_name<'a>(catalog: &'a Catalog, def: &Def) -> Option<&'a str> {
    match *def {
        Def::Type(it) => Some(&catalog[it].name),
        Def::Trait(it) => Some(&catalog[it].name),
        Def::Function(it) => Some(&catalog[it].name),
        Def::Constant(it) => Some(&catalog[it].name),
        _ => None,
    }
}
