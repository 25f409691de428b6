//! Makes tests, claims and findings out of what an experiment found.

use std::collections::{BTreeMap, HashSet};

use super::harness::is_place;
use super::holes::{self, Hole};
use super::statement::{Expected, Kind, binders, drop_unused_lets};
use super::{Candidate, Case, Origin, Statement, Subject, Written, polish, record};
use crate::author::Claim;
use crate::catalog::{Def, FunctionIx, TypeIx};
use crate::lab::protocol::{CaseRule, Cause, Failure, Instance, Results};
use crate::patch::Role;
use crate::syntax::{self, on_one_line};

const IGNORED_BECAUSE: &str = "suspected bug: the code gives ";

#[derive(Debug, Default)]
pub struct Filled {
    /// The main test if any case is left, then its companions.
    pub tests: Vec<Written>,
    /// Each with the test that would reproduce it.
    pub claims: Vec<(Claim, Written)>,
    /// A panic that the docs do not mention.
    pub panic: Option<Panic>,
    pub problems: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Panic {
    pub input: String,
    pub message: String,
}

impl Candidate {
    /// Nothing is recorded for a function with an `open_claim`, since the value could be its bug.
    pub fn fill(&self, results: &Results, open_claim: bool, subject: Subject) -> Filled {
        let filler = Filler {
            candidate: self,
            statements: self.statements().collect(),
            holes: self.holes(),
            subject,
        };
        let mut filled = Filled::default();
        filler.explain_failures(&results.failures, &mut filled);
        let may_record = !open_claim && filled.claims.is_empty();
        if may_record {
            filler.explain_empty_blanks(results, &mut filled);
        }
        let (mut cases, mut made) = (Vec::new(), Vec::new());
        let mut seen = HashSet::new();
        for instance in results.kept.iter().filter(|instance| may_record || instance.as_written) {
            let statements = filler.recorded(instance, may_record);
            let is_authored =
                instance.as_written && self.cases[instance.case].origin != Origin::Sketched;
            // A call that an author wrote may set up global state for the cases after it.
            let tells =
                statements.iter().any(Statement::checks) || is_authored && statements.len() == 1;
            if !tells || !seen.insert(Vec::from_iter(statements.iter().map(|it| it.text.clone()))) {
                continue;
            }
            match is_authored {
                true => cases.push(Case { statements, origin: Origin::Written }),
                false => made.push(statements),
            }
        }
        cases.extend(polish::polished(made, subject));
        while cases.last().is_some_and(|case| !case.statements.iter().any(Statement::checks)) {
            cases.pop();
        }
        if !cases.is_empty() {
            filled.tests.push(filler.written(Role::Main, None, cases));
        }
        results
            .panics
            .iter()
            .for_each(|instance| filler.explain_panic(instance, may_record, &mut filled));
        filled
    }

    /// The test that it becomes if every value holds and the search adds nothing. `None` if one is to be recorded.
    pub fn foreseen(&self, subject: Subject) -> Option<Written> {
        let is_recorded = |statement: &Statement| {
            matches!(
                statement.kind,
                Kind::Check { expected: Expected::Blank | Expected::Variant(_), .. }
            )
        };
        if self.statements().any(is_recorded)
            || self.cases.iter().any(|case| case.origin != Origin::Written)
        {
            return None;
        }
        let as_written = |(case, (rule, own)): (usize, (CaseRule, &Case))| Instance {
            case,
            as_written: true,
            statements: (rule.end - own.statements.len()..rule.end).collect(),
            values: Vec::new(),
            observations: Vec::new(),
            panic: None,
        };
        let kept = self.case_rules().into_iter().zip(&self.cases).enumerate().map(as_written);
        let results = Results { kept: kept.collect(), failures: Vec::new(), panics: Vec::new() };
        self.fill(&results, false, subject).tests.pop()
    }
}

impl Claim {
    /// Whether they differ only in layout and messages.
    pub fn is_same(&self, other: &Self) -> bool {
        let said = |claim: &Self| {
            let statements = claim.statements.iter().filter_map(|text| Statement::parse(text));
            let words = statements.flat_map(|statement| statement.claim());
            // rustfmt adds commas.
            words.filter(|word| word != ",").collect::<Vec<_>>()
        };
        said(self) == said(other)
    }

    /// The claim that a reproducer in the tree was written for.
    pub fn of_reproducer(test: &str) -> Self {
        let reason = syntax::words_in(test).iter().find_map(|word| {
            Some(
                syn::parse_str::<syn::LitStr>(word)
                    .ok()?
                    .value()
                    .strip_prefix(IGNORED_BECAUSE)?
                    .to_owned(),
            )
        });
        let body =
            syn::parse_str::<syn::ItemFn>(test).map(|test| test.block.stmts).unwrap_or_default();
        let statements = body.iter().filter(|statement| !matches!(statement, syn::Stmt::Item(_)));
        Self {
            statements: statements
                .map(|statement| on_one_line(&test[syntax::range(statement)]))
                .collect(),
            observed: reason.unwrap_or_default(),
        }
    }
}

struct Filler<'a> {
    candidate: &'a Candidate,
    statements: Vec<&'a Statement>,
    holes: Vec<(usize, Vec<Hole>)>,
    subject: Subject<'a>,
}

impl Filler<'_> {
    fn written(&self, role: Role, attribute: Option<String>, cases: Vec<Case>) -> Written {
        let Candidate { runtime, imports, helpers, .. } = self.candidate;
        // A sketch has a runtime if any of its cases awaits, and that one may not have been kept.
        let is_sketch = self.candidate.cases.iter().any(|case| case.origin == Origin::Sketched);
        let awaits =
            cases.iter().flat_map(|case| &case.statements).any(|it| it.text.contains("await"));
        let candidate = Candidate {
            runtime: runtime.clone().filter(|_| awaits || !is_sketch),
            imports: imports.clone(),
            helpers: helpers.clone(),
            cases,
        };
        Written::new(role, attribute, candidate, self.subject)
    }

    /// The statements that ran, with the instance's values in their holes.
    fn instantiated(&self, instance: &Instance) -> Vec<(usize, Statement)> {
        let values: BTreeMap<_, _> =
            instance.values.iter().map(|(hole, value)| (*hole, value)).collect();
        let Subject { catalog, index } = self.subject;
        let is_generic = catalog.generics_of(index).any(|generics| !generics.params.is_empty());
        let fill = |number: &usize| {
            let (statement, (first, holes)) =
                (self.statements.get(*number)?, self.holes.get(*number)?);
            let mut filled = statement
                .rewritten(&holes::filled(statement, holes, *first, &values, is_generic))?;
            if !instance.as_written {
                filled.comment.clear();
            }
            Some((*number, filled))
        };
        instance.statements.iter().filter_map(fill).collect()
    }

    fn recorded(&self, instance: &Instance, may_record: bool) -> Vec<Statement> {
        let statements = self.instantiated(instance);
        let mutable: Vec<String> =
            statements.iter().flat_map(|(_, statement)| statement.mutable.clone()).collect();
        let is_written = self.candidate.cases[instance.case].origin != Origin::Sketched;
        let mut ambient = false;
        let mut recorded = Vec::new();
        let last = statements.last().map(|(number, _)| *number);
        for (number, statement) in statements {
            ambient |= syntax::reads_surroundings(&statement.words());
            let (Kind::Check { expected, .. }, Some(actual)) =
                (&statement.kind, statement.subject())
            else {
                recorded.push(statement);
                continue;
            };
            let stated = instance.as_written && *expected != Expected::Blank;
            if stated && !matches!(expected, Expected::Variant(_)) {
                recorded.push(statement);
                continue;
            }
            let observation = instance
                .observations
                .iter()
                .find(|(observed, _)| *observed == number)
                .map(|(_, seen)| seen);
            let unit = observation.is_some_and(|seen| !seen.recordable());
            let observation = observation.filter(|_| may_record && !ambient && !unit);
            let mut forms = observation
                .map(|seen| record::forms(actual, seen, self.subject))
                .unwrap_or_default();
            let is_recorded = !forms.is_empty();
            if stated {
                forms.push(statement.text.clone());
            } else if (unit
                || is_written && !recorded.is_empty()
                || mutable.iter().any(|name| statement.uses.contains(name)))
                && !is_place(actual)
                && (is_written || Some(number) != last)
            {
                // Later checks may rest on its effect.
                forms.push(format!("{actual};"));
            }
            let first = forms.first().and_then(|text| statement.rewritten(text));
            recorded.extend(first.map(|first| Statement {
                recorded: is_recorded,
                fallbacks: forms.split_off(1),
                ..first
            }));
        }
        // What an author does after the last check is to tidy up, as by removing a file.
        let tidies_up = instance.as_written && is_written && recorded.iter().any(Statement::checks);
        while !tidies_up && recorded.len() > 1 && recorded.last().is_some_and(|last| !last.checks())
        {
            recorded.pop();
        }
        self.keep_effects(&mut recorded, &mutable);
        drop_unused_lets(&mut recorded, is_written);
        recorded
    }

    /// A `let` that has lost its checks may still have changed a variable that later ones rest on.
    fn keep_effects(&self, statements: &mut [Statement], mutable: &[String]) {
        for at in (0..statements.len()).rev() {
            let Some((statement, later)) = statements[at..].split_first_mut() else { continue };
            let is_used = |name: &String| later.iter().any(|it| it.uses.contains(name));
            let changes =
                |name: &String| is_used(name) && !polish::only_looks(statement, name, self.subject);
            let is_unused =
                !statement.binds.iter().any(|name| name.starts_with('_') || is_used(name));
            if is_unused
                && mutable.iter().filter(|name| statement.uses.contains(*name)).any(changes)
            {
                *statement = without_binding(statement.clone());
            }
        }
    }

    /// Tells an author of each blank in its own cases that ran and gave nothing to record.
    fn explain_empty_blanks(&self, results: &Results, filled: &mut Filled) {
        let own = |instance: &&Instance| {
            instance.as_written && self.candidate.cases[instance.case].origin != Origin::Sketched
        };
        for instance in results.kept.iter().filter(own) {
            let observed =
                |number: &usize| instance.observations.iter().any(|(seen, _)| seen == number);
            let empty = instance
                .statements
                .iter()
                .filter(|number| !observed(number))
                .map(|number| self.statements[*number]);
            for blank in empty.filter(|statement| statement.is_blank()) {
                let why = "is too long, opaque or unsteady to record; state it, or check its parts";
                filled
                    .problems
                    .push(format!("`{}` {why}", on_one_line(blank.subject().unwrap_or_default())));
            }
        }
    }

    fn explain_failures(&self, failures: &[Failure], filled: &mut Filled) {
        let mut start = 0;
        for case in &self.candidate.cases {
            let numbers = start..start + case.statements.len();
            start = numbers.end;
            let own: Vec<&Failure> =
                failures.iter().filter(|failure| numbers.contains(&failure.statement)).collect();
            if case.origin == Origin::ShouldPanic && own.is_empty() {
                let statements = as_plain_calls(case.statements.clone());
                filled.claims.push(self.claim(statements, "no panic", "#[should_panic]\n"));
            }
            for failure in own {
                let statements =
                    needed_for_last(case.statements[..=failure.statement - numbers.start].to_vec());
                let shown = on_one_line(&self.statements[failure.statement].text);
                match failure.cause {
                    Cause::Contradicted => {
                        filled.claims.push(self.claim(statements, &failure.message, ""))
                    }
                    Cause::FunctionPanicked if !self.subject.panic_documented() => {
                        filled.problems.push(format!("`{shown}` panics, which the docs do not mention, so no test may expect it: {}", failure.message));
                        filled.panic.get_or_insert(panic(&statements, failure));
                    }
                    Cause::FunctionPanicked if case.origin == Origin::ShouldPanic => {}
                    Cause::Died => filled.problems.push(format!("`{shown}`: {}", failure.message)),
                    _ => filled.problems.push(format!("`{shown}` panics: {}", failure.message)),
                }
            }
        }
    }

    fn claim(
        &self,
        statements: Vec<Statement>,
        observed: &str,
        attribute: &str,
    ) -> (Claim, Written) {
        let observed = on_one_line(observed);
        let claim = Claim {
            statements: statements.iter().map(|statement| statement.text.clone()).collect(),
            observed,
        };
        let attribute =
            format!("{attribute}#[ignore = {:?}]", format!("{IGNORED_BECAUSE}{}", claim.observed));
        (
            claim,
            self.written(
                Role::Reproducer,
                Some(attribute),
                vec![Case { statements, origin: Origin::Written }],
            ),
        )
    }

    /// Private code may count on its callers for input that the search made up, and the panic may be
    /// one that a caller on the way documents.
    fn could_surprise_a_user(&self, statements: &[Statement]) -> bool {
        let (catalog, function) = (self.subject.catalog, self.subject.function());
        let is_private_type = |word: &String| {
            let mut types = (0..catalog.types.len())
                .map(TypeIx)
                .filter(|it| catalog[*it].name == *word)
                .peekable();
            types.peek().is_some() && types.all(|it| !catalog.is_exported(&Def::Type(it)))
        };
        let called = statements.last().map(Statement::words).unwrap_or_default();
        let warns = |index: FunctionIx| {
            let other = &catalog[index];
            other.type_name == function.type_name
                && called.contains(&other.name)
                && Subject { catalog, index }.panic_documented()
        };
        function.public
            && !statements.iter().flat_map(Statement::words).any(|word| is_private_type(&word))
            && !catalog.function_indexes().any(warns)
    }

    fn explain_panic(&self, instance: &Instance, may_record: bool, filled: &mut Filled) {
        let Some(failure) = &instance.panic else { return };
        let statements =
            self.instantiated(instance).into_iter().map(|(_, statement)| statement).collect();
        let statements = as_plain_calls(needed_for_last(statements));
        // Overflow checks depend on the profile.
        let overflow = failure.message.ends_with("with overflow");
        if !self.subject.panic_documented() || overflow {
            let is_out_of_memory = failure.message.to_lowercase().contains("capacity overflow");
            if !self.subject.panic_documented()
                && !is_out_of_memory
                && self.could_surprise_a_user(&statements)
            {
                filled.panic.get_or_insert(panic(&statements, failure));
            }
            return;
        }
        let expected: String =
            failure.message.lines().next().unwrap_or_default().chars().take(70).collect();
        // What follows is often a `Debug` text, or numbers that std may word differently.
        let expected = expected.split_once(": ").map_or(&*expected, |(start, _)| start);
        let attribute = Some(format!("#[should_panic(expected = {expected:?})]"));
        // Messages that differ only further on name their input.
        let opening = |attribute: &Option<String>| {
            attribute.iter().flat_map(|it| it.chars()).take(44).collect::<String>()
        };
        if (may_record || instance.as_written)
            && !expected.is_empty()
            && filled.tests.iter().all(|test| opening(&test.attribute) != opening(&attribute))
        {
            filled.tests.push(self.written(
                Role::Companion,
                attribute,
                vec![Case { statements, origin: Origin::Written }],
            ));
        }
    }
}

fn panic(statements: &[Statement], failure: &Failure) -> Panic {
    let calls = as_plain_calls(statements.to_vec());
    let input =
        calls.iter().map(|statement| statement.text.as_str()).collect::<Vec<_>>().join("\n");
    Panic { input, message: failure.message.clone() }
}

/// The last statement, after those that bind its variables or may change them.
fn needed_for_last(statements: Vec<Statement>) -> Vec<Statement> {
    let binders = binders(&statements);
    let mut needed = vec![false; statements.len()];
    for index in (0..statements.len()).rev() {
        let changes = |binder: &usize| needed[*binder] && !statements[*binder].mutable.is_empty();
        if index + 1 == statements.len() || needed[index] || binders[index].iter().any(changes) {
            needed[index] = true;
            binders[index].iter().for_each(|binder| needed[*binder] = true);
        }
    }
    let last = statements.len().saturating_sub(1);
    let kept = statements.into_iter().enumerate().filter(|(index, _)| needed[*index]);
    kept.map(|(index, statement)| {
        if index < last && statement.is_blank() { as_plain_call(statement) } else { statement }
    })
    .collect()
}

fn as_plain_calls(mut statements: Vec<Statement>) -> Vec<Statement> {
    let last = statements.pop().map(without_binding);
    statements.into_iter().chain(last).map(as_plain_call).collect()
}

fn without_binding(statement: Statement) -> Statement {
    match statement.text.split_once(" = ") {
        Some((_, value)) if statement.kind == Kind::Let => {
            statement.rewritten(value).unwrap_or(statement)
        }
        _ => statement,
    }
}

fn as_plain_call(statement: Statement) -> Statement {
    statement
        .subject()
        .and_then(|call| statement.rewritten(&format!("{call};")))
        .unwrap_or(statement)
}
