//! What the built-in author learns of a crate once, for all its functions.

mod body;
mod callable;
mod callers;
mod docs;
mod literals;
mod producers;
mod usage;

use std::collections::HashMap;
use std::sync::Arc;

pub use body::{Body, Effect};
pub use callable::Callable;
pub use callers::Route;
pub use docs::{Example, examples};
pub use literals::{Literal, LiteralKind, literals_in, quoted_in};
pub use producers::{Producer, Source, Step};
pub use usage::Usage;

use crate::catalog::*;

pub struct Knowledge {
    pub catalog: Arc<Catalog>,
    /// One for each function.
    callables: Vec<Callable>,
    /// One for each function.
    bodies: Vec<Body>,
    /// For each function, the calls that may reach it.
    callers: Vec<Vec<body::Edge>>,
    /// For each type, the ways to get one, cheapest first.
    producers: Vec<Vec<Producer>>,
    /// The functions that return other types than the crate's, by the kind of type.
    returning: HashMap<String, Vec<FunctionIx>>,
    /// How the crate's documentation calls it.
    pub usage: Usage,
    /// The documentation's examples, wherever they are.
    pub examples: Vec<Example>,
}

impl Knowledge {
    pub fn new(catalog: Arc<Catalog>) -> Knowledge {
        let callables = catalog.function_indexes().map(|it| Callable::new(&catalog, it)).collect();
        let mut bodies = body::read_all(&catalog);
        let callers = callers::index(&catalog, &bodies);
        callers::spread_effects(&mut bodies, &callers);
        let examples = docs::all_examples(&catalog);
        let usage = Usage::of_examples(&examples);
        let mut knowledge = Knowledge {
            catalog,
            callables,
            bodies,
            callers,
            producers: Vec::new(),
            returning: HashMap::new(),
            usage,
            examples,
        };
        knowledge.producers = producers::index(&knowledge);
        knowledge.returning = producers::index_others(&knowledge);
        knowledge
    }

    pub fn callable(&self, function: FunctionIx) -> &Callable {
        &self.callables[function.0]
    }

    pub fn body(&self, function: FunctionIx) -> &Body {
        &self.bodies[function.0]
    }

    pub fn producers(&self, ty: TypeIx) -> &[Producer] {
        &self.producers[ty.0]
    }

    /// The functions that may return a type which is not the crate's own.
    pub fn returning(&self, ty: &Ty) -> &[FunctionIx] {
        producers::kind_of(ty).and_then(|kind| self.returning.get(&kind)).map_or(&[], Vec::as_slice)
    }

    /// The functions of a type's impls that a test may use to prepare or observe a value.
    pub fn methods(&self, ty: TypeIx) -> impl Iterator<Item = FunctionIx> {
        let functions = self.catalog[ty].impls.iter().flat_map(|it| &self.catalog[*it].functions);
        functions.copied().filter(|it| self.is_harmless(*it) && !self.catalog[*it].deprecated)
    }

    /// Whether a test may call the function on made-up input.
    pub fn is_safe_to_call(&self, function: FunctionIx) -> bool {
        let record = &self.catalog[function];
        let is_contained = !record.needs_unsafe && self.body(function).effect != Effect::Outward;
        is_contained && record.compiled && record.skip.is_none() && !record.nested
    }

    /// Whether a test of another function may lean on this one.
    fn is_harmless(&self, function: FunctionIx) -> bool {
        self.is_safe_to_call(function)
            && self.body(function).effect == Effect::None
            && !self.catalog[function].name.contains("unchecked")
    }

    /// Whether a value of this type may hold a reference.
    pub fn borrows(&self, ty: &Ty) -> bool {
        ty.parts().into_iter().any(|part| match part {
            Ty::Local(index, _) => self.catalog[*index].has_lifetime,
            Ty::Ref { to, .. } => !to.is("str"),
            Ty::Impl(_) => true,
            _ => false,
        })
    }
}
