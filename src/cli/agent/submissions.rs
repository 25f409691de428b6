//! Splits the text on stdin into one test for each function.

use anyhow::{Result, bail};

use crate::error::UsageError;

#[derive(Debug, PartialEq, serde::Deserialize, rmcp::schemars::JsonSchema)]
#[schemars(crate = "rmcp::schemars")]
pub struct Submission {
    /// The function's id, as its brief gives it.
    pub id: String,
    /// The source of one `#[test]` function.
    pub test: String,
}

/// A `Function: ID` line, with which every brief starts too, begins that function's test.
/// What comes before the first such line is for the function that was `named`.
pub fn split(named: Option<String>, text: &str) -> Result<Vec<Submission>> {
    let (mut first, mut rest) = (String::new(), Vec::<Submission>::new());
    for line in text.trim_start_matches('\u{feff}').split_inclusive('\n') {
        match line.trim_start_matches("// ").strip_prefix("Function: ") {
            Some(id) => rest.push(Submission { id: id.trim().into(), test: String::new() }),
            None => rest.last_mut().map_or(&mut first, |last| &mut last.test).push_str(line),
        }
    }
    if first.trim().is_empty() && !rest.is_empty() {
        return Ok(rest);
    }
    let Some(id) = named else {
        let advice = "name the function: `submit ID`, or a line `Function: ID` before each test";
        bail!(UsageError(advice.into()));
    };
    rest.insert(0, Submission { id, test: first });
    Ok(rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parts(named: Option<&str>, text: &str) -> Vec<String> {
        let submissions = split(named.map(Into::into), text).unwrap();
        submissions.iter().map(|it| format!("{}={}", it.id, it.test.trim())).collect()
    }

    #[test]
    fn each_test_goes_to_the_function_named_before_it() {
        assert_eq!(parts(Some("f"), "one"), ["f=one"]);
        assert_eq!(parts(Some("f"), "Function: a::f\none"), ["a::f=one"]);
        let text = "\u{feff}\r\nFunction: <A as B>::f\r\none\r\n// Function: g\r\ntwo";
        assert_eq!(parts(None, text), ["<A as B>::f=one", "g=two"]);
    }

    #[test]
    fn a_test_for_nobody_is_refused() {
        let refusal = split(None, "one\nFunction: g\ntwo").unwrap_err();
        assert!(refusal.to_string().starts_with("name the function"));
    }
}
