//! Why no unit test can reach a function.

use syn::visit::{self, Visit};

use super::names::Namespace;
use super::walk::FoundFunction;
use super::{syntax, *};

const READS_ARGUMENTS: &str = "reads the command line";

/// The ends of paths that a test must not call.
const PROCESS_CALLS: [(&str, &str); 4] = [
    ("env::args", READS_ARGUMENTS),
    ("env::args_os", READS_ARGUMENTS),
    ("io::stdin", "reads standard input"),
    ("process::exit", "exits the process"),
];

pub fn reason(
    catalog: &Catalog,
    function: &FoundFunction,
    signature: &Signature,
) -> Option<String> {
    let module = &catalog[function.place.module];
    let target = &catalog[module.target];
    if let Some(predicate) = &function.place.disabled_by {
        return Some(format!("not compiled: needs cfg({predicate})"));
    }
    if target.untested.is_some() {
        return target.untested.clone();
    }
    let attributes = target.cfg.active(&function.attrs);
    let is_macro = |meta: &syn::Meta| syntax::last_segment(meta.path()).starts_with("proc_macro");
    let is_compilers = |ty: &Ty| matches!(ty, Ty::External(path, _) if path.starts_with("proc_macro::") && !["Delimiter", "Spacing"].contains(&last_segment(path)));
    let is_main = function.signature.ident == "main"
        && function.owner == Owner::Free
        && target.kind == TargetKind::Binary
        && module.parent.is_none();
    let reason = if catalog[function.place.file].is_outside() || catalog[module.file].is_outside() {
        "its file is outside the workspace"
    } else if attributes.iter().any(is_macro) {
        "a proc-macro entry point"
    } else if signature.inputs().flat_map(Ty::parts).any(is_compilers) {
        "takes a type of `proc_macro`, which exists only while a macro expands"
    } else if attributes.iter().any(expects_no_use) {
        "marked as unused with `#[expect]`, which would warn if a test called it"
    } else if is_main {
        "the program's `main`"
    } else {
        function
            .suspects
            .iter()
            .find_map(|path| process_call(catalog, function.place.module, path))?
    };
    Some(reason.to_owned())
}

fn expects_no_use(attribute: &syn::Meta) -> bool {
    attribute.path().is_ident("expect")
        && syntax::words_of(attribute).iter().any(|lint| lint == "dead_code" || lint == "unused")
}

fn process_call(catalog: &Catalog, module: ModuleIx, path: &[String]) -> Option<&'static str> {
    match catalog.resolve_in(module, path, Namespace::Values) {
        Def::External(path) => {
            let is_call = |end: &str| {
                path.strip_suffix(end).is_some_and(|it| it.is_empty() || it.ends_with("::"))
            };
            PROCESS_CALLS.iter().find(|(end, _)| is_call(end)).map(|(_, reason)| *reason)
        }
        Def::Member(ty, _) => {
            let is_parser =
                catalog[ty].derives.iter().any(|it| it == "Parser" || it == "StructOpt");
            is_parser.then_some(READS_ARGUMENTS)
        }
        _ => None,
    }
}

/// The paths in a body that may, once resolved, turn out to use the process's arguments, input or exit.
pub fn suspect_calls(body: &syn::Block, cfg: &Cfg) -> Vec<Vec<String>> {
    let mut suspects = Suspects { cfg, paths: Vec::new() };
    suspects.visit_block(body);
    suspects.paths
}

struct Suspects<'a> {
    cfg: &'a Cfg,
    paths: Vec<Vec<String>>,
}

fn is_suspect(name: &str) -> bool {
    PROCESS_CALLS.iter().any(|(path, _)| last_segment(path) == name)
}

impl Visit<'_> for Suspects<'_> {
    fn visit_item(&mut self, item: &syn::Item) {
        if let syn::Item::Use(item) = item {
            let paths = syntax::imports(item).into_iter().map(|(path, _)| path);
            self.paths.extend(paths.filter(|path| path.last().is_some_and(|it| is_suspect(it))));
        }
    }

    fn visit_expr_call(&mut self, call: &syn::ExprCall) {
        if !self.cfg.keeps(&call.attrs) {
            return;
        }
        if let syn::Expr::Path(callee) = &*call.func {
            let name = syntax::last_segment(&callee.path);
            let parses_arguments = call.args.is_empty() && (name == "parse" || name == "from_args");
            if parses_arguments || is_suspect(&name) {
                self.paths.push(syntax::segments(&callee.path));
            }
        }
        visit::visit_expr_call(self, call);
    }

    fn visit_expr_block(&mut self, block: &syn::ExprBlock) {
        if self.cfg.keeps(&block.attrs) {
            self.visit_block(&block.block);
        }
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        syntax::macro_arguments(call).iter().for_each(|argument| self.visit_expr(argument));
    }
}
