//! The types worth trying for a parameter, as its bounds suggest them.

use super::standard::{self, bytes, primitive, string, text, vector};
use super::{Chosen, Solver, is_open};
use crate::catalog::*;

impl Solver<'_> {
    /// The likeliest first. The variant rotates those that would take different paths in the code.
    pub(super) fn candidates(
        &self,
        param: &GenericParam,
        generics: &Generics,
        inputs: &[&Ty],
        chosen: &Chosen,
    ) -> Vec<Ty> {
        if param.is_const {
            return vec![param.default.clone().unwrap_or(Ty::Other("4".to_owned()))];
        }
        let own = Ty::Param(param.name.clone());
        let parts = || inputs.iter().flat_map(|input| input.parts());
        let is_borrowed = parts().any(|part| matches!(part, Ty::Ref { to, .. } if **to == own));
        let mut suggested = Vec::new();
        let mut preferred = Vec::new();
        for (subject, bound) in &generics.predicates {
            let bound = bound.map(&mut |ty| self.concrete(ty, chosen));
            if *subject == own && bound.local.is_some() {
                preferred.extend(self.preferred.iter().filter_map(|ty| self.closed(ty, &bound)));
            }
            if *subject == own {
                suggested.extend(self.implementors(&bound, is_borrowed));
            } else if *subject.peeled() == own && standard::is_iteration(&bound) {
                suggested.extend(bound.binding("Item").map(|item| vector(item.peeled().clone())));
            } else if bound.arguments.first() == Some(&own) {
                suggested.extend(self.arguments_for(&self.concrete(subject, chosen), &bound));
            } else if matches!(subject, Ty::Ref { .. }) && bound.binding("Item") == Some(&own) {
                suggested.push(primitive("i32").reference(false));
            }
        }
        let is_usable = |ty: &Ty| {
            self.is_buildable(ty, param.may_be_unsized) && !(self.is_counted && *ty == text())
        };
        let mut suggested = distinct(suggested.into_iter().filter(is_usable));
        let turn = self.variant % suggested.len().max(1);
        suggested.rotate_left(turn);

        let default = param.default.as_ref().map(|ty| self.concrete(ty, chosen));
        let is_key = param.name.starts_with('K');
        let plain = ["i32", "u8", "u64", "usize", "f64", "char", "bool"].map(primitive);
        let plain = is_key.then(text).into_iter().chain(plain).chain([text(), string()]);
        let likely = preferred.into_iter().chain(default).chain(suggested);
        distinct(likely.chain(plain.filter(is_usable)).filter(|ty| !is_open(ty)))
    }

    fn implementors(&self, bound: &Bound, is_borrowed: bool) -> Vec<Ty> {
        if let Some(local) = bound.local {
            if self.may_be_in_macro(local) {
                return ["i32", "u64", "f64", "u8", "i128", "f32"].map(primitive).into();
            }
            let impls = self.catalog[local].impls.iter().map(|index| &self.catalog[*index]);
            let mut found: Vec<Ty> =
                impls.filter_map(|record| self.instance_of(record, bound)).collect();
            found.sort_by_key(|ty| self.cost(ty));
            return found;
        }
        let argument = bound.arguments.first().cloned();
        let item = bound.binding("Item").cloned().unwrap_or(primitive("i32"));
        let lent = |ty: Ty| if is_borrowed { ty } else { ty.reference(true) };
        let cursor = Ty::external("std::io::Cursor", [vector(primitive("u8"))]);
        match (bound.name.as_str(), argument) {
            _ if standard::is_closure(bound) => vec![Ty::Impl(vec![bound.clone()])],
            ("IntoIterator", _) if item == text() => vec![vector(item)],
            _ if standard::is_iteration(bound) => vec![match item {
                Ty::Ref { to, mutable: false } if !to.is("str") => {
                    Ty::external("std::slice::Iter", [*to])
                }
                _ if bound.name == "IntoIterator" => vector(item),
                _ => Ty::external("std::vec::IntoIter", [item]),
            }],
            ("Read" | "BufRead" | "AsyncRead" | "AsyncBufRead", _) => vec![bytes()],
            ("Index" | "IndexMut", _) => {
                vec![vector(bound.binding("Output").cloned().unwrap_or(item))]
            }
            ("Deref" | "DerefMut", _) => Vec::from_iter(
                bound.binding("Target").map(|it| it.clone().reference(bound.name == "DerefMut")),
            ),
            ("Seek", _) => vec![cursor],
            ("Write", _) if bound.path.contains("fmt") => vec![lent(string())],
            // A slice fills up, which is how a write comes to fail.
            ("Write", _) => vec![
                lent(vector(primitive("u8"))),
                Ty::Slice(primitive("u8").into()).reference(true),
            ],
            ("AsyncWrite", _) => vec![lent(vector(primitive("u8")))],
            ("Hasher", _) => vec![primitive("std::collections::hash_map::DefaultHasher")],
            ("BuildHasher", _) => vec![primitive("std::collections::hash_map::RandomState")],
            ("Error", _) => vec![primitive("std::fmt::Error")],
            ("FromIterator" | "Extend", Some(of)) => vec![vector(of)],
            ("Future", _) => Vec::from_iter(
                bound.binding("Output").map(|it| Ty::external("std::future::Ready", [it.clone()])),
            ),
            ("RangeBounds", Some(of)) => {
                let end = Ty::external("std::ops::Bound", [of.clone()]);
                vec![Ty::external("std::ops::Range", [of]), Ty::Tuple(vec![end.clone(), end])]
            }
            ("AsRef" | "AsMut", Some(Ty::Slice(of))) if of.is("u8") && bound.name == "AsRef" => {
                vec![bytes()]
            }
            ("AsRef" | "AsMut", Some(Ty::Slice(of))) => vec![vector(*of)],
            ("AsRef" | "Into", Some(target)) if standard::implements(&text(), bound) => {
                vec![if self.is_counted { target } else { text() }]
            }
            ("Into" | "TryInto", Some(target)) => {
                let name = bound.name.replace("Into", "From");
                self.arguments_for(&target, &Bound { name, ..bound.clone() })
            }
            (_, argument) => Vec::from_iter(argument),
        }
    }

    /// The types `T` for which `subject: Trait<T>` may hold.
    fn arguments_for(&self, subject: &Ty, bound: &Bound) -> Vec<Ty> {
        let impls = self.impls_for(subject, bound).into_iter();
        let mut found: Vec<Ty> =
            impls.filter_map(|it| it.of_trait.as_ref()?.arguments.first().cloned()).collect();
        found.sort_by_key(|ty| *ty != text());
        found.truncate(3);
        if bound.name == "Borrow" && subject.is("String") {
            return vec![primitive("str"), subject.clone()];
        }
        found.push(subject.clone());
        found
    }

    /// A concrete type that an impl gives the trait to.
    fn instance_of(&self, record: &Impl, bound: &Bound) -> Option<Ty> {
        let mut given = Chosen::default();
        let declared = record.of_trait.as_ref()?;
        let bindings =
            bound.bindings.iter().filter_map(|(name, ty)| Some((declared.binding(name)?, ty)));
        let mut pairs = declared.arguments.iter().zip(&bound.arguments).chain(bindings);
        if !pairs.all(|(pattern, ty)| is_open(ty) || given.unify(pattern, ty)) {
            return None;
        }
        if record.generics.params.is_empty() {
            return Some(record.self_ty.clone());
        }
        // Wrappers such as `&T` and `Box<T>` lead back here; one level of them is enough.
        let is_recursive = record.generics.predicates.iter().any(|it| it.1.local == bound.local);
        if is_recursive && self.depth.get() > 0 {
            return None;
        }
        let chosen = self.nested(|| self.complete(&record.generics, &[&record.self_ty], given))?;
        Some(self.concrete(&record.self_ty, &chosen))
    }

    /// A concrete form of an impl's own type, if that has the trait.
    fn closed(&self, self_ty: &Ty, bound: &Bound) -> Option<Ty> {
        let record =
            self.impls_for(self_ty, bound).into_iter().find(|it| it.self_ty == *self_ty)?;
        self.instance_of(record, bound)
    }

    fn is_buildable(&self, ty: &Ty, may_be_unsized: bool) -> bool {
        let is_unsized = ty.is("str") || matches!(ty, Ty::Slice(_) | Ty::Dyn(_));
        let is_known = |index: TypeIx| {
            !self.knowledge.producers(index).is_empty()
                && self.catalog.naming(self.module, index).is_some()
        };
        matches!(ty, Ty::Impl(_))
            || (may_be_unsized || !is_unsized) && ty.local().is_none_or(is_known)
    }

    /// Text is the plainest to read, then numbers, then the crate's cheapest types.
    fn cost(&self, ty: &Ty) -> u32 {
        let cost = |part: &Ty| match part {
            Ty::Local(index, _) => {
                self.knowledge.producers(*index).first().map_or(100, |it| it.cost)
            }
            _ => 1,
        };
        if *ty == text() { 0 } else { ty.parts().into_iter().map(cost).sum() }
    }
}

fn distinct(types: impl Iterator<Item = Ty>) -> Vec<Ty> {
    let mut seen = std::collections::HashSet::new();
    types.filter(|ty| seen.insert(ty.clone())).collect()
}
