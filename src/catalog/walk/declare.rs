//! Declares the items of a module: gives each its index and its name.

use std::ops::Range;

use syn::visit::Visit;
use syn::{Attribute, Ident, ImplItem, Item, TraitItem};

use super::{FoundConstant, FoundFunction, Place, Walker};
use crate::catalog::names::{Binding, Import, Source};
use crate::catalog::{skip, *};
use crate::syntax::{self, range};

/// The parts that free functions, methods and default methods share.
struct FunctionSyntax {
    attrs: Vec<Attribute>,
    vis: syn::Visibility,
    signature: syn::Signature,
    block: syn::Block,
}

const PUBLIC: fn() -> syn::Visibility = || syn::Visibility::Public(Default::default());

impl Place {
    /// Whether its items get names that a test could use.
    fn declares(&self) -> bool {
        self.disabled_by.is_none() && !self.nested
    }
}

impl Walker {
    pub(super) fn declare(&mut self, place: &Place, item: Item) {
        match item {
            Item::Fn(syn::ItemFn { attrs, vis, sig, block, .. }) => {
                let name = sig.ident.clone();
                let syntax =
                    FunctionSyntax { attrs, vis: vis.clone(), signature: sig, block: *block };
                let function = self.function(place, Owner::Free, None, syntax);
                self.bind(place, &name, &vis, Def::Function(function));
            }
            Item::Impl(item) => self.impl_block(place, item),
            Item::Trait(item) => self.trait_block(place, item),
            Item::Const(it) => self.constant(
                place,
                &it.ident,
                &it.vis,
                &it.ty,
                &it.expr,
                (range(&it), None, false),
            ),
            Item::Static(it) => {
                self.constant(place, &it.ident, &it.vis, &it.ty, &it.expr, (range(&it), None, true))
            }
            _ if !place.declares() => {}
            Item::Struct(item) => self.type_def(place, range(&item), item.into()),
            Item::Enum(item) => self.type_def(place, range(&item), item.into()),
            Item::Union(item) => self.type_def(place, range(&item), item.into()),
            Item::Type(item) => {
                self.define(place, &item.ident, None, DefinitionKind::Alias, range(&item));
                self.bind(
                    place,
                    &item.ident,
                    &item.vis,
                    Def::Alias(AliasIx(self.found.aliases.len())),
                );
                self.found.aliases.push((place.clone(), item));
            }
            Item::Use(item) => self.imports(place, &item),
            Item::ExternCrate(item) => {
                let name = item.rename.as_ref().map_or(&item.ident, |(_, rename)| rename);
                let source = Source::ExternCrate(item.ident.to_string());
                self.add_binding(place, name.to_string(), &item.vis, source);
            }
            _ => {}
        }
    }

    fn type_def(&mut self, place: &Place, span: Range<usize>, item: syn::DeriveInput) {
        self.define(place, &item.ident, None, DefinitionKind::Type, span.clone());
        self.bind(place, &item.ident, &item.vis, Def::Type(TypeIx(self.found.types.len())));
        self.found.types.push((place.clone(), item, span));
    }

    fn imports(&mut self, place: &Place, item: &syn::ItemUse) {
        let is_reexport = !matches!(item.vis, syn::Visibility::Inherited);
        for (path, name) in syntax::imports(item) {
            let import = Import { path, is_reexport };
            match name {
                Some(name) => self.add_binding(place, name, &item.vis, Source::Import(import)),
                None => {
                    let visibility = self.catalog.visibility(place.module, &item.vis);
                    self.catalog.names.scopes[place.module.0].globs.push((import, visibility));
                }
            }
        }
    }

    fn constant(
        &mut self,
        place: &Place,
        name: &Ident,
        vis: &syn::Visibility,
        ty: &syn::Type,
        value: &syn::Expr,
        (span, owner, is_static): (Range<usize>, Option<(ImplIx, &str)>, bool),
    ) {
        let mut nested = NestedItems::default();
        nested.visit_expr(value);
        self.nested_items(&Place { nested: true, ..place.clone() }, nested);
        if !place.declares() || name == "_" {
            return;
        }
        self.define(place, name, owner.map(|it| it.1), DefinitionKind::Constant, span.clone());
        if owner.is_none() {
            self.bind(place, name, vis, Def::Constant(ConstantIx(self.found.constants.len())));
        }
        let record = Constant {
            name: name.to_string(),
            module: place.module,
            file: place.file,
            span,
            value: range(value),
            visibility: self.catalog.visibility(place.module, vis),
            ty: Ty::UNIT,
            owner: owner.map(|it| it.0),
            is_static,
        };
        self.found.constants.push(FoundConstant { record, ty: ty.clone() });
    }

    fn impl_block(&mut self, outer: &Place, mut item: syn::ItemImpl) {
        let index = ImplIx(self.found.impls.len());
        let members = std::mem::take(&mut item.items);
        let type_name = functions::type_name(&item.self_ty);
        let is_of_trait = item.trait_.is_some();
        self.found.impls.push((outer.clone(), item));
        for member in members {
            let attrs = match &member {
                ImplItem::Fn(it) => &it.attrs,
                ImplItem::Const(it) => &it.attrs,
                ImplItem::Type(it) => &it.attrs,
                ImplItem::Macro(it) => &it.attrs,
                _ => continue,
            };
            let Some(place) = self.enter(outer, attrs) else {
                self.mark_test_code(outer, range(&member));
                continue;
            };
            match member {
                ImplItem::Fn(syn::ImplItemFn { attrs, vis, sig, block, .. }) => {
                    let vis = if is_of_trait { PUBLIC() } else { vis };
                    let syntax = FunctionSyntax { attrs, vis, signature: sig, block };
                    self.function(&place, Owner::Impl(index), Some(&type_name), syntax);
                }
                ImplItem::Const(it) => {
                    let rest = (range(&it), Some((index, type_name.as_str())), false);
                    self.constant(&place, &it.ident, &it.vis, &it.ty, &it.expr, rest);
                }
                ImplItem::Macro(it) => drop(self.opaque_macros.insert((place.file, range(&it)))),
                _ if place.disabled_by.is_none() => self.found.impls[index.0].1.items.push(member),
                _ => {}
            }
        }
    }

    fn trait_block(&mut self, outer: &Place, mut item: syn::ItemTrait) {
        let index = TraitIx(self.found.traits.len());
        let (span, name) = (range(&item), item.ident.to_string());
        self.define(outer, &item.ident, None, DefinitionKind::Trait, span.clone());
        self.bind(outer, &item.ident, &item.vis, Def::Trait(index));
        let members = std::mem::take(&mut item.items);
        self.found.traits.push((outer.clone(), item, span));
        for member in members {
            let TraitItem::Fn(mut method) = member else { continue };
            let Some(place) = self.enter(outer, &method.attrs) else {
                self.mark_test_code(outer, range(&method));
                continue;
            };
            match method.default.take() {
                Some(block) => {
                    let (attrs, signature) = (method.attrs.clone(), method.sig.clone());
                    let syntax = FunctionSyntax { attrs, vis: PUBLIC(), signature, block };
                    self.function(&place, Owner::Trait(index), Some(&name), syntax);
                }
                None => {
                    let kind = DefinitionKind::Function;
                    self.define(&place, &method.sig.ident, Some(&name), kind, range(&method));
                }
            }
            if place.disabled_by.is_none() {
                self.found.traits[index.0].1.items.push(TraitItem::Fn(method));
            }
        }
    }

    fn function(
        &mut self,
        place: &Place,
        owner: Owner,
        owner_name: Option<&str>,
        syntax: FunctionSyntax,
    ) -> FunctionIx {
        let FunctionSyntax { attrs, vis, signature, block } = syntax;
        let body = block.brace_token.span.join().byte_range();
        // What is not written, such as the `pub` of a trait's method, has an empty range.
        let written = [
            attrs.first().map(|it| range(&it.pound_token)),
            Some(range(&vis)),
            Some(range(&signature)),
        ];
        let starts = written.into_iter().flatten().filter(|it| !it.is_empty()).map(|it| it.start);
        let span = starts.min().unwrap_or(body.start)..body.end;
        self.define(place, &signature.ident, owner_name, DefinitionKind::Function, span.clone());

        let next = FunctionIx(self.found.functions.len());
        let index = *self.functions.entry((place.file, body.start)).or_insert(next);
        let found = FoundFunction {
            place: place.clone(),
            owner,
            attrs,
            visibility: self.catalog.visibility(place.module, &vis),
            signature,
            span,
            body,
            suspects: skip::suspect_calls(&block, &self.cfg),
        };
        match self.found.functions.get_mut(index.0) {
            None => self.found.functions.push(found),
            Some(earlier) => {
                let target = self.catalog[earlier.place.module].target;
                if earlier.place.disabled_by.is_some() || self.catalog[target].untested.is_some() {
                    *earlier = found;
                }
            }
        }
        let mut nested = NestedItems::default();
        nested.visit_block(&block);
        self.nested_items(&Place { nested: true, parent: Some(index), ..place.clone() }, nested);
        index
    }

    fn nested_items(&mut self, place: &Place, nested: NestedItems) {
        for (attrs, item) in nested.found {
            match self.enter(place, &attrs) {
                Some(inside) => self.item(&inside, item),
                None => self.test_item(place, item),
            }
        }
    }

    pub(super) fn bind(&mut self, place: &Place, name: &Ident, vis: &syn::Visibility, def: Def) {
        self.add_binding(place, name.to_string(), vis, Source::Item(def));
    }

    fn add_binding(&mut self, place: &Place, name: String, vis: &syn::Visibility, source: Source) {
        if place.declares() {
            let binding =
                Binding { source, visibility: self.catalog.visibility(place.module, vis) };
            self.catalog.names.scopes[place.module.0]
                .bindings
                .entry(name)
                .or_default()
                .push(binding);
        }
    }

    pub(super) fn define(
        &mut self,
        place: &Place,
        name: &Ident,
        owner: Option<&str>,
        kind: DefinitionKind,
        span: Range<usize>,
    ) {
        if place.disabled_by.is_some() {
            return;
        }
        let (name, owner) = (name.to_string(), owner.map(str::to_owned));
        let definitions = self.catalog.names.definitions.entry(name.clone()).or_default();
        definitions.push(Definition {
            name,
            owner,
            kind,
            module: place.module,
            file: place.file,
            span,
        });
    }
}

/// The outermost items inside a body, each with the attributes of the blocks around it.
#[derive(Default)]
struct NestedItems {
    around: Vec<Attribute>,
    found: Vec<(Vec<Attribute>, Item)>,
}

impl Visit<'_> for NestedItems {
    fn visit_item(&mut self, item: &Item) {
        self.found.push((self.around.clone(), item.clone()));
    }

    fn visit_expr_block(&mut self, block: &syn::ExprBlock) {
        let outer = self.around.len();
        self.around.extend(block.attrs.iter().cloned());
        self.visit_block(&block.block);
        self.around.truncate(outer);
    }
}
