//! Works out the delimiter and the quote from the start of a file.

use std::io;

use regather_record::text;

use super::Dialect;
use super::sample::{SampleRow, mask_quoted_fields, split_sample};
use crate::ContentType;
use crate::decoder::Context;
use crate::input::Input;
use crate::lines::LineEnd;

/// A tie in fit and width goes to the earlier, which is the less likely to be part of a value.
pub(super) const CANDIDATES: [&str; 4] = ["\t", ";", "|", ","];

/// Reads a first line such as `sep=;`, by which a file names its delimiter to spreadsheets.
pub(super) fn take_hint(input: &mut Input) -> io::Result<Option<String>> {
    let head = input.peek(16)?;
    let Some((end, next)) = LineEnd::Any.find(head) else { return Ok(None) };
    let line = str::from_utf8(&head[..end]).unwrap_or_default();
    let line = line.strip_prefix('"').and_then(|line| line.strip_suffix('"')).unwrap_or(line);
    let hint = line.split_once('=').filter(|(key, delimiter)| {
        key.eq_ignore_ascii_case("sep") && delimiter.chars().count() == 1 && *delimiter != "\""
    });
    let hint = hint.map(|(_, delimiter)| delimiter.to_owned());
    if hint.is_some() {
        input.skip(next);
    }
    Ok(hint)
}

/// Returns the candidate that fits `sample` best.
pub(super) fn detect_delimiter(
    sample: &str,
    is_tsv_by_name: bool,
    context: &Context,
) -> &'static str {
    let settings = &context.settings;
    let reserved = [&settings.text_quote, &settings.text_escape, &settings.text_end_of_line];
    let is_free = |candidate: &&str| !reserved.into_iter().flatten().any(|text| text == candidate);
    let first_line = sample.lines().next().map(|line| text::name_key(line.trim_matches('"')));
    let is_one_expected_column =
        matches!(&context.wanted_columns[..], [only] if Some(text::name_key(only)) == first_line);
    let masked = mask_quoted_fields(sample, context);

    let mut fits = Vec::new();
    for candidate in CANDIDATES.into_iter().filter(is_free) {
        if masked.contains(candidate)
            && let Some(fit) = Fit::measure(candidate, sample, &masked, context)
            && (fit.first_row == 0 || !is_tsv_by_name || candidate == "\t")
            && (fit.first_row == 0 || !is_one_expected_column || fit.expected_count > 0)
        {
            fits.push(fit);
        }
    }
    let best = fits.iter().rev().max_by_key(|fit| {
        (fit.expected_count, fit.score, !fit.is_padding, !fit.is_punctuation, fit.width)
    });
    // Values hardly ever hold a tab, so tabs in every row outweigh a better fit of commas.
    let tab =
        fits.iter().find(|fit| fit.delimiter == "\t" && fit.splits_every_row && !fit.is_padding);
    match (best, tab) {
        (Some(best), Some(tab))
            if tab.first_row <= best.first_row && tab.expected_count >= best.expected_count =>
        {
            tab.delimiter
        }
        (Some(best), _) => best.delimiter,
        (None, _) => {
            let has_commas_in_values = masked.contains(',')
                && settings.header_row.is_none()
                && settings.field_names.is_none()
                && settings.content_type != Some(ContentType::Csv);
            let is_one_column = is_tsv_by_name || is_one_expected_column || has_commas_in_values;
            if is_one_column && is_free(&"\t") { "\t" } else { "," }
        }
    }
}

/// Whether `sample` has fields in single quotes, and they are needed to read it.
pub(super) fn has_single_quotes(sample: &str, dialect: &Dialect) -> bool {
    let other_roles = [Some(&dialect.delimiter), dialect.escape.as_ref()];
    if !sample.contains('\'')
        || dialect.line_end != LineEnd::Any
        || other_roles.into_iter().flatten().any(|text| text.contains('\''))
    {
        return false;
    }
    let single = split_sample(sample, &Dialect { quote: Some("'".to_owned()), ..dialect.clone() });
    let double = split_sample(sample, dialect);
    let width = find_usual_width(&single);
    let table = || single.iter().filter(|row| row.field_count == width);
    let count_misfits =
        |rows: &[SampleRow]| rows.iter().filter(|row| row.field_count != width).count();
    let is_header_quoted = table().next().is_some_and(|header| header.quoted_count > 0);
    let rejoins_values =
        single.len() == double.len() && count_misfits(&single) < count_misfits(&double);
    // Rows that became narrower than the header above them had no quotes.
    single.iter().find(|row| row.field_count >= width).is_some_and(|row| row.field_count == width)
        && single.iter().all(|row| !row.has_bad_quote)
        && double.iter().all(|row| row.quoted_count == 0 || rejoins_values)
        && ((is_header_quoted && table().count() > 1) || rejoins_values)
}

/// The most frequent number of fields.
fn find_usual_width<'r>(rows: impl IntoIterator<Item = &'r SampleRow, IntoIter: Clone>) -> usize {
    let widths = rows.into_iter().map(|row| row.field_count);
    let count_rows = |width: &usize| widths.clone().filter(|other| other == width).count();
    widths.clone().max_by_key(|width| (count_rows(width), *width)).unwrap_or(0)
}

/// How well a delimiter splits the sample.
struct Fit {
    delimiter: &'static str,
    /// The most of the job's columns that one split row names.
    expected_count: usize,
    score: isize,
    /// How many fields most rows have.
    width: usize,
    /// The index of the first row that it splits.
    first_row: usize,
    /// Whether it splits most rows, with none unsplit between them.
    splits_every_row: bool,
    /// Whether it stands next to another candidate, or at an end, in every row.
    is_padding: bool,
    /// Whether a space follows it in most rows, as in a sentence.
    is_punctuation: bool,
}

impl Fit {
    /// `None` if `delimiter` seems to occur only inside values. `masked` is `sample` without the
    /// delimiters and line ends of its quoted fields.
    fn measure(
        delimiter: &'static str,
        sample: &str,
        masked: &str,
        context: &Context,
    ) -> Option<Fit> {
        let dialect = Dialect::new(delimiter, context);
        let rows = split_sample(masked, &dialect);
        let first_row = rows.iter().position(|row| row.field_count > 1)?;
        let last_row = rows.iter().rposition(|row| row.field_count > 1)?;
        let table = &rows[first_row..=last_row];
        let split_rows = || table.iter().filter(|row| row.field_count > 1);
        let width = find_usual_width(split_rows());
        let agreeing_count = table.iter().filter(|row| row.field_count == width).count();
        // Titles and footers are not split either, but they lie outside the table.
        let unsplit_count = table.len() - split_rows().count();
        let bad_quote_count = rows.iter().filter(|row| row.has_bad_quote).count();
        let score = (agreeing_count + table.len()) as isize
            - (4 * unsplit_count + bad_quote_count) as isize;

        let has_spaces =
            |row: &&SampleRow| row.cells.iter().skip(1).any(|cell| cell.starts_with(' '));
        let is_padding = |row: &SampleRow| {
            let touches_delimiter = |cell: &String| {
                cell.starts_with([',', ';', '|']) || cell.ends_with([',', ';', '|'])
            };
            row.cells.iter().any(touches_delimiter)
                || row.cells.iter().filter(|cell| !cell.is_empty()).count() < 2
        };
        let fit = Fit {
            delimiter,
            expected_count: count_expected(sample, &dialect, context),
            score,
            width,
            first_row,
            splits_every_row: unsplit_count == 0 && table.len() > 1 && 2 * table.len() > rows.len(),
            is_padding: table.iter().all(is_padding),
            is_punctuation: 2 * split_rows().filter(has_spaces).count() >= table.len(),
        };
        let is_table = first_row == 0
            || fit.expected_count > 0
            || (2 * agreeing_count > rows.len() - first_row
                && fit.starts_with_header(table, context));
        is_table.then_some(fit)
    }

    /// Whether `table`, which lies below rows that are not split, has a header. If not, its rows
    /// are the last values of one column.
    fn starts_with_header(&self, table: &[SampleRow], context: &Context) -> bool {
        let settings = &context.settings;
        let has_digits = |cell: &String| cell.bytes().any(|byte| byte.is_ascii_digit());
        let is_explicit = settings.header_row.is_some() || settings.first_data_row.is_some();
        // A row that exceeds a limit has no cells, and the real reading must report that limit.
        if is_explicit || table.iter().any(|row| row.cells.is_empty()) {
            return true;
        }
        match table {
            [] => false,
            [only] => only.field_count > 2 && !self.is_punctuation,
            [header, data, ..] if self.is_punctuation => {
                let names_column = |(name, value)| !has_digits(name) && has_digits(value);
                header.cells.iter().zip(&data.cells).any(names_column)
                    || (self.width > 2 && table.len() > self.first_row)
            }
            // `1,5` below `Pressure` has a decimal comma, and `P-1;P-2` below `Tag` is a list.
            [header, ..] => self.width > 2 || !header.cells.first().is_some_and(has_digits),
        }
    }
}

fn count_expected(sample: &str, dialect: &Dialect, context: &Context) -> usize {
    if context.wanted_columns.is_empty() {
        return 0;
    }
    let rows = split_sample(sample, dialect);
    let split_rows = rows.iter().filter(|row| row.field_count > 1);
    split_rows.map(|row| row.count_names(&context.wanted_columns)).max().unwrap_or(0)
}
