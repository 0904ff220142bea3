//! A compact list of keys.

use regather_database::Key;

/// Keys that all have `part_count` parts, in one buffer.
#[derive(Debug)]
pub(super) struct KeyList {
    part_count: usize,
    text: String,
    /// Where each part starts in `text`, and then where the last one ends.
    offsets: Vec<usize>,
}

impl KeyList {
    pub(super) fn new(part_count: usize) -> KeyList {
        KeyList { part_count, text: String::new(), offsets: vec![0] }
    }

    pub(super) fn len(&self) -> usize {
        (self.offsets.len() - 1) / self.part_count
    }

    pub(super) fn push(&mut self, parts: &[String]) {
        for part in parts {
            self.text.push_str(part);
            self.offsets.push(self.text.len());
        }
    }

    pub(super) fn get(&self, index: usize) -> Key<'_> {
        let offsets = &self.offsets[index * self.part_count..][..=self.part_count];
        offsets.array_windows().map(|&[start, end]| &self.text[start..end]).collect()
    }
}
