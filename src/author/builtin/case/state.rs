//! The calls that bring a fresh value into a state worth testing.

use super::value::Access;
use super::{Case, MAX_REPEATED, Mode, VARIANTS, Variable};
use crate::catalog::*;

/// The first words of methods that add to a value, the most usual first.
const GROWERS: [&str; 14] = [
    "insert", "push", "add", "append", "put", "write", "enqueue", "record", "register", "update",
    "feed", "set", "extend", "next",
];

impl Case<'_> {
    /// Whether values of the type are built up by calls rather than made whole.
    pub(super) fn has_state(&self, ty: &Ty) -> bool {
        let Ty::Local(index, _) = ty else { return false };
        self.knowledge.methods(*index).any(|it| self.changes_receiver(it) && self.is_visible(it))
    }

    pub(super) fn is_visible(&self, function: FunctionIx) -> bool {
        self.catalog.visible(self.module, &self.catalog[function].visibility)
    }

    fn changes_receiver(&self, function: FunctionIx) -> bool {
        let callable = self.knowledge.callable(function);
        let is_operator = callable.of_trait.as_ref().is_some_and(|it| {
            it.path.contains("ops::") || it.local.is_none() && self.grower_rank(function).is_none()
        });
        let is_view = (self.knowledge.borrows(&callable.output)
            || callable.output.peeled().is("str"))
            && callable.output.local() != callable.self_ty.as_ref().and_then(Ty::local);
        match callable.receiver.as_ref().map(Access::of) {
            _ if is_operator => false,
            Some(Access::Mutable) => !is_view || self.grower_rank(function).is_some(),
            Some(Access::Owned) => self.is_builder_step(function),
            _ => false,
        }
    }

    /// Such as `fn with_padding(self, padding: bool) -> Self`.
    fn is_builder_step(&self, function: FunctionIx) -> bool {
        let callable = self.knowledge.callable(function);
        let is_setter = callable
            .params
            .iter()
            .all(|param| Some(param.ty.peeled()) != callable.self_ty.as_ref());
        let is_chained = callable.receiver.as_ref() == Some(&callable.output)
            && Access::of(&callable.output) == Access::Owned;
        is_chained && !callable.params.is_empty() && is_setter
    }

    fn grower_rank(&self, function: FunctionIx) -> Option<usize> {
        let name = &self.catalog[function].name;
        let rank = GROWERS.iter().position(|word| name.split('_').next() == Some(word))?;
        Some(if GROWERS[rank] == name { rank } else { rank + GROWERS.len() })
    }

    /// Whether it seems to add to a collection, whatever it is called.
    fn stores_input(&self, function: FunctionIx) -> bool {
        let members = &self.knowledge.body(function).members;
        !self.catalog[function].signature.params.is_empty()
            && ["push", "push_back", "push_str", "insert", "entry"]
                .iter()
                .any(|it| members.contains(*it))
    }

    /// Offers a few calls on a variable. The search keeps those that matter.
    pub(super) fn build_state(&mut self, variable: &Variable) {
        let Some(index) =
            variable.ty.local().filter(|_| !self.mode.is_brief && self.building.len() < 3)
        else {
            return;
        };
        let changers = self
            .knowledge
            .methods(index)
            .filter(|it| self.changes_receiver(*it) && self.is_visible(*it));
        let (mut growers, mut others): (Vec<_>, Vec<_>) =
            changers.partition(|it| self.grower_rank(*it).is_some());
        // A private method may break what the public ones keep true.
        if self.catalog.is_exported(&Def::Type(index)) {
            growers.retain(|it| self.catalog[*it].public);
            others.retain(|it| self.catalog[*it].public);
        }
        // The case makes that very call, and looks at what it gives.
        growers
            .retain(|it| *it != self.route.entry || !self.catalog[*it].signature.params.is_empty());
        growers.sort_by_key(|it| self.grower_rank(*it));
        if growers.is_empty() {
            growers.extend(others.extract_if(.., |it| self.stores_input(*it)).take(1));
        }
        let outer = (self.building.len(), self.draft.lent.len());
        self.building.push(index);
        let main = growers.iter().position(|it| self.fill(variable, *it).is_some());
        // A second way to add, such as `append` after `insert`, does the most on a key that is there.
        self.draft.turns.clear();
        let rest = growers.iter().skip(main.map_or(0, |at| at + 1)).copied();
        let (whole, compound): (Vec<_>, Vec<_>) =
            rest.partition(|it| self.grower_rank(*it) < Some(GROWERS.len() - 2));
        others.extend(compound);
        others.retain(|it| *it != self.route.entry);
        others.sort_by_key(|it| std::cmp::Reverse(self.kinship(*it)));
        let turn = self.angle.variant / VARIANTS * 3 % others.len().max(1);
        others.rotate_left(turn);
        // A collection needs no more at first, while a builder has nothing else.
        let is_filled = main.is_some_and(|at| self.grower_rank(growers[at]) < Some(GROWERS.len()));
        let extra = if !is_filled {
            3
        } else if self.angle.variant >= VARIANTS {
            2
        } else {
            0
        };
        for (functions, wanted) in [(whole, 1), (others, extra)] {
            functions
                .iter()
                .take(8)
                .filter_map(|it| self.change(variable, *it, false))
                .take(wanted)
                .count();
        }
        self.building.truncate(outer.0);
        self.draft.lent.truncate(outer.1);
        self.draft.turns.clear();
    }

    /// Calls the main way to add to a value a few times, or in a loop.
    fn fill(&mut self, variable: &Variable, function: FunctionIx) -> Option<()> {
        let has_input = !self.catalog[function].signature.params.is_empty();
        if self.angle.is_large && has_input && self.change(variable, function, true).is_some() {
            return Some(());
        }
        // An entry's `insert` replaces, where a collection's adds.
        let name = &self.catalog[function].name;
        let replaces = name.starts_with("set")
            || name == "insert" && self.knowledge.borrows(variable.ty.peeled());
        let start = self.draft.statements.len();
        self.change(variable, function, false)?;
        let is_repeatable = has_input && !replaces && self.length_since(start) < MAX_REPEATED;
        (0..if is_repeatable { 2 } else { 0 })
            .try_for_each(|_| self.change(variable, function, false))
    }

    fn change(
        &mut self,
        variable: &Variable,
        function: FunctionIx,
        is_counted: bool,
    ) -> Option<()> {
        let mode = Mode { is_inline: is_counted, is_brief: true, is_counted, is_faulty: false };
        // The state is the same in every variant, so that the call under test is what differs.
        let variant = std::mem::take(&mut self.angle.variant);
        let outcome = self.in_mode(mode, |case| {
            case.draft.counter = None;
            let instance = case.method(variable, function)?;
            let mut call = case.call(&instance, Some(variable))?;
            if instance.concrete.trait_name() == "Write" {
                call = call.replacen(".write(", ".write_all(", 1);
            }
            let output = &instance.concrete.output;
            let statement = match output.as_external() {
                _ if case.is_builder_step(function) => format!("{} = {call};", variable.name),
                Some(("Result", [_, error])) if !case.has(error, "Debug") => {
                    format!("{call}.ok();")
                }
                Some(("Result", _)) => format!("{call}.unwrap();"),
                _ => format!("{call};"),
            };
            let counter =
                if statement.contains(" i)") || case.draft.counter.is_some() { "i" } else { "_" };
            case.say(if is_counted {
                format!("for {counter} in 0..40 {{ {statement} }}")
            } else {
                statement
            });
            Some(())
        });
        self.angle.variant = variant;
        outcome
    }

    /// How many fields and methods a function has in common with the one under test.
    pub(super) fn kinship(&self, function: FunctionIx) -> usize {
        let (body, goal) = (self.knowledge.body(function), self.knowledge.body(self.goal));
        let words =
            |function: FunctionIx| self.catalog[function].name.split('_').filter(|it| it.len() > 3);
        let shared_words =
            words(function).filter(|word| words(self.goal).any(|it| it == *word)).count();
        body.members.intersection(&goal.members).count().min(2) + 2 * shared_words
    }
}
