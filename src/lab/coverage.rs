//! Turns a test's raw profile into the lines that it ran, as `llvm-cov` would, with no LLVM tools.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use llvm_profparser::coverage::coverage_mapping::read_object_file;
use llvm_profparser::{Counter, CounterType, ExprKind, Expression, RegionKind};

use crate::catalog::{Catalog, FileIx, FunctionIx};

/// The parser would misread a layout that it does not know, rather than refuse it.
const KNOWN_VERSIONS: std::ops::RangeInclusive<u32> = 8..=11;

/// An executable line, as far as it belongs to one function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Line {
    pub owner: Owner,
    pub file: FileIx,
    pub number: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Owner {
    Function(FunctionIx),
    /// Code that the catalog does not list, such as a macro's.
    Unlisted,
    Test,
}

/// One binary's map from counters to lines.
pub struct Mapping {
    pub lines: Vec<Line>,
    /// By the hash of a compiled function's name.
    records: HashMap<u64, Record>,
    /// For each distinct stretch of source, the lines whose count it decides.
    regions: Vec<Vec<usize>>,
}

struct Record {
    expressions: Vec<Expression>,
    regions: Vec<(Counter, usize)>,
}

/// The first and last line and column.
type Stretch = ((u32, usize), (u32, usize));

impl Mapping {
    pub fn read(binary: &Path, tree_root: &Path, catalog: &Catalog) -> Result<Self> {
        let parsed = std::panic::catch_unwind(|| read_object_file(binary, 10))
            .unwrap_or_else(|_| Err(anyhow!("it is malformed")));
        let parsed = parsed
            .with_context(|| format!("could not read the coverage map of {}", binary.display()))?;
        let by_path: HashMap<_, _> = catalog
            .files
            .iter()
            .enumerate()
            .map(|(index, file)| (tree_root.join(&file.path), FileIx(index)))
            .collect();
        let known = |path: &std::path::PathBuf| {
            let file = by_path.get(path).or_else(|| by_path.get(&dunce::canonicalize(path).ok()?));
            file.copied()
                .filter(|_| !is_a_tests_own_copy(path.strip_prefix(tree_root).unwrap_or(path)))
        };
        let mut file_tables = HashMap::<u64, Vec<Option<FileIx>>>::new();
        let mut stretches = BTreeMap::<(FileIx, Stretch), usize>::new();
        let mut records = HashMap::new();
        for function in &parsed.cov_fun {
            let table = function.header.filenames_ref;
            let files = file_tables
                .entry(table)
                .or_insert_with(|| parsed.get_files_from_id(table).iter().map(known).collect());
            let mut regions = Vec::new();
            for region in function.regions.iter().filter(|region| region.kind == RegionKind::Code) {
                let Some(Some(file)) = files.get(region.file_id) else { continue };
                let place = &region.loc;
                let stretch = (
                    (place.line_start as u32, place.column_start),
                    (place.line_end as u32, place.column_end),
                );
                let next = stretches.len();
                regions.push((region.count, *stretches.entry((*file, stretch)).or_insert(next)));
            }
            // A placeholder for an unused function may share the name of a real one.
            if !regions.is_empty()
                && (function.header.fn_hash != 0
                    || !records.contains_key(&function.header.name_hash))
            {
                records.insert(
                    function.header.name_hash,
                    Record { expressions: function.expressions.clone(), regions },
                );
            }
        }
        let (lines, regions) = lines_of(&stretches, catalog);
        Ok(Self { lines, records, regions })
    }

    /// The lines that ran. A process that was killed leaves no profile, and so proves none.
    pub fn lines_run(&self, profile: &[u8]) -> Result<Vec<Line>> {
        let Some(version) =
            profile.get(8..12).and_then(|bytes| bytes.try_into().ok()).map(u32::from_le_bytes)
        else {
            return Ok(Vec::new());
        };
        ensure!(
            KNOWN_VERSIONS.contains(&version),
            "this toolchain writes coverage profiles of version {version}, and only {KNOWN_VERSIONS:?} are known; update cargo-agent-tests or use another toolchain"
        );
        let Ok(Ok(profile)) = std::panic::catch_unwind(|| llvm_profparser::parse_bytes(profile))
        else {
            return Ok(Vec::new());
        };
        let mut ran = vec![false; self.lines.len()];
        for counted in profile
            .records()
            .iter()
            .filter(|counted| counted.counts().iter().any(|count| *count > 0))
        {
            let Some(record) = counted.name_hash.and_then(|hash| self.records.get(&hash)) else {
                continue;
            };
            let mut known = vec![None; record.expressions.len()];
            for (counter, region) in &record.regions {
                if evaluate(*counter, counted.counts(), &record.expressions, &mut known) > 0 {
                    self.regions[*region].iter().for_each(|line| ran[*line] = true);
                }
            }
        }
        Ok(self.lines.iter().zip(ran).filter(|(_, ran)| *ran).map(|(line, _)| *line).collect())
    }
}

/// An integration test with `#[path = "../src/…"]` runs code that it compiled itself, not the crate's.
fn is_a_tests_own_copy(path: &Path) -> bool {
    let mut from_tests = path.iter().skip_while(|name| *name != "tests");
    from_tests.any(|name| name == "..") && from_tests.any(|name| name == "src")
}

fn evaluate(
    counter: Counter,
    counts: &[u64],
    expressions: &[Expression],
    known: &mut [Option<i64>],
) -> i64 {
    let index = counter.id as usize;
    match (counter.kind, expressions.get(index)) {
        (CounterType::ProfileInstrumentation, _) => {
            counts.get(index).map_or(0, |count| *count as i64)
        }
        (CounterType::Expression(kind), Some(expression)) => known[index].unwrap_or_else(|| {
            let [left, right] = [expression.lhs, expression.rhs]
                .map(|side| evaluate(side, counts, expressions, known));
            *known[index].insert(if kind == ExprKind::Add {
                left.saturating_add(right)
            } else {
                left.saturating_sub(right)
            })
        }),
        _ => 0,
    }
}

/// A line ran if a stretch that starts on it did, or the innermost one that reaches it from above.
fn lines_of(
    stretches: &BTreeMap<(FileIx, Stretch), usize>,
    catalog: &Catalog,
) -> (Vec<Line>, Vec<Vec<usize>>) {
    let mut functions = BTreeMap::<(FileIx, usize), FunctionIx>::new();
    functions.extend(
        catalog
            .function_indexes()
            .map(|index| ((catalog[index].file, catalog[index].span.start), index)),
    );
    let owner = |file: FileIx, offset: usize| {
        let latest =
            functions.range((file, 0)..=(file, offset)).next_back().map(|(_, function)| *function);
        let mut enclosing = std::iter::successors(latest, |function| catalog[*function].parent);
        match enclosing.find(|function| catalog[*function].span.contains(&offset)) {
            _ if catalog[file].test_code.iter().any(|range| range.contains(&offset)) => Owner::Test,
            Some(function) => Owner::Function(function),
            None => Owner::Unlisted,
        }
    };
    let mut deciders = BTreeMap::<Line, (Vec<usize>, Option<(Stretch, usize)>)>::new();
    for (&(file, stretch @ ((first, column), (last, _))), region) in stretches {
        let owner = owner(file, catalog[file].line_start(first) + column.saturating_sub(1));
        deciders.entry(Line { owner, file, number: first }).or_default().0.push(*region);
        for number in first + 1..=last {
            let from_above = &mut deciders.entry(Line { owner, file, number }).or_default().1;
            // Stretches come by start, and of two that start together, the shorter first.
            if from_above.is_none_or(|(outer, _)| outer.0 < stretch.0) {
                *from_above = Some((stretch, *region));
            }
        }
    }
    let mut regions = vec![Vec::new(); stretches.len()];
    for (line, (starting, from_above)) in deciders.values().enumerate() {
        starting
            .iter()
            .chain(from_above.iter().map(|(_, region)| region))
            .for_each(|region| regions[*region].push(line));
    }
    (deciders.into_keys().collect(), regions)
}
