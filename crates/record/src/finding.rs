//! What a job noticed, and what became of its rows.

use std::fmt;
use std::ops::AddAssign;

use serde::{Deserialize, Serialize, Serializer};

use crate::{Code, Row, Value};

crate::keywords! {
    /// How much a finding matters.
    pub enum Severity {
        /// Worth knowing; nothing is wrong.
        Info = "info",
        /// The data was taken, but someone should look at it.
        Warning = "warning",
        /// A row or a file was rejected.
        Error = "error",
    }
}

/// Something noticed in the data, with its place.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// How much it matters.
    pub severity: Severity,
    /// What it is about.
    pub code: Code,
    /// The cause and, where one would help, the setting.
    pub message: String,
    /// The register that read the input.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub register: Option<String>,
    /// The connector that read the input.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub connector: Option<String>,
    /// The file's name within its folder.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// The workbook sheet.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sheet: Option<String>,
    /// The line where the record starts, from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u64>,
    /// The record's ordinal, from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub record: Option<u64>,
    /// The column, as the file names it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub column: Option<String>,
    /// The ID of the record or object.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// The cells of a rejected row, so that it can be mended and sent again.
    #[serde(skip_serializing_if = "Vec::is_empty", serialize_with = "as_map")]
    pub cells: Vec<(String, Value)>,
}

fn as_map<S: Serializer>(cells: &[(String, Value)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(cells.iter().map(|(name, value)| (name, value)))
}

impl Finding {
    /// A finding with no place yet.
    pub fn new(severity: Severity, code: Code, message: impl Into<String>) -> Finding {
        Finding {
            severity,
            code,
            message: message.into(),
            register: None,
            connector: None,
            file: None,
            sheet: None,
            line: None,
            record: None,
            column: None,
            id: None,
            cells: Vec::new(),
        }
    }

    /// A finding of severity [`Severity::Info`].
    pub fn info(code: Code, message: impl Into<String>) -> Finding {
        Finding::new(Severity::Info, code, message)
    }

    /// A finding of severity [`Severity::Warning`].
    pub fn warning(code: Code, message: impl Into<String>) -> Finding {
        Finding::new(Severity::Warning, code, message)
    }

    /// A finding of severity [`Severity::Error`].
    pub fn error(code: Code, message: impl Into<String>) -> Finding {
        Finding::new(Severity::Error, code, message)
    }

    /// The error that rejects a row because a job uses its cell in `column`, which has the kind
    /// [`CellKind::Error`](crate::CellKind::Error) and this `text`.
    #[cold]
    pub fn for_error_cell(column: &str, text: &str) -> Finding {
        let message = match crate::text::excerpt(text) {
            text if text.is_empty() => format!(
                "`{column}` is a formula without a cached result; recalculate and save the workbook"
            ),
            text => format!("`{column}` holds the error `{text}`; `null_values` can make it empty"),
        };
        Finding::error(Code::ErrorCell, message).in_column(column)
    }

    /// Places it on a line.
    pub fn at_line(self, line: u64) -> Finding {
        Finding { line: Some(line), ..self }
    }

    /// Places it on a row. An error, which rejects the row, also takes the row's cells.
    pub fn at_row(self, row: &Row<'_>) -> Finding {
        let cells = if self.severity == Severity::Error { row.to_values() } else { Vec::new() };
        Finding { line: Some(row.line), record: Some(row.record), cells, ..self }
    }

    /// Places it in a column.
    pub fn in_column(self, column: impl Into<String>) -> Finding {
        Finding { column: Some(column.into()), ..self }
    }

    /// Places it in a file.
    pub fn in_file(self, file: impl Into<String>) -> Finding {
        Finding { file: Some(file.into()), ..self }
    }

    /// Names the record or object that it is about.
    pub fn about(self, id: impl Into<String>) -> Finding {
        Finding { id: Some(id.into()), ..self }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.file, self.line) {
            (Some(file), Some(line)) => write!(formatter, "{file}:{line}: ")?,
            (Some(file), None) => write!(formatter, "{file}: ")?,
            (None, Some(line)) => write!(formatter, "line {line}: ")?,
            (None, None) => {}
        }
        formatter.write_str(&self.message)
    }
}

/// What became of the rows that a job read. The last three add up to the first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct RowCounts {
    /// Data rows read.
    pub read: u64,
    /// Rows taken, superseded duplicates and deletions included.
    pub accepted: u64,
    /// Rows left out on purpose.
    pub filtered: u64,
    /// Rows refused.
    pub rejected: u64,
}

impl RowCounts {
    /// Counts that add up.
    pub fn new(accepted: u64, filtered: u64, rejected: u64) -> RowCounts {
        RowCounts { read: accepted + filtered + rejected, accepted, filtered, rejected }
    }

    /// The same rows after their file was rejected whole.
    pub fn all_rejected(self) -> RowCounts {
        RowCounts::new(0, 0, self.read)
    }
}

impl AddAssign for RowCounts {
    fn add_assign(&mut self, other: RowCounts) {
        self.read += other.read;
        self.accepted += other.accepted;
        self.filtered += other.filtered;
        self.rejected += other.rejected;
    }
}
