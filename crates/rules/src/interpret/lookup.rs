//! The `lookup` function: a captured cell of another register, as of the run being interpreted.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use hashbrown::HashMap;
use regather_expr::{Declaration, Function, Value};
use regather_record::pattern::as_number;
use regather_record::{Cell, CellKind, Semantics, text};
use regather_store::{KeyRange, Loaded, State, StoreError, Table, Version};

use super::listing::{Listing, Resolver};
use crate::IdMatching;
use crate::census::Layouts;
use crate::edition::Edition;
use crate::key::split_target;
use crate::record::{is_decodable, records};
use crate::scope::CellSource;

/// A table up to this size is held in memory, once it has been probed about as often as it has blocks.
const LARGEST_HELD: u64 = 64 << 20;
const BYTES_A_PROBE: u64 = 8 << 10;

thread_local! {
    /// Whether `lookup` has returned a percentage cell on this thread. A value has no room for its kind.
    static HAS_RETURNED_PERCENTAGE: std::cell::Cell<bool> = const { std::cell::Cell::new(false) };
}

/// What interpreting one record may read of other records, and any store error that it meets.
#[derive(Clone, Debug, Default)]
pub(crate) struct Lookups(Arc<Registers>);

#[derive(Debug, Default)]
struct Registers {
    by_path: Vec<(String, Consulted)>,
    listing: Listing,
    id_matching: IdMatching,
    semantics: Semantics,
    /// The error for a record that does not decode; none without a state.
    corruption: Option<StoreError>,
    /// An error of the store must end the work, not pass for an expression's error.
    error: OnceLock<StoreError>,
}

#[derive(Debug)]
struct Consulted {
    table: CachedTable,
    layouts: Layouts,
}

/// A table at one version, which moves into memory once it has been probed often.
#[derive(Debug)]
pub(super) struct CachedTable {
    table: Table,
    version: Version,
    probes: AtomicU64,
    held: OnceLock<HashMap<Vec<u8>, Vec<u8>>>,
}

impl Lookups {
    pub(crate) fn new(edition: &Edition, state: &State, version: Version) -> Lookups {
        let registers = &edition.config.registers;
        let consulted = registers
            .iter()
            .filter(|it| registers.iter().any(|user| user.consults.contains(&it.path)));
        let by_path = consulted.filter_map(|register| {
            let (table, layouts) = edition.looked_up(register)?;
            let table = CachedTable::new(&state.table(table), version);
            Some((register.path.clone(), Consulted { table, layouts: layouts.clone() }))
        });
        Lookups(Arc::new(Registers {
            by_path: by_path.collect(),
            listing: Listing::new(edition, state, version),
            id_matching: edition.config.id_matching,
            semantics: edition.config.semantics,
            corruption: Some(state.corrupt_record()),
            error: OnceLock::new(),
        }))
    }

    pub(crate) fn function(&self) -> Function {
        let registers = self.0.clone();
        Function::new("lookup", move |register: &str, id: &str, column: &str| registers.cell(register, id, column))
            .family("Library")
            .describe("register, id, column", "A captured cell of another register, as it was delivered; null if there is no such record. An ID in a context is `CONTEXT|ID`. A change there is followed.")
    }

    /// Whether `lookup` has returned a percentage cell on this thread since the last call.
    #[inline]
    pub(super) fn take_percentage_flag() -> bool {
        HAS_RETURNED_PERCENTAGE.take()
    }

    /// Whether `id` must stay as it is although it resolves to `resolved`, or to nothing, because a
    /// Primary register lists it.
    pub(crate) fn keeps_id(
        &self,
        resolver: Resolver,
        context: &str,
        id: &str,
        resolved: Option<&str>,
    ) -> bool {
        let Registers { listing, id_matching, semantics, error, .. } = &*self.0;
        if resolved.is_some_and(|resolved| id_matching.compare(id, resolved).is_eq()) {
            return false;
        }
        let key = id_matching.key(context, id, *semantics);
        listing.contains(resolver, &key, resolved.is_some()).unwrap_or_else(|cause| {
            error.get_or_init(|| cause);
            false
        })
    }

    /// Makes [`Lookups::check`] fail, as a record has matched its checksum and does not decode.
    #[cold]
    pub(crate) fn report_corrupt_record(&self) {
        self.0.report_corrupt_record();
    }

    /// Returns the first store error that any user of these has met.
    pub(crate) fn check(&self) -> Result<(), StoreError> {
        self.0.error.get().cloned().map_or(Ok(()), Err)
    }
}

/// The reference entry of `lookup`, which joins the library's functions when interpreting.
pub fn lookup_declaration() -> Declaration {
    Lookups::default().function().declaration().clone()
}

impl Registers {
    fn report_corrupt_record(&self) {
        if let Some(corruption) = &self.corruption {
            self.error.get_or_init(|| corruption.clone());
        }
    }

    fn cell(&self, register: &str, id: &str, column: &str) -> Result<Value<'static>, String> {
        let named = |(path, _): &&(String, Consulted)| text::compare_folded(path, register).is_eq();
        let (_, consulted) = self
            .by_path
            .iter()
            .find(named)
            .ok_or_else(|| format!("there is no register `{register}`"))?;
        let mut value = self.value(consulted, "", id)?;
        let (context, id) = split_target(id);
        if value.is_empty() && !context.is_empty() {
            value = self.value(consulted, context, id)?;
        }
        let cell = records(&value).find_map(|record| {
            Some(
                record
                    .body()
                    .get_typed_cell(consulted.layouts.get(&record.layout)?.position(column)?),
            )
        });
        if cell.is_none()
            && !consulted.layouts.is_empty()
            && consulted.layouts.values().all(|it| it.position(column).is_none())
        {
            return Err(format!("the register `{register}` has no column `{column}`"));
        }
        if matches!(cell, Some((_, CellKind::Percentage))) {
            HAS_RETURNED_PERCENTAGE.set(true);
        }
        Ok(cell.map_or_default(|(cell, kind)| convert_cell(cell, kind)).into_owned())
    }

    fn value(&self, consulted: &Consulted, context: &str, id: &str) -> Result<Vec<u8>, String> {
        let key = self.id_matching.key(context, id, self.semantics);
        let value = consulted
            .table
            .get(&key)
            .map_err(|error| self.error.get_or_init(|| error).to_string())?;
        let value = value.unwrap_or_default();
        if !is_decodable(&value, |layout| consulted.layouts.contains_key(&layout)) {
            self.report_corrupt_record();
        }
        Ok(value)
    }
}

/// A number cell becomes a number, so that no `decimal_separator` applies to it.
fn convert_cell(cell: Cell<'_>, kind: CellKind) -> Value<'_> {
    match cell {
        _ if kind == CellKind::Error => Value::Null,
        Cell::Text(text) if kind.is_numeric() => {
            as_number(text).map_or_else(|| text.into(), Value::Number)
        }
        _ => cell.into(),
    }
}

impl CachedTable {
    pub(super) fn new(table: &Table, version: Version) -> CachedTable {
        let table = table.readable_from(version);
        CachedTable { table, version, probes: 0.into(), held: OnceLock::new() }
    }

    pub(super) fn get(&self, key: &[u8]) -> Result<Option<Vec<u8>>, StoreError> {
        let version = self.version;
        if let Some(held) = self.held.get() {
            return Ok(held.get(key).cloned());
        }
        let size = self.table.size();
        if size <= LARGEST_HELD
            && self.probes.fetch_add(1, Ordering::Relaxed) == size / BYTES_A_PROBE
        {
            let (mut loaded, mut held) = (Loaded::default(), HashMap::new());
            self.table.load_range(&KeyRange::default(), &mut loaded)?;
            let mut cursor = loaded.cursor();
            while let Some(key) = cursor.peek() {
                held.extend(
                    cursor.seek(key).at(version).map(|value| (key.to_vec(), value.to_vec())),
                );
            }
            self.held.get_or_init(|| held);
        }
        self.table.get(key, version)
    }
}
