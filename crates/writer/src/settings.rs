//! The settings of an output, and their checks.

use std::path::Path;

use regather_record::settings::Settings;
use regather_record::{Mistake, Mistakes, Place};

use crate::Format;
use crate::text::Charset;

regather_record::keywords! {
    /// What the width of a fixed-width field counts.
    #[derive(Default)]
    pub enum WidthUnit {
        /// Characters.
        #[default]
        Chars = "chars",
        /// Bytes in the file's encoding.
        Bytes = "bytes",
    }
}

regather_record::settings! {
    /// How a file is written.
    pub struct WriteSettings {
        /// One or more characters between fields. The default is a comma, or a tab in `tsv`.
        text_delimiter: String,
        /// The character around a field that needs it. The default is `"`; empty for none.
        text_quote: String,
        /// One or more characters after each row. The default is a line feed.
        text_end_of_line: String,
        /// 0 leaves the header out. The default is 1.
        header_row: u32,
        /// The width of each field. Setting it selects the format `fixed`.
        field_widths: Vec<usize>,
        /// What `field_widths` counts: `chars` (the default) or `bytes`.
        width_unit: WidthUnit,
        /// The label of the text's encoding, such as `windows-1252`. The default is UTF-8.
        encoding: String,
        /// Starts UTF-8 text with the mark by which Excel knows it. UTF-16 has one by default.
        byte_order_mark: bool,
        /// Puts `'` before a cell that a spreadsheet would run as a formula. It is on by default.
        escape_formulas: bool,
        /// The ID of the template in EIWM. The default is `regather`.
        template_id: String,
    }
}

impl WriteSettings {
    /// The format of the file at `path`: the one `given`, else `fixed` if there are widths, else
    /// the extension's. The settings, which lie at `place`, are checked for it.
    pub fn format_for(
        &self,
        given: Option<Format>,
        path: &Path,
        place: &Place,
    ) -> Result<Format, Mistakes> {
        let fixed = self.field_widths.as_ref().map(|_| Format::Fixed);
        let format = given.or(fixed).or_else(|| Format::from_path(path)).ok_or_else(|| {
            let names: Vec<_> = Format::ALL.iter().map(|format| format.name()).collect();
            let message = format!("the extension of `{}` names no format", path.display());
            Mistake::new(place.join("path"), message)
                .with_help(format!("set `format` to one of {}", names.join(", ")))
        })?;
        self.check(format, place).map(|()| format)
    }

    /// Reports every setting that is wrong, or means nothing in this format.
    pub fn check(&self, format: Format, place: &Place) -> Result<(), Mistakes> {
        let mut mistakes = Mistakes::default();
        let mut fault = |name: &str, message: &str| mistakes.add(place.join(name), message);
        if let Some(feature) = format.missing_feature() {
            fault("format", &format!("writing {format} needs the Cargo feature `{feature}`"));
        }
        for name in self.given().into_iter().filter(|name| !applies(name, format)) {
            fault(name, &format!("`{name}` has no meaning in the format {format}"));
        }
        if self.header_row.is_some_and(|row| row > 1) {
            fault("header_row", "the header of an output is row 1, or 0 for none");
        }
        self.check_marks(format, &mut fault);
        match self.field_widths.as_deref() {
            None if format == Format::Fixed => fault("format", "`fixed` needs `field_widths`"),
            Some(widths) if widths.is_empty() || widths.iter().any(|it| !WIDTHS.contains(it)) => {
                fault("field_widths", &format!("each width is from 1 to {}", WIDTHS.end()));
            }
            _ => {}
        }
        match Charset::of(self) {
            None => fault("encoding", "this is not the label of an encoding that can be written"),
            Some(Charset::Legacy(_)) if self.byte_order_mark == Some(true) => {
                fault("byte_order_mark", "only UTF-8 and UTF-16 have a byte-order mark");
            }
            Some(Charset::Utf16 { .. }) if self.width_unit == Some(WidthUnit::Bytes) => {
                fault("width_unit", "widths in UTF-16 are counted in `chars`");
            }
            Some(_) => {}
        }
        mistakes.or_ok(())
    }

    /// The delimiter, quote and line end must not be mistaken for each other.
    fn check_marks(&self, format: Format, fault: &mut impl FnMut(&str, &str)) {
        let (delimiter, quote, end) = (self.delimiter(format), self.quote(), self.end_of_line());
        if self.text_quote.as_ref().is_some_and(|quote| quote.chars().count() > 1) {
            fault("text_quote", "the quote is one character, or empty for none");
        }
        if end.is_empty() {
            fault("text_end_of_line", "the line end cannot be empty");
        } else if format != Format::Fixed {
            if delimiter.is_empty() || delimiter.contains(['\r', '\n']) {
                fault("text_delimiter", "the delimiter cannot be empty or hold a line end");
            } else if delimiter.contains(end) || end.contains(delimiter) {
                fault("text_end_of_line", "the line end and the delimiter must differ");
            }
            if quote.is_some_and(|quote| delimiter.contains(quote) || end.contains(quote)) {
                fault("text_quote", "the quote cannot be part of the delimiter or the line end");
            }
        }
    }

    pub(crate) fn delimiter(&self, format: Format) -> &str {
        self.text_delimiter.as_deref().unwrap_or(if format == Format::Tsv { "\t" } else { "," })
    }

    pub(crate) fn quote(&self) -> Option<char> {
        self.text_quote.as_deref().unwrap_or("\"").chars().next()
    }

    pub(crate) fn end_of_line(&self) -> &str {
        self.text_end_of_line.as_deref().unwrap_or("\n")
    }

    pub(crate) fn has_header(&self) -> bool {
        self.header_row != Some(0)
    }
}

const WIDTHS: std::ops::RangeInclusive<usize> = 1..=1 << 20;

fn applies(setting: &str, format: Format) -> bool {
    use Format::{Csv, Eiwm, Fixed, Tsv, Xlsx};
    match setting {
        "text_delimiter" | "text_quote" => matches!(format, Csv | Tsv),
        "text_end_of_line" | "encoding" | "byte_order_mark" => matches!(format, Csv | Tsv | Fixed),
        "header_row" => matches!(format, Csv | Tsv | Fixed | Xlsx),
        "field_widths" | "width_unit" => format == Fixed,
        "template_id" => format == Eiwm,
        _ => true,
    }
}
