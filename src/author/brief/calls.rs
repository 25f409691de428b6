//! The brief for a weak model, which chooses inputs well and follows little else. It gets the
//! function, one call to imitate and a few hundred tokens in all.

use minijinja::{Value, context};
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{Expr, Item, Stmt, Token};

use super::feedback::Gaps;
use super::index::CallIndex;
use super::reach::{constructors, entry_point, input_types, is_callable};
use super::text::{Allowance, one_line, words};
use super::{BriefRequest, excerpt};
use crate::catalog::{Catalog, FunctionIx, Shape, Ty, TypeIx};

const DOCS_BYTES: usize = 300;
const SOURCE_BYTES: usize = 1_200;
const DEFINITIONS_BYTES: usize = 400;
const CALL_BYTES: usize = 240;
const MISSED_LINES: usize = 3;
const CALLERS_CONSIDERED: usize = 40;

pub fn variables(
    catalog: &Catalog,
    calls: &CallIndex,
    request: &BriefRequest,
    mut room: Allowance,
) -> Value {
    let own = entry_point(catalog, request.function);
    let has_failed = !request.feedback.evidence.reached && !request.feedback.problems.is_empty();
    let is_hard = has_failed || !catalog[own].public && request.example.is_none();
    let entry = is_hard.then(|| plain_caller(catalog, calls, own)).flatten().unwrap_or(own);
    let name = catalog[entry].name.as_str();
    let source = excerpt::under_test(catalog, entry, DOCS_BYTES, room.share(SOURCE_BYTES), false);
    room.spend(source.len());
    let tests = [request.example, request.feedback.kept.as_deref()];
    let working = tests.into_iter().flatten().find_map(|test| first_case(test, name));
    let call = working.or_else(|| outline_of_call(catalog, entry)).unwrap_or_default();
    let mut missed = Gaps::new(catalog, request.function, &request.feedback.evidence).lines();
    missed.truncate(if entry == own { MISSED_LINES } else { 0 });
    let missed_lines = room.whole(missed, "\n");
    let mut room = Allowance::new(room.share(DEFINITIONS_BYTES));
    let definitions = room.whole(ways_to_build(catalog, entry), "\n");
    context! { id => catalog[request.function].id.as_str(), name, source, definitions, missed_lines, call }
}

/// The nearest function, itself or a caller, that takes only numbers and text. A weak model can call
/// little else, and the search then finds the input that gets through to the function under test.
fn plain_caller(catalog: &Catalog, calls: &CallIndex, function: FunctionIx) -> Option<FunctionIx> {
    let module = catalog[function].module;
    let is_plain = |index: &FunctionIx| {
        let signature = &catalog[*index].signature;
        let literal = |ty: &Ty| {
            ty.peeled().last_segment().is_some_and(|name| name.starts_with(char::is_lowercase))
        };
        is_callable(catalog, module, *index)
            && !signature.is_unsafe
            && !signature.params.is_empty()
            && signature.inputs().all(literal)
    };
    let mut nearest = vec![function];
    for next in 0..CALLERS_CONSIDERED {
        let callers = calls.callers(catalog, &catalog[*nearest.get(next)?].name);
        if is_plain(&nearest[next]) {
            return Some(nearest[next]);
        }
        nearest
            .extend(callers.iter().filter(|caller| !nearest.contains(caller)).collect::<Vec<_>>());
    }
    None
}

/// An enum's variants, and else a constructor or the fields.
fn ways_to_build(catalog: &Catalog, function: FunctionIx) -> Vec<String> {
    let ways = input_types(catalog, function).into_iter().map(|ty| {
        let definition = &catalog[ty];
        match (&definition.shape, constructor(catalog, function, ty)) {
            (Shape::Struct(_), Some(maker)) => excerpt::signatures(catalog, &[maker]),
            _ => {
                let text = excerpt::item(catalog, definition.file, &definition.span);
                let code = text.lines().filter(|line| !line.trim_start().starts_with(['/', '#']));
                one_line(&code.collect::<Vec<_>>().join(" "))
            }
        }
    });
    ways.collect()
}

/// One with arguments, where there is one: they are what the model can vary.
fn constructor(catalog: &Catalog, function: FunctionIx, ty: TypeIx) -> Option<FunctionIx> {
    let makers = constructors(catalog, catalog[function].module, ty).into_iter();
    makers.filter(|maker| catalog[*maker].signature.receiver.is_none()).min_by_key(|maker| {
        let record = &catalog[*maker];
        let needs_values = !input_types(catalog, *maker).is_empty();
        (needs_values, record.trait_name.is_some(), record.signature.params.is_empty())
    })
}

/// A test's statements up to its first use of the function, on one line and with no assertion.
fn first_case(test: &str, name: &str) -> Option<String> {
    let file = syn::parse_file(test).ok()?;
    let Item::Fn(function) = file.items.first()? else { return None };
    let text = |node: &dyn Spanned| test.get(node.span().byte_range()).map(one_line);
    let calls_it = words(test.split_once('{')?.1).any(|word| word == name);
    let mut case = Vec::new();
    for statement in &function.block.stmts {
        let checked = match statement {
            Stmt::Item(_) => continue,
            Stmt::Macro(assertion) => {
                let parser = Punctuated::<Expr, Token![,]>::parse_terminated;
                Some(text(assertion.mac.parse_body_with(parser).ok()?.first()?)? + ";")
            }
            _ => None,
        };
        let line = checked.clone().or_else(|| text(statement))?;
        // An operator or `fmt` is used without its name.
        let is_last =
            if calls_it { words(&line).any(|word| word == name) } else { checked.is_some() };
        if is_last || checked.is_none() {
            case.push(line);
        }
        if is_last {
            break;
        }
    }
    Some(case.join(" "))
        .filter(|case| (1..=CALL_BYTES).contains(&case.len()) && !case.contains('`'))
}

/// A method's call with its parameters' names for arguments. A free function needs none.
fn outline_of_call(catalog: &Catalog, index: FunctionIx) -> Option<String> {
    let function = &catalog[index];
    let ty = catalog.self_ty(index).and_then(Ty::local)?;
    if function.signature.receiver.is_none() {
        return Some(plain_call(catalog, index) + ";");
    }
    let maker = constructor(catalog, index, ty)?;
    let fallible =
        matches!(catalog[maker].signature.output.last_segment(), Some("Result" | "Option"));
    let value = plain_call(catalog, maker) + if fallible { ".unwrap()" } else { "" };
    Some(match function.trait_name.as_deref() {
        Some("Display") => format!("{value}.to_string();"),
        Some("Debug") => format!("format!(\"{{:?}}\", {value});"),
        _ => format!("{value}.{}({});", function.name, parameters(catalog, index)),
    })
}

fn plain_call(catalog: &Catalog, index: FunctionIx) -> String {
    let owner =
        catalog[index].type_name.as_ref().map(|name| format!("{name}::")).unwrap_or_default();
    format!("{owner}{}({})", catalog[index].name, parameters(catalog, index))
}

fn parameters(catalog: &Catalog, index: FunctionIx) -> String {
    let names = catalog[index].signature.params.iter().map(|param| param.name.as_str());
    names.map(|name| if name.is_empty() { "value" } else { name }).collect::<Vec<_>>().join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_call_to_imitate_keeps_its_setup_and_loses_its_assertion() {
        let test = "#[test]\nfn pop() {\n    use a::B;\n    let mut b = B::new(\"é\");\n    assert_eq!(b.len(), 1);\n    assert_eq!(b.pop(), _);\n    b.pop();\n}";
        assert_eq!(first_case(test, "pop").unwrap(), "let mut b = B::new(\"é\"); b.pop();");
        assert_eq!(first_case(test, "fmt").unwrap(), "let mut b = B::new(\"é\"); b.len();");
    }
}
