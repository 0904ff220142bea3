//! Finds the settings that cannot work, before any file is read.

use encoding_rs::Encoding;
use regather_record::{Mistakes, Place};

use super::{ContentType, HeaderRow, ReadSettings, SheetSelection, WidthUnit, unspell};
use crate::limits::LONGEST_RECORD;
use crate::tree::Selector;

impl ReadSettings {
    /// Reports every setting that is impossible or contradicts another. `place` is their table.
    pub fn check(&self, place: &Place) -> Result<(), Mistakes> {
        let mut mistakes = Mistakes::default();
        let mut refuse = |setting: &str, message: &str| mistakes.add(place.join(setting), message);
        if let (Some(label), None) = (&self.encoding, self.named_encoding()) {
            let known = "such as utf-8, utf-16le or windows-1252";
            refuse("encoding", &format!("`{label}` is not the name of an encoding, {known}"));
        }
        self.check_rows(&mut refuse);
        self.check_marks(&mut refuse);
        self.check_widths(&mut refuse);
        if let Some(SheetSelection::List(names)) = &self.sheet
            && (names.is_empty() || names.iter().any(|name| name == "*"))
        {
            refuse("sheet", "a list needs one or more names or numbers, and `\"*\"` stands alone");
        }
        if self.max_record_bytes.is_some_and(|bytes| !(1..=LONGEST_RECORD).contains(&bytes)) {
            refuse("max_record_bytes", &format!("must be from 1 to {LONGEST_RECORD}"));
        }
        if let Some(Err(error)) = self.record_selector.as_deref().map(Selector::parse) {
            refuse("record_selector", &error.to_string());
        }
        mistakes.or_ok(())
    }

    pub(crate) fn named_encoding(&self) -> Option<&'static Encoding> {
        Encoding::for_label_no_replacement(self.encoding.as_ref()?.as_bytes())
    }

    fn check_rows(&self, refuse: &mut impl FnMut(&str, &str)) {
        let header = self.header_row.unwrap_or(HeaderRow::NONE);
        if !header.is_valid() {
            refuse("header_row", "a range runs from a lower row to a higher, and rows start at 1");
        }
        if self.first_data_row.is_some_and(|row| row <= header.last) {
            refuse("first_data_row", "must be 1 or more, and come after `header_row`");
        }
    }

    fn check_marks(&self, refuse: &mut impl FnMut(&str, &str)) {
        let delimiter = self.text_delimiter.as_deref().map(unspell);
        let line_end = self.text_end_of_line.as_deref().map(unspell);
        for (setting, mark) in [("text_delimiter", delimiter), ("text_end_of_line", line_end)] {
            if mark == Some("") {
                refuse(setting, "needs at least one character");
            }
        }
        let ends_row = |mark: &str| match line_end {
            Some(end) => !end.is_empty() && mark.contains(end),
            None => mark.contains(['\r', '\n']),
        };
        if delimiter.is_some_and(ends_row) {
            refuse("text_delimiter", "cannot hold a line end");
        }
        let quote = self.text_quote.as_deref().unwrap_or("\"");
        let escape = self.text_escape.as_deref().unwrap_or_default();
        for (setting, mark) in [("text_quote", quote), ("text_escape", escape)] {
            let starts = |other: Option<&str>| other.is_some_and(|other| other.starts_with(mark));
            if mark.chars().count() > 1 {
                refuse(setting, "must be one character, or empty for none");
            } else if !mark.is_empty() && (starts(delimiter) || starts(line_end) || ends_row(mark))
            {
                refuse(setting, &format!("`{mark}` also starts the delimiter or the line end"));
            }
        }
    }

    fn check_widths(&self, refuse: &mut impl FnMut(&str, &str)) {
        let Some(widths) = &self.field_widths else {
            if self.content_type == Some(ContentType::Fixed) {
                refuse("content_type", "fixed-width text needs `field_widths`");
            }
            return;
        };
        if widths.is_empty() || widths.iter().any(|width| !(1..=LONGEST_RECORD).contains(width)) {
            refuse("field_widths", "needs one or more widths, each of 1 or more");
        }
        if let Some(other) = self.content_type.filter(|kind| *kind != ContentType::Fixed) {
            refuse("field_widths", &format!("is for fixed-width text, not for {other}"));
        }
        if let Some(names) = self.field_names.as_ref().filter(|names| names.len() != widths.len()) {
            let (names, widths) = (names.len(), widths.len());
            refuse("field_names", &format!("has {names} names for {widths} `field_widths`"));
        }
        if self.width_unit == Some(WidthUnit::Bytes)
            && self.named_encoding() == Some(encoding_rs::ISO_2022_JP)
        {
            refuse("width_unit", "a character has no fixed number of bytes in ISO-2022-JP");
        }
    }
}
