//! Makes the record of each function, with an id of its own.

use std::collections::HashMap;

use super::lower::Lowerer;
use super::syntax::{self, compact};
use super::walk::{Found, FoundFunction};
use super::*;

pub fn add_functions(catalog: &mut Catalog, found: &Found) {
    let functions = found.functions.iter().zip(ids(catalog, found));
    catalog.functions =
        functions.map(|(function, id)| record(catalog, found, function, id)).collect();
    for (index, function) in catalog.functions.iter().enumerate() {
        if let Owner::Impl(owner) = function.owner {
            catalog.impls[owner.0].functions.push(FunctionIx(index));
        }
        if let Some(ty) = made_type(function) {
            catalog.names.makers.entry(ty).or_default().push(FunctionIx(index));
        }
    }
}

fn record(catalog: &Catalog, found: &Found, function: &FoundFunction, id: String) -> Function {
    let place = &function.place;
    let mut docs = syntax::docs(&function.attrs);
    let (lowerer, type_name, trait_name) = match function.owner {
        Owner::Free => (Lowerer::new(catalog, found, place.module), None, None),
        Owner::Trait(owner) => {
            (Lowerer::in_trait(catalog, found, owner), Some(catalog[owner].name.clone()), None)
        }
        Owner::Impl(owner) => {
            let item = &found.impls[owner.0].1;
            let trait_name = item.trait_.as_ref().map(|(path, _)| syntax::last_segment(path));
            if trait_name.is_some() {
                docs = format!("{docs}\n\n{}", syntax::docs(&item.attrs)).trim().to_owned();
            }
            (Lowerer::in_impl(catalog, found, owner), Some(type_name(&item.self_ty)), trait_name)
        }
    };
    let signature = lowerer.signature(&function.signature);
    let mut types = signature.inputs().chain([&signature.output]).flat_map(Ty::parts);
    let has_pointer = types.any(|ty| matches!(ty, Ty::Pointer { .. }));
    drop(types);
    let attributes = catalog[catalog[place.module].target].cfg.active(&function.attrs);
    Function {
        id,
        name: function.signature.ident.to_string(),
        module: place.module,
        file: place.file,
        line: catalog[place.file].line_of(function.signature.fn_token.span.byte_range().start),
        span: function.span.clone(),
        body: function.body.clone(),
        docs,
        type_name,
        trait_name,
        public: is_public(catalog, function),
        needs_unsafe: signature.is_unsafe || has_pointer,
        gates: place.gates.clone(),
        skip: skip::reason(catalog, function, &signature),
        compiled: place.disabled_by.is_none(),
        owner: function.owner,
        nested: place.nested,
        parent: place.parent,
        visibility: function.visibility,
        deprecated: attributes.iter().any(|meta| meta.path().is_ident("deprecated")),
        signature,
    }
}

fn is_public(catalog: &Catalog, function: &FoundFunction) -> bool {
    let place = &function.place;
    let is_library = catalog[catalog[place.module].target].kind == TargetKind::Library;
    if !is_library || place.nested || function.visibility != Visibility::Public {
        return false;
    }
    match function.owner {
        Owner::Free => {
            let name = [function.signature.ident.to_string()];
            catalog.is_exported(&catalog.resolve_in(place.module, &name, names::Namespace::Values))
        }
        Owner::Trait(owner) => catalog.is_exported(&Def::Trait(owner)),
        Owner::Impl(owner) => {
            let of_trait = catalog[owner].of_trait.as_ref().and_then(|it| it.local).map(Def::Trait);
            let ty = catalog[owner].self_ty.local().map(Def::Type);
            of_trait.iter().chain(&ty).all(|def| catalog.is_exported(def))
        }
    }
}

/// The type that a function constructs.
fn made_type(function: &Function) -> Option<TypeIx> {
    let mut output = &function.signature.output;
    while let Ty::External(_, arguments) = output
        && matches!(output.last_segment(), Some("Option" | "Result"))
    {
        output = arguments.first()?;
    }
    let ty = output.local()?;
    let is_given = function.signature.inputs().any(|input| input.local() == Some(ty));
    (function.compiled && !function.nested && !is_given).then_some(ty)
}

/// The last path segment of an impl's type, or all of a type that has none.
pub fn type_name(ty: &syn::Type) -> String {
    match ty {
        syn::Type::Path(path) => syntax::last_segment(&path.path),
        syn::Type::Reference(reference) => type_name(&reference.elem),
        other => compact(other),
    }
}

/// Where ids would be equal, the first compiled function keeps the plain one and the others are
/// numbered, as in `os::{2}::open`.
fn ids(catalog: &Catalog, found: &Found) -> Vec<String> {
    let mut scopes: Vec<String> = Vec::new();
    for function in &found.functions {
        let module = &catalog[function.place.module];
        let mut parts = match function.place.parent {
            Some(parent) => {
                vec![
                    scopes[parent.0].clone(),
                    found.functions[parent.0].signature.ident.to_string(),
                ]
            }
            None => [&found.target_ids[module.target.0..=module.target.0], &module.path].concat(),
        };
        parts.extend(match function.owner {
            Owner::Free => None,
            Owner::Trait(owner) => Some(catalog[owner].name.clone()),
            Owner::Impl(owner) => Some(impl_label(&found.impls[owner.0].1, &catalog[owner])),
        });
        scopes.push(parts.join("::"));
    }
    let mut order: Vec<usize> = (0..scopes.len()).collect();
    order.sort_by_key(|&index| found.functions[index].place.disabled_by.is_some());
    let mut uses: HashMap<String, u32> = HashMap::new();
    for index in order {
        let name = &found.functions[index].signature.ident;
        let plain = format!("{}::{name}", scopes[index]);
        scopes[index] =
            match *uses.entry(plain.clone()).and_modify(|count| *count += 1).or_insert(1) {
                1 => plain,
                count => format!("{}::{{{count}}}::{name}", scopes[index]),
            };
    }
    scopes
}

/// `Version`, `Request<()>` or `<Version as From<u64>>`.
fn impl_label(item: &syn::ItemImpl, record: &Impl) -> String {
    // Arguments that are only the impl's parameters tell no two impls apart.
    let is_parameter = |argument: &syn::GenericArgument| {
        let text = compact(argument);
        text.is_empty() || record.generics.params.iter().any(|param| param.name == text)
    };
    let ty = match &*item.self_ty {
        syn::Type::Path(syn::TypePath { qself: None, path, .. }) => match path.segments.last() {
            Some(syn::PathSegment {
                ident,
                arguments: syn::PathArguments::AngleBracketed(list),
            }) if list.args.iter().all(is_parameter) => ident.to_string(),
            last => compact(&last),
        },
        other => compact(other),
    };
    match &item.trait_ {
        Some((path, _)) => format!("<{ty} as {}>", compact(&path.segments.last())),
        None => ty,
    }
}
