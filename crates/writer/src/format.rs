//! The formats that can be written.

use std::path::Path;

regather_record::keywords! {
    /// A file format.
    pub enum Format {
        /// Delimited text, with commas unless `text_delimiter` says otherwise.
        Csv = "csv" | "txt",
        /// Delimited text with tabs.
        Tsv = "tsv" | "tab",
        /// A JSON object a line.
        Jsonl = "jsonl" | "ndjson",
        /// One JSON array of objects.
        Json = "json",
        /// Fields padded to `field_widths`.
        Fixed = "fixed",
        /// An Excel workbook. It needs the feature `xlsx`.
        Xlsx = "xlsx",
        /// Parquet with typed columns. It needs the feature `parquet`.
        Parquet = "parquet",
        /// EIWM XML, which holds objects only.
        Eiwm = "eiwm",
    }
}

impl Format {
    /// The format that a path's extension stands for.
    ///
    /// ```
    /// use regather_writer::Format;
    ///
    /// assert_eq!(Format::from_path("out/Tags.XLSX"), Some(Format::Xlsx));
    /// assert_eq!(Format::from_path("out/tags"), None);
    /// ```
    pub fn from_path(path: impl AsRef<Path>) -> Option<Format> {
        path.as_ref().extension()?.to_str()?.parse().ok()
    }

    /// Whether its bytes are not text, and so are no use on a terminal.
    pub fn is_binary(self) -> bool {
        matches!(self, Format::Xlsx | Format::Parquet)
    }

    /// The Cargo feature that it needs, if this build lacks it.
    pub(crate) fn missing_feature(self) -> Option<&'static str> {
        match self {
            Format::Xlsx if !cfg!(feature = "xlsx") => Some("xlsx"),
            Format::Parquet if !cfg!(feature = "parquet") => Some("parquet"),
            _ => None,
        }
    }
}
