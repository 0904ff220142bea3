//! What a table's live records look like, counted as they come and go. It lets objects' columns be
//! known before any is made, and the same whatever history led to these records.

use std::collections::BTreeMap;
use std::sync::Arc;

use regather_record::{Columns, TextMap, text};
use serde::{Deserialize, Serialize};

use crate::record::{self, Body, LayoutId, Record};

pub(crate) type Layouts = BTreeMap<LayoutId, Arc<Columns>>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Census {
    pub(crate) layouts: BTreeMap<LayoutId, Layout>,
    next_layout: u32,
    /// The attribute names or association types that the records hold, tidied.
    pub(crate) names: BTreeMap<String, NameCount>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Layout {
    pub(crate) columns: Arc<Columns>,
    records: u64,
    /// The latest delivery that had these columns.
    pub(crate) delivery: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct NameCount {
    records: i64,
    with_unit: i64,
}

impl NameCount {
    pub(crate) fn has_unit(self) -> bool {
        self.with_unit > 0
    }

    fn add(&mut self, other: NameCount) {
        self.records += other.records;
        self.with_unit += other.with_unit;
    }
}

impl Census {
    /// The census of a view. It shares its source's layouts, and numbers its own far above them.
    pub(crate) fn of_view() -> Census {
        Census { next_layout: 1 << 31, ..Census::default() }
    }

    /// Learns the layouts of another table, whose records are about to be copied.
    pub(crate) fn adopt(&mut self, source: &Census) {
        self.next_layout = self.next_layout.max(source.next_layout);
        for (id, layout) in &source.layouts {
            let adopted =
                self.layouts.entry(*id).or_insert_with(|| Layout { records: 0, ..layout.clone() });
            adopted.delivery = layout.delivery;
        }
    }

    pub(crate) fn columns(&self) -> Layouts {
        self.layouts.iter().map(|(id, layout)| (*id, layout.columns.clone())).collect()
    }

    pub(crate) fn records(&self) -> u64 {
        self.layouts.values().map(|layout| layout.records).sum()
    }

    /// The layout with these columns, which is made if need be.
    pub(crate) fn layout_of(&mut self, columns: &Arc<Columns>, delivery: u32) -> LayoutId {
        if let Some((id, layout)) = self.layouts.iter_mut().find(|(_, it)| it.columns == *columns) {
            layout.delivery = layout.delivery.max(delivery);
            return *id;
        }
        let id = LayoutId(self.next_layout);
        self.next_layout += 1;
        self.layouts.insert(id, Layout { columns: columns.clone(), records: 0, delivery });
        id
    }

    /// The layout with the columns of all these, in order of first appearance and spelt as last.
    pub(crate) fn union_of(&mut self, ids: impl IntoIterator<Item = LayoutId>) -> LayoutId {
        let (mut union, mut spellings, mut delivery) = (Columns::default(), Vec::new(), 0);
        for layout in ids.into_iter().filter_map(|id| self.layouts.get(&id)) {
            delivery = delivery.max(layout.delivery);
            for name in layout.columns.names() {
                let position = union.position(name).unwrap_or_else(|| union.push(name));
                spellings.resize(union.len(), "");
                spellings[position] = name;
            }
        }
        let columns = Arc::new(spellings.into_iter().collect());
        self.layout_of(&columns, delivery)
    }

    /// Takes in what a worker counted.
    pub(crate) fn absorb(&mut self, tally: &mut Tally) {
        for (id, change) in tally.layouts.drain(..) {
            if let Some(layout) = self.layouts.get_mut(&id) {
                layout.records = layout.records.saturating_add_signed(change);
            }
        }
        for (name, change) in std::mem::take(&mut tally.names).iter_mut() {
            let name = text::normalise(record::text(name)).into_owned();
            self.names.entry(name).or_default().add(*change);
        }
    }

    /// Forgets the layouts and names that no record has.
    pub(crate) fn prune(&mut self) {
        self.layouts.retain(|_, layout| layout.records > 0);
        self.names.retain(|_, count| count.records > 0);
    }
}

/// Where the records of a layout hold a name, and its unit.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct NamedCells {
    pub(crate) name: Option<usize>,
    pub(crate) unit: Option<usize>,
}

/// One worker's changes to a census.
#[derive(Debug, Default)]
pub(crate) struct Tally {
    layouts: Vec<(LayoutId, i64)>,
    names: TextMap<NameCount>,
}

impl Tally {
    /// Counts a record in (1) or out (-1).
    #[inline(always)]
    pub(crate) fn count(&mut self, record: &Record<'_>, cells: NamedCells, change: i64) {
        match self.layouts.iter_mut().find(|(id, _)| *id == record.layout) {
            Some((_, total)) => *total += change,
            None => self.layouts.push((record.layout, change)),
        }
        if let Some(name) = cells.name {
            self.count_name(record.body(), name, cells.unit, change);
        }
    }

    #[inline(never)]
    fn count_name(&mut self, body: Body<'_>, name: usize, unit: Option<usize>, change: i64) {
        let has_unit = unit.is_some_and(|unit| !body.bytes_of(unit).trim_ascii().is_empty());
        let change = NameCount { records: change, with_unit: change * i64::from(has_unit) };
        self.names.entry(body.bytes_of(name), NameCount::default).add(change);
    }
}
