//! The project's committed settings. Anyone may have written them, so they can choose no model,
//! endpoint or command, and cannot turn off the sandbox.

use std::io::ErrorKind;
use std::path::Path;
use std::str::FromStr;
use std::time::Duration;

use anyhow::{Context, Error, Result, bail, ensure};
use regex::Regex;
use serde::Deserialize;

use crate::error::UsageError;
use crate::gate::{Floors, Waiver};
use crate::judge::Bar;
use crate::options::Placement;
use crate::select::FileGlob;

/// Keys that people may well try here, and that only the user's own flags and config may set.
const USERS_KEYS: [&str; 8] =
    ["model", "command", "endpoint", "base-url", "api-key", "price", "sandbox", "no-sandbox"];

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct ProjectConfig {
    min_coverage: Option<Percent>,
    min_mutation_score: Option<Percent>,
    fail_under: Option<Percent>,
    fail_under_lines: Option<Percent>,
    fail_under_mutants: Option<Percent>,
    pub attempts: Option<std::num::NonZeroU32>,
    pub max_tokens: Option<u64>,
    pub max_cost: Option<Dollars>,
    pub max_time: Option<Span>,
    pub placement: Placement,
    pub conventions: Option<String>,
    pub skip: Vec<SkipRule>,
    pub waive: Vec<Waiver>,
}

/// One `[[skip]]` table. A function must match all that it names.
#[derive(Debug, Deserialize)]
#[serde(try_from = "SkipTable")]
pub struct SkipRule {
    function: Option<Regex>,
    file: Option<FileGlob>,
    pub reason: String,
}

impl ProjectConfig {
    /// Relative to the workspace root.
    pub const PATH: &str = ".cargo/agent-tests.toml";

    pub fn bar(&self) -> Bar {
        let default = Bar::default();
        Bar {
            min_coverage: self.min_coverage.map_or(default.min_coverage, f64::from),
            min_mutation_score: self
                .min_mutation_score
                .map_or(default.min_mutation_score, f64::from),
        }
    }

    pub fn floors(&self) -> Floors {
        Floors {
            functions: self.fail_under.map(f64::from),
            lines: self.fail_under_lines.map(f64::from),
            mutants: self.fail_under_mutants.map(f64::from),
        }
    }

    /// Every skip, waiver and lowered bar that this has and `earlier` did not.
    pub fn loosened_since(&self, earlier: &Self) -> Vec<String> {
        let is_new = |rule: &&SkipRule| earlier.skip.iter().all(|it| it.scope() != rule.scope());
        let skips = self.skip.iter().filter(is_new);
        let skips = skips.map(|rule| format!("skips {}: {}", rule.scope(), rule.reason));
        let is_new = |new: &&Waiver| {
            earlier.waive.iter().all(|it| (&it.function, &it.scope) != (&new.function, &new.scope))
        };
        let waivers = self.waive.iter().filter(is_new);
        let waivers = waivers.map(|waiver| format!("waives {waiver}: {}", waiver.reason));
        let bars = self.bars().into_iter().zip(earlier.bars());
        let lowered = bars.filter(|((_, now), (_, before))| now < before);
        let lowered =
            lowered.map(|((key, now), (_, before))| format!("lowers {key} from {before} to {now}"));
        skips.chain(waivers).chain(lowered).collect()
    }

    /// What each bar amounts to. With no floor at all, every function must pass.
    fn bars(&self) -> [(&'static str, f64); 5] {
        let (bar, floors) = (self.bar(), self.floors());
        let functions = if floors == Floors::default() { Some(100.0) } else { floors.functions };
        [
            ("min-coverage", bar.min_coverage),
            ("min-mutation-score", bar.min_mutation_score),
            ("fail-under", functions.unwrap_or(0.0)),
            ("fail-under-lines", floors.lines.unwrap_or(0.0)),
            ("fail-under-mutants", floors.mutants.unwrap_or(0.0)),
        ]
    }
}

impl FromStr for ProjectConfig {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let table: toml::Table = toml::from_str(text)?;
        if let Some(key) = table.keys().find(|key| USERS_KEYS.contains(&&*key.replace('_', "-"))) {
            bail!(
                "a project cannot set `{key}`: where source goes and how tests are confined \
                 is each user's own choice. Remove it, and see `cargo agent-tests --help`"
            );
        }
        Ok(toml::from_str(text)?)
    }
}

/// Parses a committed file, if it is there. One that does not parse is the user's to mend.
pub fn load<T: FromStr<Err = Error>>(root: &Path, path: &str) -> Result<Option<T>> {
    let refusal = |cause| UsageError(format!("cannot use {path}: {cause}")).into();
    match fs_err::read_to_string(root.join(path)) {
        Ok(text) => text.parse().map(Some).map_err(|error| refusal(format!("{error:#}"))),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) if error.kind() == ErrorKind::InvalidData => {
            Err(refusal("it is not UTF-8; save it in that encoding".to_owned()))
        }
        Err(error) => Err(error.into()),
    }
}

impl SkipRule {
    pub fn matches(&self, id: &str, path: &str) -> bool {
        self.function.as_ref().is_none_or(|pattern| pattern.is_match(id))
            && self.file.as_ref().is_none_or(|glob| glob.matches(path))
    }

    fn scope(&self) -> String {
        let named = self.function.as_ref().map(|pattern| format!(" that match `{pattern}`"));
        let placed = self.file.as_ref().map(|glob| format!(" in `{glob}`"));
        format!("the functions{}{}", placed.unwrap_or_default(), named.unwrap_or_default())
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SkipTable {
    function: Option<String>,
    file: Option<String>,
    reason: String,
}

impl TryFrom<SkipTable> for SkipRule {
    type Error = Error;

    fn try_from(SkipTable { function, file, reason }: SkipTable) -> Result<Self> {
        ensure!(function.is_some() || file.is_some(), "a skip needs a `function` or a `file`");
        ensure!(!reason.trim().is_empty(), "a skip needs a `reason`");
        let function = function.map(|pattern| pattern.parse()).transpose()?;
        Ok(Self { function, file: file.map(|glob| glob.parse()).transpose()?, reason })
    }
}

/// From 0 to 100.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "f64")]
pub struct Percent(f64);

impl TryFrom<f64> for Percent {
    type Error = Error;

    fn try_from(number: f64) -> Result<Self> {
        ensure!((0.0..=100.0).contains(&number), "a percentage is from 0 to 100");
        Ok(Self(number))
    }
}

impl FromStr for Percent {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let number: f64 = text.trim_end_matches('%').parse().context("it is not a number")?;
        number.try_into()
    }
}

impl From<Percent> for f64 {
    fn from(percent: Percent) -> Self {
        percent.0
    }
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "f64")]
pub struct Dollars(pub f64);

impl TryFrom<f64> for Dollars {
    type Error = Error;

    fn try_from(number: f64) -> Result<Self> {
        ensure!(number >= 0.0, "a cost is a number of US dollars, 0 or more");
        Ok(Self(number))
    }
}

impl FromStr for Dollars {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let number: f64 = text.trim_start_matches('$').parse().context("it is not a number")?;
        number.try_into()
    }
}

/// A length of time such as `90s` or `1h 30m`. A bare number is seconds.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Span(pub Duration);

impl FromStr for Span {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        /// Far beyond any run, and still safe to add to a clock.
        const LONGEST: Duration = Duration::from_secs(365 * 24 * 3600);
        let unit = if text.parse::<f64>().is_ok() { "s" } else { "" };
        match humantime::parse_duration(&format!("{text}{unit}")) {
            Ok(duration) => Ok(Self(duration.min(LONGEST))),
            Err(_) => bail!("write a length of time such as 90s, 10m or 2h"),
        }
    }
}

impl TryFrom<String> for Span {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn config(text: &str) -> ProjectConfig {
        text.parse().unwrap()
    }

    #[test]
    fn settings_are_read_with_a_bom_and_crlf() {
        let config = config("\u{feff}min-coverage = 90\r\nmax-time = '10m'\r\nmax-cost = 2.5\r\n");
        assert_eq!(config.bar(), Bar { min_coverage: 90.0, ..Bar::default() });
        assert_eq!(config.max_time.unwrap().0.as_secs(), 600);
    }

    #[test]
    fn a_bad_setting_is_refused_with_its_cause() {
        let cases = [
            ("min-covrage = 90", "unknown field `min-covrage`"),
            ("min-coverage = 101", "from 0 to 100"),
            ("fail-under = nan", "from 0 to 100"),
            ("max-cost = -1", "0 or more"),
            ("max-time = 'soon'", "such as 90s"),
            ("model = 'openai:any'", "a project cannot set `model`"),
            ("base_url = 'anywhere'", "a project cannot set `base_url`"),
            ("sandbox = false", "a project cannot set `sandbox`"),
            ("[[skip]]\nreason = 'why'", "needs a `function` or a `file`"),
            ("[[skip]]\nfunction = 'f'", "missing field `reason`"),
            ("[[skip]]\nfunction = '('\nreason = 'why'", "unclosed group"),
        ];
        for (text, cause) in cases {
            let refusal = format!("{:#}", text.parse::<ProjectConfig>().unwrap_err());
            assert!(refusal.contains(cause), "{refusal}");
        }
    }

    #[test]
    fn every_new_skip_waiver_and_lowered_bar_is_named() {
        let old_rule = "[[skip]]\nfunction = 'old'\nreason = 'a'\n";
        let now = config(&format!(
            "min-mutation-score = 50\nfail-under-lines = 80\n{old_rule}\
             [[skip]]\nfile = 'src/ffi'\nreason = 'b'\n\
             [[waive]]\nfunction = 'c::f'\nline = 'x();'\nreason = 'c'"
        ));
        let expected = [
            "skips the functions in `src/ffi`: b",
            "waives the line `x();` of c::f: c",
            "lowers min-mutation-score from 70 to 50",
            "lowers fail-under from 100 to 0",
        ];
        assert_eq!(now.loosened_since(&config(old_rule)), expected);
        assert!(now.loosened_since(&now).is_empty());
    }
}
