//! Hashes of the rows of an input, by which its content is recognized whatever its bytes are.

use std::ops::ControlFlow;

use regather_record::{Batch, Cancelled, Cell, Row, Workers};
use twox_hash::XxHash3_64;

use crate::select::compute_column_seeds;
use crate::{Feed, Fingerprint, InputFile, Opening, SourceError};

/// The hash of one row. It does not depend on the encoding, the line ends, the order of the
/// columns, empty columns or white space around cells. Databases store it, so it must not change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RowHash {
    /// The row's ordinal among the input's data rows, from 1.
    pub record: u64,
    /// The hash of its cells and their column names.
    pub hash: u64,
}

/// What is known of an input once its rows have been hashed.
#[derive(Clone, Debug)]
pub struct HashedInput {
    /// The fingerprint of the bytes that were read.
    pub fingerprint: Fingerprint,
    /// Whether the reader neither rejected a row nor left content out by a guess.
    pub is_all_read: bool,
}

impl Feed {
    /// Passes the hash of each row of `file` to `consume`, in order, before any row or column is
    /// selected.
    ///
    /// # Errors
    /// If the file cannot be read, or `consume` fails.
    pub fn hash_rows<E: From<SourceError> + From<Cancelled> + Send>(
        &self,
        file: &InputFile,
        opening: Opening<'_>,
        workers: &Workers,
        mut consume: impl FnMut(RowHash) -> Result<(), E> + Send,
    ) -> Result<HashedInput, E> {
        let source_columns = opening.wanted_columns.iter().map(|name| self.get_source_column(name));
        let source_columns = Vec::from_iter(source_columns.map(str::to_owned));
        let record_ids = opening.record_ids.map(|ids| self.selection.translate_record_ids(ids));
        let opening = Opening {
            wanted_columns: &source_columns,
            record_ids: record_ids.as_ref(),
            ..Opening::at(opening.now)
        };
        let mut rejected_count = 0;
        let finished = self.without_selection().open(file, opening)?.process(
            workers,
            Vec::new,
            |hashes, batch, _| {
                hash_batch(batch, hashes);
                batch.rejected
            },
            |hashes, rejected| {
                rejected_count += rejected;
                hashes.drain(..).try_for_each(&mut consume).map(ControlFlow::Continue)
            },
        )?;
        let reading = finished.reading;
        let is_all_read =
            rejected_count == 0 && !reading.has_unread_content && !reading.has_swallowed_rows;
        Ok(HashedInput { fingerprint: finished.fingerprint, is_all_read })
    }
}

fn hash_batch(batch: &Batch, hashes: &mut Vec<RowHash>) {
    let seeds = compute_column_seeds(batch);
    hashes.extend(
        batch.iter().map(|row| RowHash { record: row.record, hash: hash_row(row, &seeds) }),
    );
}

fn hash_row(row: Row<'_>, seeds: &[u64]) -> u64 {
    row.cells().zip(seeds).map(|(cell, seed)| hash_cell(cell, *seed)).fold(0, u64::wrapping_add)
}

fn hash_cell(cell: Cell<'_>, seed: u64) -> u64 {
    match cell.joined().trim() {
        "" => 0,
        text if text.contains('\r') => {
            XxHash3_64::oneshot_with_seed(seed, text.replace("\r\n", "\n").as_bytes())
        }
        text => XxHash3_64::oneshot_with_seed(seed, text.as_bytes()),
    }
}
