//! Remedies for a new signature: arguments that were removed, added or swapped, and new fields.

use std::ops::Range;

use super::tokens::{Call, Tokens};
use super::{Alike, Remedy, Scene, headline};
use crate::catalog::{FieldStyle, Shape, Ty};
use crate::patch::Edit;

const DEFAULT: &str = "Default::default()";
const MAX_VALUES: usize = 5;

impl Scene<'_> {
    /// Later places come first, as that is where parameters mostly come and go.
    pub(super) fn other_arguments(&self, alike: &Alike) -> Vec<Remedy> {
        let calls = self.calls(alike);
        let mut numbers = alike.fault.message.split(' ').filter_map(|word| word.parse().ok());
        let (Some(first), Some(wanted)) = (calls.first(), numbers.next()) else {
            return Vec::new();
        };
        let given = first.arguments.len();
        if given > wanted {
            let without = |at| Remedy::of(calls.iter().map(|it| cut(it, at..at + given - wanted)));
            return (0..=wanted).rev().map(without).collect();
        }
        let values = self.values_by_parameter(first, wanted);
        let mut remedies = Vec::new();
        for choice in 0..MAX_VALUES {
            for at in (0..=given).rev() {
                let added = &values[at..at + wanted - given];
                if added.iter().any(|values| choice < values.len()) {
                    let chosen = added.iter().map(|values| &*values[choice.min(values.len() - 1)]);
                    let text = chosen.collect::<Vec<_>>().join(", ");
                    remedies.push(Remedy::of(calls.iter().map(|call| insertion(call, at, &text))));
                }
            }
        }
        remedies
    }

    pub(super) fn swapped_arguments(&self, alike: &Alike) -> Vec<Remedy> {
        let calls = self.calls(alike);
        let count = calls.first().map_or(0, |call| call.arguments.len());
        let pairs = (0..count).flat_map(|a| (a + 1..count).map(move |b| (a, b)));
        let swap = |call: &Call, to: usize, from: usize| {
            Edit::replace(call.arguments[to].clone(), &self.text[call.arguments[from].clone()])
        };
        let both = |(a, b)| calls.iter().flat_map(move |call| [swap(call, a, b), swap(call, b, a)]);
        pairs.map(|pair| Remedy::of(both(pair))).collect()
    }

    pub(super) fn missing_fields(&self, alike: &Alike) -> Vec<Remedy> {
        let fields = headline(alike.fault).split(" in initializer").next().unwrap_or_default();
        let fields = fields.split('`').skip(1).step_by(2);
        let text: String = fields.map(|field| format!(" {field}: {DEFAULT},")).collect();
        let add = |place: &usize| {
            let brace = self.tokens.positions("{").find(|brace| brace > place)?;
            let last = self.tokens.closer_of(brace)? - 1;
            let comma = if ["{", ","].contains(&self.tokens.text(last)) { "" } else { "," };
            Some(Edit::insert(self.tokens.range(last).end, format!("{comma}{text}"), ()))
        };
        vec![Remedy::of(alike.places.iter().filter_map(add))]
    }

    /// Those with as many arguments as the first.
    fn calls(&self, alike: &Alike) -> Vec<Call<'_>> {
        let mut calls: Vec<_> =
            alike.places.iter().filter_map(|place| self.tokens.call_at(*place)).collect();
        let count = calls.first().map(|call| call.arguments.len());
        calls.retain(|call| Some(call.arguments.len()) == count);
        calls
    }

    /// What the crate's own calls pass comes first: it is often the constant that became a parameter.
    fn values_by_parameter(&self, call: &Call, count: usize) -> Vec<Vec<String>> {
        let namesakes = self.catalog.functions.iter().filter(|it| it.name == call.name);
        let fitting = namesakes.filter_map(|function| {
            let types: Vec<&Ty> = function.signature.inputs().skip(call.is_method.into()).collect();
            let rank =
                (function.type_name.as_deref() != call.qualifier, function.module != self.module);
            (types.len() == count).then_some((rank, types))
        });
        let types = fitting.min_by_key(|(rank, _)| *rank).map(|(_, types)| types);
        let mut values = vec![Vec::new(); count];
        for file in self.catalog.files.iter().filter(|file| file.text.contains(call.name)) {
            let tokens = Tokens::of(file.text.trim_start_matches('\u{feff}'));
            let calls = tokens.positions(call.name).filter(|it| tokens.text(it + 1) == "(");
            let calls = calls.filter_map(|place| tokens.call_at(place));
            for other in calls.filter(|other| other.arguments.len() == count) {
                for (values, range) in values.iter_mut().zip(other.arguments) {
                    let text = &file.text.trim_start_matches('\u{feff}')[range];
                    values.extend((values.len() < 2 && is_constant(text)).then(|| text.to_owned()));
                    values.dedup();
                }
            }
        }
        for (index, values) in values.iter_mut().enumerate() {
            let plain = types.as_ref().map(|types| self.plain_values(types[index]));
            for value in plain.unwrap_or_else(|| vec![DEFAULT.into()]) {
                values.extend((!values.contains(&value)).then_some(value));
            }
        }
        values
    }

    /// Never empty.
    fn plain_values(&self, ty: &Ty) -> Vec<String> {
        let is_integer = |name: &str| {
            let width = name.strip_prefix(['i', 'u']);
            width.is_some_and(|width| width == "size" || width.parse::<u8>().is_ok())
        };
        let values: &[&str] = match (ty, ty.last_segment().unwrap_or_default()) {
            (Ty::Ref { to, .. }, _) if to.is("str") => &["\"\""],
            (Ty::Ref { to, mutable }, _) => {
                let borrow = if *mutable { "&mut " } else { "&" };
                return self.plain_values(to).iter().map(|it| format!("{borrow}{it}")).collect();
            }
            (Ty::Local(index, _), _) => {
                let ty = &self.catalog[*index];
                let variants = if let Shape::Enum(all) = &ty.shape { &all[..] } else { &[] };
                let units = variants.iter().filter(|it| it.fields.style == FieldStyle::Unit);
                let units = units.map(|variant| format!("{}::{}", ty.name, variant.name));
                let made = ["default", "new"].map(|maker| format!("{}::{maker}()", ty.name));
                return units.chain(made).collect();
            }
            (Ty::Slice(_), _) => &["[]"],
            (_, "bool") => &["false", "true"],
            (_, "f32" | "f64") => &["0.0", "1.0"],
            (_, "char") => &["' '"],
            (_, "Option") => &["None"],
            (_, "String") => &["String::new()"],
            (_, "Vec") => &["Vec::new()"],
            (_, name) if is_integer(name) => &["0", "1"],
            _ => &[DEFAULT],
        };
        values.iter().map(|value| value.to_string()).collect()
    }
}

/// A literal, a constant or a variant: anything that names no variable.
fn is_constant(text: &str) -> bool {
    match syn::parse_str(text) {
        Ok(syn::Expr::Lit(_)) => true,
        Ok(syn::Expr::Path(path)) => {
            crate::syntax::last_segment(&path.path).starts_with(char::is_uppercase)
        }
        _ => false,
    }
}

/// Takes some arguments out, with their commas.
fn cut(call: &Call, gone: Range<usize>) -> Edit {
    let arguments = &call.arguments;
    let range = match (arguments.get(gone.end), gone.start.checked_sub(1)) {
        (Some(next), _) => arguments[gone.start].start..next.start,
        (None, Some(previous)) => arguments[previous].end..arguments[gone.end - 1].end,
        (None, None) => call.inside.clone(),
    };
    Edit::replace(range, "")
}

fn insertion(call: &Call, at: usize, text: &str) -> Edit {
    match (call.arguments.get(at), call.arguments.last()) {
        (Some(next), _) => Edit::insert(next.start, format!("{text}, "), ()),
        (None, Some(last)) => Edit::insert(last.end, format!(", {text}"), ()),
        (None, None) => Edit::insert(call.inside.start, text, ()),
    }
}
