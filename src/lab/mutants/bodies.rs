//! The values that take the place of a whole body, chosen by the return type as it is written.

use syn::{GenericArgument, PathArguments, ReturnType, Type, TypeParamBound};

use crate::lab::SUPPORT_CRATE;
use crate::syntax::words_of;

const MAX_VALUES: usize = 6;
pub const DEFAULT: &str = "Default::default()";

/// As a person would write them. See [`compiled`].
pub fn values(output: &ReturnType) -> Vec<String> {
    let mut values = match output {
        ReturnType::Default => vec!["()".into()],
        ReturnType::Type(_, ty) => of_type(ty),
    };
    values.truncate(MAX_VALUES);
    values
}

/// For `impl Iterator`: no item, and each single item, as an `Option`.
pub fn iterator_items(output: &ReturnType) -> Option<Vec<String>> {
    let ReturnType::Type(_, ty) = output else { return None };
    let Type::ImplTrait(bounds) = &**ty else { return None };
    let TypeParamBound::Trait(bound) = bounds.bounds.first()? else { return None };
    let segment = bound.path.segments.last().filter(|segment| segment.ident == "Iterator")?;
    let PathArguments::AngleBracketed(given) = &segment.arguments else { return None };
    let GenericArgument::AssocType(item) = given.args.first()? else { return None };
    Some(with_each(&["None"], "Some(", &item.ty, ")"))
}

/// A value in words that mean the same in any crate, whatever it imports and even without std.
pub fn compiled(value: &str) -> String {
    let std = format!("{SUPPORT_CRATE}::std");
    let value = value
        .replace("std::", &format!("{std}::"))
        .replace(DEFAULT, &format!("{SUPPORT_CRATE}::default()"));
    let qualified = [
        ("vec!", "vec!"),
        ("Vec::", "vec::Vec::"),
        ("Box::", "boxed::Box::"),
        ("String::", "string::String::"),
    ];
    qualified
        .iter()
        .fold(value, |value, (short, long)| value.replace(short, &format!("{std}::{long}")))
}

fn texts(values: &[&str]) -> Vec<String> {
    values.iter().map(ToString::to_string).collect()
}

fn with_each(first: &[&str], before: &str, inner: &Type, after: &str) -> Vec<String> {
    let wrapped = of_type(inner).into_iter().map(|value| format!("{before}{value}{after}"));
    texts(first).into_iter().chain(wrapped).collect()
}

fn of_type(ty: &Type) -> Vec<String> {
    match ty {
        Type::Never(_) | Type::ImplTrait(_) | Type::Ptr(_) => Vec::new(),
        Type::Paren(inner) => of_type(&inner.elem),
        Type::Reference(reference) => match &*reference.elem {
            Type::Slice(slice) => {
                with_each(&["Vec::leak(Vec::new())"], "Vec::leak(vec![", &slice.elem, "])")
            }
            inner if words_of(inner) == ["str"] => texts(&["\"\"", "\"xyzzy\""]),
            inner => with_each(&[], "Box::leak(Box::new(", inner, "))"),
        },
        Type::Array(array) => {
            with_each(&[], "[", &array.elem, &format!("; {}]", words_of(&array.len).concat()))
        }
        Type::Tuple(tuple) => {
            let mut combinations = vec![Vec::new()];
            for values in tuple.elems.iter().map(of_type) {
                let longer = |start: &Vec<String>| {
                    values
                        .iter()
                        .map(|value| [&start[..], std::slice::from_ref(value)].concat())
                        .collect::<Vec<_>>()
                };
                combinations = combinations.iter().flat_map(longer).take(MAX_VALUES).collect();
            }
            combinations
                .iter()
                .map(|parts| {
                    format!("({}{})", parts.join(", "), if parts.len() == 1 { "," } else { "" })
                })
                .collect()
        }
        Type::Path(path) => path.path.segments.last().map(of_named).unwrap_or_default(),
        _ => texts(&[DEFAULT]),
    }
}

fn of_named(segment: &syn::PathSegment) -> Vec<String> {
    let name = segment.ident.to_string();
    let mut arguments = Vec::new();
    if let PathArguments::AngleBracketed(given) = &segment.arguments {
        let types = given.args.iter().filter_map(|argument| {
            if let GenericArgument::Type(ty) = argument { Some(ty) } else { None }
        });
        arguments.extend(types);
    }
    match (name.as_str(), arguments.as_slice()) {
        ("bool", _) => texts(&["true", "false"]),
        ("u8" | "u16" | "u32" | "u64" | "u128" | "usize", _) => texts(&["0", "1"]),
        ("i8" | "i16" | "i32" | "i64" | "i128" | "isize", _) => texts(&["0", "1", "-1"]),
        ("f32" | "f64", _) => texts(&["0.0", "1.0", "-1.0"]),
        ("String", _) => texts(&["String::new()", "\"xyzzy\".into()"]),
        ("str", _) => texts(&["\"\"", "\"xyzzy\""]),
        (_, []) if name.starts_with("NonZeroU") => {
            vec![format!("std::num::{name}::new(1).unwrap()")]
        }
        (_, [] | [_]) if name.starts_with("NonZero") => {
            ["1", "-1"].map(|one| format!("std::num::{name}::new({one}).unwrap()")).into()
        }
        ("HttpResponse", _) => texts(&["HttpResponse::Ok().finish()"]),
        ("Option", [inner]) => with_each(&["None"], "Some(", inner, ")"),
        (_, [inner, ..]) if name.ends_with("Result") => with_each(&[], "Ok(", inner, ")"),
        (_, []) if name.ends_with("Result") => vec![format!("Ok({DEFAULT})")],
        ("Vec", [inner]) => with_each(&["vec![]"], "vec![", inner, "]"),
        ("HashSet" | "BTreeSet" | "VecDeque" | "LinkedList" | "BinaryHeap", [inner, ..]) => {
            with_each(&[DEFAULT], "std::iter::once(", inner, ").collect()")
        }
        ("HashMap" | "BTreeMap", [key, value, ..]) => with_each(
            &[DEFAULT],
            "std::iter::once(",
            &syn::parse_quote!((#key, #value)),
            ").collect()",
        ),
        ("Box" | "Rc" | "Arc" | "Cell" | "RefCell" | "Mutex", [inner]) => {
            with_each(&[], "From::from(", inner, ")")
        }
        ("Cow", [inner]) => {
            let borrowed =
                with_each(&[], "std::borrow::Cow::Borrowed(", &syn::parse_quote!(&#inner), ")");
            let owned = borrowed
                .iter()
                .map(|value| format!("std::borrow::Cow::Owned({value}.into_owned())"));
            owned.take(1).chain(borrowed.iter().cloned()).collect()
        }
        (_, [inner]) => {
            let from = of_type(inner).into_iter().take(1).flat_map(|value| {
                [format!("{name}::new({value})"), format!("{name}::from({value})")]
            });
            texts(&[DEFAULT]).into_iter().chain(from).collect()
        }
        _ => texts(&[DEFAULT]),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(output: &str) -> Vec<String> {
        values(&syn::parse_str(output).unwrap())
    }

    #[test]
    fn values_follow_the_type_inward() {
        assert_eq!(
            of("-> io::Result<Option<bool>>"),
            ["Ok(None)", "Ok(Some(true))", "Ok(Some(false))"]
        );
        assert_eq!(
            of("-> (u8, &str)"),
            ["(0, \"\")", "(0, \"xyzzy\")", "(1, \"\")", "(1, \"xyzzy\")"]
        );
        assert_eq!(of(""), ["()"]);
        assert!(of("-> !").is_empty());
    }
}
