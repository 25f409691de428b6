//! Numbers in words, and other people's text made safe to show.

use std::time::Duration;

use crate::evidence::Share;

/// `text` with everything that could steer a terminal, a CI log or the reading order spelled out.
/// Line feeds and tabs stay.
pub fn inert(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.replace("\r\n", "\n").chars() {
        let steers = match c {
            '\n' | '\t' => false,
            '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}' => true,
            // CI runners take `##[` anywhere in a line for a command.
            '[' => shown.ends_with("##"),
            _ => c.is_control(),
        };
        match steers {
            true => shown.extend(c.escape_unicode()),
            false => shown.push(c),
        }
    }
    shown
}

/// The start of a message that may run to pages.
pub fn first_line(text: &str) -> &str {
    text.trim_start().lines().next().unwrap_or_default()
}

/// "1 file", "2,000 files".
pub fn count(number: usize, one: &str, many: &str) -> String {
    format!("{} {}", grouped(number as u64), if number == 1 { one } else { many })
}

pub fn grouped(number: u64) -> String {
    indicatif::HumanCount(number).to_string()
}

/// Rounded down, so that only all of it is 100%.
pub fn percent(share: Share) -> String {
    match (share.part * 1000).checked_div(share.total) {
        Some(permille) => format!("{}%", permille as f64 / 10.0),
        None => "-".to_owned(),
    }
}

pub fn fraction(share: Share) -> String {
    match share.total {
        0 => "-".to_owned(),
        total => format!("{}/{total}", share.part),
    }
}

pub fn duration(duration: Duration) -> String {
    match duration.as_secs() {
        0..10 => format!("{:.1}s", duration.as_secs_f64()),
        seconds @ 10..60 => format!("{seconds}s"),
        seconds @ 60..3600 => format!("{}m {:02}s", seconds / 60, seconds % 60),
        seconds => format!("{}h {:02}m", seconds / 3600, seconds / 60 % 60),
    }
}

pub fn dollars(cost: f64) -> String {
    if cost < 0.005 { "under $0.01".to_owned() } else { format!("${cost:.2}") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_characters_are_spelled_out_and_scripts_are_left_alone() {
        assert_eq!(inert("\x1b[2J\r\u{202e}\u{9b}"), r"\u{1b}[2J\u{d}\u{202e}\u{9b}");
        assert_eq!(inert("##[error] #[test]"), r"##\u{5b}error] #[test]");
        assert_eq!(inert("größe\t名前\r\nשלום"), "größe\t名前\nשלום");
    }

    #[test]
    fn almost_all_is_never_shown_as_all() {
        assert_eq!(percent(Share { part: 9999, total: 10_000 }), "99.9%");
        assert_eq!(percent(Share { part: 7, total: 7 }), "100%");
        assert_eq!(percent(Share::default()), "-");
    }
}
