//! Which functions a test whose own is gone may now be for.

use std::ops::Range;

use super::{Renames, likeness};
use crate::catalog::{Catalog, Function, FunctionIx};
use crate::patch::{Layout, Orphan};

/// Each is one more test in several builds.
const MAX_HEIRS: usize = 4;
/// Names this much alike are taken for one name, reworded.
const ALIKE: f32 = 0.6;

#[derive(Clone, Debug)]
pub struct Heir {
    pub function: FunctionIx,
    /// How well its name, type and place fit. Higher is better.
    pub fit: f32,
    /// It has the same name and type, in another module.
    pub is_namesake: bool,
    /// Its name or place alone makes it the one, should the test turn out red.
    pub is_likely: bool,
    pub renames: Renames,
}

/// The best first. Only a function with no generated test can be an heir.
pub fn heirs(orphan: &Orphan, layout: &Layout) -> Vec<Heir> {
    let catalog = layout.catalog();
    let (old, gap) = (Id::parse(&orphan.id), layout.gap_of(orphan));
    let free = catalog
        .function_indexes()
        .filter(|function| catalog[*function].skip.is_none() && !layout.is_settled(*function));
    let heir = |function| Heir::of(function, &old, orphan, &gap, catalog);
    let mut heirs: Vec<Heir> = free.filter_map(heir).collect();
    heirs.sort_by(|a, b| b.fit.total_cmp(&a.fit));
    if heirs.iter().any(|heir| heir.is_namesake) {
        heirs.retain(|heir| heir.is_namesake);
    }
    let in_gap = |heir: &&mut Heir| {
        catalog[heir.function].module == orphan.module && gap.contains(&heir.function)
    };
    if let [only] = heirs.iter_mut().filter(in_gap).collect::<Vec<_>>().as_mut_slice() {
        only.is_likely = true;
    }
    heirs.truncate(MAX_HEIRS);
    heirs
}

impl Heir {
    fn of(
        index: FunctionIx,
        old: &Id,
        orphan: &Orphan,
        gap: &Range<FunctionIx>,
        catalog: &Catalog,
    ) -> Option<Self> {
        let function = &catalog[index];
        let new = Id::parse(&function.id);
        let (same_name, same_owner) = (old.name == new.name, old.owner == new.owner);
        let (at_home, likeness) = (function.module == orphan.module, likeness(old.name, new.name));
        let owner_is_gone = || {
            let mut names = old.owner_names().filter(|name| !new.owner.contains(name));
            names.all(|name| catalog.definition(orphan.module, name).is_empty())
        };
        let kindred = same_owner || old.owner.is_empty() == new.owner.is_empty() && owner_is_gone();
        let same_sort = old.owner.starts_with('<') == new.owner.starts_with('<');
        let near = at_home && same_sort || same_owner && likeness >= ALIKE;
        (kindred && (near || same_name)).then(|| Self {
            function: index,
            fit: likeness
                + f32::from(at_home)
                + f32::from(at_home && gap.contains(&index))
                + self::likeness(old.owner, new.owner),
            is_namesake: same_name && same_owner,
            is_likely: same_owner && likeness >= ALIKE,
            renames: Self::renames(&orphan.id, function),
        })
    }

    /// What the function's name and type were called in `old_id`.
    pub fn renames(old_id: &str, function: &Function) -> Renames {
        let (old, new) = (Id::parse(old_id), Id::parse(&function.id));
        let pairs = old.owner_names().zip(new.owner_names()).chain([(old.name, new.name)]);
        pairs.map(|(old, new)| (old.to_owned(), [new.to_owned()].into())).collect()
    }
}

struct Id<'a> {
    /// `Version` or `<Version as Display>`. Empty for a free function.
    owner: &'a str,
    name: &'a str,
}

impl<'a> Id<'a> {
    fn parse(id: &'a str) -> Self {
        let (scope, name) = id.rsplit_once("::").unwrap_or(("", id));
        let starts = scope.match_indices("::").map(|(at, _)| &scope[at + 2..]);
        let mut owners =
            starts.filter(|rest| rest.starts_with(|c: char| c.is_uppercase() || c == '<'));
        Self { owner: owners.next().unwrap_or_default(), name }
    }

    fn owner_names(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let words = self.owner.split(|c: char| !c.is_alphanumeric() && c != '_');
        words.filter(|word| word.starts_with(char::is_uppercase))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::catalog::tests::catalog_of;
    use crate::patch::{Role, TestItem, Values};

    /// The ids of the heirs of the test for `gone`, which stands after that of `first`.
    fn heirs_of(gone: &str, source: &str) -> Vec<String> {
        let marked = |id: &str| {
            let (name, text) = ("t".into(), "#[test] fn t() {}".into());
            let test = TestItem { name, role: Role::Main, values: Values::Stated, text };
            format!("{}\n{}\n", test.marker(id), test.text)
        };
        let tests = marked("demo::first") + &marked(gone);
        let catalog = catalog_of(&format!("{source} #[cfg(test)] mod agent_tests {{\n{tests}}}"));
        let layout = Layout::read(catalog.into(), Default::default());
        let heirs = heirs(&layout.orphans()[0], &layout);
        heirs.iter().map(|heir| layout.catalog()[heir.function].id.clone()).collect()
    }

    #[test]
    fn a_renamed_function_is_known_by_its_place_and_a_moved_one_by_its_name() {
        let source = "fn sum() {} fn first() {} fn total() {} mod far { fn gone() {} fn x() {} }";
        assert_eq!(heirs_of("demo::add", source), ["demo::total", "demo::sum"]);
        assert_eq!(heirs_of("demo::gone", source), ["demo::far::gone"]);
    }

    #[test]
    fn a_method_passes_to_another_type_only_if_its_own_is_gone() {
        let source = "fn first() {} struct Kept; struct New; impl New { fn len(&self) {} }";
        assert_eq!(heirs_of("demo::Old::len", source), ["demo::New::len"]);
        assert!(heirs_of("demo::Kept::len", source).is_empty());
    }
}
