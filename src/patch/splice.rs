//! Text edits by byte range, and the way back from the edited text.

use std::ops::Range;

#[derive(Clone, Debug)]
pub struct Edit<Tag = ()> {
    pub range: Range<usize>,
    pub text: String,
    pub tag: Tag,
}

impl<Tag> Edit<Tag> {
    pub fn insert(at: usize, text: impl Into<String>, tag: Tag) -> Self {
        Self { range: at..at, text: text.into(), tag }
    }
}

impl Edit {
    pub fn replace(range: Range<usize>, text: impl Into<String>) -> Self {
        Self { range, text: text.into(), tag: () }
    }
}

#[derive(Debug)]
pub struct Spliced<Tag = ()> {
    pub text: String,
    /// In order.
    pub pieces: Vec<Piece<Tag>>,
}

#[derive(Debug)]
pub struct Piece<Tag> {
    pub before: Range<usize>,
    pub after: Range<usize>,
    pub tag: Tag,
}

/// Edits that start at one place apply in the order given; one inside an earlier one is left out.
pub fn splice<Tag>(text: &str, mut edits: Vec<Edit<Tag>>) -> Spliced<Tag> {
    edits.sort_by_key(|edit| (edit.range.start, !edit.range.is_empty()));
    let mut spliced = Spliced { text: String::with_capacity(text.len()), pieces: Vec::new() };
    let mut copied = 0;
    for Edit { range, text: new, tag } in edits {
        if range.start < copied {
            continue;
        }
        spliced.text.push_str(&text[copied..range.start]);
        let after = spliced.text.len()..spliced.text.len() + new.len();
        spliced.text.push_str(&new);
        copied = range.end;
        spliced.pieces.push(Piece { before: range, after, tag });
    }
    spliced.text.push_str(&text[copied..]);
    spliced
}

impl<Tag> Spliced<Tag> {
    /// The edit whose new text holds this offset.
    pub fn piece_at(&self, offset: usize) -> Option<&Piece<Tag>> {
        let index = self.pieces.partition_point(|piece| piece.after.end <= offset);
        self.pieces.get(index).filter(|piece| piece.after.contains(&offset))
    }

    /// Where an offset was before the edits. One inside new text goes to where that was put.
    pub fn original_offset(&self, offset: usize) -> usize {
        if let Some(piece) = self.piece_at(offset) {
            return piece.before.start;
        }
        let passed = self.pieces.partition_point(|piece| piece.after.end <= offset);
        self.pieces[..passed]
            .last()
            .map_or(offset, |piece| piece.before.end + offset - piece.after.end)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_byte_outside_the_edits_stays_and_maps_back() {
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..500 {
            let text: String = (0..random.usize(..40)).map(|_| random.lowercase()).collect();
            let edit = |_| {
                let start = random.usize(..=text.len());
                let end = (start + random.usize(..3)).min(text.len());
                Edit::replace(start..end, "X".repeat(random.usize(..4)))
            };
            let spliced = splice(&text, (0..5).map(edit).collect());
            let removed: usize = spliced.pieces.iter().map(|piece| piece.before.len()).sum();
            assert_eq!(spliced.text.replace('X', "").len(), text.len() - removed);
            for (offset, byte) in spliced.text.bytes().enumerate() {
                assert_eq!(spliced.piece_at(offset).is_some(), byte == b'X');
                if byte != b'X' {
                    assert_eq!(text.as_bytes()[spliced.original_offset(offset)], byte);
                }
            }
        }
    }
}
