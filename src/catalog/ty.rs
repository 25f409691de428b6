//! Types as signatures mention them, with their names resolved.

use super::{TraitIx, TypeIx};

/// A type, seen through imports, aliases and `Self`. Lifetimes are left out.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Ty {
    /// A struct, enum or union of the catalog, with defaulted arguments filled in.
    Local(TypeIx, Vec<Ty>),
    /// The full path where it is known, with `std` for `core` and `alloc`; else as written.
    /// Primitives are here too.
    External(String, Vec<Ty>),
    /// A generic parameter, or `Self` in a trait.
    Param(String),
    Ref {
        mutable: bool,
        to: Box<Ty>,
    },
    Pointer {
        mutable: bool,
        to: Box<Ty>,
    },
    Slice(Box<Ty>),
    /// With its length as written.
    Array(Box<Ty>, String),
    Tuple(Vec<Ty>),
    /// A function pointer's inputs and output.
    Function(Vec<Ty>, Box<Ty>),
    Dyn(Vec<Bound>),
    Impl(Vec<Bound>),
    /// An associated type, such as `I::Item`.
    Associated(Box<Ty>, String),
    /// A const argument, `!`, `_` or a macro, as written.
    Other(String),
}

/// A trait with its arguments. `Fn(A) -> B` has the argument `A` and binds `Output` to `B`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Bound {
    /// The last segment of its path.
    pub name: String,
    /// As for [`Ty::External`]; only the name for a trait of the catalog.
    pub path: String,
    pub local: Option<TraitIx>,
    pub arguments: Vec<Ty>,
    pub bindings: Vec<(String, Ty)>,
}

impl Ty {
    pub const UNIT: Ty = Ty::Tuple(Vec::new());

    pub fn external(path: &str, arguments: impl IntoIterator<Item = Ty>) -> Ty {
        Ty::External(path.to_owned(), arguments.into_iter().collect())
    }

    pub fn reference(self, mutable: bool) -> Ty {
        Ty::Ref { mutable, to: self.into() }
    }

    /// The last segment and the arguments of an external type, to match on.
    pub fn as_external(&self) -> Option<(&str, &[Ty])> {
        match self {
            Ty::External(path, arguments) => Some((last_segment(path), arguments)),
            _ => None,
        }
    }

    /// Whether it is the external type whose path ends in this name.
    pub fn is(&self, name: &str) -> bool {
        self.last_segment() == Some(name)
    }

    /// `HashMap` for `std::collections::HashMap<K, V>`. Only external types have one.
    pub fn last_segment(&self) -> Option<&str> {
        match self {
            Ty::External(path, _) => Some(last_segment(path)),
            _ => None,
        }
    }

    /// The type behind any references.
    pub fn peeled(&self) -> &Ty {
        match self {
            Ty::Ref { to, .. } => to.peeled(),
            other => other,
        }
    }

    /// The catalog's type that this is, or refers to.
    pub fn local(&self) -> Option<TypeIx> {
        match self.peeled() {
            Ty::Local(index, _) => Some(*index),
            _ => None,
        }
    }

    /// The types directly inside it.
    pub fn children(&self) -> Vec<&Ty> {
        match self {
            Ty::Local(_, list) | Ty::External(_, list) | Ty::Tuple(list) => list.iter().collect(),
            Ty::Ref { to, .. } | Ty::Pointer { to, .. } => vec![to],
            Ty::Slice(of) | Ty::Array(of, _) | Ty::Associated(of, _) => vec![of],
            Ty::Function(inputs, output) => inputs.iter().chain([&**output]).collect(),
            Ty::Dyn(bounds) | Ty::Impl(bounds) => bounds.iter().flat_map(Bound::types).collect(),
            Ty::Param(_) | Ty::Other(_) => Vec::new(),
        }
    }

    /// Itself and every type inside it, outermost first.
    pub fn parts(&self) -> Vec<&Ty> {
        let mut parts = vec![self];
        let mut next = 0;
        while let Some(part) = parts.get(next) {
            parts.extend(part.children());
            next += 1;
        }
        parts
    }

    /// A copy in which each outermost part that `replace` answers for is replaced.
    pub fn rewrite(&self, replace: &mut dyn FnMut(&Ty) -> Option<Ty>) -> Ty {
        if let Some(replaced) = replace(self) {
            return replaced;
        }
        let mut one = |ty: &Ty| ty.rewrite(replace);
        match self {
            Ty::Local(index, list) => Ty::Local(*index, list.iter().map(one).collect()),
            Ty::External(path, list) => Ty::External(path.clone(), list.iter().map(one).collect()),
            Ty::Tuple(list) => Ty::Tuple(list.iter().map(one).collect()),
            Ty::Ref { mutable, to } => Ty::Ref { mutable: *mutable, to: one(to).into() },
            Ty::Pointer { mutable, to } => Ty::Pointer { mutable: *mutable, to: one(to).into() },
            Ty::Slice(of) => Ty::Slice(one(of).into()),
            Ty::Array(of, length) => Ty::Array(one(of).into(), length.clone()),
            Ty::Associated(of, name) => Ty::Associated(one(of).into(), name.clone()),
            Ty::Function(inputs, output) => {
                Ty::Function(inputs.iter().map(&mut one).collect(), one(output).into())
            }
            Ty::Dyn(bounds) => Ty::Dyn(bounds.iter().map(|bound| bound.map(&mut one)).collect()),
            Ty::Impl(bounds) => Ty::Impl(bounds.iter().map(|bound| bound.map(&mut one)).collect()),
            Ty::Param(_) | Ty::Other(_) => self.clone(),
        }
    }

    /// A copy with `arguments` in place of the parameters of the same position.
    pub fn substitute(&self, parameters: &[super::GenericParam], arguments: &[Ty]) -> Ty {
        self.rewrite(&mut |part| {
            let Ty::Param(name) = part else { return None };
            arguments.get(parameters.iter().position(|parameter| parameter.name == *name)?).cloned()
        })
    }
}

impl Bound {
    /// Its arguments and bound associated types.
    pub fn types(&self) -> impl Iterator<Item = &Ty> {
        self.arguments.iter().chain(self.bindings.iter().map(|(_, ty)| ty))
    }

    pub fn binding(&self, name: &str) -> Option<&Ty> {
        self.bindings.iter().find(|(bound, _)| bound == name).map(|(_, ty)| ty)
    }

    /// A copy with each of its types mapped.
    pub fn map(&self, map: &mut dyn FnMut(&Ty) -> Ty) -> Bound {
        Bound {
            name: self.name.clone(),
            path: self.path.clone(),
            local: self.local,
            arguments: self.arguments.iter().map(&mut *map).collect(),
            bindings: self.bindings.iter().map(|(name, ty)| (name.clone(), map(ty))).collect(),
        }
    }
}

pub fn last_segment(path: &str) -> &str {
    path.rsplit_once("::").map_or(path, |(_, last)| last)
}
