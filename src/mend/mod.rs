//! Mends the calls of a generated test that no longer compiles. Knows nothing of processes.
//!
//! It only proposes: each of rustc's errors gives a few small edits of the text, and the compiler
//! and the test's own expectations choose among them. No statement is ever dropped.

mod arguments;
mod heirs;
mod names;
mod tokens;

use std::collections::{BTreeMap, BTreeSet};

pub use heirs::{Heir, heirs};

use crate::candidate::Fault;
use crate::catalog::{Catalog, ModuleIx};
use crate::patch::{Edit, Layout, TestItem, splice};
use tokens::Tokens;

/// For an old name, the new ones that it is known to have.
pub type Renames = BTreeMap<String, BTreeSet<String>>;

/// A test on its way to compiling again.
#[derive(Clone, Debug)]
pub struct Draft {
    pub item: TestItem,
    /// An edit may have changed what it expects, so only a person can take it.
    pub doubtful: bool,
    renames: Renames,
}

/// One way to answer some errors.
#[derive(Clone, Default)]
struct Remedy {
    edits: Vec<Edit>,
    rename: Option<(String, String)>,
    doubtful: bool,
}

/// A draft, and where it is compiled.
struct Scene<'a> {
    catalog: &'a Catalog,
    layout: &'a Layout,
    module: ModuleIx,
    text: &'a str,
    tokens: Tokens<'a>,
    renames: &'a Renames,
}

impl Draft {
    pub fn new(item: TestItem, renames: Renames) -> Self {
        Self { item, doubtful: false, renames }
    }

    /// The drafts to try next, the likeliest first. Each takes every remedy that has no rival, and
    /// one of the rivals for the first error that has several.
    pub fn successors(&self, faults: &[Fault], module: ModuleIx, layout: &Layout) -> Vec<Self> {
        let (text, renames, catalog) = (&*self.item.text, &self.renames, layout.catalog());
        let scene = Scene { catalog, layout, module, text, tokens: Tokens::of(text), renames };
        let (mut certain, mut rivals) = (Vec::new(), Vec::new());
        for alike in scene.grouped(faults) {
            match scene.remedies(&alike) {
                remedies if remedies.len() == 1 => certain.extend(remedies),
                remedies if rivals.is_empty() => rivals = remedies,
                _ => {}
            }
        }
        if rivals.is_empty() && !certain.is_empty() {
            rivals.push(Remedy::default());
        }
        rivals.iter().map(|rival| self.with(certain.iter().chain([rival]))).collect()
    }

    fn with<'r>(&self, remedies: impl Iterator<Item = &'r Remedy>) -> Self {
        let (mut draft, mut edits) = (self.clone(), Vec::<Edit>::new());
        for remedy in remedies {
            draft.doubtful |= remedy.doubtful;
            if let Some((old, new)) = remedy.rename.clone() {
                draft.renames.entry(old).or_default().insert(new);
            }
            edits.extend(remedy.edits.iter().cloned());
        }
        // Several errors may ask for one import, or one `mut`.
        let mut seen = BTreeSet::new();
        edits.retain(|edit| seen.insert((edit.range.start, edit.text.clone())));
        draft.item.text = splice(&self.item.text, edits).text;
        draft
    }
}

impl Remedy {
    fn of(edits: impl IntoIterator<Item = Edit>) -> Self {
        Self { edits: edits.into_iter().collect(), ..Self::default() }
    }
}

/// Errors with one cause, such as every call of a function that is gone. All get the same remedy.
struct Alike<'f> {
    fault: &'f Fault,
    /// The token that each points at.
    places: Vec<usize>,
}

impl Scene<'_> {
    fn grouped<'f>(&self, faults: &'f [Fault]) -> Vec<Alike<'f>> {
        let mut groups: Vec<Alike> = Vec::new();
        for fault in faults {
            let place = self.tokens.at_offset(fault.offset);
            let subject = |place| self.tokens.text(self.tokens.path_around(place).end - 1);
            let same = |other: &&mut Alike| {
                fault.fix.is_empty()
                    && headline(other.fault) == headline(fault)
                    && (fault.code == "E0063" || subject(other.places[0]) == subject(place))
            };
            match groups.iter_mut().find(same) {
                Some(group) => group.places.push(place),
                None => groups.push(Alike { fault, places: vec![place] }),
            }
        }
        groups
    }

    fn remedies(&self, alike: &Alike) -> Vec<Remedy> {
        let fault = alike.fault;
        match fault.code.as_str() {
            "E0061" => self.other_arguments(alike),
            "E0063" => self.missing_fields(alike),
            "E0308" if fault.message.contains("arguments to this") && fault.fix.is_empty() => {
                self.swapped_arguments(alike)
            }
            "E0026" | "E0405" | "E0412" | "E0422" | "E0423" | "E0425" | "E0432" | "E0433"
            | "E0531" | "E0532" | "E0559" | "E0560" | "E0599" | "E0603" | "E0609" => {
                self.other_names(alike)
            }
            _ if fault.fix.is_empty() => Vec::new(),
            // rustc leaves this reason for a person to give.
            _ => vec![Remedy::of(fault.fix.iter().map(|edit| {
                let text = edit.text.replace(".expect(\"REASON\")", ".unwrap()");
                Edit::replace(edit.range.clone(), text)
            }))],
        }
    }
}

/// What rustc says first, without the labels and help that differ from one place to the next.
fn headline(fault: &Fault) -> &str {
    fault.message.split("; ").next().unwrap_or_default()
}

/// The names in a message's backticks.
fn quoted_names(message: &str) -> impl Iterator<Item = &str> {
    let quoted = message.split('`').skip(1).step_by(2);
    quoted.flat_map(|code| code.split(|c: char| !c.is_alphanumeric() && c != '_'))
}

/// From 0 for names with nothing in common to 1.
fn likeness(old: &str, new: &str) -> f32 {
    similar::TextDiff::from_chars(old, new).ratio()
}
