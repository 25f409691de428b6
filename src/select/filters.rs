//! The flags that narrow a selection.

use std::fmt;
use std::path::Path;
use std::str::FromStr;

use anyhow::{Error, Result, bail};
use globset::{GlobBuilder, GlobMatcher};
use regex::Regex;
use sha2::{Digest, Sha256};

use crate::catalog::{Catalog, FunctionIx};
use crate::error::UsageError;

#[derive(Debug, Default, clap::Args)]
#[command(next_help_heading = "Function Selection")]
pub struct Filters {
    /// Only the functions whose id matches (repeatable)
    #[arg(long, global = true, value_name = "REGEX")]
    pub only: Vec<Regex>,
    /// Leave out the functions whose id matches (repeatable)
    #[arg(long, global = true, value_name = "REGEX")]
    pub skip: Vec<Regex>,
    /// Only the functions in these files or folders (repeatable)
    #[arg(long, global = true, value_name = "GLOB")]
    pub file: Vec<FileGlob>,
    /// Only what changed since the merge base with REV, uncommitted work included
    #[arg(long, global = true, value_name = "REV")]
    pub since: Option<String>,
    /// Only part K of N, from 1; each file belongs to one part
    #[arg(long, global = true, value_name = "K/N")]
    pub shard: Option<Shard>,
}

impl Filters {
    /// Applies `--only`, `--skip` and `--file`, each of which must match something.
    pub(super) fn by_name(&self, catalog: &Catalog) -> Result<Vec<FunctionIx>> {
        let here = dunce::canonicalize(".")?;
        let named = |pattern: &Regex, index: FunctionIx| pattern.is_match(&catalog[index].id);
        let placed = |glob: &FileGlob, index: FunctionIx| {
            let path = &catalog[catalog[index].file].path;
            let absolute = catalog.root.join(path);
            glob.matches(path)
                || glob.matches(absolute.strip_prefix(&here).unwrap_or(&absolute))
                || Path::new(&glob.text).is_absolute() && glob.matches(&absolute)
        };
        let all = || catalog.function_indexes();
        for (flag, patterns) in [("--only", &self.only), ("--skip", &self.skip)] {
            if let Some(idle) = patterns.iter().find(|it| !all().any(|index| named(it, index))) {
                return Err(matches_nothing(&format!("{flag} '{idle}'")));
            }
        }
        if let Some(idle) = self.file.iter().find(|it| !all().any(|index| placed(it, index))) {
            return Err(matches_nothing(&format!("--file '{idle}'")));
        }
        let wanted = |&index: &FunctionIx| {
            (self.only.is_empty() || self.only.iter().any(|it| named(it, index)))
                && (self.file.is_empty() || self.file.iter().any(|it| placed(it, index)))
                && !self.skip.iter().any(|it| named(it, index))
        };
        let mut functions: Vec<_> = all().filter(wanted).collect();
        if functions.is_empty() && !catalog.functions.is_empty() {
            return Err(matches_nothing("the combination of --only, --skip and --file"));
        }
        functions.sort_by_key(|&index| (&catalog[catalog[index].file].path, catalog[index].line));
        Ok(functions)
    }
}

fn matches_nothing(filter: &str) -> Error {
    let next = "`cargo agent-tests list` shows the ids and files";
    UsageError(format!("{filter} matches no function; {next}")).into()
}

/// Matches a file or a folder above it. Without a slash, it matches such a name at any depth.
#[derive(Clone, Debug)]
pub struct FileGlob {
    text: String,
    matcher: GlobMatcher,
}

impl FileGlob {
    pub fn matches(&self, path: impl AsRef<Path>) -> bool {
        path.as_ref().ancestors().any(|path| self.matcher.is_match(path))
    }
}

impl FromStr for FileGlob {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let slashed = text.replace(std::path::MAIN_SEPARATOR, "/");
        let slashed = slashed.trim_end_matches('/');
        let depth = if slashed.contains('/') { "" } else { "**/" };
        let pattern = format!("{depth}{}", slashed.trim_start_matches("./"));
        let glob = GlobBuilder::new(&pattern).literal_separator(true).build()?;
        Ok(Self { text: text.to_owned(), matcher: glob.compile_matcher() })
    }
}

impl fmt::Display for FileGlob {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.text)
    }
}

/// Whole files are shared out, so that the patches of different shards apply together.
#[derive(Clone, Copy, Debug)]
pub struct Shard {
    part: u64,
    of: u64,
}

impl Shard {
    pub(super) fn holds(self, path: &str) -> bool {
        let digest = Sha256::digest(path);
        let hash = digest.iter().take(8).fold(0, |hash, byte| hash << 8 | u64::from(*byte));
        hash % self.of + 1 == self.part
    }
}

impl FromStr for Shard {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.split_once('/').map(|(part, of)| (part.parse(), of.parse())) {
            Some((Ok(part), Ok(of))) if (1..=of).contains(&part) => Ok(Self { part, of }),
            _ => bail!("write K/N with K from 1 to N, such as 1/4"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_glob_matches_names_paths_and_folders() {
        let matches = |glob: &str| glob.parse::<FileGlob>().unwrap().matches("src/a b/größe.rs");
        let fitting = ["größe.rs", "*.rs", "a b", "src/", "./src/a b/*.rs", "src/**/*.rs"];
        assert_eq!(fitting.map(matches), [true; 6]);
        assert_eq!(["src/*.rs", "a", "./größe.rs", "lib/**"].map(matches), [false; 4]);
    }

    #[test]
    fn each_file_is_in_exactly_one_shard() {
        let shards = ["1/3", "2/3", "3/3"].map(|text| text.parse::<Shard>().unwrap());
        let paths: Vec<_> = (0..60).map(|n| format!("src/m{n}.rs")).collect();
        assert!(paths.iter().all(|it| shards.iter().filter(|shard| shard.holds(it)).count() == 1));
        assert!(shards.iter().all(|shard| paths.iter().any(|it| shard.holds(it))));
        assert!(["0/3", "4/3", "1/0", "3", "a/b"].iter().all(|it| it.parse::<Shard>().is_err()));
    }
}
