//! What the fuzz targets share.

use std::ops::ControlFlow;

use regather::jiff::ZonedDateTime;
use regather::reader::{Batch, Row, Workers};
use regather::reader::{ReadError, ReadSettings, Reader};
use regather::{Finding, Place};
use regather_record::Ticket;

/// Everything that reading a file gave.
#[derive(Debug, Default, PartialEq)]
pub struct Outcome {
    /// Each row's names and cells, without the absent ones.
    pub rows: Vec<Vec<(String, String)>>,
    /// Each row's line and ordinal.
    pub places: Vec<(u64, u64)>,
    pub findings: Vec<Finding>,
}

/// Reads a file in one batch and in small ones, which must agree. Gives nothing if the settings
/// have a mistake or the file is rejected.
pub fn read(settings: ReadSettings, file: &[u8], batch_bytes: usize) -> Option<Outcome> {
    settings.check(&Place::default()).ok()?;
    // Low limits are within reach of short inputs.
    let settings = settings.max_columns(200_usize).max_depth(30_usize);
    let settings = settings.max_unpack_ratio(20_u64).unpack_free_bytes(20_000_u64);
    let whole = read_in_batches(&settings, file, 1 << 20);
    assert_eq!(whole, read_in_batches(&settings, file, batch_bytes));
    whole.ok()
}

fn read_in_batches(
    settings: &ReadSettings,
    file: &[u8],
    bytes: usize,
) -> Result<Outcome, ReadError> {
    let mut all = Outcome::default();
    let reader = Reader::builder().settings(settings.clone()).batch_bytes(bytes).open(file)?;
    let work = |(): &mut (), batch: &mut Batch, _: Ticket| batch.clone();
    let finish = |(): &mut (), batch: Batch| {
        all.rows.extend(batch.iter().map(cells));
        all.places.extend(batch.iter().map(|row| (row.line, row.record)));
        all.findings.extend(batch.findings);
        Ok::<_, ReadError>(ControlFlow::Continue(()))
    };
    WORKERS.with(|workers| reader.process(workers, || (), work, finish))?;
    Ok(all)
}

fn cells(row: Row) -> Vec<(String, String)> {
    row.named().map(|(name, cell)| (name.to_owned(), cell.joined().to_string())).collect()
}

thread_local! {
    /// One worker, so that an input takes the same path each time.
    pub static WORKERS: Workers = Workers::new(1);
}

/// A fixed moment, for the same reason.
pub fn clock() -> ZonedDateTime {
    "2024-06-01T12:00:00+02:00[+02:00]".parse().unwrap()
}
