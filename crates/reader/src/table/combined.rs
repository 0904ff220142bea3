//! Several sheets that are read as one table, with columns matched by name.

use std::sync::Arc;

use regather_record::{Batch, Columns, SheetRef, Span};

use super::sheets::{Book, make_scan_context};
use super::{Table, spans_of};
use crate::decoder::{BatchSize, Context, Decoder, End, Stretch};
use crate::{ReadError, ReadSettings, SheetInfo, SheetSelection};

/// Opens the sheets at `indices`. Each has its own header, and is opened when its turn comes.
pub(super) fn combine_sheets(
    mut book: Book,
    indices: Vec<usize>,
    context: &Context,
) -> Result<Table<'static>, ReadError> {
    let scan_context = make_scan_context(context);
    let mut columns = Arc::default();
    let mut sheets = Vec::new();
    let mut header_rows = Vec::new();
    for &index in &indices {
        let table = book.open_table(index, &scan_context)?;
        let sheet =
            SheetInfo { name: book.get_label(index), columns: table.columns.unwrap_or_default() };
        context.allowance.take_item(sheet.columns.names().iter().map(String::len).sum())?;
        match_columns(&sheet.columns, &mut columns, context)?;
        header_rows.push(table.found.header_row);
        sheets.push(sheet);
    }
    header_rows.dedup();
    let found = ReadSettings {
        sheet: Some(SheetSelection::List(sheets.iter().map(|sheet| sheet.name.clone()).collect())),
        header_row: if let [shared] = header_rows[..] { shared } else { None },
        ..ReadSettings::default()
    };
    let mut chain = SheetChain {
        book,
        context: context.clone(),
        indices,
        sheets: sheets.clone(),
        columns: Arc::clone(&columns),
        position: 0,
        decoder: None,
        row_count: 0,
        earlier_row_count: 0,
        spans: Vec::new(),
    };
    let decoder = Decoder::new(move |stretch| chain.advance(stretch), |_| (), |_| ());
    Ok(Table { decoder, columns: Some(columns), found, sheets })
}

/// Returns the index in `combined` of each column of `local`, adding those that it lacks.
fn match_columns(
    local: &Columns,
    combined: &mut Arc<Columns>,
    context: &Context,
) -> Result<Vec<usize>, ReadError> {
    let find_or_add = |name: &String| {
        combined.position(name).unwrap_or_else(|| Arc::make_mut(combined).push(name))
    };
    let targets = local.names().iter().map(find_or_add).collect();
    context.limits.check_columns(combined.len())?;
    Ok(targets)
}

struct SheetChain {
    book: Book,
    context: Context,
    /// The index in the book of each of `sheets`.
    indices: Vec<usize>,
    sheets: Vec<SheetInfo>,
    columns: Arc<Columns>,
    /// The index in `sheets` of the one being read.
    position: usize,
    decoder: Option<Decoder<'static>>,
    /// The number of data rows so far, kept or not.
    row_count: u64,
    /// How many of those were on earlier sheets.
    earlier_row_count: u64,
    spans: Vec<Span>,
}

impl SheetChain {
    fn advance(&mut self, stretch: &mut Stretch) {
        if let Err(error) = self.read_chunk(stretch) {
            stretch.batch.clear();
            stretch.fail(error);
        }
        let name = self.sheets[self.position].name.as_str().into();
        stretch.batch.sheet = Some(SheetRef { index: self.position, name });
        stretch.batch.columns = Arc::clone(&self.columns);
        stretch.precedes_sheet = matches!(stretch.end, Some(End::Clean | End::Unterminated { .. }))
            && self.position + 1 < self.sheets.len();
        if stretch.precedes_sheet {
            stretch.end = None;
            self.decoder = None;
            self.position += 1;
            self.earlier_row_count = self.row_count;
        }
    }

    fn read_chunk(&mut self, stretch: &mut Stretch) -> Result<(), ReadError> {
        let decoder = match self.decoder.take() {
            Some(decoder) => decoder,
            None => self.open_sheet()?,
        };
        self.decoder.insert(decoder).advance(stretch);
        let batch = &mut stretch.batch;
        self.row_count += batch.counts().read;
        let records = batch.rows.iter_mut().map(|row| &mut row.record);
        for record in
            records.chain(batch.findings.iter_mut().filter_map(|finding| finding.record.as_mut()))
        {
            *record += self.earlier_row_count;
        }
        let targets = match_columns(&batch.columns, &mut self.columns, &self.context)?;
        if !targets.iter().copied().eq(0..targets.len()) {
            self.move_cells(batch, &targets);
        }
        Ok(())
    }

    fn open_sheet(&mut self) -> Result<Decoder<'static>, ReadError> {
        // The rows grow to the combined width, so a narrow sheet gets smaller batches.
        let growth = self.columns.len() / self.sheets[self.position].columns.len().max(1);
        let batch_size = BatchSize(self.context.batch_size.0.div_ceil(growth.max(1)));
        let context = Context { batch_size, ..self.context.clone() };
        Ok(self.book.open_table(self.indices[self.position], &context)?.decoder)
    }

    /// Moves each cell to the column that `targets` gives for its index.
    fn move_cells(&mut self, batch: &mut Batch, targets: &[usize]) {
        self.spans.clear();
        for index in 0..batch.len() {
            let cells = spans_of(batch, &batch.rows[index]);
            let first = self.spans.len();
            let width = targets.iter().take(cells.len()).max().map_or(0, |last| last + 1);
            self.spans.resize(first + width, Span::ABSENT);
            for (cell, target) in cells.iter().zip(targets) {
                self.spans[first + target] = *cell;
            }
            batch.rows[index].first = first as u32;
            batch.rows[index].count = width as u32;
        }
        std::mem::swap(&mut batch.spans, &mut self.spans);
    }
}
