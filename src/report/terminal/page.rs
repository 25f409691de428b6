//! Styled lines in cargo's manner. All text enters through [`Line::push`], which makes it inert.

use console::{Style, measure_text_width};

use crate::judge::Status;
use crate::report::text::inert;

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dim();
pub const GOOD: Style = Style::new().green().bold();
pub const BUSY: Style = Style::new().cyan().bold();
pub const WARN: Style = Style::new().yellow().bold();
pub const BAD: Style = Style::new().red().bold();
pub const FOUND: Style = Style::new().magenta().bold();

/// The column at which cargo's status lines put their text.
pub const MARGIN: usize = 13;

/// How many entries of a list are shown without `--verbose`.
const SHORT_LIST: usize = 15;

pub struct Page {
    lines: Vec<Line>,
    /// The terminal's. Nothing is wrapped for a file or a pipe.
    pub(super) width: Option<usize>,
    pub(super) verbose: bool,
}

#[derive(Clone, Default)]
pub struct Line(Vec<(Style, String)>);

impl Page {
    pub fn new(width: Option<usize>, verbose: bool) -> Self {
        Self { lines: Vec::new(), width, verbose }
    }

    pub fn render(&self, color: bool) -> String {
        let render = |line: &Line| match line.render(color) {
            // A CI runner would take it for a command.
            text if text.trim_start().starts_with("::") => text.replacen(':', r"\u{3a}", 1),
            text => text,
        };
        self.lines.iter().map(|line| render(line) + "\n").collect()
    }

    pub(super) fn line(&mut self, line: Line) {
        self.lines.push(line);
    }

    /// One empty line between sections.
    pub(super) fn gap(&mut self) {
        if self.lines.last().is_none_or(|line| line.width() > 0) {
            self.line(Line::default());
        }
    }

    pub(super) fn status(&mut self, style: Style, verb: &str, text: &str) {
        self.wrapped(Line::verb(style, verb), text);
    }

    /// "warning: …", with any further lines quoted below it.
    pub(super) fn labelled(&mut self, style: Style, label: &str, text: &str) {
        let (first, rest) = text.trim().split_once('\n').unwrap_or((text.trim(), ""));
        self.wrapped(Line::new(style, label).push(BOLD, ": "), first.trim_end());
        self.quote(2, rest, usize::MAX);
    }

    /// `text` after `head`, broken between words and continued under its own start.
    pub(super) fn wrapped(&mut self, head: Line, text: &str) {
        let indent = head.width();
        let room = self.width.map_or(usize::MAX, |width| width.saturating_sub(indent).max(20));
        let (mut line, mut used) = (head, 0);
        for word in text.split_inclusive(' ') {
            if used > 0 && used + measure_text_width(word.trim_end()) > room {
                self.line(std::mem::replace(&mut line, Line::indent(indent)));
                used = 0;
            }
            used += measure_text_width(word);
            line = line.push(PLAIN, word);
        }
        self.line(line);
    }

    /// Code or a tool's output, of which `limit` lines are shown without `--verbose`.
    pub(super) fn quote(&mut self, indent: usize, text: &str, limit: usize) {
        let limit = if self.verbose { usize::MAX } else { limit };
        let gutter = Line::indent(indent).push(DIM, "| ");
        let mut lines = text.trim_end().lines();
        for line in lines.by_ref().take(limit) {
            self.line(gutter.clone().push(PLAIN, line));
        }
        if lines.next().is_some() {
            self.line(gutter.push(DIM, "..."));
        }
    }

    /// Shows the first items with `show`, and counts the rest.
    pub(super) fn some_of<T>(&mut self, items: &[T], mut show: impl FnMut(&mut Self, &T)) {
        let shown = if self.verbose { items.len() } else { items.len().min(SHORT_LIST) };
        items[..shown].iter().for_each(|item| show(self, item));
        if let hidden @ 1.. = items.len() - shown {
            let more = format!("and {hidden} more (--verbose lists them)");
            self.wrapped(Line::indent(MARGIN), &more);
        }
    }
}

impl Line {
    pub fn new(style: Style, text: &str) -> Self {
        Self::default().push(style, text)
    }

    pub fn indent(width: usize) -> Self {
        Self::default().pad(width)
    }

    /// The right-aligned start of a status line.
    pub fn verb(style: Style, verb: &str) -> Self {
        Self::indent((MARGIN - 1).saturating_sub(verb.len())).push(style, verb).push(PLAIN, " ")
    }

    pub fn push(mut self, style: Style, text: &str) -> Self {
        self.0.push((style, inert(text).replace('\n', " ").replace('\t', "    ")));
        self
    }

    /// Filled with spaces up to a column.
    pub fn pad(self, column: usize) -> Self {
        let missing = column.saturating_sub(self.width());
        self.push(PLAIN, &" ".repeat(missing))
    }

    pub fn width(&self) -> usize {
        self.0.iter().map(|(_, text)| measure_text_width(text)).sum()
    }

    pub fn render(&self, color: bool) -> String {
        let paint =
            |(style, text): &(Style, String)| style.apply_to(text).force_styling(color).to_string();
        self.0.iter().map(paint).collect::<String>().trim_end().to_owned()
    }
}

pub fn status_style(status: Status) -> Style {
    match status {
        Status::Failing | Status::Todo => BAD,
        Status::Partial => WARN,
        Status::Pass => GOOD,
        Status::Skipped => DIM,
    }
}

/// The start of a status line for a verdict.
pub fn status_verb(status: Status) -> Line {
    let (first, rest) = status.word().split_at(1);
    Line::verb(status_style(status), &(first.to_uppercase() + rest))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_status_is_wrapped_only_for_a_terminal() {
        let render = |width| {
            let mut page = Page::new(width, false);
            page.status(GOOD, "Wrote", "three tests in two files of one crate");
            page.render(false)
        };
        assert_eq!(render(None), "       Wrote three tests in two files of one crate\n");
        assert_eq!(
            render(Some(40)),
            "       Wrote three tests in two files of\n             one crate\n"
        );
    }
}
