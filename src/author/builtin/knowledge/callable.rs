//! A function's signature with all its generics in one list.

use crate::catalog::*;

/// `impl Trait` arguments and the items of iterators become parameters like any other.
#[derive(Clone, Debug)]
pub struct Callable {
    pub function: FunctionIx,
    pub generics: Generics,
    pub self_ty: Option<Ty>,
    /// The trait that it implements, or that provides it.
    pub of_trait: Option<Bound>,
    pub receiver: Option<Ty>,
    pub params: Vec<Param>,
    pub output: Ty,
}

impl Callable {
    pub fn new(catalog: &Catalog, function: FunctionIx) -> Callable {
        let signature = &catalog[function].signature;
        let mut generics = Generics::default();
        for declared in catalog.generics_of(function) {
            generics.params.extend(declared.params.iter().cloned());
            generics.predicates.extend(declared.predicates.iter().cloned());
        }
        let (self_ty, of_trait) = match catalog[function].owner {
            Owner::Free => (None, None),
            Owner::Impl(it) => (Some(catalog[it].self_ty.clone()), catalog[it].of_trait.clone()),
            Owner::Trait(it) => {
                let arguments =
                    catalog[it].generics.params.iter().map(|it| Ty::Param(it.name.clone()));
                let name = catalog[it].name.clone();
                let (path, local, arguments) = (name.clone(), Some(it), arguments.collect());
                let bound = Bound { name, path, local, arguments, bindings: Vec::new() };
                (Some(add_param(&mut generics, "Self", std::slice::from_ref(&bound))), Some(bound))
            }
        };
        let name_impl_traits = |param: &Param| {
            let ty = param.ty.rewrite(&mut |part| {
                let Ty::Impl(bounds) = part else { return None };
                let name = format!("impl {}", generics.params.len());
                Some(add_param(&mut generics, &name, bounds))
            });
            Param { name: param.name.clone(), ty }
        };
        let params = signature.params.iter().map(name_impl_traits).collect();
        name_items(&mut generics);
        if let Some(Ty::Local(index, arguments)) = self_ty.as_ref().map(Ty::peeled) {
            inherit_defaults(&mut generics, &catalog[*index].generics, arguments);
            borrow_defaults(&mut generics, catalog);
        }
        let (receiver, output) = (signature.receiver.clone(), signature.output.clone());
        Callable { function, generics, self_ty, of_trait, receiver, params, output }
    }

    pub fn inputs(&self) -> impl Iterator<Item = &Ty> {
        self.receiver.iter().chain(self.params.iter().map(|param| &param.ty))
    }

    pub fn trait_name(&self) -> &str {
        self.of_trait.as_ref().map_or("", |bound| &bound.name)
    }

    /// A copy with each of its types mapped, and no generics left to choose.
    pub fn map(&self, map: &mut dyn FnMut(&Ty) -> Ty) -> Callable {
        Callable {
            function: self.function,
            generics: Generics::default(),
            self_ty: self.self_ty.as_ref().map(&mut *map),
            of_trait: self.of_trait.as_ref().map(|bound| bound.map(map)),
            receiver: self.receiver.as_ref().map(&mut *map),
            params: self
                .params
                .iter()
                .map(|it| Param { name: it.name.clone(), ty: map(&it.ty) })
                .collect(),
            output: map(&self.output),
        }
    }
}

fn add_param(generics: &mut Generics, name: &str, bounds: &[Bound]) -> Ty {
    let ty = Ty::Param(name.to_owned());
    generics.params.push(GenericParam {
        name: name.to_owned(),
        default: None,
        is_const: false,
        may_be_unsized: name == "Self",
    });
    generics.predicates.extend(bounds.iter().map(|bound| (ty.clone(), bound.clone())));
    ty
}

/// Turns `I: Iterator, I::Item: Display` into `I: Iterator<Item = T>, T: Display`.
fn name_items(generics: &mut Generics) {
    for index in 0..generics.predicates.len() {
        let (subject @ Ty::Param(name), bound) = &generics.predicates[index] else { continue };
        if !bound.name.ends_with("Iterator")
            || bound.local.is_some()
            || bound.binding("Item").is_some()
        {
            continue;
        }
        let (projection, name) =
            (Ty::Associated(subject.clone().into(), "Item".into()), format!("{name}::Item"));
        let item = add_param(generics, &name, &[]);
        generics.predicates[index].1.bindings.push(("Item".to_owned(), item.clone()));
        for (subject, _) in generics.predicates.iter_mut().filter(|(it, _)| *it == projection) {
            *subject = item.clone();
        }
    }
}

/// An impl's parameter is best set to the default that the type gives it.
fn inherit_defaults(generics: &mut Generics, declared: &[GenericParam], arguments: &[Ty]) {
    for (declaration, argument) in declared.iter().zip(arguments) {
        let is_argument = |param: &&mut GenericParam| *argument == Ty::Param(param.name.clone());
        if let Some(param) = generics.params.iter_mut().find(is_argument) {
            param.default =
                declaration.default.as_ref().map(|it| it.substitute(declared, arguments));
        }
    }
}

/// A view or an entry takes the `S` of its collection, but only the collection says what that usually is.
fn borrow_defaults(generics: &mut Generics, catalog: &Catalog) {
    let is_library_type =
        |ty: &Ty| matches!(ty, Ty::External(path, of) if path.contains("::") && of.is_empty());
    for param in generics.params.iter_mut().filter(|param| param.default.is_none()) {
        let declared = catalog.types.iter().flat_map(|it| &it.generics);
        let namesakes = declared.filter(|it| it.name == param.name);
        param.default = namesakes.filter_map(|it| it.default.clone()).find(is_library_type);
    }
}
