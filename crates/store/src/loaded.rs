//! Entries read into a buffer that a worker reuses, and the ways to walk them.

use std::cmp::Ordering;
use std::ops::Range;

use crate::entry::{Entries, key_at};
use crate::segment::Segment;
use crate::sort::Ranking;
use crate::{Entry, KeyRange, StoreError, Version, key};

/// Entries that a [`Table`](crate::Table) loaded.
#[derive(Debug, Default)]
pub struct Loaded {
    /// It only grows, so that no byte is zeroed twice.
    buffer: Vec<u8>,
    filled: usize,
    segment_start: usize,
    past_segments: usize,
    /// The entries of each segment, in key order.
    pieces: Vec<Range<usize>>,
    /// For sorting: where each entry starts.
    starts: Vec<usize>,
    ranking: Ranking,
}

impl Loaded {
    /// Starts again, for a table with this many segments of the past, which are loaded first.
    pub(crate) fn start(&mut self, past_segments: usize) {
        self.past_segments = past_segments;
        self.pieces.clear();
        (self.filled, self.segment_start) = (0, 0);
    }

    /// Appends some blocks, and gives the length of the last.
    pub(crate) fn read(
        &mut self,
        from: &Segment,
        blocks: Range<usize>,
    ) -> Result<usize, StoreError> {
        if blocks.is_empty() {
            return Ok(0);
        }
        let index = from.index()?;
        let length = |blocks| {
            let extent = index.extent(blocks);
            (extent.end - extent.start) as usize
        };
        let end = self.filled + length(blocks.clone());
        if self.buffer.len() < end {
            self.buffer.resize(end, 0);
        }
        from.read(blocks.clone(), &mut self.buffer[self.filled..end])?;
        self.filled = end;
        Ok(length(blocks.end - 1..blocks.end))
    }

    pub(crate) fn end_segment(&mut self) {
        self.pieces.push(self.segment_start..self.filled);
        self.segment_start = self.filled;
    }

    /// Drops the entries of the last segment that lie outside `range`. They are all in its first
    /// block or its last.
    pub(crate) fn clip(&mut self, range: &KeyRange, last_block_length: usize) {
        let Some(piece) = self.pieces.last_mut() else { return };
        let reaching = |from: usize, key: &[u8]| {
            let mut rest = Entries(&self.buffer[from..self.filled]);
            loop {
                let at = self.filled - rest.0.len();
                if rest.next().is_none_or(|entry| key::compare(entry.key, key).is_ge()) {
                    return at;
                }
            }
        };
        piece.start = reaching(piece.start, &range.start);
        if let Some(end) = &range.end {
            piece.end = reaching(piece.start.max(piece.end - last_block_length), end);
        }
    }

    /// All entries by key. Equal keys come in the order of their segments.
    pub fn sorted(&mut self) -> Sorted<'_> {
        let Loaded { buffer, pieces, starts, ranking, .. } = self;
        starts.clear();
        for piece in &*pieces {
            let mut rest = Entries(&buffer[piece.clone()]);
            while let (start, Some(entry)) = (piece.end - rest.0.len(), rest.next()) {
                starts.push(start);
                ranking.push(entry.key);
            }
        }
        let (buffer, starts) = (&*buffer, &*starts);
        Sorted { buffer, starts, order: ranking.order(|at| key_at(buffer, starts[at])) }
    }

    /// A cursor before the first key. It suits a table of few segments.
    pub fn cursor(&self) -> Cursor<'_> {
        let heads = self.pieces.iter().enumerate().filter(|(_, piece)| !piece.is_empty()).map(
            |(at, piece)| {
                let mut rest = Entries(&self.buffer[piece.clone()]);
                Head { entry: rest.next(), rest, has_repeats: at < self.past_segments }
            },
        );
        Cursor { heads: heads.collect(), found: Vec::new() }
    }
}

/// Loaded entries that have been sorted.
#[derive(Clone, Debug)]
pub struct Sorted<'a> {
    buffer: &'a [u8],
    starts: &'a [usize],
    order: &'a [u64],
}

impl<'a> Iterator for Sorted<'a> {
    type Item = Entry<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Entry<'a>> {
        Entries(&self.buffer[self.starts[*self.order.split_off_first()? as usize]..]).next()
    }
}

/// Walks loaded entries in key order.
#[derive(Debug)]
pub struct Cursor<'a> {
    heads: Vec<Head<'a>>,
    found: Vec<(Version, &'a [u8])>,
}

#[derive(Debug)]
struct Head<'a> {
    entry: Option<Entry<'a>>,
    rest: Entries<'a>,
    /// Whether its segment may hold several versions of a key.
    has_repeats: bool,
}

impl<'a> Cursor<'a> {
    /// The least key that has not been passed.
    #[inline(always)]
    pub fn peek(&self) -> Option<&'a [u8]> {
        self.heads.iter().map(|head| head.entry.map(|entry| entry.key)).fold(None, key::least)
    }

    /// Passes every key up to and including `key`, and gives the versions of `key`.
    #[inline(always)]
    pub fn seek(&mut self, key: &[u8]) -> Versions<'_, 'a> {
        self.found.clear();
        for Head { entry: head, rest, has_repeats } in &mut self.heads {
            while let Some(entry) = head {
                // The key that is sought often came from this very entry.
                let order = if std::ptr::eq(entry.key, key) {
                    Ordering::Equal
                } else {
                    key::compare(entry.key, key)
                };
                if order.is_gt() {
                    break;
                }
                if order.is_eq() {
                    self.found.push((entry.version, entry.value));
                }
                *head = rest.next();
                if order.is_eq() && !*has_repeats {
                    break;
                }
            }
        }
        self.found()
    }

    /// The versions that the last seek found.
    #[inline(always)]
    pub fn found(&self) -> Versions<'_, 'a> {
        Versions(&self.found)
    }
}

/// The versions of one key.
#[derive(Clone, Copy, Debug)]
pub struct Versions<'c, 'a>(&'c [(Version, &'a [u8])]);

impl<'a> Versions<'_, 'a> {
    /// The value at `version`, unless there was none yet or it had been deleted.
    #[inline(always)]
    pub fn at(self, version: Version) -> Option<&'a [u8]> {
        let mut visible = self.0.iter().filter(|(written, _)| *written <= version);
        let first = visible.next()?;
        let (_, value) =
            visible.fold(first, |latest, next| if next.0 > latest.0 { next } else { latest });
        (!value.is_empty()).then_some(value)
    }

    /// Whether the key was never written.
    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.0.is_empty()
    }

    /// Whether it was written after `since` and no later than `until`.
    #[inline(always)]
    pub fn written_between(self, since: Version, until: Version) -> bool {
        self.0.iter().any(|(written, _)| since < *written && *written <= until)
    }
}
