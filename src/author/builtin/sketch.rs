//! Picks the cases of each attempt, and puts them in one test.

use std::collections::HashSet;

use super::case::{self, Angle, Imports, VARIANTS, Written};
use super::knowledge::{Effect, Example, Knowledge, Route, Source, Usage, examples};
use crate::catalog::*;

/// Every case costs compile time.
const MAX_CASES: usize = 7;
const MAX_STATEMENTS: usize = 60;

pub fn write(
    knowledge: &Knowledge,
    goal: FunctionIx,
    attempt: u32,
    mined: &Usage,
) -> Option<String> {
    let catalog = &*knowledge.catalog;
    if catalog[goal].skip.is_some() || knowledge.body(goal).effect == Effect::Outward {
        return None;
    }
    let mut planner = Planner {
        knowledge,
        goal,
        mined,
        routes: knowledge.routes_to(goal),
        next_route: 0,
        seen: HashSet::new(),
        imports: Imports::default(),
        cases: Vec::new(),
    };
    // The earlier attempts are planned again, to know what is new in this one.
    (0..attempt as usize).for_each(|round| planner.plan(round));
    if planner.cases.is_empty() {
        return None;
    }
    let package = &catalog[catalog.target_of(goal).package];
    let header = match planner.cases.iter().any(|case| case.awaits) {
        true => format!("#[{}::test]\nasync fn", case::async_runtime(package)?),
        false => "#[test]\nfn".to_owned(),
    };
    let imports: String =
        planner.imports.paths().map(|path| format!("    use {path};\n")).collect();
    let block = |case: &Written| {
        format!("    {{\n        {}\n    }}\n", case.statements.join("\n        "))
    };
    Some(format!(
        "{header} sketch() {{\n{imports}{}}}\n",
        planner.cases.iter().map(block).collect::<String>()
    ))
}

struct Planner<'a> {
    knowledge: &'a Knowledge,
    goal: FunctionIx,
    mined: &'a Usage,
    routes: Vec<Route>,
    next_route: usize,
    /// The cases of this attempt and of those before it.
    seen: HashSet<Vec<String>>,
    imports: Imports,
    cases: Vec<Written>,
}

impl Planner<'_> {
    fn plan(&mut self, round: usize) {
        let knowledge = self.knowledge;
        let record = &knowledge.catalog[self.goal];
        (self.cases, self.imports) = Default::default();

        if round == 0 && self.counts_on_callers() {
            self.callers(round, 3);
            if !self.cases.is_empty() {
                return;
            }
        }
        let direct = Route { entry: self.goal, through: Vec::new() };
        let is_direct = knowledge.is_safe_to_call(self.goal) && self.call(&direct, round, 3);
        self.examples(examples(&record.docs).iter(), 2);
        if round > 0 && is_direct {
            self.add(&direct, Angle { variant: round - 1, is_large: true, unwraps: false });
        }
        let wanted = match (is_direct, record.public, round) {
            (true, true, 0) => 0,
            (true, _, _) => 2,
            (false, _, _) => 4,
        };
        self.callers(round, wanted);
        if round > 0 || self.cases.is_empty() {
            let owner = record.type_name.as_deref().unwrap_or(&record.name);
            let is_related = |it: &&Example| it.mentions(&record.name) && it.mentions(owner);
            self.examples(knowledge.examples.iter().filter(is_related), 2);
        }
    }

    /// Whether it is a helper whose inputs likely have to agree with each other, as made-up ones would not.
    fn counts_on_callers(&self) -> bool {
        let record = &self.knowledge.catalog[self.goal];
        let is_forged = |ty: &Ty| {
            let Some(index) = ty.local() else { return false };
            let has_parts = matches!(&self.knowledge.catalog[index].shape, Shape::Struct(it) if it.list.len() > 2);
            has_parts
                && self
                    .knowledge
                    .producers(index)
                    .iter()
                    .all(|it| matches!(it.source, Source::Literal))
        };
        !record.public
            && (record.signature.params.len() > 2 || record.signature.inputs().any(is_forged))
    }

    fn callers(&mut self, round: usize, wanted: usize) {
        // The best callers come again, with other variants and with large input.
        for route in self.routes[..self.next_route].to_vec().iter().filter(|_| round > 0).take(2) {
            self.add(route, Angle { variant: round - 1, is_large: true, unwraps: false });
        }
        let mut found = 0;
        while found < wanted && self.has_room() && self.next_route < self.routes.len() {
            let route = self.routes[self.next_route].clone();
            if !self.call(&route, 0, if found == 0 { 2 } else { 1 }) {
                self.routes.remove(self.next_route);
                continue;
            }
            self.next_route += 1;
            found += 1;
            if found == 1 {
                self.examples(examples(&self.knowledge.catalog[route.entry].docs).iter(), 1);
            }
        }
        for route in self.routes[..self.next_route].to_vec().iter().filter(|_| round > 0).take(2) {
            self.call(route, round, 1);
        }
    }

    /// Adds up to `wanted` new cases that call the route's entry. False if it cannot be called.
    fn call(&mut self, route: &Route, round: usize, wanted: usize) -> bool {
        let limit = self.cases.len() + wanted;
        let mut is_callable = false;
        for variant in 0..(round + 1) * VARIANTS {
            for unwraps in
                [false, true].into_iter().take(if variant == round * VARIANTS { 2 } else { 1 })
            {
                if self.cases.len() < limit {
                    is_callable |= self.add(route, Angle { variant, is_large: false, unwraps });
                }
            }
        }
        is_callable
    }

    /// False if no such case can be written.
    fn add(&mut self, route: &Route, angle: Angle) -> bool {
        let written =
            case::write(self.knowledge, self.goal, route, angle, self.mined, self.imports.clone());
        let Some((case, imports)) = written else { return false };
        if self.keep(case) {
            self.imports = imports;
        }
        true
    }

    fn examples<'e>(&mut self, examples: impl Iterator<Item = &'e Example>, wanted: usize) {
        let limit = self.cases.len() + wanted;
        let catalog = &*self.knowledge.catalog;
        let can_await =
            case::async_runtime(&catalog[catalog.target_of(self.goal).package]).is_some();
        for example in examples.filter(|example| can_await || !example.mentions("await")) {
            if self.cases.len() == limit || !self.has_room() {
                return;
            }
            if let Some(statements) = example.statements(&catalog[self.goal].name) {
                self.keep(Written { statements, awaits: example.mentions("await") });
            }
        }
    }

    fn keep(&mut self, case: Written) -> bool {
        let is_kept = self.has_room() && self.seen.insert(case.statements.clone());
        self.cases.extend(is_kept.then_some(case));
        is_kept
    }

    fn has_room(&self) -> bool {
        let statements: usize = self.cases.iter().map(|case| case.statements.len()).sum();
        self.cases.len() < MAX_CASES && statements < MAX_STATEMENTS
    }
}
