//! Which of the catalog's functions a command works on.

mod filters;
pub mod git;
mod since;

use std::collections::{BTreeMap, BTreeSet, HashSet};

use anyhow::{Result, bail};

pub use self::filters::{FileGlob, Filters};
use crate::catalog::{Catalog, Function, FunctionIx, last_segment};
use crate::config::ProjectConfig;
use crate::error::UsageError;
use crate::gate::Waivers;

#[derive(Debug, Default)]
pub struct Selected {
    /// In source order, skipped ones included.
    pub functions: Vec<FunctionIx>,
    /// Those that the catalog or the user's rules skip, with the reason.
    pub skips: BTreeMap<FunctionIx, String>,
    /// Under `--since`, the skips, waivers and lowered bars that the change adds.
    pub concessions: Vec<String>,
}

impl Selected {
    pub fn of(catalog: &Catalog, filters: &Filters, config: &ProjectConfig) -> Result<Self> {
        let mut functions = filters.by_name(catalog)?;
        if let Some(shard) = filters.shard {
            // By the file that gets the test, so that no two shards change the same one.
            let file = |function: FunctionIx| &catalog[catalog[catalog[function].module].file];
            functions.retain(|&function| shard.holds(&file(function).path));
        }
        let mut concessions = Vec::new();
        if let Some(revision) = &filters.since {
            let base = git::Base::find(&catalog.root, revision)?;
            let touched = since::touched(catalog, &base)?;
            functions.retain(|function| touched.contains(function));
            concessions = since::concessions(catalog, config, &base, &touched)?;
        }
        let waivers = Waivers::new(config.waive.clone());
        let skip = |&index: &FunctionIx| {
            let function = &catalog[index];
            let path = &catalog[function.file].path;
            let ruled = || config.skip.iter().find(|rule| rule.matches(&function.id, path));
            let reason = (function.skip.clone())
                .or_else(|| Some(format!("by the project's rule: {}", ruled()?.reason)))
                .or_else(|| Some(format!("waived: {}", waivers.reason_to_skip(&function.id)?)))?;
            Some((index, reason))
        };
        let skips = functions.iter().filter_map(skip).collect();
        Ok(Self { functions, skips, concessions })
    }

    /// How many are not skipped.
    pub fn judged(&self) -> usize {
        self.functions.len() - self.skips.len()
    }

    /// Keeps the one function that `name` stands for: its id, the end of it, or `Type::method`.
    pub fn narrow_to(&mut self, catalog: &Catalog, name: &str) -> Result<()> {
        const SUGGESTIONS: usize = 10;
        let matching = |test: &dyn Fn(&Function) -> bool| -> Vec<FunctionIx> {
            self.functions.iter().copied().filter(|&index| test(&catalog[index])).collect()
        };
        let ending = format!("::{name}");
        let tries = [
            matching(&|it| it.id == name),
            matching(&|it| it.id.ends_with(&ending)),
            matching(&|it| it.type_name.iter().any(|ty| format!("{ty}::{}", it.name) == name)),
            matching(&|it| it.id.contains(name)),
        ];
        match tries.iter().find(|found| !found.is_empty()).map(Vec::as_slice) {
            Some(&[only]) => {
                self.functions = vec![only];
                self.skips.retain(|index, _| *index == only);
                Ok(())
            }
            Some(several) => {
                let ids = several.iter().take(SUGGESTIONS).map(|&index| catalog[index].id.as_str());
                let (number, ids) = (several.len(), ids.collect::<Vec<_>>().join("\n"));
                bail!(UsageError(format!("`{name}` fits {number} functions; name one:\n{ids}")))
            }
            None => {
                let namesakes = matching(&|it| it.name == last_segment(name));
                let ids: String = namesakes
                    .iter()
                    .take(SUGGESTIONS)
                    .map(|&index| format!("\n{}", catalog[index].id))
                    .collect();
                let such_as = if ids.is_empty() { "" } else { ", such as:" };
                bail!(UsageError(format!(
                    "no function is named `{name}`; `cargo agent-tests list` shows the ids{such_as}{ids}"
                )))
            }
        }
    }
}

/// The functions that differ from the last commit. Outside git there are none.
pub fn uncommitted(catalog: &Catalog) -> BTreeSet<FunctionIx> {
    let base = git::Base::find(&catalog.root, "HEAD");
    base.and_then(|base| since::touched(catalog, &base)).unwrap_or_default()
}

/// Tells whether an id in a committed file has lost its function.
/// Nothing is known about the crates that were not selected.
pub fn gone_from(catalog: &Catalog) -> impl Fn(&str) -> bool {
    fn crate_of(id: &str) -> &str {
        id.split_once("::").map_or(id, |(name, _)| name)
    }
    let ids: HashSet<&str> = catalog.functions.iter().map(|it| it.id.as_str()).collect();
    let crates: HashSet<&str> = ids.iter().map(|id| crate_of(id)).collect();
    move |id| !ids.contains(id) && (crates.contains(crate_of(id)) || !id.contains("::"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::catalog::tests::catalog_of;

    const SOURCE: &str = "
        pub struct A;
        impl A { pub fn new() -> A { A } }
        impl Clone for A { fn clone(&self) -> A { A } }
        pub fn new() {}
        pub fn renew() {}";

    #[test]
    fn the_projects_rules_skip_with_their_reasons() {
        let catalog = catalog_of(SOURCE);
        let config = "[[skip]]\nfunction = 'clone$'\nfile = 'lib.rs'\nreason = 'trivial'\n\
                      [[waive]]\nfunction = 'demo::new'\nreason = 'empty'";
        let selected = Selected::of(&catalog, &Filters::default(), &config.parse().unwrap());
        let selected = selected.unwrap();
        let reasons: Vec<_> = selected.skips.values().collect();
        assert_eq!(reasons, ["by the project's rule: trivial", "waived: empty"]);
        assert_eq!(selected.judged(), 2);
    }

    #[test]
    fn a_name_stands_for_one_function_or_lists_the_choices() {
        let catalog = catalog_of(SOURCE);
        let found = |name| {
            let functions = catalog.function_indexes().collect();
            let mut selected = Selected { functions, ..Selected::default() };
            let narrowed = selected.narrow_to(&catalog, name);
            narrowed
                .map_or_else(|it| it.to_string(), |()| catalog[selected.functions[0]].id.clone())
        };
        assert_eq!(found("demo::new"), "demo::new");
        assert_eq!(found("A::clone"), "demo::<A as Clone>::clone");
        assert_eq!(found("rene"), "demo::renew");
        assert_eq!(found("new"), "`new` fits 2 functions; name one:\ndemo::A::new\ndemo::new");
        assert!(found("old").starts_with("no function is named"));
    }

    #[test]
    fn only_a_selected_crates_function_can_be_gone() {
        let catalog = catalog_of(SOURCE);
        let ids = ["demo::new", "demo::old", "other::old"];
        assert_eq!(ids.map(gone_from(&catalog)), [false, true, false]);
    }
}
