//! Remedies for a name that no longer resolves: where it has moved to, or what it is called now.

use std::collections::BTreeSet;

use super::{Alike, Remedy, Scene, headline, likeness, quoted_names};
use crate::catalog::{Fields, Function, Owner, Shape, TypeDef};
use crate::patch::Edit;

/// Each guess is one more test in a build.
const MAX_GUESSES: usize = 6;

/// What a name stands for, going by the tokens around it.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Type,
    FreeFunction,
    Constant,
    Method,
    Field,
    Variant,
}

impl Scene<'_> {
    pub(super) fn other_names(&self, alike: &Alike) -> Vec<Remedy> {
        let mut place = alike.places[0];
        // An unresolved import is blamed as a whole when only its last name is missing.
        if ["crate", "super"].contains(&self.tokens.text(place)) {
            place = self.tokens.path_around(place).end - 1;
        }
        let (old, kind) = (self.tokens.text(place), self.kind_at(place, &alike.fault.code));
        let mut names = self.names_of(kind, headline(alike.fault));
        names.remove(old);
        let known = self.renames.get(old).into_iter().flatten();
        let known: Vec<&str> = known.map(String::as_str).filter(|it| names.contains(it)).collect();
        let rename = |new: &str| self.rename(alike, place, kind, new);
        if !known.is_empty() {
            return known.into_iter().map(rename).collect();
        }
        let moved = self.new_route(alike, place, kind);
        if moved.is_some() && self.renames.get(old).is_some_and(|new| new.contains(old)) {
            return Vec::from_iter(moved);
        }
        // A name that the test uses too is not the new name of this one.
        let mut guesses: Vec<&str> =
            names.into_iter().filter(|name| self.tokens.positions(name).next().is_none()).collect();
        let suggested = |name: &str| quoted_names(&alike.fault.message).any(|it| it == name);
        let score = |name: &str| {
            likeness(old, name) + f32::from(suggested(name)) + f32::from(!self.is_old_name(name))
        };
        guesses.sort_by(|a, b| score(b).total_cmp(&score(a)));
        let guess = |new: &str| {
            let remedy = rename(new);
            Remedy { doubtful: remedy.doubtful || self.is_old_name(new), ..remedy }
        };
        moved.into_iter().chain(guesses.into_iter().take(MAX_GUESSES).map(guess)).collect()
    }

    /// Whether every function of this name has a test that was written for it under that name.
    /// Such a one may stand in for a function that is gone, but is seldom the same.
    fn is_old_name(&self, name: &str) -> bool {
        let catalog = self.catalog;
        let mut named =
            catalog.function_indexes().filter(|it| catalog[*it].name == name).peekable();
        named.peek().is_some() && named.all(|function| self.layout.is_settled(function))
    }

    fn kind_at(&self, place: usize, code: &str) -> Kind {
        let name = self.tokens.text(place);
        let (before, after) = (self.tokens.before(place, 1), self.tokens.text(place + 1));
        match code {
            "E0026" | "E0559" | "E0560" | "E0609" => Kind::Field,
            _ if name.len() > 1 && after != "::" && !name.contains(char::is_lowercase) => {
                Kind::Constant
            }
            "E0599" if before == "::" && name.starts_with(char::is_uppercase) => Kind::Variant,
            "E0599" => Kind::Method,
            _ if name.starts_with(char::is_uppercase) => Kind::Type,
            _ => Kind::FreeFunction,
        }
    }

    /// The crate's names of this kind. For a member, those of the types that the error names.
    fn names_of(&self, kind: Kind, error: &str) -> BTreeSet<&str> {
        let catalog = self.catalog;
        let is_named = |name: &str| quoted_names(error).any(|quoted| quoted == name);
        let owners = || catalog.types.iter().filter(|ty| is_named(&ty.name));
        let functions = |fits: &dyn Fn(&Function) -> bool| {
            let compiled = catalog.functions.iter().filter(|it| it.compiled);
            compiled.filter(|it| fits(it)).map(|it| &*it.name).collect()
        };
        match kind {
            Kind::Type => {
                let types = catalog.types.iter().map(|it| &*it.name);
                let aliases = catalog.aliases.iter().map(|it| &*it.name);
                types.chain(aliases).chain(catalog.traits.iter().map(|it| &*it.name)).collect()
            }
            Kind::FreeFunction => functions(&|it| it.owner == Owner::Free && !it.nested),
            Kind::Method => functions(&|it| {
                matches!(it.owner, Owner::Trait(_)) || it.type_name.as_deref().is_some_and(is_named)
            }),
            Kind::Constant => catalog.constants.iter().map(|it| &*it.name).collect(),
            Kind::Field => {
                owners().flat_map(fields_of).flat_map(|it| &it.list).map(|it| &*it.name).collect()
            }
            Kind::Variant => owners()
                .flat_map(
                    |ty| if let Shape::Enum(variants) = &ty.shape { &variants[..] } else { &[] },
                )
                .map(|variant| &*variant.name)
                .collect(),
        }
    }

    fn rename(&self, alike: &Alike, place: usize, kind: Kind, new: &str) -> Remedy {
        let old = self.tokens.text(place);
        let places = match kind {
            Kind::Method | Kind::Field | Kind::Variant => alike.places.clone(),
            // rustc says nothing of the uses of an import that failed.
            _ => self.tokens.positions(old).filter(|it| self.names_item(*it, kind)).collect(),
        };
        Remedy {
            edits: places.iter().map(|it| Edit::replace(self.tokens.range(*it), new)).collect(),
            rename: Some((old.into(), new.into())),
            // These are mostly expected values, and the code may really give another one now.
            doubtful: matches!(kind, Kind::Variant | Kind::Constant),
        }
    }

    /// Whether a token names a free item, rather than a member or a variable of the same name.
    fn names_item(&self, place: usize, kind: Kind) -> bool {
        let tokens = &self.tokens;
        let of_type = tokens.before(place, 1) == "::"
            && tokens.before(place, 2).starts_with(char::is_uppercase);
        let is_variable = kind == Kind::FreeFunction
            && tokens.positions(tokens.text(place)).any(|it| tokens.before(it, 1) == "let")
            && tokens.text(place + 1) != "(";
        tokens.before(place, 1) != "." && (!of_type || kind == Kind::Constant) && !is_variable
    }

    /// The same name, by an import or by another path.
    fn new_route(&self, alike: &Alike, place: usize, kind: Kind) -> Option<Remedy> {
        let route = |place: usize| self.catalog.import_for(self.module, self.tokens.text(place));
        let path = self.tokens.path_around(place);
        let is_member = matches!(kind, Kind::Method | Kind::Field | Kind::Variant);
        let is_module = kind == Kind::FreeFunction && path.end > place + 1;
        if is_member || path.start == place && (!is_module || route(place).is_some()) {
            let suggested = alike.fault.imports.iter().min_by_key(|it| !it.starts_with("crate::"));
            let import = route(place).filter(|_| !is_member).or(suggested.cloned())?;
            return Some(Remedy::of([self.import(&import)?]));
        }
        let reroute = |place: &usize| {
            let path = self.tokens.path_around(*place);
            let mut names = (*place..path.end).step_by(2);
            let (name, route) = names.find_map(|name| Some((name, route(name)?)))?;
            let range = self.tokens.range(path.start).start..self.tokens.range(name).end;
            (self.text[range.clone()] != route).then(|| Edit::replace(range, route))
        };
        let places = if alike.places.contains(&place) { &alike.places[..] } else { &[place] };
        Some(Remedy::of(places.iter().map(reroute).collect::<Option<Vec<_>>>()?))
    }

    fn import(&self, path: &str) -> Option<Edit> {
        let line = format!("use {path};");
        let signature = self.tokens.positions("fn").next()?;
        let body = self.tokens.positions("{").find(|brace| *brace > signature)?;
        let first = self.tokens.range(body + 1).start;
        let indentation = self.text[..first].rsplit('\n').next()?;
        let gap = if self.tokens.text(body + 1) == "use" { "" } else { "\n" };
        let text =
            format!("\n{}{line}{gap}", indentation.replace(|c: char| !c.is_whitespace(), ""));
        (!self.text.contains(&line)).then(|| Edit::insert(self.tokens.range(body).end, text, ()))
    }
}

fn fields_of(ty: &TypeDef) -> Vec<&Fields> {
    match &ty.shape {
        Shape::Struct(fields) => vec![fields],
        Shape::Enum(variants) => variants.iter().map(|variant| &variant.fields).collect(),
        Shape::Union => Vec::new(),
    }
}
