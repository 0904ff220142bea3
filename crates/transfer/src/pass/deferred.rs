//! Rows that refer to a row of their own table which is not stored yet. They are tried again at the
//! end of the input, each after the rows that it depends on.

use hashbrown::{HashMap, HashSet};
use regather_database::Step;
use regather_record::{Batch, Row, SheetRef};

use super::keys::{KeyCells, KeyHasher};
use super::work::Work;

/// The spans of a batch cannot reach much further.
const MAX_TEXT_BYTES: usize = 1 << 30;

/// The foreign keys from one output table to itself.
#[derive(Clone)]
pub(super) struct SelfReferences {
    /// The table's index among the connector's outputs.
    pub(super) outlet: usize,
    /// `None` if the rows do not give the primary key.
    key: Option<KeyCells>,
    /// For each foreign key that the rows fill, its cells and those of the columns it refers to.
    references: Vec<(KeyCells, KeyCells)>,
}

impl SelfReferences {
    /// `None` if the table of `step` has no foreign key to itself.
    pub(super) fn new(outlet: usize, step: &Step) -> Option<SelfReferences> {
        if !step.relation.has_self_reference() {
            return None;
        }
        let table = step.relation.table();
        let mut references = Vec::new();
        for foreign_key in table.foreign_keys.iter().filter(|key| key.table == table.name) {
            let referenced = foreign_key.referenced.iter().filter_map(|name| table.position(name));
            let parent = KeyCells::from_columns(step, &Vec::from_iter(referenced));
            let child = KeyCells::from_columns(step, &foreign_key.columns);
            if let (Some(KeyCells(parent)), Some(KeyCells(child))) = (parent, child) {
                // A reference is compared as the column that it refers to compares.
                let converters = parent.iter().map(|(converter, _)| converter.clone());
                let child = converters.zip(child.into_iter().map(|(_, cell)| cell)).collect();
                references.push((KeyCells(child), KeyCells(parent)));
            }
        }
        Some(SelfReferences { outlet, key: KeyCells::from_columns(step, &table.key), references })
    }

    /// A digest of the table and the primary key of `row`, if `route` sends it to this table.
    pub(super) fn compute_key_digest(
        &self,
        row: &Row<'_>,
        route: u64,
        hasher: &mut KeyHasher,
    ) -> Option<(usize, u64)> {
        let key = self.key.as_ref().filter(|_| route >> self.outlet & 1 == 1)?;
        Some((self.outlet, key.compute_digest(row, hasher)?))
    }
}

/// The rows of one input that wait for the end of it.
#[derive(Default)]
pub(super) struct DeferredRows {
    /// The rows as they were read, and as they are written.
    source: Batch,
    made: Batch,
    routes: Vec<u64>,
    /// The sheet of each record that has one.
    pub(super) sheets: HashMap<u64, SheetRef>,
    /// Their keys. A later row with one of them waits too, so that it is still written later.
    pub(super) key_digests: HashSet<(usize, u64)>,
}

impl DeferredRows {
    pub(super) fn len(&self) -> usize {
        self.routes.len()
    }

    pub(super) fn is_full(&self) -> bool {
        self.source.text.len().max(self.made.text.len()) > MAX_TEXT_BYTES
    }

    /// Moves the row at `index` out of `work`. It is yet to be written to the outputs in `route`.
    pub(super) fn push(
        &mut self,
        work: &mut Work,
        index: usize,
        route: u64,
        tables: &[SelfReferences],
    ) {
        let row = work.made.row(index);
        let mut hasher = KeyHasher::default();
        for table in tables {
            self.key_digests.extend(table.compute_key_digest(&row, route, &mut hasher));
        }
        if let Some(sheet) = &work.source.sheet {
            self.sheets.insert(row.record, sheet.clone());
        }
        if work.source.columns.len() > self.source.columns.len() {
            self.source.columns = work.source.columns.clone();
        }
        let entry = self.source.copy_row(&work.get_source_row(index));
        self.source.rows.push(entry);
        let entry = self.made.copy_row(&row);
        self.made.rows.push(entry);
        self.routes.push(route);
        work.routes[index] = 0;
        work.deferred_routes.push((index, route));
    }

    /// Takes all rows, each after those that it depends on, with the dependencies of each.
    pub(super) fn take_sorted(&mut self, tables: &[SelfReferences]) -> (Work, Dependencies) {
        let mut work = Work::default();
        work.source = std::mem::take(&mut self.source);
        work.made = std::mem::take(&mut self.made);
        work.routes = std::mem::take(&mut self.routes);
        self.key_digests.clear();
        work.source.rows.sort_by_key(|entry| entry.record);

        let mut input_order = Vec::from_iter(0..work.made.len());
        input_order.sort_by_key(|&index| work.made.rows[index].record);
        work.permute_rows(&input_order);
        work.permute_rows(&Dependencies::find(&work, tables).sort_topologically());
        let dependencies = Dependencies::find(&work, tables);
        (work, dependencies)
    }
}

/// For each row, the indexes of the rows that must be written before it.
pub(super) struct Dependencies(Vec<Vec<usize>>);

impl Dependencies {
    fn find(work: &Work, tables: &[SelfReferences]) -> Dependencies {
        let mut dependencies = vec![Vec::new(); work.made.len()];
        let mut hasher = KeyHasher::default();
        for table in tables {
            let mut last_rows = HashMap::new();
            for (index, row) in work.made.iter().enumerate() {
                if let Some(key) = table.compute_key_digest(&row, work.routes[index], &mut hasher) {
                    dependencies[index].extend(last_rows.insert(key, index));
                }
            }
            for (child, parent) in &table.references {
                let mut first_rows = HashMap::new();
                for (index, row) in work.made.iter().enumerate() {
                    if let Some(key) = parent.compute_digest(&row, &mut hasher) {
                        first_rows.entry(key).or_insert(index);
                    }
                }
                for (index, row) in work.made.iter().enumerate() {
                    let key = child.compute_digest(&row, &mut hasher);
                    let parent_index = key.and_then(|key| first_rows.get(&key));
                    dependencies[index].extend(parent_index.filter(|&&parent| parent != index));
                }
            }
        }
        Dependencies(dependencies)
    }

    /// The indexes of the rows in depth-first postorder. A cycle is cut where it is entered.
    fn sort_topologically(&self) -> Vec<usize> {
        let mut order = Vec::with_capacity(self.0.len());
        let mut is_visited = vec![false; self.0.len()];
        let mut stack = Vec::new();
        for root in 0..self.0.len() {
            if !std::mem::replace(&mut is_visited[root], true) {
                stack.push((root, self.0[root].iter()));
            }
            while let Some((index, dependencies)) = stack.last_mut() {
                if let Some(&next) = dependencies.find(|&&next| !is_visited[next]) {
                    is_visited[next] = true;
                    stack.push((next, self.0[next].iter()));
                } else {
                    order.push(*index);
                    stack.pop();
                }
            }
        }
        order
    }

    /// For rows in topological order, whether each is on a cycle or a cycle depends on it.
    pub(super) fn find_cycle_rows(&self) -> Vec<bool> {
        let rows = self.0.iter().enumerate();
        let mut is_reached = Vec::from_iter(
            rows.map(|(index, dependencies)| dependencies.iter().any(|&other| other > index)),
        );
        mark_reachable(&self.0, &mut is_reached);
        is_reached
    }

    /// Sets `is_blocked` for each row that depends, directly or not, on one for which it is set.
    pub(super) fn block_dependents(&self, is_blocked: &mut [bool]) {
        let mut dependents = vec![Vec::new(); self.0.len()];
        for (index, dependencies) in self.0.iter().enumerate() {
            dependencies.iter().for_each(|&other| dependents[other].push(index));
        }
        mark_reachable(&dependents, is_blocked);
    }
}

/// Marks each node that `edges` lead to from a marked one.
fn mark_reachable(edges: &[Vec<usize>], is_marked: &mut [bool]) {
    let mut stack = Vec::from_iter((0..edges.len()).filter(|&node| is_marked[node]));
    while let Some(node) = stack.pop() {
        for &next in &edges[node] {
            if !std::mem::replace(&mut is_marked[next], true) {
                stack.push(next);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Dependencies;

    #[test]
    fn sorts_each_row_after_its_dependencies() {
        let dependencies = Dependencies(vec![vec![2], vec![], vec![3, 1], vec![]]);
        assert_eq!(dependencies.sort_topologically(), [3, 1, 2, 0]);
    }

    #[test]
    fn sorts_a_long_chain_without_recursion() {
        let row_count = 200_000;
        let chain = (1..=row_count).map(|next| Vec::from_iter((next < row_count).then_some(next)));
        let order = Dependencies(chain.collect()).sort_topologically();
        assert!(order.into_iter().eq((0..row_count).rev()));
    }

    #[test]
    fn finds_a_cycle_and_its_dependencies_but_not_its_dependents() {
        let dependencies = Dependencies(vec![vec![], vec![2, 0], vec![1], vec![2], vec![]]);
        assert_eq!(dependencies.find_cycle_rows(), [true, true, true, false, false]);
    }

    #[test]
    fn blocks_a_cycle_that_depends_on_a_blocked_row() {
        let dependencies = Dependencies(vec![vec![1], vec![0, 2], vec![], vec![4], vec![3]]);
        let mut is_blocked = [false, false, true, false, false];
        dependencies.block_dependents(&mut is_blocked);
        assert_eq!(is_blocked, [true, true, true, false, false]);
    }
}
