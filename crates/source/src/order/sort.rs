//! Sorts files by an explicit `file_order`.

use std::cmp::Ordering;

use jiff::ZonedDateTime;
use regather_expr::{Bound, Inputs, Scratch, Value, Variable};
use regather_record::{Cell, Code, Finding};

use super::history::FileRecord;
use super::queue::{Entry, FileStatus};
use super::series::get_name_sort_keys;
use super::setting::CompiledOrder;
use crate::files::pattern::natural_order;

enum SortKey {
    /// A number or a date.
    Value(Value<'static>),
    Text(String),
    Sequence(i128),
}

impl SortKey {
    fn compare(&self, other: &SortKey) -> Ordering {
        match (self, other) {
            (SortKey::Value(left), SortKey::Value(right)) => Value::order(left, right),
            (SortKey::Text(left), SortKey::Text(right)) => natural_order(left, right),
            (SortKey::Sequence(left), SortKey::Sequence(right)) => left.cmp(right),
            // Only a template gives keys of two kinds.
            (SortKey::Text(_), _) => Ordering::Greater,
            _ => Ordering::Less,
        }
    }
}

struct FileInputs<'a> {
    name: &'a str,
    now: &'a ZonedDateTime,
}

impl<'a> Inputs<'a> for FileInputs<'a> {
    fn field(&self, _position: usize) -> Cell<'a> {
        Cell::Absent
    }

    fn variable(&self, variable: Variable) -> Value<'a> {
        if variable == Variable::SourceFile { self.name.into() } else { Value::Null }
    }

    fn now(&self) -> Option<&ZonedDateTime> {
        Some(self.now)
    }
}

/// A sort key, or why a file has none.
type KeyResult = Result<SortKey, String>;

fn evaluate_key(template: &Bound, record: &FileRecord, now: &ZonedDateTime) -> KeyResult {
    let inputs = FileInputs { name: &record.name, now };
    match template.eval(&inputs, &mut Scratch::default()) {
        Err(error) => Err(format!("its template failed: {error}")),
        Ok(value) if value.is_unset() => Err("its template gives an empty value".to_owned()),
        Ok(value @ (Value::Number(_) | Value::Date(_))) => Ok(SortKey::Value(value.into_owned())),
        Ok(value) => Ok(SortKey::Text(value.to_string())),
    }
}

fn compute_keys(
    entries: &[Entry],
    order: &CompiledOrder,
    now: &ZonedDateTime,
) -> Option<Vec<KeyResult>> {
    let records = entries.iter().map(|entry| &entry.record);
    let mut keys: Vec<KeyResult> = match order {
        CompiledOrder::Inferred => return None,
        CompiledOrder::Arrival => {
            records.map(|record| Ok(SortKey::Sequence(record.arrival.into()))).collect()
        }
        CompiledOrder::Name => {
            records.map(|record| Ok(SortKey::Text(record.name.clone()))).collect()
        }
        CompiledOrder::Modified => {
            let get_key = |record: &FileRecord| {
                let time = record.modified.ok_or("the file has no modification time")?;
                Ok(SortKey::Sequence(time.into()))
            };
            records.map(get_key).collect()
        }
        CompiledOrder::Template(template) => {
            let template = template.bind(&Default::default());
            records.map(|record| evaluate_key(&template, record, now)).collect()
        }
    };
    let mut texts: Vec<&mut String> = Vec::new();
    for key in &mut keys {
        if let Ok(SortKey::Text(text)) = key {
            texts.push(text);
        }
    }
    let names: Vec<_> = texts.iter().map(|text| text.as_str()).collect();
    let name_keys: Vec<_> = get_name_sort_keys(&names).into_iter().map(String::from).collect();
    for (text, name_key) in texts.into_iter().zip(name_keys) {
        *text = name_key;
    }
    Some(keys)
}

/// For each entry, the index of the entry whose key it sorts by. An upload, or a file without a
/// key, takes the greatest key that had been captured when it arrived.
fn find_key_owners(entries: &[Entry], keys: &[KeyResult]) -> Vec<Option<usize>> {
    let mut by_arrival: Vec<_> = (0..entries.len()).collect();
    by_arrival.sort_by_key(|index| entries[*index].record.arrival);
    let mut owners = vec![None; entries.len()];
    let mut greatest: Option<(usize, &SortKey)> = None;
    for index in by_arrival {
        let record = &entries[index].record;
        match &keys[index] {
            Ok(key) if !record.is_upload => {
                owners[index] = Some(index);
                if record.captured.is_some()
                    && greatest.is_none_or(|(_, greatest)| key.compare(greatest).is_ge())
                {
                    greatest = Some((index, key));
                }
            }
            _ => owners[index] = greatest.map(|(owner, _)| owner),
        }
    }
    owners
}

/// Sorts `entries`, which are in the order in which they were applied, and updates the status of
/// the files that have moved later or have no key. Equal keys sort by arrival.
pub(super) fn sort_entries(
    entries: Vec<Entry>,
    order: &CompiledOrder,
    now: &ZonedDateTime,
) -> Vec<Entry> {
    let Some(keys) = compute_keys(&entries, order, now) else { return entries };
    let owners = find_key_owners(&entries, &keys);
    let get_key = |index: usize| keys[owners[index]?].as_ref().ok();
    let mut sorted: Vec<_> = entries.into_iter().enumerate().collect();
    sorted.sort_by(|(left_index, left), (right_index, right)| {
        let by_key = match (get_key(*left_index), get_key(*right_index)) {
            (Some(left), Some(right)) => left.compare(right),
            (left, right) => left.is_some().cmp(&right.is_some()),
        };
        by_key.then(left.record.arrival.cmp(&right.record.arrival))
    });
    let mut max_previous_index = 0;
    for (previous_index, entry) in &mut sorted {
        if let (Err(cause), FileStatus::Pending) = (&keys[*previous_index], &entry.status) {
            let message =
                format!("`file_order` gives the file no position, so it was rejected: {cause}");
            let finding = Finding::error(Code::OutOfOrder, message).in_file(&entry.record.name);
            entry.status = FileStatus::Unsortable(Box::new(finding));
        }
        if entry.status == FileStatus::Unchanged && *previous_index < max_previous_index {
            entry.status = FileStatus::Outdated;
        }
        if entry.record.captured.is_some() {
            max_previous_index = max_previous_index.max(*previous_index);
        }
    }
    sorted.into_iter().map(|(_, entry)| entry).collect()
}
