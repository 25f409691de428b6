//! Every mutant of the workspace in one build, each behind a run-time switch.
//!
//! Instrumenting only inserts text, and never a line break, so lines stay the user's own.

mod bodies;
mod operators;
mod shapes;
mod survey;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Range, RangeInclusive};
use std::sync::{Arc, OnceLock};

use super::SUPPORT_CRATE as SUPPORT;
use super::protocol::{Goal, MAX_SITES};
use crate::catalog::{Catalog, FileIx, FunctionIx, on_parser_stack};
use crate::evidence::Mutant;
use crate::patch::{Edit, Spliced, splice};

/// A variant that no site has: the switch is set, and nothing changes.
pub const CONTROL_VARIANT: u32 = 999;

/// A site and one of its variants, or 0 for the whole site.
pub type Withdrawn = BTreeSet<(u32, u32)>;

/// The site and variant that a piece of inserted text belongs to, if any.
type Owner = Option<(u32, u32)>;

/// Text to insert, each part with its variant, or 0.
type Pieces = Vec<(u32, String)>;

pub struct Mutants {
    catalog: Arc<Catalog>,
    /// By function, and made when first needed: a run with nothing to do needs none.
    surveys: OnceLock<Vec<Survey>>,
    /// The functions whose sites have their variants.
    mutated: BTreeSet<FunctionIx>,
    /// What did not compile.
    pub withdrawn: Withdrawn,
    instrumented: BTreeMap<FileIx, Spliced<Owner>>,
}

/// What the lab needs to know of one function's body.
#[derive(Debug, Default)]
pub struct Survey {
    /// Each before those inside it. The first is the function's entry.
    sites: Vec<Site>,
    /// The sites of code that reads the clock, the environment and the like.
    pub ambient: Vec<u32>,
    /// The sites of code that no test may run, and what it does.
    pub forbidden: Vec<(u32, &'static str)>,
    /// Lines that no test is asked to run.
    pub exempt: Vec<RangeInclusive<u32>>,
    /// Lines that end in a panic of the function's own.
    pub panicking: Vec<RangeInclusive<u32>>,
}

#[derive(Debug)]
struct Site {
    id: u32,
    /// In the file. Empty for what is put at one place.
    range: Range<usize>,
    line: u32,
    form: Form,
    /// Numbered from 1: the code, and its description.
    variants: Vec<(String, Mutant)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Form {
    /// The start of the function, from which a variant returns.
    Entry,
    /// As `Entry`, around the body of a function that returns `impl Iterator`.
    IteratorBody,
    /// Only notes that it was reached: before a statement, around an expression, or as a missing `else`.
    Probe,
    ProbeAround,
    ProbeElse,
    /// An expression that a variant replaces.
    Value,
    /// A statement that its variant leaves out.
    Statement,
    /// After the pattern of an arm that its variant disables.
    Arm,
}

impl Form {
    fn only_probes(self) -> bool {
        matches!(self, Form::Probe | Form::ProbeAround | Form::ProbeElse)
    }
}

impl Survey {
    pub fn entry(&self) -> u32 {
        self.sites.first().map_or(0, |site| site.id)
    }

    pub fn is_exempt(&self, line: u32) -> bool {
        self.exempt.iter().any(|lines| lines.contains(&line))
    }

    /// The start of the body and of each branch, with its line.
    pub fn probes(&self) -> impl Iterator<Item = (u32, u32)> {
        let probes =
            self.sites.iter().filter(|site| site.id == self.entry() || site.form.only_probes());
        probes
            .filter(|site| site.id == self.entry() || !self.is_exempt(site.line))
            .map(|site| (site.id, site.line))
    }
}

impl Mutants {
    pub fn new(catalog: Arc<Catalog>, mutated: BTreeSet<FunctionIx>, withdrawn: Withdrawn) -> Self {
        Self {
            catalog,
            surveys: OnceLock::new(),
            mutated,
            withdrawn,
            instrumented: BTreeMap::new(),
        }
    }

    pub fn survey(&self, function: FunctionIx) -> &Survey {
        let survey_all = || {
            let survey = |next_site: &mut u32, function| {
                let survey = survey::survey(&self.catalog, function, *next_site);
                *next_site += survey.sites.len() as u32;
                Some(survey)
            };
            on_parser_stack(|| self.catalog.function_indexes().scan(1, survey).collect())
        };
        &self.surveys.get_or_init(survey_all)[function.0]
    }

    /// Whether the switch has room for every site.
    pub fn fit_the_switch(&self) -> bool {
        self.catalog
            .function_indexes()
            .map(|function| self.survey(function).sites.len())
            .sum::<usize>()
            < MAX_SITES
    }

    /// The function's mutants that compile, as far as is known.
    pub fn of(&self, function: FunctionIx) -> impl Iterator<Item = (Goal, &Mutant)> {
        self.survey(function).sites.iter().flat_map(move |site| {
            let goal = |variant, mutant: &Mutant| Goal {
                site: site.id,
                variant,
                whole_body: mutant.whole_body,
            };
            self.live_variants(function, site)
                .map(move |(variant, (_, mutant))| (goal(variant, mutant), mutant))
        })
    }

    fn live_variants<'a>(
        &'a self,
        function: FunctionIx,
        site: &'a Site,
    ) -> impl Iterator<Item = (u32, &'a (String, Mutant))> {
        let live = self.mutated.contains(&function) && !self.withdrawn.contains(&(site.id, 0));
        (1..)
            .zip(&site.variants)
            .filter(move |(variant, _)| live && !self.withdrawn.contains(&(site.id, *variant)))
    }

    fn is_placed(&self, function: FunctionIx, site: &Site) -> bool {
        let needs_variants = matches!(site.form, Form::Value | Form::Statement | Form::Arm);
        !self.withdrawn.contains(&(site.id, 0))
            && (!needs_variants || self.live_variants(function, site).next().is_some())
    }

    /// By path, the text of each file with its sites, and with the `other` edits.
    pub fn instrument(&mut self, other: &[(FileIx, Edit)]) -> BTreeMap<String, String> {
        let catalog = &*self.catalog;
        // At one offset, inner sites close first, and then outer ones open first.
        let mut edits = BTreeMap::<FileIx, Vec<_>>::new();
        for function in catalog.function_indexes() {
            for site in
                self.survey(function).sites.iter().filter(|site| self.is_placed(function, site))
            {
                let (opening, closing) = self.texts(function, site);
                let pieces = |offset, texts: Vec<(u32, String)>, order| {
                    texts.into_iter().map(move |(variant, text)| {
                        (order, Edit::insert(offset, text, Some((site.id, variant))))
                    })
                };
                let file = edits.entry(catalog[function].file).or_default();
                file.extend(pieces(site.range.start, opening, (true, site.id.into())));
                file.extend(pieces(site.range.end, closing, (false, -i64::from(site.id))));
            }
        }
        for (file, edit) in other {
            let edit = Edit { range: edit.range.clone(), text: edit.text.clone(), tag: None };
            edits.entry(*file).or_default().push(((true, i64::MAX), edit));
        }
        let instrument = |(file, mut edits): (FileIx, Vec<_>)| {
            edits.sort_by_key(|(order, _)| *order);
            (file, splice(&catalog[file].text, edits.into_iter().map(|(_, edit)| edit).collect()))
        };
        self.instrumented = edits.into_iter().map(instrument).collect();
        self.instrumented
            .iter()
            .map(|(file, spliced)| (catalog[*file].path.clone(), spliced.text.clone()))
            .collect()
    }

    /// What goes before the site's range and what after, in pieces that each belong to one variant.
    fn texts(&self, function: FunctionIx, site: &Site) -> (Pieces, Pieces) {
        let at = format!("{SUPPORT}::at({})", site.id);
        let variants: Vec<(u32, &str)> = self
            .live_variants(function, site)
            .map(|(number, (code, _))| (number, code.as_str()))
            .collect();
        let plain = |text: String| vec![(0, text)];
        let returning = |wrapper: &str, rest: &str| {
            let arms = variants
                .iter()
                .map(|(number, code)| (*number, format!("{number} => return {wrapper}({code}), ")));
            plain(format!("match {at} {{ "))
                .into_iter()
                .chain(arms)
                .chain(plain(format!("_ => {{}} }}; {rest}")))
                .collect()
        };
        match site.form {
            Form::IteratorBody if !variants.is_empty() => {
                let stand_in = format!("{SUPPORT}::StandIn");
                (
                    returning(&format!("{stand_in}::Mutant"), &format!("{stand_in}::Original({{ ")),
                    plain(" })".into()),
                )
            }
            Form::Entry if !variants.is_empty() => (returning("", ""), Vec::new()),
            Form::Entry | Form::IteratorBody | Form::Probe => {
                (plain(format!("{at}; ")), Vec::new())
            }
            Form::ProbeAround => (plain(format!("{{ {at}; ")), plain(" }".into())),
            Form::ProbeElse => (Vec::new(), plain(format!(" else {{ {at}; }}"))),
            Form::Statement => (plain(format!("if {at} == 0 {{ ")), plain(" }".into())),
            Form::Arm => (plain(format!(" if {at} == 0")), Vec::new()),
            // The original comes first, so that it sets the type and a mutant gets the blame.
            Form::Value => {
                let last = variants.last().map(|(number, _)| *number);
                let pattern = |number: u32| {
                    if Some(number) == last { "_".into() } else { number.to_string() }
                };
                let arms = variants
                    .iter()
                    .map(|(number, code)| (*number, format!(", {} => {code}", pattern(*number))));
                (plain(format!("(match {at} {{ 0 => ")), arms.chain(plain(" })".into())).collect())
            }
        }
    }

    /// What to withdraw for an error with these spans in the instrumented text, the primary first.
    /// Empty when the sites cannot be the cause.
    pub fn blame(&self, spans: &[(FileIx, Range<usize>)]) -> Withdrawn {
        let catalog = &*self.catalog;
        let placed = spans
            .iter()
            .filter_map(|(file, span)| Some((*file, self.instrumented.get(file)?, span)));
        let mut tags = placed.clone().filter_map(|(_, text, span)| text.piece_at(span.start)?.tag);
        if let Some(variant) = tags.find(|(_, variant)| *variant > 0) {
            return [variant].into();
        }
        let original = |(file, text, span): (FileIx, &Spliced<_>, &Range<usize>)| {
            (file, text.original_offset(span.start)..text.original_offset(span.end.max(1) - 1) + 1)
        };
        let spans: Vec<(FileIx, Range<usize>)> = placed.map(original).collect();
        let holds_span = |function: &FunctionIx| {
            let function = &catalog[*function];
            spans
                .iter()
                .any(|(file, span)| *file == function.file && function.span.contains(&span.start))
        };
        let functions = catalog.function_indexes().filter(holds_span);
        let sites: Vec<&Site> = functions
            .flat_map(|f| self.survey(f).sites.iter().filter(move |site| self.is_placed(f, site)))
            .collect();
        let inner = |site: &Site| matches!(site.form, Form::Value | Form::Statement | Form::Arm);
        let touched = |site: &Site| {
            spans.iter().any(|(_, span)| span.start < site.range.end && site.range.start < span.end)
        };
        // Borrow and move errors point away from their cause, so the net widens until it holds something.
        let nets: [&dyn Fn(&Site) -> bool; 5] = [
            &|site| inner(site) && touched(site),
            &|site| site.form == Form::IteratorBody && !self.withdrawn.contains(&(site.id, 1)),
            &|site| site.form == Form::Statement,
            &inner,
            &|_| true,
        ];
        // A site loses its variants first, as an entry must still note that it was reached.
        let rest = |site: &&Site| {
            let variants = (1..=site.variants.len() as u32).map(|variant| (site.id, variant));
            let live: Vec<_> =
                variants.filter(|variant| !self.withdrawn.contains(variant)).collect();
            if live.is_empty() { vec![(site.id, 0)] } else { live }
        };
        let caught = |net: &dyn Fn(&Site) -> bool| {
            sites.iter().filter(|site| net(site)).flat_map(rest).collect::<Withdrawn>()
        };
        nets.into_iter().map(caught).find(|caught| !caught.is_empty()).unwrap_or_default()
    }
}
