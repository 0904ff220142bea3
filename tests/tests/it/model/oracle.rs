//! Registers as plainly as they can be written: maps of maps, worked out afresh every time.

use std::collections::{BTreeMap, BTreeSet};

use regather::{CaptureMethod, DuplicateRecord, Object};

pub(super) type Row = BTreeMap<&'static str, String>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Party {
    /// An Attributes register.
    Attributes,
    /// An Associations register.
    Links,
    /// A Primary register.
    Main,
    /// A Secondary register.
    Site,
    /// A Tracker, with a Primary register linked to it.
    Tracker,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Settings {
    pub(super) method: CaptureMethod,
    pub(super) duplicates: DuplicateRecord,
    pub(super) priority: u32,
    pub(super) ignore_empty: Option<bool>,
    /// Records whose `X` is `2` are excluded.
    pub(super) excludes: bool,
}

/// An ID's spelling, its attributes and its targets.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Thing(String, BTreeMap<String, String>, BTreeSet<String>);

impl From<Object> for Thing {
    fn from(object: Object) -> Thing {
        let targets = object.targets("to").iter().cloned().collect();
        Thing(
            object.id,
            object.attributes.into_iter().map(|it| (it.name, it.value.to_string())).collect(),
            targets,
        )
    }
}

/// Things by folded ID.
pub(super) type Things = BTreeMap<String, Thing>;

#[derive(Debug)]
pub(super) struct Oracle {
    pub(super) settings: BTreeMap<Party, Settings>,
    pub(super) records: BTreeMap<Party, Records>,
    pub(super) delivery_count: usize,
}

/// Records by folded ID and by name or target.
type Records = BTreeMap<(String, String), (Row, Origin)>;

/// The delivery and the line at which a record last changed.
type Origin = (usize, usize);

fn cell<'r>(row: &'r Row, column: &str) -> &'r str {
    row.get(column).map_or("", String::as_str)
}

/// The one row that stands for these; none if they are rejected.
fn settle(rows: &[(Row, Origin)], policy: DuplicateRecord) -> Option<(Row, Origin)> {
    match policy {
        DuplicateRecord::First => rows.first().cloned(),
        DuplicateRecord::Last => rows.last().cloned(),
        DuplicateRecord::Reject => (rows.len() == 1).then(|| rows[0].clone()),
        merge => {
            assert_eq!(merge, DuplicateRecord::Merge);
            let (mut merged, mut merged_origin) = rows[0].clone();
            for (row, origin) in &rows[1..] {
                for (column, value) in row {
                    let is_offered = !value.is_empty() || !merged.contains_key(column);
                    if is_offered && merged.insert(column, value.clone()).as_ref() != Some(value) {
                        merged_origin = *origin;
                    }
                }
            }
            Some((merged, merged_origin))
        }
    }
}

impl Oracle {
    pub(super) fn deliver(&mut self, party: Party, rows: &[Row]) {
        let Settings { method, mut duplicates, .. } = self.settings[&party];
        if party == Party::Links && duplicates == DuplicateRecord::Reject {
            duplicates = DuplicateRecord::Last;
        }
        self.delivery_count += 1;
        let mut delivered: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (line, row) in rows.iter().enumerate() {
            let id = cell(row, if party == Party::Tracker { "Key" } else { "Tag" }).to_lowercase();
            delivered
                .entry((id, [cell(row, "Name"), cell(row, "To")].concat()))
                .or_default()
                .push((row.clone(), (self.delivery_count, line)));
        }
        let stored = self.records.entry(party).or_default();
        stored.retain(|key, _| method != CaptureMethod::Full || delivered.contains_key(key));
        for (key, rows) in delivered {
            let Some((mut row, origin)) = settle(&rows, duplicates) else { continue };
            if cell(&row, "Do") == "drop" {
                stored.remove(&key);
                continue;
            }
            let old_row = stored.get(&key).map(|(row, _)| row);
            if let Some(old_row) = old_row.filter(|_| method == CaptureMethod::Partial) {
                row = old_row.clone().into_iter().chain(row).collect();
            }
            if old_row != Some(&row) {
                stored.insert(key, (row, origin));
            }
        }
    }

    /// The rows that a party offers, each with its object's key.
    fn offered(&self, party: Party) -> Vec<(String, Row)> {
        let Settings { duplicates, excludes, .. } = self.settings[&party];
        let rows = self.records.get(&party).into_iter().flat_map(BTreeMap::values);
        let mut rows: Vec<_> =
            rows.filter(|(row, _)| !(excludes && cell(row, "X") == "2")).collect();
        let get_key = |row: &Row| cell(row, "Tag").to_lowercase();
        if party != Party::Tracker {
            return rows.into_iter().map(|(row, _)| (get_key(row), row.clone())).collect();
        }
        rows.sort_by_key(|(_, origin)| *origin);
        let mut by_tag: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for record in rows {
            by_tag.entry(get_key(&record.0)).or_default().push(record.clone());
        }
        by_tag
            .into_iter()
            .filter_map(|(tag, rows)| Some((tag, settle(&rows, duplicates)?.0)))
            .collect()
    }

    pub(super) fn things(&self) -> Things {
        let mut best_first: Vec<_> = self.settings.keys().copied().collect();
        best_first.sort_by_key(|party| self.settings[party].priority);
        let mut things = Things::new();
        for party in best_first.iter().filter(|party| matches!(party, Party::Main | Party::Tracker))
        {
            for (key, row) in self.offered(*party) {
                things
                    .entry(key)
                    .or_insert_with(|| Thing(row["Tag"].clone(), BTreeMap::new(), BTreeSet::new()));
            }
        }
        let mut fallback_blanks = Vec::new();
        for party in best_first {
            for (key, row) in self.offered(party) {
                let Some(Thing(_, attributes, targets)) = things.get_mut(&key) else { continue };
                targets.extend(row.get("To").cloned());
                let values: Vec<_> = match party {
                    Party::Links => Vec::new(),
                    Party::Attributes => vec![(cell(&row, "Name"), cell(&row, "Value"))],
                    _ => row
                        .iter()
                        .filter(|(column, _)| **column != "Tag")
                        .map(|(column, value)| (*column, value.as_str()))
                        .collect(),
                };
                for (name, value) in values {
                    match self.settings[&party].ignore_empty {
                        Some(true) if value.is_empty() => {}
                        None if value.is_empty() => {
                            fallback_blanks.push((key.clone(), name.to_owned()))
                        }
                        _ => drop(
                            attributes.entry(name.to_owned()).or_insert_with(|| value.to_owned()),
                        ),
                    }
                }
            }
        }
        for (key, name) in fallback_blanks {
            things.get_mut(&key).unwrap().1.entry(name).or_default();
        }
        things
    }
}
