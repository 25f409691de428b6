//! The blanks that look at a result, or at a value that a call may have changed.

use super::value::Access;
use super::{Case, Mode, Variable, operand};
use crate::catalog::*;

const MAX_GETTERS: usize = 4;
const MAX_FIELDS: usize = 4;

/// Words in the names of getters whose values change between versions of the standard library.
const UNSTABLE: [&str; 4] = ["capacity", "hasher", "ptr", "hash"];

impl Case<'_> {
    /// Observes the value of an expression. True if that took one statement, which can be repeated.
    pub(super) fn observe(&mut self, expression: &str, ty: &Ty) -> bool {
        let is_wrapped = ty.is("Option") || ty.is("Result");
        let inside = ty.children().first().copied().filter(|_| is_wrapped);
        match (ty, inside) {
            _ if *ty == Ty::UNIT => self.say(format!("{expression};")),
            _ if self.angle.is_large && is_long(ty) => {
                self.record(&format!("{}.len()", operand(expression)))
            }
            (_, Some(inside)) if self.angle.is_large && is_long(inside) => {
                self.record(&format!("{}.map(|value| value.len())", operand(expression)));
            }
            _ if self.is_plain(ty, 0) && !self.is_struct(inside.unwrap_or(ty)) => {
                self.record(expression)
            }
            // The fields and getters of such a struct come first, and the whole result second.
            (_, Some(inside)) if self.angle.unwraps != self.is_opaque(inside) => {
                let is_debug = ty.children().get(1).is_none_or(|error| self.has(error, "Debug"));
                let unwrapped = format!(
                    "{}{}.unwrap()",
                    operand(expression),
                    if is_debug { "" } else { ".ok()" }
                );
                return self.observe(&unwrapped, inside);
            }
            (_, Some(inside)) if self.is_shown(inside) || self.has(inside, "Iterator") => {
                self.record(expression)
            }
            (_, Some(_)) => self.record(&format!(
                "{}.{}",
                operand(expression),
                if ty.is("Option") { "is_none()" } else { "err()" }
            )),
            _ => {
                self.observe_named(expression, ty);
                return false;
            }
        }
        true
    }

    fn observe_named(&mut self, expression: &str, ty: &Ty) {
        if let Ty::Tuple(parts) = ty {
            let names: Vec<String> =
                parts.iter().map(|part| self.fresh_name(&self.name_for(part))).collect();
            self.say(
                format!("let ({},) = {expression};", names.join(", "))
                    .replace(",)", if parts.len() > 1 { ")" } else { ",)" }),
            );
            let variables =
                names.into_iter().zip(parts).map(|(name, ty)| Variable { name, ty: ty.clone() });
            return variables.for_each(|variable| self.inspect(&variable, true));
        }
        if ty.local().is_none() {
            return self.record(expression);
        }
        let is_taken = self.draft.names.contains(&self.name_for(ty));
        let hint = if is_taken { "result".to_owned() } else { self.name_for(ty) };
        if let Some(name) = self.bind(&hint, Access::of(ty) == Access::Owned, expression) {
            self.inspect(&Variable { name, ty: ty.clone() }, true);
        }
    }

    /// Offers several views of a variable. If it is `spent`, the last may consume it.
    pub(super) fn inspect(&mut self, variable: &Variable, is_spent: bool) {
        let Variable { name, ty } = variable;
        let Some(index) = ty.local() else {
            let view = if self.angle.is_large && is_long(ty) && !name.starts_with('&') {
                ".len()"
            } else {
                ""
            };
            return self.record(&format!("{name}{view}"));
        };
        let value = ty.peeled();
        if self.has(value, "Iterator") && Access::of(ty) == Access::Owned {
            return if is_spent {
                self.note_moved(value);
                self.drain(name, value)
            };
        }
        let statements = self.draft.statements.len();
        if self.is_shown(value) && !self.is_opaque(value) {
            self.record(name);
        }
        if self.has(value, "Display") && !self.is_plain(value, 0) {
            self.record(&format!("{name}.to_string()"));
        }
        let getters = self.getters(variable, index);
        let wanted = if self.has(value, "Display") { MAX_GETTERS / 2 } else { MAX_GETTERS };
        let shown = getters.iter().filter_map(|it| self.get(variable, *it)).take(wanted).count();
        if let Shape::Struct(fields) = &self.catalog[index].shape {
            let members = &self.knowledge.body(self.goal).members;
            let is_telling = |field: &&Field| {
                let ty = field.ty.substitute(
                    &self.catalog[index].generics,
                    &value.children().into_iter().cloned().collect::<Vec<_>>(),
                );
                let is_scalar = ty.children().is_empty() && self.is_plain(&ty, 1);
                let is_wanted = match shown {
                    0 => {
                        !matches!(ty, Ty::Array(..))
                            && (self.is_plain(&ty, 1) || self.is_shown(&ty))
                    }
                    _ => is_scalar && members.contains(&field.name),
                };
                is_wanted && self.catalog.visible(self.module, &field.visibility)
            };
            let mut telling: Vec<&Field> = fields.list.iter().filter(is_telling).collect();
            telling.sort_by_key(|field| !members.contains(&field.name));
            telling
                .iter()
                .take(MAX_FIELDS)
                .for_each(|field| self.record(&format!("{name}.{}", field.name)));
        }
        // A builder's setter often shows nowhere else.
        if self.catalog.self_ty(self.goal).and_then(Ty::local) == Some(index) {
            let assigned = self.knowledge.body(self.goal).assigned.iter().take(MAX_FIELDS);
            assigned.for_each(|path| self.record(&format!("{name}.{path}")));
        }
        if self.is_shown(value) && self.is_opaque(value) {
            self.record(name);
        }
        if is_spent && Access::of(ty) == Access::Owned {
            self.finish(variable, index, shown == 0);
            if self.draft.statements.len() == statements {
                self.try_out(variable, index);
            }
        }
    }

    /// A value with nothing to look at shows itself in use.
    fn try_out(&mut self, variable: &Variable, index: TypeIx) {
        let is_telling = |it: &FunctionIx| {
            self.catalog[*it].public && self.knowledge.callable(*it).output != Ty::UNIT
        };
        let methods: Vec<_> = self.knowledge.methods(index).filter(is_telling).collect();
        methods.into_iter().find_map(|method| self.get(variable, method));
    }

    /// Looks at what an iterator gives.
    fn drain(&mut self, iterator: &str, ty: &Ty) {
        let item = self.solver().associated(ty, "Item", None);
        let view = match item {
            _ if self.angle.is_large => "count()",
            Some(item) if self.has(&item, "Debug") => "take(fixed!(8)).collect::<Vec<_>>()",
            Some(item) if self.has(&item, "Display") => {
                "take(fixed!(8)).map(|item| item.to_string()).collect::<Vec<_>>()"
            }
            _ => "take(fixed!(8)).count()",
        };
        // One that knows its length, or borrows what it walks, comes to an end.
        let is_finite = self.has(ty, "ExactSizeIterator") || self.knowledge.borrows(ty);
        self.record(&format!(
            "{iterator}.{}",
            if is_finite { view.trim_start_matches("take(fixed!(8)).") } else { view }
        ));
    }

    /// The methods that only look, those closest to the function under test first.
    fn getters(&self, variable: &Variable, index: TypeIx) -> Vec<FunctionIx> {
        let is_about_capacity = ["capacity", "reserve", "shrink"]
            .iter()
            .any(|it| self.catalog[self.goal].name.contains(it));
        let is_getter = |function: &FunctionIx| {
            let (record, callable) = (&self.catalog[*function], self.knowledge.callable(*function));
            let is_stable = is_about_capacity && record.name == "capacity"
                || !UNSTABLE.iter().any(|it| record.name.contains(it));
            let is_own = callable
                .of_trait
                .as_ref()
                .is_none_or(|it| it.local.is_some() || it.name == "Deref");
            callable.receiver.as_ref().map(Access::of) == Some(Access::Shared)
                && (callable.params.is_empty() || record.name == "get")
                && callable.output != Ty::UNIT
                && callable.output.local() != variable.ty.local()
                && (is_stable && is_own && self.is_visible(*function))
        };
        let mut getters: Vec<_> = self.knowledge.methods(index).filter(is_getter).collect();
        getters.sort_by_key(|function| {
            let record = &self.catalog[*function];
            let shows_all = ["iter", "as_str", "as_slice", "as_bytes", "get_ref", "capacity"]
                .contains(&record.name.as_str());
            let score = self.kinship(*function)
                + 3 * usize::from(shows_all)
                + 2 * usize::from(
                    record.name == "len"
                        || matches!(record.signature.output.peeled(), Ty::Param(_)),
                )
                + 2 * usize::from(record.public);
            std::cmp::Reverse(score + usize::from(!record.signature.output.is("bool")))
        });
        getters
    }

    /// Records a method's result, if a blank can hold it.
    fn get(&mut self, variable: &Variable, function: FunctionIx) -> Option<()> {
        self.in_mode(Mode { is_inline: true, is_brief: true, ..Mode::default() }, |case| {
            let instance = case.method(variable, function)?;
            let output = &instance.concrete.output;
            let is_wrapped = output.is("Option") || output.is("Result");
            let inside =
                output.children().first().copied().filter(|_| is_wrapped).unwrap_or(output);
            let is_iterator = case.has(output, "Iterator");
            let is_view = matches!(inside, Ty::Local(index, _) if case.catalog[*index].has_lifetime)
                && !case.has(inside, "Display");
            (is_iterator || case.is_plain(inside, 0) || case.is_shown(inside) && !is_view)
                .then_some(())?;
            let call = case.call(&instance, Some(variable))?;
            if is_iterator {
                case.drain(&call, output)
            } else {
                case.record(&call)
            }
            Some(())
        })
    }

    /// Ends a variable's life: by the method that yields what it made, or by dropping it so that
    /// what it borrowed can be looked at.
    fn finish(&mut self, variable: &Variable, index: TypeIx, is_unseen: bool) {
        let is_finisher = |function: &FunctionIx| {
            let (name, callable) =
                (&self.catalog[*function].name, self.knowledge.callable(*function));
            let is_named =
                ["build", "finish", "finalize", "into_inner", "end"].contains(&name.as_str());
            let takes_only_self = callable.params.is_empty() && callable.receiver.is_some();
            takes_only_self
                && *function != self.route.entry
                && (is_named || is_unseen && name.starts_with("into_"))
        };
        let finishers: Vec<_> = self.knowledge.methods(index).filter(is_finisher).collect();
        let used = finishers.into_iter().find(|it| self.get(variable, *it).is_some());
        let is_moved = used.is_some_and(|it| {
            self.knowledge.callable(it).receiver.as_ref().map(Access::of) == Some(Access::Owned)
        });
        if is_moved {
            self.note_moved(&variable.ty);
        } else if self.holds_loan(&variable.ty) {
            self.say(format!("drop({});", variable.name));
        }
    }

    /// The search may leave out the statement that moves a value, so its loans never surely end.
    pub(super) fn note_moved(&mut self, ty: &Ty) {
        if self.holds_loan(ty) {
            self.draft.lent.clear();
        }
    }

    /// Whether what a value borrows stays borrowed until it is dropped.
    fn holds_loan(&self, ty: &Ty) -> bool {
        let has_field_to_drop = |index: TypeIx| match &self.catalog[index].shape {
            Shape::Struct(fields) => fields
                .list
                .iter()
                .any(|field| matches!(field.ty, Ty::Local(..)) && self.has(&field.ty, "Drop")),
            _ => false,
        };
        self.knowledge.borrows(ty)
            && (self.has(ty, "Drop") || ty.local().is_some_and(has_field_to_drop))
    }

    fn is_struct(&self, ty: &Ty) -> bool {
        ty.local().is_some_and(|index| matches!(self.catalog[index].shape, Shape::Struct(_)))
    }

    /// Whether it is a struct that could be recorded whole only as a `Debug` text.
    fn is_opaque(&self, ty: &Ty) -> bool {
        self.is_struct(ty)
            && !self.is_plain(ty.peeled(), 0)
            && !self.has(ty.peeled(), "Display")
            && !self.has(ty.peeled(), "Iterator")
    }

    /// Whether a blank has some way to show it, though perhaps too long a one.
    fn is_shown(&self, ty: &Ty) -> bool {
        let is_enum = ty.local().is_some() && !self.is_struct(ty);
        is_enum
            || self.has(ty.peeled(), "Debug")
            || self.has(ty.peeled(), "Display")
            || matches!(ty.peeled(), Ty::Dyn(_))
    }

    /// Whether a blank can surely write its value out.
    fn is_plain(&self, ty: &Ty, depth: usize) -> bool {
        let all = |types: Vec<&Ty>| types.into_iter().all(|it| self.is_plain(it, depth + 1));
        match ty {
            // An error is recorded by its variant or its text.
            _ if ty.is("Result") => all(ty.children().into_iter().take(1).collect()),
            Ty::Local(index, _) if depth < 4 && self.has(ty, "Debug") => {
                match &self.catalog[*index].shape {
                    Shape::Enum(variants) => all(variants
                        .iter()
                        .flat_map(|it| &it.fields.list)
                        .map(|it| &it.ty)
                        .collect()),
                    Shape::Struct(fields) => {
                        fields
                            .list
                            .iter()
                            .all(|it| self.catalog.visible(self.module, &it.visibility))
                            && all(fields.list.iter().map(|it| &it.ty).collect())
                    }
                    Shape::Union => false,
                }
            }
            Ty::Local(..) | Ty::Pointer { .. } | Ty::Function(..) | Ty::Dyn(_) => false,
            _ => all(ty.children()),
        }
    }
}

/// Whether its size follows that of the input.
fn is_long(ty: &Ty) -> bool {
    matches!(ty.peeled(), Ty::Slice(_))
        || ["str", "String", "Vec"].iter().any(|name| ty.peeled().is(name))
}
