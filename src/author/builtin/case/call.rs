//! One call, written as a person would write it: with operators for operators, and so on.

use super::value::Access;
use super::{Case, Slot, Variable, async_runtime, operand};
use crate::author::builtin::generics::{Chosen, is_open};
use crate::author::builtin::knowledge::Callable;
use crate::catalog::*;

const BINARY_OPERATORS: [(&str, &str); 10] = [
    ("add", "+"),
    ("sub", "-"),
    ("mul", "*"),
    ("div", "/"),
    ("rem", "%"),
    ("bitand", "&"),
    ("bitor", "|"),
    ("bitxor", "^"),
    ("shl", "<<"),
    ("shr", ">>"),
];
const COMPARISONS: [(&str, &str); 6] =
    [("eq", "=="), ("ne", "!="), ("lt", "<"), ("le", "<="), ("gt", ">"), ("ge", ">=")];

const BLOCK_ONS: [&str; 7] = [
    "futures_lite::future::block_on",
    "futures::executor::block_on",
    "futures_executor::block_on",
    "pollster::block_on",
    "smol::block_on",
    "async_std::task::block_on",
    "tokio_test::block_on",
];

/// A function with a type chosen for each of its generics.
pub(super) struct Instance<'a> {
    pub generic: &'a Callable,
    pub concrete: Callable,
    chosen: Chosen,
}

impl<'a> Case<'a> {
    /// `None` if the test cannot see the function, or no types fit.
    pub(super) fn instance(&self, function: FunctionIx, given: Chosen) -> Option<Instance<'a>> {
        let record = &self.catalog[function];
        let is_own_crate = self.catalog[record.module].target == self.catalog[self.module].target;
        if !self.catalog.visible(self.module, &record.visibility) || !is_own_crate && !record.public
        {
            return None;
        }
        let generic = self.knowledge.callable(function);
        let (concrete, chosen) = self.solver().instantiate(generic, given)?;
        Some(Instance { generic, concrete, chosen })
    }

    /// A method of a variable, if it applies to the variable's type and access.
    pub(super) fn method(&self, variable: &Variable, function: FunctionIx) -> Option<Instance<'a>> {
        let generic = self.knowledge.callable(function);
        let mut given = Chosen::default();
        let receiver = generic.receiver.as_ref()?;
        let applies = Access::of(receiver) <= Access::of(&variable.ty)
            && given.unify(receiver.peeled(), variable.ty.peeled());
        applies.then(|| self.instance(function, given))?
    }

    /// Builds the arguments, and the receiver unless one is given.
    pub(super) fn call(
        &mut self,
        instance: &Instance,
        receiver: Option<&Variable>,
    ) -> Option<String> {
        let call = &instance.concrete;
        let receiver = match (receiver, &call.receiver) {
            (Some(variable), _) => Some(variable.clone()),
            (None, Some(ty)) => {
                // A type that a macro defines shows its lifetime only here.
                let record = &self.catalog[call.function];
                let written = &self.catalog[record.file].text[record.signature.span.clone()];
                let lends =
                    written.rsplit_once("->").is_some_and(|(_, output)| output.contains("<'"))
                        || instance
                            .generic
                            .output
                            .parts()
                            .iter()
                            .any(|it| matches!(it, Ty::Ref { .. }));
                Some(self.receiver(ty, lends || self.knowledge.borrows(&call.output))?)
            }
            (None, None) => None,
        };
        let arguments = self.arguments(instance)?;
        let text = self.as_operator(call, receiver.as_ref(), &arguments);
        let text = text.or_else(|| self.as_call(instance, receiver.as_ref(), arguments))?;
        if !self.catalog[call.function].signature.is_async {
            return Some(text);
        }
        if async_runtime(self.package()).is_none() {
            return Some(format!("{}({text})", self.block_on()?));
        }
        self.draft.awaits = true;
        Some(format!("{text}.await"))
    }

    /// A dependency's function that runs a future with no runtime.
    fn block_on(&mut self) -> Option<String> {
        let is_at_hand = |path: &&str| {
            self.package().dependencies.iter().any(|name| path.split("::").next() == Some(name))
        };
        let path = BLOCK_ONS.into_iter().find(is_at_hand)?;
        Some(self.external(path))
    }

    /// The receiver of a call that is only a means to a value.
    fn receiver(&mut self, ty: &Ty, is_kept: bool) -> Option<Variable> {
        let (owned, access) = (owned_part(ty), Access::of(ty));
        let is_lasting = is_kept && access != Access::Owned;
        if is_lasting || !self.mode.is_inline && self.has_state(owned) {
            return self.named_receiver(ty);
        }
        let slot = Slot { is_exact: true, ..Slot::default() };
        let (value, ty) = match owned {
            Ty::Local(..) => self.local(owned, slot, access)?,
            _ => (self.value(owned, slot)?, owned.clone()),
        };
        Some(Variable { name: operand(&value), ty })
    }

    pub(super) fn named_receiver(&mut self, ty: &Ty) -> Option<Variable> {
        let access = if owned_part(ty) == ty { Access::Owned } else { Access::of(ty) };
        let variable = self.variable(owned_part(ty), Slot::default(), access)?;
        match access {
            Access::Mutable => self.draft.lent.push(variable.clone()),
            Access::Shared => self.draft.shared = Some(variable.clone()),
            Access::Owned => {}
        }
        Some(variable)
    }

    fn arguments(&mut self, instance: &Instance) -> Option<Vec<String>> {
        let call = &instance.concrete;
        // A made-up hash matches in a randomly seeded table now and then, too seldom for repeats to show.
        if call.params.iter().any(|param| param.name == "hash")
            && self.catalog.files.iter().any(|file| file.text.contains("RandomState"))
        {
            return None;
        }
        // The search makes equal values differ more easily than the reverse.
        if call.trait_name() == "PartialEq" {
            self.draft.turns.clear();
        }
        let is_overloaded = call.of_trait.as_ref().is_some_and(|bound| !bound.arguments.is_empty());
        let stores = call.receiver.as_ref().is_some_and(|it| {
            Access::of(it) == Access::Mutable && self.knowledge.borrows(it.peeled())
        });
        let is_kept = stores
            || self.knowledge.borrows(&call.output)
                && (call.receiver.is_none() || call.output.local().is_some());
        let params = call.params.iter().zip(&instance.generic.params).enumerate();
        let build = |(position, (param, declared)): (usize, (&Param, &Param))| {
            let is_exact = is_overloaded
                || is_open(&declared.ty) && !self.is_fixed_by_type(instance, &declared.ty);
            let argument_of = Some((call.function, position));
            let value =
                self.value(&param.ty, Slot { name: &param.name, argument_of, is_exact, is_kept })?;
            Some(match value.strip_suffix("[..]") {
                Some(array) if !is_overloaded && takes_array(instance.generic, &declared.ty) => {
                    array.replacen("&b\"", "b\"", 1)
                }
                _ => value,
            })
        };
        params.map(build).collect()
    }

    /// Whether the receiver already settles every parameter in a declared type.
    fn is_fixed_by_type(&self, instance: &Instance, declared: &Ty) -> bool {
        let known = instance.generic.receiver.iter().flat_map(Ty::parts).collect::<Vec<_>>();
        declared.parts().iter().all(|part| !matches!(part, Ty::Param(_)) || known.contains(part))
    }

    fn as_operator(
        &mut self,
        call: &Callable,
        receiver: Option<&Variable>,
        arguments: &[String],
    ) -> Option<String> {
        let bound = call.of_trait.as_ref().filter(|bound| bound.local.is_none())?;
        let name = self.catalog[call.function].name.as_str();
        let symbol = |table: &[(&str, &'static str)], name: &str| {
            table.iter().find(|it| it.0 == name).map(|it| it.1)
        };
        let (receiver, self_ty) = (receiver?, call.self_ty.as_ref()?);
        let left = match receiver.ty.clone() {
            Ty::Ref { to, .. } if *to == *self_ty => format!("*{}", receiver.name),
            _ => receiver.passed_as(self_ty),
        };
        let right = arguments.first().map_or("", String::as_str);
        if bound.name.starts_with("Partial") {
            let right = right
                .strip_prefix('&')
                .map_or_else(|| format!("*{}", operand(right)), str::to_owned);
            return Some(format!("{left} {} {right}", symbol(&COMPARISONS, name)?));
        }
        bound.path.contains("ops::").then_some(())?;
        Some(match name {
            "neg" => format!("-{left}"),
            "not" => format!("!{left}"),
            "deref" => format!("&*{left}"),
            "deref_mut" => format!("&mut *{left}"),
            "index" => format!("&{}[{right}]", receiver.name),
            "index_mut" => format!("&mut {}[{right}]", receiver.name),
            _ => match name.strip_suffix("_assign") {
                Some(name) => format!("{left} {}= {right}", symbol(&BINARY_OPERATORS, name)?),
                None if right.starts_with('&') => {
                    format!("{left} {} {right}", symbol(&BINARY_OPERATORS, name)?)
                }
                None => format!("{left} {} {}", symbol(&BINARY_OPERATORS, name)?, operand(right)),
            },
        })
    }

    fn as_call(
        &mut self,
        instance: &Instance,
        receiver: Option<&Variable>,
        mut arguments: Vec<String>,
    ) -> Option<String> {
        let (call, generic) = (&instance.concrete, instance.generic);
        let record = &self.catalog[call.function];
        let own = record.signature.generics.params.iter().map(|it| &it.name);
        let mut name = record.name.clone();
        if own.clone().any(|it| !is_inferred(generic, it)) {
            let types: Vec<Ty> =
                own.map(|it| instance.chosen.get(it).cloned()).collect::<Option<_>>()?;
            name = format!("{name}::<{}>", self.types(&types));
        }
        let Some(self_ty) = &call.self_ty else {
            let path = self.item(&Def::Function(call.function))?;
            return Some(format!("{path}{}({})", &name[record.name.len()..], arguments.join(", ")));
        };
        if call.trait_name() == "FromStr" {
            return Some(format!(
                "{}.parse::<{}>()",
                operand(arguments.first()?.trim_start_matches('&')),
                self.ty(self_ty)?
            ));
        }
        let trait_name = match &call.of_trait {
            Some(bound) => Some(self.trait_name(bound)?),
            None => None,
        };
        let is_ambiguous =
            trait_name.as_ref().is_some_and(|it| it.contains("::")) || self.is_ambiguous(instance);
        let head = match (receiver, trait_name.filter(|_| is_ambiguous)) {
            (Some(receiver), None) => format!("{}.", receiver.name),
            (None, None) => {
                let mut params = generic.self_ty.iter().flat_map(Ty::parts);
                let is_left_open =
                    params.any(|it| matches!(it, Ty::Param(name) if !is_inferred(generic, name)));
                let is_specific = matches!(self_ty, Ty::External(..))
                    || !generic.self_ty.as_ref().is_some_and(is_open);
                format!(
                    "{}::",
                    self.qualifier(
                        self_ty,
                        is_left_open || is_specific && generic.of_trait.is_some()
                    )?
                )
            }
            (receiver, Some(trait_name)) => {
                let types = &call.of_trait.as_ref()?.arguments;
                let types = if types.is_empty() {
                    String::new()
                } else {
                    format!("<{}>", self.types(types))
                };
                arguments.splice(
                    ..0,
                    receiver.zip(call.receiver.as_ref()).map(|(it, ty)| it.passed_as(ty)),
                );
                match receiver {
                    Some(_) if types.is_empty() => format!("{trait_name}::"),
                    Some(_) => format!("{trait_name}::{types}::"),
                    None => format!("<{} as {trait_name}{types}>::", self.ty(self_ty)?),
                }
            }
        };
        Some(format!("{head}{name}({})", arguments.join(", ")))
    }

    /// Whether the plain way to write a trait's method could mean another, or leave a type open.
    fn is_ambiguous(&self, instance: &Instance) -> bool {
        let call = &instance.concrete;
        let (Some(bound), Some(self_ty)) = (&call.of_trait, &call.self_ty) else { return false };
        let Ty::Local(index, _) = self_ty else { return call.receiver.is_some() };
        let name = &self.catalog[call.function].name;
        let impls = self.catalog[*index].impls.iter().map(|it| &self.catalog[*it]);
        let mut namesakes = impls.filter(|it| {
            it.functions.iter().any(|it| self.catalog[*it].name == *name && *it != call.function)
        });
        let is_told_apart = |other: &Impl| {
            let is_same_trait = other.of_trait.as_ref().is_some_and(|it| it.name == bound.name);
            is_same_trait && (bound.arguments.is_empty() || !call.params.is_empty())
        };
        let is_blanket = ["Into", "TryInto", "Borrow", "BorrowMut"].contains(&bound.name.as_str());
        let is_linted = bound.name == "Clone" && self.has(self_ty, "Copy");
        let clashes_with_iterator = bound.name.ends_with("Ord") && self.has(self_ty, "Iterator");
        is_blanket
            || is_linted
            || clashes_with_iterator
            || namesakes.any(|other| !is_told_apart(other))
    }
}

/// What a variable must hold for a receiver of this type. Text and slices are held by reference.
fn owned_part(ty: &Ty) -> &Ty {
    match ty {
        Ty::Ref { to, .. } if !to.is("str") && !matches!(**to, Ty::Slice(_) | Ty::Dyn(_)) => to,
        _ => ty,
    }
}

/// Whether a parameter that is given a slice would take a reference to an array as well.
fn takes_array(callable: &Callable, declared: &Ty) -> bool {
    let mut bounds = callable.generics.predicates.iter().filter(|(subject, _)| subject == declared);
    matches!(declared, Ty::Ref { to, .. } if matches!(**to, Ty::Slice(_)))
        || bounds.any(|(_, bound)| bound.name == "AsRef")
}

/// Whether the compiler can tell a parameter from the arguments of a call.
fn is_inferred(callable: &Callable, name: &str) -> bool {
    // A `T::Offset` does not tell what `T` is.
    let hide = &mut |part: &Ty| matches!(part, Ty::Associated(..)).then_some(Ty::UNIT);
    let inputs: Vec<Ty> = callable.inputs().map(|input| input.rewrite(hide)).collect();
    let mut known: Vec<&Ty> = inputs.iter().flat_map(Ty::parts).collect();
    for _ in 0..2 {
        for (subject, bound) in &callable.generics.predicates {
            if known.contains(&subject.peeled()) {
                known.extend(bound.bindings.iter().flat_map(|(_, ty)| ty.parts()));
            }
        }
    }
    known.iter().any(|ty| match ty {
        Ty::Param(known) | Ty::Array(_, known) => known == name,
        _ => false,
    })
}
