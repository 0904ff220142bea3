//! Hands an input to the module that reads its format.

use encoding_rs::UTF_8;
use regather_record::Code;

use crate::decoder::Context;
use crate::detect::{self, Binary, HEAD, Textual};
use crate::input::{Input, Text, unpack};
use crate::table::Table;
use crate::{ContentType, ReadError, book, delimited, fixed, tree};

pub(crate) fn open<'a>(
    input: Input<'a>,
    name: &str,
    context: &Context,
) -> Result<Table<'a>, ReadError> {
    let mut input = unpack(input, context.limits)?;
    let head = input.peek(HEAD)?;
    let given = context.settings.content_type;
    let binary = detect::binary(head).or(match given {
        Some(ContentType::Parquet) if !head.is_empty() => Some(Binary::Parquet),
        _ => None,
    });
    if let Some(binary) = binary {
        return open_binary(input, binary, context);
    }

    let declared = context.settings.named_encoding().or_else(|| detect::declared_encoding(head));
    let mut text = Text::new(input, declared.unwrap_or(UTF_8))?;
    let head = text.input.peek(HEAD)?;
    check_is_text(head, context)?;
    let named = detect::by_name(name);
    let format = match given {
        _ if context.settings.field_widths.is_some() => Textual::Fixed,
        None if context.settings.text_delimiter.is_some() && is_table(named) => Textual::Delimited,
        None => detect::textual(head, named),
        Some(ContentType::Html) => Textual::Html,
        Some(ContentType::Xml | ContentType::Eiwm) => Textual::Xml,
        Some(ContentType::Json | ContentType::Jsonl) => Textual::Json,
        Some(kind) if is_workbook(kind) => match detect::textual(head, None) {
            found @ (Textual::Html | Textual::SpreadsheetMl) => found,
            _ => return Err(not_as_given("is not a workbook", kind)),
        },
        Some(_) => Textual::Delimited,
    };
    match format {
        Textual::Delimited => delimited::open(text, named == Some(ContentType::Tsv), context),
        Textual::Fixed => Ok(fixed::open(text, context)?.of_type(ContentType::Fixed)),
        Textual::Html => Ok(book::open_html(text, context)?.of_type(ContentType::Html)),
        Textual::SpreadsheetMl => {
            Ok(book::open_spreadsheetml(text, context)?.of_type(ContentType::Xls))
        }
        Textual::Xml => tree::open_xml(text, context),
        Textual::Json => {
            tree::open_json(text, given.or(named) == Some(ContentType::Jsonl), context)
        }
    }
}

fn open_binary<'a>(
    input: Input<'a>,
    format: Binary,
    context: &Context,
) -> Result<Table<'a>, ReadError> {
    let fixed = context.settings.field_widths.as_ref().map(|_| ContentType::Fixed);
    match (format, context.settings.content_type.or(fixed)) {
        (Binary::Workbook, Some(kind)) if !is_workbook(kind) => {
            Err(not_as_given("is a workbook", kind))
        }
        (Binary::Parquet, Some(kind)) if kind != ContentType::Parquet => {
            Err(not_as_given("is Parquet", kind))
        }
        (Binary::Workbook, _) => book::open_workbook(input, context),
        #[cfg(feature = "parquet")]
        (Binary::Parquet, _) => {
            Ok(crate::parquet::open(input, context)?.of_type(ContentType::Parquet))
        }
        #[cfg(not(feature = "parquet"))]
        (Binary::Parquet, _) => {
            Err(ReadError::new(Code::UnreadableFile, "reading Parquet needs the `parquet` feature"))
        }
    }
}

fn is_workbook(kind: ContentType) -> bool {
    matches!(kind, ContentType::Xls | ContentType::Xlsx | ContentType::Xlsb | ContentType::Ods)
}

fn is_table(named: Option<ContentType>) -> bool {
    matches!(named, Some(ContentType::Csv | ContentType::Tsv | ContentType::CsvRelaxed))
}

fn not_as_given(truth: &str, given: ContentType) -> ReadError {
    ReadError::new(Code::UnreadableFile, format!("the file {truth}, but `content_type` is {given}"))
}

/// Refuses an empty file, and UTF-16 without a byte-order mark, which is mostly valid as UTF-8.
fn check_is_text(head: &[u8], context: &Context) -> Result<(), ReadError> {
    if head.is_empty() {
        return Err(ReadError::new(Code::EmptyFile, "the file is empty"));
    }
    let settings = &context.settings;
    let marks = [&settings.text_delimiter, &settings.text_end_of_line];
    let expects_zeros = settings.field_widths.is_some()
        || marks.into_iter().flatten().any(|mark| mark.contains('\0'));
    let start = &head[..head.len().min(16)];
    if !expects_zeros && 3 * start.iter().filter(|byte| **byte == 0).count() > start.len() {
        let message = "the file starts with zero bytes among its text; \
                       if it is UTF-16, set `encoding` to utf-16le or utf-16be (UTF-32 is not read)";
        return Err(ReadError::new(Code::BadEncoding, message).at_line(1));
    }
    Ok(())
}
