//! Settling the rows that one delivery has for one record.

use std::fmt::NumBuffer;
use std::sync::Arc;

use bumpalo::Bump;
use regather_expr::{Bound, NumberOperands, Scratch, Template, Value};
use regather_record::pattern::{DateFormat, DecimalSeparator};
use regather_record::{Cell, Code, Columns, text};

use super::combine::{Combiner, Draft, Overlay};
use super::identity::{BoundIdentity, EXPRESSION_FAILED};
use super::offered::{Action, Offered};
use super::order::{AmbiguousDate, OrderKey};
use crate::catalogue::Delivery;
use crate::compiler::{Compiler, Level};
use crate::journal::{Journal, Site, Topic};
use crate::record::{Body, LayoutId, Origin, Record};
use crate::scope::{CellSource, Facts, Scope};
use crate::{CaptureMethod, DuplicateAttribute, DuplicateRecord, RegisterSettings};

const REPEAT: Topic<'_> = Topic::warning(
    Code::DuplicateRecord,
    "`{0}`{1} differs from its row on line {2}{3}; the {4} counts (`duplicate_record`)",
);
const REFUSED: Topic<'_> = Topic::error(
    Code::DuplicateRecord,
    "`{0}`{1} is also on line {2}{3}, so all its rows were rejected (`duplicate_record`)",
);

const AMBIGUOUS_ORDER: Topic<'_> = Topic::error(
    Code::InvalidValue,
    "`duplicate_order` gives `{0}`, a date that cannot be read without guessing, so all rows of `{1}` were rejected; set `date_format`",
);

#[derive(Debug)]
pub(crate) struct Duplicates {
    pub(super) policy: DuplicateRecord,
    /// How the rows meet under `Merge`.
    overlay: Overlay,
    pub(super) order: Option<Template>,
    /// The formats in which `order` may return a date.
    pub(super) date_formats: Vec<DateFormat>,
    /// The fields of `order` whose text has decimal commas.
    pub(super) decimal_comma_fields: Vec<String>,
    /// Each column that has its unit in another, and that other.
    units: Vec<(String, String)>,
}

impl Duplicates {
    pub(crate) fn compile(settings: &RegisterSettings, compiler: &mut Compiler<'_>) -> Duplicates {
        let policy = match settings.duplicate_record.unwrap_or_default() {
            // Repeated links are no fault.
            DuplicateRecord::Reject if settings.association_target_column.is_some() => {
                DuplicateRecord::Last
            }
            policy => policy,
        };
        let order = compiler.template("duplicate_order", &settings.duplicate_order, Level::Record);
        let columns = settings.column.iter().flat_map(|columns| columns.iter());
        let units = columns
            .filter_map(|(name, column)| Some((name.to_owned(), column.uom_column.clone()?)));
        let units = units
            .chain(
                settings
                    .attribute_value_column
                    .clone()
                    .zip(settings.attribute_units_column.clone()),
            )
            .collect();
        let date_formats =
            order.as_ref().map_or_default(|order| find_date_formats(order, settings));
        let numeric_order = order.as_ref().filter(|order| !order.replaces_text());
        let mut decimal_comma_fields =
            numeric_order.map_or_default(|order| order.fields().to_vec());
        decimal_comma_fields
            .retain(|name| settings.get_decimal_separator(name) == Some(DecimalSeparator::Comma));
        let overlay = Overlay::Merge(settings.duplicate_attribute.unwrap_or_default());
        Duplicates { policy, overlay, order, date_formats, decimal_comma_fields, units }
    }

    /// The rules for the records of a register's view.
    pub(super) fn compile_for_view(
        settings: &RegisterSettings,
        compiler: &mut Compiler<'_>,
    ) -> Duplicates {
        let duplicates = Duplicates::compile(settings, compiler);
        let is_patched = settings.linked_to.is_none()
            && settings.capture_method == Some(CaptureMethod::Partial)
            && duplicates.policy == DuplicateRecord::Last
            && duplicates.order.is_none();
        if is_patched { Duplicates::for_spellings(CaptureMethod::Partial) } else { duplicates }
    }

    /// The rules for stored records that turn out to be spellings of one ID. They combine as they
    /// would have if they had been delivered under one spelling.
    pub(super) fn for_spellings(method: CaptureMethod) -> Duplicates {
        Duplicates {
            policy: match method {
                CaptureMethod::Partial => DuplicateRecord::Merge,
                _ => DuplicateRecord::Last,
            },
            overlay: Overlay::Patch,
            order: None,
            date_formats: Vec::new(),
            decimal_comma_fields: Vec::new(),
            units: Vec::new(),
        }
    }
}

/// The `date_format` of each column that `order` uses, and then the register's.
fn find_date_formats(order: &Template, settings: &RegisterSettings) -> Vec<DateFormat> {
    let is_used = |name: &str| {
        order.fields().iter().any(|field| text::name_key(field) == text::name_key(name))
    };
    let columns = settings.column.iter().flatten().filter(|(name, _)| is_used(name));
    let formats = columns.filter_map(|(_, column)| column.date_format.as_ref());
    formats.chain(&settings.date_format).cloned().collect()
}

/// A register's rules for the records of one layout.
#[derive(Debug)]
pub(super) struct Shape<'r> {
    pub(super) id: LayoutId,
    pub(super) columns: Arc<Columns>,
    pub(super) identity: BoundIdentity<'r>,
    pub(super) order: Option<Bound>,
    pub(super) delete_where: Option<Bound>,
}

/// What is the same for all the records that are being settled.
#[derive(Debug)]
pub(super) struct Settler<'r> {
    pub(super) register: &'r str,
    pub(super) identifier: Option<&'r str>,
    pub(super) deliveries: &'r [Delivery],
    pub(super) duplicates: &'r Duplicates,
    /// By layout.
    pub(super) shapes: Vec<Shape<'r>>,
    /// A layout with the columns of all the incoming rows.
    pub(super) merged_layout: LayoutId,
}

/// A worker's buffers, and what it has counted.
#[derive(Debug, Default)]
pub(super) struct Bench {
    pub(super) journal: Journal,
    pub(super) combiner: Combiner,
    scratch: Scratch,
    pub(super) rejected: Vec<Origin>,
    /// Under Reject: the repeats that directly follow a row of their record, and the others.
    pub(super) repeats: [u64; 2],
}

impl<'r> Settler<'r> {
    #[inline(always)]
    pub(super) fn shape(&self, layout: LayoutId) -> &Shape<'r> {
        if let [only] = &self.shapes[..] {
            return only;
        }
        // The census lists the layout of every record, so only damage makes this fall back.
        let found = self.shapes.binary_search_by_key(&layout, |shape| shape.id);
        &self.shapes[found.unwrap_or(0)]
    }

    #[inline]
    pub(super) fn has_layout(&self, layout: LayoutId) -> bool {
        self.shape(layout).id == layout
    }

    /// Decides what the rows of one record, in the order delivered, ask for together.
    #[inline(always)]
    pub(super) fn settle<'a>(
        &'a self,
        rows: &mut [Offered<'a>],
        bench: &mut Bench,
        arena: &'a Bump,
    ) -> (Action, Record<'a>) {
        match rows {
            [only] => (only.action, only.record),
            _ => self.settle_repeats(rows, bench, arena),
        }
    }

    fn settle_repeats<'a>(
        &'a self,
        rows: &mut [Offered<'a>],
        bench: &mut Bench,
        arena: &'a Bump,
    ) -> (Action, Record<'a>) {
        let stands = |row: &&Offered<'_>| row.action != Action::Leave;
        let policy = self.duplicates.policy;
        if policy == DuplicateRecord::Reject {
            self.reject(rows, bench);
            return (Action::Leave, rows[0].record);
        }
        let order = match self.compute_order(rows, bench) {
            Ok(order) => order,
            Err(AmbiguousDate(date)) => {
                let arguments = [&*text::excerpt(&date), &*text::excerpt(rows[0].record.id())];
                self.reject_rows(rows, AMBIGUOUS_ORDER, &arguments, bench);
                return (Action::Leave, rows[0].record);
            }
        };
        if policy != DuplicateRecord::Merge
            && self.shape(rows[0].record.layout).identity.target_cell.is_none()
        {
            self.warn(rows, bench);
        }
        for (row, (_, sorted)) in rows.iter_mut().zip(order) {
            *row = sorted;
        }
        match policy {
            DuplicateRecord::Merge => {
                match rows.iter().filter(stands).copied().collect::<Vec<_>>()[..] {
                    [] => {}
                    [only] => return (only.action, only.record),
                    ref standing => return self.merge(standing, bench, arena),
                }
            }
            DuplicateRecord::Last => rows.reverse(),
            _ => {}
        }
        match rows.iter().find(stands) {
            Some(second_best) if !stands(&&rows[0]) && second_best.action == Action::Put => {
                (Action::PutIfNew, second_best.record)
            }
            _ => (rows[0].action, rows[0].record),
        }
    }

    fn scope<'a>(&'a self, record: Record<'a>) -> Scope<'a, Body<'a>> {
        let facts = Facts {
            delivery: self.deliveries.get(record.origin().delivery as usize),
            identifier: self.identifier,
            ordinal: record.origin().ordinal,
            id: Some(record.id()),
            ..Facts::default()
        };
        Scope { cells: record.body(), facts }
    }

    /// The rows sorted by `duplicate_order`; none if they are to stay in the order delivered.
    fn compute_order<'a>(
        &'a self,
        rows: &[Offered<'a>],
        bench: &mut Bench,
    ) -> Result<Vec<(OrderKey, Offered<'a>)>, AmbiguousDate> {
        if self.duplicates.order.is_none() {
            return Ok(Vec::new());
        }
        let mut values = Vec::new();
        for row in rows {
            let shape = self.shape(row.record.layout);
            let scope = self.scope(row.record);
            let comma_fields = self.duplicates.decimal_comma_fields.iter();
            let comma_positions = comma_fields.filter_map(|name| shape.columns.position(name));
            let operands = NumberOperands::from_positions(comma_positions, &scope);
            let inputs = operands.apply(&scope);
            // A row on which the expression fails has been rejected already.
            let value =
                shape.order.as_ref().and_then(|order| order.eval(&inputs, &mut bench.scratch).ok());
            values.push(value.map_or_default(Value::into_owned));
        }
        if values.iter().all(|value| *value == values[0]) {
            return Ok(Vec::new());
        }
        let mut keyed = Vec::new();
        for (row, value) in rows.iter().zip(&values) {
            let year = self.scope(row.record).facts.delivery.map_or(0, Delivery::year);
            keyed.push((OrderKey::from_value(value, &self.duplicates.date_formats, year)?, *row));
        }
        keyed.sort_by(|left, right| left.0.cmp(&right.0));
        Ok(keyed)
    }

    /// Rejects each of the rows that is not rejected yet.
    fn reject_rows(
        &self,
        rows: &[Offered<'_>],
        topic: Topic<'_>,
        arguments: &[&str],
        bench: &mut Bench,
    ) {
        for Offered { record, .. } in rows.iter().filter(|row| row.action != Action::Leave) {
            bench.rejected.push(record.origin());
            bench.journal.note_row(topic, self.site(record), arguments, self.cells(record));
        }
    }

    fn merge<'a>(
        &'a self,
        rows: &[Offered<'a>],
        bench: &mut Bench,
        arena: &'a Bump,
    ) -> (Action, Record<'a>) {
        let shape = self.shape(self.merged_layout);
        let mut draft = Draft::new(&shape.columns);
        for Offered { record, .. } in rows {
            let columns = &self.shape(record.layout).columns;
            bench.combiner.overlay(
                &mut draft,
                (shape.id, &shape.columns),
                record,
                columns,
                self.duplicates.overlay,
            );
        }
        let named_as = match self.duplicates.overlay {
            Overlay::Patch | Overlay::Merge(DuplicateAttribute::Replace) => rows.len() - 1,
            Overlay::Merge(_) => 0,
        };
        // The cells that identify the record are alike in all its rows, and must not become lists.
        draft.keep_single([
            shape.identity.named.name,
            shape.identity.target_cell,
            shape.identity.id_cell,
        ]);
        for (value, unit) in &self.duplicates.units {
            self.keep_unit_with_value(&mut draft, rows, value, unit);
        }
        let merged = bench.combiner.finish(draft, shape.id, &rows[named_as].record, arena);
        let deletes =
            shape.delete_where.as_ref().map(|it| it.test(&self.scope(merged), &mut bench.scratch));
        match deletes {
            Some(Ok(true)) => (Action::Delete, merged),
            Some(Ok(false)) | None => (Action::Put, merged),
            Some(Err(error)) => {
                self.reject_rows(
                    rows,
                    EXPRESSION_FAILED,
                    &["delete_where", &error.to_string()],
                    bench,
                );
                (Action::Leave, merged)
            }
        }
    }

    /// Gives a merged value the unit of its own row, if that row has one.
    fn keep_unit_with_value<'a>(
        &self,
        draft: &mut Draft<'a>,
        rows: &[Offered<'a>],
        value: &str,
        unit: &str,
    ) -> Option<()> {
        let merged = &self.shape(self.merged_layout).columns;
        let origin = draft.origin_of_single(merged.position(value)?)?;
        let row = rows.iter().find(|row| row.record.origin() == origin)?.record;
        let own = row.body().get_typed_cell(self.shape(row.layout).columns.position(unit)?);
        let position = merged.position(unit).filter(|_| !own.0.is_unset())?;
        draft.set(position, own, origin);
        Some(())
    }

    fn warn(&self, rows: &[Offered<'_>], bench: &mut Bench) {
        let kept = match (self.duplicates.policy, self.duplicates.order.is_some()) {
            (DuplicateRecord::First, false) => "first",
            (DuplicateRecord::First, true) => "first by `duplicate_order`",
            (_, false) => "last",
            (_, true) => "last by `duplicate_order`",
        };
        for (earlier, repeat) in rows.iter().zip(&rows[1..]) {
            if !self.has_same_cells(&earlier.record, &repeat.record, &mut bench.combiner) {
                self.note(REPEAT, &repeat.record, &earlier.record, kept, &mut bench.journal);
            }
        }
    }

    fn reject(&self, rows: &[Offered<'_>], bench: &mut Bench) {
        for (at, Offered { record, action, .. }) in rows.iter().enumerate() {
            let other = &rows[at.checked_sub(1).unwrap_or(1)].record;
            if at > 0 {
                let (here, before) = (record.origin(), other.origin());
                let follows =
                    (here.delivery, here.ordinal) == (before.delivery, before.ordinal + 1);
                bench.repeats[usize::from(!follows)] += 1;
            }
            bench.rejected.extend((*action != Action::Leave).then(|| record.origin()));
            self.note(REFUSED, record, other, "", &mut bench.journal);
        }
    }

    fn note(
        &self,
        topic: Topic<'_>,
        record: &Record<'_>,
        other: &Record<'_>,
        kept: &str,
        journal: &mut Journal,
    ) {
        let site = self.site(record);
        let name = self
            .shape(record.layout)
            .identity
            .named
            .name
            .map(|cell| record.body().cell(cell).joined());
        let name = name.map_or(String::new(), |name| [" (", &text::excerpt(&name), ")"].concat());
        let file = match self.deliveries.get(other.origin().delivery as usize) {
            Some(delivery) if delivery.file != site.file => format!(" of {}", delivery.file),
            Some(Delivery { sheet: Some(sheet), .. }) if sheet != site.sheet => {
                format!(" of sheet {sheet}")
            }
            _ => String::new(),
        };
        let mut line = NumBuffer::new();
        let arguments = [
            &text::excerpt(site.id),
            name.as_str(),
            other.origin().line.format_into(&mut line),
            &file,
            kept,
        ];
        if topic.severity == REFUSED.severity {
            journal.note_row(topic, site, &arguments, self.cells(record));
        } else {
            journal.note(topic, site, &arguments);
        }
    }

    /// Whether two records have the same cells under the same names.
    #[inline]
    pub(super) fn has_same_cells(
        &self,
        left: &Record<'_>,
        right: &Record<'_>,
        combiner: &mut Combiner,
    ) -> bool {
        if left.layout == right.layout {
            return left.body() == right.body() || left.body().has_text_of(right.body());
        }
        self.laid_out_as(left, right.layout, combiner).has_text_of(right.body())
    }

    /// A record's cells, moved to their places in another layout.
    pub(super) fn laid_out_as<'a>(
        &self,
        record: &Record<'a>,
        layout: LayoutId,
        combiner: &mut Combiner,
    ) -> Draft<'a> {
        let (from, into) = (&self.shape(record.layout).columns, &self.shape(layout).columns);
        let mut draft = Draft::new(into);
        combiner.overlay(&mut draft, (layout, into), record, from, Overlay::Patch);
        draft
    }

    fn site<'a>(&'a self, record: &Record<'a>) -> Site<'a> {
        let delivery = self.deliveries.get(record.origin().delivery as usize);
        delivery
            .map(|delivery| delivery.site(self.register, record.origin()))
            .unwrap_or_default()
            .about(record.id())
    }

    fn cells<'a>(&'a self, record: &Record<'a>) -> impl Iterator<Item = (&'a str, Cell<'a>)> {
        self.shape(record.layout)
            .columns
            .names()
            .iter()
            .map(String::as_str)
            .zip(record.body().cells())
    }
}
