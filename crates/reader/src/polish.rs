//! The last touches that the batches of every format get.

use regather_record::{Batch, Cell, Finding, List, Span};

use crate::decoder::{End, Stretch};

#[derive(Debug)]
pub(crate) struct Polish {
    pub(crate) null_values: Vec<String>,
}

/// The line from which the data rows, kept or rejected, are a record that has not ended: it has an
/// open quote or no line end.
fn find_unterminated_row(Stretch { batch, end, facts, .. }: &Stretch) -> Option<u64> {
    let line = match end.as_ref()? {
        End::Unterminated { line } => facts.open_quote_line.unwrap_or(*line),
        End::Clean => facts.open_quote_line?,
        End::Fault(_) => return None,
    };
    let is_kept = batch.rows.last().is_some_and(|row| row.line >= line);
    let is_rejection = |finding: &Finding| finding.line >= Some(line) && !finding.cells.is_empty();
    (is_kept || batch.findings.iter().any(is_rejection)).then_some(line)
}

impl Polish {
    pub(crate) fn apply(&self, stretch: &mut Stretch) {
        stretch.batch.unterminated_line = find_unterminated_row(stretch);
        if !self.null_values.is_empty() {
            self.empty_nulls(&mut stretch.batch);
        }
        if let Some(sheet) = &stretch.batch.sheet {
            for finding in &mut stretch.batch.findings {
                finding.sheet = Some(sheet.name.to_string());
            }
            if let Some(End::Fault(error)) = &stretch.end {
                stretch.fail(error.clone().in_sheet(Some(&sheet.name)));
            }
        }
    }

    fn empty_nulls(&self, batch: &mut Batch) {
        let is_null = |value: &str| self.null_values.iter().any(|null| null == value);
        let mut packed = String::new();
        for index in 0..batch.spans.len() {
            match batch.spans[index].cell(&batch.text) {
                // An uncomputed formula has no text, and must not become a blank.
                Cell::Text("") => {}
                Cell::Text(value) if is_null(value) => batch.spans[index] = Span::text(0, 0),
                Cell::List(values) if values.into_iter().any(is_null) => {
                    packed.clear();
                    for (value, kind) in values.typed_values() {
                        if is_null(value) {
                            List::pack(&mut packed, "");
                        } else {
                            List::pack_typed(&mut packed, value, kind);
                        }
                    }
                    batch.spans[index] = batch.hold(Cell::List(List::from_packed(&packed)));
                }
                _ => {}
            }
        }
    }
}
