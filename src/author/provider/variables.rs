//! The environment that providers are configured by, and the keys in it.

use std::collections::BTreeMap;

/// Shorter values are placeholders for servers that want no key, such as `EMPTY`.
const SHORTEST_SECRET: usize = 8;

/// Not `Debug`, since it holds keys.
pub struct Variables(BTreeMap<String, String>);

impl Variables {
    pub fn of_process() -> Self {
        std::env::vars_os()
            .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
            .collect()
    }

    /// Without the whitespace that a `.env` file or a paste leaves around it. Empty means unset.
    pub(super) fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(|value| value.trim()).filter(|value| !value.is_empty())
    }

    /// Replaces each key by its variable's name: other vendors' too, which a command may echo.
    pub(super) fn scrub(&self, text: &str) -> String {
        let is_key =
            |name: &str| ["_API_KEY", "_TOKEN", "_SECRET"].iter().any(|end| name.ends_with(end));
        let mut keys: Vec<_> = (self.0.iter())
            .map(|(name, value)| (name, value.trim()))
            .filter(|(name, value)| is_key(name) && value.len() >= SHORTEST_SECRET)
            .collect();
        // One key may begin with another.
        keys.sort_by_key(|(_, value)| std::cmp::Reverse(value.len()));
        keys.iter()
            .fold(text.to_owned(), |text, (name, value)| text.replace(value, &format!("[{name}]")))
    }
}

impl<N: Into<String>, V: Into<String>> FromIterator<(N, V)> for Variables {
    fn from_iter<I: IntoIterator<Item = (N, V)>>(pairs: I) -> Self {
        Self(pairs.into_iter().map(|(name, value)| (name.into(), value.into())).collect())
    }
}
