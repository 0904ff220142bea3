//! Walking several tables together, key by key, in ranges that workers take in turn.

use regather_store::{Cursor, KeyRange, Loaded, StoreError, Table, Version, Versions, cut, key};

/// A range of this size is still in the processor's cache when it is interpreted.
const RANGE_BYTES: u64 = 512 << 10;
/// Ranges of changes are smaller, as each key brings a block of every table with it.
const CHANGED_RANGE_BYTES: u64 = 16 << 10;
const KEYS_A_LOAD: usize = 128;

/// Which keys of some tables to visit.
#[derive(Debug)]
pub(crate) struct Sweep {
    tables: Vec<Table>,
    /// If only the keys written in a span of versions matter: the segments that hold them.
    changes: Option<Changes>,
}

#[derive(Debug)]
struct Changes {
    tables: Vec<Table>,
    /// The positions of the tables of which every key matters.
    whole: Vec<usize>,
    since: Version,
    until: Version,
}

/// The buffers of one worker.
#[derive(Debug, Default)]
pub(crate) struct Buffers {
    tables: Vec<Loaded>,
    changes: Vec<Loaded>,
}

impl Sweep {
    /// Visits every key.
    pub(crate) fn all(tables: Vec<Table>) -> Sweep {
        Sweep { tables, changes: None }
    }

    /// Visits at least the keys written after `since` and no later than `until`, and all those of
    /// the tables at the positions in `whole`.
    pub(crate) fn changed(
        tables: Vec<Table>,
        whole: &[usize],
        since: Version,
        until: Version,
    ) -> Sweep {
        let part = |(at, table): (usize, &Table)| {
            if whole.contains(&at) { table.clone() } else { table.written_after(since) }
        };
        let changed: Vec<_> = tables.iter().enumerate().map(part).collect();
        let size = |tables: &[Table]| tables.iter().map(Table::size).sum::<u64>();
        let are_few = size(&changed) * 8 < size(&tables);
        Sweep {
            tables,
            changes: are_few.then_some(Changes {
                tables: changed,
                whole: whole.to_vec(),
                since,
                until,
            }),
        }
    }

    pub(crate) fn ranges(&self) -> Result<Vec<KeyRange>, StoreError> {
        match &self.changes {
            None => cut(&self.tables, RANGE_BYTES),
            Some(changes) => cut(&changes.tables, CHANGED_RANGE_BYTES),
        }
    }

    /// Loads a range, in one go or in several, and hands each load's keys to `visit`.
    pub(crate) fn visit<E: From<StoreError>>(
        &self,
        range: &KeyRange,
        buffers: &mut Buffers,
        mut visit: impl FnMut(Keys<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        let Some(changes) = &self.changes else {
            return visit(load_range(&self.tables, range, &mut buffers.tables)?);
        };
        let mut changed = load_range(&changes.tables, range, &mut buffers.changes)?;
        let mut keys = Vec::new();
        while let Some(key) = changed.advance() {
            let is_new =
                |table| changed.versions(table).written_between(changes.since, changes.until);
            if (0..changes.tables.len()).any(is_new)
                || changes.whole.iter().any(|table| !changed.versions(*table).is_empty())
            {
                keys.push(key);
            }
        }
        keys.chunks(KEYS_A_LOAD)
            .try_for_each(|keys| visit(load_keys(&self.tables, keys, &mut buffers.tables)?))
    }

    /// Loads one key.
    pub(crate) fn visit_key<T>(
        &self,
        key: &[u8],
        visit: impl FnOnce(Keys<'_>) -> T,
    ) -> Result<T, StoreError> {
        Ok(visit(load_keys(&self.tables, &[key], &mut Vec::new())?))
    }
}

fn load_range<'a>(
    tables: &[Table],
    range: &KeyRange,
    loaded: &'a mut Vec<Loaded>,
) -> Result<Keys<'a>, StoreError> {
    load(tables, None, loaded, |table, into| table.load_range(range, into))
}

fn load_keys<'a>(
    tables: &[Table],
    keys: &'a [&'a [u8]],
    loaded: &'a mut Vec<Loaded>,
) -> Result<Keys<'a>, StoreError> {
    load(tables, Some(keys), loaded, |table, into| table.load_keys(keys.iter().copied(), into))
}

fn load<'a>(
    tables: &[Table],
    listed: Option<&'a [&'a [u8]]>,
    loaded: &'a mut Vec<Loaded>,
    load: impl Fn(&Table, &mut Loaded) -> Result<(), StoreError>,
) -> Result<Keys<'a>, StoreError> {
    loaded.resize_with(tables.len(), Loaded::default);
    tables.iter().zip(&mut *loaded).try_for_each(|(table, into)| load(table, into))?;
    Ok(Keys { cursors: loaded.iter().map(Loaded::cursor).collect(), listed })
}

/// Some keys in order, and what each table holds for the current one.
pub(crate) struct Keys<'a> {
    cursors: Vec<Cursor<'a>>,
    listed: Option<&'a [&'a [u8]]>,
}

impl<'a> Keys<'a> {
    #[inline]
    pub(crate) fn advance(&mut self) -> Option<&'a [u8]> {
        let key = match &mut self.listed {
            Some(listed) => *listed.split_off_first()?,
            None => self.cursors.iter().map(Cursor::peek).fold(None, key::least)?,
        };
        for cursor in &mut self.cursors {
            cursor.seek(key);
        }
        Some(key)
    }

    /// The versions of the current key in the table at this position.
    #[inline(always)]
    pub(crate) fn versions(&self, table: usize) -> Versions<'_, 'a> {
        self.cursors[table].found()
    }
}
