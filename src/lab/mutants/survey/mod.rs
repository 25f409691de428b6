//! Walks one function's body for the places to probe and to mutate.

mod changes;

use std::collections::{HashMap, HashSet};
use std::ops::{Range, RangeInclusive};

use quote::ToTokens;
use syn::visit::{self, Visit};
use syn::{BinOp, Block, Expr, Lit, Pat, Stmt, UnOp};

use self::changes::{Change, shortened};
use super::shapes::{
    NEVER_RUN, callee, is_constant, never_runs, outer_attributes, statement_callee,
};
use super::{Form, Site, Survey, bodies};
use crate::catalog::{Catalog, Cfg, Function, FunctionIx, SourceFile};
use crate::evidence::{Fate, Mutant};
use crate::syntax::{self, last_segment, on_one_line, without_parentheses, words_of};

/// A table's literals would outweigh the function's logic.
const MAX_LITERALS: usize = 24;
/// Their arguments change only speed or wording, and so does leaving them out.
const HINTS: [&str; 7] =
    ["with_capacity", "reserve", "reserve_exact", "shrink_to_fit", "expect", "drop", "forget"];

pub fn survey(catalog: &Catalog, index: FunctionIx, first_site: u32) -> Survey {
    let function = &catalog[index];
    let file = &catalog[function.file];
    let parsed = syn::parse_str::<syn::ImplItemFn>(catalog.source_of(index));
    let (Ok(parsed), true) = (parsed, function.compiled && !file.is_outside()) else {
        return Survey::default();
    };
    let mut surveyor = Surveyor {
        function,
        file,
        cfg: &catalog.target_of(index).cfg,
        survey: Survey::default(),
        first_site,
        probe: first_site,
        // A changed bound in unsafe code is undefined behaviour, which no test catches reliably.
        mutating: function.trait_name.as_deref() != Some("Drop")
            && !matches!(parsed.sig.safety, syn::Safety::Unsafe(_)),
        literals_left: MAX_LITERALS,
        around: None,
        texts_matter: true,
        unassigned: HashSet::new(),
        names: HashMap::new(),
    };
    surveyor.body(&parsed);
    surveyor.survey
}

struct Surveyor<'a> {
    function: &'a Function,
    file: &'a SourceFile,
    cfg: &'a Cfg,
    survey: Survey,
    first_site: u32,
    /// The site that is reached whenever the code being visited is.
    probe: u32,
    mutating: bool,
    literals_left: usize,
    /// The nearest operation or call, which tells one literal from another of the same value.
    around: Option<Range<usize>>,
    /// False inside an error, whose wording no test should be made to pin.
    texts_matter: bool,
    /// Variables declared without a value, whose assignments the compiler insists on.
    unassigned: HashSet<String>,
    names: HashMap<String, u32>,
}

impl Surveyor<'_> {
    fn range(&self, node: &impl ToTokens) -> Range<usize> {
        let range = syntax::range(node);
        self.function.span.start + range.start..self.function.span.start + range.end
    }

    fn lines(&self, node: &impl ToTokens) -> RangeInclusive<u32> {
        let range = self.range(node);
        self.file.line_of(range.start)..=self.file.line_of(range.end - 1)
    }

    fn text(&self, node: &impl ToTokens) -> String {
        on_one_line(&self.file.text[self.range(node)])
    }

    fn site(
        &mut self,
        form: Form,
        range: Range<usize>,
        original: &str,
        changes: Vec<Change>,
    ) -> u32 {
        let line =
            self.file.line_of(if form == Form::ProbeElse { range.end - 1 } else { range.start });
        let whole_body = matches!(form, Form::Entry | Form::IteratorBody);
        let mut variants = Vec::new();
        for Change { code, action, shown } in
            changes.into_iter().filter(|change| !change.code.contains('\n'))
        {
            let count =
                self.names.entry(action.clone()).and_modify(|count| *count += 1).or_insert(1);
            let name = if *count > 1 { format!("{action} ({count})") } else { action };
            let line = if whole_body { self.function.line } else { line };
            variants.push((
                code,
                Mutant {
                    name,
                    line,
                    original: shortened(original),
                    replacement: shortened(&shown),
                    whole_body,
                    fate: Fate::Unreached,
                },
            ));
        }
        let id = self.first_site + self.survey.sites.len() as u32;
        self.survey.sites.push(Site { id, range, line, form, variants });
        id
    }

    fn probe(&mut self, form: Form, range: Range<usize>) {
        self.probe = self.site(form, range, "", Vec::new());
    }

    fn body(&mut self, function: &syn::ImplItemFn) {
        let block = &function.block;
        let inside = self.inside(block);
        let items = bodies::iterator_items(&function.sig.output);
        let form = if items.is_some() { Form::IteratorBody } else { Form::Entry };
        let written: Vec<String> = block.stmts.iter().flat_map(words_of).collect();
        // Such a function often gives just what `Default` does.
        let constructs = self.function.name == "new" || function.sig.inputs.is_empty();
        let differs = |value: &String| {
            syntax::words_in(value) != written && !(constructs && value.contains(bodies::DEFAULT))
        };
        let change = |value: String| {
            let shown =
                if form == Form::Entry { value.clone() } else { format!("{value}.into_iter()") };
            Change {
                code: bodies::compiled(&value),
                action: format!("replace the body with `{shown}`"),
                shown,
            }
        };
        let replaceable = !written.is_empty()
            && self.function.trait_name.as_deref() != Some("Drop")
            && !never_runs(block);
        let values = items.unwrap_or_else(|| bodies::values(&function.sig.output));
        let changes =
            values.into_iter().filter(|value| replaceable && differs(value)).map(change).collect();
        self.site(
            form,
            inside.start..if form == Form::Entry { inside.start } else { inside.end },
            "",
            changes,
        );
        self.statements(block);
    }

    /// From a block's first statement, which is after any inner attribute, to its closing brace.
    fn inside(&self, block: &Block) -> Range<usize> {
        let end = self.function.span.start + block.brace_token.span.close().byte_range().start;
        block.stmts.first().map_or(end, |first| self.range(first).start)..end
    }

    fn statements(&mut self, block: &Block) {
        let alone = block.stmts.len() == 1 && self.range(block) == self.function.body;
        let mut may_have_left = false;
        for statement in &block.stmts {
            if matches!(statement, Stmt::Item(_)) {
                continue;
            }
            if !self.cfg.keeps(&outer_attributes(statement)) {
                self.survey.exempt.push(self.lines(statement));
                continue;
            }
            if may_have_left {
                let start = self.range(statement).start;
                self.probe(Form::Probe, start..start);
            }
            if !alone && self.is_deletable(statement) {
                let action = format!("delete `{}`", shortened(&self.text(statement)));
                self.mutate(
                    Form::Statement,
                    statement,
                    vec![Change { code: String::new(), action, shown: String::new() }],
                );
            }
            self.visit_stmt(statement);
            may_have_left = words_of(statement)
                .iter()
                .any(|word| ["return", "?", "break", "continue", "!"].contains(&word.as_str()));
        }
    }

    /// A block, or the expression of an arm or a closure: code that runs only sometimes.
    fn branch(&mut self, body: &Expr) {
        match body {
            Expr::Block(block) => self.visit_block(&block.block),
            _ if callee(body).is_some_and(|name| NEVER_RUN.contains(&name.as_str())) => {
                self.survey.exempt.push(self.lines(body))
            }
            _ => {
                let outer = self.probe;
                self.probe(Form::ProbeAround, self.range(body));
                self.visit_expr(body);
                self.probe = outer;
            }
        }
    }

    fn conditional(&mut self, conditional: &syn::ExprIf) {
        let otherwise = conditional.else_branch.as_ref().map(|(_, branch)| &**branch);
        let known = self.known_at_compile_time(&conditional.cond);
        let else_never_runs =
            matches!(otherwise, Some(Expr::Block(branch)) if never_runs(&branch.block));
        let decided = known.is_some() || never_runs(&conditional.then_branch) || else_never_runs;
        self.within(!decided, |this| this.condition(&conditional.cond, &[true, false]));
        match known {
            Some(false) => self.exempt_inside(&conditional.then_branch),
            _ => self.visit_block(&conditional.then_branch),
        }
        match (otherwise, known) {
            (Some(branch), Some(true)) => self.survey.exempt.push(self.lines(branch)),
            (Some(branch), _) => self.visit_expr(branch),
            (None, Some(true)) => {
                let closing = *self.lines(&conditional.then_branch).end();
                self.survey.exempt.push(closing..=closing);
            }
            (None, _) => drop(self.site(Form::ProbeElse, self.range(conditional), "", Vec::new())),
        }
    }

    fn exempt_inside(&mut self, block: &Block) {
        let inside = self.inside(block);
        self.survey.exempt.push(self.file.line_of(inside.start)..=self.file.line_of(inside.end));
    }

    fn known_at_compile_time(&self, condition: &Expr) -> Option<bool> {
        match without_parentheses(condition) {
            Expr::Macro(call) if last_segment(&call.mac.path) == "cfg" => {
                Some(self.cfg.holds(&call.mac.tokens))
            }
            Expr::Lit(syn::ExprLit { lit: Lit::Bool(flag), .. }) => Some(flag.value),
            Expr::Unary(not) => self.known_at_compile_time(&not.expr).map(|value| !value),
            Expr::Binary(binary) if matches!(binary.op, BinOp::And(_) | BinOp::Or(_)) => {
                let decisive = matches!(binary.op, BinOp::Or(_));
                let sides =
                    [&binary.left, &binary.right].map(|side| self.known_at_compile_time(side));
                if sides.contains(&Some(decisive)) {
                    Some(decisive)
                } else {
                    sides[0].and(sides[1])
                }
            }
            _ => None,
        }
    }

    fn within(&mut self, mutating: bool, visit: impl FnOnce(&mut Self)) {
        let before = self.mutating;
        self.mutating &= mutating;
        visit(self);
        self.mutating = before;
    }

    fn arms(&mut self, arms: &[syn::Arm]) {
        let has_wildcard = arms.iter().any(|arm| matches!(arm.pat, Pat::Wild(_)));
        for arm in arms {
            if !self.cfg.keeps(&arm.attrs)
                || callee(&arm.body).is_some_and(|name| NEVER_RUN.contains(&name.as_str()))
            {
                self.survey.exempt.push(self.lines(arm));
                continue;
            }
            if callee(&arm.body).as_deref() == Some("panic") {
                self.survey.panicking.push(self.lines(arm));
            }
            match &arm.pat {
                Pat::Guard(guarded) => self.condition(&guarded.guard, &[true, false]),
                Pat::Wild(_) => {}
                pattern if has_wildcard && self.mutating => {
                    let (end, action) = (
                        self.range(pattern).end,
                        format!("delete the arm `{}`", shortened(&self.text(pattern))),
                    );
                    self.site(
                        Form::Arm,
                        end..end,
                        &self.text(arm),
                        vec![Change { code: String::new(), action, shown: String::new() }],
                    );
                }
                _ => {}
            }
            self.branch(&arm.body);
        }
    }

    /// Notes what the code here does besides computing.
    fn note_effects(&mut self, words: &[String]) {
        if syntax::reads_surroundings(words) {
            self.survey.ambient.push(self.probe);
        }
        self.survey
            .forbidden
            .extend(syntax::disturbs_process(words).map(|what| (self.probe, what)));
    }
}

impl Visit<'_> for Surveyor<'_> {
    fn visit_block(&mut self, block: &Block) {
        if never_runs(block) {
            return self.exempt_inside(block);
        }
        let (outer, inside) = (self.probe, self.inside(block));
        if block.stmts.last().and_then(statement_callee).as_deref() == Some("panic") {
            self.survey
                .panicking
                .push(self.file.line_of(inside.start)..=self.file.line_of(inside.end));
        }
        self.probe(Form::Probe, inside.start..inside.start);
        self.statements(block);
        self.probe = outer;
    }

    fn visit_local(&mut self, local: &syn::Local) {
        let Some(init) = &local.init else { return self.unassigned.extend(words_of(&local.pat)) };
        self.visit_expr(&init.expr);
        init.diverge.iter().for_each(|(_, otherwise)| self.visit_expr(otherwise));
    }

    fn visit_expr(&mut self, expr: &Expr) {
        let callee = callee(expr).unwrap_or_default();
        match expr {
            Expr::If(conditional) => return self.conditional(conditional),
            Expr::While(repeated) => {
                self.condition(&repeated.cond, &[false]);
                return self.visit_block(&repeated.body);
            }
            Expr::Match(choice) => {
                self.visit_expr(&choice.expr);
                return self.arms(&choice.arms);
            }
            Expr::Closure(closure) => return self.branch(&closure.body),
            Expr::Unsafe(block) => {
                return self.within(false, |this| this.visit_block(&block.block));
            }
            Expr::Const(_) => return,
            Expr::Repeat(repeat) => {
                return self.within(false, |this| this.visit_expr(&repeat.expr));
            }
            // A switch would cost a constant its static lifetime, or a literal the type that a cast gives it.
            Expr::Reference(syn::ExprReference { expr: inner, .. })
            | Expr::Cast(syn::ExprCast { expr: inner, .. })
                if is_constant(inner) =>
            {
                return;
            }
            Expr::Array(array) if array.elems.len() > 8 && is_constant(expr) => return,
            Expr::Unary(unary) if !matches!(unary.op, UnOp::Deref(_)) => {
                let action = format!(
                    "delete `{}` in `{}`",
                    self.text(&unary.op),
                    shortened(&self.text(unary))
                );
                let change = Change {
                    code: format!("({})", unary.expr.to_token_stream()),
                    action,
                    shown: self.text(&unary.expr),
                };
                self.mutate(Form::Value, unary, vec![change]);
                if matches!(*unary.expr, Expr::Lit(_)) {
                    return;
                }
            }
            Expr::Binary(binary) => self.binary(binary),
            Expr::Lit(literal) => self.literal(&literal.lit),
            Expr::Struct(literal) if literal.rest.is_some() => self.struct_with_base(literal),
            Expr::Path(path) => self.note_effects(&words_of(path)),
            Expr::Call(call) if matches!(*call.func, Expr::Path(_)) => {
                self.note_effects(&[words_of(&call.func), vec!["(".into()]].concat())
            }
            Expr::MethodCall(call) => {
                self.note_effects(&[".".into(), callee.clone(), "(".into()]);
                self.visit_expr(&call.receiver);
            }
            _ => {}
        }
        let (texts_matter, around) = (self.texts_matter, self.around.clone());
        if matches!(expr, Expr::Binary(_) | Expr::Call(_) | Expr::MethodCall(_) | Expr::Index(_)) {
            self.around = Some(self.range(expr));
        }
        self.texts_matter &= !callee.to_lowercase().contains("err") && !callee.starts_with("ok_or");
        self.within(!HINTS.contains(&callee.as_str()), |this| match expr {
            Expr::MethodCall(call) => {
                call.args.iter().for_each(|argument| this.visit_expr(argument))
            }
            _ => visit::visit_expr(this, expr),
        });
        (self.texts_matter, self.around) = (texts_matter, around);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.note_effects(&words_of(call));
        let (name, lines) = (last_segment(&call.path), self.lines(call));
        if NEVER_RUN.contains(&name.as_str()) {
            self.survey.exempt.push(lines);
        } else if name == "panic" {
            self.survey.panicking.push(lines);
        } else if name.contains("assert") {
            // Its message is put together only when it fails.
            self.survey.exempt.push(lines.start() + 1..=*lines.end());
        }
    }

    fn visit_item(&mut self, _: &syn::Item) {}
    fn visit_pat(&mut self, _: &Pat) {}
    fn visit_type(&mut self, _: &syn::Type) {}
    fn visit_generic_argument(&mut self, _: &syn::GenericArgument) {}
    fn visit_attribute(&mut self, _: &syn::Attribute) {}
}
