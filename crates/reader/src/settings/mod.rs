//! The settings that say how a file is read.

mod check;
mod header_row;
mod sheet;

pub use header_row::HeaderRow;
pub use sheet::SheetSelection;

regather_record::settings! {
    /// How to read a file. Every setting may be left out.
    ///
    /// ```
    /// use regather_reader::{Mismatch, ReadSettings};
    ///
    /// let settings = ReadSettings::default()
    ///     .encoding("windows-1252")
    ///     .header_row(3..=4)
    ///     .too_many_fields(Mismatch::Reject);
    /// ```
    pub struct ReadSettings {
        /// The format. When unset the content decides, then the file's extension.
        content_type: ContentType,
        /// The text encoding, such as `windows-1252`, of a file that has no byte-order mark. When
        /// unset: an XML or HTML declaration, else UTF-8.
        encoding: String,
        /// Texts, such as `n/a`, that are read as an empty cell.
        null_values: Vec<String>,
        /// The row that names the columns, a range such as `"3:5"`, or 0 for none. When unset it
        /// is found among the first 50 rows.
        header_row: HeaderRow,
        /// The first row of data. The default is the row after the header.
        first_data_row: u64,
        /// How many rows to drop at the end. When unset, a last row of totals is filtered.
        footer_rows: usize,
        /// Column names by position, in place of the header's.
        field_names: Vec<String>,
        /// What a row with fewer fields than the header costs. The default is `Warning`.
        too_few_fields: Mismatch,
        /// What a row with more fields than the header and the usual row costs. The default is
        /// `Reject`.
        too_many_fields: Mismatch,
        /// Rejects each row whose width is not the header's; in a workbook, the whole file.
        force_field_match: bool,
        /// The sheet or HTML table, by name or by number from 1; or a list of them, or `"*"`, to
        /// read as one table. When unset: the visible one that has the job's columns, else the
        /// first visible one with data.
        sheet: SheetSelection,
        /// Gives every cell of a merged range its value.
        fill_merged: bool,
        /// The characters between fields. When unset: a `sep=` first line, else whichever of
        /// comma, semicolon, tab and bar fits the first rows.
        text_delimiter: String,
        /// The character that quotes a field. When unset: `"`, or `'` if the first rows need it.
        /// Empty for none.
        text_quote: String,
        /// A character that makes the next one literal, in or out of quotes.
        text_escape: String,
        /// The characters that end a row. When unset CRLF, LF and CR all do.
        text_end_of_line: String,
        /// The width of each field. Setting it selects the fixed-width format.
        field_widths: Vec<usize>,
        /// What `field_widths` counts. The default is `chars`.
        width_unit: WidthUnit,
        /// The path of the records in XML or JSON, such as `//tag` or `$.data.items[*]`.
        record_selector: String,
        /// The most bytes in a record or merged value. The default is 16 MiB.
        max_record_bytes: usize,
        /// The most columns. The default is 16,384.
        max_columns: usize,
        /// The deepest nesting in XML and JSON. The default is 256.
        max_depth: usize,
        /// How many times its packed size a file may unpack to. The default is 1,000.
        max_unpack_ratio: u64,
        /// How many bytes a file may unpack to whatever its packed size. The default is 100 MiB.
        unpack_free_bytes: u64,
        /// The most memory for what cannot be streamed, such as a workbook's shared strings. The
        /// default is 512 MiB.
        max_held_bytes: u64,
    }
}

regather_record::keywords! {
    /// A file's format.
    pub enum ContentType {
        /// Delimited text in which a malformed quote rejects the file.
        Csv = "csv",
        /// Tab-separated text in which a malformed quote rejects the file.
        Tsv = "tsv" | "tab",
        /// Delimited text in which a malformed quote is text.
        CsvRelaxed = "csv relaxed" | "txt",
        /// Tab-separated text in which a malformed quote is text.
        TsvRelaxed = "tsv relaxed",
        /// An Excel 97-2003 workbook.
        Xls = "xls",
        /// An Excel workbook.
        Xlsx = "xlsx",
        /// An Excel binary workbook.
        Xlsb = "xlsb",
        /// An OpenDocument spreadsheet.
        Ods = "ods",
        /// A table in an HTML page.
        Html = "html" | "htm",
        /// XML records. `buxml` has no public definition and is read the same way.
        Xml = "xml" | "buxml",
        /// JSON records.
        Json = "json",
        /// JSON Lines.
        Jsonl = "jsonl",
        /// EIWM objects.
        Eiwm = "eiwm",
        /// Fixed-width text.
        Fixed = "fixed",
        /// Apache Parquet, with the `parquet` feature.
        Parquet = "parquet",
    }
}

regather_record::keywords! {
    /// What a row costs when it has too few or too many fields.
    pub enum Mismatch {
        /// The row is kept.
        Ignore = "Ignore",
        /// The row is kept, with a warning.
        Warning = "Warning",
        /// The row is rejected.
        Reject = "Reject",
        /// The file is rejected.
        RejectFile = "RejectFile",
    }
}

regather_record::keywords! {
    /// What the width of a fixed-width field counts.
    pub enum WidthUnit {
        /// Characters.
        Chars = "chars",
        /// Bytes, in the file's own encoding.
        Bytes = "bytes",
    }
}

/// A delimiter or line end, with the spellings that people type for what a shell makes awkward.
pub(crate) fn unspell(mark: &str) -> &str {
    match mark {
        r"\t" | "tab" | "Tab" | "TAB" => "\t",
        r"\n" => "\n",
        r"\r" => "\r",
        r"\r\n" => "\r\n",
        _ => mark,
    }
}
