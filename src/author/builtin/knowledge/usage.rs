//! Which literals existing code passes to which function: the best source of valid inputs.

use std::collections::BTreeMap;

use syn::visit::{self, Visit};
use syn::{Expr, Type};

use super::docs::parse_statements;
use super::{Example, Literal, literals_in};
use crate::catalog::*;
use crate::syntax;

const MAX_KEPT: usize = 24;
const MAX_MINED_TESTS: usize = 8;

#[derive(Debug, Default)]
pub struct Usage {
    /// By the callee's type, its name, and position. A method's type ends in a dot.
    arguments: BTreeMap<(String, String, usize), Vec<Literal>>,
    /// By type, the constants named on it, which may come from a macro.
    constants: BTreeMap<String, Vec<String>>,
    /// The type and method whose example is being read. Of other methods, the type is unknown.
    documented: Option<(String, String)>,
}

impl Usage {
    pub fn of_examples(examples: &[Example]) -> Usage {
        let mut usage = Usage::default();
        for example in examples.iter().filter(|example| !example.panics) {
            usage.documented.clone_from(&example.method);
            usage.read(&example.code);
        }
        usage
    }

    /// Leaves out what is there to show a failure.
    fn read(&mut self, code: &str) {
        let Some((text, statements)) = parse_statements(code) else { return };
        let source = |statement: &syn::Stmt| &text[syntax::range(statement)];
        let (failing, passing): (Vec<_>, Vec<_>) = statements.iter().partition(|statement| {
            let is_item = matches!(statement, syn::Stmt::Item(_));
            !is_item
                && ["is_err(", "unwrap_err(", "Err("]
                    .iter()
                    .any(|it| source(statement).contains(it))
        });
        // A failing check with no literal of its own is about an earlier statement.
        if failing.iter().all(|statement| !literals_in(source(statement)).is_empty()) {
            passing.into_iter().for_each(|statement| self.visit_stmt(statement));
        }
    }

    /// From a few of the tests that use a function's types.
    pub fn of_tests(catalog: &Catalog, function: FunctionIx, tests: &[String]) -> Usage {
        let types = catalog.types_of(function);
        let is_related = |test: &&String| types.iter().any(|ty| test.contains(&catalog[*ty].name));
        let mut usage = Usage::default();
        tests.iter().filter(is_related).take(MAX_MINED_TESTS).for_each(|test| usage.read(test));
        usage
    }

    pub fn arguments(&self, owner: &str, function: &str, position: usize) -> &[Literal] {
        let key = (owner.to_owned(), function.to_owned(), position);
        self.arguments.get(&key).map_or(&[], Vec::as_slice)
    }

    /// What any associated function of a type is given.
    pub fn given_to(&self, owner: &str) -> impl Iterator<Item = &Literal> {
        let from_owner = self.arguments.range((owner.to_owned(), String::new(), 0)..);
        from_owner.take_while(move |(key, _)| key.0 == owner).flat_map(|(_, literals)| literals)
    }

    pub fn constants(&self, owner: &str) -> &[String] {
        self.constants.get(owner).map_or(&[], Vec::as_slice)
    }

    fn note<'a>(
        &mut self,
        owner: &str,
        function: &str,
        arguments: impl IntoIterator<Item = &'a Expr>,
    ) {
        for (position, argument) in arguments.into_iter().enumerate() {
            let Some(literal) = literal(argument) else { continue };
            keep(
                self.arguments.entry((owner.into(), function.into(), position)).or_default(),
                literal,
            );
        }
    }

    /// Notes `"…".parse()`, under any `unwrap`, as a call of the type's `from_str`.
    fn note_parse(&mut self, expr: &Expr, ty: &Type) {
        match (expr, ty) {
            (Expr::MethodCall(call), Type::Path(ty)) if call.method == "parse" => {
                self.note(&syntax::last_segment(&ty.path), "from_str", [&*call.receiver]);
            }
            (Expr::MethodCall(call), _) => self.note_parse(&call.receiver, ty),
            (Expr::Try(attempt), _) => self.note_parse(&attempt.expr, ty),
            _ => {}
        }
    }
}

fn keep<T: PartialEq>(list: &mut Vec<T>, item: T) {
    if list.len() < MAX_KEPT && !list.contains(&item) {
        list.push(item);
    }
}

fn literal(expr: &Expr) -> Option<Literal> {
    match expr {
        Expr::Lit(it) => Literal::new(&it.lit),
        Expr::Reference(it) => literal(&it.expr),
        Expr::MethodCall(it) if it.args.is_empty() && it.method != "len" => literal(&it.receiver),
        _ => None,
    }
}

/// The type and the name in `Type::name`; no type for a free function.
fn owner_and_name(path: &syn::Path) -> (String, String) {
    let owner = path.segments.iter().nth_back(1).map(|segment| segment.ident.to_string());
    (
        owner.filter(|it| it.starts_with(char::is_uppercase)).unwrap_or_default(),
        syntax::last_segment(path),
    )
}

impl Visit<'_> for Usage {
    fn visit_expr(&mut self, expr: &Expr) {
        match expr {
            Expr::Call(call) => {
                if let Expr::Path(callee) = &*call.func {
                    let (owner, name) = owner_and_name(&callee.path);
                    self.note(&owner, &name, &call.args);
                }
            }
            Expr::MethodCall(call) => {
                if let Some((owner, method)) =
                    self.documented.clone().filter(|it| call.method == it.1)
                {
                    self.note(&format!("{owner}."), &method, &call.args);
                }
                if let Some(syn::GenericArgument::Type(ty)) =
                    call.turbofish.as_ref().and_then(|it| it.args.first())
                {
                    self.note_parse(expr, ty);
                }
            }
            Expr::Path(path) => {
                let (owner, name) = owner_and_name(&path.path);
                if !owner.is_empty() && !name.contains(char::is_lowercase) {
                    keep(self.constants.entry(owner).or_default(), name);
                }
            }
            _ => {}
        }
        visit::visit_expr(self, expr);
    }

    fn visit_local(&mut self, local: &syn::Local) {
        if let (syn::Pat::Type(typed), Some(init)) = (&local.pat, &local.init) {
            self.note_parse(&init.expr, &typed.ty);
        }
        visit::visit_local(self, local);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        syntax::macro_arguments(call).iter().for_each(|argument| self.visit_expr(argument));
    }
}
