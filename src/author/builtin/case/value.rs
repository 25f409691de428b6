//! An expression of any type, and the variables that references need.

use super::{Case, MAX_VALUES, Mode, Slot, Variable, any, operand, plain_length};
use crate::author::builtin::generics::primitive;
use crate::catalog::*;

/// A longer argument gets a variable.
const MAX_ARGUMENT: usize = 55;

/// What a case will do with a value.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Access {
    Shared,
    Mutable,
    Owned,
}

impl Access {
    /// What a value of this type allows, or what a parameter of it takes.
    pub fn of(ty: &Ty) -> Access {
        match ty {
            Ty::Ref { mutable: false, .. } => Access::Shared,
            Ty::Ref { mutable: true, .. } => Access::Mutable,
            _ => Access::Owned,
        }
    }
}

impl Variable {
    /// The variable as an argument of this type.
    pub fn passed_as(&self, ty: &Ty) -> String {
        match Access::of(ty) {
            _ if self.ty == *ty => self.name.clone(),
            Access::Shared if self.ty == ty.children()[0].clone().reference(true) => {
                format!("&*{}", self.name)
            }
            Access::Shared => format!("&{}", self.name),
            Access::Mutable => format!("&mut {}", self.name),
            Access::Owned => self.name.clone(),
        }
    }
}

impl Case<'_> {
    pub(super) fn value(&mut self, ty: &Ty, slot: Slot) -> Option<String> {
        self.values += 1;
        if self.values > MAX_VALUES {
            return None;
        }
        match ty {
            Ty::Local(..) if !slot.name.is_empty() && self.deserves_variable(ty) => {
                Some(self.variable(ty, slot, Access::Owned)?.name)
            }
            Ty::Local(..) => {
                let value = self.local(ty, slot, Access::Owned)?.0;
                let is_long = slot.argument_of.is_some() && plain_length(&value) > MAX_ARGUMENT;
                is_long
                    .then(|| self.bind(&self.name_for(ty), false, &value))
                    .flatten()
                    .or(Some(value))
            }
            Ty::External(..) => self
                .scalar(ty, slot)
                .or_else(|| self.attempt(|case| case.standard(ty, slot)))
                .or_else(|| self.returned(ty))
                .or_else(|| self.guessed(ty)),
            Ty::Ref { mutable, to } => self.reference(to, *mutable, slot),
            Ty::Array(of, length) => self.returned(ty).or_else(|| self.array(of, length, slot)),
            Ty::Tuple(parts) => {
                let slot = Slot { name: "", argument_of: None, ..slot };
                let parts =
                    parts.iter().map(|part| self.value(part, slot)).collect::<Option<Vec<_>>>()?;
                Some(format!("({}{})", parts.join(", "), if parts.len() == 1 { "," } else { "" }))
            }
            Ty::Function(inputs, output) => self.closure(inputs, output),
            Ty::Impl(bounds) | Ty::Dyn(bounds) => {
                match bounds.iter().find(|it| it.name.starts_with("Fn")) {
                    Some(call) => self.closure(&call.arguments, call.binding("Output")?),
                    None => self.value(
                        &self.solver().implementor(bounds)?,
                        Slot { is_exact: true, ..slot },
                    ),
                }
            }
            Ty::Associated(..) => Some(self.solver().normalized(ty))
                .filter(|it| it != ty)
                .and_then(|it| self.value(&it, slot)),
            Ty::Param(_) | Ty::Pointer { .. } | Ty::Slice(_) | Ty::Other(_) => None,
        }
    }

    /// A few elements, separated by commas.
    pub(super) fn elements(&mut self, of: &Ty, slot: Slot) -> Option<String> {
        let is_simple = of.parts().iter().all(|part| part.local().is_none());
        let count = if self.mode.is_brief {
            1
        } else if is_simple {
            3
        } else {
            2
        };
        let mode = Mode {
            is_brief: self.mode.is_brief || !is_simple && !self.building.is_empty(),
            ..self.mode
        };
        let element = |at| {
            let slot =
                Slot { name: "", argument_of: None, is_exact: slot.is_exact && at == 0, ..slot };
            self.in_mode(mode, |case| case.value(of, slot))
        };
        Some((0..count).map(element).collect::<Option<Vec<_>>>()?.join(", "))
    }

    fn array(&mut self, of: &Ty, length: &str, slot: Slot) -> Option<String> {
        let slot = Slot { name: "", argument_of: None, ..slot };
        // A const parameter is named by a capital or two, and takes whatever length it is given.
        let count = length.parse().ok().or((length.len() <= 2).then_some(4));
        match count {
            Some(count @ 0..=8usize) => {
                let elements =
                    (0..count).map(|_| self.value(of, slot)).collect::<Option<Vec<_>>>()?;
                Some(format!("[{}]", elements.join(", ")))
            }
            _ => Some(format!("[{}; {length}]", self.value(of, slot)?)),
        }
    }

    fn reference(&mut self, to: &Ty, mutable: bool, slot: Slot) -> Option<String> {
        // A reader is made of its input, which is then one level down.
        let is_outermost = self.building.len() <= usize::from(slot.is_exact && slot.is_kept);
        let is_static = slot.argument_of.is_some_and(|(function, _)| {
            let record = &self.catalog[function];
            self.catalog[record.file].text[record.span.start..record.body.start].contains("'static")
        });
        let is_long = self.angle.is_large
            && is_outermost
            && !is_static
            && !self.mode.is_inline
            && !self.mode.is_brief;
        match to {
            Ty::Slice(of) if mutable => self.mutable_slice(of, slot),
            Ty::Slice(of) if of.is("u8") && is_long => {
                let repeated = format!("{}.repeat(300)", self.bytes(slot));
                Some(format!("{}.as_slice()", self.bind(slot.name, false, &repeated)?))
            }
            Ty::Slice(of) if of.is("u8") && slot.is_exact && !self.mode.is_counted => {
                Some(format!("&{}[..]", self.bytes(slot)))
            }
            Ty::Slice(of) if of.is("u8") => Some(self.bytes(slot)),
            Ty::Slice(of) => {
                let mut list = format!("[{}]", self.elements(of, slot)?);
                if slot.is_kept && (of.local().is_some() || list.contains('&')) {
                    list = self.bind(slot.name, false, &list)?;
                }
                Some(format!("&{list}{}", if slot.is_exact { "[..]" } else { "" }))
            }
            _ if to.is("str") && is_long && !slot.is_exact => {
                let repeated = format!("{}.repeat(30)", self.text(slot));
                Some(format!("&{}", self.bind(slot.name, false, &repeated)?))
            }
            _ if to.is("str") => (!mutable).then(|| self.text(slot)),
            Ty::External(path, _) if to.is("Path") || to.is("OsStr") => {
                Some(format!("{}::new(\"notes.txt\")", self.external(path)))
            }
            Ty::Dyn(bounds) if !bounds.iter().any(|it| it.name.starts_with("Fn")) => self
                .reference(
                    &self.solver().implementor(bounds)?,
                    mutable,
                    Slot { is_exact: true, ..slot },
                ),
            Ty::Impl(_) | Ty::Dyn(_) => {
                Some(format!("&{}{}", if mutable { "mut " } else { "" }, self.value(to, slot)?))
            }
            _ if is_static
                && !mutable
                && slot.argument_of.is_some_and(|it| self.is_static_reference(it.0, slot.name)) =>
            {
                self.static_reference(to, slot)
            }
            _ => self.borrow(to, mutable, slot),
        }
    }

    fn is_static_reference(&self, function: FunctionIx, parameter: &str) -> bool {
        let record = &self.catalog[function];
        self.catalog[record.file].text[record.signature.span.clone()]
            .contains(&format!("{parameter}: &'static "))
    }

    /// One of the crate's constants, or else a value that is leaked.
    fn static_reference(&mut self, to: &Ty, slot: Slot) -> Option<String> {
        let (catalog, module) = (self.catalog, self.catalog[self.goal].module);
        let reachable = |name: &str| {
            catalog.in_scope(module, name) || catalog.import_for(module, name).is_some()
        };
        let constants =
            catalog.constants.iter().filter(|it| it.ty.peeled() == to && reachable(&it.name));
        let borrowed =
            constants.map(|it| format!("{}{}", if it.ty == *to { "&" } else { "" }, it.name));
        any(borrowed.take(6).collect())
            .or_else(|| Some(format!("Box::leak(Box::new({}))", self.value(to, slot)?)))
    }

    fn borrow(&mut self, to: &Ty, mutable: bool, slot: Slot) -> Option<String> {
        let wanted = to.clone().reference(mutable);
        let is_named =
            to.local().is_some() && (self.building.is_empty() || self.deserves_variable(to));
        if !self.mode.is_inline && (mutable || slot.is_kept || is_named) {
            let variable = self.variable(to, slot, Access::of(&wanted))?;
            self.draft.lent.extend(mutable.then(|| variable.clone()));
            return Some(variable.passed_as(&wanted));
        }
        let (value, ty) = match to {
            _ if slot.is_kept => return None,
            Ty::Local(..) => self.local(to, slot, Access::of(&wanted))?,
            _ => (self.value(to, slot)?, to.clone()),
        };
        let name = if value.starts_with('&') { value } else { operand(&value) };
        Some(Variable { name, ty }.passed_as(&wanted))
    }

    /// A byte buffer is lent in part, so that the search can vary its length.
    fn mutable_slice(&mut self, of: &Ty, slot: Slot) -> Option<String> {
        let is_input = ["input", "data", "bytes", "src", "s"].contains(&slot.name);
        if of.is("u8") && !is_input {
            let (size, lent) = if self.angle.is_large { (4096, 2000) } else { (64, 16) };
            let buffer = self.bind(slot.name, true, &format!("fixed!([0u8; {size}])"))?;
            let name = format!("&{buffer}[..fixed!(8)]");
            self.draft.lent.push(Variable { name, ty: Ty::Slice(primitive("u8").into()) });
            return Some(format!("&mut {buffer}[..{lent}]"));
        }
        let list = format!("[{}]", self.elements(of, Slot { is_exact: true, ..slot })?);
        let name = self.bind(slot.name, true, &list)?;
        self.draft.lent.push(Variable { name: name.clone(), ty: Ty::Slice(of.clone().into()) });
        Some(format!("&mut {name}{}", if slot.is_exact { "[..]" } else { "" }))
    }

    /// Binds a value, and brings it into some state if it has any.
    pub(super) fn variable(&mut self, ty: &Ty, slot: Slot, access: Access) -> Option<Variable> {
        if self.mode.is_inline {
            return None;
        }
        let is_telling = slot.name.len() > 2 || slot.name.len() == 1 && ty.local().is_none();
        let hint = if is_telling { slot.name.to_owned() } else { self.name_for(ty) };
        let slot = Slot { is_exact: true, is_kept: self.knowledge.borrows(ty), ..slot };
        if !matches!(ty, Ty::Local(..)) {
            let value = self.sink(ty, slot, access).or_else(|| self.value(ty, slot))?;
            return Some(Variable {
                name: self.bind(&hint, access != Access::Shared, &value)?,
                ty: ty.clone(),
            });
        }
        let (value, got) = self.local(ty, slot, access)?;
        let is_mutable =
            Access::of(&got) == Access::Owned && (access != Access::Shared || self.has_state(ty));
        let name = match self.draft.names.contains(&value) {
            true => value,
            false => self.bind(&hint, is_mutable, &value)?,
        };
        let variable = Variable { name, ty: got };
        self.build_state(&variable);
        Some(variable)
    }

    /// Text or bytes that a function appends to start empty.
    fn sink(&mut self, ty: &Ty, slot: Slot, access: Access) -> Option<String> {
        let is_bytes = matches!(ty.as_external(), Some(("Vec", [of])) if of.is("u8"));
        let is_input = ["input", "data", "bytes", "src", "s", "text"].contains(&slot.name);
        let is_sink = access == Access::Mutable && !is_input && (is_bytes || ty.is("String"));
        is_sink.then(|| Some(format!("{}::new()", self.qualifier(ty, true)?)))?
    }

    fn deserves_variable(&self, ty: &Ty) -> bool {
        !self.mode.is_inline && !self.mode.is_brief && self.building.len() < 2 && self.has_state(ty)
    }
}
