//! How a record's cells are stored: a code for each, then the text of those that are present with
//! one separator byte between them. So a plain line of a file is stored with one copy, and compared
//! with one comparison. If any cell is not text, the codes are preceded by the cells' kinds.

use std::ops::Range;

use regather_record::{Cell, CellKind, List, Row, Span};
use regather_store::varint;

/// The text of a record that has passed [`Body::is_decodable`] or the interpreter's checks.
#[inline]
pub(crate) fn text(bytes: &[u8]) -> &str {
    simdutf8::basic::from_utf8(bytes).unwrap_or_default()
}

const SEPARATOR: u8 = b',';

/// No cell has this code, so as the first it announces the kinds.
const KINDS_MARKER: u8 = 1;

/// The kinds of a record's cells, a byte each up to the last that is not text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Kinds<'a>(&'a [u8]);

impl<'a> Kinds<'a> {
    #[inline(always)]
    pub(crate) fn get(self, position: usize) -> CellKind {
        self.0.get(position).and_then(|code| CellKind::from_code(*code)).unwrap_or_default()
    }

    #[inline(always)]
    pub(crate) fn is_all_text(self) -> bool {
        self.0.is_empty()
    }

    /// Makes the error cells among `places` absent.
    pub(crate) fn clear_errors(self, places: &mut [Place]) {
        for (place, code) in places.iter_mut().zip(self.0) {
            if *code == CellKind::Error.code() {
                place.code = 0;
            }
        }
    }

    #[inline(always)]
    fn write(kinds: impl Iterator<Item = CellKind>, out: &mut Vec<u8>) {
        let start = out.len();
        out.push(KINDS_MARKER);
        let mut count = 0;
        varint::put_with(out, |out| {
            let first = out.len();
            out.extend(kinds.map(CellKind::code));
            let last = out[first..].iter().rposition(|code| *code != CellKind::Text.code());
            count = last.map_or(0, |last| last + 1);
            out.truncate(first + count);
        });
        if count == 0 {
            out.truncate(start);
        }
    }
}

/// A record's cells.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Body<'a>(pub(crate) &'a [u8]);

/// A cell's code is twice the bytes that it takes with its separator, plus 1 if it is plain text.
/// So that of an absent cell is 0.
#[inline(always)]
fn text_code(length: usize) -> u64 {
    (length as u64).wrapping_mul(2).wrapping_add(3)
}

fn list_code(length: usize) -> u64 {
    text_code(length) - 1
}

impl<'a> Body<'a> {
    /// Appends a row's body.
    #[inline(always)]
    pub(crate) fn write_row(row: &Row<'_>, out: &mut Vec<u8>) {
        let start = out.len();
        if write_plain(row, out).is_none() {
            out.truncate(start);
            Body::write(row.typed_cells(), out);
        }
    }

    /// Appends the body of any cells.
    pub(crate) fn write<'c>(
        cells: impl Iterator<Item = (Cell<'c>, CellKind)> + Clone,
        out: &mut Vec<u8>,
    ) {
        let present = cells.clone().enumerate().filter(|(_, (cell, _))| *cell != Cell::Absent);
        let cells = cells.take(present.last().map_or(0, |(index, _)| index + 1));
        let kinds = cells.clone().map(|(_, kind)| kind);
        let cells = cells.map(|(cell, _)| match cell {
            Cell::Absent => (0, ""),
            Cell::Text(text) => (text_code(text.len()), text),
            Cell::List(list) => (list_code(list.packed().len()), list.packed()),
        });
        varint::put_with(out, |out| {
            Kinds::write(kinds, out);
            cells.clone().for_each(|(code, _)| varint::put(out, code));
        });
        for (at, (_, text)) in cells.filter(|(code, _)| *code != 0).enumerate() {
            if at > 0 {
                out.push(SEPARATOR);
            }
            out.extend_from_slice(text.as_bytes());
        }
    }

    /// Its kinds, its codes and its text.
    #[inline(always)]
    fn split_all(self) -> (Kinds<'a>, &'a [u8], &'a [u8]) {
        let mut rest = self.0;
        match varint::take_bytes(&mut rest).unwrap_or_default() {
            &[KINDS_MARKER, ref codes @ ..] => {
                let mut codes = codes;
                (Kinds(varint::take_bytes(&mut codes).unwrap_or_default()), codes, rest)
            }
            codes => (Kinds::default(), codes, rest),
        }
    }

    #[inline(always)]
    fn split(self) -> (&'a [u8], &'a [u8]) {
        let (_, codes, text) = self.split_all();
        (codes, text)
    }

    #[inline(always)]
    pub(crate) fn kinds(self) -> Kinds<'a> {
        self.split_all().0
    }

    /// Appends where each cell lies in the text of all the cells and their separators, and returns
    /// that text and the kinds. Returns `None` if the codes do not describe that text.
    #[inline(always)]
    pub(crate) fn locate(self, places: &mut Vec<Place>) -> Option<(&'a [u8], Kinds<'a>)> {
        let (kinds, codes, bytes) = self.split_all();
        let first = places.len();
        let (mut start, mut longest) = (0, 0);
        // Nearly all codes take one byte, so that is tried first, with no branch a cell.
        places.extend(codes.iter().map(|code| {
            longest |= *code;
            Place::next(&mut start, (*code).into())
        }));
        if longest >= 0x80 {
            let mut long_places = Places { codes, start: 0 };
            places.truncate(first);
            places.extend(&mut long_places);
            start = long_places.start;
        }
        (start.saturating_sub(1) as usize == bytes.len()).then_some((bytes, kinds))
    }

    /// Checks every part of the layout, which the other methods assume.
    pub(crate) fn is_decodable(self) -> bool {
        let (kinds, codes, bytes) = self.split_all();
        let Ok(text) = simdutf8::basic::from_utf8(bytes) else { return false };
        let mut places = Places { codes, start: 0 };
        places.all(|place| place.code == 0 || text.get(place.range()).is_some())
            && places.start.saturating_sub(1) as usize == bytes.len()
            && kinds.0.iter().all(|code| CellKind::from_code(*code).is_some())
    }

    /// The cells in order, up to the last that is present.
    pub(crate) fn cells(self) -> impl Iterator<Item = Cell<'a>> + Clone {
        let (codes, bytes) = self.split();
        let text = text(bytes);
        Places { codes, start: 0 }.map(move |place| place.cell(text))
    }

    /// The same cells, each with its kind.
    pub(crate) fn typed_cells(self) -> impl Iterator<Item = (Cell<'a>, CellKind)> + Clone {
        let kinds = self.kinds();
        self.cells().enumerate().map(move |(position, cell)| (cell, kinds.get(position)))
    }

    #[inline(always)]
    fn find(self, position: usize) -> Option<(Place, &'a [u8])> {
        let (codes, bytes) = self.split();
        let place = Places { codes, start: 0 }.nth(position)?;
        Some((place, bytes.get(place.range())?))
    }

    /// The bytes of one cell; none if it is absent.
    #[inline(always)]
    pub(crate) fn bytes_of(self, position: usize) -> &'a [u8] {
        self.find(position).map_or(&[], |(_, bytes)| bytes)
    }

    pub(crate) fn cell(self, position: usize) -> Cell<'a> {
        self.find(position).map_or(Cell::Absent, |(place, bytes)| place.holding(text(bytes)))
    }

    /// Whether the two have the same cells of the same kinds, whatever separates them.
    #[inline(always)]
    pub(crate) fn has_cells_of(self, other: Body<'_>) -> bool {
        self.0 == other.0
            || (self.0.len() == other.0.len()
                && self.has_text_of(other)
                && self.kinds() == other.kinds())
    }

    /// Whether the two have the same text in each cell.
    pub(crate) fn has_text_of(self, other: Body<'_>) -> bool {
        let ((codes, ours), (their_codes, theirs)) = (self.split(), other.split());
        let is_same = |place: Place| ours.get(place.range()) == theirs.get(place.range());
        codes == their_codes && Places { codes, start: 0 }.all(is_same)
    }
}

/// Writes the body of a row whose cells are all single values, or returns `None`.
#[inline(always)]
fn write_plain(row: &Row<'_>, out: &mut Vec<u8>) -> Option<()> {
    let (text, first) = (row.text.as_bytes(), row.spans.first()?.plain()?);
    let (mut next, mut gaps, mut longest) = (first.start, 0, 0);
    let codes_at = out.len();
    varint::put(out, row.spans.len() as u64);
    // Nearly all codes take one byte, so that is tried first, with no branch a cell.
    out.extend(row.spans.iter().map(|span| {
        let start = span.bounds().start;
        let length = span.text_length_or_large();
        gaps |= start ^ std::mem::replace(&mut next, start + length + 1);
        let code = text_code(length);
        longest |= code;
        code as u8
    }));
    if longest >= 0x80 {
        out.truncate(codes_at);
        write_long_codes(row.spans, out)?;
    }
    // The large length of a typed cell counts as a gap, which is only slower.
    if gaps == 0 {
        copy_stretch(text, row.spans, out)
    } else {
        copy_stretches(text, row.spans, out)
    }
}

/// Writes the codes of cells that are long or typed.
#[inline(never)]
fn write_long_codes(spans: &[Span], out: &mut Vec<u8>) -> Option<()> {
    if spans.iter().any(|span| span.plain().is_none()) {
        return None;
    }
    varint::put_with(out, |out| {
        Kinds::write(spans.iter().map(|span| span.kind()), out);
        spans.iter().for_each(|span| varint::put(out, text_code(span.bounds().len())));
    });
    Some(())
}

/// Copies cells that lie one byte apart.
#[inline(always)]
fn copy_stretch(text: &[u8], spans: &[Span], out: &mut Vec<u8>) -> Option<()> {
    let ((last, others), at) = (spans.split_last()?, out.len());
    let Range { start, end } = spans[0].bounds();
    out.extend_from_slice(text.get(start..last.bounds().end)?);
    let copy = &mut out[at..];
    // Tabs between the cells would make every row look as if it needed tidying.
    if copy.get(end - start).is_some_and(|separator| *separator <= b' ') {
        others.iter().for_each(|span| copy[span.bounds().end - start] = SEPARATOR);
    }
    Some(())
}

#[inline(never)]
fn copy_stretches(text: &[u8], spans: &[Span], out: &mut Vec<u8>) -> Option<()> {
    for stretch in spans.chunk_by(|left, right| left.bounds().end + 1 == right.bounds().start) {
        copy_stretch(text, stretch, out)?;
        out.push(SEPARATOR);
    }
    out.pop().map(drop)
}

/// Where a cell lies in its body's text.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Place {
    start: u32,
    code: u32,
}

impl Place {
    /// The place at `start`, which moves on to the next.
    #[inline(always)]
    fn next(start: &mut u32, code: u32) -> Place {
        let place = Place { start: *start, code };
        *start = start.wrapping_add(code / 2);
        place
    }

    /// For an absent cell it lies in no text.
    #[inline(always)]
    fn range(self) -> Range<usize> {
        let start = self.start as usize;
        start..start.wrapping_add(self.code as usize / 2).wrapping_sub(1)
    }

    #[inline(always)]
    fn is_text(self) -> bool {
        self.code % 2 == 1
    }

    #[inline(always)]
    fn holding(self, text: &str) -> Cell<'_> {
        if self.is_text() { Cell::Text(text) } else { Cell::List(List::from_packed(text)) }
    }

    /// The cell, if it is plain text.
    #[inline(always)]
    pub(crate) fn text(self, text: &str) -> Option<&str> {
        if self.is_text() { text.get(self.range()) } else { None }
    }

    #[inline(always)]
    pub(crate) fn cell(self, text: &str) -> Cell<'_> {
        text.get(self.range()).map_or(Cell::Absent, |text| self.holding(text))
    }
}

#[derive(Clone, Debug)]
struct Places<'a> {
    codes: &'a [u8],
    start: u32,
}

impl Iterator for Places<'_> {
    type Item = Place;

    #[inline(always)]
    fn next(&mut self) -> Option<Place> {
        Some(Place::next(&mut self.start, varint::take(&mut self.codes)? as u32))
    }
}

#[cfg(test)]
mod tests {
    use regather_record::Batch;

    use super::*;

    fn encode_row(cells: &[(Cell<'_>, CellKind)]) -> Vec<u8> {
        let mut batch = Batch::default();
        batch.push_typed_row(1, 1, cells.iter().copied());
        let mut bytes = Vec::new();
        Body::write_row(&batch.row(0), &mut bytes);
        bytes
    }

    #[test]
    fn round_trips_cells_and_kinds() {
        let long_text = "x".repeat(300);
        let number = (Cell::Text("1.125"), CellKind::Number);
        let text = (Cell::Text("é"), CellKind::Text);
        let rows = [
            vec![text, text],
            vec![text, number, text],
            vec![(Cell::Text(""), CellKind::Error), (Cell::Text(&long_text), CellKind::Text)],
            vec![(Cell::Absent, CellKind::Text), number],
            vec![(Cell::List(List::from_packed("1#21:a")), CellKind::Text), number],
            vec![number; 200],
        ];
        for cells in rows {
            let bytes = encode_row(&cells);
            assert!(Body(&bytes).is_decodable() && Body(&bytes).locate(&mut Vec::new()).is_some());
            assert_eq!(Body(&bytes).typed_cells().collect::<Vec<_>>(), cells);
        }
    }

    #[test]
    fn encodes_text_as_format_1_does() {
        let cells = ["a", "bc"].map(|text| (Cell::Text(text), CellKind::Text));
        assert_eq!(encode_row(&cells), b"\x02\x05\x07a,bc");
    }

    #[test]
    fn detects_codes_that_do_not_describe_the_text() {
        for bytes in [&b"\x02\x05\x07a,b"[..], b"\x01\x05a,bc", b"\x09\x05a"] {
            assert!(!Body(bytes).is_decodable() && Body(bytes).locate(&mut Vec::new()).is_none());
        }
        assert!(!Body(b"\x01\x05\xff").is_decodable());
    }
}
