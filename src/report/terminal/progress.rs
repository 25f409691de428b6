//! Events as they happen: status lines, and on a terminal the bars below them.

use std::fmt::Write;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use console::Term;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressState, ProgressStyle};

use super::board::Board;
use super::page::{DIM, FOUND, Line, status_verb};
use super::{Shell, Verbosity};
use crate::report::text::first_line;
use crate::report::{Event, Events};

const FRAME: Duration = Duration::from_millis(100);

/// Shows events until it is dropped, which clears the bars.
pub struct Progress {
    shell: Shell,
    /// Hidden off a terminal. Its whole template is the board, which it draws once a frame,
    /// so an event costs no drawing however many functions are in flight.
    canvas: ProgressBar,
    board: Arc<Mutex<Board>>,
}

impl Progress {
    pub fn start(shell: Shell) -> Self {
        let board = Arc::new(Mutex::new(Board::default()));
        let target = match shell.verbosity {
            Verbosity::Quiet => ProgressDrawTarget::hidden(),
            _ => ProgressDrawTarget::stderr(),
        };
        let drawn = Arc::clone(&board);
        let draw = move |state: &ProgressState, out: &mut dyn Write| {
            let (rows, columns) = Term::stderr().size();
            let lines = lock(&drawn).lines(columns.into(), rows.into(), state.elapsed());
            let fit = |line: &Line| {
                let text = line.render(shell.stderr_color());
                console::truncate_str(&text, usize::from(columns).saturating_sub(1), "").into()
            };
            // Writing to indicatif's string cannot fail.
            let _ = out.write_str(&lines.iter().map(fit).collect::<Vec<String>>().join("\n"));
        };
        let style = ProgressStyle::with_template("{board}").expect("the template is valid");
        let canvas =
            ProgressBar::with_draw_target(None, target).with_style(style.with_key("board", draw));
        if !canvas.is_hidden() {
            canvas.enable_steady_tick(FRAME);
        }
        Self { shell, canvas, board }
    }

    pub fn events(&self) -> Events {
        let (shell, canvas, board) = (self.shell, self.canvas.clone(), Arc::clone(&self.board));
        Arc::new(move |event| {
            let elapsed = canvas.elapsed();
            let position = {
                let mut board = lock(&board);
                board.update(&event, elapsed);
                board.position()
            };
            if deserves_a_line(&event, shell, canvas.is_hidden()) {
                canvas.suspend(|| log(&event, shell, &position));
            }
        })
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.canvas.finish_and_clear();
    }
}

fn lock(board: &Mutex<Board>) -> MutexGuard<'_, Board> {
    board.lock().unwrap_or_else(PoisonError::into_inner)
}

/// What the bars show needs no line of its own, unless there are no bars.
fn deserves_a_line(event: &Event, shell: Shell, no_bars: bool) -> bool {
    let verbose = shell.verbosity == Verbosity::Verbose;
    match event {
        Event::Step { .. } | Event::Warning(_) | Event::Found(_) => true,
        Event::Detail(_) | Event::Attempt { .. } => verbose,
        Event::Finished { .. } => verbose || no_bars,
        _ => false,
    }
}

fn log(event: &Event, shell: Shell, position: &str) {
    match event {
        Event::Step { verb, what } => shell.status(verb, what),
        Event::Warning(text) => shell.warn(text),
        Event::Detail(text) => shell.remark(|page| page.labelled(DIM, "detail", text)),
        Event::Attempt { id, number, of } => {
            shell.status("Trying", &format!("{id}, attempt {number} of {of}"));
        }
        Event::Finished { id, status, reason } => shell.remark(|page| {
            let reason = reason.as_deref().map(|it| format!(": {}", first_line(it)));
            let text = format!("[{position}] {id}{}", reason.unwrap_or_default());
            page.wrapped(status_verb(*status), &text);
        }),
        Event::Found(finding) => shell.remark(|page| {
            let text = format!("{} in {}", finding.kind.words(), finding.function);
            page.status(FOUND, "Found", &text);
        }),
        _ => {}
    }
}
