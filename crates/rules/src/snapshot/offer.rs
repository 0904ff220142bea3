//! One line of an explanation.

use regather_record::Value;
use serde::Serialize;

/// A value that a register offered for an object: one line of an explanation.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Offer {
    /// The attribute or association type, or `class` or `name`.
    pub attribute: String,
    /// The value after interpretation.
    pub value: Value,
    /// Its unit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unit: Option<String>,
    /// The cell as it was delivered; none for a computed value.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub raw: Option<Value>,
    /// Whether the object has this value.
    pub wins: bool,
    /// The register's path.
    pub register: String,
    /// The priority of the offer; lower wins.
    pub priority: u32,
    /// The file in which the row last changed.
    pub file: String,
    /// Its workbook sheet.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sheet: Option<String>,
    /// The row's line there.
    pub line: u64,
    /// The column, as delivered; none for a value that no column holds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub column: Option<String>,
    /// The run that captured the row.
    pub run: u64,
}
