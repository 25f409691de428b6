//! Turns the syntax of types, traits and impls into records, once all names are declared.

use syn::punctuated::Punctuated;
use syn::{GenericArgument, PathArguments, Token, Type, TypeParamBound};

use super::names::Namespace;
use super::syntax::{self, compact, range};
use super::walk::{Found, Place};
use super::*;

/// Aliases and defaults that refer to each other deeper than this are circular.
const MAX_EXPANSIONS: u32 = 12;

pub fn add_items(catalog: &mut Catalog, found: &Found) {
    let at = |place: &Place| Lowerer::new(catalog, found, place.module);
    let types = found.types.iter().map(|(place, item, span)| at(place).type_def(place, item, span));
    let types = types.collect();
    let aliases = found.aliases.iter().map(|(_, item)| Alias { name: item.ident.to_string() });
    let aliases = aliases.collect();
    let traits =
        (0..found.traits.len()).map(|index| trait_record(catalog, found, TraitIx(index))).collect();
    let impls =
        (0..found.impls.len()).map(|index| impl_record(catalog, found, ImplIx(index))).collect();
    let constants = found.constants.iter().map(|constant| {
        let lowerer = match constant.record.owner {
            Some(owner) => Lowerer::in_impl(catalog, found, owner),
            None => Lowerer::new(catalog, found, constant.record.module),
        };
        Constant { ty: lowerer.ty(&constant.ty), ..constant.record.clone() }
    });
    catalog.constants = constants.collect();
    (catalog.types, catalog.aliases, catalog.traits, catalog.impls) =
        (types, aliases, traits, impls);

    for (index, record) in catalog.impls.iter().enumerate().filter(|(_, it)| it.compiled) {
        if let Some(ty) = record.self_ty.local() {
            catalog.types[ty.0].impls.push(ImplIx(index));
        }
        if let Some(of_trait) = record.of_trait.as_ref().and_then(|bound| bound.local) {
            catalog.traits[of_trait.0].impls.push(ImplIx(index));
        }
    }
}

fn trait_record(catalog: &Catalog, found: &Found, index: TraitIx) -> Trait {
    let (place, item, span) = &found.traits[index.0];
    let lowerer = Lowerer::in_trait(catalog, found, index);
    let methods = item.items.iter().filter_map(|member| match member {
        syn::TraitItem::Fn(method) => Some(TraitMethod {
            name: method.sig.ident.to_string(),
            docs: syntax::docs(&method.attrs),
        }),
        _ => None,
    });
    Trait {
        name: item.ident.to_string(),
        module: place.module,
        file: place.file,
        span: span.clone(),
        docs: syntax::docs(&item.attrs),
        generics: lowerer.generics(&item.generics),
        methods: methods.collect(),
        impls: Vec::new(),
    }
}

fn impl_record(catalog: &Catalog, found: &Found, index: ImplIx) -> Impl {
    let (place, item) = &found.impls[index.0];
    let lowerer = Lowerer::in_impl(catalog, found, index);
    let of_trait = item.trait_.as_ref().map(|(path, _)| Bound {
        bindings: lowerer
            .associated
            .iter()
            .map(|(name, ty)| (name.to_string(), lowerer.ty(ty)))
            .collect(),
        ..lowerer.bound(path)
    });
    Impl {
        file: place.file,
        header: range(&item.impl_token).start..item.brace_token.span.open().byte_range().start,
        generics: lowerer.generics(&item.generics),
        self_ty: lowerer.self_ty.clone(),
        of_trait,
        functions: Vec::new(),
        compiled: place.disabled_by.is_none(),
    }
}

impl Catalog {
    /// The meaning of a visibility that is written in a module.
    pub(super) fn visibility(&self, module: ModuleIx, written: &syn::Visibility) -> Visibility {
        let path = match written {
            syn::Visibility::Public(_) => return Visibility::Public,
            syn::Visibility::Inherited => return Visibility::Within(module),
            syn::Visibility::Restricted(restricted) => syntax::segments(&restricted.path),
        };
        // The path always names an ancestor, so its depth is enough.
        let own = self[module].path.len();
        let depth = path.iter().fold(0, |depth: usize, name| match name.as_str() {
            "crate" | "" => 0,
            "self" => own,
            "super" if depth == 0 => own.saturating_sub(1),
            "super" => depth - 1,
            _ => depth + 1,
        });
        Visibility::Within(self.ancestors(module).nth(own.saturating_sub(depth)).unwrap_or(module))
    }
}

/// Resolves the types that are written in one place.
#[derive(Clone)]
pub struct Lowerer<'a> {
    catalog: &'a Catalog,
    found: &'a Found,
    module: ModuleIx,
    parameters: Vec<&'a syn::Ident>,
    self_ty: Ty,
    /// The associated types of the impl.
    associated: Vec<(&'a syn::Ident, &'a Type)>,
    expansions: u32,
}

impl<'a> Lowerer<'a> {
    pub fn new(catalog: &'a Catalog, found: &'a Found, module: ModuleIx) -> Self {
        let self_ty = Ty::Param("Self".to_owned());
        Lowerer {
            catalog,
            found,
            module,
            parameters: vec![],
            self_ty,
            associated: vec![],
            expansions: 0,
        }
    }

    pub fn in_trait(catalog: &'a Catalog, found: &'a Found, index: TraitIx) -> Self {
        let (place, item, _) = &found.traits[index.0];
        Lowerer::new(catalog, found, place.module).with(&item.generics)
    }

    pub fn in_impl(catalog: &'a Catalog, found: &'a Found, index: ImplIx) -> Self {
        let (place, item) = &found.impls[index.0];
        let lowerer = Lowerer::new(catalog, found, place.module).with(&item.generics);
        let associated = item.items.iter().filter_map(|member| match member {
            syn::ImplItem::Type(it) => Some((&it.ident, &it.ty)),
            _ => None,
        });
        Lowerer { self_ty: lowerer.ty(&item.self_ty), associated: associated.collect(), ..lowerer }
    }

    fn with(mut self, generics: &'a syn::Generics) -> Self {
        self.parameters.extend(generics.type_params().map(|param| &param.ident));
        self.parameters.extend(generics.const_params().map(|param| &param.ident));
        self
    }

    fn cfg(&self) -> &'a Cfg {
        &self.catalog[self.catalog[self.module].target].cfg
    }

    fn type_def(
        self,
        place: &Place,
        item: &'a syn::DeriveInput,
        span: &std::ops::Range<usize>,
    ) -> TypeDef {
        let mut lowerer = self.with(&item.generics);
        let generics = lowerer.generics(&item.generics).params;
        if let Def::Type(index) = lowerer.resolve(&[item.ident.to_string()]) {
            lowerer.self_ty =
                Ty::Local(index, generics.iter().map(|it| Ty::Param(it.name.clone())).collect());
        }
        let shape = match &item.data {
            syn::Data::Struct(data) => Shape::Struct(lowerer.fields(&data.fields, None)),
            syn::Data::Union(_) => Shape::Union,
            syn::Data::Enum(data) => {
                let variants = data.variants.iter().filter(|it| lowerer.cfg().keeps(&it.attrs));
                let variant = |variant: &syn::Variant| Variant {
                    name: variant.ident.to_string(),
                    fields: lowerer.fields(&variant.fields, Some(&item.vis)),
                };
                Shape::Enum(variants.map(variant).collect())
            }
        };
        let attributes = lowerer.cfg().active(&item.attrs);
        let lists =
            attributes.iter().filter(|it| it.path().is_ident("derive")).filter_map(|meta| {
                meta.require_list()
                    .ok()?
                    .parse_args_with(Punctuated::<syn::Path, Token![,]>::parse_terminated)
                    .ok()
            });
        TypeDef {
            name: item.ident.to_string(),
            module: place.module,
            file: place.file,
            span: span.clone(),
            docs: syntax::docs(&item.attrs),
            visibility: lowerer.catalog.visibility(place.module, &item.vis),
            generics,
            has_lifetime: item.generics.lifetimes().next().is_some(),
            derives: lists.flatten().map(|path| syntax::last_segment(&path)).collect(),
            shape,
            impls: Vec::new(),
        }
    }

    /// A variant's fields have the visibility of their enum.
    fn fields(&self, fields: &syn::Fields, of_enum: Option<&syn::Visibility>) -> Fields {
        let style = match fields {
            syn::Fields::Named(_) => FieldStyle::Named,
            syn::Fields::Unnamed(_) => FieldStyle::Tuple,
            syn::Fields::Unit => FieldStyle::Unit,
        };
        let compiled = fields.iter().filter(|field| self.cfg().keeps(&field.attrs));
        let list = compiled.enumerate().map(|(position, field)| Field {
            name: field.ident.as_ref().map_or(position.to_string(), ToString::to_string),
            ty: self.ty(&field.ty),
            visibility: self.catalog.visibility(self.module, of_enum.unwrap_or(&field.vis)),
        });
        Fields { style, list: list.collect() }
    }

    pub fn signature(&self, signature: &'a syn::Signature) -> Signature {
        let lowerer = self.clone().with(&signature.generics);
        let receiver = signature.receiver().map(|receiver| match &receiver.kind {
            syn::ReceiverKind::Reference(_, _, mutability) => {
                Ty::Ref { mutable: mutability.is_some(), to: self.self_ty.clone().into() }
            }
            syn::ReceiverKind::Typed(_, ty) => lowerer.ty(ty),
            _ => self.self_ty.clone(),
        });
        let params = signature.inputs.iter().filter_map(|input| match input {
            syn::FnArg::Typed(typed) if self.cfg().keeps(&typed.attrs) => Some(Param {
                name: match &*typed.pat {
                    syn::Pat::Ident(name) => name.ident.to_string(),
                    _ => String::new(),
                },
                ty: lowerer.ty(&typed.ty),
            }),
            _ => None,
        });
        Signature {
            span: range(signature),
            generics: lowerer.generics(&signature.generics),
            receiver,
            params: params.collect(),
            output: lowerer.output(&signature.output),
            is_async: signature.asyncness.is_some(),
            is_unsafe: matches!(signature.safety, syn::Safety::Unsafe(_)),
        }
    }

    fn generics(&self, generics: &syn::Generics) -> Generics {
        let inline = generics.type_params().map(|it| (Ty::Param(it.ident.to_string()), &it.bounds));
        let clauses =
            generics.where_clause.iter().flat_map(|it| &it.predicates).filter_map(|it| match it {
                syn::WherePredicate::Type(it) => Some((self.ty(&it.bounded_ty), &it.bounds)),
                _ => None,
            });
        let predicates = inline.chain(clauses).flat_map(|(ty, bounds)| {
            self.bounds(bounds).into_iter().map(move |bound| (ty.clone(), bound))
        });
        Generics { params: self.params(generics), predicates: predicates.collect() }
    }

    fn params(&self, generics: &syn::Generics) -> Vec<GenericParam> {
        let param = |param: &syn::GenericParam| {
            let (name, default, is_const) = match param {
                syn::GenericParam::Type(it) => {
                    (&it.ident, it.default.as_ref().map(|it| self.ty(&it.1)), false)
                }
                syn::GenericParam::Const(it) => {
                    (&it.ident, it.default.as_ref().map(|it| Ty::Other(compact(&it.1))), true)
                }
                syn::GenericParam::Lifetime(_) => return None,
            };
            Some(GenericParam {
                name: name.to_string(),
                default,
                is_const,
                may_be_unsized: may_be_unsized(generics, name),
            })
        };
        generics.params.iter().filter_map(param).collect()
    }

    fn bounds(&self, bounds: &Punctuated<TypeParamBound, Token![+]>) -> Vec<Bound> {
        let traits = bounds.iter().filter_map(|bound| match bound {
            TypeParamBound::Trait(bound) if bound.maybe.is_none() => Some(self.bound(&bound.path)),
            _ => None,
        });
        traits.collect()
    }

    fn bound(&self, written: &syn::Path) -> Bound {
        let (path, local) = match self.resolve(&syntax::segments(written)) {
            Def::Trait(index) => (self.found.traits[index.0].1.ident.to_string(), Some(index)),
            Def::External(path) => (path, None),
            _ => (syntax::last_segment(written), None),
        };
        let (arguments, bindings) = self.arguments(written);
        Bound { name: last_segment(&path).to_owned(), path, local, arguments, bindings }
    }

    fn arguments(&self, path: &syn::Path) -> (Vec<Ty>, Vec<(String, Ty)>) {
        let (mut arguments, mut bindings) = (Vec::new(), Vec::new());
        match path.segments.last().map(|segment| &segment.arguments) {
            Some(PathArguments::AngleBracketed(list)) => {
                for argument in &list.args {
                    match argument {
                        GenericArgument::Type(ty) => arguments.push(self.ty(ty)),
                        GenericArgument::Const(value) => arguments.push(Ty::Other(compact(value))),
                        GenericArgument::AssocType(it) => {
                            bindings.push((it.ident.to_string(), self.ty(&it.ty)))
                        }
                        _ => {}
                    }
                }
            }
            Some(PathArguments::Parenthesized(list)) => {
                arguments.extend(list.inputs.iter().map(|input| self.ty(&input.ty)));
                bindings.push(("Output".to_owned(), self.output(&list.output)));
            }
            _ => {}
        }
        (arguments, bindings)
    }

    fn output(&self, output: &syn::ReturnType) -> Ty {
        match output {
            syn::ReturnType::Default => Ty::UNIT,
            syn::ReturnType::Type(_, ty) => self.ty(ty),
        }
    }

    fn ty(&self, ty: &Type) -> Ty {
        match ty {
            Type::Path(path) => self.path(path),
            Type::Reference(it) => {
                Ty::Ref { mutable: it.mutability.is_some(), to: self.ty(&it.elem).into() }
            }
            Type::Ptr(it) => Ty::Pointer {
                mutable: matches!(it.mutability, syn::PointerMutability::Mut(_)),
                to: self.ty(&it.elem).into(),
            },
            Type::Slice(it) => Ty::Slice(self.ty(&it.elem).into()),
            Type::Array(it) => Ty::Array(self.ty(&it.elem).into(), compact(&it.len)),
            Type::Tuple(it) => Ty::Tuple(it.elems.iter().map(|ty| self.ty(ty)).collect()),
            Type::FnPtr(it) => {
                let inputs = it.inputs.iter().map(|input| self.ty(&input.ty));
                Ty::Function(inputs.collect(), self.output(&it.output).into())
            }
            Type::TraitObject(it) => Ty::Dyn(self.bounds(&it.bounds)),
            Type::ImplTrait(it) => Ty::Impl(self.bounds(&it.bounds)),
            Type::Paren(it) => self.ty(&it.elem),
            Type::Group(it) => self.ty(&it.elem),
            other => Ty::Other(compact(other)),
        }
    }

    fn path(&self, written: &syn::TypePath) -> Ty {
        let segments = syntax::segments(&written.path);
        if let Some(qualified) = &written.qself {
            return self.project(self.ty(&qualified.ty), &syntax::last_segment(&written.path));
        }
        let generic = match segments[0].as_str() {
            "Self" => Some(self.self_ty.clone()),
            name => {
                self.parameters.iter().any(|it| *it == name).then(|| Ty::Param(name.to_owned()))
            }
        };
        if let Some(base) = generic {
            return segments[1..].iter().fold(base, |base, name| self.project(base, name));
        }
        let arguments = self.arguments(&written.path).0;
        match self.resolve(&segments) {
            _ if self.expansions > MAX_EXPANSIONS => Ty::Other(compact(written)),
            Def::Type(index) => {
                let (place, item, _) = &self.found.types[index.0];
                Ty::Local(
                    index,
                    self.expanding(place, &item.generics).with_defaults(&item.generics, arguments),
                )
            }
            Def::Alias(index) => {
                let (place, item) = &self.found.aliases[index.0];
                let inside = self.expanding(place, &item.generics);
                let arguments = inside.with_defaults(&item.generics, arguments);
                inside.ty(&item.ty).substitute(&inside.params(&item.generics), &arguments)
            }
            // A trait object without `dyn`.
            Def::Trait(_) => Ty::Dyn(vec![self.bound(&written.path)]),
            Def::External(path) => Ty::External(standard_path(path), arguments),
            _ => Ty::External(segments.join("::"), arguments),
        }
    }

    fn project(&self, base: Ty, name: &str) -> Ty {
        match self.associated.iter().find(|(associated, _)| *associated == name) {
            Some((_, ty)) if base == self.self_ty && self.expansions < MAX_EXPANSIONS => {
                Lowerer { expansions: self.expansions + 1, ..self.clone() }.ty(ty)
            }
            _ => Ty::Associated(base.into(), name.to_owned()),
        }
    }

    /// A lowerer for the definition that a path here refers to.
    fn expanding(&self, place: &Place, generics: &'a syn::Generics) -> Self {
        let lowerer = Lowerer::new(self.catalog, self.found, place.module).with(generics);
        Lowerer { expansions: self.expansions + 1, ..lowerer }
    }

    fn with_defaults(&self, generics: &syn::Generics, mut arguments: Vec<Ty>) -> Vec<Ty> {
        if arguments.len() >= self.parameters.len() {
            return arguments;
        }
        let params = self.params(generics);
        for default in params.iter().skip(arguments.len()).map_while(|param| param.default.as_ref())
        {
            arguments.push(default.substitute(&params, &arguments));
        }
        arguments
    }

    fn resolve(&self, path: &[String]) -> Def {
        self.catalog.resolve_in(self.module, path, Namespace::Types)
    }
}

fn may_be_unsized(generics: &syn::Generics, name: &syn::Ident) -> bool {
    let inline = generics.type_params().filter(|it| it.ident == *name).map(|it| &it.bounds);
    let clauses =
        generics.where_clause.iter().flat_map(|it| &it.predicates).filter_map(|it| match it {
            syn::WherePredicate::Type(it) if *name == compact(&it.bounded_ty) => Some(&it.bounds),
            _ => None,
        });
    inline
        .chain(clauses)
        .flatten()
        .any(|it| matches!(it, TypeParamBound::Trait(it) if it.maybe.is_some()))
}

/// Gives the prelude's types their path, and takes it from a primitive whose module is imported.
fn standard_path(path: String) -> String {
    let module = match path.as_str() {
        "Box" => "boxed",
        "Option" => "option",
        "Result" => "result",
        "String" => "string",
        "Vec" => "vec",
        _ => {
            let is_primitive =
                |name: &&str| name.starts_with(char::is_lowercase) && !name.contains(':');
            let short = path.strip_prefix("std::primitive::").or(path.strip_prefix("std::"));
            return short.filter(is_primitive).unwrap_or(&path).to_owned();
        }
    };
    format!("std::{module}::{path}")
}
