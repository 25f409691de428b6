//! Turns the code of a reply into a candidate: one test, whatever the author wrapped around it.

use std::collections::BTreeSet;

use syn::visit::Visit;
use syn::{Expr, Item, ItemFn, Stmt};

use super::statement::{Kind, binders};
use super::{Candidate, Case, Origin, Statement, Subject, assertion, extract, imports};
use crate::patch::{Edit, splice};
use crate::syntax::{self, last_segment, macro_arguments, range};

/// More would not read as one test, and would slow every build of its wave.
const MAX_STATEMENTS: usize = 300;

pub fn candidate(blocks: &[String], origin: Origin, subject: Subject) -> Candidate {
    let mut reader = Reader { subject, origin, candidate: Candidate::default(), items: Vec::new() };
    for code in blocks {
        let code = normalized(code, subject);
        let statements = extract::parse(&code).unwrap_or_default();
        let has_tests = syntax::words_in(&code)
            .windows(2)
            .any(|pair| pair == ["test", "]"] || pair == ["test", "("]);
        reader.body(&code, &statements, origin, !has_tests);
    }
    reader.finish()
}

/// `new` after `kept`, less what `kept` already has.
pub fn merged(mut kept: Candidate, new: Candidate) -> Candidate {
    kept.runtime = kept.runtime.or(new.runtime);
    for path in new.imports {
        imports::add(&mut kept, path);
    }
    let names: BTreeSet<_> = kept.helpers.iter().map(|helper| helper_name(helper)).collect();
    kept.helpers
        .extend(new.helpers.into_iter().filter(|helper| !names.contains(&helper_name(helper))));
    for mut case in new.cases {
        if case.origin == Origin::Written {
            case.origin = Origin::Offered;
        }
        add_case(&mut kept, case);
    }
    kept
}

/// What an item says before its body, which two definitions of one thing share.
fn helper_name(helper: &str) -> Vec<String> {
    let words = syntax::words_in(helper);
    let start = words.iter().position(|word| {
        ["fn", "struct", "enum", "trait", "impl", "const", "static", "type"]
            .contains(&word.as_str())
    });
    words
        .into_iter()
        .skip(start.unwrap_or(0))
        .take_while(|word| !["{", "(", ":", "=", ";"].contains(&word.as_str()))
        .collect()
}

fn add_case(candidate: &mut Candidate, case: Case) {
    let words = |case: &Case| case.statements.iter().map(Statement::words).collect::<Vec<_>>();
    let same_length = |other: &&Case| other.statements.len() == case.statements.len();
    let new = words(&case);
    let repeated = candidate.cases.iter().filter(same_length).any(|other| words(other) == new);
    if !repeated && candidate.statements().count() + case.statements.len() <= MAX_STATEMENTS {
        candidate.cases.push(case);
    }
}

struct Reader<'a> {
    subject: Subject<'a>,
    origin: Origin,
    candidate: Candidate,
    items: Vec<(Item, String)>,
}

impl Reader<'_> {
    /// `untagged` makes each function without parameters count as a test, as none is marked.
    fn body(&mut self, code: &str, body: &[Stmt], origin: Origin, untagged: bool) {
        let mut statements = Vec::new();
        let mut previous_end = body
            .first()
            .map_or(0, |first| code[..range(first).start].rfind('{').map_or(0, |brace| brace + 1));
        for statement in body {
            let span = range(statement);
            let gap =
                &code[std::mem::replace(&mut previous_end, span.end).min(span.start)..span.start];
            match statement {
                Stmt::Item(item) => self.item(code, item, untagged),
                Stmt::Expr(Expr::Block(block), _)
                    if origin == Origin::Sketched && statements.is_empty() =>
                {
                    self.body(code, &block.block.stmts, origin, false);
                }
                // It would be tested in place of the crate's function.
                Stmt::Local(local) if is_closure_named(local, &self.subject.function().name) => {}
                _ => {
                    let comments =
                        gap.lines().skip(1).map(str::trim).filter(|line| line.starts_with("// "));
                    let comment = comments.map(|line| format!("{line}\n")).collect::<String>();
                    let mut read = plain_statements(code, statement);
                    read.iter_mut().take(1).for_each(|first| first.comment = comment.clone());
                    statements.append(&mut read);
                }
            }
        }
        // A sketch has its blanks where they tell the most.
        if origin != Origin::Sketched || !statements.iter().any(Statement::is_blank) {
            statements = assertion::strengthened(statements, self.subject);
        }
        let cases = match origin {
            Origin::Sketched | Origin::ShouldPanic => vec![statements],
            _ => split_into_cases(statements),
        };
        for statements in cases
            .into_iter()
            .filter(|case| case.iter().any(Statement::checks) || origin == Origin::ShouldPanic)
        {
            add_case(&mut self.candidate, Case { statements, origin });
        }
    }

    fn item(&mut self, code: &str, item: &Item, untagged: bool) {
        match item {
            Item::Use(import) => {
                for path in imports::paths(import) {
                    imports::add(&mut self.candidate, path);
                }
            }
            Item::Mod(module) => {
                module
                    .content
                    .iter()
                    .flat_map(|(_, items)| items)
                    .for_each(|item| self.item(code, item, untagged));
            }
            Item::Fn(test) if is_test(test, untagged) => self.test(code, test),
            Item::ExternCrate(_) | Item::Macro(_) => {}
            _ => self.items.push((item.clone(), code[range(item)].to_owned())),
        }
    }

    fn test(&mut self, code: &str, test: &ItemFn) {
        let named =
            |name: &str| test.attrs.iter().find(|attribute| last_segment(attribute.path()) == name);
        if test.sig.asyncness.is_some() && self.candidate.runtime.is_none() {
            let own = named("test").filter(|attribute| attribute.path().segments.len() > 1);
            let package =
                &self.subject.catalog[self.subject.catalog.target_of(self.subject.index).package];
            let runtime = ["tokio", "async_std"]
                .into_iter()
                .find(|name| package.dependencies.iter().any(|d| d == name));
            let own = own.map(|attribute| code[range(attribute)].to_owned());
            self.candidate.runtime = own.or(runtime.map(|name| format!("#[{name}::test]")));
        }
        let origin =
            if named("should_panic").is_some() { Origin::ShouldPanic } else { self.origin };
        self.body(code, &test.block.stmts, origin, false);
    }

    /// Keeps the helpers that are the author's own. A copy of the crate's code would be tested in
    /// its place, and an impl on the crate's types would reach every other test.
    fn finish(mut self) -> Candidate {
        let (catalog, function) = (self.subject.catalog, self.subject.function());
        let copied = |name: &String| {
            *name == function.name
                || Some(name) == function.type_name.as_ref()
                || !catalog.definition(function.module, name).is_empty()
                    && catalog.in_scope(function.module, name)
        };
        let own: BTreeSet<String> = self
            .items
            .iter()
            .filter_map(|(item, _)| item_name(item))
            .filter(|name| !copied(name))
            .collect();
        for (item, text) in self.items {
            let names = match &item {
                Item::Impl(block) => {
                    let of_trait = block.trait_.iter().flat_map(|(path, _)| syntax::words_of(path));
                    syntax::words_of(&block.self_ty).into_iter().chain(of_trait).collect()
                }
                _ => Vec::from_iter(item_name(&item)),
            };
            let repeated = self
                .candidate
                .helpers
                .iter()
                .any(|helper| helper_name(helper) == helper_name(&text));
            if names.iter().any(|name| own.contains(name)) && !repeated {
                self.candidate.helpers.push(text);
            }
        }
        imports::tidy(&mut self.candidate, self.subject);
        self.candidate
    }
}

/// The name that a helper defines. An impl defines none.
pub fn defined_name(helper: &str) -> Option<String> {
    item_name(&syn::parse_str(helper).ok()?)
}

fn item_name(item: &Item) -> Option<String> {
    let name = match item {
        Item::Fn(item) => &item.sig.ident,
        Item::Struct(item) => &item.ident,
        Item::Enum(item) => &item.ident,
        Item::Trait(item) => &item.ident,
        Item::Const(item) => &item.ident,
        Item::Static(item) => &item.ident,
        Item::Type(item) => &item.ident,
        _ => return None,
    };
    Some(name.to_string())
}

fn is_closure_named(local: &syn::Local, name: &str) -> bool {
    matches!(&local.pat, syn::Pat::Ident(pattern) if pattern.ident == name)
        && local.init.as_ref().is_some_and(|init| matches!(*init.expr, Expr::Closure(_)))
}

fn is_test(function: &ItemFn, untagged: bool) -> bool {
    let tagged = function.attrs.iter().any(|attribute| last_segment(attribute.path()) == "test");
    function.sig.inputs.is_empty()
        && (tagged || untagged && function.sig.output == syn::ReturnType::Default)
}

/// What a statement amounts to in a test: printing a value or throwing it away leaves a blank.
fn plain_statements(code: &str, statement: &Stmt) -> Vec<Statement> {
    let blank = |expr: &Expr| Statement::blank(&code[range(expr)]);
    let printed = |call: &syn::Macro| {
        ["println", "print", "eprintln", "dbg"].contains(&last_segment(&call.path).as_str())
    };
    match statement {
        Stmt::Macro(syn::StmtMacro { mac, .. })
        | Stmt::Expr(Expr::Macro(syn::ExprMacro { mac, .. }), _)
            if printed(mac) =>
        {
            let arguments = macro_arguments(mac);
            arguments
                .iter()
                .filter(|argument| !matches!(argument, Expr::Lit(_)))
                .filter_map(blank)
                .collect()
        }
        Stmt::Local(syn::Local { pat: syn::Pat::Wild(_), init: Some(init), .. }) => {
            Vec::from_iter(Statement::parse(&format!("{};", &code[range(&init.expr)])))
        }
        Stmt::Expr(Expr::Binary(equal), _) if matches!(equal.op, syn::BinOp::Eq(_)) => {
            Vec::from_iter(Statement::parse(&format!(
                "assert_eq!({}, {});",
                &code[range(&equal.left)],
                &code[range(&equal.right)]
            )))
        }
        // It would end the other cases too.
        Stmt::Expr(Expr::Return(_), _) => Vec::new(),
        _ if syntax::words_of(statement) == ["Ok", "(", "(", ")", ")"] => Vec::new(),
        _ => Vec::from_iter(Statement::parse(&code[range(statement)])),
    }
}

/// Ends a case after a check, wherever no later statement needs a variable from it.
fn split_into_cases(statements: Vec<Statement>) -> Vec<Vec<Statement>> {
    let mut last_use: Vec<usize> = (0..statements.len()).collect();
    for (index, binders) in binders(&statements).into_iter().enumerate() {
        binders.into_iter().for_each(|binder| last_use[binder] = index);
    }
    let (mut cases, mut case, mut open_until) = (Vec::new(), Vec::new(), 0);
    for (index, statement) in statements.into_iter().enumerate() {
        let guard =
            statement.kind == Kind::Let && statement.binds.iter().any(|name| name.starts_with('_'));
        open_until = if guard { usize::MAX } else { open_until.max(last_use[index]) };
        case.push(statement);
        if index >= open_until && case.iter().any(Statement::checks) {
            cases.push(std::mem::take(&mut case));
        }
    }
    cases.push(case);
    cases
}

/// The code with `?` as `.unwrap()`, the crate's own name as `crate`, each string on one line, and
/// each helper that asserts named `assert_…`, by which a call of it is known as a check.
fn normalized(code: &str, subject: Subject) -> String {
    struct Normalizer {
        edits: Vec<Edit>,
        /// Whether a `?` here would leave the test itself.
        in_test: bool,
        /// The helpers that do nothing but assert, and whose names do not say so.
        checkers: Vec<syn::Ident>,
        called: Vec<syn::Ident>,
    }
    impl Normalizer {
        fn within(&mut self, in_test: bool, visit: impl FnOnce(&mut Self)) {
            let before = std::mem::replace(&mut self.in_test, in_test);
            visit(self);
            self.in_test = before;
        }
    }
    impl Visit<'_> for Normalizer {
        fn visit_expr(&mut self, expr: &Expr) {
            if let (Expr::Try(attempt), true) = (expr, self.in_test) {
                self.edits.push(Edit::replace(range(&attempt.question_token), ".unwrap()"));
            }
            if let Expr::Call(call) = expr
                && let Expr::Path(callee) = &*call.func
            {
                self.called.extend(callee.path.get_ident().cloned());
            }
            let in_test = self.in_test && !matches!(expr, Expr::Closure(_) | Expr::Async(_));
            self.within(in_test, |this| syn::visit::visit_expr(this, expr));
        }

        fn visit_item(&mut self, item: &Item) {
            if let Item::Fn(helper) = item
                && !helper.sig.inputs.is_empty()
                && helper.sig.output == syn::ReturnType::Default
                && !helper.sig.ident.to_string().starts_with("assert")
                && syntax::words_of(&helper.block).iter().any(|word| word.starts_with("assert"))
            {
                self.checkers.push(helper.sig.ident.clone());
            }
            let in_test = matches!(item, Item::Fn(function) if is_test(function, false));
            self.within(in_test, |this| syn::visit::visit_item(this, item));
        }

        fn visit_macro(&mut self, call: &syn::Macro) {
            macro_arguments(call).iter().for_each(|argument| self.visit_expr(argument));
        }

        fn visit_lit_str(&mut self, literal: &syn::LitStr) {
            if literal.token().to_string().contains('\n') {
                self.edits.push(Edit::replace(range(literal), format!("{:?}", literal.value())));
            }
        }
    }
    let mut normalizer =
        Normalizer { edits: Vec::new(), in_test: true, checkers: Vec::new(), called: Vec::new() };
    extract::parse(code).iter().flatten().for_each(|statement| normalizer.visit_stmt(statement));
    let Normalizer { mut edits, mut checkers, called, .. } = normalizer;
    // One that the crate has too is a copy, which is left out.
    checkers.retain(|name| !subject.catalog.in_scope(subject.function().module, &name.to_string()));
    let mentions = called.iter().filter(|name| checkers.contains(name)).chain(&checkers);
    edits.extend(mentions.map(|name| Edit::replace(range(name), format!("assert_{name}"))));
    edits.extend(imports::own_name_edits(code, subject));
    splice(code, edits).text
}
