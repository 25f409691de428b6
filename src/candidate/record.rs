//! Writes an observed value as a person would assert it.

use syn::Expr;

use super::Subject;
use super::harness::is_place;
use super::holes::is_operand;
use super::literal::{Position, Speller};
use crate::catalog::Ty;
use crate::lab::protocol::{Leaf, Observation, READABLE_LENGTH, Wrapper};
use crate::syntax::range;

/// Past this, the value's own text reads better than its literal.
const SHORT_LITERAL: usize = 70;
const LONG_LITERAL: usize = 260;

/// Assertions that `actual` is what was seen, the best first. The compiler has the last word.
pub fn forms(actual: &str, seen: &Observation, subject: Subject) -> Vec<String> {
    let recorder = Recorder { speller: Speller { subject }, leaf: &seen.value };
    let receiver = operand(actual);
    let method = |name: &str| match (receiver.strip_suffix(".err()"), name) {
        (Some(result), "is_some") => format!("assert!({result}.is_err());"),
        (Some(result), "is_none") => format!("assert!({result}.is_ok());"),
        _ => format!("assert!({receiver}.{name}());"),
    };
    let (variant, unwrap, test) = match seen.wrapper {
        Wrapper::Plain => return recorder.plain(actual, false),

        Wrapper::Items => return recorder.plain(&format!("{receiver}.collect::<Vec<_>>()"), false),
        Wrapper::FirstItems => {
            return recorder.plain(&format!("{receiver}.take(4).collect::<Vec<_>>()"), false);
        }
        Wrapper::None if seen.value.comparable => {
            return vec![format!("assert_eq!({actual}, None);"), method("is_none")];
        }
        Wrapper::None => return vec![method("is_none")],
        Wrapper::Some => ("Some", "unwrap()", "is_some"),
        Wrapper::Ok => {
            ("Ok", if seen.other.debuggable { "unwrap()" } else { "ok().unwrap()" }, "is_ok")
        }
        Wrapper::Err => {
            ("Err", if seen.other.debuggable { "unwrap_err()" } else { "err().unwrap()" }, "is_err")
        }
    };
    let mut forms = Vec::new();
    let inexact = recorder.float().is_some_and(|(number, _)| !is_short(number));
    if seen.value.comparable && seen.other.comparable && !inexact {
        let literal =
            recorder.literal(Position::Inside).filter(|literal| recorder.reads_well(literal));
        forms.extend(literal.map(|literal| format!("assert_eq!({actual}, {variant}({literal}));")));
    }
    let is_error = seen.wrapper == Wrapper::Err;
    // The text of structs within structs is all internals.
    let is_tangled = recorder.text().is_none()
        && seen.value.debug.as_ref().is_some_and(|text| text.matches('{').count() > 1);
    let pattern =
        recorder.pattern(is_error || is_tangled).filter(|_| !seen.value.comparable || is_error);
    forms.extend(
        pattern.map(|pattern| format!("assert!(matches!({actual}, {variant}({pattern})));")),
    );
    // Unwrapping a variable would move it.
    let borrowed = is_place(actual) && !recorder.is_copy();
    if seen.value.type_name != "()" {
        forms.extend(recorder.plain(
            &format!("{receiver}.{}{unwrap}", if borrowed { "as_ref()." } else { "" }),
            borrowed,
        ));
    }
    forms.push(method(test));
    forms
}

struct Recorder<'a> {
    speller: Speller<'a>,
    leaf: &'a Leaf,
}

impl Recorder<'_> {
    fn ty(&self) -> Option<Ty> {
        self.speller.parse_type(&self.leaf.type_name)
    }

    fn is_copy(&self) -> bool {
        !self.leaf.type_name.contains("::") || self.leaf.type_name.starts_with('&')
    }

    fn literal(&self, position: Position) -> Option<String> {
        self.speller.spell(self.leaf.debug.as_deref()?, &self.ty()?, position)
    }

    /// A pattern that leaves nothing out, unless `loose`.
    fn pattern(&self, loose: bool) -> Option<String> {
        let pattern = self.literal(Position::Pattern)?;
        let exact = !crate::syntax::words_in(&pattern).iter().any(|word| word == "_")
            && !pattern.contains(".. }");
        Some(pattern).filter(|pattern| {
            pattern != "_" && (exact || loose && pattern.contains("::")) && self.reads_well(pattern)
        })
    }

    fn reads_well(&self, literal: &str) -> bool {
        let is_struct = self.ty().is_some_and(|ty| self.speller.is_struct(&ty));
        let has_text = self.text().is_some() && is_struct;
        literal.len() <= if has_text { SHORT_LITERAL } else { LONG_LITERAL }
            && !(has_text && self.ty().is_some_and(|ty| self.speller.hides_fields(&ty)))
    }

    fn text(&self) -> Option<&str> {
        self.leaf.display.as_deref().filter(|text| is_steady(text))
    }

    fn float(&self) -> Option<(f64, &str)> {
        let name = self.leaf.type_name.as_str();
        Some((
            self.leaf.debug.as_deref()?.parse().ok().filter(|_| name == "f32" || name == "f64")?,
            name,
        ))
    }

    fn negated(&self, condition: &str) -> String {
        // With a `ne` of its own, `!=` would not run the crate's `eq`.
        let has_ne = self.speller.subject.catalog.functions.iter().any(|it| it.name == "ne");
        match syn::parse_str(condition) {
            Ok(Expr::Binary(equal)) if matches!(equal.op, syn::BinOp::Eq(_)) && !has_ne => {
                format!("{} != {}", &condition[range(&equal.left)], &condition[range(&equal.right)])
            }
            _ => format!("!{}", operand(condition)),
        }
    }

    fn plain(&self, actual: &str, borrowed: bool) -> Vec<String> {
        let receiver = operand(actual);
        let debug = self.leaf.debug.as_deref();
        if let Some((number, name)) = self.float() {
            return vec![float_check(actual, number, name)];
        }
        match (self.leaf.type_name.as_str(), debug) {
            ("bool", Some("true")) => return vec![format!("assert!({actual});")],
            ("bool", Some("false")) => return vec![format!("assert!({});", self.negated(actual))],
            (name, _) if name.contains('*') || name.contains("NonNull") || name.contains("fn(") => {
                return Vec::new();
            }
            ("std::io::error::Error", Some(debug)) => {
                let kind = debug
                    .split_once("kind: ")
                    .or(debug.split_once("Kind("))
                    .map(|(_, rest)| rest.split([',', ')']).next());
                return Vec::from_iter(kind.flatten().map(|kind| {
                    format!("assert_eq!({receiver}.kind(), std::io::ErrorKind::{kind});")
                }));
            }
            _ => {}
        }
        let mut forms = Vec::new();
        if matches!(debug, Some("[]" | "{}")) {
            forms.push(match actual.strip_suffix(".collect::<Vec<_>>()") {
                Some(iterator) => format!("assert_eq!({iterator}.count(), 0);"),
                None => format!("assert!({receiver}.is_empty());"),
            });
        }
        if self.leaf.comparable {
            let literal =
                self.literal(Position::Compared).filter(|literal| self.reads_well(literal));
            let by_reference =
                borrowed && !literal.as_ref().is_some_and(|literal| literal.starts_with('"'));
            forms.extend(literal.map(|literal| {
                let literal =
                    if by_reference { format!("&{}", operand(&literal)) } else { literal };
                format!("assert_eq!({actual}, {literal});")
            }));
        }
        forms.extend(
            self.pattern(false).map(|pattern| format!("assert!(matches!({actual}, {pattern}));")),
        );
        forms.extend(self.text().map(|text| {
            format!(
                "assert_eq!({}.to_string(), {});",
                operand(actual.trim_start_matches('*')),
                string(text)
            )
        }));
        let format = match syn::parse_str::<syn::Ident>(actual) {
            Ok(_) if self.speller.captures_in_format() => format!("format!(\"{{{actual}:?}}\")"),
            _ => format!("format!(\"{{:?}}\", {actual})"),
        };
        forms.extend(
            debug
                .filter(|text| is_steady(text))
                .map(|text| format!("assert_eq!({format}, {});", string(text))),
        );
        forms
    }
}

pub fn operand(expr: &str) -> String {
    match syn::parse_str::<Expr>(expr) {
        Ok(parsed) if !is_operand(&parsed) => format!("({expr})"),
        _ => expr.into(),
    }
}

/// Whether a text is short, and free of addresses and of what std words differently on each platform.
fn is_steady(text: &str) -> bool {
    let address = |(at, _): (usize, &str)| {
        text[at + 2..].bytes().take_while(u8::is_ascii_hexdigit).count() > 8
    };
    text.len() <= READABLE_LENGTH
        && !text.match_indices("0x").any(address)
        && !text.contains("tv_sec")
        && !text.contains("intervals: ")
        && !text.contains("os error")
}

pub fn string(text: &str) -> String {
    let plain = |c: char| c == '"' || c == '\'' || c.escape_debug().len() == 1;
    match text.contains('"') && !text.contains("\"#") && text.chars().all(plain) {
        true => format!("r#\"{text}\"#"),
        false => format!("{text:?}"),
    }
}

/// Whether rounding is unlikely to have touched it.
fn is_short(number: f64) -> bool {
    (number * 16.0).fract() == 0.0 && number.abs() < 1e9
}

fn float_check(actual: &str, number: f64, type_name: &str) -> String {
    let (digits, tolerance, near) =
        if type_name == "f32" { (4, "1e-4", 0.01..10.0) } else { (6, "1e-6", 0.001..1000.0) };
    let is_near = near.contains(&number.abs());
    let rounded = match is_near {
        true => format!("{number:.digits$}"),
        false => format!("{number:.digits$e}"),
    };
    let rounded = rounded.parse().ok().filter(|_| number.abs() < 1e38).unwrap_or(number);
    let literal = super::literal::float(rounded, type_name, "");
    let left = if actual.starts_with(['-', '*']) { actual.into() } else { operand(actual) };
    match is_near {
        _ if number.is_nan() => format!("assert!({}.is_nan());", operand(actual)),
        _ if number.fract() == 0.0 && is_short(number) || number.is_infinite() => {
            format!("assert_eq!({actual}, {literal});")
        }
        true if number < 0.0 => {
            format!("assert!(({left} + {}).abs() < {tolerance});", &literal[1..])
        }
        true => format!("assert!(({left} - {literal}).abs() < {tolerance});"),
        false => format!("assert!(({left} / {literal} - 1.0).abs() < {tolerance});"),
    }
}
