//! Signs of a dialect that is not assumed, because a wrong guess would change values.

use regather_record::{Code, Finding};

use super::Dialect;
use super::sample::{SampleRow, split_sample};
use crate::decoder::Context;

/// Returns a warning for each unset setting that `sample` seems to need. Lines count from its start.
pub(super) fn diagnose_dialect(sample: &str, dialect: &Dialect, context: &Context) -> Vec<Finding> {
    let settings = &context.settings;
    let rows = split_sample(sample, dialect);
    let mut findings = Vec::new();
    let mut warn = |row: &SampleRow, message: &str| {
        findings.push(Finding::warning(Code::AmbiguousDialect, message).at_line(row.line));
    };
    if settings.text_escape.is_none()
        && let Some(row) = rows.iter().find(|row| row.has_unquoted_escape)
    {
        let message = "a field has `\\\"`, which was read as written; if the backslash is an \
                       escape, set `text_escape = '\\'`, and otherwise `text_escape = \"\"`";
        warn(row, message);
    }
    if settings.text_quote.is_none()
        && let Some(row) = find_single_quoted_row(&rows)
    {
        let message = "fields are in single quotes, which were read as text; if they quote the \
                       fields, set `text_quote = \"'\"`, and otherwise `text_quote = '\"'`";
        warn(row, message);
    }
    if settings.text_delimiter.is_none()
        && let Some(row) = find_space_delimited_header(&rows, context)
    {
        let message = "the file was read as one column, but spaces split every row alike; set \
                       `text_delimiter = \" \"`, or `field_widths` if the columns are aligned";
        warn(row, message);
    }
    findings
}

/// The first row with a cell in single quotes, if half of the rows have one.
fn find_single_quoted_row(rows: &[SampleRow]) -> Option<&SampleRow> {
    let is_quoted = |cell: &str| cell.len() > 1 && cell.starts_with('\'') && cell.ends_with('\'');
    let has_quoted_cell = |row: &&SampleRow| {
        row.quoted_count == 0 && row.cells.iter().any(|cell| is_quoted(cell.trim()))
    };
    let quoted: Vec<_> = rows.iter().filter(has_quoted_cell).collect();
    quoted.first().copied().filter(|_| 2 * quoted.len() >= rows.len())
}

fn find_space_delimited_header<'r>(
    rows: &'r [SampleRow],
    context: &Context,
) -> Option<&'r SampleRow> {
    let [header, data @ ..] = rows else { return None };
    if header.field_count != 1 || data.is_empty() || header.count_names(&context.wanted_columns) > 0
    {
        return None;
    }
    let header_count = count_words(&header.text);
    let matches_header = |row: &&SampleRow| {
        let word_count = count_words(&row.text);
        word_count == header_count || (header_count > 2 && word_count > header_count)
    };
    let is_one_column = rows.iter().all(|row| row.field_count == 1);
    let is_consistent = 4 * data.iter().filter(matches_header).count() >= 3 * data.len();
    (header_count > 1 && is_one_column && is_consistent).then_some(header)
}

/// Counts the runs of text between spaces that are outside double quotes.
fn count_words(line: &str) -> usize {
    let mut is_quoted = false;
    let words = line.split(|character: char| {
        is_quoted ^= character == '"';
        !is_quoted && character.is_whitespace()
    });
    words.filter(|word| !word.is_empty()).count()
}
