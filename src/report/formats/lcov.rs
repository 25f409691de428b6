//! LCOV tracefiles. A count is 1 or 0: whether any test ran the line.

use super::Checked;
use crate::evidence::Share;
use crate::judge::Status;

pub fn lcov(checked: &Checked) -> String {
    let mut out = String::new();
    for (path, lines) in checked.outcome.coverage.iter().filter(|(_, lines)| !lines.is_empty()) {
        out += &format!("TN:\nSF:{}\n", checked.root.join(path).display());
        let own = checked.outcome.functions.iter().filter(|function| function.file == *path);
        let mut entered = Vec::new();
        for function in own.filter(|function| function.status != Status::Skipped) {
            let mut measured = function.source_lines().filter(|it| it.number >= function.line);
            let Some((line, ran)) = measured.find_map(|it| lines.get_key_value(&it.number)) else {
                continue;
            };
            // A comma would end the name.
            let name = function.id.replace(',', ";");
            out += &format!("FN:{line},{name}\nFNDA:{},{name}\n", u8::from(*ran));
            entered.push(*ran);
        }
        let entered = Share::of(entered);
        out += &format!("FNF:{}\nFNH:{}\n", entered.total, entered.part);
        out.extend(lines.iter().map(|(line, ran)| format!("DA:{line},{}\n", u8::from(*ran))));
        let ran = Share::of(lines.values().copied());
        out += &format!("LF:{}\nLH:{}\nend_of_record\n", ran.total, ran.part);
    }
    out
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::formats::render;
    use crate::report::sample::{function, outcome};

    #[test]
    fn a_record_holds_a_files_functions_and_lines() {
        let mut outcome = outcome(vec![function("c::<(A, B) as T>::f", Status::Partial)]);
        outcome.coverage.insert("src/lib.rs".into(), outcome.functions[0].evidence.lines.clone());
        let expected = "TN:\nSF:my crate/src/lib.rs\n\
            FN:10,c::<(A; B) as T>::f\nFNDA:1,c::<(A; B) as T>::f\nFNF:1\nFNH:1\n\
            DA:10,1\nDA:11,1\nDA:12,0\nLF:3\nLH:2\nend_of_record\n";
        assert_eq!(render(lcov, &outcome).replace('\\', "/"), expected);
    }
}
