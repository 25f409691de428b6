//! Spells values as Rust: numbers as people write them, and a `Debug` text by its type.

use syn::{Expr, GenericArgument, Lit, PathArguments, Type, UnOp};

use super::Subject;
use super::record::{operand, string};
use crate::catalog::{Def, FieldStyle, Fields, Shape, Ty, TypeIx, Visibility};
use crate::syntax::{last_segment, range};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Position {
    /// One side of `==`, where a `String` equals a `&str` and a `Vec` an array.
    Compared,
    /// Inside another value, where the type must be exact.
    Inside,
    Pattern,
}

pub struct Speller<'a> {
    pub subject: Subject<'a>,
}

impl Speller<'_> {
    /// From what `std::any::type_name` prints.
    pub fn parse_type(&self, name: &str) -> Option<Ty> {
        self.ty(&syn::parse_str(name).ok()?)
    }

    fn ty(&self, ty: &Type) -> Option<Ty> {
        Some(match ty {
            Type::Reference(to) => {
                Ty::Ref { mutable: to.mutability.is_some(), to: self.ty(&to.elem)?.into() }
            }
            Type::Slice(of) => Ty::Slice(self.ty(&of.elem)?.into()),
            Type::Array(of) => Ty::Array(self.ty(&of.elem)?.into(), String::new()),
            Type::Tuple(of) => {
                Ty::Tuple(of.elems.iter().map(|ty| self.ty(ty)).collect::<Option<_>>()?)
            }
            Type::Path(ty) => {
                let path = ty
                    .path
                    .segments
                    .iter()
                    .map(|segment| segment.ident.to_string())
                    .collect::<Vec<_>>()
                    .join("::");
                let mut arguments = Vec::new();
                if let PathArguments::AngleBracketed(given) = &ty.path.segments.last()?.arguments {
                    for argument in &given.args {
                        if let GenericArgument::Type(argument) = argument {
                            arguments.push(self.ty(argument)?);
                        }
                    }
                }
                let Subject { catalog, .. } = self.subject;
                match catalog.type_by_path(catalog[self.subject.function().module].target, &path) {
                    Some(local) => Ty::Local(local, arguments),
                    None => Ty::External(path, arguments),
                }
            }
            _ => return None,
        })
    }

    pub fn is_struct(&self, ty: &Ty) -> bool {
        ty.local()
            .is_some_and(|local| matches!(self.subject.catalog[local].shape, Shape::Struct(_)))
    }

    /// Whether it is a struct whose users cannot see all of its fields.
    pub fn hides_fields(&self, ty: &Ty) -> bool {
        ty.local().is_some_and(|local| match &self.subject.catalog[local].shape {
            Shape::Struct(fields) => {
                fields.list.iter().any(|field| field.visibility != Visibility::Public)
            }
            _ => false,
        })
    }

    /// Whether `format!("{name}")` compiles at the crate's `rust-version`.
    pub fn captures_in_format(&self) -> bool {
        let catalog = self.subject.catalog;
        let version =
            catalog[catalog.target_of(self.subject.index).package].rust_version.as_deref();
        version
            .and_then(|version| version.split('.').nth(1)?.parse::<u32>().ok())
            .is_none_or(|minor| minor >= 58)
    }

    pub fn spell(&self, debug: &str, ty: &Ty, position: Position) -> Option<String> {
        self.value(&syn::parse_str(debug).ok()?, debug, ty, position)
    }

    /// In a pattern, what cannot be spelt is `_`.
    fn inner(&self, expr: &Expr, debug: &str, ty: &Ty, outer: Position) -> Option<String> {
        match outer {
            Position::Pattern => self.value(expr, debug, ty, outer).or(Some("_".into())),
            _ => self.value(expr, debug, ty, Position::Inside),
        }
    }

    fn value(&self, expr: &Expr, debug: &str, ty: &Ty, position: Position) -> Option<String> {
        let elements = |of: &Ty| {
            let Expr::Array(array) = expr else { return None };
            let position = |of: &Ty| {
                if position == Position::Compared && of.peeled().last_segment() == Some("String") {
                    position
                } else {
                    Position::Inside
                }
            };
            let elements =
                array.elems.iter().map(|element| self.value(element, debug, of, position(of)));
            Some(format!("[{}]", elements.collect::<Option<Vec<_>>>()?.join(", ")))
        };
        match ty {
            Ty::Ref { to, .. } if position == Position::Pattern => {
                // A string pattern is itself a reference, so none is taken off for it.
                self.value(expr, debug, to, position)
                    .filter(|it| !it.starts_with('"') || to.is("str"))
            }
            Ty::Ref { mutable, to } => {
                let value = self.value(expr, debug, to, position)?;
                let borrow = if *mutable { "&mut " } else { "&" };
                Some(match &**to {
                    Ty::Ref { .. } if value.starts_with('"') => format!("{borrow}{value}"),
                    _ if value.starts_with('"')
                        && (position == Position::Compared || to.last_segment() == Some("str")) =>
                    {
                        value
                    }
                    Ty::Slice(_) if position == Position::Compared => value,
                    Ty::Slice(_) => format!("{borrow}{value}[..]"),
                    _ if value.starts_with("b\"") => value,
                    _ if value.starts_with(['&', '-']) => format!("{borrow}{value}"),
                    _ => format!("{borrow}{}", operand(&value)),
                })
            }
            Ty::Slice(_) | Ty::Array(..) if position == Position::Pattern => None,
            Ty::Slice(of) => byte_text(expr, of).or_else(|| elements(of)),
            Ty::Array(of, _) => {
                byte_text(expr, of).map(|text| format!("*{text}")).or_else(|| elements(of))
            }
            Ty::Tuple(types) => {
                let Expr::Tuple(tuple) = expr else { return None };
                let parts = tuple
                    .elems
                    .iter()
                    .zip(types)
                    .map(|(part, ty)| self.inner(part, debug, ty, position));
                let parts = parts.collect::<Option<Vec<_>>>()?;
                Some(format!("({}{})", parts.join(", "), if parts.len() == 1 { "," } else { "" }))
            }
            Ty::Local(local, arguments) => self.local(expr, debug, *local, arguments, position),
            Ty::External(_, arguments) => match (ty.last_segment()?, arguments.as_slice(), expr) {
                ("Option", _, Expr::Path(_)) => Some("None".into()),
                ("Option" | "Result", _, Expr::Call(call)) => {
                    let variant = &debug[range(&call.func)];
                    let ty = arguments.get(usize::from(variant == "Err"))?;
                    Some(format!(
                        "{variant}({})",
                        self.inner(call.args.first()?, debug, ty, position)?
                    ))
                }
                ("Ordering", _, Expr::Path(_)) => {
                    Some(format!("{}::{}", self.std_type("cmp", "Ordering"), &debug[range(expr)]))
                }
                ("str" | "char" | "bool", _, Expr::Lit(syn::ExprLit { lit, .. })) => match lit {
                    Lit::Str(text) => Some(string(&text.value())),
                    _ => Some(debug[range(expr)].into()),
                },
                (name, [], _) if name.starts_with(['u', 'i']) && integer(expr).is_some() => {
                    Some(number(integer(expr)?, name, "", false))
                }
                _ if position == Position::Pattern => None,
                (name @ ("f32" | "f64"), ..) => Some(float(
                    debug[range(expr)].parse().ok().filter(|n: &f64| !n.is_nan())?,
                    name,
                    "",
                )),
                (
                    name @ ("String" | "Cow"),
                    _,
                    Expr::Lit(syn::ExprLit { lit: Lit::Str(text), .. }),
                ) => Some(match position {
                    Position::Compared => string(&text.value()),
                    _ => format!(
                        "{}.{}()",
                        string(&text.value()),
                        if name == "Cow" { "into" } else { "to_string" }
                    ),
                }),
                ("Vec" | "VecDeque", [of, ..], _) if position == Position::Compared => {
                    byte_text(expr, of).or_else(|| elements(of))
                }
                ("Vec", [of, ..], _) => byte_text(expr, of)
                    .map(|text| format!("{text}.to_vec()"))
                    .or_else(|| Some(format!("vec!{}", elements(of)?))),
                ("Box", [of, ..], _)
                    if !matches!(of, Ty::Slice(_)) && of.last_segment() != Some("str") =>
                {
                    Some(format!("Box::new({})", self.value(expr, debug, of, Position::Inside)?))
                }
                ("Range" | "RangeInclusive", _, Expr::Range(_)) => Some(debug[range(expr)].into()),
                ("Duration", ..) => Some(self.duration(parse_duration(&debug[range(expr)])?)),
                ("SystemTime", _, Expr::Struct(time)) => {
                    let parts: Vec<u128> = time
                        .fields
                        .iter()
                        .map(|field| integer(&field.expr)?.try_into().ok())
                        .collect::<Option<_>>()?;
                    let since = match parts[..] {
                        [seconds, nanos] => seconds * 1_000_000_000 + nanos,
                        // Windows counts tenths of a microsecond from 1601.
                        [intervals] => intervals.checked_sub(116_444_736_000_000_000)? * 100,
                        _ => return None,
                    };
                    let epoch = self.std_type("time", "UNIX_EPOCH");
                    Some(if since == 0 {
                        epoch
                    } else {
                        format!("{epoch} + {}", self.duration(since))
                    })
                }
                _ => None,
            },
            _ => None,
        }
    }

    /// A name of std's, in full where the crate has an item of its own by that name.
    fn std_type(&self, module: &str, name: &str) -> String {
        let (catalog, from) = (self.subject.catalog, self.subject.function().module);
        let path = format!("std::{module}::{name}");
        let is_imported = catalog.resolve(from, name) == Def::External(path.clone());
        if is_imported || catalog.definition(from, name).is_empty() { name.into() } else { path }
    }

    fn duration(&self, nanos: u128) -> String {
        let duration = self.std_type("time", "Duration");
        let grouped = |count: u128| number(count as i128, "", "", false);
        match nanos {
            _ if nanos.is_multiple_of(1_000_000_000) => {
                format!("{duration}::from_secs({})", grouped(nanos / 1_000_000_000))
            }
            ..100_000_000_000 if nanos.is_multiple_of(1_000_000) => {
                format!("{duration}::from_millis({})", grouped(nanos / 1_000_000))
            }
            _ => format!(
                "{duration}::new({}, {})",
                grouped(nanos / 1_000_000_000),
                grouped(nanos % 1_000_000_000)
            ),
        }
    }

    fn local(
        &self,
        expr: &Expr,
        debug: &str,
        local: TypeIx,
        arguments: &[Ty],
        position: Position,
    ) -> Option<String> {
        let (catalog, module) = (self.subject.catalog, self.subject.function().module);
        let definition = &catalog[local];
        let (path, values): (&syn::Path, Vec<&Expr>) = match expr {
            Expr::Path(unit) => (&unit.path, Vec::new()),
            Expr::Call(syn::ExprCall { func, args, .. }) => match &**func {
                Expr::Path(func) => (&func.path, args.iter().collect()),
                _ => return None,
            },
            Expr::Struct(named) => {
                (&named.path, named.fields.iter().map(|field| &field.expr).collect())
            }
            _ => return None,
        };
        // Where the plain name would import something else, the path is spelt out.
        let naming = catalog.naming(module, local)?;
        let name = naming
            .import
            .filter(|path| catalog.import_for(module, &naming.name).as_ref() != Some(path))
            .unwrap_or(naming.name);
        let (name, fields): (String, &Fields) = match &definition.shape {
            Shape::Enum(variants) => {
                let variant = variants.iter().find(|variant| variant.name == last_segment(path))?;
                (format!("{name}::{}", variant.name), &variant.fields)
            }
            Shape::Struct(fields)
                if definition.derives.iter().any(|derived| derived == "Debug") =>
            {
                (name, fields)
            }
            _ => return None,
        };
        if fields.list.len() != values.len()
            || !fields.list.iter().all(|field| catalog.visible(module, &field.visibility))
        {
            return None;
        }
        let mut parts = Vec::new();
        for (field, value) in fields.list.iter().zip(values) {
            let value = self.inner(
                value,
                debug,
                &field.ty.substitute(&definition.generics, arguments),
                position,
            )?;
            parts.push(if fields.style == FieldStyle::Named {
                format!("{}: {value}", field.name)
            } else {
                value
            });
        }
        if parts
            .extract_if(.., |part| fields.style == FieldStyle::Named && part.ends_with(": _"))
            .count()
            > 0
        {
            parts.push("..".into());
        }
        Some(match fields.style {
            FieldStyle::Named => format!("{name} {{ {} }}", parts.join(", ")),
            FieldStyle::Tuple => format!("{name}({})", parts.join(", ")),
            FieldStyle::Unit => name,
        })
    }
}

/// `b"…"`, for bytes that are text.
fn byte_text(expr: &Expr, element: &Ty) -> Option<String> {
    let Expr::Array(array) = expr else { return None };
    let bytes: Vec<u8> =
        array.elems.iter().map(|byte| u8::try_from(integer(byte)?).ok()).collect::<Option<_>>()?;
    let printable =
        bytes.iter().filter(|byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace()).count();
    (element.last_segment() == Some("u8") && printable * 2 > bytes.len())
        .then(|| byte_string(bytes))
}

pub fn byte_string(bytes: impl IntoIterator<Item = u8>) -> String {
    let escaped =
        |byte: u8| if byte == b'\'' { "'".into() } else { byte.escape_ascii().to_string() };
    format!("b\"{}\"", bytes.into_iter().map(escaped).collect::<String>())
}

/// The nanoseconds in what `Duration`'s `Debug` prints.
fn parse_duration(text: &str) -> Option<u128> {
    let (number, unit) = text.split_at(text.find(char::is_alphabetic)?);
    let decimals =
        [("s", 9), ("ms", 6), ("µs", 3), ("ns", 0)].into_iter().find(|(name, _)| *name == unit)?.1;
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    format!("{whole}{fraction:0<decimals$}").parse().ok()
}

pub fn integer(expr: &Expr) -> Option<i128> {
    match expr {
        Expr::Lit(syn::ExprLit { lit: Lit::Int(number), .. })
            if !number.suffix().starts_with('f') =>
        {
            number.base10_parse().ok()
        }
        Expr::Unary(negation) if matches!(negation.op, UnOp::Neg(_)) => {
            integer(&negation.expr)?.checked_neg()
        }
        _ => None,
    }
}

pub fn number(number: i128, type_name: &str, suffix: &str, hexadecimal: bool) -> String {
    let bits: u32 = type_name
        .get(1..)
        .map_or(0, |bits| if bits == "size" { usize::BITS } else { bits.parse().unwrap_or(0) });
    let max = if (16..128).contains(&bits) {
        (1 << (bits - u32::from(type_name.starts_with('i')))) - 1
    } else {
        0
    };
    if max > 0 && (number == max || number == -max - 1) {
        return format!("{type_name}::{}", if number > 0 { "MAX" } else { "MIN" });
    }
    if max > 0 && number == max - 1 {
        return format!("({type_name}::MAX - 1)");
    }
    let (prefix, digits, group) = match hexadecimal {
        true => ("0x", format!("{:x}", number.unsigned_abs()), 4),
        false => ("", number.unsigned_abs().to_string(), 3),
    };
    let groups: Vec<_> = digits
        .as_bytes()
        .rchunks(if digits.len() > 5 { group } else { 5 })
        .rev()
        .map(String::from_utf8_lossy)
        .collect();
    format!("{}{prefix}{}{suffix}", if number < 0 { "-" } else { "" }, groups.join("_"))
}

pub fn float(number: f64, type_name: &str, suffix: &str) -> String {
    match number {
        f64::INFINITY => format!("{type_name}::INFINITY"),
        f64::NEG_INFINITY => format!("{type_name}::NEG_INFINITY"),
        _ if number.is_nan() => format!("{type_name}::NAN"),
        _ => format!("{number:?}{suffix}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_written_as_people_write_them() {
        assert_eq!(number(86_400, "u64", "", false), "86400");
        assert_eq!(number(-1_234_567, "i32", "i32", false), "-1_234_567i32");
        assert_eq!(number(u64::MAX.into(), "u64", "", false), "u64::MAX");
        assert_eq!(number(i32::MIN.into(), "i32", "", false), "i32::MIN");
        assert_eq!(number(255, "u8", "", true), "0xff");
    }

    #[test]
    fn any_duration_is_read_back_from_its_debug_text() {
        let mut random = fastrand::Rng::with_seed(11);
        for _ in 0..1000 {
            let duration = std::time::Duration::from_nanos(random.u64(..) >> random.u32(..64));
            assert_eq!(parse_duration(&format!("{duration:?}")), Some(duration.as_nanos()));
        }
    }
}
