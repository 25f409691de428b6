//! Values of the crate's own types, through the producers that the test's module can reach.

use std::collections::HashSet;

use super::value::Access;
use super::{Case, Mode, Slot, VARIANTS, any, operand};
use crate::author::builtin::generics::Chosen;
use crate::author::builtin::knowledge::{Producer, Source, Step};
use crate::catalog::*;

const MAX_DEPTH: usize = 5;
/// How many producers are tried for one value.
const MAX_TRIED: usize = 16;
const MAX_VARIANTS: usize = 32;
/// How much dearer than the cheapest producer another may be and still be offered beside it.
const COST_SLACK: u32 = 7;

impl Case<'_> {
    /// An expression that allows `access` to a value of the type, and the expression's own type,
    /// which may be a reference.
    pub(super) fn local(&mut self, ty: &Ty, slot: Slot, access: Access) -> Option<(String, Ty)> {
        let Ty::Local(index, _) = ty else { return None };
        let repeats = self.building.iter().filter(|it| *it == index).count();
        let is_enum = matches!(self.catalog[*index].shape, Shape::Enum(_));
        if self.building.len() == MAX_DEPTH || repeats > usize::from(is_enum) {
            return None;
        }
        self.building.push(*index);
        let mode = Mode { is_brief: self.mode.is_brief || repeats > 0, ..self.mode };
        let value = self.in_mode(mode, |case| case.choice_of_producers(ty, *index, slot, access));
        self.building.pop();
        value
    }

    /// Producers that are one expression each become the arms of a choice. One that needs
    /// statements stands alone, and the variant picks it.
    fn choice_of_producers(
        &mut self,
        ty: &Ty,
        index: TypeIx,
        slot: Slot,
        access: Access,
    ) -> Option<(String, Ty)> {
        let mut producers: Vec<&Producer> = self.knowledge.producers(index).iter().collect();
        if self.mode.is_counted {
            producers.sort_by_key(|it| !self.takes_any_text(it));
        }
        let width = match self.building.len() {
            _ if self.mode.is_brief || self.mode.is_counted => 1,
            1 if self.has_state(ty) => 3,
            1 => 5,
            2 => 2,
            _ => 1,
        };
        let cheapest = producers.first()?.cost;
        if !self.mode.is_counted {
            // One parser is as good as another.
            let mut parsed = HashSet::new();
            producers
                .retain(|it| self.parsed_by(it, index).is_none_or(|input| parsed.insert(input)));
        }
        if self.building.len() == 1 && !self.mode.is_counted {
            let is_alone = self.knowledge.borrows(ty)
                && self.catalog.self_ty(self.route.entry).and_then(Ty::local) == Some(index);
            let skipped =
                if is_alone { self.angle.variant } else { self.angle.variant / VARIANTS * width };
            let is_worthwhile =
                |it: &&Producer| it.cost <= cheapest + COST_SLACK + self.angle.variant as u32;
            if producers.get(skipped).is_some_and(is_worthwhile) {
                producers.drain(..skipped);
            }
        }
        let mut producers = producers.into_iter().take(MAX_TRIED);
        let statements = self.draft.statements.len();
        let turns = self.draft.turns.clone();
        let (first, got) =
            producers.find_map(|it| self.attempt(|case| case.produce(it, ty, slot, access)))?;
        let mut arms = vec![first];
        let after_first = self.draft.turns.clone();
        for producer in producers.filter(|it| it.cost <= cheapest + COST_SLACK) {
            if arms.len() == width || self.draft.statements.len() > statements {
                break;
            }
            self.draft.turns.clone_from(&turns);
            let mode = Mode { is_inline: true, is_brief: true, ..self.mode };
            let mode = if matches!(producer.source, Source::Call { .. }) {
                mode
            } else {
                Mode { is_brief: false, ..mode }
            };
            arms.extend(
                self.in_mode(mode, |case| {
                    case.produce(producer, ty, slot, access).filter(|it| it.1 == got)
                })
                .map(|it| it.0),
            );
        }
        self.draft.turns = after_first;
        Some((any(arms)?, got))
    }

    /// Whether it reads bytes rather than text, for a type's own function that takes only one of those.
    fn parsed_by(&self, producer: &Producer, index: TypeIx) -> Option<bool> {
        let Source::Call { function, .. } = producer.source else { return None };
        let callable = self.knowledge.callable(function);
        let [input] = &callable.params[..] else { return None };
        let input = input.ty.peeled();
        let is_bytes = input.children().first().is_some_and(|of| of.is("u8"));
        let is_own = callable.self_ty.as_ref().and_then(Ty::local) == Some(index);
        (is_own && (is_bytes || input.is("str") || input.is("String"))).then_some(is_bytes)
    }

    /// Whether it can be given what a loop computes. A `const fn` tends to want `&'static str`.
    fn takes_any_text(&self, producer: &Producer) -> bool {
        let Source::Call { function, .. } = producer.source else { return false };
        let record = &self.catalog[function];
        !record.signature.params.is_empty() && !record.name.contains("static")
    }

    fn produce(
        &mut self,
        producer: &Producer,
        ty: &Ty,
        slot: Slot,
        access: Access,
    ) -> Option<(String, Ty)> {
        let Ty::Local(index, arguments) = ty else { return None };
        let limit = if self.mode.is_brief { 1 } else { 6 };
        let value = match &producer.source {
            Source::Call { function, steps, yields } => {
                return (Access::of(yields) >= access)
                    .then(|| self.result_of(*function, steps, yields, ty))?;
            }
            Source::Field(owner, at) => self.field_of(*owner, *at, ty)?,
            Source::Constants(constants) => {
                any(constants.iter().filter_map(|it| self.constant(*it, ty)).take(limit).collect())?
            }
            Source::Documented => {
                let (owner, names) = (
                    self.qualifier(ty, false)?,
                    self.knowledge.usage.constants(&self.catalog[*index].name),
                );
                any(names.iter().take(limit).map(|name| format!("{owner}::{name}")).collect())?
            }
            Source::DerivedDefault => {
                self.has(ty, "Default").then_some(())?;
                format!("{}::default()", self.qualifier(ty, slot.is_exact)?)
            }
            Source::Literal => self.literal_of(ty, &self.catalog[*index], arguments, slot)?,
        };
        Some((value, ty.clone()))
    }

    /// Takes a private type out of a value that holds one.
    fn field_of(&mut self, owner: TypeIx, at: usize, ty: &Ty) -> Option<String> {
        let Shape::Struct(fields) = &self.catalog[owner].shape else { return None };
        let (field, mut given) = (&fields.list[at], Chosen::default());
        (self.catalog.visible(self.module, &field.visibility) && given.unify(&field.ty, ty))
            .then_some(())?;
        let whole = self.solver().applied(owner, given).filter(|it| !self.has(it, "Drop"))?;
        let value = self.value(
            &whole,
            Slot { name: &self.name_for(&whole), is_exact: true, ..Slot::default() },
        )?;
        Some(format!("{value}.{}", field.name))
    }

    /// A value that is not of the crate's types, from a function of the crate that returns it.
    pub(super) fn returned(&mut self, ty: &Ty) -> Option<String> {
        if self.mode.is_brief {
            return None;
        }
        let mut functions = self.knowledge.returning(ty).iter().take(MAX_TRIED);
        functions.find_map(|function| {
            self.in_mode(Mode { is_brief: true, ..self.mode }, |case| {
                let mut given = Chosen::default();
                given.unify(&case.knowledge.callable(*function).output, ty).then_some(())?;
                case.call(&case.instance(*function, given)?, None)
            })
        })
    }

    fn constant(&mut self, index: ConstantIx, ty: &Ty) -> Option<String> {
        let constant = &self.catalog[index];
        if !self.catalog.visible(self.module, &constant.visibility)
            || !Chosen::default().unify(&constant.ty, ty)
        {
            return None;
        }
        match constant.owner {
            Some(owner) => {
                let declared = &self.catalog[owner].self_ty;
                let owner = if declared.local() == ty.local() { ty } else { declared };
                Some(format!("{}::{}", self.qualifier(owner, true)?, constant.name))
            }
            None => self.item(&Def::Constant(index)),
        }
    }

    fn literal_of(
        &mut self,
        ty: &Ty,
        record: &TypeDef,
        arguments: &[Ty],
        slot: Slot,
    ) -> Option<String> {
        let head = self.qualifier(ty, slot.is_exact)?;
        let variants = match &record.shape {
            Shape::Struct(fields) => return self.fields(&head, fields, record, arguments, slot),
            Shape::Enum(variants) => variants,
            Shape::Union => return None,
        };
        let write = |case: &mut Self, variant: &Variant| {
            case.fields(
                &format!("{head}::{}", variant.name),
                &variant.fields,
                record,
                arguments,
                slot,
            )
        };
        // An enum's arms are short, and the code under test tends to have a line for each.
        let is_plain = variants.iter().all(|variant| variant.fields.list.is_empty());
        let limit = if !self.mode.is_brief {
            MAX_VARIANTS
        } else if is_plain {
            8
        } else {
            1
        };
        let mode = Mode {
            is_inline: true,
            is_brief: self.mode.is_brief || self.building.len() > 1,
            ..self.mode
        };
        let arms =
            variants.iter().filter_map(|variant| self.in_mode(mode, |case| write(case, variant)));
        any(arms.take(limit).collect()).or_else(|| {
            let turn = self.angle.variant % variants.len().max(1);
            variants[turn..]
                .iter()
                .chain(&variants[..turn])
                .find_map(|it| self.attempt(|case| write(case, it)))
        })
    }

    fn fields(
        &mut self,
        head: &str,
        fields: &Fields,
        record: &TypeDef,
        arguments: &[Ty],
        outer: Slot,
    ) -> Option<String> {
        let mut values = Vec::new();
        for field in &fields.list {
            self.catalog.visible(self.module, &field.visibility).then_some(())?;
            let ty = field.ty.substitute(&record.generics, arguments);
            let is_kept = outer.is_kept || record.has_lifetime;
            let value = self.value(&ty, Slot { name: &field.name, is_kept, ..Slot::default() })?;
            let is_short = fields.style != FieldStyle::Named || value == field.name;
            values.push(if is_short { value } else { format!("{}: {value}", field.name) });
        }
        Some(match fields.style {
            FieldStyle::Named => format!("{head} {{ {} }}", values.join(", ")),
            FieldStyle::Tuple => format!("{head}({})", values.join(", ")),
            FieldStyle::Unit => head.to_owned(),
        })
    }

    /// Calls a function and takes the wanted value out of its result.
    fn result_of(
        &mut self,
        function: FunctionIx,
        steps: &[Step],
        yields: &Ty,
        ty: &Ty,
    ) -> Option<(String, Ty)> {
        let mut given = Chosen::default();
        given.unify(yields.peeled(), ty).then_some(())?;
        let call = self.instance(function, given)?;
        let mode = Mode { is_faulty: steps.contains(&Step::UnwrapErr), ..self.mode };
        let mut value = self.in_mode(mode, |case| case.call(&call, None))?;
        let mut current = &call.concrete.output;
        for step in steps {
            let (inside, receiver) = (current.children(), operand(&value));
            let is_debug = |at: usize| inside.get(at).is_none_or(|it| self.has(it, "Debug"));
            (value, current) = match *step {
                Step::Unwrap if is_debug(1) => (format!("{receiver}.unwrap()"), inside[0]),
                Step::Unwrap => (format!("{receiver}.ok().unwrap()"), inside[0]),
                Step::UnwrapErr if is_debug(0) => (format!("{receiver}.unwrap_err()"), inside[1]),
                Step::UnwrapErr => (format!("{receiver}.err().unwrap()"), inside[1]),
                Step::Position(at) => (format!("{receiver}.{at}"), inside[at]),
                Step::Variant(owner, at) => (self.inside_variant(&value, owner, at, ty)?, current),
            };
        }
        let got = match Access::of(yields) {
            Access::Owned => ty.clone(),
            access => ty.clone().reference(access == Access::Mutable),
        };
        Some((value, got))
    }

    fn inside_variant(&mut self, value: &str, owner: TypeIx, at: usize, ty: &Ty) -> Option<String> {
        let Shape::Enum(variants) = &self.catalog[owner].shape else { return None };
        let variant = format!("{}::{}", self.item(&Def::Type(owner))?, variants[at].name);
        if !self.allows_rust(65) || self.mode.is_inline {
            return Some(format!(
                "match {value} {{ {variant}(inner) => inner, _ => unreachable!() }}"
            ));
        }
        let name = self.fresh_name(&self.name_for(ty));
        self.say(format!("let {variant}(mut {name}) = {value} else {{ unreachable!() }};"));
        Some(name)
    }
}
