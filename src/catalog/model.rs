//! The catalog's records. They hold no syn types, so they cross threads.

use std::ops::{Index, Range};
use std::path::PathBuf;

/// The name of the module that holds generated tests.
pub const TEST_MODULE: &str = "agent_tests";

#[derive(Debug, Default)]
pub struct Catalog {
    /// The workspace root, canonical.
    pub root: PathBuf,
    /// The selected packages.
    pub packages: Vec<Package>,
    /// Their libraries and binaries.
    pub targets: Vec<Target>,
    pub files: Vec<SourceFile>,
    pub modules: Vec<Module>,
    /// Every function with a body outside test code, in source order within each file.
    pub functions: Vec<Function>,
    /// Files that could not be read or parsed, each with its cause.
    pub warnings: Vec<String>,
}

macro_rules! indexes {
    ($($index:ident => $field:ident: $record:ty),* $(,)?) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $index(pub usize);

        impl Index<$index> for Catalog {
            type Output = $record;

            fn index(&self, index: $index) -> &$record {
                &self.$field[index.0]
            }
        }
    )*};
}

indexes! {
    PackageIx => packages: Package,
    TargetIx => targets: Target,
    FileIx => files: SourceFile,
    ModuleIx => modules: Module,
    FunctionIx => functions: Function,
}

#[derive(Debug)]
pub struct Package {
    pub name: String,
    pub version: String,
    /// Its folder, relative to the workspace root.
    pub folder: PathBuf,
    pub rust_version: Option<String>,
    /// Every feature that it declares.
    pub features: Vec<String>,
    /// The features that this run turns on.
    pub enabled_features: Vec<String>,
    /// The crates that a unit test can name, dev-dependencies included.
    pub dependencies: Vec<String>,
}

#[derive(Debug)]
pub struct Target {
    pub package: PackageIx,
    /// As cargo spells it.
    pub name: String,
    pub kind: TargetKind,
    pub edition: u16,
    /// Whether its unit tests lack the std prelude.
    pub no_std: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TargetKind {
    Library,
    Binary,
}

#[derive(Debug)]
pub struct SourceFile {
    /// Relative to the workspace root, with forward slashes.
    pub path: String,
    /// Exactly as on disk, with any BOM and CRLF. Every byte range indexes this.
    pub text: String,
    /// The items that exist only for tests, attributes included; all of the text in a test-only file.
    pub test_code: Vec<Range<usize>>,
}

#[derive(Debug)]
pub struct Module {
    pub target: TargetIx,
    /// From the crate root, which has none. Raw names keep their `r#`.
    pub path: Vec<String>,
    pub file: FileIx,
    /// Between the braces, or all of the file.
    pub body: Range<usize>,
    pub inline: bool,
    pub agent_tests: Option<TestModule>,
}

/// A `mod agent_tests` that is already in the source.
#[derive(Debug)]
pub struct TestModule {
    /// The item in the parent module's file, attributes included.
    pub item: Range<usize>,
    /// Where its content is: the parent's file, or a file of its own.
    pub file: FileIx,
    /// Between the braces, or all of that file.
    pub body: Range<usize>,
}

#[derive(Debug)]
pub struct Function {
    /// Such as `semver::parse::op`, `semver::Version::new` or `semver::display::<Version as Display>::fmt`.
    pub id: String,
    pub name: String,
    /// The nearest module that can hold its test.
    pub module: ModuleIx,
    pub file: FileIx,
    /// The line of its `fn` keyword, from 1.
    pub line: u32,
    /// From its first attribute or doc comment to its closing brace.
    pub span: Range<usize>,
    /// Braces included.
    pub body: Range<usize>,
    /// Its doc comment, followed by that of its trait impl.
    pub docs: String,
    /// The last path segment of its impl's type, or its trait's name for a default method.
    pub type_name: Option<String>,
    /// The last path segment of the trait that it implements.
    pub trait_name: Option<String>,
    /// Whether a user of the crate can call it.
    pub public: bool,
    /// Whether its signature is `unsafe`, or it takes or returns a raw pointer.
    pub needs_unsafe: bool,
    /// The `cfg` predicates between its module and it, which its test must repeat.
    pub gates: Vec<String>,
    /// Why no unit test can reach it.
    pub skip: Option<String>,
}
