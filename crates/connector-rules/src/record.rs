//! One row while rules work on it.

use regather_record::table::ConversionOptions;
use regather_record::{BoxError, CellKind, Code, Finding, Row, Span, ValueType};
use rust_decimal::Decimal;

use crate::runner::State;
use crate::{Origin, Program};

/// Where a value is: in a field, or in a column of the input.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Location {
    Field(usize),
    Column(usize),
}

/// The fields of one row, by position. Empty text is null.
#[derive(Debug)]
pub struct Record<'a> {
    pub(crate) program: &'a Program,
    pub(crate) source: Row<'a>,
    pub(crate) origin: Origin<'a>,
    pub(crate) text: &'a mut String,
    pub(crate) cells: &'a mut [Span],
    pub(crate) state: &'a mut State,
}

impl<'a> Record<'a> {
    /// The row as it was read.
    pub fn source(&self) -> Row<'a> {
        self.source
    }

    /// A field's value. Reading an error cell such as `#N/A` rejects the row.
    #[inline]
    pub fn get(&self, field: usize) -> Option<&str> {
        let span = self.cells.get(field)?;
        if span.kind() == CellKind::Error {
            self.report_error_cell(Location::Field(field));
        }
        self.text.get(span.plain()?)
    }

    /// The kind of a field's value: `Text` for null.
    #[inline]
    pub fn get_kind(&self, field: usize) -> CellKind {
        self.cells.get(field).map_or(CellKind::Text, |span| span.kind())
    }

    /// The settings under which the input's text is parsed.
    #[inline]
    pub(crate) fn get_options(&self) -> &'a ConversionOptions {
        self.origin.options.unwrap_or(&self.program.default_options)
    }

    /// A field's value as a number, under the input's `decimal_separator`.
    #[inline]
    pub(crate) fn parse_number(
        &self,
        field: usize,
        value_type: ValueType,
    ) -> Result<Option<Decimal>, BoxError> {
        let notation = self.get_options().get_notation(self.get_kind(field));
        let parse = |value| notation.parse_number(value, value_type, false);
        Ok(self.get(field).map(parse).transpose()?)
    }

    /// Sets a field to text. If that is the value which the field has, it keeps its kind.
    #[inline]
    pub fn set(&mut self, field: usize, value: Option<&str>) {
        let span = self.cells[field];
        let is_kept = !matches!(span.kind(), CellKind::Text | CellKind::Error)
            && self.text.get(span.bounds()) == value;
        self.set_typed(field, value, if is_kept { span.kind() } else { CellKind::Text });
    }

    /// Sets a field to a value of this `kind`, whose form [`CellKind`] describes.
    #[inline]
    pub fn set_typed(&mut self, field: usize, value: Option<&str>, kind: CellKind) {
        let start = self.text.len();
        self.text.push_str(value.unwrap_or_default());
        let end = self.text.len();
        self.cells[field] = if kind == CellKind::Error || self.state.has_step_read_error.get() {
            self.state.has_error_cell = true;
            // What is made of an error cell has no value either, so it cannot skip the row.
            Span::typed(start, end, CellKind::Error)
        } else if start == end {
            Span::ABSENT
        } else {
            Span::typed(start, end, kind)
        };
        if start < end {
            self.state.omitted[field] = false;
        }
    }

    /// Sets a field, as [`Record::set`] does, to what `write` appends, which may read any field.
    #[inline]
    pub fn write(
        &mut self,
        field: usize,
        write: impl FnOnce(&Record<'a>, &mut String) -> Result<(), BoxError>,
    ) -> Result<(), BoxError> {
        self.write_optional_kind(field, |record, out| write(record, out).map(|()| None))
    }

    /// Like [`Record::write`], but `write` returns the kind of the value.
    ///
    /// # Errors
    /// If `write` fails. The field is then unchanged.
    #[inline]
    pub fn write_typed(
        &mut self,
        field: usize,
        write: impl FnOnce(&Record<'a>, &mut String) -> Result<CellKind, BoxError>,
    ) -> Result<(), BoxError> {
        self.write_optional_kind(field, |record, out| write(record, out).map(Some))
    }

    #[inline]
    fn write_optional_kind(
        &mut self,
        field: usize,
        write: impl FnOnce(&Record<'a>, &mut String) -> Result<Option<CellKind>, BoxError>,
    ) -> Result<(), BoxError> {
        let mut out = std::mem::take(&mut self.state.buffer);
        out.clear();
        let written = write(self, &mut out).map(|kind| match kind {
            Some(kind) => self.set_typed(field, Some(&out), kind),
            None => self.set(field, Some(&out)),
        });
        self.state.buffer = out;
        written
    }

    /// Rejects the row for using the error cell at `location`, unless another rule skips it.
    #[cold]
    pub(crate) fn report_error_cell(&self, location: Location) {
        self.state.has_step_read_error.set(true);
        self.state.error_cell_finding.get_or_init(|| match location {
            Location::Field(field) => {
                let text = self.text.get(self.cells[field].bounds()).unwrap_or_default();
                Box::new(Finding::for_error_cell(self.program.fields[field].label(), text))
            }
            Location::Column(column) => {
                let name = &self.source.columns.names()[column];
                Box::new(Finding::for_error_cell(name, &self.source.cell(column).joined()))
            }
        });
    }

    /// Makes a field null, and leaves a stored value alone if [`Setup::may_omit`] was called.
    ///
    /// [`Setup::may_omit`]: crate::Setup::may_omit
    pub fn omit(&mut self, field: usize) {
        if self.get_kind(field) == CellKind::Error {
            self.report_error_cell(Location::Field(field));
        }
        self.cells[field] = Span::ABSENT;
        self.state.omitted[field] = true;
    }

    /// Leaves the row out. It counts as filtered, even if a rule has failed on it. A rule that has
    /// read an error cell cannot skip the row.
    pub fn skip(&mut self) {
        self.state.is_skipped |= !self.state.has_step_read_error.get();
    }

    /// Warns about a field, unless the row is then skipped or rejected.
    pub fn warn(&mut self, field: usize, code: Code, message: String) {
        self.state.warnings.push((field, code, message));
    }
}
