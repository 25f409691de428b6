//! Cobertura XML: a package for each folder and a class for each file.

use std::collections::BTreeMap;
use std::time::SystemTime;

use super::{Checked, xml};
use crate::evidence::{Lines, Share};

pub fn cobertura(checked: &Checked) -> String {
    let mut folders: BTreeMap<&str, Vec<(&str, &Lines)>> = BTreeMap::new();
    for (path, lines) in checked.outcome.coverage.iter().filter(|(_, lines)| !lines.is_empty()) {
        let folder = path.rsplit_once('/').map_or("", |(folder, _)| folder);
        folders.entry(folder).or_default().push((path, lines));
    }
    let all = checked.outcome.totals().lines;
    let timestamp = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n\
         <coverage {} lines-covered=\"{}\" lines-valid=\"{}\" branches-covered=\"0\" \
         branches-valid=\"0\" version=\"{}\" timestamp=\"{timestamp}\">\n\
         <sources><source>{}</source></sources>\n<packages>\n{}</packages>\n</coverage>\n",
        rates(all),
        all.part,
        all.total,
        env!("CARGO_PKG_VERSION"),
        xml(&checked.root.to_string_lossy()),
        folders.iter().map(|(folder, files)| package(folder, files)).collect::<String>(),
    )
}

fn package(folder: &str, files: &[(&str, &Lines)]) -> String {
    format!(
        "<package name=\"{}\" {}>\n<classes>\n{}</classes>\n</package>\n",
        xml(&folder.replace('/', ".")),
        rates(Share::of(files.iter().flat_map(|(_, lines)| lines.values().copied()))),
        files.iter().map(|(path, lines)| class(path, lines)).collect::<String>(),
    )
}

fn class(path: &str, lines: &Lines) -> String {
    let line = |(number, ran): (&u32, &bool)| {
        format!("<line number=\"{number}\" hits=\"{}\" branch=\"false\"/>\n", u8::from(*ran))
    };
    format!(
        "<class name=\"{}\" filename=\"{}\" {}>\n<methods/>\n<lines>\n{}</lines>\n</class>\n",
        xml(&path.trim_end_matches(".rs").replace('/', ".")),
        xml(path),
        rates(Share::of(lines.values().copied())),
        lines.iter().map(line).collect::<String>(),
    )
}

/// The schema demands branch figures, which are not measured.
fn rates(lines: Share) -> String {
    let rate = lines.part as f64 / lines.total.max(1) as f64;
    format!("line-rate=\"{rate:.4}\" branch-rate=\"0\" complexity=\"0\"")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::Outcome;
    use crate::report::formats::render;

    #[test]
    fn a_file_is_a_class_with_its_rate_and_an_escaped_path() {
        let coverage = [("a&b/x.rs".to_owned(), [(1, true), (4, false)].into())].into();
        let text = render(cobertura, &Outcome { coverage, ..Outcome::default() });
        assert!(text.contains(r#"lines-covered="1" lines-valid="2""#));
        assert!(text.contains(r#"name="a&amp;b.x" filename="a&amp;b/x.rs" line-rate="0.5000""#));
        assert!(text.contains(r#"<line number="4" hits="0" branch="false"/>"#));
    }
}
