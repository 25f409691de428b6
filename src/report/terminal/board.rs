//! The live picture: an overall bar, and a bar for each function in flight that fits.

use std::collections::BTreeMap;
use std::time::Duration;

use console::measure_text_width;

use super::page::{BAD, BUSY, DIM, FOUND, GOOD, Line, MARGIN, PLAIN, WARN};
use crate::author::Usage;
use crate::evidence::Share;
use crate::judge::Status;
use crate::report::text::{count, dollars, duration, fraction, grouped, inert};
use crate::report::{Activity, Event, Totals};

const MOST_ROWS: usize = 12;

#[derive(Default)]
pub struct Board {
    /// How many functions the loop began with, and when.
    started: Option<(usize, Duration)>,
    flights: BTreeMap<String, Flight>,
    finished: BTreeMap<String, Status>,
    findings: usize,
    usage: Usage,
}

#[derive(Default)]
struct Flight {
    activity: Option<Activity>,
    /// The furthest that it has come. A wave's functions finish together, and the bar must move before that.
    percent: usize,
    attempt: Option<(u32, u32)>,
    lines: Share,
    mutants: Share,
}

impl Board {
    pub fn update(&mut self, event: &Event, now: Duration) {
        match event {
            Event::Started { functions } => {
                self.started = Some((*functions, now));
                self.finished.clear();
            }
            Event::Working { id, activity } => {
                let flight = self.flight(id);
                flight.activity = Some(*activity);
                flight.percent = flight.percent.max(percent_at(*activity));
            }
            Event::Attempt { id, number, of } => self.flight(id).attempt = Some((*number, *of)),
            Event::Measured { id, lines, mutants } => {
                let flight = self.flight(id);
                (flight.lines, flight.mutants) = (*lines, *mutants);
            }
            Event::Finished { id, status, .. } => {
                self.flights.remove(id);
                self.finished.insert(id.clone(), *status);
            }
            Event::Spent(usage) => self.usage = *usage,
            Event::Found(_) => self.findings += 1,
            Event::Step { .. } | Event::Detail(_) | Event::Warning(_) => {}
        }
    }

    /// "12/78".
    pub fn position(&self) -> String {
        fraction(self.done())
    }

    pub fn lines(&self, width: usize, height: usize, now: Duration) -> Vec<Line> {
        let Some((1.., since)) = self.started else {
            let waited = Line::verb(BUSY, "Working").push(DIM, &duration(now));
            return Vec::from_iter((now.as_secs() > 0).then_some(waited));
        };
        let mut lines = vec![self.overall(width, now.saturating_sub(since)), self.counts(width)];
        let mut flights: Vec<_> = self.flights.iter().collect();
        flights.sort_by_key(|(_, flight)| flight.activity.is_none_or(|it| it == Activity::Waiting));
        let rows = height.saturating_sub(lines.len() + 3).min(MOST_ROWS);
        let (shown, rest) = flights.split_at(rows.min(flights.len()));
        let longest = shown.iter().map(|(id, _)| measure_text_width(id)).max().unwrap_or(0);
        lines.extend(shown.iter().map(|(id, flight)| flight.row(id, longest, width)));
        if !rest.is_empty() {
            let mut by_activity = BTreeMap::new();
            rest.iter().for_each(|(_, it)| *by_activity.entry(it.verb()).or_insert(0) += 1);
            let parts = by_activity.iter().map(|(verb, n)| format!("{n} {}", verb.to_lowercase()));
            let more = format!("and {} more", rest.len());
            let all = format!("{more}: {}", parts.collect::<Vec<_>>().join(", "));
            let text = if MARGIN + all.len() < width { all } else { more };
            lines.push(Line::indent(MARGIN).push(DIM, &text));
        }
        lines
    }

    fn flight(&mut self, id: &str) -> &mut Flight {
        self.finished.remove(id);
        self.flights.entry(id.to_owned()).or_default()
    }

    fn done(&self) -> Share {
        let (part, total) = (self.finished.len(), self.started.map_or(0, |(total, _)| total));
        Share { part, total: total.max(part) }
    }

    fn overall(&self, width: usize, elapsed: Duration) -> Line {
        let done = self.done();
        let under_way: usize = self.flights.values().map(|flight| flight.percent).sum();
        let work = Share {
            part: (done.part * 100 + under_way).min(done.total * 100),
            total: done.total * 100,
        };
        let line = bar(Line::verb(BUSY, "Testing"), work, (width / 3).saturating_sub(6).min(30));
        let line =
            line.push(PLAIN, &format!(" {}  ", fraction(done))).push(DIM, &duration(elapsed));
        if !(100..work.total).contains(&work.part) {
            return line;
        }
        let left = elapsed.mul_f64((work.total - work.part) as f64 / work.part as f64);
        let left = format!(", about {} left", duration(left));
        if line.width() + left.len() < width { line.push(DIM, &left) } else { line }
    }

    /// As many of the counts as fit, the most telling first.
    fn counts(&self, width: usize) -> Line {
        let mut totals = Totals::default();
        self.finished.values().for_each(|status| totals.add(*status));
        let tokens = self.usage.input_tokens + self.usage.output_tokens;
        let counts = [
            (self.findings > 0, FOUND, count(self.findings, "finding", "findings")),
            (totals.failing > 0, BAD, format!("{} failing", totals.failing)),
            (totals.partial > 0, WARN, format!("{} partial", totals.partial)),
            (totals.todo > 0, BAD, format!("{} todo", totals.todo)),
            (self.usage.cost > 0.0, PLAIN, dollars(self.usage.cost)),
            (tokens > 0, PLAIN, format!("{} tokens", grouped(tokens))),
        ];
        let mut line = Line::indent(MARGIN).push(GOOD, &format!("{} pass", totals.pass));
        for (_, style, text) in counts.into_iter().filter(|(applies, ..)| *applies) {
            if line.width() + 2 + text.len() < width {
                line = line.push(PLAIN, ", ").push(style, &text);
            }
        }
        line
    }
}

impl Flight {
    fn verb(&self) -> &'static str {
        match self.activity {
            Some(Activity::Asking) => "Asking",
            Some(Activity::Waiting) | None => "Waiting",
            Some(Activity::Compiling) => "Compiling",
            Some(Activity::Searching) => "Searching",
            Some(Activity::Running) => "Running",
            Some(Activity::Mutating) => "Mutating",
            Some(Activity::Confirming) => "Confirming",
        }
    }

    /// The bar is its lines covered. A narrow terminal loses the columns from the right.
    fn row(&self, id: &str, longest_id: usize, width: usize) -> Line {
        let share = |share: Share, what| match share.total {
            0 => String::new(),
            _ => format!("{} {what}", fraction(share)),
        };
        let attempt = self.attempt.map(|(number, of)| format!("attempt {number}/{of}"));
        let columns = [
            (13, attempt.unwrap_or_default()),
            (14, share(self.lines, "lines")),
            (16, share(self.mutants, "mutants")),
        ];
        let mut line = Line::verb(BUSY, self.verb());
        if width >= 50 {
            line = bar(line, self.lines, 8).push(PLAIN, " ");
        }
        let mut room = width.saturating_sub(line.width() + 1);
        let mut kept = Vec::new();
        for (column, text) in columns {
            if room < column + longest_id.min(24) {
                break;
            }
            room -= column;
            kept.push((column, text));
        }
        let room = room.min(longest_id);
        let mut end = line.width() + room;
        line = line.push(PLAIN, &tail(&inert(id), room));
        for (column, text) in kept {
            line = line.pad(end + 2).push(DIM, &text);
            end += column;
        }
        line
    }
}

/// Roughly how much of a function's time is behind it when it begins this.
fn percent_at(activity: Activity) -> usize {
    match activity {
        Activity::Asking | Activity::Waiting | Activity::Compiling => 0,
        Activity::Searching => 40,
        Activity::Running => 55,
        Activity::Mutating => 60,
        Activity::Confirming => 80,
    }
}

/// In cargo's style: `[===>    ]`.
fn bar(line: Line, share: Share, width: usize) -> Line {
    let filled = (share.part * width).checked_div(share.total).unwrap_or(0);
    let fill = match filled {
        0 => String::new(),
        _ if filled == width => "=".repeat(width),
        _ => "=".repeat(filled - 1) + ">",
    };
    line.push(DIM, "[").push(PLAIN.green(), &format!("{fill:width$}")).push(DIM, "]")
}

/// An id that is too long keeps its end, which names the function.
fn tail(id: &str, width: usize) -> String {
    if measure_text_width(id) <= width {
        return id.to_owned();
    }
    let mut ends = id.char_indices().map(|(start, _)| &id[start..]);
    format!("..{}", ends.find(|end| measure_text_width(end) + 2 <= width).unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn busy_board() -> Board {
        let mut board = Board::default();
        let mut send = |event| board.update(&event, Duration::ZERO);
        let id = |n: usize| format!("ledger::解析::<Amount as FromStr>::f{n:03}");
        send(Event::Started { functions: 400 });
        for n in 0..400 {
            let activity = if n == 399 { Activity::Asking } else { Activity::Waiting };
            send(Event::Working { id: id(n), activity });
        }
        for n in 0..100 {
            send(Event::Finished { id: id(n), status: Status::Pass, reason: None });
        }
        send(Event::Attempt { id: id(399), number: 2, of: 3 });
        let (lines, mutants) = (Share { part: 3, total: 4 }, Share { part: 1, total: 2 });
        send(Event::Measured { id: id(399), lines, mutants });
        send(Event::Spent(Usage { input_tokens: 12_000, cost: 0.25, ..Usage::default() }));
        board
    }

    #[test]
    fn active_functions_come_first_and_the_rest_are_counted() {
        let lines = busy_board().lines(110, 7, Duration::from_secs(20));
        let lines: Vec<_> = lines.iter().map(|line| line.render(false)).collect();
        let expected = [
            "     Testing [======>                       ] 100/400  20s, about 1m 00s left",
            "             100 pass, $0.25, 12,000 tokens",
            "      Asking [=====>  ] ledger::解析::<Amount as FromStr>::f399  attempt 2/3  3/4 lines     1/2 mutants",
            "     Waiting [        ] ledger::解析::<Amount as FromStr>::f100",
            "             and 298 more: 298 waiting",
        ];
        assert_eq!(lines, expected);
    }

    #[test]
    fn the_board_fits_every_terminal() {
        let board = busy_board();
        for (width, height) in (42..130).zip((5..40).cycle()) {
            let lines = board.lines(width, height, Duration::from_secs(200));
            assert!(lines.len() < height);
            assert!(lines.iter().all(|line| line.render(false).chars().count() < width), "{width}");
        }
    }
}
