//! How a connector writes each of its tables, as far as repeated and late files are concerned.

use std::collections::BTreeSet;
use std::sync::Arc;

use regather_connector_rules::{Field, Output};
use regather_database::Relation;
use regather_record::hash::compute_digest;
use regather_record::text::name_key;
use serde::{Deserialize, Serialize};

use super::Destination;
use super::tables::Written;
use crate::Mode;
use crate::inputs::Item;
use crate::mapping::Mapping;
use crate::plan::Plan;

/// A column of a table, and the cells that fill it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct FilledColumn {
    pub(crate) column: usize,
    pub(crate) output: Output,
}

/// One output table under one mapping.
#[derive(Clone, Debug)]
pub(crate) struct TableUsage {
    /// The index of its database among the destinations.
    pub(crate) destination: usize,
    pub(crate) outlet: usize,
    pub(crate) relation: Arc<Relation>,
    /// Its key, if a row can replace the values of a stored row.
    pub(crate) key: Vec<FilledColumn>,
    /// The columns in which it does.
    pub(crate) overwritten: Vec<FilledColumn>,
    /// Set if rows are added or appended, so that a row must be loaded only once.
    pub(crate) cumulative: Option<ColumnSources>,
}

/// Where the columns of a table come from. Each element is a column's name and its source.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct ColumnSources {
    /// With ADD, the key.
    key: BTreeSet<(String, String)>,
    /// With ADD, the sums. When appending, the columns that are read from the file.
    values: BTreeSet<(String, String)>,
    /// The settings that compute other values, which cannot be compared column by column.
    computed: BTreeSet<(String, String)>,
}

/// What a load of some rows would repeat of an earlier load of the same rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Overlap {
    None,
    /// Some of their values, or an unknown share.
    Partial,
    Complete,
}

impl ColumnSources {
    pub(crate) fn compare(&self, earlier: &ColumnSources) -> Overlap {
        let is_subset = self.values.is_subset(&earlier.values);
        let is_appended = self.key.is_empty() && earlier.key.is_empty();
        let is_distinct = if is_appended {
            !is_subset && !self.values.is_superset(&earlier.values)
        } else {
            self.key != earlier.key || self.values.is_disjoint(&earlier.values)
        };
        if is_distinct {
            Overlap::None
        } else if is_subset && self.computed == earlier.computed {
            Overlap::Complete
        } else {
            Overlap::Partial
        }
    }
}

impl TableUsage {
    /// The usage of each table of `destinations` for the rows of `item`.
    pub(crate) fn list(
        plan: &Plan,
        mapping: &Mapping,
        item: &Item,
        destinations: &[Destination],
    ) -> Vec<TableUsage> {
        let mut usages = Vec::new();
        for (index, destination) in destinations.iter().enumerate() {
            for written in &destination.tables {
                let mut usage = TableUsage::new(mapping, index, written);
                if usage.cumulative.is_some() {
                    usage.cumulative = Some(describe_sources(plan, mapping, item, written));
                }
                usages.push(usage);
            }
        }
        usages
    }

    pub(crate) fn new(mapping: &Mapping, destination: usize, written: &Written) -> TableUsage {
        let (mut key, mut overwritten) = split_columns(mapping, written);
        let is_cumulative = key.is_empty() || overwritten.iter().any(|filled| filled.output.adds);
        let is_sequence = |filled: &FilledColumn| Some(filled.output.cell) == mapping.sequence;
        overwritten.retain(|filled| !filled.output.adds && !is_sequence(filled));
        if key.is_empty() || written.mode == Mode::Insert || key.iter().any(is_sequence) {
            key.clear();
            overwritten.clear();
        }
        TableUsage {
            destination,
            outlet: written.outlet,
            relation: Arc::clone(&written.relation),
            key,
            overwritten,
            cumulative: is_cumulative.then(ColumnSources::default),
        }
    }

    pub(crate) fn get_table_name(&self) -> &str {
        &self.relation.table().name
    }

    /// Whether the order of two files can matter to the table.
    pub(crate) fn overwrites(&self) -> bool {
        !self.overwritten.is_empty()
    }

    /// Whether it is among `outlets`, given as bits.
    pub(crate) fn is_among(&self, outlets: u64) -> bool {
        outlets >> self.outlet & 1 == 1
    }
}

/// The key, if the fields give all of it, and the other columns that they fill.
fn split_columns(mapping: &Mapping, written: &Written) -> (Vec<FilledColumn>, Vec<FilledColumn>) {
    let table = written.relation.table();
    let mut filled_columns = Vec::new();
    for (field, output) in mapping.program().outputs() {
        let is_appended = [mapping.source_id, mapping.sequence].contains(&Some(output.cell));
        if let Some(column) = table.position(field.name())
            && !table.columns[column].computed
            && (!mapping.is_derived || is_appended || field.source.is_some())
        {
            filled_columns.push(FilledColumn { column, output });
        }
    }
    // Without fields, each file may have its columns in another order.
    filled_columns.sort_by_key(|filled| filled.column);
    let is_filled = |column: &usize| filled_columns.iter().any(|filled| filled.column == *column);
    let has_key = table.key.iter().all(is_filled);
    filled_columns.iter().partition(|filled| has_key && table.key.contains(&filled.column))
}

fn describe_sources(
    plan: &Plan,
    mapping: &Mapping,
    item: &Item,
    written: &Written,
) -> ColumnSources {
    let (key, values) = split_columns(mapping, written);
    let program = mapping.program();
    let feed = &plan.inlets[item.inlet].feed;
    let get_field = |filled: &FilledColumn| &program.fields()[filled.output.cell];
    let describe = |filled: &FilledColumn| {
        let source = match get_field(filled) {
            Field { source: Some(source), .. } => name_key(feed.get_source_column(source)),
            field => compute_digest(&(&field.rule, &field.parameter, &field.rules)),
        };
        (written.relation.table().columns[filled.column].name.clone(), source)
    };
    let mut sources =
        ColumnSources { key: key.iter().map(describe).collect(), ..Default::default() };
    for filled in &values {
        let is_appended = [mapping.source_id, mapping.sequence].contains(&Some(filled.output.cell));
        if filled.output.adds || key.is_empty() && get_field(filled).source.is_some() {
            sources.values.insert(describe(filled));
        } else if key.is_empty() && !is_appended {
            sources.computed.insert(describe(filled));
        }
    }
    sources
        .computed
        .extend(item.feeder_digests.iter().map(|digest| (String::new(), digest.clone())));
    sources
}
