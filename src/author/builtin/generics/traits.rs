//! Whether a concrete type has a trait, and what its associated types are.

use super::{Chosen, Solver, is_open, standard};
use crate::catalog::*;

const MARKERS: [&str; 7] = ["Any", "RefUnwindSafe", "Send", "Sized", "Sync", "Unpin", "UnwindSafe"];

impl Solver<'_> {
    /// Whether a type has a standard trait that takes no arguments.
    pub fn has(&self, ty: &Ty, name: &str) -> bool {
        let (name, path) = (name.to_owned(), format!("std::{name}"));
        self.implements(ty, &Bound { name, path, local: None, arguments: vec![], bindings: vec![] })
    }

    pub(super) fn implements(&self, ty: &Ty, bound: &Bound) -> bool {
        if matches!(ty, Ty::Associated(..)) || self.matching_impl(ty, bound).is_some() {
            return true;
        }
        if let Some(local) = bound.local {
            return self.may_be_in_macro(local) && ty.local().is_none();
        }
        let name = bound.name.as_str();
        let inner = |ty: &Ty| self.nested(|| Some(self.implements(ty, bound))).unwrap_or(true);
        let converse = |name: &str| {
            let bound =
                Bound { name: name.to_owned(), arguments: vec![ty.clone()], ..bound.clone() };
            move |target: &Ty| self.implements(target, &bound)
        };
        let argument = bound.arguments.first();
        let is_derivable =
            standard::DERIVABLE.contains(&name) && argument.is_none_or(|it| it == ty);
        let inside = |ty: &Ty| {
            let plain = Bound { arguments: Vec::new(), ..bound.clone() };
            ty.children().into_iter().all(|child| self.implements(child, &plain))
        };
        match (name, ty) {
            _ if MARKERS.contains(&name) => true,
            ("From" | "TryFrom" | "Into" | "TryInto" | "Borrow", _) if argument == Some(ty) => true,
            ("Into", _) if argument.is_some_and(converse("From")) => true,
            ("TryInto", _) if argument.is_some_and(converse("TryFrom")) => true,
            ("TryFrom", Ty::Local(..)) => {
                self.implements(ty, &Bound { name: "From".into(), ..bound.clone() })
            }
            ("ToString", _) => self.has(ty, "Display"),
            ("IntoIterator", _) if self.has(ty, "Iterator") => true,
            (_, Ty::Impl(bounds) | Ty::Dyn(bounds)) => {
                let has = |it: &Bound| {
                    it.name == name || standard::is_iteration(it) && name == "Iterator"
                };
                bounds
                    .iter()
                    .any(|it| has(it) || standard::is_closure(it) && standard::is_closure(bound))
            }
            (_, Ty::Local(index, _)) => {
                let is_derived = self.catalog[*index].derives.iter().any(|it| it == name);
                let is_blanket = !bound.path.starts_with("std::")
                    && bound.path.contains("::")
                    && argument == Some(ty);
                is_derived && (!is_derivable || inside(ty)) || is_blanket
            }
            ("Clone" | "Copy", Ty::Ref { mutable, .. }) => !mutable,
            (_, Ty::Ref { to, .. }) if to.local().is_some() => {
                name != "IntoIterator" && name != "Default" && inner(to)
            }
            _ => {
                standard::implements(ty, bound)
                    && (!is_derivable || name == "Default" || inside(ty))
            }
        }
    }

    /// Whether a macro may hold impls of the trait, which the catalog does not see.
    pub(super) fn may_be_in_macro(&self, of_trait: TraitIx) -> bool {
        let record = &self.catalog[of_trait];
        record.impls.is_empty() && self.catalog.files.iter().any(|file| file.macro_lines > 0)
    }

    /// The crate's impls that could give a type a trait.
    pub(super) fn impls_for(&self, ty: &Ty, bound: &Bound) -> Vec<&Impl> {
        let of_type = |ty: &Ty| ty.local().map_or(&[][..], |index| &self.catalog[index].impls);
        let indexes = bound.local.map_or(of_type(ty), |local| &self.catalog[local].impls);
        let is_of_trait = |it: &&Impl| it.of_trait.as_ref().is_some_and(|it| it.name == bound.name);
        indexes.iter().map(|index| &self.catalog[*index]).filter(is_of_trait).collect()
    }

    fn matching_impl(&self, ty: &Ty, bound: &Bound) -> Option<(&Impl, Chosen)> {
        self.impls_for(ty, bound).into_iter().find_map(|record| {
            let mut chosen = Chosen::default();
            let declared = &record.of_trait.as_ref()?.arguments;
            // An argument that is left out is `Self`.
            let mut pairs = (0..declared.len().max(bound.arguments.len())).map(|at| {
                (declared.get(at).unwrap_or(&record.self_ty), bound.arguments.get(at).unwrap_or(ty))
            });
            let applies = chosen.unify(&record.self_ty, ty)
                && pairs.all(|(pattern, argument)| chosen.unify(pattern, argument))
                && self
                    .nested(|| Some(self.satisfies(&record.generics, &mut chosen)))
                    .unwrap_or(false);
            applies.then_some((record, chosen))
        })
    }

    /// An associated type, of the given trait or of any.
    pub fn associated(&self, ty: &Ty, name: &str, of: Option<&Bound>) -> Option<Ty> {
        if let Ty::Impl(bounds) | Ty::Dyn(bounds) = ty {
            return bounds.iter().find_map(|bound| bound.binding(name)).cloned();
        }
        let from_impl = |record: &Impl, chosen: &Chosen| {
            let bound = record.of_trait.as_ref()?.binding(name)?;
            self.nested(|| Some(self.concrete(bound, chosen))).filter(|ty| !is_open(ty))
        };
        if let Some((record, chosen)) = of.and_then(|bound| self.matching_impl(ty, bound)) {
            return from_impl(record, &chosen);
        }
        let Some(local) = ty.local() else {
            return standard::associated(ty, name);
        };
        let is_conversion = of.is_some_and(|bound| !bound.arguments.is_empty());
        self.catalog[local].impls.iter().filter(|_| !is_conversion).find_map(|index| {
            let (record, mut chosen) = (&self.catalog[*index], Chosen::default());
            record.of_trait.as_ref()?.binding(name)?;
            chosen.unify(&record.self_ty, ty).then(|| from_impl(record, &chosen))?
        })
    }

    /// The type with the associated types that are known filled in.
    pub fn normalized(&self, ty: &Ty) -> Ty {
        ty.rewrite(&mut |part| {
            let Ty::Associated(base, name) = part else { return None };
            self.associated(&self.normalized(base), name, None)
        })
    }
}
