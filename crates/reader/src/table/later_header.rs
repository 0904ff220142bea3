//! Rows below the header that name the job's ID column, and so are headers too.

use regather_record::{Batch, RowEntry, text};

use super::profile::CellClass;
use super::{filled_width, spans_of, text_of};

/// How many bytes of white space or byte-order mark may surround a name.
const MAX_PADDING_BYTES: usize = 4;

/// How a later header compares with the first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum LaterHeader {
    /// It has the same names in the same order.
    Repeated,
    Different,
}

/// Recognizes a header among the data rows.
pub(super) struct HeaderMatcher {
    /// The index and name of each ID column. It is not empty.
    id_columns: Vec<(usize, String)>,
    /// The name keys of the first header: after `field_names`, and as written.
    header_keys: [Vec<String>; 2],
    has_digit_in_name: bool,
}

impl HeaderMatcher {
    /// Returns `None` if `headers` has none of `id_names`.
    pub(super) fn new(
        id_names: &[String],
        headers: &[String],
        written_headers: &[String],
    ) -> Option<HeaderMatcher> {
        let header_keys = [headers, written_headers].map(|names| {
            let width = names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
            names[..width].iter().map(|name| text::name_key(name)).collect::<Vec<_>>()
        });
        let find_column = |name: &String| {
            let key = text::name_key(name);
            let index = header_keys[0].iter().position(|header| *header == key)?;
            Some((index, headers[index].clone()))
        };
        let id_columns: Vec<_> = id_names.iter().filter_map(find_column).collect();
        let has_digit_in_name = id_columns.iter().any(|(index, _)| {
            header_keys
                .iter()
                .filter_map(|keys| keys.get(*index))
                .any(|key| has_digit(key.as_bytes()))
        });
        (!id_columns.is_empty()).then_some(HeaderMatcher {
            id_columns,
            header_keys,
            has_digit_in_name,
        })
    }

    /// A fast test that is false only for data: an ID has a digit where the header has none.
    #[inline(always)]
    pub(super) fn may_be_header(&self, batch: &Batch, row: &RowEntry) -> bool {
        let spans = spans_of(batch, row);
        let get_cell = |index: usize| batch.text.as_bytes().get(spans.get(index)?.bounds());
        self.has_digit_in_name
            || !self.id_columns.iter().any(|(index, _)| get_cell(*index).is_some_and(has_digit))
    }

    /// Returns `None` for a row of data.
    pub(super) fn classify_row(&self, batch: &Batch, row: &RowEntry) -> Option<LaterHeader> {
        let spans = spans_of(batch, row);
        let get_name = |span| text_of(span, &batch.text).trim_start_matches('\u{feff}').trim();
        let has_name = |(_, name): &(usize, String)| {
            let lengths = name.len()..=name.len() + MAX_PADDING_BYTES;
            let mut cells = spans.iter().filter(|span| lengths.contains(&span.bounds().len()));
            cells.any(|span| get_name(*span).eq_ignore_ascii_case(name))
        };
        if !self.id_columns.iter().any(has_name) {
            return None;
        }
        let filled = &spans[..filled_width(spans, &batch.text)];
        let keys: Vec<_> = filled.iter().map(|span| text::name_key(get_name(*span))).collect();
        if self.header_keys.contains(&keys) {
            return Some(LaterHeader::Repeated);
        }
        // `P-1,Tag` is a record that has the name as a value.
        let has_id = self.id_columns.iter().any(|(index, name)| {
            spans.get(*index).is_some_and(|span| {
                CellClass::classify(*span, &batch.text).is_value()
                    && !get_name(*span).eq_ignore_ascii_case(name)
            })
        });
        (!has_id).then_some(LaterHeader::Different)
    }
}

#[inline]
fn has_digit(cell: &[u8]) -> bool {
    cell.iter().rev().any(u8::is_ascii_digit)
}
