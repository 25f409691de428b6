//! Works out which features cargo turns on in a workspace's members. Asking cargo would make it
//! resolve every dependency and write `Cargo.lock`.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail};
use cargo_metadata::{Dependency, DependencyKind, Package};

use crate::error::UsageError;

/// What is turned on in one package.
#[derive(Debug, Default)]
pub struct Enabled {
    pub features: BTreeSet<String>,
    /// The dependencies that its tests are built with, by their key in the manifest, each with
    /// the features that it is asked for.
    pub dependencies: BTreeMap<String, BTreeSet<String>>,
}

/// What is turned on, by package name, when the tests of `selected` are built together.
pub fn resolve(
    members: &[Package],
    selected: &[&Package],
    flags: &clap_cargo::Features,
    applies: &dyn Fn(&Dependency) -> bool,
) -> Result<BTreeMap<String, Enabled>> {
    let mut resolver =
        Resolver { members, selected, applies, enabled: BTreeMap::new(), weak: vec![] };
    for package in selected {
        resolver.add_package(package);
        if !flags.no_default_features {
            resolver.enable(package, "default");
        }
        for feature in package.features.keys().filter(|_| flags.all_features) {
            resolver.enable(package, feature);
        }
    }
    let asked = flags.features.iter().flat_map(|list| list.split([',', ' ']));
    for feature in asked.filter(|feature| !feature.is_empty()) {
        resolver.enable_flag(feature)?;
    }
    Ok(resolver.enabled)
}

struct Resolver<'a> {
    members: &'a [Package],
    selected: &'a [&'a Package],
    applies: &'a dyn Fn(&Dependency) -> bool,
    enabled: BTreeMap<String, Enabled>,
    /// Each `dependency?/feature` met so far, with its package.
    weak: Vec<(&'a Package, &'a str, &'a str)>,
}

impl<'a> Resolver<'a> {
    fn enable_flag(&mut self, flag: &'a str) -> Result<()> {
        let mut is_known = false;
        for package in self.selected {
            let own = flag.strip_prefix(&format!("{}/", package.name)).unwrap_or(flag);
            let has_dependency = |name: &str| {
                package.dependencies.iter().any(|it| key(it) == name.trim_end_matches('?'))
            };
            if package.features.contains_key(own)
                || own.split_once('/').is_some_and(|(name, _)| has_dependency(name))
            {
                is_known = true;
                self.enable(package, own);
            }
        }
        if !is_known {
            let known: BTreeSet<&str> = self
                .selected
                .iter()
                .flat_map(|it| it.features.keys())
                .map(String::as_str)
                .collect();
            let choice = match known.is_empty() {
                true => "they declare none".to_owned(),
                false => format!("choose from {}", Vec::from_iter(known).join(", ")),
            };
            bail!(UsageError(format!("no selected package has the feature `{flag}`; {choice}")));
        }
        Ok(())
    }

    fn of(&mut self, package: &Package) -> &mut Enabled {
        self.enabled.entry(package.name.to_string()).or_default()
    }

    fn add_package(&mut self, package: &'a Package) {
        if self.enabled.contains_key(package.name.as_str()) {
            return;
        }
        self.of(package);
        for dependency in self.dependencies(package).into_iter().filter(|it| !it.optional) {
            self.add_dependency(package, dependency);
        }
    }

    fn dependencies(&self, package: &'a Package) -> Vec<&'a Dependency> {
        let is_tested = self.selected.iter().any(|selected| selected.id == package.id);
        let is_linked = |dependency: &&Dependency| match dependency.kind {
            DependencyKind::Normal => true,
            DependencyKind::Development => is_tested,
            _ => false,
        };
        package.dependencies.iter().filter(is_linked).filter(|it| (self.applies)(it)).collect()
    }

    fn add_dependency(&mut self, package: &'a Package, dependency: &'a Dependency) {
        let name = key(dependency);
        self.of(package).dependencies.entry(name.to_owned()).or_default();
        if let Some(member) = self.member(dependency) {
            self.add_package(member);
        }
        let waiting = self.weak.iter().filter(|it| it.0.id == package.id && it.1 == name);
        let mut features: Vec<&str> = waiting.map(|it| it.2).collect();
        features.extend(dependency.features.iter().map(String::as_str));
        features.extend(dependency.uses_default_features.then_some("default"));
        for feature in features {
            self.ask(package, dependency, feature);
        }
    }

    fn ask(&mut self, package: &'a Package, dependency: &'a Dependency, feature: &'a str) {
        let asked = self.of(package).dependencies.entry(key(dependency).to_owned()).or_default();
        if asked.insert(feature.to_owned())
            && let Some(member) = self.member(dependency)
        {
            self.enable(member, feature);
        }
    }

    fn member(&self, dependency: &Dependency) -> Option<&'a Package> {
        let folder = dependency.path.as_deref()?;
        self.members.iter().find(|member| member.manifest_path.parent() == Some(folder))
    }

    /// Turns on one entry of a feature's list.
    fn enable(&mut self, package: &'a Package, entry: &'a str) {
        if let Some(name) = entry.strip_prefix("dep:") {
            for dependency in self.dependencies(package).into_iter().filter(|it| key(it) == name) {
                self.add_dependency(package, dependency);
            }
        } else if let Some((name, feature)) = entry.split_once('/') {
            self.enable_in_dependency(package, name, feature);
        } else if let Some(entries) = package.features.get(entry)
            && self.of(package).features.insert(entry.to_owned())
        {
            entries.iter().for_each(|entry| self.enable(package, entry));
        }
    }

    fn enable_in_dependency(&mut self, package: &'a Package, written: &'a str, feature: &'a str) {
        let name = written.trim_end_matches('?');
        let is_weak = name != written;
        if is_weak && !self.of(package).dependencies.contains_key(name) {
            return self.weak.push((package, name, feature));
        }
        for dependency in self.dependencies(package).into_iter().filter(|it| key(it) == name) {
            if dependency.optional && !is_weak {
                self.enable(package, name);
                self.add_dependency(package, dependency);
            }
            self.ask(package, dependency, feature);
        }
    }
}

fn key(dependency: &Dependency) -> &str {
    dependency.rename.as_deref().unwrap_or(&dependency.name)
}
