//! What the project has agreed not to demand, each with its reason.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde::Deserialize;

use crate::evidence::Evidence;
use crate::judge::Bar;

/// The project's waivers. Clones share the notes on which of them were needed.
#[derive(Clone, Debug, Default)]
pub struct Waivers {
    entries: Arc<[Waiver]>,
    /// By index in `entries`, what the latest evidence about its function showed.
    effects: Arc<Mutex<BTreeMap<usize, Effect>>>,
}

/// One `[[waive]]` table.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "WaiverTable")]
pub struct Waiver {
    /// The function's id.
    pub function: String,
    pub scope: Scope,
    pub reason: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Scope {
    Function,
    /// The lines with this text, whatever their spacing, and the mutants on them.
    Line(String),
    /// The mutant of this name.
    Mutant(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Effect {
    Needed,
    /// The tests run the line, or catch the mutant.
    Met,
    Absent,
}

/// A waiver that excuses nothing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stale {
    pub waiver: Waiver,
    pub why: &'static str,
}

impl Waivers {
    pub fn new(entries: Vec<Waiver>) -> Self {
        Self { entries: entries.into(), effects: Arc::default() }
    }

    /// Takes the waived lines and mutants that the tests miss out of `evidence`.
    /// `source` is the function's text from the start of line `source_line`.
    pub fn apply(
        &self,
        function_id: &str,
        source: &str,
        source_line: u32,
        evidence: &mut Evidence,
    ) {
        let own = self.entries.iter().enumerate();
        let own: Vec<_> = own.filter(|(_, waiver)| waiver.function == function_id).collect();
        if own.is_empty() {
            return;
        }
        // Each is weighed against all of the evidence, so that their order changes nothing.
        let measured = evidence.clone();
        for (index, waiver) in own {
            let effect = match &waiver.scope {
                Scope::Function => continue,
                Scope::Line(text) => {
                    let numbered = (source_line..).zip(source.lines());
                    let named = numbered.filter(|(_, line)| same_words(line, text));
                    let named: Vec<u32> = named.map(|(number, _)| number).collect();
                    waive_lines(&named, &measured, evidence)
                }
                Scope::Mutant(name) => waive_mutant(name, &measured, evidence),
            };
            // A red test leaves too little evidence to call a waiver stale.
            if measured.failure.is_none() {
                self.effects().insert(index, effect);
            }
        }
    }

    /// Why the whole function is waived, if it is.
    pub fn reason_to_skip(&self, function_id: &str) -> Option<&str> {
        let whole = |waiver: &&Waiver| waiver.scope == Scope::Function;
        let waiver = self.entries.iter().filter(whole).find(|w| w.function == function_id)?;
        Some(&waiver.reason)
    }

    /// The waivers whose function `is_gone`, and those that the evidence so far did not need.
    pub fn stale(&self, bar: Bar, is_gone: impl Fn(&str) -> bool) -> Vec<Stale> {
        let effects = self.effects();
        let why = |index, waiver: &Waiver| match (&waiver.scope, effects.get(&index)) {
            _ if is_gone(&waiver.function) => Some("no function has that id"),
            (Scope::Line(_), Some(Effect::Met)) => Some("the tests now run that line"),
            (Scope::Line(_), Some(Effect::Absent)) => Some("the function has no such line"),
            (Scope::Mutant(_), _) if !bar.mutates() => None,
            (Scope::Mutant(_), Some(Effect::Met)) => Some("the tests now catch that mutant"),
            (Scope::Mutant(_), Some(Effect::Absent)) => Some("the function has no such mutant"),
            _ => None,
        };
        let entries = self.entries.iter().enumerate();
        entries
            .filter_map(|(index, waiver)| {
                why(index, waiver).map(|why| Stale { waiver: waiver.clone(), why })
            })
            .collect()
    }

    fn effects(&self) -> MutexGuard<'_, BTreeMap<usize, Effect>> {
        self.effects.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn same_words(a: &str, b: &str) -> bool {
    a.split_whitespace().eq(b.split_whitespace())
}

fn waive_lines(named: &[u32], measured: &Evidence, evidence: &mut Evidence) -> Effect {
    let missed: Vec<u32> = measured.missed_lines().filter(|line| named.contains(line)).collect();
    evidence.lines.retain(|line, _| !missed.contains(line));
    evidence.mutants.retain(|m| m.whole_body || m.caught() || !missed.contains(&m.line));
    match (named, missed.as_slice()) {
        ([], _) => Effect::Absent,
        (_, []) if !measured.lines.is_empty() => Effect::Met,
        _ => Effect::Needed,
    }
}

fn waive_mutant(name: &str, measured: &Evidence, evidence: &mut Evidence) -> Effect {
    evidence.mutants.retain(|mutant| mutant.name != name || mutant.caught());
    match measured.mutants.iter().find(|mutant| mutant.name == name) {
        None => Effect::Absent,
        Some(mutant) if mutant.caught() => Effect::Met,
        Some(_) => Effect::Needed,
    }
}

impl fmt::Display for Waiver {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.scope {
            Scope::Function => write!(f, "all of {}", self.function),
            Scope::Line(text) => write!(f, "the line `{}` of {}", text.trim(), self.function),
            Scope::Mutant(name) => write!(f, "the mutant \"{name}\" of {}", self.function),
        }
    }
}

impl fmt::Display for Stale {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "the waiver for {} is stale: {}", self.waiver, self.why)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WaiverTable {
    function: String,
    line: Option<String>,
    mutant: Option<String>,
    reason: String,
}

impl TryFrom<WaiverTable> for Waiver {
    type Error = &'static str;

    fn try_from(table: WaiverTable) -> Result<Self, Self::Error> {
        if table.reason.trim().is_empty() {
            return Err("a waiver needs a `reason` that says why no test is demanded");
        }
        let scope = match (table.line, table.mutant) {
            (None, None) => Scope::Function,
            (Some(text), None) => Scope::Line(text),
            (None, Some(name)) => Scope::Mutant(name),
            (Some(_), Some(_)) => {
                return Err("a waiver names a `line` or a `mutant`: write one table for each");
            }
        };
        Ok(Self { function: table.function, scope, reason: table.reason })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::evidence::{Fate, Mutant};

    const SOURCE: &str = "fn f(a: u8) -> u8 {\r\n\tif a > 9 {\r\n\t\treturn  a - 1;\r\n\t}\r\n}";

    fn mutant(name: &str, line: u32, fate: Fate) -> Mutant {
        let (original, replacement) = (String::new(), String::new());
        Mutant { name: name.into(), line, original, replacement, whole_body: false, fate }
    }

    fn evidence() -> Evidence {
        Evidence {
            lines: [(10, true), (11, true), (12, false)].into(),
            mutants: vec![
                mutant("flip", 11, Fate::Checked),
                mutant("widen", 11, Fate::Survived),
                mutant("add", 12, Fate::Unreached),
            ],
            ..Evidence::default()
        }
    }

    fn applied(scopes: &[Scope]) -> (Evidence, Waivers) {
        let waiver = |scope: &Scope| Waiver {
            function: "c::f".into(),
            scope: scope.clone(),
            reason: "why".into(),
        };
        let waivers = Waivers::new(scopes.iter().map(waiver).collect());
        let mut evidence = evidence();
        waivers.clone().apply("c::f", SOURCE, 10, &mut evidence);
        (evidence, waivers)
    }

    fn whys(waivers: &Waivers, bar: Bar) -> Vec<&'static str> {
        waivers.stale(bar, |_| false).iter().map(|stale| stale.why).collect()
    }

    #[test]
    fn a_waived_line_goes_with_its_mutants_whatever_its_spacing() {
        let (evidence, waivers) = applied(&[Scope::Line("return a - 1;".into())]);
        assert_eq!(evidence.missed_lines().count(), 0);
        let missed: Vec<_> = evidence.missed_mutants().map(|m| m.name.as_str()).collect();
        assert_eq!(missed, ["widen"]);
        assert!(whys(&waivers, Bar::default()).is_empty());
    }

    #[test]
    fn a_waiver_leaves_other_functions_alone() {
        let (_, waivers) = applied(&[Scope::Mutant("widen".into())]);
        let mut other = evidence();
        waivers.apply("c::g", SOURCE, 10, &mut other);
        assert_eq!(other, evidence());
    }

    #[test]
    fn a_waiver_that_excuses_nothing_is_stale() {
        let (after, waivers) = applied(&[
            Scope::Line("if a > 9 {".into()),
            Scope::Line("gone();".into()),
            Scope::Mutant("flip".into()),
            Scope::Mutant("gone".into()),
        ]);
        assert_eq!(after, evidence());
        let expected = [
            "the tests now run that line",
            "the function has no such line",
            "the tests now catch that mutant",
            "the function has no such mutant",
        ];
        assert_eq!(whys(&waivers, Bar::default()), expected);
        assert_eq!(
            whys(&waivers, Bar { min_mutation_score: 0.0, ..Bar::default() }),
            expected[..2]
        );
    }

    #[test]
    fn a_waiver_needs_a_reason_and_one_scope() {
        let refusal = |text| toml::from_str::<Waiver>(text).unwrap_err().to_string();
        assert!(refusal("function = 'f'\nreason = ' '").contains("needs a `reason`"));
        let both = "function = 'f'\nline = 'a'\nmutant = 'b'\nreason = 'c'";
        assert!(refusal(both).contains("one table for each"));
    }
}
