//! The first pass over a file: each row is keyed, judged and sorted into a provisional run.

use std::ops::ControlFlow;
use std::sync::Arc;

use regather_expr::{Bound, EvalError, Scratch, Template, Value};
use regather_record::{
    Batch, Cancelled, Cell, CellKind, Code, Columns, Row, RowCounts, Workers, text,
};
use regather_source::{Finished, Rows, SourceError};
use regather_store::{Sorter, Unsorted};

use super::CaptureRules;
use super::decimal_commas::DecimalCommaColumns;
use super::identity::{BoundIdentity, EXPRESSION_FAILED, Identified, Unidentified};
use super::offered::{Action, Offered};
use crate::catalogue::Delivery;
use crate::interpret::is_ambiguous_number;
use crate::journal::{Journal, Log, Site, Topic};
use crate::record::{Body, Extras, LayoutId, Origin};
use crate::scope::{CellSource, Facts, Scope};
use crate::{CaptureMethod, Error};

const REQUIRED: Topic<'_> =
    Topic::error(Code::RequiredField, "`{0}` is required, so the row was rejected");
const RECORD_RULE: Topic<'_> = Topic::error(Code::RecordRule, "{0}");
const ERROR_IN_CONDITION: Topic<'_> = Topic::error(
    Code::ErrorCell,
    "`delete_where` uses `{0}`, whose cell holds an error, so the row was rejected",
);
const MISREAD_NUMBER: Topic<'_> = Topic::error(
    Code::InvalidValue,
    "`delete_where` reads the point in `{0}` as a decimal point, but `decimal_separator` is a comma, so the row was rejected; remove the point with `replace`",
);

/// One file of a delivery.
#[derive(Clone, Copy)]
pub(super) struct Intake<'a> {
    pub(super) register: &'a str,
    pub(super) identifier: Option<&'a str>,
    pub(super) rules: &'a CaptureRules,
    pub(super) delivery: &'a Delivery,
    /// Its delivery for each sheet, from `number` on.
    pub(super) sheets: &'a [Delivery],
    /// Its position in the register's deliveries. Until its columns are all known, this is its
    /// records' layout too.
    pub(super) number: u32,
}

/// What became of a file's rows.
#[derive(Debug, Default)]
pub(super) struct Taken {
    pub(super) rows: RowCounts,
    pub(super) columns: Arc<Columns>,
    /// A row was rejected before its ID was known.
    pub(super) has_unknown_id: bool,
    /// The record selector matched nothing, so what the file holds was not read.
    pub(super) has_missed_records: bool,
    /// How many rows were filtered because they have no ID.
    pub(super) missing_id_count: u64,
    /// How many rows failed each required column.
    pub(super) unset: Vec<u64>,
    /// The ordinals of the rows rejected here.
    pub(super) rejected: Vec<u64>,
    pub(super) decimal_commas: DecimalCommaColumns,
}

#[derive(Default)]
struct Worker<'a> {
    bound: Option<BoundRules<'a>>,
    unsorted: Unsorted,
    journal: Journal,
    scratch: Scratch,
    identified: Identified,
}

struct BoundRules<'a> {
    columns: Arc<Columns>,
    identity: BoundIdentity<'a>,
    delete_where: Option<Bound>,
    record_rule: Option<Bound>,
    order: Option<Bound>,
    required: Vec<Need>,
}

impl BoundRules<'_> {
    /// Whether any rule might turn a row away, or make a deletion of it.
    fn judges_rows(&self) -> bool {
        [&self.delete_where, &self.record_rule, &self.order].iter().any(|rule| rule.is_some())
            || !self.required.is_empty()
    }
}

/// Where a required value is.
enum Need {
    Cell(Option<usize>),
    /// In an Attributes register, the value of the rows with this name.
    Named(Vec<u8>),
}

/// Tells a fault of the file, which rejects it, from one that ends the run.
pub(super) enum Stop {
    File(SourceError),
    Run(Error),
}

impl From<SourceError> for Stop {
    fn from(error: SourceError) -> Stop {
        Stop::File(error)
    }
}

impl From<Cancelled> for Stop {
    fn from(cancelled: Cancelled) -> Stop {
        Stop::Run(cancelled.into())
    }
}

impl<'a> Intake<'a> {
    pub(super) fn read(
        &self,
        rows: Rows<'_>,
        workers: &Workers,
        sorter: &mut Sorter,
        log: &mut Log,
    ) -> Result<(Taken, Finished), Stop> {
        let columns = rows.columns().cloned().unwrap_or_default();
        let mut total =
            Taken { columns, unset: vec![0; self.rules.required.len()], ..Taken::default() };
        let finished = rows.process(
            workers,
            Worker::default,
            |worker: &mut Worker<'a>, batch: &mut Batch, _| {
                let delivery = self.sheets.get(get_sheet_index(batch)).unwrap_or(self.delivery);
                (Intake { delivery, ..*self }.take_batch(worker, batch), worker.unsorted.sort())
            },
            |worker, (taken, ()): (Taken, _)| {
                total.rows += taken.rows;
                total.missing_id_count += taken.missing_id_count;
                total.has_unknown_id |= taken.has_unknown_id;
                total.has_missed_records |= taken.has_missed_records;
                total.rejected.extend(taken.rejected);
                total.decimal_commas.merge(taken.decimal_commas);
                total.unset.iter_mut().zip(taken.unset).for_each(|(total, count)| *total += count);
                if taken.columns.len() > total.columns.len() {
                    total.columns = taken.columns;
                }
                let stored =
                    sorter.add(&mut worker.unsorted).and_then(|()| log.append(&mut worker.journal));
                stored.map(ControlFlow::Continue).map_err(|error| Stop::Run(error.into()))
            },
        )?;
        Ok((total, finished))
    }

    fn bind(&self, columns: &Arc<Columns>) -> BoundRules<'a> {
        let bind =
            |template: &Option<Template>| template.as_ref().map(|template| template.bind(columns));
        let need = |name: &str| match columns.position(name) {
            None if self.rules.identity.is_of_values() => {
                Need::Named(text::name_key(name).into_bytes())
            }
            position => Need::Cell(position),
        };
        BoundRules {
            columns: columns.clone(),
            identity: self.rules.identity.bind(columns),
            delete_where: bind(&self.rules.delete_where),
            record_rule: bind(&self.rules.record_rule),
            order: bind(&self.rules.duplicates.order),
            required: self.rules.required.iter().map(|required| need(&required.column)).collect(),
        }
    }

    fn take_batch(&self, worker: &mut Worker<'a>, batch: &Batch) -> Taken {
        let Worker { bound, unsorted, journal, scratch, identified } = worker;
        bound.take_if(|bound| !Arc::ptr_eq(&bound.columns, &batch.columns));
        let bound = &*bound.get_or_insert_with(|| self.bind(&batch.columns));
        let mut taken = Taken {
            columns: batch.columns.clone(),
            has_unknown_id: batch.rejected > 0,
            has_missed_records: batch.findings.iter().any(|it| it.code == Code::NoRecords),
            unset: vec![0; bound.required.len()],
            decimal_commas: DecimalCommaColumns::from_batch(batch),
            ..Taken::default()
        };
        let (mut accepted, mut filtered) = (0, batch.filtered);
        let whole_file = self.delivery.site(self.register, Origin::default());
        let (mut noticed, judges) = (&batch.findings[..], bound.judges_rows());
        let delivery = self.number + get_sheet_index(batch) as u32;
        for row in batch.iter() {
            while let [finding, later @ ..] = noticed
                && finding.line.is_none_or(|line| line <= row.line)
            {
                journal.add(finding, whole_file);
                noticed = later;
            }
            let site = || Site { line: row.line, record: row.record, ..whole_file };
            let id = match bound.identity.identify_plain(&row, identified) {
                Some(id) => id,
                None => {
                    match bound.identity.identify(&self.scope(row, None), scratch, identified) {
                        Ok(()) => &identified.id,
                        Err(why) => {
                            bound.identity.report(
                                &why,
                                site().about(&identified.id),
                                row.named(),
                                journal,
                            );
                            match why {
                                Unidentified::Missing(..) => {
                                    taken.has_unknown_id |= bound.identity.is_hidden_by_error(&row);
                                    filtered += 1;
                                }
                                Unidentified::Failed(..) | Unidentified::Rounded(_) => {
                                    taken.has_unknown_id = true;
                                    taken.rejected.push(row.record);
                                }
                            }
                            continue;
                        }
                    }
                }
            };
            let verdict = if judges {
                self.judge(bound, row, id, &identified.part, scratch)
            } else {
                Ok(Action::Put)
            };
            let action = verdict.unwrap_or_else(|fault| {
                self.report(fault, site().about(id), row, journal, &mut taken);
                Action::Leave
            });
            accepted += u64::from(action != Action::Leave);
            let origin = Origin { delivery, line: row.line, ordinal: row.record };
            Offered::queue(unsorted, &identified.key, action, &identified.part, |out| {
                let head = identified.head(LayoutId(self.number), origin, Extras::default());
                head.write(out, |out| Body::write_row(&row, out));
            });
        }
        noticed.iter().for_each(|finding| journal.add(finding, whole_file));
        taken.missing_id_count = filtered - batch.filtered;
        taken.rows =
            RowCounts::new(accepted, filtered, batch.rejected + taken.rejected.len() as u64);
        taken
    }

    #[inline(always)]
    fn scope<'r>(&'r self, row: Row<'r>, id: Option<&'r str>) -> Scope<'r, Row<'r>> {
        let (delivery, identifier) = (Some(self.delivery), self.identifier);
        let facts = Facts { delivery, identifier, ordinal: row.record, id, ..Facts::default() };
        Scope { cells: row, facts }
    }

    #[inline(never)]
    fn judge<'r>(
        &'r self,
        bound: &'r BoundRules<'_>,
        row: Row<'r>,
        id: &'r str,
        part: &[u8],
        scratch: &mut Scratch,
    ) -> Result<Action, Fault> {
        let scope = self.scope(row, Some(id));
        if let Some(order) = &bound.order {
            order.eval(&scope, scratch).map_err(|error| Fault::Failed("duplicate_order", error))?;
        }
        if let Some(condition) = &bound.delete_where
            && condition
                .test(&scope, scratch)
                .map_err(|error| Fault::Failed("delete_where", error))?
        {
            if let Some(position) = condition.find_error_cell(&scope) {
                return Err(Fault::ErrorCell(position));
            }
            return self
                .find_misread_number(condition, row)
                .map_or(Ok(Action::Delete), |position| Err(Fault::MisreadNumber(position)));
        }
        let is_unset = |need: &Need| {
            let position = match need {
                Need::Cell(position) => *position,
                Need::Named(name) if name == part => bound.identity.value_cell,
                Need::Named(_) => return false,
            };
            match position.map_or_default(|position| row.get_typed_cell(position)) {
                (_, CellKind::Error) => true,
                (Cell::Absent, _) => self.rules.method != CaptureMethod::Partial,
                (cell, _) => cell.values().all(|value| value.trim().is_empty()),
            }
        };
        if bound.required.iter().any(is_unset) {
            return Err(Fault::Unset(
                (0..bound.required.len()).filter(|at| is_unset(&bound.required[*at])).collect(),
            ));
        }
        if let Some(rule) = &bound.record_rule {
            let verdict = rule
                .eval(&scope, scratch)
                .map_err(|error| Fault::Failed("capture_reject_record_rule", error))?;
            if let Some(message) =
                objection(&verdict, "`capture_reject_record_rule` rejected the row")
            {
                return Err(Fault::Rule(message));
            }
        }
        Ok(Action::Put)
    }

    /// The position of text such as `1.250` that `condition` reads with a decimal point although the
    /// party writes decimal commas.
    fn find_misread_number(&self, condition: &Bound, row: Row<'_>) -> Option<usize> {
        let template = condition.template();
        if !self.rules.has_decimal_comma
            || !template.computes_with_numbers()
            || template.replaces_text()
        {
            return None;
        }
        condition.field_positions().find(|position| {
            matches!(row.get_typed_cell(*position), (Cell::Text(text), CellKind::Text) if is_ambiguous_number(text))
        })
    }

    fn report(
        &self,
        fault: Fault,
        site: Site<'_>,
        row: Row<'_>,
        journal: &mut Journal,
        taken: &mut Taken,
    ) {
        taken.rejected.push(row.record);
        match fault {
            Fault::Failed(setting, error) => journal.note_row(
                EXPRESSION_FAILED,
                site,
                &[setting, &error.to_string()],
                row.named(),
            ),
            Fault::Rule(message) => journal.note_row(RECORD_RULE, site, &[&message], row.named()),
            Fault::ErrorCell(position) => {
                let column = &row.columns.names()[position];
                journal.note_row(
                    ERROR_IN_CONDITION,
                    site.in_column(column),
                    &[column],
                    row.named(),
                );
            }
            Fault::MisreadNumber(position) => {
                let column = &row.columns.names()[position];
                let number = row.cell(position).joined();
                journal.note_row(MISREAD_NUMBER, site.in_column(column), &[&number], row.named());
            }
            Fault::Unset(columns) => {
                for at in columns {
                    taken.unset[at] += 1;
                    let column = &self.rules.required[at].column;
                    let column = row
                        .columns
                        .position(column)
                        .map_or(column, |position| &row.columns.names()[position]);
                    journal.note_row(REQUIRED, site.in_column(column), &[column], row.named());
                }
            }
        }
    }
}

fn get_sheet_index(batch: &Batch) -> usize {
    batch.sheet.as_ref().map_or(0, |sheet| sheet.index)
}

/// Why a row with a known ID is rejected.
enum Fault {
    Failed(&'static str, EvalError),
    /// The positions of the required columns that are unset.
    Unset(Vec<usize>),
    Rule(String),
    /// The position of an error cell, without whose value the row would delete its record.
    ErrorCell(usize),
    /// The position of a number whose misreading may be why the row would delete its record.
    MisreadNumber(usize),
}

/// The message of a rule that objects: its own text if it gave any.
pub(super) fn objection(verdict: &Value<'_>, otherwise: &str) -> Option<String> {
    verdict.is_true().then(|| {
        if matches!(verdict, Value::Text(_)) { verdict.to_string() } else { otherwise.to_owned() }
    })
}
