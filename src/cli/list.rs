//! `list`: the functions, without building anything.

use anyhow::Result;

use super::exit::Exit;
use super::flags::{Common, Format};
use super::session::Session;
use crate::report::formats::json;
use crate::report::terminal::{self, Listed};
use crate::report::text::count;

/// List the functions, and why any is skipped
#[derive(clap::Args)]
pub struct List {}

impl List {
    pub fn run(self, common: &Common) -> Result<Exit> {
        let Session { shell, format, project, selected, .. } = Session::open(common)?;
        let catalog = &project.catalog;
        let listed = selected.functions.iter().map(|index| Listed {
            id: &catalog[*index].id,
            file: &catalog[catalog[*index].file].path,
            line: catalog[*index].line,
            skip: selected.skips.get(index).map(String::as_str),
        });
        let listed: Vec<_> = listed.collect();
        match format {
            Format::Human => shell.answer(|page| terminal::list(page, &listed))?,
            Format::Json => shell.print(&json::list(&listed))?,
        }
        let functions = count(listed.len(), "function", "functions");
        shell.status("Listed", &format!("{functions}, {} skipped", selected.skips.len()));
        selected.concessions.iter().for_each(|concession| shell.warn(concession));
        if let lines @ 1.. = catalog.files.iter().map(|file| file.macro_lines as usize).sum() {
            let lines = count(lines, "line is", "lines are");
            shell.note(&format!("{lines} in macros, whose functions are not listed or judged"));
        }
        Ok(Exit::Passed)
    }
}
