//! What a test in a given module can call, build and see.

use std::collections::HashSet;

use crate::catalog::{Catalog, FunctionIx, ModuleIx, Shape, Ty, TypeIx};

/// The types of its fields, or of its variants' fields, that a test in the module can fill in or read.
pub fn visible_parts(catalog: &Catalog, module: ModuleIx, ty: TypeIx) -> Vec<TypeIx> {
    let fields = match &catalog[ty].shape {
        Shape::Struct(fields) => fields.list.iter().collect(),
        Shape::Enum(variants) => variants.iter().flat_map(|variant| &variant.fields.list).collect(),
        Shape::Union => Vec::new(),
    };
    let visible = fields.into_iter().filter(|field| catalog.visible(module, &field.visibility));
    visible.flat_map(|field| field.ty.parts()).filter_map(Ty::local).collect()
}

/// The function that a test calls to reach this one: itself, unless it is nested in another.
pub fn entry_point(catalog: &Catalog, function: FunctionIx) -> FunctionIx {
    std::iter::successors(Some(function), |inner| catalog[*inner].parent).last().unwrap_or(function)
}

/// The catalog's types that a test has to build.
pub fn input_types(catalog: &Catalog, function: FunctionIx) -> Vec<TypeIx> {
    let mut seen = HashSet::new();
    let inputs = catalog[function].signature.inputs().flat_map(Ty::parts).filter_map(Ty::local);
    inputs.filter(|ty| seen.insert(*ty)).collect()
}

/// Those that a test in the module can call, the public ones first, and of those the ones that
/// need no other value of the crate.
pub fn constructors(catalog: &Catalog, module: ModuleIx, ty: TypeIx) -> Vec<FunctionIx> {
    let mut found = catalog.constructors(ty);
    found.retain(|function| is_callable(catalog, module, *function));
    found.sort_by_key(|it| (!catalog[*it].public, !input_types(catalog, *it).is_empty()));
    found
}

pub fn is_callable(catalog: &Catalog, module: ModuleIx, index: FunctionIx) -> bool {
    let function = &catalog[index];
    function.compiled
        && !function.deprecated
        && !function.signature.is_unsafe
        && catalog.visible(module, &function.visibility)
}

pub fn has_hidden_fields(catalog: &Catalog, module: ModuleIx, ty: TypeIx) -> bool {
    let Shape::Struct(fields) = &catalog[ty].shape else { return false };
    fields.list.iter().any(|field| !catalog.visible(module, &field.visibility))
}

pub fn inherent_functions(catalog: &Catalog, ty: TypeIx) -> impl Iterator<Item = FunctionIx> {
    let blocks = catalog[ty].impls.iter().map(|block| &catalog[*block]);
    let functions =
        blocks.filter(|block| block.of_trait.is_none()).flat_map(|block| &block.functions);
    functions.copied().filter(|function| catalog[*function].compiled)
}
