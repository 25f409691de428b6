//! What a function's body calls and mentions. Without type inference, some calls are guesses.

use std::collections::{BTreeSet, HashMap};

use syn::visit::{self, Visit};
use syn::{Expr, Member};

use crate::catalog::*;
use crate::syntax;

/// A method name that more functions share than this says nothing of which one is called.
const MAX_GUESSES: usize = 12;

/// Path segments that make a result depend on more than the arguments.
const UNSTABLE_NAMES: [&str; 9] =
    ["now", "env", "fs", "File", "thread_rng", "random", "OsRng", "getrandom", "id"];

/// Parts of the paths that change something outside the process.
const OUTWARD_PATHS: [&str; 13] = [
    "fs::write",
    "fs::remove",
    "fs::rename",
    "fs::create",
    "fs::copy",
    "fs::set_",
    "fs::hard_link",
    "File::create",
    "File::options",
    "OpenOptions::",
    "process::Command",
    "::connect",
    "::bind",
];

/// How far the effects of a function, and of those that it surely calls, can go.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    #[default]
    None,
    /// It reads the clock, chance or its surroundings.
    Unstable,
    /// It writes files, starts processes or opens sockets, which no made-up input may steer.
    Outward,
}

impl Effect {
    /// Of the paths in some code.
    pub fn of(code: &str) -> Effect {
        if OUTWARD_PATHS.iter().any(|path| code.contains(path)) {
            Effect::Outward
        } else if code.split("::").any(|name| UNSTABLE_NAMES.contains(&name)) {
            Effect::Unstable
        } else {
            Effect::None
        }
    }
}

#[derive(Debug, Default)]
pub struct Body {
    pub calls: Vec<Edge>,
    pub constants: Vec<ConstantIx>,
    /// The crate's types that it names.
    pub types: Vec<TypeIx>,
    /// The fields and methods that it names.
    pub members: BTreeSet<String>,
    /// The fields of fields of `self` that it assigns, as in `config.width`.
    pub assigned: BTreeSet<String>,
    pub effect: Effect,
}

/// A call, by the function at its other end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Edge {
    pub function: FunctionIx,
    pub is_guess: bool,
}

pub fn read_all(catalog: &Catalog) -> Vec<Body> {
    let mut by_name: HashMap<&str, Vec<FunctionIx>> = HashMap::new();
    for function in catalog.function_indexes().filter(|it| catalog[*it].compiled) {
        by_name.entry(&catalog[function].name).or_default().push(function);
    }
    let macros = macro_definitions(catalog);
    let read = |function: FunctionIx| {
        let record = &catalog[function];
        let params = record.signature.params.iter();
        let mut variables: HashMap<_, _> =
            params.map(|it| (it.name.clone(), it.ty.clone())).collect();
        variables.extend(catalog.self_ty(function).map(|ty| ("self".to_owned(), ty.clone())));
        let mut reader = Reader {
            catalog,
            by_name: &by_name,
            macros: &macros,
            function,
            variables,
            body: Body::default(),
        };
        if record.compiled
            && let Ok(block) = syn::parse_str(&catalog[record.file].text[record.body.clone()])
        {
            reader.visit_block(&block);
        }
        reader.body
    };
    catalog.function_indexes().map(read).collect()
}

/// By name, the words of each `macro_rules!`.
fn macro_definitions(catalog: &Catalog) -> HashMap<String, Vec<String>> {
    let mut definitions = HashMap::new();
    for file in catalog.files.iter().filter(|file| file.text.contains("macro_rules")) {
        let words = syntax::words_in(&file.text);
        for start in (0..words.len()).filter(|at| words[*at] == "macro_rules") {
            let [_, _, name, rules @ ..] = &words[start..] else { continue };
            let mut depth = 0;
            let inside = rules.iter().take_while(|word| {
                depth += i32::from(["{", "(", "["].contains(&word.as_str()));
                depth -= i32::from(["}", ")", "]"].contains(&word.as_str()));
                depth > 0
            });
            definitions.insert(name.clone(), inside.cloned().collect());
        }
    }
    definitions
}

struct Reader<'a> {
    catalog: &'a Catalog,
    macros: &'a HashMap<String, Vec<String>>,
    by_name: &'a HashMap<&'a str, Vec<FunctionIx>>,
    function: FunctionIx,
    /// Those whose type is known.
    variables: HashMap<String, Ty>,
    body: Body,
}

impl<'a> Reader<'a> {
    fn named(&self, name: &str) -> impl Iterator<Item = FunctionIx> + use<'a> {
        self.by_name.get(name).into_iter().flatten().copied()
    }

    fn method_of(&self, ty: TypeIx, name: &str) -> Vec<FunctionIx> {
        let functions = self.catalog[ty].impls.iter().flat_map(|it| &self.catalog[*it].functions);
        functions
            .copied()
            .filter(|it| self.catalog[*it].compiled && self.catalog[*it].name == name)
            .collect()
    }

    fn resolve(&self, path: &syn::Path) -> Def {
        let segments = syntax::segments(path);
        let own = self.catalog.self_ty(self.function).and_then(Ty::local);
        match (segments.as_slice(), own) {
            ([first], Some(ty)) if first == "Self" => Def::Type(ty),
            ([first, name], Some(ty)) if first == "Self" => Def::Member(ty, name.clone()),
            _ => self.catalog.resolve(self.catalog[self.function].module, &segments.join("::")),
        }
    }

    fn call(&mut self, functions: Vec<FunctionIx>, is_guess: bool) {
        let is_guess = is_guess || functions.len() > 1;
        for edge in functions.into_iter().map(|function| Edge { function, is_guess }) {
            if !self.body.calls.contains(&edge) {
                self.body.calls.push(edge);
            }
        }
    }

    /// Any method of that name that could be meant.
    fn guess(&mut self, name: &str) {
        let module = self.catalog[self.function].module;
        let could_be_meant = |function: &FunctionIx| {
            let record = &self.catalog[*function];
            record.owner != Owner::Free && self.catalog.visible(module, &record.visibility)
        };
        let functions: Vec<_> =
            self.named(name).filter(could_be_meant).take(MAX_GUESSES + 1).collect();
        // The standard library has few methods with names as particular as `read_from_delegate`.
        let is_particular =
            name.split_once('_').is_some_and(|(first, _)| first.len() > 4 || name.len() > 14);
        if functions.len() <= MAX_GUESSES {
            self.call(functions, !is_particular);
        }
    }

    /// Finds the calls in tokens that are no expression.
    fn scan(&mut self, words: &[String]) {
        self.body.effect = self.body.effect.max(Effect::of(&words.concat()));
        for three in words.windows(3).filter(|three| three[2] == "(" && three[0] != "fn") {
            match self.catalog.resolve(self.catalog[self.function].module, &three[1]) {
                Def::Function(function) if three[0] != "." => self.call(vec![function], false),
                _ => self.guess(&three[1]),
            }
        }
    }

    fn type_of(&self, expr: &Expr) -> Option<Ty> {
        let output = |functions: Vec<FunctionIx>| {
            Some(self.catalog[*functions.first()?].signature.output.clone())
        };
        let unwrapped = |inner: &Expr| self.type_of(inner)?.as_external()?.1.first().cloned();
        match expr {
            Expr::Path(path) => self.variables.get(&path.path.get_ident()?.to_string()).cloned(),
            Expr::Reference(inner) => self.type_of(&inner.expr),
            Expr::Paren(inner) => self.type_of(&inner.expr),
            Expr::Try(inner) => unwrapped(&inner.expr),
            Expr::Struct(literal) => match self.resolve(&literal.path) {
                Def::Type(ty) => Some(Ty::Local(ty, Vec::new())),
                _ => None,
            },
            Expr::Field(field) => {
                let Shape::Struct(fields) =
                    &self.catalog[self.type_of(&field.base)?.local()?].shape
                else {
                    return None;
                };
                let name = member_name(&field.member);
                fields.list.iter().find(|it| it.name == name).map(|it| it.ty.clone())
            }
            Expr::MethodCall(call) if call.method == "unwrap" => unwrapped(&call.receiver),
            Expr::MethodCall(call) => output(
                self.method_of(self.type_of(&call.receiver)?.local()?, &call.method.to_string()),
            ),
            Expr::Call(call) => match &*call.func {
                Expr::Path(callee) => match self.resolve(&callee.path) {
                    Def::Function(function) => output(vec![function]),
                    Def::Member(ty, name) => output(self.method_of(ty, &name)),
                    Def::Type(ty) => Some(Ty::Local(ty, Vec::new())),
                    _ => None,
                },
                _ => None,
            },
            _ => None,
        }
    }
}

impl Visit<'_> for Reader<'_> {
    /// A nested function has a body of its own.
    fn visit_item(&mut self, _: &syn::Item) {}

    fn visit_local(&mut self, local: &syn::Local) {
        visit::visit_local(self, local);
        let syn::Pat::Ident(name) = &local.pat else { return };
        match local.init.as_ref().and_then(|init| self.type_of(&init.expr)) {
            Some(ty) => self.variables.insert(name.ident.to_string(), ty),
            None => self.variables.remove(&name.ident.to_string()),
        };
    }

    fn visit_expr_assign(&mut self, assign: &syn::ExprAssign) {
        visit::visit_expr_assign(self, assign);
        let place = syntax::words_of(&assign.left).concat();
        let is_nested = |path: &&str| path.contains('.') && !path.contains(['(', '[']);
        self.body.assigned.extend(place.strip_prefix("self.").filter(is_nested).map(Into::into));
    }

    fn visit_member(&mut self, member: &Member) {
        self.body.members.insert(member_name(member));
    }

    fn visit_expr_method_call(&mut self, call: &syn::ExprMethodCall) {
        visit::visit_expr_method_call(self, call);
        let name = call.method.to_string();
        if name == "elapsed" {
            self.body.effect = self.body.effect.max(Effect::Unstable);
        }
        let known = self
            .type_of(&call.receiver)
            .and_then(|ty| ty.local())
            .map(|ty| self.method_of(ty, &name));
        match known.filter(|functions| !functions.is_empty()) {
            Some(functions) => self.call(functions, false),
            None => self.guess(&name),
        }
        self.body.members.insert(name);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        let name = syntax::last_segment(path);
        if path.segments.len() == 1 && (name == "self" || self.variables.contains_key(&name)) {
            return;
        }
        match self.resolve(path) {
            Def::Function(function) => self.call(vec![function], false),
            Def::Constant(constant) => self.body.constants.push(constant),
            Def::Type(ty) => self.body.types.push(ty),
            Def::Member(ty, name) => {
                self.body.types.push(ty);
                self.call(self.method_of(ty, &name), false);
            }
            Def::External(written) if written.contains("::") => {
                self.body.effect = self.body.effect.max(Effect::of(&written));
                if !written.starts_with("std::") {
                    self.guess(&name);
                }
            }
            _ => {}
        }
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        let arguments = syntax::macro_arguments(call);
        arguments.iter().for_each(|argument| self.visit_expr(argument));
        if arguments.is_empty() {
            self.scan(&syntax::words_of(call));
        }
        if let Some(rules) = self.macros.get(&syntax::last_segment(&call.path)) {
            self.scan(rules);
        }
    }
}

fn member_name(member: &Member) -> String {
    match member {
        Member::Named(name) => name.to_string(),
        Member::Unnamed(position) => position.index.to_string(),
    }
}
