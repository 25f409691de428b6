//! What a person reads. Each screen is a pure function that fills a [`Page`].

mod board;
mod page;
mod progress;
mod review;
mod shell;
mod show;
mod summary;
mod table;

pub use page::Page;
pub use progress::Progress;
pub use review::{matter, question, reviewed};
pub use shell::{Shell, Verbosity};
pub use show::show;
pub use summary::{Advice, cleaned, generated};
pub use table::{Listed, checked, list};

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gate::Gate;
    use crate::report::sample::{MARKUP, everything};

    #[test]
    fn no_screen_lets_text_steer_the_terminal_or_a_ci_runner() {
        let outcome = everything(&format!("::{MARKUP}"));
        let mut page = Page::new(None, true);
        generated(&mut page, &outcome, &Advice::default());
        checked(&mut page, &outcome, &Gate::default().rule(&outcome));
        outcome.functions.iter().for_each(|function| show(&mut page, function, &outcome));
        let text = page.render(false);
        assert!(text.contains(r"100%\u{1b}[2J\u{0}"));
        assert!(!text.contains(|c: char| c.is_control() && c != '\n'));
        assert!(!text.lines().any(|line| line.trim_start().starts_with("::")), "{text}");
    }
}
