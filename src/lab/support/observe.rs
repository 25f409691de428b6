//! Looks at a value through whichever of `Debug`, `Display`, `PartialEq` and `Iterator` its type has.
//!
//! Method lookup tries the receiver with the most references first, so the most capable impl
//! that applies at the call site wins.

use std::any::type_name;
use std::fmt::{self, Debug, Display, Write};

use crate::protocol::{Leaf, Observation, Wrapper};
use crate::{switch, trial};

/// `observe!(statement, value: &T, held)`, where `held` says whether a stated value is right.
#[macro_export]
macro_rules! observe {
    ($statement:expr, $value:expr, $held:expr) => {
        $crate::observe::note($statement, $crate::look_at!($value), $held)
    };
}

/// As `observe!`, for a value that may be an iterator to drain.
#[macro_export]
macro_rules! observe_owned {
    ($statement:expr, $value:ident) => {{
        use $crate::observe::{Drain as _, DrainNothing as _};
        let seen = $crate::look_at!(&$value);
        let seen = (&mut $crate::observe::Owned(&mut $value)).drain_for_test(seen);
        $crate::observe::note($statement, seen, true)
    }};
}

#[macro_export]
macro_rules! look_at {
    ($value:expr) => {{
        use $crate::observe::probes::*;
        let (wrapper, first, second) = (&&$crate::observe::Whole($value)).peel_for_test();
        let (first, second) = ((&&&&&&first).leaf_for_test(), (&&&&&&second).leaf_for_test());
        $crate::observe::observation(wrapper, first, second)
    }};
}

pub fn note(statement: usize, seen: Observation, held: bool) {
    trial::state().observe(statement, seen, held);
}

pub fn observation(wrapper: Wrapper, first: Leaf, second: Leaf) -> Observation {
    match wrapper {
        Wrapper::Err => Observation { wrapper, value: second, other: first },
        _ => Observation { wrapper, value: first, other: second },
    }
}

pub struct Whole<'a, T: ?Sized>(pub &'a T);
pub struct Part<'a, T: ?Sized>(Option<&'a T>);
pub struct Owned<'a, T>(pub &'a mut T);

type Peeled<'a, A, B> = (Wrapper, Part<'a, A>, Part<'a, B>);

pub mod probes {
    pub use super::{Both as _, Comparable as _, Debuggable as _, Displayable as _};
    pub use super::{Everything as _, Opaque as _, Peel as _, PeelNothing as _};
}

pub trait Peel<'a, A, B> {
    fn peel_for_test(&self) -> Peeled<'a, A, B>;
}

impl<'a, T> Peel<'a, T, ()> for &Whole<'a, Option<T>> {
    fn peel_for_test(&self) -> Peeled<'a, T, ()> {
        let wrapper = if self.0.is_some() { Wrapper::Some } else { Wrapper::None };
        (wrapper, Part(self.0.as_ref()), Part(None))
    }
}

impl<'a, T, E> Peel<'a, T, E> for &Whole<'a, Result<T, E>> {
    fn peel_for_test(&self) -> Peeled<'a, T, E> {
        let wrapper = if self.0.is_ok() { Wrapper::Ok } else { Wrapper::Err };
        (wrapper, Part(self.0.as_ref().ok()), Part(self.0.as_ref().err()))
    }
}

pub trait PeelNothing<'a, T: ?Sized> {
    fn peel_for_test(&self) -> Peeled<'a, T, ()>;
}

impl<'a, T: ?Sized> PeelNothing<'a, T> for Whole<'a, T> {
    fn peel_for_test(&self) -> Peeled<'a, T, ()> {
        (Wrapper::Plain, Part(Some(self.0)), Part(None))
    }
}

macro_rules! probe {
    ($name:ident for $receiver:ty, [$($bound:path),*], $comparable:expr, $debug:ident, $display:ident) => {
        pub trait $name {
            fn leaf_for_test(&self) -> Leaf;
        }

        impl<'a, T: ?Sized $(+ $bound)*> $name for $receiver {
            fn leaf_for_test(&self) -> Leaf {
                leaf(type_name::<T>(), $comparable, $debug(&self.0), $display(&self.0))
            }
        }
    };
}

probe!(Everything for &&&&&Part<'a, T>, [Debug, PartialEq, Display], true, debug, display);
probe!(Comparable for &&&&Part<'a, T>, [Debug, PartialEq], true, debug, absent);
probe!(Both for &&&Part<'a, T>, [Debug, Display], false, debug, display);
probe!(Debuggable for &&Part<'a, T>, [Debug], false, debug, absent);
probe!(Displayable for &Part<'a, T>, [Display], false, absent, display);
probe!(Opaque for Part<'a, T>, [], false, absent, absent);

/// `None` when the type lacks the trait; `Some(None)` when there is no value, or too much text.
type Shown = Option<Option<String>>;

fn debug<T: Debug>(value: &Option<T>) -> Shown {
    Some(value.as_ref().and_then(|value| show(format_args!("{value:?}"))))
}

fn display<T: Display>(value: &Option<T>) -> Shown {
    Some(value.as_ref().and_then(|value| show(format_args!("{value}"))))
}

fn absent<T>(_: &T) -> Shown {
    None
}

fn leaf(type_name: &str, comparable: bool, debug: Shown, display: Shown) -> Leaf {
    Leaf {
        type_name: type_name.into(),
        debuggable: debug.is_some(),
        comparable,
        debug: debug.flatten(),
        display: display.flatten(),
    }
}

fn show(arguments: fmt::Arguments) -> Option<String> {
    struct Bounded(String);
    impl Write for Bounded {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            if self.0.len() + text.len() > 500 {
                return Err(fmt::Error);
            }
            self.0.write_str(text)
        }
    }
    let mut text = Bounded(String::new());
    switch::paused(|| text.write_fmt(arguments)).ok().map(|()| text.0)
}

pub trait Drain {
    fn drain_for_test(&mut self, seen: Observation) -> Observation;
}

impl<T: Iterator> Drain for Owned<'_, T>
where
    T::Item: Debug,
{
    fn drain_for_test(&mut self, seen: Observation) -> Observation {
        const ALL: usize = 12;
        if seen.value.comparable {
            return seen;
        }
        let mut items: Vec<_> = self.0.take(ALL + 1).collect();
        let wrapper = if items.len() > ALL { Wrapper::FirstItems } else { Wrapper::Items };
        items.truncate(if items.len() > ALL { 4 } else { ALL });
        let value = leaf(type_name::<Vec<T::Item>>(), true, debug(&Some(&items)), None);
        Observation { wrapper, value, other: seen.other }
    }
}

pub trait DrainNothing {
    fn drain_for_test(&mut self, seen: Observation) -> Observation {
        seen
    }
}

impl<T> DrainNothing for &mut Owned<'_, T> {}
