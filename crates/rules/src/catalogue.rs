//! What the store's tables mean. The catalogue is committed with them, in the manifest.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use jiff::ZonedDateTime;
use jiff::fmt::temporal::Pieces;
use jiff::tz::TimeZone;
use regather_record::Columns;
use regather_source::order::{DeliveryQueue, FileHistory, FileId};
use regather_source::{Mark, ReadingFacts};
use regather_store::{Blocks, State, TableId, Transaction, Version};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::census::Census;
use crate::journal::{LogRef, Site};
use crate::record::Origin;
use crate::{Error, PastRun};

/// Each run's [`RunRecord`], by number.
pub(crate) const RUNS: TableId = TableId(0);
/// Editions and libraries, by digest.
pub(crate) const DOCUMENTS: TableId = TableId(1);
/// The findings of numbered runs.
pub(crate) const FINDINGS: TableId = TableId(2);
/// The findings of the latest job, if it made no run.
pub(crate) const PASSING_FINDINGS: TableId = TableId(3);
const FIRST_REGISTER_TABLE: u64 = 16;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Catalogue {
    pub(crate) latest: Option<RunRecord>,
    /// Runs before this one were dropped.
    pub(crate) oldest_run: u64,
    pub(crate) latest_findings: Option<LogRef>,
    pub(crate) registers: BTreeMap<String, Captured>,
    pub(crate) views: BTreeMap<String, View>,
    /// The deliveries behind each table of captured rows that a run refers to. A view has none.
    pub(crate) deliveries: BTreeMap<TableId, Vec<Delivery>>,
    tables_made: u64,
}

impl Catalogue {
    pub(crate) fn of(state: &State) -> Result<Catalogue, Error> {
        Ok(state.catalogue()?.unwrap_or_default())
    }

    /// Rows that are built anew go into a new table, so that past runs keep theirs.
    pub(crate) fn new_table(&mut self) -> TableId {
        let table = TableId(FIRST_REGISTER_TABLE + self.tables_made);
        self.tables_made += 1;
        self.deliveries.insert(table, Vec::new());
        table
    }

    pub(crate) fn deliveries_of(&self, table: TableId) -> &[Delivery] {
        self.deliveries.get(&table).map_or(&[], Vec::as_slice)
    }

    pub(crate) fn latest_run(&self) -> u64 {
        self.latest.as_ref().map_or(0, |record| record.run.run)
    }

    /// The record of a run; none for run 0, which stands for the time before the first.
    pub(crate) fn run(&self, number: u64, state: &State) -> Result<Option<RunRecord>, Error> {
        let (oldest, latest) = (self.oldest_run, self.latest_run());
        match number {
            0 => Ok(None),
            _ if number == latest => Ok(self.latest.clone()),
            _ if number > latest => {
                Err(Error::refusal(format!("there is no run {number}; the latest is {latest}")))
            }
            _ if number < oldest => Err(Error::refusal(format!(
                "run {number} was dropped by `compact`; the oldest is {oldest}"
            ))),
            _ => load(state, RUNS, &number.to_be_bytes()).map(Some),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct RunRecord {
    pub(crate) run: PastRun,
    /// The store's version once its rows were in.
    pub(crate) version: Version,
    /// The digest of its [`Edition`](crate::edition::Edition).
    pub(crate) edition: String,
    pub(crate) findings: Option<LogRef>,
    /// Random, so that a restored backup cannot repeat it. The runs of format 1 have none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) identity: Option<String>,
}

impl RunRecord {
    /// Distinguishes this run from any other run of the same number.
    pub(crate) fn get_identity(&self) -> String {
        self.identity.clone().unwrap_or_else(|| {
            regather_record::hash::compute_digest(&(self.run.run, &self.run.time, self.version))
        })
    }
}

/// What is known of a register that captures rows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Captured {
    pub(crate) table: TableId,
    /// A digest of the settings that shaped its rows.
    pub(crate) shape: String,
    pub(crate) census: Census,
    pub(crate) files: FileHistory,
    /// The table of the deliveries that deleted a record or repeated it unchanged, once one has.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) last_writes: Option<TableId>,
    pub(crate) last_delivery: Option<LastDelivery>,
    pub(crate) mark: Option<Mark>,
    /// It has left the project, and its rows were kept on purpose.
    pub(crate) is_dormant: bool,
}

impl Captured {
    pub(crate) fn new(table: TableId, shape: String) -> Captured {
        let (census, files, last_delivery, mark, is_dormant) = Default::default();
        Captured { table, shape, census, files, last_writes: None, last_delivery, mark, is_dormant }
    }

    pub(crate) fn was_full(&self) -> bool {
        self.last_delivery.as_ref().is_some_and(|last| last.was_full)
    }

    /// Whether every file of the last delivery had this column.
    pub(crate) fn had_column(&self, name: &str) -> bool {
        self.last_delivery.as_ref().is_some_and(|last| last.columns.position(name).is_some())
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct LastDelivery {
    pub(crate) files: usize,
    /// The columns that all its files had.
    pub(crate) columns: Arc<Columns>,
    pub(crate) was_full: bool,
    /// The columns of `row_filter` that all its files had.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) filter_columns: Vec<String>,
    /// State format 1 did not record them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) line_ends: Option<LineEndCounts>,
    #[serde(default, skip_serializing_if = "SheetColumns::is_empty")]
    pub(crate) sheet_columns: SheetColumns,
}

/// For each sheet by name, its columns that a filter, an expression or a unit setting reads.
pub(crate) type SheetColumns = std::collections::BTreeMap<String, Vec<String>>;

/// How many of a delivery's text files have a final line end, and how many have none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct LineEndCounts {
    terminated: usize,
    unterminated: usize,
}

impl LineEndCounts {
    pub(crate) fn from_facts(files: impl Iterator<Item = ReadingFacts>) -> LineEndCounts {
        let mut counts = LineEndCounts::default();
        for has_line_end in files.filter_map(|facts| facts.has_final_line_end) {
            counts.terminated += usize::from(has_line_end);
            counts.unterminated += usize::from(!has_line_end);
        }
        counts
    }

    /// Whether a file has lost the final line end that it had in the `last` delivery.
    pub(crate) fn is_truncated_since(self, last: LineEndCounts) -> bool {
        last.terminated > 0 && self.unterminated > last.unterminated
    }
}

impl LastDelivery {
    /// For a register that starts again from files whose columns may have been read otherwise.
    pub(crate) fn without_columns(self) -> LastDelivery {
        LastDelivery {
            columns: Arc::default(),
            filter_columns: Vec::new(),
            sheet_columns: SheetColumns::new(),
            ..self
        }
    }
}

/// A register's records under their objects' keys, where those differ from the captured keys.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct View {
    pub(crate) table: TableId,
    pub(crate) source: TableId,
    /// The register's stamp when the view was built.
    pub(crate) stamp: String,
    pub(crate) census: Census,
}

/// One file, or one sheet of it, as it was captured in one run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Delivery {
    pub(crate) file: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) sheet: Option<String>,
    pub(crate) run: u64,
    /// Its record in the register's files. State format 1 has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) file_id: Option<FileId>,
    time: String,
    #[serde(skip)]
    clock: OnceLock<Option<ZonedDateTime>>,
}

impl PartialEq for Delivery {
    fn eq(&self, other: &Delivery) -> bool {
        (&self.file, self.run) == (&other.file, other.run)
    }
}

impl Delivery {
    pub(crate) fn new(file: &str, run: u64, now: &ZonedDateTime) -> Delivery {
        Delivery {
            file: file.to_owned(),
            sheet: None,
            run,
            file_id: None,
            time: iso_time(now),
            clock: OnceLock::new(),
        }
    }

    /// Returns a delivery for each of the file's `sheets`, or this one if it has none.
    pub(crate) fn split_by_sheet(&self, sheets: &[regather_source::SheetInfo]) -> Vec<Delivery> {
        if sheets.is_empty() {
            return vec![self.clone()];
        }
        sheets
            .iter()
            .map(|sheet| Delivery { sheet: Some(sheet.name.clone()), ..self.clone() })
            .collect()
    }

    pub(crate) fn find_file_index(&self, queue: &DeliveryQueue) -> Option<usize> {
        queue.find_index(self.file_id?)
    }

    /// When it was captured, which is `now` to its rows for ever.
    pub(crate) fn clock(&self) -> Option<&ZonedDateTime> {
        let parse = || {
            let zone = TimeZone::fixed(Pieces::parse(&self.time).ok()?.to_numeric_offset()?);
            Some(ZonedDateTime::new(self.time.parse().ok()?, zone))
        };
        self.clock.get_or_init(parse).as_ref()
    }

    #[inline]
    pub(crate) fn year(&self) -> i16 {
        self.clock().map(ZonedDateTime::year).unwrap_or_default()
    }

    pub(crate) fn site<'a>(&'a self, register: &'a str, origin: Origin) -> Site<'a> {
        let (file, sheet) = (&self.file, self.sheet.as_deref().unwrap_or_default());
        Site { register, file, sheet, line: origin.line, record: origin.ordinal, ..Site::default() }
    }
}

pub(crate) fn iso_time(time: &ZonedDateTime) -> String {
    format!("{:.0}", time.timestamp().display_with_offset(time.offset()))
}

fn to_json(value: &impl Serialize) -> Vec<u8> {
    // Only a map with keys that are not text or numbers could fail, and the state has none.
    serde_json::to_vec(value).unwrap_or_default()
}

pub(crate) fn load<T: DeserializeOwned>(
    state: &State,
    table: TableId,
    key: &[u8],
) -> Result<T, Error> {
    let bytes = state.table(table).get(key, state.version())?.unwrap_or_default();
    serde_json::from_slice(&bytes).map_err(|_| state.unreadable().into())
}

pub(crate) fn save(
    transaction: &mut Transaction,
    table: TableId,
    key: &[u8],
    value: &impl Serialize,
) -> Result<(), Error> {
    let (mut segment, mut blocks) = (transaction.new_segment(), Blocks::default());
    blocks.push(key, segment.version(), &to_json(value));
    segment.append(&mut blocks)?;
    Ok(transaction.add(table, segment)?)
}
