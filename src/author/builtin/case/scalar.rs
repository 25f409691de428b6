//! The literals that a case starts from. They stay in the final test where they suffice, so they
//! come from the crate's own examples where those have any.

use super::{Case, Slot};
use crate::author::builtin::generics::{is_float, is_integer};
use crate::author::builtin::knowledge::{Literal, LiteralKind, quoted_in};
use crate::catalog::*;

/// Plausible numbers for parameters, by the words of their names.
const NUMBERS: [(&[&str], u32); 11] = [
    (&["year"], 2015),
    (&["month"], 3),
    (&["day", "week", "ordinal"], 14),
    (&["hour", "hours"], 9),
    (&["minute", "sec", "secs", "second", "seconds"], 26),
    (&["port"], 8080),
    (
        &["index", "idx", "i", "pos", "position", "at", "start", "from", "offset", "n", "min", "a"],
        1,
    ),
    (&["end", "to", "j", "b"], 2),
    (&["capacity", "cap", "size", "max", "limit", "width", "additional"], 8),
    (&["radix", "base"], 10),
    (&["percent"], 25),
];

impl Case<'_> {
    pub(super) fn scalar(&mut self, ty: &Ty, slot: Slot) -> Option<String> {
        let name = ty.last_segment()?;
        let suffix = if slot.is_exact && name != "i32" && name != "f64" { name } else { "" };
        match name {
            _ if is_integer(ty)
                && self.mode.is_counted
                && self.draft.counter.get_or_insert(ty.clone()) == ty =>
            {
                Some("i".to_owned())
            }
            _ if is_integer(ty) => Some(format!("{}{suffix}", self.integer(name, slot))),
            _ if is_float(ty) => {
                Some(self.literal(LiteralKind::Float, slot, &["1.5", "0.25", "4.0"]) + suffix)
            }
            "char" => Some(self.literal(LiteralKind::Char, slot, &["'a'", "'b'", "'c'"])),
            "bool" => Some("true".to_owned()),
            _ => None,
        }
    }

    fn integer(&mut self, type_name: &str, slot: Slot) -> String {
        let bits: u32 = type_name[1..].parse().unwrap_or(32);
        let fits = |number: &u128| {
            number.checked_shr(bits - u32::from(type_name.starts_with('i'))).unwrap_or(0) == 0
        };
        let turn = self.next_turn(LiteralKind::Integer, None);
        let used = self.used(LiteralKind::Integer, slot);
        let is_constructor =
            slot.argument_of.is_some_and(|it| self.catalog[it.0].signature.receiver.is_none());
        let used =
            used.iter().filter_map(|text| text.parse().ok()).find(fits).filter(|_| is_constructor);
        let is_named = |words: &[&str]| slot.name.split('_').any(|word| words.contains(&word));
        let named = NUMBERS
            .iter()
            .find(|(words, _)| is_named(words))
            .map(|it| u128::from(it.1))
            .filter(fits);
        match used.or(named) {
            None if type_name == "u8" && ["byte", "c", "ch"].contains(&slot.name) => {
                "b'a'".to_owned()
            }
            number => number.unwrap_or(turn as u128 % 9 + 2).to_string(),
        }
    }

    /// A `&str`.
    pub(super) fn text(&mut self, slot: Slot) -> String {
        if self.mode.is_counted {
            return "&format!(\"key-{}\", i)".to_owned();
        }
        if self.mode.is_faulty {
            return "\"?? ??\"".to_owned();
        }
        let is_key = ["key", "name", "k", "id"].contains(&slot.name)
            || slot.is_exact
            || slot.name == "value";
        let words = if is_key {
            ["\"a\"", "\"b\"", "\"c\""]
        } else {
            ["\"apple\"", "\"maple\"", "\"pear\""]
        };
        self.literal(LiteralKind::Text, slot, &words)
    }

    /// Something that coerces to `&[u8]`.
    pub(super) fn bytes(&mut self, slot: Slot) -> String {
        if self.mode.is_counted {
            return "format!(\"key-{}\", i).as_bytes()".to_owned();
        }
        let as_bytes = self
            .used(LiteralKind::Text, slot)
            .into_iter()
            .filter(|it| it.is_ascii() && !it.contains("\\u"));
        let mut words: Vec<String> = as_bytes.map(|text| format!("b{text}")).collect();
        if words.is_empty() {
            words = ["b\"data\"", "b\"more\"", "b\"last\""].map(str::to_owned).into();
        }
        self.literal(
            LiteralKind::Bytes,
            slot,
            &words.iter().map(String::as_str).collect::<Vec<_>>(),
        )
    }

    fn literal(&mut self, kind: LiteralKind, slot: Slot, plain: &[&str]) -> String {
        let used = self.used(kind, slot);
        let turn = self.next_turn(kind, slot.argument_of.filter(|_| !used.is_empty()));
        // Later examples tend to show what fails.
        let used = &used[..used.len().min(3)];
        if used.is_empty() {
            plain[turn % plain.len()].to_owned()
        } else {
            used[turn % used.len()].clone()
        }
    }

    /// What the crate's examples, its prose and accepted tests put in this slot, the surest first.
    fn used(&self, kind: LiteralKind, slot: Slot) -> Vec<String> {
        // Keys stay plain, so that those which are looked up are those which were put in.
        let Some((function, position)) = slot.argument_of.filter(|_| slot.name != "key") else {
            return Vec::new();
        };
        let record = &self.catalog[function];
        let owner = record.type_name.clone().unwrap_or_default()
            + if record.signature.receiver.is_some() { "." } else { "" };
        let owner = owner.as_str();
        let usages = [&self.knowledge.usage, self.mined];
        let of_kind = |literals: &mut dyn Iterator<Item = &Literal>| {
            let fitting = literals.filter(|it| it.kind == kind && it.text != "\"\"");
            Some(fitting.map(|it| it.text.clone()).collect::<Vec<_>>()).filter(|it| !it.is_empty())
        };
        let given =
            of_kind(&mut usages.iter().flat_map(|it| it.arguments(owner, &record.name, position)));
        let is_parser = kind == LiteralKind::Text && record.signature.inputs().count() == 1;
        if !is_parser {
            return given.unwrap_or_default();
        }
        let made = self
            .catalog
            .self_ty(function)
            .and_then(Ty::local)
            .map_or("", |ty| &self.catalog[ty].docs);
        let to_type =
            || usages.iter().filter(|_| !owner.is_empty()).flat_map(|it| it.given_to(owner));
        let mut used = given
            .or_else(|| of_kind(&mut to_type()))
            .or_else(|| of_kind(&mut quoted_in(&record.docs).iter()))
            .unwrap_or_default();
        let described = of_kind(&mut quoted_in(made).iter().filter(|it| !used.contains(&it.text)));
        used.extend(
            described.into_iter().flatten().filter(|_| record.signature.receiver.is_none()),
        );
        used
    }
}
