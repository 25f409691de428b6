//! Writes one case: builds the arguments of a call, makes it, and observes what it did.

mod call;
mod closure;
mod exercise;
mod local;
mod observe;
mod scalar;
mod spell;
mod standard;
mod state;
mod value;

use std::collections::BTreeMap;

pub use spell::Imports;

use super::generics::Solver;
use super::knowledge::{Knowledge, LiteralKind, Route, Usage};
use crate::catalog::*;

/// How many variants of a call each attempt looks through.
pub const VARIANTS: usize = 4;
/// Bounds the backtracking of one case.
const MAX_VALUES: u32 = 1500;
/// How long a call and what it needs may be, and still be made again.
const MAX_REPEATED: usize = 90;

/// Which of the many cases for a call to write.
#[derive(Clone, Copy, Debug)]
pub struct Angle {
    /// Picks among types for generics, constructors and calls that build state.
    pub variant: usize,
    /// Long inputs and full collections.
    pub is_large: bool,
    /// Look closely at a successful result, instead of at any result.
    pub unwraps: bool,
}

pub struct Written {
    pub statements: Vec<String>,
    pub awaits: bool,
}

pub fn write(
    knowledge: &Knowledge,
    goal: FunctionIx,
    route: &Route,
    angle: Angle,
    mined: &Usage,
    imports: Imports,
) -> Option<(Written, Imports)> {
    let catalog = &*knowledge.catalog;
    let mut case = Case {
        knowledge,
        catalog,
        mined,
        module: catalog[goal].module,
        goal,
        route,
        angle,
        draft: Draft { imports, ..Draft::default() },
        building: Vec::new(),
        mode: Mode::default(),
        values: 0,
    };
    case.exercise()?;
    let Draft { statements, awaits, imports, .. } = case.draft;
    Some((Written { statements, awaits }, imports))
}

/// The crate whose `test` attribute a package's async tests can use.
pub fn async_runtime(package: &Package) -> Option<&'static str> {
    let has = |feature: &str| package.dependency_features.iter().any(|it| it == feature);
    if has("tokio/full") || has("tokio/macros") {
        return Some("tokio");
    }
    has("async-std/attributes").then_some("async_std")
}

struct Case<'a> {
    knowledge: &'a Knowledge,
    catalog: &'a Catalog,
    mined: &'a Usage,
    /// The module whose test this is.
    module: ModuleIx,
    /// The function whose lines and mutants count. The route's entry is the one that is called.
    goal: FunctionIx,
    route: &'a Route,
    angle: Angle,
    draft: Draft,
    /// The types being built, outermost first.
    building: Vec<TypeIx>,
    mode: Mode,
    values: u32,
}

/// What is written so far. A plan that fails midway is undone by restoring this.
#[derive(Clone, Default)]
struct Draft {
    statements: Vec<String>,
    imports: Imports,
    names: Vec<String>,
    /// The variables that were lent mutably, whose final state is worth a look.
    lent: Vec<Variable>,
    /// The last receiver that was only borrowed. What it gave, such as a guard, may change it through a cell.
    shared: Option<Variable>,
    /// How many literals of each kind were written, so that the next one differs. Those from the
    /// crate's examples are counted by parameter, so that the arguments of one call belong together.
    turns: BTreeMap<(LiteralKind, Option<(FunctionIx, usize)>), usize>,
    awaits: bool,
    /// The integer type that the counter of the loop being written has taken.
    counter: Option<Ty>,
}

#[derive(Clone, Copy, Default)]
struct Mode {
    /// Only expressions may be written, as in an arm of `any!` or a closure.
    is_inline: bool,
    /// Values are made from the counter `i` of a loop.
    is_counted: bool,
    /// Choices and collections are kept to their simplest.
    is_brief: bool,
    /// Text should be invalid, as an error is wanted.
    is_faulty: bool,
}

#[derive(Clone, Debug)]
struct Variable {
    name: String,
    /// A reference, if that is all that could be had.
    ty: Ty,
}

/// Where a value goes.
#[derive(Clone, Copy, Default)]
struct Slot<'a> {
    /// Of the parameter or field.
    name: &'a str,
    /// The function and position that it is passed to.
    argument_of: Option<(FunctionIx, usize)>,
    /// Nothing else tells the compiler its type, so it cannot lean on inference or coercion.
    is_exact: bool,
    /// What it refers to must outlive the statement.
    is_kept: bool,
}

impl<'a> Case<'a> {
    /// Runs a plan, and takes back what it wrote if it fails.
    fn attempt<T>(&mut self, plan: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let before = self.draft.clone();
        let outcome = plan(self);
        if outcome.is_none() {
            self.draft = before;
        }
        outcome
    }

    fn in_mode<T>(&mut self, mode: Mode, plan: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let outer = std::mem::replace(&mut self.mode, mode);
        let outcome = self.attempt(plan);
        self.mode = outer;
        outcome
    }

    fn inline<T>(&mut self, plan: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        self.in_mode(Mode { is_inline: true, ..self.mode }, plan)
    }

    fn solver(&self) -> Solver<'a> {
        Solver::new(
            self.knowledge,
            self.module,
            self.angle.variant,
            &self.route.through,
            self.angle.is_large,
        )
    }

    fn has(&self, ty: &Ty, trait_name: &str) -> bool {
        self.solver().has(ty, trait_name)
    }

    fn package(&self) -> &'a Package {
        &self.catalog[self.catalog.target_of(self.goal).package]
    }

    /// Whether the package's `rust-version` is at least 1.`minor`.
    fn allows_rust(&self, minor: u32) -> bool {
        let declared =
            self.package().rust_version.as_ref().and_then(|it| it.split('.').nth(1)?.parse().ok());
        declared.is_none_or(|declared: u32| declared >= minor)
    }

    fn say(&mut self, statement: String) {
        self.draft.statements.push(statement);
    }

    /// Of the statements from this one on.
    fn length_since(&self, start: usize) -> usize {
        self.draft.statements[start..].iter().map(|statement| plain_length(statement)).sum()
    }

    fn record(&mut self, expression: &str) {
        self.say(format!("assert_eq!({expression}, _);"));
    }

    /// Writes a `let`, and gives the variable's name.
    fn bind(&mut self, hint: &str, is_mutable: bool, value: &str) -> Option<String> {
        if self.mode.is_inline {
            return None;
        }
        let name = self.fresh_name(hint);
        self.say(format!("let {}{name} = {value};", if is_mutable { "mut " } else { "" }));
        Some(name)
    }

    fn next_turn(&mut self, kind: LiteralKind, parameter: Option<(FunctionIx, usize)>) -> usize {
        let turn = self.draft.turns.entry((kind, parameter)).or_default();
        std::mem::replace(turn, *turn + 1)
    }
}

/// A choice for the search, or the one arm that there is.
fn any(mut arms: Vec<String>) -> Option<String> {
    let mut seen = std::collections::HashSet::new();
    arms.retain(|arm| seen.insert(arm.clone()));
    if arms.len() > 1 { Some(format!("any!({})", arms.join(", "))) } else { arms.pop() }
}

/// About how long some code is once each choice in it is down to its first arm.
fn plain_length(code: &str) -> usize {
    let Some((before, arms)) = code.split_once("any!(") else { return code.len() };
    let mut depth = 0;
    let mut ends = arms.char_indices().filter(|(_, mark)| {
        depth += i32::from("([{".contains(*mark)) - i32::from(")]}".contains(*mark));
        depth < 0 || depth == 0 && *mark == ','
    });
    let first = ends.next().map_or(arms.len(), |(at, _)| at);
    let after = ends.find(|(_, mark)| *mark == ')').map_or("", |(at, _)| &arms[at + 1..]);
    before.len() + plain_length(&arms[..first]) + plain_length(after)
}

/// An expression that a method call or `&` can be put on.
fn operand(expression: &str) -> String {
    use syn::Expr::{Binary, Cast, Closure, Range, Reference, Unary};
    match syn::parse_str(expression) {
        Ok(Binary(_) | Cast(_) | Closure(_) | Range(_) | Reference(_) | Unary(_)) => {
            format!("({expression})")
        }
        _ => expression.to_owned(),
    }
}
