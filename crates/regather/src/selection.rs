//! Which objects a target or an export takes.

use std::sync::Arc;

use jiff::ZonedDateTime;
use regather_expr::{Bound, Inputs, Scratch, Template};
use regather_record::{
    BoxError, Category, Cell, ChangeView, Code, Columns, Finding, ObjectPart, ObjectSink,
    ObjectView, Schema, text,
};
use regather_writer::ObjectTable;

/// A target's `category` and `filter`.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Selection<'a> {
    pub(crate) category: Option<Category>,
    /// With the clock that it sees.
    pub(crate) filter: Option<(&'a Template, &'a ZonedDateTime)>,
}

impl From<Option<Category>> for Selection<'_> {
    fn from(category: Option<Category>) -> Self {
        Selection { category, filter: None }
    }
}

impl<'a> Selection<'a> {
    /// Applies it to the objects of a schema.
    pub(crate) fn sieve(self, schema: &Schema) -> Sieve<'a> {
        let table = ObjectTable::new(schema, self.category);
        let mut columns: Columns = table.names().collect();
        // A filter may ask for these even while the table leaves them out.
        columns.push("category");
        columns.push("context");
        let columns = Arc::new(columns);
        let filter = self.filter.map(|(template, now)| (template.bind(&columns), now));
        Sieve { table, filter }
    }
}

#[derive(Debug)]
pub(crate) struct Sieve<'a> {
    table: ObjectTable,
    filter: Option<(Bound, &'a ZonedDateTime)>,
}

impl Sieve<'_> {
    pub(crate) fn passes(
        &self,
        object: &ObjectView<'_>,
        scratch: &mut Scratch,
    ) -> Result<bool, BoxError> {
        match &self.filter {
            Some((filter, now)) if self.table.holds(object) => filter
                .test(&Row { table: &self.table, object, now }, scratch)
                .map_err(|error| format!("`filter` fails on `{}`: {error}", object.id).into()),
            _ => Ok(self.table.holds(object)),
        }
    }

    /// The change as it looks through `earlier` and then this sieve: an object that starts to
    /// pass is added, and one that stops is deleted.
    pub(crate) fn change<'o>(
        &self,
        earlier: &Sieve<'_>,
        change: &ChangeView<'o>,
        scratch: &mut Scratch,
    ) -> Result<Option<ChangeView<'o>>, BoxError> {
        let mut sift = |sieve: &Sieve<'_>, object: Option<&ObjectView<'o>>| match object {
            Some(object) => sieve.passes(object, scratch).map(|passes| passes.then_some(*object)),
            None => Ok(None),
        };
        Ok(match (sift(earlier, change.before())?, sift(self, change.after())?) {
            (Some(before), Some(after)) => Some(ChangeView::Changed(before, after)),
            (Some(before), None) => Some(ChangeView::Deleted(before)),
            (None, after) => after.map(ChangeView::Added),
        })
    }

    /// Whether an object that has not changed passes both or neither.
    pub(crate) fn judges_like(&self, other: &Sieve<'_>) -> bool {
        self.filter.is_none() || self.table.names().eq(other.table.names())
    }

    /// A warning for each field of the filter that is no column, and so is null.
    pub(crate) fn findings(&self, target: &str) -> Vec<Finding> {
        let warn = |field: &str| {
            let nearest = text::nearest(field, self.table.names());
            let hint = nearest.map_or_default(|name| format!("; did you mean `{name}`?"));
            let message = format!(
                "the filter of `publish.{target}` uses `{field}`, which no object has{hint}"
            );
            Finding::warning(Code::UnknownColumn, message).in_column(field)
        };
        self.filter.iter().flat_map(|(filter, _)| filter.missing_fields()).map(warn).collect()
    }
}

struct Row<'r, 'a> {
    table: &'r ObjectTable,
    object: &'r ObjectView<'a>,
    now: &'r ZonedDateTime,
}

impl<'a> Inputs<'a> for Row<'_, 'a> {
    fn field(&self, position: usize) -> Cell<'a> {
        match position.checked_sub(self.table.columns().len()) {
            None => self.table.cell(self.object, position),
            Some(0) => Cell::Text(self.object.category.name()),
            Some(_) => self.object.context.map_or(Cell::Absent, Cell::Text),
        }
    }

    fn now(&self) -> Option<&ZonedDateTime> {
        Some(self.now)
    }
}

/// A sink that gets only the objects which pass a sieve.
pub(crate) struct Sifted<'a, S> {
    pub(crate) sieve: Sieve<'a>,
    pub(crate) sink: S,
}

impl<S: ObjectSink> ObjectSink for Sifted<'_, S> {
    fn part(&self) -> Box<dyn ObjectPart + '_> {
        let (sieve, part) = (&self.sieve, self.sink.part());
        Box::new(SiftedPart { sieve, part, scratch: Scratch::default() })
    }
}

struct SiftedPart<'a> {
    sieve: &'a Sieve<'a>,
    part: Box<dyn ObjectPart + 'a>,
    scratch: Scratch,
}

impl ObjectPart for SiftedPart<'_> {
    fn push(&mut self, object: &ObjectView<'_>) -> Result<(), BoxError> {
        if self.sieve.passes(object, &mut self.scratch)? { self.part.push(object) } else { Ok(()) }
    }

    fn flush(&mut self) -> Result<(), BoxError> {
        self.part.flush()
    }
}
