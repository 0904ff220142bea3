//! The classes of a row's cells, which tell a header from a title and from data.

use regather_record::{Batch, CellKind, RowEntry, Span};

use super::decoration::has_content;
use super::{filled_width, is_filled, spans_of, text_of};

/// What a cell looks like.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum CellClass {
    Blank,
    /// No digits: `Design pressure`.
    Label,
    /// Letters and digits in one word: `P-101`.
    Code,
    /// Letters and digits in several words: `P-100 series`.
    Phrase,
    /// A whole number that may be a year, as headers have.
    Year,
    Number,
    /// A date, a time, or other digits with punctuation.
    Date,
}

impl CellClass {
    pub(super) fn classify(span: Span, text: &str) -> CellClass {
        let cell = text_of(span, text).trim();
        if !is_filled(span, text) {
            CellClass::Blank
        } else if span.kind() == CellKind::Temporal {
            CellClass::Date
        } else if span.kind() == CellKind::Error {
            CellClass::Number
        } else if !cell.bytes().any(|byte| byte.is_ascii_digit()) {
            CellClass::Label
        } else if cell.len() == 4 && matches!(cell.parse(), Ok(1900..=2100_u16)) {
            CellClass::Year
        } else if span.kind().is_numeric() || is_number(cell) {
            CellClass::Number
        } else if !cell.contains(char::is_alphabetic) {
            CellClass::Date
        } else if cell.contains(char::is_whitespace) {
            CellClass::Phrase
        } else {
            CellClass::Code
        }
    }

    /// Whether data has such cells far more often than a header has.
    pub(super) fn is_value(self) -> bool {
        matches!(self, CellClass::Code | CellClass::Year | CellClass::Number | CellClass::Date)
    }
}

/// Whether `text` is digits with separators, between any signs and symbols: `-1,250.5`, `€ 12`.
pub(super) fn is_number(text: &str) -> bool {
    let digits = text.trim_matches(|character: char| !character.is_alphanumeric());
    let is_numeric = |character: char| {
        character.is_ascii_digit() || character.is_whitespace() || ".,'’".contains(character)
    };
    !digits.is_empty() && digits.chars().all(is_numeric)
}

/// One sampled row that has content.
pub(super) struct RowProfile<'b> {
    pub(super) entry: RowEntry,
    /// The cells up to the last filled one, untrimmed.
    pub(super) cells: Vec<&'b str>,
    pub(super) classes: Vec<CellClass>,
    /// The number of filled cells. One that spans columns counts once.
    pub(super) filled_count: usize,
    /// Whether a blank row precedes it.
    pub(super) follows_blank: bool,
}

impl<'b> RowProfile<'b> {
    /// Profiles the `rows` that have content. None of them is blank.
    pub(super) fn from_rows(batch: &'b Batch, rows: &[RowEntry]) -> Vec<RowProfile<'b>> {
        let mut profiles = Vec::new();
        let mut previous_record = 0_u64;
        let mut follows_blank = false;
        for row in rows {
            follows_blank |= row.record > previous_record.saturating_add(1);
            previous_record = row.record;
            if has_content(batch, row) {
                profiles.push(RowProfile::new(batch, row, std::mem::take(&mut follows_blank)));
            }
        }
        profiles
    }

    fn new(batch: &'b Batch, row: &RowEntry, follows_blank: bool) -> RowProfile<'b> {
        let spans = spans_of(batch, row);
        let spans = &spans[..filled_width(spans, &batch.text)];
        let mut classes = Vec::with_capacity(spans.len());
        let mut filled_count = 0;
        for repeats in spans.chunk_by(|left, right| left == right) {
            let class = CellClass::classify(repeats[0], &batch.text);
            classes.extend(std::iter::repeat_n(class, repeats.len()));
            filled_count += usize::from(class != CellClass::Blank);
        }
        let cells = spans.iter().map(|span| text_of(*span, &batch.text)).collect();
        RowProfile { entry: *row, cells, classes, filled_count, follows_blank }
    }

    pub(super) fn get_class(&self, column: usize) -> CellClass {
        self.classes.get(column).copied().unwrap_or(CellClass::Blank)
    }

    /// The index of the first filled cell.
    pub(super) fn find_first_column(&self) -> usize {
        self.classes.iter().position(|class| *class != CellClass::Blank).unwrap_or(0)
    }

    pub(super) fn has_only_labels(&self) -> bool {
        self.classes.iter().all(|class| matches!(class, CellClass::Blank | CellClass::Label))
    }

    pub(super) fn has_number_or_date(&self) -> bool {
        self.classes.iter().any(|class| matches!(class, CellClass::Number | CellClass::Date))
    }

    /// Whether each cell has the class of the one in `other`, or both are values.
    pub(super) fn resembles(&self, other: &RowProfile) -> bool {
        let is_alike = |(own, other): (&CellClass, &CellClass)| {
            own == other || (own.is_value() && other.is_value())
        };
        self.classes.len() == other.classes.len()
            && self.classes.iter().zip(&other.classes).all(is_alike)
    }

    /// Whether the cell in `column` is a name and the one in the row `below` is a value.
    pub(super) fn names_column(&self, column: usize, below: &RowProfile) -> bool {
        let class = self.get_class(column);
        let class_below = below.get_class(column);
        matches!(class, CellClass::Label | CellClass::Phrase | CellClass::Year)
            && class_below.is_value()
            && class_below != class
    }

    /// Whether any column has a name here and a value in each of the rows `below`.
    pub(super) fn names_any_column(&self, below: &[RowProfile]) -> bool {
        !below.is_empty() && self.count_named_columns(below) > 0
    }

    /// Counts the columns that have a name here and a value in each of the rows `below`.
    pub(super) fn count_named_columns(&self, below: &[RowProfile]) -> usize {
        let is_named = |column: &usize| below.iter().all(|row| self.names_column(*column, row));
        (0..self.classes.len()).filter(is_named).count()
    }
}
