//! What an author is told about a function: ranked, cut to fit, and worded by templates.

mod calls;
mod context;
mod examples;
mod excerpt;
mod feedback;
mod index;
mod lookup;
mod reach;
mod templates;
#[cfg(test)]
mod tests;
mod text;

use std::sync::Arc;

use anyhow::Result;
use minijinja::{Value, context};

use self::context::Context;
use self::feedback::Gaps;
use self::index::CallIndex;
pub use self::lookup::lookups_in;
use self::templates::{Template, Templates};
use self::text::Allowance;
use super::{Feedback, Prompt, Style};
use crate::catalog::{Catalog, FunctionIx, Package};

// The most bytes that each part gets, however much room there is: every token is paid for.
const DOCS_BYTES: usize = 1_600;
const SOURCE_BYTES: usize = 24_000;
const FIRST_CONTEXT_BYTES: usize = 3_000;
const LATER_CONTEXT_BYTES: usize = 5_000;
const KEPT_BYTES: usize = 3_000;
const EXAMPLE_BYTES: usize = 600;
const LOOKUPS_BYTES: usize = 6_000;
const SUMMARY_BYTES: usize = 300;
const DEPENDENCIES_SHOWN: usize = 12;

pub struct Briefer {
    catalog: Arc<Catalog>,
    calls: CallIndex,
    templates: Templates,
    rules: String,
}

pub struct BriefRequest<'a> {
    pub function: FunctionIx,
    pub style: Style,
    /// The bytes that the whole prompt may take. Only the rules and a signature are never cut.
    pub budget: usize,
    pub feedback: &'a Feedback,
    /// Every accepted test so far. The most useful one or two are shown.
    pub accepted: &'a [(FunctionIx, String)],
    /// A test of this function that compiles.
    pub example: Option<&'a str>,
}

impl Briefer {
    pub fn new(catalog: Arc<Catalog>, conventions: Option<String>) -> Result<Self> {
        let templates = Templates::load(&catalog.root)?;
        let conventions = text::tidy(&conventions.unwrap_or_default());
        let rules = templates.render(Template::System, context! { conventions })?;
        Ok(Self { catalog, calls: CallIndex::default(), templates, rules })
    }

    pub fn prompt(&self, request: &BriefRequest) -> Result<Prompt> {
        // What the templates add around the parts is known only once they are rendered.
        let mut bytes = request.budget;
        loop {
            let prompt = match request.style {
                Style::Stated => self.stated(request, Allowance::new(bytes))?,
                Style::CallsOnly => self.calls_only(request, Allowance::new(bytes))?,
            };
            let excess = prompt.bytes().saturating_sub(request.budget);
            if excess == 0 || bytes == 0 {
                return Ok(prompt);
            }
            bytes = bytes.saturating_sub(excess.max(bytes / 16));
        }
    }

    /// Only what is missing, for an author that still has the function's brief before it.
    pub fn answer(&self, function: FunctionIx, feedback: &Feedback) -> Result<String> {
        let gaps = Gaps::new(&self.catalog, function, &feedback.evidence).without_source();
        let variables = context! {
            lookups => self.looked_up(function, feedback),
            problems => feedback::problems(feedback).join("\n\n"),
            claims => feedback::claims(feedback).join("\n\n"),
            missed_lines => gaps.lines().join("\n"),
            missed_mutants => gaps.mutants().join("\n"),
            unasserted => feedback.evidence.reached && !feedback.evidence.asserted,
        };
        self.templates.render(Template::Answer, variables)
    }

    fn looked_up(&self, function: FunctionIx, feedback: &Feedback) -> String {
        let definitions = feedback.lookups.iter().map(|name| self.lookup(function, name));
        definitions.collect::<Vec<_>>().join("\n\n")
    }

    /// The source of what a name or path means near a function, or word that there is none.
    pub fn lookup(&self, function: FunctionIx, name: &str) -> String {
        lookup::definitions(&self.catalog, self.catalog[function].module, name)
    }

    /// As [`Self::lookup`], from the root of the function's crate, so that no module's own meaning wins.
    pub fn lookup_in_crate(&self, function: FunctionIx, name: &str) -> String {
        lookup::definitions(&self.catalog, self.catalog.target_of(function).root, name)
    }

    /// The parts take their room in the order in which they matter.
    fn stated(&self, request: &BriefRequest, mut room: Allowance) -> Result<Prompt> {
        let (catalog, feedback, index) = (&*self.catalog, request.feedback, request.function);
        let (function, target) = (&catalog[index], catalog.target_of(index));
        let package = &catalog[target.package];
        let gaps = Gaps::new(catalog, index, &feedback.evidence);
        room.spend(self.rules.len());

        let for_source = room.share(SOURCE_BYTES) * 2 / 3;
        let source =
            excerpt::under_test(catalog, index, DOCS_BYTES, for_source, gaps.need_numbers());
        room.spend(source.len());
        let claims = room.whole(feedback::claims(feedback), "\n\n");
        let problems = room.whole(feedback::problems(feedback), "\n\n");
        let missed_lines = room.whole(gaps.lines(), "\n");
        let missed_mutants = room.whole(gaps.mutants(), "\n");
        let lookups = room.clipped(&self.looked_up(index, feedback), LOOKUPS_BYTES);
        let mut test =
            |test: Option<&str>, most| room.clipped(&examples::bare(test.unwrap_or("")), most);
        let kept = test(feedback.kept.as_deref(), KEPT_BYTES);
        let example = test(request.example.filter(|_| feedback.kept.is_none()), EXAMPLE_BYTES);

        let struggling = !feedback.problems.is_empty() || feedback.kept.is_some();
        let most = if struggling { LATER_CONTEXT_BYTES } else { FIRST_CONTEXT_BYTES };
        let found = Context::gather(catalog, &self.calls, index, room.share(most));
        room.spend(found.definitions.len());
        let accepted = match feedback.kept {
            None => room.whole(examples::most_useful(catalog, index, request.accepted), "\n"),
            Some(_) => String::new(),
        };
        let is_async = function.signature.is_async || mentions_futures(&source);
        let summary = text::first_paragraph(&catalog[target.root].docs, room.share(SUMMARY_BYTES));

        let task = context! {
            id => function.id.as_str(),
            name => function.name.as_str(),
            file => catalog[function.file].path.as_str(),
            edition => target.edition,
            rust_version => package.rust_version.clone().unwrap_or_default(),
            no_std => target.no_std,
            dependencies => list(package.dependencies.iter().take(DEPENDENCIES_SHOWN).cloned()),
            nested => function.nested,
            needs_unsafe => function.needs_unsafe,
            runtime => async_runtime(package).unwrap_or_default(),
            definitions => found.definitions,
            in_scope => list(found.in_scope),
            imports => list(found.imports),
            reached => feedback.evidence.reached,
            unasserted => feedback.evidence.reached && !feedback.evidence.asserted,
            source, is_async, lookups, accepted, example, kept, problems, claims, missed_lines, missed_mutants,
        };
        let summary = if summary.is_empty() { summary } else { format!("//! {summary}") };
        let shared = context! { crate => target.crate_name(), summary };
        Ok(Prompt {
            system: self.rules.clone(),
            shared: self.templates.render(Template::Shared, shared)?,
            task: self.templates.render(Template::Task, task)?,
        })
    }

    fn calls_only(&self, request: &BriefRequest, room: Allowance) -> Result<Prompt> {
        let task = calls::variables(&self.catalog, &self.calls, request, room);
        Ok(Prompt {
            system: self.templates.render(Template::CallsSystem, context! {})?,
            shared: String::new(),
            task: self.templates.render(Template::CallsTask, task)?,
        })
    }
}

fn list(items: impl IntoIterator<Item = String>) -> Value {
    items.into_iter().map(Value::from).collect()
}

fn mentions_futures(source: &str) -> bool {
    text::words(source).any(|word| matches!(word, "Future" | "Poll" | "await" | "tokio"))
}

/// How a test of this package runs a future.
fn async_runtime(package: &Package) -> Option<&'static str> {
    let has = |feature: &str| package.dependency_features.iter().any(|asked| asked == feature);
    let has_runtime = has("tokio/rt") || has("tokio/rt-multi-thread");
    if has("tokio/full") || (has_runtime && has("tokio/macros")) {
        return Some("#[tokio::test]");
    }
    if has_runtime {
        return Some("tokio::runtime::Builder::new_current_thread()");
    }
    let executors = [
        "async_std::task::block_on",
        "smol::block_on",
        "futures::executor::block_on",
        "futures_executor::block_on",
        "futures_lite::future::block_on",
        "pollster::block_on",
        "tokio_test::block_on",
    ];
    executors.into_iter().find(|path| {
        package.dependencies.iter().any(|name| path.split("::").next() == Some(name.as_str()))
    })
}
