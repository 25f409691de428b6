//! The ways to get a value of each of the crate's types, ranked by how much they take to write.

use std::collections::HashMap;

use super::{Callable, Knowledge};
use crate::catalog::*;

/// The cost of a type that no known way gives.
const UNREACHABLE: u32 = 10_000;
/// Longer chains of constructors would not read well anyway.
const RANKING_ROUNDS: usize = 8;

#[derive(Clone, Debug)]
pub struct Producer {
    pub source: Source,
    pub cost: u32,
}

#[derive(Clone, Debug)]
pub enum Source {
    Call {
        function: FunctionIx,
        /// From the function's result to the value.
        steps: Vec<Step>,
        /// The value's type in the function's own terms. It may be a reference.
        yields: Ty,
    },
    /// A struct's field, by its position.
    Field(TypeIx, usize),
    Constants(Vec<ConstantIx>),
    /// Associated constants that only the documentation shows.
    Documented,
    DerivedDefault,
    /// A struct literal, or an enum's variants.
    Literal,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Unwrap,
    UnwrapErr,
    Position(usize),
    /// The one field of an enum's variant.
    Variant(TypeIx, usize),
}

pub fn index(knowledge: &Knowledge) -> Vec<Vec<Producer>> {
    let catalog = &*knowledge.catalog;
    let mut sources: Vec<Vec<Source>> = vec![Vec::new(); catalog.types.len()];
    for function in catalog.function_indexes().filter(|it| knowledge.is_harmless(*it)) {
        let callable = knowledge.callable(function);
        let is_operator =
            callable.of_trait.as_ref().is_some_and(|it| it.path.starts_with("std::ops::"));
        for (steps, yields) in outcomes(catalog, &callable.output, Vec::new()) {
            let Some(ty) = yields.local().filter(|_| !is_operator) else { continue };
            if !callable.inputs().any(|input| input.local() == Some(ty)) {
                sources[ty.0].push(Source::Call { function, steps, yields });
            }
        }
    }
    let mut constants = vec![Vec::new(); catalog.types.len()];
    for (index, constant) in catalog.constants.iter().enumerate().filter(|it| !it.1.is_static) {
        if let Ty::Local(ty, _) = constant.ty {
            constants[ty.0].push(ConstantIx(index));
        }
    }
    for ((record, sources), constants) in catalog.types.iter().zip(&mut sources).zip(constants) {
        if !constants.is_empty() {
            sources.push(Source::Constants(constants));
        } else if !knowledge.usage.constants(&record.name).is_empty()
            && matches!(record.shape, Shape::Struct(_))
        {
            sources.push(Source::Documented);
        }
        if may_be_written(record, sources) {
            sources.push(Source::Literal);
        }
        if record.derives.iter().any(|name| name == "Default") {
            sources.push(Source::DerivedDefault);
        }
    }
    for (owner, record) in catalog.types.iter().enumerate() {
        let Shape::Struct(fields) = &record.shape else { continue };
        for (at, field) in fields.list.iter().enumerate() {
            if let Ty::Local(ty, _) = field.ty
                && !catalog.is_exported(&Def::Type(ty))
            {
                sources[ty.0].push(Source::Field(TypeIx(owner), at));
            }
        }
    }
    ranked(knowledge, sources)
}

/// The values inside a result, with the steps that lead to each.
fn outcomes(catalog: &Catalog, ty: &Ty, steps: Vec<Step>) -> Vec<(Vec<Step>, Ty)> {
    let inside = |ty: &Ty, step| outcomes(catalog, ty, [steps.as_slice(), &[step]].concat());
    let is_in_variant = matches!(steps.last(), Some(Step::Variant(..)));
    let mut found = vec![(steps.clone(), ty.clone())];
    match (ty, ty.as_external()) {
        _ if is_in_variant => {}
        (_, Some(("Result", [value, error]))) => {
            found.extend(inside(value, Step::Unwrap));
            found.extend(inside(error, Step::UnwrapErr));
        }
        (_, Some(("Option" | "Result", [value]))) => found.extend(inside(value, Step::Unwrap)),
        (Ty::Tuple(parts), _) => {
            found.extend(
                parts.iter().enumerate().flat_map(|(at, part)| inside(part, Step::Position(at))),
            );
        }
        (Ty::Local(index, arguments), _) if !steps.contains(&Step::UnwrapErr) => {
            let Shape::Enum(variants) = &catalog[*index].shape else { return found };
            for (at, variant) in variants.iter().enumerate() {
                if let ([field], FieldStyle::Tuple) =
                    (variant.fields.list.as_slice(), variant.fields.style)
                {
                    let ty = field.ty.substitute(&catalog[*index].generics, arguments);
                    found.extend(inside(&ty, Step::Variant(*index, at)));
                }
            }
        }
        _ => {}
    }
    found
}

/// A literal must not forge private fields that a constructor guards. An error has nothing to guard.
fn may_be_written(record: &TypeDef, sources: &[Source]) -> bool {
    let Shape::Struct(fields) = &record.shape else {
        return matches!(record.shape, Shape::Enum(_));
    };
    let is_private = |field: &Field| field.visibility == Visibility::Within(record.module);
    let is_open = |field: &Field| {
        field.visibility == Visibility::Public
            || field.visibility == record.visibility && !is_private(field)
    };
    let is_error = |source: &Source| matches!(source, Source::Call { steps, .. } if steps.contains(&Step::UnwrapErr));
    fields.list.iter().all(is_open)
        || sources.iter().any(is_error) && record.name.contains("Err")
        || sources.iter().all(is_error)
}

fn ranked(knowledge: &Knowledge, sources: Vec<Vec<Source>>) -> Vec<Vec<Producer>> {
    let unranked = |list: Vec<Source>| {
        list.into_iter().map(|source| Producer { source, cost: UNREACHABLE }).collect()
    };
    let mut producers: Vec<Vec<Producer>> = sources.into_iter().map(unranked).collect();
    let mut ranking = Ranking { knowledge, costs: vec![UNREACHABLE; producers.len()] };
    for _ in 0..RANKING_ROUNDS {
        for (index, list) in producers.iter_mut().enumerate() {
            for producer in list {
                producer.cost = ranking.source(TypeIx(index), &producer.source).min(UNREACHABLE);
                ranking.costs[index] = ranking.costs[index].min(producer.cost);
            }
        }
    }
    for list in &mut producers {
        list.retain(|producer| producer.cost < UNREACHABLE);
        list.sort_by_key(|producer| producer.cost);
    }
    producers
}

struct Ranking<'a> {
    knowledge: &'a Knowledge,
    /// Of each type's cheapest producer so far.
    costs: Vec<u32>,
}

impl Ranking<'_> {
    fn source(&self, ty: TypeIx, source: &Source) -> u32 {
        let fields =
            |fields: &Fields| fields.list.iter().map(|field| self.ty(&field.ty)).sum::<u32>();
        match (source, &self.knowledge.catalog[ty].shape) {
            (Source::Call { function, steps, .. }, _) => {
                self.call(ty, self.knowledge.callable(*function), steps)
            }
            (Source::Constants(_) | Source::Documented | Source::DerivedDefault, _) => 4,
            (Source::Literal, Shape::Struct(all)) => 3 + fields(all),
            (Source::Literal, Shape::Enum(variants)) => variants
                .iter()
                .map(|variant| 1 + 2 * fields(&variant.fields))
                .min()
                .unwrap_or(UNREACHABLE),
            (Source::Field(owner, _), _) => 4 + self.costs[owner.0],
            (Source::Literal, Shape::Union) => UNREACHABLE,
        }
    }

    fn call(&self, ty: TypeIx, callable: &Callable, steps: &[Step]) -> u32 {
        let record = &self.knowledge.catalog[callable.function];
        let is_own = callable.self_ty.as_ref().and_then(Ty::local) == Some(ty);
        // A parser reaches every state of a type, and one with no input gives the search nothing.
        let is_parser =
            is_own && matches!(&callable.params[..], [text] if text.ty.peeled().is("str"));
        let penalties = [
            (!record.public, 4),
            (record.deprecated, 20),
            (record.signature.is_async, 4),
            (!is_own, 2),
            (!is_parser && record.name != "new", 2),
            (callable.of_trait.is_some(), 1),
            (callable.inputs().next().is_none(), 1),
            (callable.receiver.as_ref().is_some_and(|it| !matches!(it, Ty::Ref { .. })), 1),
            (steps.iter().any(|step| *step != Step::Unwrap), 2),
            (steps.contains(&Step::UnwrapErr), 6),
            (!record.signature.generics.params.is_empty(), 1),
        ];
        let penalty: u32 = penalties.iter().filter(|it| it.0).map(|it| it.1).sum();
        1 + penalty + callable.inputs().map(|input| self.ty(input)).sum::<u32>()
    }

    fn ty(&self, ty: &Ty) -> u32 {
        match ty {
            Ty::Local(index, _) => 1 + self.costs[index.0],
            Ty::Pointer { .. } => UNREACHABLE,
            // These can be left empty.
            _ if ty.is("Option") || ty.is("Vec") || ty.is("PhantomData") => 1,
            // A dependency's type can only be guessed at.
            Ty::External(path, _) if path.contains("::") && !path.starts_with("std::") => 8,
            _ => ty.children().into_iter().map(|child| self.ty(child)).sum(),
        }
    }
}

/// The functions that return something other than the crate's own types, such as a table or a box.
pub fn index_others(knowledge: &Knowledge) -> HashMap<String, Vec<FunctionIx>> {
    let mut found: HashMap<_, Vec<_>> = HashMap::new();
    for function in knowledge.catalog.function_indexes().filter(|it| knowledge.is_harmless(*it)) {
        let callable = knowledge.callable(function);
        if let Some(kind) = kind_of(&callable.output)
            .filter(|_| !callable.inputs().any(|it| *it.peeled() == callable.output))
        {
            found.entry(kind).or_default().push(function);
        }
    }
    found
}

pub fn kind_of(ty: &Ty) -> Option<String> {
    match ty {
        Ty::Array(of, length) => Some(format!("[{}; {length}]", kind_of(of)?)),
        Ty::External(path, arguments) => {
            Some(format!("{}{:?}", last_segment(path), arguments.first().and_then(Ty::local)))
        }
        _ => None,
    }
}
