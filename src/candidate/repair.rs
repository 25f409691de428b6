//! Mends what the compiler or a run finds wrong with a candidate, or drops as little as it can.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use syn::Expr;

use super::holes::{self, Form};
use super::statement::{Expected, Kind, binders, drop_unused_lets};
use super::write::{Part, Source};
use super::{Candidate, Origin, Statement, Subject, imports, read};
use crate::lab::SUPPORT_CRATE;
use crate::patch::{Edit, splice};
use crate::syntax::{self, on_one_line};

/// From this round on nothing more is mended, so that one candidate cannot hold up its wave.
const LAST_MENDING_ROUND: usize = 4;
/// From this round on a fault takes its whole case with it.
const LAST_SPARING_ROUND: usize = 6;

/// An error, placed in the [`Source`] that was compiled or run.
#[derive(Clone, Debug, Default)]
pub struct Fault {
    pub offset: usize,
    /// Of the text that it points at, or 0 if that is not known.
    pub length: usize,
    /// Such as `E0308`, or empty.
    pub code: String,
    pub message: String,
    /// The edits of one fix that rustc suggests.
    pub fix: Vec<Edit>,
    /// The imports that it suggests.
    pub imports: Vec<String>,
}

impl Candidate {
    /// Always changes something, so that rounds end. Returns what was dropped and why, for the author.
    pub fn repair(
        &mut self,
        source: &Source,
        faults: &[Fault],
        round: usize,
        subject: Subject,
    ) -> Vec<String> {
        let mut by_part = BTreeMap::<Part, Vec<(usize, &Fault)>>::new();
        for fault in faults {
            let Some((part, offset)) = source.locate(fault.offset) else {
                self.cases.clear();
                return vec![fault.message.clone()];
            };
            by_part.entry(part).or_default().push((offset, fault));
        }
        let mut repair = Repair {
            source,
            subject,
            mending: round < LAST_MENDING_ROUND,
            changed: BTreeSet::new(),
            added: Vec::new(),
            hoisted: BTreeMap::new(),
        };
        let (mut problems, mut doomed) = (Vec::new(), BTreeSet::new());
        for (part, faults) in by_part {
            if !repair.changed.contains(&part) && !repair.mend(self, part, &faults) {
                let shown = on_one_line(&self.text_of(part));
                problems.push(format!("`{shown}`: {}", faults[0].1.message));
                doomed.insert(part);
            }
        }
        // Each new statement moves those after it.
        let moved = |part: &Part| match part {
            Part::Statement(number) => {
                Part::Statement(number + repair.hoisted.range(..=number).count())
            }
            _ => *part,
        };
        let doomed = doomed.iter().map(moved).collect();
        repair.hoisted.into_iter().rev().for_each(|(number, new)| self.insert_before(number, new));
        self.drop_parts(&doomed, round >= LAST_SPARING_ROUND, subject);
        problems
    }

    fn insert_before(&mut self, mut number: usize, new: Statement) {
        for case in &mut self.cases {
            match number.checked_sub(case.statements.len()) {
                Some(rest) => number = rest,
                None => return case.statements.insert(number, new),
            }
        }
    }

    fn text_of(&self, part: Part) -> String {
        match part {
            Part::Import(index) => format!("use {};", self.imports[index]),
            Part::Helper(index) => self.helpers[index].lines().next().unwrap_or_default().into(),
            Part::Statement(number) => self
                .statements()
                .nth(number)
                .map(|statement| statement.text.clone())
                .unwrap_or_default(),
        }
    }

    fn statement_mut(&mut self, number: usize) -> Option<&mut Statement> {
        self.cases.iter_mut().flat_map(|case| &mut case.statements).nth(number)
    }

    pub(super) fn drop_parts(
        &mut self,
        doomed: &BTreeSet<Part>,
        whole_cases: bool,
        subject: Subject,
    ) {
        let mut gone = BTreeSet::new();
        for part in doomed.iter().rev() {
            match *part {
                Part::Helper(index) => gone.extend(read::defined_name(&self.helpers.remove(index))),
                Part::Import(index) => {
                    let wrong = self.imports.remove(index);
                    let better = imports::find(imports::name(&wrong), subject)
                        .filter(|path| *path != wrong && !whole_cases);
                    self.imports.extend(better);
                }
                Part::Statement(_) => {}
            }
        }
        let mut numbers = 0..;
        for case in &mut self.cases {
            let blamed = |(statement, number): (&Statement, usize)| {
                doomed.contains(&Part::Statement(number)) || !statement.uses.is_disjoint(&gone)
            };
            let mut dropped: Vec<bool> =
                case.statements.iter().zip(numbers.by_ref()).map(blamed).collect();
            if whole_cases && dropped.contains(&true) {
                dropped.fill(true);
            }
            // A stated value may rest on what a dropped statement did to a variable.
            let mut spoilt = dropped.clone();
            for (index, binders) in binders(&case.statements).into_iter().enumerate() {
                dropped[index] |= binders.iter().any(|binder| spoilt[*binder]);
                spoilt[index] |= dropped[index];
                for binder in binders
                    .into_iter()
                    .filter(|_| dropped[index] && case.origin != Origin::Sketched)
                {
                    spoilt[binder] |= !case.statements[binder].mutable.is_empty();
                }
            }
            if dropped.contains(&true) {
                let mut dropped = dropped.into_iter();
                case.statements.retain(|_| dropped.next() == Some(false));
                drop_unused_lets(&mut case.statements, case.origin != Origin::Sketched);
                if case.origin != Origin::ShouldPanic
                    && !case.statements.iter().any(Statement::checks)
                {
                    case.statements.clear();
                }
            }
        }
        self.cases.retain(|case| !case.statements.is_empty());
    }
}

struct Repair<'a> {
    source: &'a Source,
    subject: Subject<'a>,
    mending: bool,
    /// The parts whose offsets no longer hold.
    changed: BTreeSet<Part>,
    /// The imports added in this round.
    added: Vec<String>,
    /// The `let`s to put before the statements with these numbers.
    hoisted: BTreeMap<usize, Statement>,
}

impl Repair<'_> {
    fn mend(&mut self, candidate: &mut Candidate, part: Part, faults: &[(usize, &Fault)]) -> bool {
        let (offset, fault) = faults[0];
        if self.mending && !matches!(part, Part::Import(_)) && self.import(candidate, faults) {
            return true;
        }
        let Part::Statement(number) = part else {
            return self.mending && self.apply_fix(candidate, fault);
        };
        if self.mending && fault.code == "E0716" && self.hoist(candidate, number, fault).is_some() {
            return true;
        }
        let Some(statement) = candidate.statement_mut(number) else { return false };
        if !statement.fallbacks.is_empty() {
            let next = statement.fallbacks.remove(0);
            return replace(statement, &next);
        }
        if !self.mending {
            return false;
        }
        let holes = holes::holes(statement);
        let borrow_too_short = ["E0716", "E0597", "E0515"].contains(&fault.code.as_str());
        let changes_type = |hole: &holes::Hole| {
            matches!(hole.form, Form::Slice(_) | Form::ByteString) && hole.range.contains(&offset)
        };
        if !statement.rigid
            && (borrow_too_short && !holes.is_empty() || holes.iter().any(changes_type))
        {
            statement.rigid = true;
            return true;
        }
        if let Some(text) = without_arms(&statement.text, &holes, faults) {
            self.changed.insert(part);
            return replace(statement, &text);
        }
        if let Some(text) = reworded_check(statement, fault) {
            self.changed.insert(part);
            return replace(statement, &text);
        }
        self.apply_fix(candidate, fault)
    }

    /// Gives a variable to a temporary that is dropped while it is still borrowed.
    fn hoist(&mut self, candidate: &mut Candidate, number: usize, fault: &Fault) -> Option<()> {
        let (_, start) = self.source.locate(fault.offset)?;
        let (_, end) = self.source.locate(fault.offset + fault.length)?;
        let words = candidate.words();
        let statement = candidate.statement_mut(number)?;
        let value = statement.text.get(start..end)?.to_owned();
        let is_made = matches!(
            syn::parse_str(&value).ok()?,
            Expr::Call(_) | Expr::MethodCall(_) | Expr::Struct(_)
        );
        let type_name =
            syntax::words_in(&value).into_iter().find(|it| it.starts_with(char::is_uppercase));
        let base = type_name.map_or("value".into(), |name| syntax::snake_case(&name));
        let is_free = |name: &String| {
            !words.contains(name)
                && syn::parse_str::<syn::Ident>(name).is_ok()
                && self.hoisted.values().all(|other| !other.binds.contains(name))
        };
        let numbered = (2..).map(|count| format!("{base}_{count}"));
        let name = [base.clone()].into_iter().chain(numbered).find(is_free).filter(|_| is_made)?;
        // A `mut` that is not needed goes with the other lints.
        let binding = Statement::parse(&format!("let mut {name} = {value};"))?;
        let text = splice(&statement.text, vec![Edit::replace(start..end, &name)]).text;
        *statement = statement.rewritten(&text)?;
        self.changed.insert(Part::Statement(number));
        self.hoisted.insert(number, binding);
        Some(())
    }

    fn import(&mut self, candidate: &mut Candidate, faults: &[(usize, &Fault)]) -> bool {
        let target = self.subject.catalog.target_of(self.subject.index);
        let mut helped = false;
        for (_, fault) in faults {
            // rustc also offers std's re-exports inside other crates, and `core` where `std` reads better.
            let rank = |path: &&String| {
                ["crate::", "std::", "alloc::", "core::"]
                    .iter()
                    .position(|root| path.starts_with(root))
                    .unwrap_or(9)
            };
            let Some(path) = fault.imports.iter().min_by_key(rank) else { continue };
            let unprefixed = target.edition == 2015 && rank(&path) == 9;
            let path = if unprefixed { format!("crate::{path}") } else { path.clone() };
            if imports::add(candidate, path.clone()) {
                self.added.push(path.clone());
            }
            helped |= self.added.contains(&path);
        }
        helped
    }

    /// A fix may be in another statement, as when a variable needs `mut`.
    fn apply_fix(&mut self, candidate: &mut Candidate, fault: &Fault) -> bool {
        let placed = |edit: &Edit| {
            let ((part, start), (end_part, end)) =
                (self.source.locate(edit.range.start)?, self.source.locate(edit.range.end)?);
            let own_text = edit.range.is_empty() || !self.source.is_added(edit.range.start);
            (part == end_part && own_text && !edit.text.contains(SUPPORT_CRATE))
                .then(|| (part, Edit::replace(start..end, &edit.text)))
        };
        let Some(edits) = fault.fix.iter().map(placed).collect::<Option<Vec<_>>>() else {
            return false;
        };
        let Some(part) = edits
            .first()
            .map(|(part, _)| *part)
            .filter(|part| edits.iter().all(|(other, _)| other == part))
        else {
            return false;
        };
        if !self.changed.insert(part) {
            return true;
        }
        let edits = edits.into_iter().map(|(_, edit)| edit).collect();
        match part {
            Part::Import(_) => false,
            Part::Helper(index) => {
                candidate.helpers[index] = splice(&candidate.helpers[index], edits).text;
                true
            }
            Part::Statement(number) => candidate.statement_mut(number).is_some_and(|statement| {
                let text = splice(&statement.text, edits).text;
                text != statement.text && replace(statement, &text)
            }),
        }
    }
}

fn replace(statement: &mut Statement, text: &str) -> bool {
    statement.rewritten(text).map(|new| *statement = new).is_some()
}

/// The text without the innermost arm of a choice that holds each fault, if others remain.
fn without_arms(text: &str, holes: &[holes::Hole], faults: &[(usize, &Fault)]) -> Option<String> {
    let choices: Vec<&[(Range<usize>, bool)]> = (holes.iter().rev())
        .filter_map(
            |hole| if let Form::Choice(arms) = &hole.form { Some(arms.as_slice()) } else { None },
        )
        .collect();
    let mut removed = vec![BTreeSet::new(); choices.len()];
    for (offset, _) in faults {
        let (choice, arm) = choices.iter().enumerate().find_map(|(choice, arms)| {
            let arm = arms.iter().position(|(arm, _)| arm.contains(offset))?;
            (removed[choice].contains(&arm) || removed[choice].len() + 1 < arms.len())
                .then_some((choice, arm))
        })?;
        removed[choice].insert(arm);
    }
    let cut = |arms: &[(Range<usize>, bool)], removed: &BTreeSet<usize>, arm: usize| match (arm + 1
        ..arms.len())
        .any(|later| !removed.contains(&later))
    {
        true => arms[arm].0.start..arms[arm + 1].0.start,
        false => arms[arm - 1].0.end..arms[arm].0.end,
    };
    let cuts = choices
        .iter()
        .zip(&removed)
        .flat_map(|(arms, removed)| removed.iter().map(|arm| cut(arms, removed, *arm)));
    Some(splice(text, cuts.map(|range| Edit::replace(range, "")).collect()).text)
}

/// The same claim in a form that the types allow.
fn reworded_check(statement: &Statement, fault: &Fault) -> Option<String> {
    let Kind::Check { actual, expected: Expected::Value(expected) } = &statement.kind else {
        return None;
    };
    let (actual, expected) = (&statement.text[actual.clone()], &statement.text[expected.clone()]);
    let words = syntax::words_in(expected);
    let wrapped = ["expected `Result<", "expected `Option<"]
        .iter()
        .any(|start| fault.message.contains(start));
    if fault.code == "E0308"
        && wrapped
        && !["Ok", "Err", "Some", "None"].contains(&words[0].as_str())
        && !actual.ends_with(".unwrap()")
    {
        return Some(format!("assert_eq!({actual}.unwrap(), {expected});"));
    }
    // In a pattern, a lower-case name would match anything.
    let is_pattern = !words.iter().enumerate().any(|(index, word)| {
        word.starts_with(char::is_lowercase)
            && !["::", ":"].contains(&words.get(index + 1).map_or("", |next| next))
            && word != "true"
            && word != "false"
    });
    let lacks_trait =
        fault.code == "E0369" || fault.code == "E0277" && fault.message.contains("Debug");
    (lacks_trait && is_pattern).then(|| format!("assert!(matches!({actual}, {expected}));"))
}
