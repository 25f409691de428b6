use super::*;
use crate::catalog::tests::catalog_of;

/// The sketch of the function whose id ends in `name`, with its lines trimmed.
fn attempt(source: &str, name: &str, attempt: u32) -> Option<Sketch> {
    let catalog = Arc::new(catalog_of(source));
    let function = catalog.function_indexes().find(|it| catalog[*it].id.ends_with(name)).unwrap();
    let sketch = Builtin::new(catalog).sketch(function, attempt, &[])?;
    syn::parse_str::<syn::ItemFn>(&sketch.test).expect(&sketch.test);
    Some(Sketch {
        test: sketch.test.lines().map(str::trim).collect::<Vec<_>>().join("\n"),
        ..sketch
    })
}

#[track_caller]
fn check(source: &str, name: &str, expected: &str) -> String {
    let test = attempt(source, name, 1).unwrap().test;
    assert!(test.contains(expected), "{test}");
    test
}

const STACK: &str = "
    pub struct Stack<T> { items: Vec<T> }
    impl<T> Stack<T> {
        pub fn new() -> Self { Stack { items: Vec::new() } }
        pub fn push(&mut self, item: T) { self.items.push(item) }
        pub fn len(&self) -> usize { self.items.len() }
        pub fn retain(&mut self, keep: impl Fn(&T) -> bool) { self.items.retain(keep) }
        pub fn top(&mut self) -> Top<'_, T> { Top::Filled(Filled(self)) }
    }
    pub enum Top<'a, T> { Empty, Filled(Filled<'a, T>) }
    pub struct Filled<'a, T>(&'a mut Stack<T>);
    impl<T> Filled<'_, T> { pub fn take(self) -> T { self.0.items.pop().unwrap() } }";

#[test]
fn a_generic_collection_is_filled_changed_and_then_observed() {
    let test = check(
        STACK,
        "retain",
        "let mut stack = Stack::<i32>::new();\nstack.push(2);\nstack.push(3);",
    );
    assert!(
        test.contains("stack.retain(|value| *value > 2);\nassert_eq!(stack.len(), _);"),
        "{test}"
    );
    assert!(!test.contains("Stack {"), "{test}");
}

#[test]
fn a_type_that_is_only_returned_comes_from_the_method_that_returns_it() {
    check(STACK, "take", "let Top::Filled(mut filled) = stack.top() else { unreachable!() };");
}

#[test]
fn a_later_attempt_tries_large_states_and_the_attempts_run_out() {
    let second = attempt(STACK, "len", 2).unwrap().test;
    assert!(second.contains("for i in 0..40 { stack.push(i); }"), "{second}");
    assert_eq!(attempt("pub fn double(n: u8) -> u8 { n * 2 }", "double", 2), None);
}

#[test]
fn an_unsafe_function_is_reached_only_through_a_caller_of_the_right_type() {
    let source = "
        pub trait Number { fn bits(self) -> u32; }
        impl Number for u8 { fn bits(self) -> u32 { 8 } }
        impl Number for f32 { fn bits(self) -> u32 { unsafe { raw(self) } } }
        unsafe fn raw(value: f32) -> u32 { 0 }
        pub fn width<N: Number>(number: N) -> u32 { number.bits() }";
    let test = check(source, "raw", "assert_eq!(width(1.5f32), _);");
    assert!(!test.contains("raw("), "{test}");
}

#[test]
fn traits_are_used_through_their_syntax() {
    let source = "
        use std::{fmt, ops};
        #[derive(Debug, Clone, Copy)] pub enum Sign { Plus, Minus }
        impl ops::Mul for Sign { type Output = bool; fn mul(self, other: Sign) -> bool { true } }
        impl fmt::Display for Sign { fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result { f.pad(\"\") } }
        impl std::hash::Hash for Sign { fn hash<H: std::hash::Hasher>(&self, state: &mut H) {} }";
    check(source, "mul", "assert_eq!(sign * any!(Sign::Plus, Sign::Minus), _);");
    check(source, "fmt", "assert_eq!(format!(\"{:<12}\", sign), _);");
    check(source, "hash", "assert_eq!(hash_of(&sign) == hash_of(&other), _);");
}

#[test]
fn doc_examples_give_cases_valid_inputs_and_seeds() {
    let source = "
        pub struct Code(u16);
        impl Code {
            /// ```
            /// # fn main() -> Result<(), ()> {
            /// assert_eq!(404, demo::Code::parse(\"E404\")?.number());
            /// # Ok(()) }
            /// ```
            /// ```
            /// assert!(demo::Code::parse(\"bad\").is_err());
            /// ```
            pub fn parse(text: &str) -> Result<Code, ()> { Err(()) }
            pub fn number(&self) -> u16 { self.0 % 1000 }
        }";
    check(source, "parse", "{\nassert_eq!(demo::Code::parse(\"E404\")?.number(), _);\n}");
    check(source, "number", "let code = Code::parse(\"E404\").unwrap();");
    assert_eq!(attempt(source, "number", 1).unwrap().seeds, ["\"E404\"", "0", "1000"]);
}

#[test]
fn a_constructor_that_reads_the_clock_is_not_used() {
    let source = "
        pub struct Stamp(u64);
        impl Stamp {
            pub fn new() -> Stamp { Stamp(seconds()) }
            pub fn at(seconds: u64) -> Stamp { Stamp(seconds) }
            pub fn get(&self) -> u64 { self.0 }
        }
        fn seconds() -> u64 { std::time::SystemTime::now(); 0 }";
    check(source, "get", "let stamp = Stamp::at(26);");
}

#[test]
fn no_hash_is_made_up_for_a_randomly_seeded_table() {
    let source = "
        pub struct Table(pub std::collections::hash_map::RandomState);
        impl Table { pub fn holds(&self, hash: u64) -> bool { true } }";
    assert_eq!(attempt(source, "holds", 1), None);
}

#[test]
fn made_up_input_never_reaches_code_that_changes_files() {
    let source = "
        pub fn tidy(path: &str) -> bool { remove(trimmed(path)) }
        fn remove(path: &str) -> bool { std::fs::remove_file(path).is_ok() }
        fn trimmed(path: &str) -> &str { path.trim() }";
    assert_eq!(attempt(source, "tidy", 1), None);
    assert!(!check(source, "trimmed", "trimmed(\"apple\")").contains("tidy"));
}

#[test]
fn a_helper_is_reached_through_the_macros_that_call_it() {
    let source = "
        macro_rules! widened { ($n:expr) => { unsafe { widen($n) } } }
        unsafe fn widen(n: u8) -> u32 { n.into() }
        unsafe fn narrow(n: u32) -> u8 { n as u8 }
        pub fn outer(n: u8) -> u32 { widened!(n) }
        pub fn other(n: u32) -> u8 { dispatch! { let m = n; narrow(m) } }";
    check(source, "widen", "outer(");
    check(source, "narrow", "other(");
}

#[test]
fn a_guard_is_dropped_and_its_owner_then_observed() {
    let source = "
        pub struct Gate(std::cell::Cell<u8>);
        pub struct Pass<'a>(&'a Gate);
        impl Gate {
            pub fn new(free: u8) -> Gate { Gate(free.into()) }
            pub fn free(&self) -> u8 { self.0.get() }
            pub fn enter(&self) -> Pass<'_> { Pass(self) }
        }
        impl Drop for Pass<'_> { fn drop(&mut self) {} }";
    check(source, "drop", "drop(pass);\nassert_eq!(gate.free(), _);");
}

#[test]
fn a_poll_gets_a_context_that_wakes_nothing() {
    let source = "pub fn poll_flag(cx: &mut std::task::Context<'_>) -> bool { true }";
    check(source, "poll_flag", "Context::from_waker(Waker::noop())");
}

#[test]
fn a_setter_is_observed_in_the_field_that_it_assigns() {
    let source = "
        #[derive(Default)] struct Config { width: u8 }
        #[derive(Default)] pub struct Builder { config: Config }
        impl Builder { pub fn width(&mut self, width: u8) { self.config.width = width; } }";
    check(source, "width", "assert_eq!(builder.config.width, _);");
}
