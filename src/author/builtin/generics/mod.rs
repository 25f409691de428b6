//! Chooses a concrete type for each generic parameter. It need only be right most of the time,
//! as the compiler has the last word.

mod candidates;
mod standard;
mod traits;

use std::cell::Cell;
use std::collections::BTreeMap;

pub use standard::{is_float, is_integer, primitive};

use super::knowledge::{Callable, Knowledge};
use crate::catalog::*;

/// Bounds the backtracking of one choice.
const MAX_STEPS: u32 = 600;

/// The types chosen so far, by parameter.
#[derive(Clone, Debug, Default)]
pub struct Chosen(BTreeMap<String, Ty>);

impl Chosen {
    /// Whether `pattern` can be the concrete type `ty`, given further choices, which this makes.
    pub fn unify(&mut self, pattern: &Ty, ty: &Ty) -> bool {
        let has_same_head = match (pattern, ty) {
            (Ty::Param(name), _) => {
                let chosen = self.0.entry(name.clone()).or_insert_with(|| ty.clone()).clone();
                return is_open(&chosen) || Chosen::default().unify(&chosen, ty);
            }
            (Ty::Associated(..), _) | (_, Ty::Associated(..) | Ty::Param(_)) => return true,
            (Ty::Local(a, _), Ty::Local(b, _)) => a == b,
            (Ty::External(..), Ty::External(..)) => pattern.last_segment() == ty.last_segment(),
            (Ty::Ref { mutable: a, .. }, Ty::Ref { mutable: b, .. }) => a == b,
            (Ty::Tuple(a), Ty::Tuple(b)) => a.len() == b.len(),
            _ => std::mem::discriminant(pattern) == std::mem::discriminant(ty),
        };
        has_same_head
            && pattern.children().into_iter().zip(ty.children()).all(|(a, b)| self.unify(a, b))
    }

    pub fn get(&self, name: &str) -> Option<&Ty> {
        self.0.get(name)
    }

    fn apply(&self, ty: &Ty) -> Ty {
        ty.rewrite(&mut |part| match part {
            Ty::Param(name) => self.get(name).cloned(),
            Ty::Array(of, length) => match self.get(length)? {
                Ty::Other(length) => Some(Ty::Array(self.apply(of).into(), length.clone())),
                _ => None,
            },
            _ => None,
        })
    }
}

/// Whether a type still mentions a parameter.
pub fn is_open(ty: &Ty) -> bool {
    ty.parts().iter().any(|part| matches!(part, Ty::Param(_)))
}

pub struct Solver<'a> {
    knowledge: &'a Knowledge,
    catalog: &'a Catalog,
    /// The module of the test, which must be able to name what is chosen.
    module: ModuleIx,
    /// Which of several equally good types to take.
    variant: usize,
    /// Types to take wherever they meet a bound of the crate's own.
    preferred: &'a [Ty],
    /// Whether values must be made from a loop's counter, which rules out `&'static str`.
    is_counted: bool,
    steps: Cell<u32>,
    depth: Cell<u32>,
}

impl<'a> Solver<'a> {
    pub fn new(
        knowledge: &'a Knowledge,
        module: ModuleIx,
        variant: usize,
        preferred: &'a [Ty],
        is_counted: bool,
    ) -> Self {
        let (catalog, steps, depth) = (&*knowledge.catalog, Cell::new(0), Cell::new(0));
        Solver { knowledge, catalog, module, variant, preferred, is_counted, steps, depth }
    }

    /// The function with concrete types only, and what was chosen to get there.
    pub fn instantiate(&self, callable: &Callable, given: Chosen) -> Option<(Callable, Chosen)> {
        let inputs: Vec<&Ty> = callable.inputs().collect();
        let chosen = self.complete(&callable.generics, &inputs, given)?;
        Some((callable.map(&mut |ty| self.concrete(ty, &chosen)), chosen))
    }

    /// One of the crate's types, with its remaining parameters chosen.
    pub fn applied(&self, index: TypeIx, given: Chosen) -> Option<Ty> {
        let generics =
            Generics { params: self.catalog[index].generics.clone(), predicates: Vec::new() };
        let chosen = self.complete(&generics, &[], given)?;
        let arguments = generics.params.iter().map(|param| chosen.get(&param.name).cloned());
        Some(Ty::Local(index, arguments.collect::<Option<_>>()?))
    }

    /// A type that has all these traits.
    pub fn implementor(&self, bounds: &[Bound]) -> Option<Ty> {
        let param = GenericParam {
            name: "dyn".to_owned(),
            default: None,
            is_const: false,
            may_be_unsized: false,
        };
        let ty = Ty::Param(param.name.clone());
        let predicates = bounds.iter().map(|bound| (ty.clone(), bound.clone())).collect();
        let generics = Generics { params: vec![param], predicates };
        self.complete(&generics, &[&ty.reference(true)], Chosen::default())?.get("dyn").cloned()
    }

    fn concrete(&self, ty: &Ty, chosen: &Chosen) -> Ty {
        self.normalized(&chosen.apply(ty))
    }

    fn complete(&self, generics: &Generics, inputs: &[&Ty], mut chosen: Chosen) -> Option<Chosen> {
        self.steps.set(self.steps.get() + 1);
        if self.steps.get() > MAX_STEPS || !self.satisfies(generics, &mut chosen) {
            return None;
        }
        let open = generics.params.iter().filter(|param| chosen.get(&param.name).is_none());
        let Some(param) = open.min_by_key(|param| waits_for(param, generics, &chosen)) else {
            return Some(chosen);
        };
        self.candidates(param, generics, inputs, &chosen).into_iter().find_map(|candidate| {
            let mut chosen = chosen.clone();
            chosen.0.insert(param.name.clone(), candidate);
            self.complete(generics, inputs, chosen)
        })
    }

    /// Checks the predicates that can be checked yet, and learns from their associated types.
    fn satisfies(&self, generics: &Generics, chosen: &mut Chosen) -> bool {
        generics.predicates.iter().all(|(subject, bound)| {
            let subject = self.concrete(subject, chosen);
            let bound = bound.map(&mut |ty| self.concrete(ty, chosen));
            if is_open(&subject) || bound.arguments.iter().any(is_open) {
                return true;
            }
            self.implements(&subject, &bound)
                && bound.bindings.iter().all(|(name, pattern)| {
                    self.associated(&subject, name, Some(&bound))
                        .is_none_or(|ty| chosen.unify(pattern, &ty))
                })
        })
    }

    /// Runs a question that may lead back to itself, or gives `None` once that has gone too deep.
    fn nested<T>(&self, ask: impl FnOnce() -> Option<T>) -> Option<T> {
        const MAX_DEPTH: u32 = 4;
        if self.depth.get() == MAX_DEPTH {
            return None;
        }
        self.depth.set(self.depth.get() + 1);
        let answer = ask();
        self.depth.set(self.depth.get() - 1);
        answer
    }
}

/// How many open parameters should be chosen before this one.
fn waits_for(param: &GenericParam, generics: &Generics, chosen: &Chosen) -> usize {
    let own = Ty::Param(param.name.clone());
    let is_other_open = |part: &&Ty| matches!(part, Ty::Param(name) if *name != param.name && chosen.get(name).is_none());
    let waits = |(subject, bound): &(Ty, Bound)| {
        // In `K: Borrow<Q>` and `T: FromStr<Err = E>` the subject decides the other parameter.
        let decided: Vec<&Ty> = match bound.name.as_str() {
            "Borrow" => bound.types().collect(),
            _ if standard::is_closure(bound) || standard::is_iteration(bound) => Vec::new(),
            _ => bound.bindings.iter().map(|(_, ty)| ty).collect(),
        };
        if *subject.peeled() == own {
            let needed = bound.types().filter(|ty| !decided.contains(ty));
            return needed.flat_map(Ty::parts).filter(is_other_open).count();
        }
        usize::from(decided.contains(&&own) && is_open(&chosen.apply(subject)))
    };
    generics.predicates.iter().map(waits).sum()
}
