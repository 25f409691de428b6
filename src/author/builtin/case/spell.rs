//! Names for types, items and variables, and the imports that they need.

use std::collections::BTreeMap;

use super::Case;
use crate::catalog::*;

const PRELUDE: [&str; 22] = [
    "AsMut",
    "AsRef",
    "Box",
    "Clone",
    "Default",
    "DoubleEndedIterator",
    "Drop",
    "Eq",
    "ExactSizeIterator",
    "Extend",
    "From",
    "Into",
    "IntoIterator",
    "Iterator",
    "Option",
    "Ord",
    "PartialEq",
    "PartialOrd",
    "Result",
    "String",
    "ToString",
    "Vec",
];

/// The modules of `std` that `core` has too.
const CORE_MODULES: [&str; 16] = [
    "cell",
    "cmp",
    "convert",
    "fmt",
    "future",
    "hash",
    "iter",
    "marker",
    "mem",
    "num",
    "ops",
    "pin",
    "slice",
    "str",
    "task",
    "time::Duration",
];

/// The `use` lines of a test, by the name that each brings in.
#[derive(Clone, Debug, Default)]
pub struct Imports(BTreeMap<String, String>);

impl Imports {
    pub fn paths(&self) -> impl Iterator<Item = &String> {
        self.0.values()
    }

    /// The name to write: the short one, unless another import has taken it.
    fn add(&mut self, path: String) -> String {
        let name = last_segment(&path).to_owned();
        if *self.0.entry(name.clone()).or_insert_with(|| path.clone()) == path {
            name
        } else {
            path
        }
    }
}

impl Case<'_> {
    /// An item of the catalog.
    pub(super) fn item(&mut self, def: &Def) -> Option<String> {
        let naming = self.catalog.naming_of(self.module, def)?;
        Some(naming.import.map_or(naming.name, |path| self.draft.imports.add(path)))
    }

    /// An item from outside, by the path that the catalog gives it.
    pub(super) fn external(&mut self, path: &str) -> String {
        let name = last_segment(path);
        let is_in_scope = self.catalog.in_scope(self.module, name);
        let is_prelude =
            PRELUDE.contains(&name) && !path.contains("fmt::") && !path.contains("io::");
        let is_same = self.catalog.resolve(self.module, name) == Def::External(path.to_owned());
        if !path.contains("::") || is_same || is_prelude && !is_in_scope {
            return name.to_owned();
        }
        let target = self.catalog.target_of(self.goal);
        let is_core =
            |rest: &&str| target.no_std && CORE_MODULES.iter().any(|it| rest.starts_with(it));
        let root = if self.catalog.in_scope(self.module, "core") && target.edition > 2015 {
            "::"
        } else {
            ""
        };
        let path = path
            .strip_prefix("std::")
            .filter(is_core)
            .map_or(path.into(), |it| format!("{root}core::{it}"));
        match is_in_scope || ["Error", "Result"].contains(&name) {
            true if target.edition == 2015 => format!("::{path}"),
            true => path,
            false => self.draft.imports.add(path),
        }
    }

    /// The trait's name, which is then in scope.
    pub(super) fn trait_name(&mut self, bound: &Bound) -> Option<String> {
        let Some(local) = bound.local else {
            let is_new_in_2021 =
                ["TryFrom", "TryInto", "FromIterator"].contains(&bound.name.as_str());
            return Some(
                match is_new_in_2021 && self.catalog.target_of(self.goal).edition >= 2021 {
                    true => bound.name.clone(),
                    false => self.external(&bound.path),
                },
            );
        };
        self.item(&Def::Trait(local))
    }

    /// A type, with `_` for what has no name.
    pub(super) fn ty(&mut self, ty: &Ty) -> Option<String> {
        Some(match ty {
            Ty::Local(..) | Ty::External(..) => self.applied(ty, "")?,
            Ty::Ref { mutable, to } => {
                format!("&{}{}", if *mutable { "mut " } else { "" }, self.ty(to)?)
            }
            Ty::Slice(of) => format!("[{}]", self.ty(of)?),
            Ty::Array(of, length) => format!("[{}; {length}]", self.ty(of)?),
            Ty::Tuple(parts) if parts.len() == 1 => format!("({},)", self.ty(&parts[0])?),
            Ty::Tuple(parts) => format!("({})", self.types(parts)),
            Ty::Other(written) => written.clone(),
            _ => "_".to_owned(),
        })
    }

    pub(super) fn types(&mut self, types: &[Ty]) -> String {
        types.iter().map(|ty| self.ty(ty).unwrap_or("_".to_owned())).collect::<Vec<_>>().join(", ")
    }

    /// A type as the start of a path: `Version`, `IndexMap::<&str, i32>`, `<&str>`.
    pub(super) fn qualifier(&mut self, ty: &Ty, with_arguments: bool) -> Option<String> {
        match ty {
            Ty::Local(index, _) if !with_arguments => self.item(&Def::Type(*index)),
            Ty::External(path, _) if !with_arguments => Some(self.external(path)),
            Ty::Local(..) | Ty::External(..) => self.applied(ty, "::"),
            _ => Some(format!("<{}>", self.ty(ty)?)),
        }
    }

    fn applied(&mut self, ty: &Ty, separator: &str) -> Option<String> {
        let head = self.qualifier(ty, false)?;
        let mut arguments: Vec<Ty> = ty.children().into_iter().cloned().collect();
        if let Ty::Local(index, all) = ty {
            let params = &self.catalog[*index].generics;
            let default =
                |at: usize| Some(params.get(at)?.default.as_ref()?.substitute(params, all));
            // In an expression, a path with no arguments at all does not get the defaults.
            while arguments.len() > usize::from(!separator.is_empty())
                && default(arguments.len() - 1).as_ref() == arguments.last()
            {
                arguments.pop();
            }
        }
        Some(if arguments.is_empty() {
            head
        } else {
            format!("{head}{separator}<{}>", self.types(&arguments))
        })
    }

    /// What to call a value of a type: `version_req`, `items`.
    pub(super) fn name_for(&self, ty: &Ty) -> String {
        let name = match ty.peeled() {
            Ty::Local(index, _) => &self.catalog[*index].name,
            Ty::Slice(_) | Ty::Array(..) => "items",
            other => match other.last_segment() {
                Some("Vec") => "items",
                Some("str" | "String") => "text",
                Some(name) if name.starts_with(char::is_uppercase) => name,
                _ => "value",
            },
        };
        let mut snake = String::new();
        for (at, letter) in name.char_indices() {
            if letter.is_uppercase() && name[..at].ends_with(|it: char| !it.is_uppercase()) {
                snake.push('_');
            }
            snake.extend(letter.to_lowercase());
        }
        // A long name is known well enough without its first word.
        if snake.len() > 16 {
            snake.split_once('_').map_or(&*snake, |it| it.1).to_owned()
        } else {
            snake
        }
    }

    /// A name that hides no variable and no item that the case may need.
    pub(super) fn fresh_name(&mut self, hint: &str) -> String {
        let hint = hint.trim_start_matches("r#").trim_matches('_');
        let hint = if syn::parse_str::<syn::Ident>(hint).is_ok() { hint } else { "value" };
        let is_called = |name: &String| {
            let definitions = self.catalog.definition(self.catalog[self.goal].module, name);
            definitions.iter().any(|it| it.kind == DefinitionKind::Function && it.owner.is_none())
        };
        let is_free =
            |name: &String| name != "i" && !self.draft.names.contains(name) && !is_called(name);
        let is_taken = self.draft.names.iter().any(|it| it == hint);
        let second = if is_taken { format!("other_{hint}") } else { "value".to_owned() };
        let numbered = (2..).map(|number| format!("{hint}_{number}"));
        let mut names = [hint.to_owned(), second].into_iter().chain(numbered);
        let name = names.find(is_free).unwrap_or_default();
        self.draft.names.push(name.clone());
        name
    }
}
