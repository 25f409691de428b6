//! The `use` lines of a test, which the machine gets right so that the author need not.

use std::collections::BTreeSet;

use proc_macro2::{TokenStream, TokenTree};

use super::{Candidate, Subject};
use crate::catalog::{DefinitionKind, last_segment};
use crate::patch::Edit;
use crate::syntax;

/// Names that tests often use without importing them, by the module of std that has them.
const STD_NAMES: [(&str, &str); 17] = [
    ("", "fmt io iter mem str ptr cmp"),
    ("::borrow", "Cow"),
    ("::cell", "Cell RefCell"),
    ("::cmp", "Ordering Reverse"),
    ("::collections", "BTreeMap BTreeSet BinaryHeap HashMap HashSet VecDeque"),
    ("::collections::hash_map", "DefaultHasher RandomState"),
    ("::hash", "Hash Hasher BuildHasher"),
    ("::io", "Cursor"),
    ("::net", "IpAddr Ipv4Addr Ipv6Addr SocketAddr"),
    ("::num", "NonZeroU8 NonZeroU16 NonZeroU32 NonZeroU64 NonZeroUsize Wrapping"),
    ("::ops", "Bound"),
    ("::path", "Path PathBuf"),
    ("::pin", "Pin"),
    ("::rc", "Rc"),
    ("::str", "FromStr"),
    ("::sync", "Arc Mutex RwLock"),
    ("::time", "Duration Instant SystemTime UNIX_EPOCH"),
];

/// What a `no_std` crate lacks of the prelude: a word that needs it, and its path in `alloc`.
const ALLOC_NAMES: [(&str, &str); 7] = [
    ("Box", "boxed::Box"),
    ("String", "string::String"),
    ("Vec", "vec::Vec"),
    ("format", "format"),
    ("to_owned", "borrow::ToOwned"),
    ("to_string", "string::ToString"),
    ("vec", "vec"),
];

pub const PRELUDE: &str = "Ok Err Some None Option Result Default Self Box String Vec Iterator IntoIterator From Into Clone drop";

pub fn paths(import: &syn::ItemUse) -> Vec<String> {
    let path = |(segments, name): (Vec<String>, Option<String>)| match name {
        None => format!("{}::*", segments.join("::")),
        Some(name) if segments.last() == Some(&name) => segments.join("::"),
        Some(name) => format!("{} as {name}", segments.join("::")),
    };
    syntax::imports(import).into_iter().map(path).collect()
}

/// The name that an import brings in.
pub fn name(path: &str) -> &str {
    path.rsplit_once(" as ").map_or(last_segment(path), |(_, name)| name)
}

/// Whether it was added: not if the test has it, or another thing of that name.
pub fn add(candidate: &mut Candidate, path: String) -> bool {
    let clashes = |other: &String| {
        *other == path || name(other) == name(&path) && !["*", "_"].contains(&name(other))
    };
    let new = !candidate.imports.iter().any(clashes);
    candidate.imports.extend(new.then_some(path));
    new
}

/// Drops the imports that `use super::*` makes needless, and adds those that names plainly need.
pub fn tidy(candidate: &mut Candidate, subject: Subject) {
    let (catalog, module) = (subject.catalog, subject.function().module);
    let own_glob = ["crate"]
        .into_iter()
        .chain(catalog[module].path.iter().map(String::as_str))
        .collect::<Vec<_>>()
        .join("::")
        + "::*";
    candidate.imports.retain(|path| {
        let same_item = || {
            path.starts_with("super::")
                || catalog.definition(module, path) == catalog.definition(module, name(path))
        };
        let own = path.starts_with("crate::") || path.starts_with("super::");
        path != "super::*"
            && *path != own_glob
            && !(own && catalog.in_scope(module, name(path)) && same_item())
    });
    add_plainly_needed(candidate, subject);
}

pub fn add_plainly_needed(candidate: &mut Candidate, subject: Subject) {
    let (catalog, module) = (subject.catalog, subject.function().module);
    let words = candidate.words();
    let mut known: BTreeSet<&str> = PRELUDE.split(' ').collect();
    let defined = words.windows(2).filter(|pair| {
        ["fn", "struct", "enum", "trait", "const", "static", "type", "let", "mut"]
            .contains(&pair[0].as_str())
    });
    known.extend(defined.map(|pair| pair[1].as_str()));
    for (index, word) in words.iter().enumerate() {
        let (before, after) = (
            index.checked_sub(1).map_or("", |at| &words[at]),
            words.get(index + 1).map_or("", |next| next),
        );
        let names_item = word.starts_with(char::is_uppercase)
            || word.starts_with(char::is_alphabetic) && ["(", "::"].contains(&after);
        if names_item
            && before != "."
            && before != "::"
            && known.insert(word)
            && !catalog.in_scope(module, word)
            && let Some(path) = find(word, subject)
        {
            add(candidate, path);
        }
    }
    let target = catalog.target_of(subject.index);
    let root = if catalog.in_scope(target.root, "alloc") { "alloc" } else { "std" };
    for (word, path) in ALLOC_NAMES.iter().filter(|_| target.no_std) {
        let is_macro = *word == *path;
        let used = words.windows(2).any(|pair| pair[0] == *word && (pair[1] == "!") == is_macro);
        if used && !catalog.in_scope(module, name(path)) {
            add(candidate, format!("{root}::{path}"));
        }
    }
}

/// A path to something of this name, in the crate or else in std.
pub fn find(name: &str, subject: Subject) -> Option<String> {
    let in_std = || STD_NAMES.iter().find(|(_, names)| names.split(' ').any(|known| known == name));
    let own = subject.catalog.import_for(subject.function().module, name);
    own.or_else(|| in_std().map(|(module, _)| format!("std{module}::{name}")))
}

/// Whether code with these words may need the import. A trait is used without being named.
pub fn may_be_needed(path: &str, words: &[String], subject: Subject) -> bool {
    let has = |wanted: &str| words.iter().any(|word| word == wanted);
    let name = name(path);
    if has(name) {
        return true;
    }
    if let Some((word, _)) =
        ALLOC_NAMES.iter().find(|(_, known)| path.ends_with(&format!("::{known}")))
    {
        return has(word);
    }
    if path.starts_with("crate::") || path.starts_with("super::") {
        let definitions = subject.catalog.definition(subject.function().module, path);
        return definitions.is_empty()
            || definitions.iter().any(|found| found.kind == DefinitionKind::Trait);
    }
    let traits = ["Hash", "Hasher", "BuildHasher", "FromStr"];
    traits.contains(&name)
        || !STD_NAMES.iter().any(|(_, names)| names.split(' ').any(|known| known == name))
}

/// A unit test knows its own crate only as `crate`.
pub fn own_name_edits(code: &str, subject: Subject) -> Vec<Edit> {
    let own = subject.catalog.target_of(subject.index).crate_name();
    let is_colon = |token: Option<&TokenTree>| matches!(token, Some(TokenTree::Punct(mark)) if mark.as_char() == ':');
    let mut edits = Vec::new();
    let mut streams = vec![code.parse::<TokenStream>().unwrap_or_default()];
    while let Some(stream) = streams.pop() {
        let tokens: Vec<TokenTree> = stream.into_iter().collect();
        for (index, token) in tokens.iter().enumerate() {
            let colons = |from: usize| is_colon(tokens.get(from)) && is_colon(tokens.get(from + 1));
            match token {
                TokenTree::Group(group) => streams.push(group.stream()),
                TokenTree::Ident(name)
                    if *name == own && colons(index + 1) && !(index >= 2 && colons(index - 2)) =>
                {
                    edits.push(Edit::replace(name.span().byte_range(), "crate"));
                }
                _ => {}
            }
        }
    }
    let has_namesake = subject.catalog.in_scope(subject.function().module, &own);
    if has_namesake { Vec::new() } else { edits }
}
