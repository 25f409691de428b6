//! Lets a function that returns `impl Iterator` have a whole-body mutant of the same type.

#[derive(Clone, Debug)]
pub enum StandIn<I, T> {
    Original(I),
    Mutant(Option<T>),
}

impl<I: Iterator<Item = T>, T> Iterator for StandIn<I, T> {
    type Item = T;

    fn next(&mut self) -> Option<T> {
        match self {
            Self::Original(items) => items.next(),
            Self::Mutant(item) => item.take(),
        }
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        match self {
            Self::Original(items) => items.size_hint(),
            Self::Mutant(item) => item.iter().size_hint(),
        }
    }
}
