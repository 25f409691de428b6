//! Finds the literals and choices of a statement that the search may vary, and fills them in.

use std::collections::BTreeMap;
use std::ops::Range;

use syn::visit::Visit;
use syn::{Expr, Lit, Stmt, UnOp};

use super::literal::{self, byte_string};
use super::statement::Kind;
use super::{Statement, extract};
use crate::lab::SUPPORT_CRATE;
use crate::lab::protocol::{self, Value};
use crate::patch::{Edit, splice};
use crate::syntax::{last_segment, macro_arguments, range};

#[derive(Debug)]
pub struct Hole {
    pub range: Range<usize>,
    pub form: Form,
}

#[derive(Debug)]
pub enum Form {
    /// A number, a character or a string, with its type suffix.
    Scalar(String),
    Byte,
    ByteString,
    /// `&[1, 2]`, with the suffix of its first element.
    Slice(String),
    /// `vec![1, 2]`.
    Vec(String),
    /// `any!(a, b)`, or `fixed!(a)`: each arm, and whether it needs parentheses to stand alone.
    Choice(Vec<(Range<usize>, bool)>),
}

/// The holes of a statement, each before those inside it.
pub fn holes(statement: &Statement) -> Vec<Hole> {
    let open = match &statement.kind {
        _ if statement.rigid => 0..0,
        Kind::Assertion => 0..0,
        Kind::Check { actual, .. } => actual.clone(),
        _ => 0..statement.text.len(),
    };
    let mut finder = Finder { open, holes: Vec::new() };
    extract::parse(&statement.text).iter().flatten().for_each(|parsed| finder.visit_stmt(parsed));
    finder.holes
}

struct Finder {
    /// Where literals may be varied.
    open: Range<usize>,
    holes: Vec<Hole>,
}

impl Finder {
    fn literal(&mut self, range: Range<usize>, form: Form) {
        if self.open.start <= range.start && range.end <= self.open.end {
            self.holes.push(Hole { range, form });
        }
    }

    fn closed(&mut self, expr: &Expr) {
        let open = std::mem::take(&mut self.open);
        self.visit_expr(expr);
        self.open = open;
    }
}

impl Visit<'_> for Finder {
    fn visit_expr(&mut self, expr: &Expr) {
        match expr {
            _ if scalar_suffix(expr).is_some() => {
                self.literal(range(expr), Form::Scalar(scalar_suffix(expr).unwrap_or_default()));
            }
            Expr::Lit(syn::ExprLit { lit: Lit::Byte(_), .. }) => {
                self.literal(range(expr), Form::Byte)
            }
            Expr::Lit(syn::ExprLit { lit: Lit::ByteStr(_), .. }) => {
                self.literal(range(expr), Form::ByteString)
            }
            Expr::Reference(syn::ExprReference { mutability: None, expr: target, .. }) => {
                match &**target {
                    Expr::Array(array) if integer_suffix(&array.elems).is_some() => {
                        self.literal(
                            range(expr),
                            Form::Slice(integer_suffix(&array.elems).unwrap_or_default()),
                        );
                    }
                    _ => self.visit_expr(target),
                }
            }
            Expr::Cast(cast) if scalar_suffix(&cast.expr).is_some() => {}
            Expr::Unary(deref)
                if matches!((&deref.op, &*deref.expr), (UnOp::Deref(_), Expr::Lit(_))) => {}
            Expr::Repeat(repeat) => self.closed(&repeat.expr),
            Expr::MethodCall(call) if call.method == "expect" || call.method == "expect_err" => {
                self.visit_expr(&call.receiver)
            }
            Expr::Const(_) => {}
            _ => syn::visit::visit_expr(self, expr),
        }
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        let arguments = macro_arguments(call);
        match last_segment(&call.path).as_str() {
            name @ ("any" | "fixed") if !arguments.is_empty() => {
                let arms = arguments.iter().map(|arm| (range(arm), !is_operand(arm))).collect();
                self.holes.push(Hole { range: range(call), form: Form::Choice(arms) });
                arguments.iter().for_each(|arm| {
                    if name == "any" { self.visit_expr(arm) } else { self.closed(arm) }
                });
            }
            "vec" if integer_suffix(&arguments).is_some() => {
                self.literal(
                    range(call),
                    Form::Vec(integer_suffix(&arguments).unwrap_or_default()),
                );
            }
            "vec" | "assert" | "assert_eq" => {
                arguments.iter().for_each(|argument| self.visit_expr(argument))
            }
            "format" | "write" | "writeln" => {
                let values = arguments.iter().filter(|argument| !matches!(argument, Expr::Lit(_)));
                values.for_each(|argument| self.visit_expr(argument));
            }
            _ => arguments.iter().for_each(|argument| self.closed(argument)),
        }
    }

    fn visit_stmt(&mut self, statement: &Stmt) {
        if !matches!(statement, Stmt::Item(_)) {
            syn::visit::visit_stmt(self, statement);
        }
    }

    fn visit_pat(&mut self, _: &syn::Pat) {}
    fn visit_type(&mut self, _: &syn::Type) {}
    fn visit_generic_argument(&mut self, _: &syn::GenericArgument) {}
    fn visit_attribute(&mut self, _: &syn::Attribute) {}
}

/// The type suffix, often empty, of a literal that is one value.
fn scalar_suffix(expr: &Expr) -> Option<String> {
    match expr {
        Expr::Lit(syn::ExprLit {
            lit: lit @ (Lit::Int(_) | Lit::Float(_) | Lit::Bool(_) | Lit::Char(_) | Lit::Str(_)),
            ..
        }) => Some(lit.suffix().into()),
        Expr::Unary(negation) if matches!(negation.op, UnOp::Neg(_)) => {
            scalar_suffix(&negation.expr)
        }
        _ => None,
    }
}

fn integer_suffix<'a>(elements: impl IntoIterator<Item = &'a Expr>) -> Option<String> {
    let integer = |element: &Expr| literal::integer(element).and(scalar_suffix(element));
    elements.into_iter().map(integer).collect::<Option<Vec<_>>>()?.into_iter().next()
}

/// Whether `.method()` can follow it without parentheses.
pub fn is_operand(expr: &Expr) -> bool {
    !matches!(
        expr,
        Expr::Binary(_)
            | Expr::Unary(_)
            | Expr::Cast(_)
            | Expr::Reference(_)
            | Expr::Range(_)
            | Expr::Closure(_)
    )
}

/// The edits that make hole `first`, and those after it, read their values at run time.
pub fn opening_edits(holes: &[Hole], first: usize) -> Vec<Edit> {
    let mut edits = Vec::new();
    for (hole, number) in holes.iter().zip(first..) {
        let function = match &hole.form {
            Form::Scalar(_) | Form::Byte => "hole",
            Form::ByteString | Form::Slice(_) => "slice",
            Form::Vec(_) => "list",
            Form::Choice(arms) => {
                let mut before =
                    format!("(match {SUPPORT_CRATE}::choose({number}, {}) {{", arms.len());
                let mut end = hole.range.start;
                for (index, (arm, _)) in arms.iter().enumerate() {
                    let pattern =
                        if index + 1 == arms.len() { "_".into() } else { index.to_string() };
                    edits.push(Edit::replace(end..arm.start, format!("{before} {pattern} => ")));
                    (before, end) = (",".into(), arm.end);
                }
                edits.push(Edit::replace(end..hole.range.end, " })"));
                continue;
            }
        };
        edits.push(Edit::insert(
            hole.range.start,
            format!("{SUPPORT_CRATE}::{function}({number}, "),
            (),
        ));
        edits.push(Edit::insert(hole.range.end, ")", ()));
    }
    edits
}

/// The statement's text with these values in its holes, which are numbered from `first`.
/// Where the function under test `is_generic`, an empty list may have to name its type.
pub fn filled(
    statement: &Statement,
    holes: &[Hole],
    first: usize,
    values: &BTreeMap<usize, &Value>,
    is_generic: bool,
) -> String {
    let text = &statement.text;
    let mut edits = Vec::new();
    let is_full_list = |(hole, number): (&Hole, usize)| {
        matches!(hole.form, Form::Slice(_) | Form::Vec(_))
            && values.get(&number).is_none_or(|value| !value.items.is_empty())
    };
    let is_inferred =
        !is_generic && statement.kind != Kind::Let || holes.iter().zip(first..).any(is_full_list);
    for (hole, number) in holes.iter().zip(first..) {
        let value = values.get(&number);
        let is_receiver = text[hole.range.end..].trim_start().starts_with('.')
            && !text[hole.range.end..].starts_with("..");
        if let Form::Choice(arms) = &hole.form {
            let Some((arm, compound)) = arms.get(value.map_or(0, |value| value.items[0] as usize))
            else {
                continue;
            };
            let before = text[..hole.range.start].trim_end();
            let delimited = before.ends_with(['(', ',', '=', '[', ':'])
                && text[hole.range.end..].trim_start().starts_with([')', ',', ';', ']', '}']);
            let (open, close) = if *compound && !delimited { ("(", ")") } else { ("", "") };
            edits.push(Edit::replace(hole.range.start..arm.start, open));
            edits.push(Edit::replace(arm.end..hole.range.end, close));
        } else if let Some(value) = value {
            let new = match &hole.form {
                Form::Slice(suffix) | Form::Vec(suffix) if value.items.is_empty() => {
                    let is_told = suffix.is_empty()
                        && !is_receiver
                        && (is_inferred || value.type_name != "i32");
                    empty_list(&hole.form, (!is_told).then_some(&value.type_name))
                }
                form => literal_text(value, form, &text[hole.range.clone()]),
            };
            let new = if is_receiver && new.starts_with('-') { format!("({new})") } else { new };
            edits.push(Edit::replace(hole.range.clone(), new));
        }
    }
    splice(text, edits).text.replace("String::from(\"\")", "String::new()")
}

fn empty_list(form: &Form, element: Option<&String>) -> String {
    match (form, element) {
        (Form::Vec(_), None) => "vec![]".into(),
        (Form::Vec(_), Some(element)) => format!("Vec::<{element}>::new()"),
        (_, None) => "&[]".into(),
        (_, Some(element)) => format!("&[] as &[{element}]"),
    }
}

fn literal_text(value: &Value, form: &Form, written: &str) -> String {
    let number = |number: i128, suffix: &str| {
        literal::number(number, &value.type_name, suffix, written.contains("0x"))
    };
    let elements = |suffix: &str| {
        let suffixes = std::iter::once(suffix).chain(std::iter::repeat(""));
        value
            .items
            .iter()
            .zip(suffixes)
            .map(|(item, suffix)| number(*item, suffix))
            .collect::<Vec<_>>()
            .join(", ")
    };
    match (form, value.kind) {
        (Form::Byte, _) => format!("b'{}'", (value.items[0] as u8).escape_ascii()),
        (Form::ByteString, _) => byte_string(value.items.iter().map(|byte| *byte as u8)),

        (Form::Slice(suffix), _) => format!("&[{}]", elements(suffix)),

        (Form::Vec(suffix), _) => format!("vec![{}]", elements(suffix)),
        (Form::Scalar(suffix), protocol::Kind::Int) => number(value.items[0], suffix),
        (Form::Scalar(suffix), protocol::Kind::Float) => {
            literal::float(value.float(), &value.type_name, suffix)
        }
        (_, protocol::Kind::Bool) => (value.items[0] == 1).to_string(),
        (_, protocol::Kind::Char) => {
            format!("{:?}", value.text().chars().next().unwrap_or_default())
        }
        _ => format!("{:?}", value.text()),
    }
}

/// A literal's text as a value for the search to try.
pub fn seed_value(literal: &str) -> Option<Value> {
    use protocol::Kind::*;
    let expr: Expr = syn::parse_str(literal).ok()?;
    if let Some(number) = literal::integer(&expr) {
        return Some(Value::new(Int, vec![number]));
    }
    let Expr::Lit(syn::ExprLit { lit, .. }) = expr else { return None };
    Some(match lit {
        Lit::Str(text) => Value::new(Text, text.value().chars().map(|c| c as i128).collect()),
        Lit::ByteStr(bytes) => {
            Value::new(List, bytes.value().into_iter().map(i128::from).collect())
        }
        Lit::Byte(byte) => Value::new(Char, vec![byte.value().into()]),
        Lit::Char(character) => Value::new(Char, vec![character.value() as i128]),
        Lit::Float(number) => {
            Value::new(Float, vec![number.base10_parse::<f64>().ok()?.to_bits().into()])
        }
        _ => return None,
    })
}
