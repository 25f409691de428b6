//! The literals of a candidate, which take their value from the input being tried.

use crate::protocol::{Kind, Value};
use crate::trial::state;

/// What a hole can hold, learnt when it is first read.
#[derive(Clone)]
pub struct Hole {
    pub written: Value,
    /// The bounds of the number, or of each element.
    pub min: i128,
    pub max: i128,
}

pub trait Literal: Sized {
    fn describe(&self) -> Hole;
    fn from_value(value: &Value) -> Self;
}

pub trait Integer: Literal + Copy + 'static {
    const BOUNDS: (i128, i128);
    fn widen(self) -> i128;
    fn narrow(number: i128) -> Self;
}

pub fn hole<T: Literal>(index: usize, written: T) -> T {
    let mut state = state();
    if !state.read.contains(&index) {
        state.read.push(index);
    }
    state.holes.entry(index).or_insert_with(|| written.describe());
    state.input.values.get(&index).map_or(written, T::from_value)
}

pub fn list<T: Integer>(index: usize, written: Vec<T>) -> Vec<T> {
    hole(index, written)
}

pub fn slice<T: Integer>(index: usize, written: &[T]) -> &'static [T] {
    hole(index, written.to_vec()).leak()
}

/// One of `arms`, the first unless the input says otherwise.
pub fn choose(index: usize, arms: usize) -> usize {
    hole(index, Choice { arm: 0, arms }).arm
}

struct Choice {
    arm: usize,
    arms: usize,
}

fn describe<T>(kind: Kind, items: Vec<i128>, (min, max): (i128, i128)) -> Hole {
    Hole { written: Value { kind, type_name: std::any::type_name::<T>().into(), items }, min, max }
}

impl Literal for Choice {
    fn describe(&self) -> Hole {
        describe::<usize>(Kind::Choice, vec![0], (0, self.arms as i128 - 1))
    }

    fn from_value(value: &Value) -> Self {
        Self { arm: value.items[0] as usize, arms: 0 }
    }
}

macro_rules! integers {
    ($($ty:ty),*) => {$(
        impl Integer for $ty {
            const BOUNDS: (i128, i128) =
                (<$ty>::MIN as i128, if <$ty>::MAX as i128 > 0 { <$ty>::MAX as i128 } else { i128::MAX });

            fn widen(self) -> i128 {
                self as i128
            }

            fn narrow(number: i128) -> Self {
                number as Self
            }
        }

        impl Literal for $ty {
            fn describe(&self) -> Hole {
                describe::<Self>(Kind::Int, vec![self.widen()], Self::BOUNDS)
            }

            fn from_value(value: &Value) -> Self {
                Self::narrow(value.items[0])
            }
        }
    )*};
}

integers!(u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize);

macro_rules! floats {
    ($($ty:ty),*) => {$(
        impl Literal for $ty {
            fn describe(&self) -> Hole {
                describe::<Self>(Kind::Float, vec![f64::from(*self).to_bits().into()], (0, u64::MAX.into()))
            }

            fn from_value(value: &Value) -> Self {
                value.float() as Self
            }
        }
    )*};
}

floats!(f32, f64);

impl Literal for bool {
    fn describe(&self) -> Hole {
        describe::<Self>(Kind::Bool, vec![(*self).into()], (0, 1))
    }

    fn from_value(value: &Value) -> Self {
        value.items[0] == 1
    }
}

const CODE_POINTS: (i128, i128) = (0, char::MAX as i128);

impl Literal for char {
    fn describe(&self) -> Hole {
        describe::<Self>(Kind::Char, vec![*self as i128], CODE_POINTS)
    }

    fn from_value(value: &Value) -> Self {
        char::from_u32(value.items[0] as u32).unwrap_or_default()
    }
}

impl Literal for &str {
    fn describe(&self) -> Hole {
        describe::<char>(Kind::Text, self.chars().map(|c| c as i128).collect(), CODE_POINTS)
    }

    fn from_value(value: &Value) -> Self {
        Box::leak(value.text().into_boxed_str())
    }
}

impl<T: Integer> Literal for Vec<T> {
    fn describe(&self) -> Hole {
        describe::<T>(Kind::List, self.iter().map(|item| item.widen()).collect(), T::BOUNDS)
    }

    fn from_value(value: &Value) -> Self {
        value.items.iter().map(|item| T::narrow(*item)).collect()
    }
}
