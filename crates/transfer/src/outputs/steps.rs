//! What a database does with each row of one input.

use regather_connector_rules::{Effect, Output, Program};
use regather_database::{Action, Assignment, Load, Step};
use regather_record::{Code, Finding, Mistake, Mistakes};

use super::tables::Written;
use super::{Conversions, Destination};
use crate::Mode;
use crate::mapping::Mapping;
use crate::plan::Plan;

/// A load in progress.
pub(crate) struct Loading<'a> {
    pub(crate) destination: &'a mut Destination,
    pub(crate) load: Load,
    /// The outputs that it writes, as bits.
    pub(crate) outlets: u64,
    /// For each step whose table rules look in: the table, and the columns that tell its rows apart.
    pub(crate) watched: Vec<Option<(String, Vec<usize>)>>,
    /// Whether loading the same rows again would double them or their sums, or be refused.
    pub(crate) is_harmful_twice: bool,
    /// Reports the input's columns that the tables lack.
    pub(crate) findings: Vec<Finding>,
}

impl<'a> Loading<'a> {
    /// Writes the `outlets` of this database, given as bits. With `is_home`, the database also
    /// holds the validating tables. The steps read the cells that they add to `conversions`.
    pub(crate) fn new(
        plan: &Plan,
        mapping: &Mapping,
        destination: &'a mut Destination,
        outlets: u64,
        is_home: bool,
        conversions: &mut Conversions,
    ) -> Result<Loading<'a>, Mistakes> {
        let program = mapping.program();
        let (mut mistakes, mut findings, mut is_harmful_twice) =
            (Mistakes::default(), Vec::new(), false);
        let effects = program.effects().iter();
        let mut steps: Vec<Step> = effects.filter_map(|it| effect_step(it, destination)).collect();
        for step in &mut steps {
            conversions.attach(step, outlets, mapping, &program);
        }
        for written in destination.tables.iter().filter(|it| outlets >> it.outlet & 1 == 1) {
            let assignments = assignments(plan, mapping, &program, written, &mut findings);
            let step = assignments.and_then(|assignments| write_step(written, assignments));
            let Some(mut step) = mistakes.absorb(step) else { continue };
            // A sync replaces a row whose key has another spelling, since that key is missing.
            step.matches_source_text = written.mode != Mode::Sync;
            conversions.attach(&mut step, 1 << written.outlet, mapping, &program);
            if outlets.count_ones() > 1 {
                step.only_with.push(mapping.first_flag + written.outlet);
            }
            // An incremental scan takes the rows after a rejected one again.
            let is_refused_twice = written.mode == Mode::Insert && plan.is_incremental();
            is_harmful_twice |= is_refused_twice
                || step.key.is_empty()
                || step.values.iter().any(|value| value.adds);
            steps.push(step);
        }
        let watch = |step: &mut Step| {
            let table = step.relation.table();
            let copy =
                program.tables().iter().find(|it| is_home && it.shape().name == table.name)?;
            step.returning = copy.held().to_vec();
            let key = step.key.iter().map(|key| key.column);
            let key = if table.key.is_empty() { key.collect() } else { table.key.clone() };
            Some((table.name.clone(), key))
        };
        let watched = steps.iter_mut().map(watch).collect();
        let load = Load::new(steps);
        mistakes.or_ok(Loading { destination, load, outlets, watched, is_harmful_twice, findings })
    }
}

fn assignment(&(column, Output { cell, only_with, adds }): &(usize, Output)) -> Assignment {
    Assignment { only_with, adds, ..Assignment::new(column, cell) }
}

fn effect_step(effect: &Effect, destination: &Destination) -> Option<Step> {
    let relation = destination.populated.iter().find(|it| it.table().name == effect.table)?;
    let action = if effect.updates { Action::Upsert } else { Action::AddIfMissing };
    let [key, values] = [&effect.key, &effect.values].map(|it| it.iter().map(assignment).collect());
    let step = Step::new(relation.clone(), action, key, values);
    Some(Step { only_with: step.key.iter().map(|key| key.cell).collect(), ..step })
}

/// The column of each field that is written. A field of the settings must have one, whereas a
/// column of the input is only warned about.
fn assignments(
    plan: &Plan,
    mapping: &Mapping,
    program: &Program,
    written: &Written,
    findings: &mut Vec<Finding>,
) -> Result<Vec<Assignment>, Mistakes> {
    let table = written.relation.table();
    let (mut assignments, mut mistakes) = (Vec::<Assignment>::new(), Mistakes::default());
    for (field, output) in program.outputs() {
        let appended =
            [("source_id_field", mapping.source_id), ("sequence_field", mapping.sequence)];
        let setting = appended.into_iter().find(|(_, cell)| *cell == Some(output.cell));
        let is_inputs = mapping.is_derived && setting.is_none();
        if is_inputs && field.source.is_none() {
            continue;
        }
        let name = field.name();
        let fault = match table.position(name) {
            None => format!("`{}` has no column `{name}`", table.name),
            Some(at) if table.columns[at].computed => format!("`{}` computes `{name}`", table.name),
            Some(at) if assignments.iter().any(|it| it.column == at) => {
                format!("`{name}` names a column of `{}` that is already written", table.name)
            }
            Some(at) => {
                assignments.push(assignment(&(at, output)));
                continue;
            }
        };
        if is_inputs {
            let message = format!("{fault}, so it is left out");
            findings.push(Finding::warning(Code::UnmappedColumn, message).in_column(name));
        } else {
            let own = plan.place.join("field").join(output.cell);
            let mistake =
                Mistake::new(setting.map_or(own, |(name, _)| plan.place.join(name)), fault);
            let mistake = mistake.with_help("set `destination`, or `transfer = false`");
            mistakes.push(mistake.suggest(name, table.names().filter(|own| *own != name)));
        }
    }
    mistakes.or_ok(assignments)
}

fn write_step(written: &Written, assignments: Vec<Assignment>) -> Result<Step, Mistakes> {
    let table = written.relation.table();
    let fault = |message: String| Err(Mistake::new(written.place.clone(), message).into());
    let is_given = |column: &usize| assignments.iter().any(|it| it.column == *column);
    let has_key = !table.key.is_empty() && table.key.iter().all(is_given);
    let action = match (written.mode, has_key) {
        _ if assignments.is_empty() => {
            return fault(format!("no column of `{}` is written", table.name));
        }
        (mode @ (Mode::Update | Mode::Sync), false) => {
            return fault(format!(
                "the mode `{mode}` needs the whole primary key of `{}`",
                table.name
            ));
        }
        (Mode::Sync, true) if assignments.iter().any(|assignment| assignment.adds) => {
            return fault(
                "the mode `sync` takes complete lists, so ADD would count them again".into(),
            );
        }
        (Mode::Insert, _) | (_, false) => Action::Insert,
        (Mode::Upsert | Mode::Sync, true) => Action::Upsert,
        (Mode::Update, true) => Action::Update,
    };
    if let Some(column) = written.relation.unfilled_key().find(|column| !is_given(column)) {
        return fault(format!(
            "nothing fills `{}`, which is part of the primary key of `{}` and has no default",
            table.columns[column].name, table.name
        ));
    }
    let (key, values) =
        assignments.into_iter().partition(|it| has_key && table.key.contains(&it.column));
    Ok(Step::new(written.relation.clone(), action, key, values))
}
