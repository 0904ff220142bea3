//! Checks the columns of an input against the connector's settings.

use regather_record::table::Table;
use regather_record::{Code, Columns, Finding, Severity};
use regather_source::{Rows, SourceError};

use super::Pass;

/// What is known of an input's columns before its rows are read.
pub(super) struct HeaderCheck {
    pub(super) warnings: Vec<Finding>,
    /// Whether the columns were known, and so have been checked.
    pub(super) has_header: bool,
    /// Whether the header may be a row of data, or a row may have shifted into a dropped column.
    pub(super) may_lose_content: bool,
}

impl Pass<'_> {
    /// An error rejects the input.
    pub(super) fn check_header(&self, rows: &Rows<'_>) -> Result<HeaderCheck, SourceError> {
        if let Some(columns) = rows.input_columns() {
            self.check_filter_columns(columns)?;
        }
        let mut warnings = self.mapping.findings.clone();
        let mut may_lose_content = self.plan.settings.blind == Some(true)
            && warnings.iter().any(|finding| finding.code == Code::UnmappedColumn);
        if let Some(columns) = rows.columns() {
            warnings.extend(self.check_columns(columns)?);
            if let Some(warning) = self.check_blind_header(columns) {
                warnings.push(warning);
                may_lose_content = true;
            }
        }
        Ok(HeaderCheck { warnings, has_header: rows.columns().is_some(), may_lose_content })
    }

    /// Columns that go by position need no header, so a row of data could pass for one unnoticed.
    fn check_blind_header(&self, header: &Columns) -> Option<Finding> {
        let Pass { plan, mapping, item, .. } = self;
        let table = Table::new("", mapping.columns.names().iter().map(String::as_str));
        let is_doubtful = plan.settings.blind == Some(true)
            && item.assumes_header
            && header.names().iter().all(|name| table.position(name).is_none());
        let message = "the first row is taken as a header, but names no column of the table; set \
                       `header_row = 0` if it is data, or `header_row = 1` if it is not";
        is_doubtful.then(|| Finding::warning(Code::UnknownColumn, message))
    }

    /// Without a column that it tests, a `row_filter` would keep or leave out the wrong rows.
    fn check_filter_columns(&self, columns: &Columns) -> Result<(), SourceError> {
        let mut tested = self.plan.inlets[self.item.inlet].feed.filter_fields().iter();
        match tested.find(|name| !columns.is_empty() && columns.position(name).is_none()) {
            Some(name) => {
                let hint = columns
                    .nearest(name)
                    .map_or_default(|near| format!("; did you mean `{near}`?"));
                let message =
                    format!("there is no column `{name}`, which `row_filter` tests{hint}");
                Err(Finding::error(Code::MissingColumn, message).in_column(name).into())
            }
            None => Ok(()),
        }
    }

    /// Warnings about an input's columns, or the error that rejects it.
    pub(super) fn check_columns(&self, columns: &Columns) -> Result<Vec<Finding>, SourceError> {
        let findings = self.mapping.program().check_columns(columns);
        let (errors, warnings): (Vec<_>, _) =
            findings.into_iter().partition(|finding| finding.severity == Severity::Error);
        let Some(first) = errors.first() else { return Ok(warnings) };
        let reasons: Vec<_> = errors.iter().map(|error| error.message.as_str()).collect();
        let mut missing = Finding::error(Code::MissingColumn, reasons.join("; "));
        missing.column.clone_from(&first.column);
        Err(missing.into())
    }
}
