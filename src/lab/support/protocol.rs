//! What the lab and the code in its test processes say to each other. Both compile this file.

use std::str::SplitWhitespace;

/// `SITE VARIANT STEPS`: the mutant to switch on, and after how many steps it counts as hung.
pub const SWITCH_VARIABLE: &str = "AGENT_TESTS_SWITCH";
/// A file for little-endian `u32`s: each site when first reached, and the steps whenever they double.
pub const TRACE_VARIABLE: &str = "AGENT_TESTS_TRACE";
/// An [`Experiment`].
pub const EXPERIMENT_VARIABLE: &str = "AGENT_TESTS_EXPERIMENT";
/// A file for the [`Results`].
pub const RESULTS_VARIABLE: &str = "AGENT_TESTS_RESULTS";
/// A file that always holds the current [`Position`], for when the process dies.
pub const POSITION_VARIABLE: &str = "AGENT_TESTS_POSITION";

/// Marks a word of the trace as the number of bits in the step count.
pub const TRACE_STEPS: u32 = 1 << 31;
pub const HUNG_EXIT_CODE: i32 = 97;
pub const MAX_SITES: usize = 1 << 22;
/// The folder of a scratch tree that holds the tests under trial.
pub const TRIAL_FOLDER: &str = "agent_tests_trials";

/// Text that survives an environment variable, as words.
pub trait Wire: Sized {
    fn put(&self, out: &mut String);
    fn take(words: &mut SplitWhitespace) -> Option<Self>;

    fn encode(&self) -> String {
        let mut out = String::new();
        self.put(&mut out);
        out
    }

    fn decode(text: &str) -> Option<Self> {
        Self::take(&mut text.split_whitespace())
    }
}

macro_rules! records {
    ($($(#[$doc:meta])* struct $name:ident { $($(#[$field_doc:meta])* $field:ident: $ty:ty,)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq)]
        pub struct $name { $($(#[$field_doc])* pub $field: $ty,)* }

        impl Wire for $name {
            fn put(&self, out: &mut String) {
                $(self.$field.put(out);)*
            }

            fn take(words: &mut SplitWhitespace) -> Option<Self> {
                Some(Self { $($field: Wire::take(words)?,)* })
            }
        }
    )*};
}

macro_rules! kinds {
    ($($(#[$doc:meta])* enum $name:ident { $($(#[$variant_doc:meta])* $variant:ident,)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        pub enum $name { #[default] $($(#[$variant_doc])* $variant,)* }

        impl Wire for $name {
            fn put(&self, out: &mut String) {
                (*self as usize).put(out);
            }

            fn take(words: &mut SplitWhitespace) -> Option<Self> {
                [$(Self::$variant),*].get(usize::take(words)?).copied()
            }
        }
    )*};
}

records! {
    /// What to do with one candidate.
    struct Experiment {
        cases: Vec<CaseRule>,
        /// The site at the start of the function under test.
        entry: u32,
        goals: Vec<Goal>,
        /// The sites of code that reads the clock, the environment and the like.
        ambient: Vec<u32>,
        seeds: Vec<Value>,
        search: bool,
        panic_documented: bool,
        /// Where earlier processes died.
        deaths: Vec<Position>,
    }

    struct CaseRule {
        /// Kept as written, whether or not it adds anything.
        required: bool,
        /// Its stated values rest on the statements before them.
        stateful: bool,
        /// An author meant it as it stands, so what fails in it is worth telling.
        written: bool,
        /// Its statements that hold assertions which the lab cannot take apart.
        assertions: Vec<usize>,
        /// One past its last statement.
        end: usize,
    }

    /// A site to reach, or with a variant, a mutant to catch.
    struct Goal {
        site: u32,
        variant: u32,
        whole_body: bool,
    }

    struct Position {
        run: u64,
        statement: usize,
    }

    /// A literal: one number, or the code points or elements of a sequence.
    struct Value {
        kind: Kind,
        /// For a number or the elements of a list.
        type_name: String,
        items: Vec<i128>,
    }

    struct Results {
        /// What went wrong in the cases as they were written.
        failures: Vec<Failure>,
        /// The cases worth keeping.
        kept: Vec<Instance>,
        /// Cases that make the function under test panic, one for each place.
        panics: Vec<Instance>,
    }

    struct Failure {
        statement: usize,
        cause: Cause,
        message: String,
    }

    /// A case with its holes filled.
    struct Instance {
        case: usize,
        /// The holes that differ from what was written.
        values: Vec<(usize, Value)>,
        /// Whether it is the case as written, so that its stated values hold.
        as_written: bool,
        /// The statements that ran, in order.
        statements: Vec<usize>,
        observations: Vec<(usize, Observation)>,
        panic: Option<Failure>,
    }

    struct Observation {
        wrapper: Wrapper,
        /// The value, or what `Some`, `Ok` or `Err` holds, or the items as a `Vec`.
        value: Leaf,
        /// The side of a `Result` that it is not.
        other: Leaf,
    }

    struct Leaf {
        type_name: String,
        debuggable: bool,
        comparable: bool,
        debug: Option<String>,
        display: Option<String>,
    }
}

kinds! {
    enum Kind {
        Int,
        /// The bits of an `f64`.
        Float,
        Bool,
        Char,
        Text,
        List,
        /// An arm of `any!`.
        Choice,
    }

    enum Cause {
        /// A stated value, or another of the test's own assertions, does not hold.
        Contradicted,
        /// The crate panicked while the function under test ran.
        FunctionPanicked,
        /// Something else panicked.
        Panicked,
        /// It hung, or killed the process.
        Died,
    }

    enum Wrapper {
        Plain,
        Some,
        None,
        Ok,
        Err,
        Items,
        /// The first items of a long iterator.
        FirstItems,
    }
}

macro_rules! numbers {
    ($($ty:ty),*) => {$(
        impl Wire for $ty {
            fn put(&self, out: &mut String) {
                out.push_str(&self.to_string());
                out.push(' ');
            }

            fn take(words: &mut SplitWhitespace) -> Option<Self> {
                words.next()?.parse().ok()
            }
        }
    )*};
}

numbers!(bool, u8, u32, u64, usize, i128);

impl<T: Wire> Wire for Vec<T> {
    fn put(&self, out: &mut String) {
        self.len().put(out);
        self.iter().for_each(|item| item.put(out));
    }

    fn take(words: &mut SplitWhitespace) -> Option<Self> {
        (0..usize::take(words)?).map(|_| T::take(words)).collect()
    }
}

impl Wire for String {
    fn put(&self, out: &mut String) {
        self.as_bytes().to_vec().put(out);
    }

    fn take(words: &mut SplitWhitespace) -> Option<Self> {
        String::from_utf8(Wire::take(words)?).ok()
    }
}

impl<T: Wire> Wire for Option<T> {
    fn put(&self, out: &mut String) {
        self.is_some().put(out);
        self.iter().for_each(|item| item.put(out));
    }

    fn take(words: &mut SplitWhitespace) -> Option<Self> {
        match bool::take(words)? {
            true => T::take(words).map(Some),
            false => Some(None),
        }
    }
}

impl<A: Wire, B: Wire> Wire for (A, B) {
    fn put(&self, out: &mut String) {
        self.0.put(out);
        self.1.put(out);
    }

    fn take(words: &mut SplitWhitespace) -> Option<Self> {
        Some((A::take(words)?, B::take(words)?))
    }
}

impl Value {
    pub fn new(kind: Kind, items: Vec<i128>) -> Self {
        Self { kind, type_name: String::new(), items }
    }

    pub fn text(&self) -> String {
        self.items.iter().filter_map(|code| char::from_u32(*code as u32)).collect()
    }

    pub fn float(&self) -> f64 {
        f64::from_bits(self.items[0] as u64)
    }
}

/// The longest `Debug` or `Display` text that still reads well in a test.
pub const READABLE_LENGTH: usize = 130;

impl Leaf {
    /// The text that a test could assert on.
    pub fn readable(&self) -> Option<&str> {
        let texts = [self.debug.as_deref(), self.display.as_deref()];
        texts
            .into_iter()
            .flatten()
            .find(|text| text.len() <= READABLE_LENGTH || self.is_byte_text(text))
    }

    /// Whether it is a list of bytes that a test can write as `b"…"`, which is shorter.
    fn is_byte_text(&self, text: &str) -> bool {
        let is_text = |number: &str| matches!(number.parse::<u8>(), Ok(b'\n' | b' '..=b'~'));
        self.type_name.contains("u8")
            && text.trim_matches(['[', ']'].as_slice()).split(", ").all(is_text)
    }
}

impl Observation {
    pub fn recordable(&self) -> bool {
        match self.wrapper {
            Wrapper::Plain => self.value.type_name != "()" && self.value.readable().is_some(),
            Wrapper::Items | Wrapper::FirstItems => self.value.readable().is_some(),
            _ => true,
        }
    }
}
