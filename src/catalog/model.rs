//! The catalog's records. They hold no syn types, so they cross threads.

use std::ops::{Index, Range};
use std::path::PathBuf;

use super::names::Names;
use super::{Alias, Cfg, Constant, Impl, Signature, Trait, TypeDef};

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
    pub types: Vec<TypeDef>,
    pub aliases: Vec<Alias>,
    pub traits: Vec<Trait>,
    pub impls: Vec<Impl>,
    /// Constants and statics, free and associated.
    pub constants: Vec<Constant>,
    /// Files that could not be read or parsed, each with its cause.
    pub warnings: Vec<String>,
    pub(super) names: Names,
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
    TypeIx => types: TypeDef,
    AliasIx => aliases: Alias,
    TraitIx => traits: Trait,
    ImplIx => impls: Impl,
    ConstantIx => constants: Constant,
}

#[derive(Debug)]
pub struct Package {
    pub name: String,
    /// Its folder, relative to the workspace root.
    pub folder: PathBuf,
    pub rust_version: Option<String>,
    /// Every feature that it declares.
    pub features: Vec<String>,
    /// The features that this run turns on.
    pub enabled_features: Vec<String>,
    /// The crates that a unit test can name, dev-dependencies included.
    pub dependencies: Vec<String>,
    /// The features that it asks of those crates, as `tokio/macros`.
    pub dependency_features: Vec<String>,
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
    /// The configuration that its unit tests are compiled in.
    pub cfg: Cfg,
    pub root: ModuleIx,
    /// Why `cargo test` runs no unit tests in it.
    pub untested: Option<String>,
}

impl Target {
    /// As paths spell it.
    pub fn crate_name(&self) -> String {
        self.name.replace('-', "_")
    }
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
    /// How many lines are in item macros whose functions the catalog cannot see.
    pub macro_lines: u32,
    line_starts: Vec<usize>,
}

impl SourceFile {
    pub fn new(path: String, text: String) -> SourceFile {
        let breaks = text.match_indices('\n').map(|(offset, _)| offset + 1);
        let line_starts = std::iter::once(0).chain(breaks).collect();
        SourceFile { path, text, test_code: Vec::new(), macro_lines: 0, line_starts }
    }

    /// The line that holds a byte, from 1.
    pub fn line_of(&self, offset: usize) -> u32 {
        self.line_starts.partition_point(|&start| start <= offset) as u32
    }

    /// The offset of a line's first byte, or the end of the text for a line past the last.
    pub fn line_start(&self, line: u32) -> usize {
        self.line_starts.get(line.saturating_sub(1) as usize).copied().unwrap_or(self.text.len())
    }

    /// Whether it lies outside the workspace, where nothing is ever written.
    pub fn is_outside(&self) -> bool {
        self.path.starts_with("../")
    }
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
    pub parent: Option<ModuleIx>,
    /// False when a `cfg` leaves it out. Two modules can have the same text, when targets share a file.
    pub compiled: bool,
    pub docs: String,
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
    /// False when a `cfg` leaves it out.
    pub compiled: bool,
    pub owner: Owner,
    /// Whether it is declared inside a block, where no test can name it.
    pub nested: bool,
    /// The function whose body declares it.
    pub parent: Option<FunctionIx>,
    /// Public for the methods of traits and of their impls.
    pub visibility: Visibility,
    pub deprecated: bool,
    pub signature: Signature,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owner {
    Free,
    Impl(ImplIx),
    /// A default method.
    Trait(TraitIx),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Visibility {
    Public,
    /// In this module and those below it.
    Within(ModuleIx),
}

/// Where an item is written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Definition {
    pub name: String,
    /// The type or trait of a method or an associated constant.
    pub owner: Option<String>,
    pub kind: DefinitionKind,
    pub module: ModuleIx,
    pub file: FileIx,
    /// Attributes and doc comments included.
    pub span: Range<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DefinitionKind {
    Type,
    Alias,
    Trait,
    Constant,
    Function,
    Macro,
}
