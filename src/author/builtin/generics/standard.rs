//! What the standard library's types implement.

use crate::catalog::{Bound, Ty};

pub fn primitive(name: &str) -> Ty {
    Ty::external(name, [])
}

pub fn text() -> Ty {
    primitive("str").reference(false)
}

pub fn bytes() -> Ty {
    Ty::Slice(primitive("u8").into()).reference(false)
}

pub fn string() -> Ty {
    primitive("std::string::String")
}

pub fn vector(of: Ty) -> Ty {
    Ty::external("std::vec::Vec", [of])
}

pub fn is_integer(ty: &Ty) -> bool {
    let width = ty.last_segment().and_then(|name| name.strip_prefix(['u', 'i']));
    width.is_some_and(|width| ["8", "16", "32", "64", "128", "size"].contains(&width))
}

pub fn is_float(ty: &Ty) -> bool {
    ty.is("f32") || ty.is("f64")
}

pub fn is_closure(bound: &Bound) -> bool {
    ["Fn", "FnMut", "FnOnce"].contains(&bound.name.as_str())
}

pub fn is_iteration(bound: &Bound) -> bool {
    bound.local.is_none() && bound.name.ends_with("Iterator") && bound.name != "FromIterator"
}

/// The traits that hold for a standard container when they hold for what is in it.
pub const DERIVABLE: [&str; 9] =
    ["Clone", "Copy", "Debug", "Default", "Eq", "Hash", "Ord", "PartialEq", "PartialOrd"];

/// Whether the outermost part of a type that is not the crate's has a trait that is not the crate's.
/// It says yes to a trait that it does not know, unless the standard library has it.
pub fn implements(ty: &Ty, bound: &Bound) -> bool {
    let name = ty.last_segment().unwrap_or("");
    let is_number = is_integer(ty) || is_float(ty);
    let is_scalar = is_number || name == "bool" || name == "char";
    let is_text = ty.peeled().is("str") || ty.peeled().is("String");
    let argument = bound.arguments.first();
    let is_hashed = name.starts_with("Hash");
    let is_stateful = ["RandomState", "DefaultHasher", "Error", "Cursor"].contains(&name);
    match bound.name.as_str() {
        "Debug" | "Clone" => {
            !matches!(ty, Ty::Impl(_) | Ty::Ref { mutable: true, .. }) || bound.name == "Debug"
        }
        "Copy" => {
            is_scalar
                || name == "Option"
                || name == "Duration"
                || matches!(ty, Ty::Tuple(_) | Ty::Array(..) | Ty::Ref { mutable: false, .. })
        }
        "Default" => !matches!(ty, Ty::Ref { .. }) || is_text,
        "Eq" | "Ord" | "Hash" => !is_float(ty) && !is_hashed && !is_stateful,
        "PartialEq" | "PartialOrd" => {
            argument.is_none_or(|other| other == ty || is_text && other.peeled().is("str"))
        }
        "Display" | "ToString" => {
            is_scalar || is_text || name.ends_with("Error") || name.ends_with("Addr")
        }
        "FromStr" => is_scalar || name == "String" || name.ends_with("Addr"),
        "Error" => name.ends_with("Error"),
        "Hasher" => name == "DefaultHasher",
        "BuildHasher" => name == "RandomState",
        "RangeBounds" => name.starts_with("Range") || matches!(ty, Ty::Tuple(_)),
        "Read" | "BufRead" | "AsyncRead" | "AsyncBufRead" => {
            *ty == bytes() || ty.peeled().is("Cursor")
        }
        "Seek" => ty.peeled().is("Cursor"),
        "Write" if bound.path.contains("fmt") => ty.peeled().is("String"),
        "Write" | "AsyncWrite" => {
            ["Vec", "Cursor"].iter().any(|it| ty.peeled().is(it))
                || matches!(ty.peeled(), Ty::Slice(_))
        }
        "AsRef" | "AsMut" | "Borrow" => {
            argument.is_some_and(|target| is_viewable_as(ty, target, &bound.name))
        }
        "Into" | "TryInto" => argument.is_some_and(|target| converts(ty, target)),
        "From" | "TryFrom" => argument.is_some_and(|source| converts(source, ty)),
        "IntoIterator" => item(ty).is_some(),
        "FromIterator" | "Extend" => name == "Vec" || name == "String",
        "Future" => name == "Ready",
        _ if is_iteration(bound) => ["IntoIter", "Iter", "Chars"].contains(&name),
        _ if is_closure(bound) => matches!(ty, Ty::Impl(_) | Ty::Function(..)),
        "Index" | "IndexMut" => element(ty).is_some(),
        // A made-up address is not the test's own to connect to.
        "ToSocketAddrs" => false,
        "Deref" | "DerefMut" => {
            ["Vec", "String", "Box"].contains(&name) || matches!(ty, Ty::Ref { .. })
        }
        _ if bound.path.starts_with("std::ops::") || bound.path.starts_with("std::fmt::") => {
            is_number
        }
        _ => {
            argument.is_none_or(|other| other.peeled() == ty.peeled() || bound.arguments.len() > 1)
        }
    }
}

fn is_viewable_as(ty: &Ty, target: &Ty, by: &str) -> bool {
    let is_text = ty.peeled().is("str") || ty.peeled().is("String");
    match target {
        _ if by == "Borrow" && (ty == target || ty.peeled() == target) => true,
        Ty::Slice(of) => {
            is_text && of.is("u8") && by == "AsRef" || element(ty.peeled()) == Some(of)
        }
        _ => is_text && ["str", "Path", "OsStr"].iter().any(|name| target.is(name)),
    }
}

fn converts(source: &Ty, target: &Ty) -> bool {
    let takes_text =
        ["String", "Cow", "PathBuf", "OsString", "Box", "Bytes"].iter().any(|it| target.is(it));
    source == target || takes_text && (*source == text() || source.is("String"))
}

fn element(ty: &Ty) -> Option<&Ty> {
    match (ty, ty.as_external()) {
        (Ty::Slice(of) | Ty::Array(of, _), _) => Some(of),
        (_, Some(("Vec" | "VecDeque" | "IntoIter" | "BTreeSet" | "HashSet", [of, ..]))) => Some(of),
        _ => None,
    }
}

pub fn associated(ty: &Ty, name: &str) -> Option<Ty> {
    match name {
        "Item" => item(ty),
        "Output" if is_integer(ty) || is_float(ty) => Some(ty.clone()),
        "Output" => element(ty).cloned(),
        _ => None,
    }
}

/// What iterating over the type gives.
fn item(ty: &Ty) -> Option<Ty> {
    match (ty, ty.as_external()) {
        (Ty::Ref { mutable, to }, _) => Some(element(to)?.clone().reference(*mutable)),
        (_, Some(("Iter", [of]))) => Some(of.clone().reference(false)),
        (_, Some(("Chars", _))) => Some(primitive("char")),
        _ => element(ty).cloned(),
    }
}
