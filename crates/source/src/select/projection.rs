//! Keeps, orders and renames columns.

use std::sync::Arc;

use regather_record::{Batch, Columns, Span};

/// One entry of a column filter or of a query's list.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Item {
    All,
    Column { source: String, alias: Option<String> },
}

/// The chosen columns of one input.
pub(super) struct Projection {
    pub(super) columns: Arc<Columns>,
    /// The input's name for each of `columns`.
    sources: Vec<String>,
    /// Whether columns that first appear among the rows are kept too.
    keeps_later: bool,
}

/// A projection of certain input columns, which one thread keeps from batch to batch.
#[derive(Default)]
pub(super) struct Layout {
    input: Option<Arc<Columns>>,
    output: Arc<Columns>,
    positions: Vec<usize>,
    spans: Vec<Span>,
}

impl Projection {
    /// When the input's columns are `known`, those that it lacks are left out and the others take
    /// its spelling. A name is used once.
    pub(super) fn new(items: &[Item], known: Option<&Columns>) -> Projection {
        let (mut columns, mut sources) = (Columns::default(), Vec::new());
        let mut keep = |source: &str, name: &str| {
            if columns.position(name).is_none() {
                columns.push(name);
                sources.push(source.to_owned());
            }
        };
        let aliases: Columns = items.iter().filter_map(Item::alias).collect();
        for item in items {
            match item {
                Item::All => {
                    let names = known.into_iter().flat_map(Columns::names);
                    let free = names.filter(|name| aliases.position(name).is_none());
                    free.for_each(|name| keep(name, name));
                }
                Item::Column { source, alias } => {
                    let spelt =
                        |known: &Columns| Some(known.names()[known.position(source)?].clone());
                    if let Some(source) = known.map_or_else(|| Some(source.clone()), spelt) {
                        keep(&source, alias.as_ref().unwrap_or(&source));
                    }
                }
            }
        }
        Projection { columns: Arc::new(columns), sources, keeps_later: items.contains(&Item::All) }
    }

    /// Points the rows at the chosen cells. No text is moved.
    pub(super) fn apply(&self, batch: &mut Batch, layout: &mut Layout) {
        if !layout.input.as_ref().is_some_and(|input| Arc::ptr_eq(input, &batch.columns)) {
            self.lay_out(&batch.columns, layout);
        }
        layout.spans.clear();
        let excluded_rows = batch.excluded_rows.iter_mut().map(|excluded| &mut excluded.entry);
        for row in batch.rows.iter_mut().chain(excluded_rows) {
            let cells = &batch.spans[row.first as usize..][..row.count as usize];
            (row.first, row.count) = (layout.spans.len() as u32, layout.positions.len() as u32);
            let chosen = |at: &usize| cells.get(*at).copied().unwrap_or(Span::ABSENT);
            layout.spans.extend(layout.positions.iter().map(chosen));
        }
        std::mem::swap(&mut batch.spans, &mut layout.spans);
        batch.columns = layout.output.clone();
    }

    fn lay_out(&self, input: &Arc<Columns>, layout: &mut Layout) {
        let position = |name: &String| input.position(name).unwrap_or(usize::MAX);
        layout.positions = self.sources.iter().map(position).collect();
        layout.output = self.columns.clone();
        for (position, name) in input.names().iter().enumerate() {
            if self.keeps_later && layout.output.position(name).is_none() {
                Arc::make_mut(&mut layout.output).push(name);
                layout.positions.push(position);
            }
        }
        layout.input = Some(input.clone());
    }
}

impl Item {
    pub(super) fn source(&self) -> Option<&str> {
        match self {
            Item::All => None,
            Item::Column { source, .. } => Some(source),
        }
    }

    fn alias(&self) -> Option<&str> {
        match self {
            Item::All => None,
            Item::Column { alias, .. } => alias.as_deref(),
        }
    }
}
