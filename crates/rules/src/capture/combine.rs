//! One record made of several rows, in which each cell remembers where it came from.

use bumpalo::Bump;
use hashbrown::HashMap;
use regather_record::{Cell, CellKind, Columns, List};

use crate::DuplicateAttribute;
use crate::record::{Body, Extras, Head, LayoutId, Origin, Record, write_cell_origins};

/// How a later row's cells meet those already there.
#[derive(Clone, Copy, Debug)]
pub(super) enum Overlay {
    /// Each cell that it has replaces the one there, unless it is an error such as `#N/A`.
    Patch,
    /// Its empty cells displace nothing.
    Merge(DuplicateAttribute),
}

/// Builds such records. A worker keeps one for its buffers.
#[derive(Debug, Default)]
pub(super) struct Combiner {
    /// For a pair of layouts, where each column of the first is in the second.
    positions: HashMap<(LayoutId, LayoutId), Vec<Option<usize>>>,
    bytes: Vec<u8>,
}

/// A layout and its columns.
pub(super) type Named<'c> = (LayoutId, &'c Columns);

type TypedCell<'a> = (Cell<'a>, CellKind);

/// The cells of a record in the making.
#[derive(Debug)]
pub(super) struct Draft<'a> {
    cells: Vec<(TypedCell<'a>, Origin)>,
    /// The values of the cells that have been appended to, by position.
    appended: HashMap<usize, Distinct<'a>>,
    /// The latest row that changed a cell.
    origin: Origin,
    /// Some cell that was present has no place in the layout.
    has_lost_cells: bool,
}

#[derive(Debug, Default)]
struct Distinct<'a> {
    seen: hashbrown::HashSet<&'a str>,
    packed: String,
}

impl<'a> Draft<'a> {
    pub(super) fn new(columns: &Columns) -> Draft<'a> {
        let cells = vec![Default::default(); columns.len()];
        Draft { cells, appended: HashMap::new(), origin: Origin::default(), has_lost_cells: false }
    }

    /// Whether it has the text of a body in its layout, in every cell.
    pub(super) fn has_text_of(&self, body: Body<'_>) -> bool {
        let others = body.cells().chain(std::iter::repeat(Cell::Absent));
        !self.has_lost_cells
            && self.cells.iter().zip(others).all(|(((cell, _), _), other)| *cell == other)
    }

    /// Whether it has exactly the cells of a body in its layout, and their kinds.
    pub(super) fn has_cells_of(&self, body: Body<'_>) -> bool {
        let kinds = body.kinds();
        self.has_text_of(body)
            && self
                .cells
                .iter()
                .enumerate()
                .all(|(index, ((_, kind), _))| *kind == kinds.get(index))
    }

    /// Undoes any appending to the cells at these positions.
    pub(super) fn keep_single(&mut self, positions: [Option<usize>; 3]) {
        self.appended.retain(|position, _| !positions.contains(&Some(*position)));
    }

    /// Where a cell came from, unless it is unset or has values of several rows.
    pub(super) fn origin_of_single(&self, position: usize) -> Option<Origin> {
        let is_single = self.appended.get(&position).is_none_or(|values| values.seen.len() < 2);
        let ((cell, _), origin) = self.cells[position];
        (is_single && !cell.is_unset()).then_some(origin)
    }

    pub(super) fn set(&mut self, position: usize, cell: TypedCell<'a>, origin: Origin) {
        self.appended.remove(&position);
        self.cells[position] = (cell, origin);
    }

    fn lay(
        &mut self,
        position: usize,
        cell: TypedCell<'a>,
        origin: Origin,
        overlay: Overlay,
    ) -> bool {
        let there = self.cells[position].0;
        let is_filled = |(cell, kind): TypedCell<'_>| {
            kind != CellKind::Error && cell.values().any(|value| !value.trim().is_empty())
        };
        match overlay {
            _ if cell == there => return false,
            Overlay::Patch if cell.1 == CellKind::Error && there.0 != Cell::Absent => return false,
            Overlay::Merge(_) if there.0 != Cell::Absent && !is_filled(cell) => return false,
            Overlay::Merge(DuplicateAttribute::Ignore) if is_filled(there) => return false,
            Overlay::Merge(DuplicateAttribute::Append) if is_filled(there) => {
                let Distinct { seen, packed } = self.appended.entry(position).or_default();
                let first = if seen.is_empty() { there } else { TypedCell::default() };
                for (value, kind) in
                    first.0.typed_values(first.1).chain(cell.0.typed_values(cell.1))
                {
                    if seen.insert(value.trim()) {
                        List::pack_typed(packed, value, kind);
                    }
                }
            }
            _ => self.cells[position] = (cell, origin),
        }
        true
    }
}

impl Combiner {
    /// Lays a record's cells over a draft's.
    pub(super) fn overlay<'a>(
        &mut self,
        draft: &mut Draft<'a>,
        into: Named<'_>,
        record: &Record<'a>,
        columns: &Columns,
        overlay: Overlay,
    ) {
        let positions = self.positions.entry((record.layout, into.0));
        let positions = positions
            .or_insert_with(|| columns.names().iter().map(|name| into.1.position(name)).collect());
        for ((cell, origin), position) in
            record.body().typed_cells().zip(record.origins()).zip(positions.iter())
        {
            match *position {
                _ if cell.0 == Cell::Absent => {}
                None => draft.has_lost_cells = true,
                Some(position) if draft.lay(position, cell, origin, overlay) => {
                    draft.origin = record.origin()
                }
                Some(_) => {}
            }
        }
    }

    /// The finished record, with the ID and context of `named_as`.
    pub(super) fn finish<'a>(
        &mut self,
        mut draft: Draft<'a>,
        layout: LayoutId,
        named_as: &Record<'a>,
        arena: &'a Bump,
    ) -> Record<'a> {
        for (position, values) in draft.appended.iter().filter(|(_, values)| values.seen.len() > 1)
        {
            draft.cells[*position].0 =
                (Cell::List(List::from_packed(arena.alloc_str(&values.packed))), CellKind::Text);
        }
        let mut cell_origins = Vec::new();
        if draft
            .cells
            .iter()
            .any(|((cell, _), origin)| *cell != Cell::Absent && *origin != draft.origin)
        {
            write_cell_origins(draft.cells.iter().map(|(_, origin)| *origin), &mut cell_origins);
        }
        let extras =
            Extras { id: named_as.id_bytes(), cell_origins: &cell_origins, ..named_as.extras() };
        let head = Head { layout, origin: draft.origin, id_cell: None, extras };
        head.into_record(arena, &mut self.bytes, |out| {
            Body::write(draft.cells.iter().map(|(cell, _)| *cell), out)
        })
    }
}
