//! The prompts' wording. A project overrides a template with a file of the same name.

use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use minijinja::syntax::SyntaxConfig;
use minijinja::{Environment, UndefinedBehavior, Value};

use super::text;

const OVERRIDES: &str = ".cargo/agent-tests";
const LARGEST_TEMPLATE: u64 = 64 << 10;

#[derive(Clone, Copy)]
pub enum Template {
    System,
    Shared,
    Task,
    /// Included by the task and by the answer.
    Missing,
    Answer,
    CallsSystem,
    CallsTask,
}

impl Template {
    const ALL: [Self; 7] = [
        Self::System,
        Self::Shared,
        Self::Task,
        Self::Missing,
        Self::Answer,
        Self::CallsSystem,
        Self::CallsTask,
    ];

    /// Its file's name and its built-in text.
    fn file(self) -> (&'static str, &'static str) {
        match self {
            Self::System => ("system.md", include_str!("../prompts/system.md")),
            Self::Shared => ("shared.md", include_str!("../prompts/shared.md")),
            Self::Task => ("task.md", include_str!("../prompts/task.md")),
            Self::Missing => ("missing.md", include_str!("../prompts/missing.md")),
            Self::Answer => ("answer.md", include_str!("../prompts/answer.md")),
            Self::CallsSystem => ("calls-system.md", include_str!("../prompts/calls-system.md")),
            Self::CallsTask => ("calls-task.md", include_str!("../prompts/calls-task.md")),
        }
    }
}

pub struct Templates(Environment<'static>);

impl Templates {
    pub fn load(root: &Path) -> Result<Self> {
        let mut environment = Environment::new();
        environment
            .set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build()?);
        environment.set_undefined_behavior(UndefinedBehavior::Strict);
        environment.add_filter("fenced", |text: &str, language: Option<&str>| {
            text::fenced(text, language.unwrap_or("rust"))
        });
        for (name, built_in) in Template::ALL.map(Template::file) {
            let source = read_override(root, name).with_context(|| advice(name))?;
            let source = text::tidy(source.as_deref().unwrap_or(built_in));
            environment.add_template_owned(name, source).map_err(|error| explain(name, &error))?;
        }
        Ok(Self(environment))
    }

    pub fn render(&self, template: Template, variables: Value) -> Result<String> {
        let (name, _) = template.file();
        let rendered = self.0.get_template(name).and_then(|template| template.render(variables));
        Ok(rendered.map_err(|error| explain(name, &error))?.trim().to_owned())
    }
}

fn read_override(root: &Path, name: &str) -> Result<Option<String>> {
    let path = match dunce::canonicalize(root.join(OVERRIDES).join(name)) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            return Ok(None);
        }
        path => path?,
    };
    // Otherwise a checkout could have any of the user's files sent to the provider.
    ensure!(path.starts_with(root), "it is a link that leaves the workspace");
    let metadata = fs_err::metadata(&path)?;
    ensure!(
        metadata.is_file() && metadata.len() <= LARGEST_TEMPLATE,
        "it must be a file of at most {} KiB",
        LARGEST_TEMPLATE >> 10
    );
    Ok(Some(fs_err::read_to_string(path)?))
}

fn explain(name: &str, error: &minijinja::Error) -> anyhow::Error {
    anyhow!("{error}").context(advice(name))
}

fn advice(name: &str) -> String {
    format!(
        "cannot use the template {OVERRIDES}/{name} (correct it, or remove it to get the built-in one)"
    )
}
