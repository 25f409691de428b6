//! The call that a case is about, and the traits that are not used by calling their methods.

use super::call::Instance;
use super::value::Access;
use super::{Case, MAX_REPEATED, Slot, Variable};
use crate::author::builtin::generics::{Chosen, is_open};
use crate::author::builtin::knowledge::Source;
use crate::catalog::*;

const FORMATS: [(&str, &str); 9] = [
    ("Display", ""),
    ("Debug", "?"),
    ("LowerHex", "x"),
    ("UpperHex", "X"),
    ("Binary", "b"),
    ("Octal", "o"),
    ("LowerExp", "e"),
    ("UpperExp", "E"),
    ("Pointer", "p"),
];

/// The formatter's methods that tell which options a `fmt` heeds, and specs that set them.
const FORMAT_OPTIONS: [(&[&str], &[&str]); 4] = [
    (&["width", "align", "fill", "pad", "pad_integral"], &["<12", "^13", "*>12", "1"]),
    (&["alternate"], &["#"]),
    (&["precision"], &[".2", ".0"]),
    (&["sign_plus"], &["+"]),
];

impl Case<'_> {
    pub(super) fn exercise(&mut self) -> Option<()> {
        let mut starts = [Chosen::default()].into_iter().chain(self.instantiations_on_offer());
        starts.find_map(|given| self.attempt(|case| case.exercise_with(given)))
    }

    /// Where the crate only ever makes a `Port<&str>`, a function on `Port<T>` needs that `T`.
    fn instantiations_on_offer(&self) -> Vec<Chosen> {
        let inputs = self.knowledge.callable(self.route.entry).inputs();
        let offers = |input: &Ty| {
            let producers = input.local().map_or(&[][..], |index| self.knowledge.producers(index));
            let closed = producers.iter().filter_map(|producer| match &producer.source {
                Source::Call { yields, .. } if is_open(input) && !is_open(yields) => Some(yields),
                _ => None,
            });
            let unified = |yields: &Ty| {
                let mut given = Chosen::default();
                given.unify(input.peeled(), yields.peeled()).then_some(given)
            };
            closed.filter_map(unified).take(2).collect::<Vec<_>>()
        };
        inputs.flat_map(offers).collect()
    }

    fn exercise_with(&mut self, given: Chosen) -> Option<()> {
        let instance = self.instance(self.route.entry, given)?;
        let call = &instance.concrete;
        let receiver = match &call.receiver {
            Some(ty) => Some(self.named_receiver(ty)?),
            None => None,
        };
        // A call on `&self` changes nothing that its receiver borrows.
        if call.receiver.as_ref().map(Access::of) == Some(Access::Shared) {
            self.draft.lent.clear();
        }
        let is_external = call.of_trait.as_ref().is_some_and(|bound| bound.local.is_none());
        let name = self.catalog[call.function].name.as_str();
        match (is_external.then_some(name), &receiver) {
            (Some("fmt"), Some(receiver)) => self.format(receiver, call.trait_name())?,
            (Some("hash"), Some(receiver)) => self.hash(receiver)?,
            (Some("drop"), Some(receiver)) => self.drop(receiver),
            (Some("serialize" | "deserialize"), _) => self.serde(&instance, receiver.as_ref())?,
            _ => self.call_and_observe(&instance, receiver.as_ref())?,
        }
        let consumes = call.receiver.as_ref().map(Access::of) == Some(Access::Owned);
        if name == "drop" || consumes && call.output == Ty::UNIT {
            let owner = self.draft.shared.take().filter(|_| self.draft.lent.is_empty());
            owner.iter().for_each(|owner| self.inspect(owner, true));
        }
        // A borrower comes after what it borrows, and must be done with first.
        while let Some(variable) = self.draft.lent.pop() {
            self.inspect(&variable, true);
        }
        Some(())
    }

    fn call_and_observe(&mut self, instance: &Instance, receiver: Option<&Variable>) -> Option<()> {
        let call = &instance.concrete;
        let start = self.draft.statements.len();
        let text = self.call(instance, receiver)?;
        let is_short = self.length_since(start) < MAX_REPEATED;
        if let Some(consumed) = call.receiver.as_ref().filter(|ty| Access::of(ty) == Access::Owned)
        {
            self.note_moved(consumed);
        }
        let is_repeatable = self.observe(&text, &call.output);
        if is_repeatable
            && is_short
            && call.receiver.as_ref().map(Access::of) == Some(Access::Mutable)
        {
            let repeats = match (call.output == Ty::UNIT, call.params.is_empty()) {
                (true, _) => 0,
                (false, true) => 3,
                (false, false) => 1,
            };
            for _ in 0..repeats {
                let Some(text) = self.attempt(|case| case.call(instance, receiver)) else { break };
                self.observe(&text, &call.output);
            }
        }
        // A method that takes `&self` and returns nothing works through a cell or a lock.
        let returns_nothing =
            call.output == Ty::UNIT || call.output.children().first() == Some(&&Ty::UNIT);
        if returns_nothing
            && self.draft.lent.is_empty()
            && call.receiver.as_ref().map(Access::of) == Some(Access::Shared)
        {
            self.inspect(receiver?, false);
        }
        let is_unseen = self.draft.statements.last().is_some_and(|it| it.starts_with("let "));
        if is_unseen && self.draft.lent.is_empty() {
            // Nothing of the result can be named, but the lab may still find a way to show it.
            let name = self.draft.names.last()?.clone();
            self.record(&name);
        }
        Some(())
    }

    fn format(&mut self, value: &Variable, trait_name: &str) -> Option<()> {
        let kind = FORMATS.iter().find(|(name, _)| *name == trait_name)?.1;
        let name = &value.name;
        self.record(&if kind.is_empty() {
            format!("{name}.to_string()")
        } else {
            format!("format!(\"{{:{kind}}}\", {name})")
        });
        let entry = self.knowledge.body(self.route.entry);
        let callees =
            entry.calls.iter().filter(|it| !it.is_guess).map(|it| self.knowledge.body(it.function));
        let bodies: Vec<_> = callees.chain([entry, self.knowledge.body(self.goal)]).collect();
        for (methods, specs) in FORMAT_OPTIONS {
            if methods.iter().any(|method| bodies.iter().any(|body| body.members.contains(*method)))
            {
                specs.iter().for_each(|spec| {
                    self.record(&format!("format!(\"{{:{spec}{kind}}}\", {name})"))
                });
            }
        }
        // The whole text may be too long to record.
        if kind == "?"
            && let Some(index) = value.ty.local()
        {
            let type_name = &self.catalog[index].name;
            self.record(&format!(
                "format!(\"{{:?}}\", {name}).starts_with(fixed!(\"{type_name}\"))"
            ));
        }
        Some(())
    }

    /// A hash's value may change with the standard library, so two are compared.
    fn hash(&mut self, value: &Variable) -> Option<()> {
        let shared = value.ty.peeled().clone().reference(false);
        let other =
            self.value(&shared, Slot { name: "other", is_exact: true, ..Slot::default() })?;
        let (hash, hasher) = (self.external("std::hash::Hash"), self.external("std::hash::Hasher"));
        let state = self.external("std::collections::hash_map::DefaultHasher");
        let body = format!(
            "let mut state = {state}::new(); {hash}::hash(value, &mut state); {hasher}::finish(&state)"
        );
        let closure = format!("|value: {}| {{ {body} }}", self.ty(&shared)?);
        let hash_of = self.bind("hash_of", false, &closure)?;
        self.record(&format!("{hash_of}({}) == {hash_of}({other})", value.passed_as(&shared)));
        Some(())
    }

    fn drop(&mut self, value: &Variable) {
        self.draft.lent.retain(|lent| lent.name != value.name);
        if self.draft.lent.is_empty() {
            self.inspect(value, false);
        }
        self.say(format!("drop({});", value.name));
    }

    fn serde(&mut self, instance: &Instance, receiver: Option<&Variable>) -> Option<()> {
        self.package().dependencies.iter().find(|name| *name == "serde_json")?;
        let ty = instance.concrete.self_ty.as_ref()?;
        let value = match receiver {
            Some(receiver) => receiver.clone(),
            None => self.variable(ty, Slot::default(), Access::Shared)?,
        };
        let json =
            self.bind("json", false, &format!("serde_json::to_string(&{}).unwrap()", value.name))?;
        if receiver.is_some() {
            self.record(&json);
            return Some(());
        }
        let parse = format!("serde_json::from_str::<{}>", self.ty(ty)?);
        self.record(&format!("{parse}(\"true\").is_err()"));
        self.observe(&format!("{parse}(&{json}).unwrap()"), ty);
        Some(())
    }
}
