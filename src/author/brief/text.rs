//! Shaping source text for a prompt. It goes by lines and never parses, so nothing can make it fail.

const ELISION: &str = "// …";

/// The bytes that are left for the parts of a brief.
pub struct Allowance(usize);

impl Allowance {
    pub fn new(bytes: usize) -> Self {
        Self(bytes)
    }

    pub fn share(&self, most: usize) -> usize {
        self.0.min(most)
    }

    pub fn spend(&mut self, bytes: usize) {
        self.0 = self.0.saturating_sub(bytes);
    }

    /// Spends the room for a text, if all of it fits.
    pub fn admit(&mut self, text: &str) -> bool {
        let fits = text.len() < self.0;
        if fits {
            self.spend(text.len() + 1);
        }
        fits
    }

    /// Joins the items that fit.
    pub fn whole(&mut self, mut items: Vec<String>, separator: &str) -> String {
        items.retain(|item| self.admit(item));
        items.join(separator)
    }

    pub fn clipped(&mut self, text: &str, most: usize) -> String {
        let text = clip(text, self.share(most));
        self.spend(text.len());
        text
    }
}

/// Cuts to at most `bytes`, after a line where one ends late enough, and marks the cut.
pub fn clip(text: &str, bytes: usize) -> String {
    if text.len() <= bytes {
        return text.to_owned();
    }
    let head = &text[..text.floor_char_boundary(bytes.saturating_sub(ELISION.len() + 1))];
    match head.rfind('\n').filter(|end| *end >= head.len() / 2) {
        _ if head.is_empty() => String::new(),
        Some(end) => format!("{}\n{ELISION}", &head[..end]),
        None => format!("{head}…"),
    }
}

/// With plain line ends, and with no BOM, blank edges or common indentation.
pub fn tidy(text: &str) -> String {
    let lines: Vec<_> = text.trim_start_matches('\u{feff}').lines().map(str::trim_end).collect();
    let indent = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
    let common = lines.iter().filter(|line| !line.is_empty()).map(|line| indent(line)).min();
    let lines: Vec<_> =
        lines.iter().map(|line| &line[common.unwrap_or(0).min(line.len())..]).collect();
    lines.join("\n").trim_matches('\n').to_owned()
}

pub fn indented(text: &str) -> String {
    let indent = |line: &str| if line.is_empty() { String::new() } else { format!("    {line}") };
    text.lines().map(indent).collect::<Vec<_>>().join("\n")
}

pub fn one_line(text: &str) -> String {
    let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
    line.replace("( ", "(").replace(", )", ")").trim_end_matches(',').to_owned()
}

pub fn first_paragraph(docs: &str, bytes: usize) -> String {
    let is_decoration = |line: &&str| {
        line.is_empty()
            || ["#", "<", "![", "[!["].iter().any(|it| line.starts_with(it))
            || line.contains("]: ")
    };
    let lines = docs.lines().map(str::trim).skip_while(is_decoration);
    let paragraph: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    clip(&paragraph.join(" "), bytes)
}

/// Without blank lines, plain comments, attributes that tell a test nothing, and all but the first
/// line of each doc comment.
pub fn terse(text: &str) -> String {
    let mut kept = Vec::new();
    let (mut in_docs, mut open_brackets) = (false, 0);
    for line in text.lines() {
        let start = line.trim_start();
        let is_doc = start.starts_with("///");
        let telling = ["#[derive", "#[cfg(", "#[default", "#[error", "#[repr"];
        let is_noise = start.starts_with("#[") && !telling.iter().any(|it| start.starts_with(it));
        if is_noise || open_brackets > 0 {
            open_brackets = (open_brackets + line.matches('[').count())
                .saturating_sub(line.matches(']').count());
            if open_brackets > 0 || line.ends_with(']') {
                continue;
            }
        }
        let is_code = !start.is_empty() && !start.starts_with("//");
        if is_code || (is_doc && !in_docs) {
            kept.push(line);
        }
        in_docs = is_doc;
    }
    kept.join("\n")
}

/// The fence is longer than any run of backticks in the text, so the text cannot close it.
pub fn fenced(text: &str, language: &str) -> String {
    let text = text.replace(|c: char| c.is_control() && !matches!(c, '\n' | '\t'), "");
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{text}\n{fence}")
}

pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c| !is_word(c)).filter(|word| !word.is_empty())
}

pub fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn terse_keeps_what_a_test_needs() {
        let text = "/// One.\n///\n/// Two.\n#[cfg_attr(\n  a,\n)]\n#[derive(Debug)]\nstruct A {\n\n  // why\n  #[x] b: u8,\n}";
        assert_eq!(terse(text), "/// One.\n#[derive(Debug)]\nstruct A {\n  #[x] b: u8,\n}");
    }

    #[test]
    fn any_text_is_clipped_to_size_and_stays_inside_its_fence() {
        let pieces = [
            "`", "```", "\n", "\r\n", "\t", " ", "\u{3000}", "é", "語", "#[", "]", "///", "\0", "a",
        ];
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let text: String =
                (0..rng.usize(..40)).map(|_| pieces[rng.usize(..pieces.len())]).collect();
            let bytes = rng.usize(..60);
            assert!(clip(&terse(&tidy(&text)), bytes).len() <= bytes, "{text:?}");
            let block = fenced(&text, "");
            assert_eq!(block.matches(block.lines().next().unwrap()).count(), 2, "{text:?}");
        }
    }
}
