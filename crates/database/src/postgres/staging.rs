//! Rows that may be refused, or may change stored ones, are sent as one array. PL/pgSQL in the
//! server writes them in blocks, and a failed block row by row, so that finding a refused row costs
//! no round trip.

use regather_record::Batch;

use super::Link;
use super::block::{build_output, quote_literal};
use super::bulk::{self, Candidate};
use super::errors::{self, RowError, SESSION_STATES, ServerError};
use crate::driver::{list, value};
use crate::error::Result;
use crate::load::{StepStatements, Violation};
use crate::{DatabaseError, Load, Refusal, Step};

/// The SQLSTATE codes with which the PL/pgSQL itself refuses a row.
const DROPPED_ROW: &str = "RG001";
const MISSING_ROW: &str = "RG002";
/// Its message is the column index.
const CHANGED_IDENTITY: &str = "RG003";

/// What is reported for a failed row, after its number and step: variables, and their diagnostics.
const DIAGNOSTICS: [(&str, &str); 7] = [
    ("regather_state", "RETURNED_SQLSTATE"),
    ("regather_message", "MESSAGE_TEXT"),
    ("regather_detail", "PG_EXCEPTION_DETAIL"),
    ("regather_context", "PG_EXCEPTION_CONTEXT"),
    ("regather_table", "TABLE_NAME"),
    ("regather_column", "COLUMN_NAME"),
    ("regather_constraint", "CONSTRAINT_NAME"),
];

/// The cells that the steps read.
pub(super) fn cells_of(steps: &[Step]) -> Vec<usize> {
    let mut cells = Vec::new();
    for step in steps {
        cells.extend(step.assignments().flat_map(|it| [Some(it.cell), it.only_with]).flatten());
        cells.extend(&step.only_with);
    }
    cells.sort_unstable();
    cells.dedup();
    cells
}

/// Writes `rows` in blocks of up to `block_size`, and appends those that are refused to `refusals`.
/// Returns the number of blocks that failed.
pub(super) fn write_rows(
    link: &mut Link,
    load: &Load,
    batch: &Batch,
    rows: &[Candidate],
    block_size: usize,
    refusals: &mut Vec<Refusal>,
) -> Result<usize> {
    let cells = cells_of(&load.steps);
    // Each row's cells are followed by one that is null if its side effects are already stored.
    let mut input = Vec::with_capacity(rows.len() * (cells.len() + 1));
    for candidate in rows {
        let row = batch.row(candidate.index);
        input.extend(cells.iter().map(|&cell| value(&row, cell)));
        input.push(candidate.has_effects.then_some(""));
    }
    let variables = cells.iter().map(|cell| format!("regather_c{cell}"));
    let variables = variables.chain(DIAGNOSTICS.map(|(variable, _)| variable.to_owned()));
    let declarations = variables.map(|name| name + " text; ").collect::<String>()
        + "regather_block int[]; regather_step int;
           regather_writes bigint; regather_failed_blocks int := 0;";
    let statements = build_loop(load, &cells, &format_blocks(rows, block_size));
    let output = link.run_block(&declarations, &statements, &input)?;

    let output: Vec<String> = output.into_iter().map(Option::unwrap_or_default).collect();
    let (failures, failed_blocks) = output.as_chunks::<{ 2 + DIAGNOSTICS.len() }>();
    let mut server_errors = Vec::new();
    for failure in failures {
        let [number, step, state, message, detail, context, table, column, constraint] =
            failure.clone();
        let row_index = rows[parse_index(&number)?].index;
        let step_index = parse_index(&step)?;
        let step = &load.steps[step_index];
        // The context has a line for each function, so a trigger cannot imitate these codes.
        let own_state = if context.contains('\n') { "" } else { state.as_str() };
        let violation = match own_state {
            DROPPED_ROW => Violation::for_dropped_row(step),
            MISSING_ROW => Violation::for_missing_row(step),
            CHANGED_IDENTITY => Violation::for_changed_identity(step, parse_index(&message)?),
            _ => {
                let error = ServerError { state, message, detail, table, column, constraint };
                let row = batch.row(row_index);
                server_errors.push((row_index, context, RowError { row, step_index, error }));
                continue;
            }
        };
        refusals.push(load.build_refusal(row_index, step_index, violation));
    }
    refusals.extend(errors::diagnose_caught_errors(link, load, server_errors)?);
    parse_index(failed_blocks.first().map_or("", String::as_str))
}

fn parse_index(text: &str) -> Result<usize> {
    text.parse()
        .map_err(|_| DatabaseError::Failed(format!("the server reported `{text}` as an index")))
}

/// An array with each block's first and last position in `rows`, and 1 if one statement may write it.
fn format_blocks(rows: &[Candidate], block_size: usize) -> String {
    let mut blocks = Vec::new();
    let mut first = 0;
    for run in rows.chunk_by(|left, right| left.is_ordinary == right.is_ordinary) {
        let is_bulk = run[0].is_ordinary && block_size > 1;
        for block in run.chunks(if is_bulk { block_size } else { run.len() }) {
            let last = first + block.len() - 1;
            blocks.push(format!("{{{first},{last},{}}}", u8::from(is_bulk)));
            first = last + 1;
        }
    }
    format!("'{{{}}}'::int[]", list(blocks))
}

/// Outputs the number, step and [`DIAGNOSTICS`] of each failed row, then the failed block count.
fn build_loop(load: &Load, cells: &[usize], blocks: &str) -> String {
    let width = cells.len() + 1;
    let build_cell =
        |offset: usize| format!("regather_input[regather_row * {width} + {}]", offset + 1);
    let has_effects = build_cell(cells.len()) + " IS NOT NULL";
    let mut columns = format!("regather_row AS number, {has_effects} AS has_effects");
    // A loop over a query would copy the input to a form in which subscripts take linear time.
    let mut assignments = String::new();
    for (offset, cell) in cells.iter().enumerate() {
        columns += &format!(", {} AS c{cell}", build_cell(offset));
        assignments += &format!("regather_c{cell} := {};", build_cell(offset));
    }
    let block_rows = format!(
        "SELECT {columns} FROM generate_series(regather_block[1], regather_block[2]) regather_row"
    );
    let block = if load.in_bulk { build_block(&load.steps, &block_rows) } else { String::new() };
    let mut fields = vec!["regather_row", "regather_step"];
    fields.extend(DIAGNOSTICS.map(|(variable, _)| variable));
    format!(
        "FOREACH regather_block SLICE 1 IN ARRAY {blocks} LOOP
             IF regather_block[3] = 1 THEN
                 BEGIN
                     {block}
                     CONTINUE;
                 EXCEPTION WHEN OTHERS THEN
                     regather_failed_blocks := regather_failed_blocks + 1;
                 END;
             END IF;
             FOR regather_row IN regather_block[1]..regather_block[2] LOOP
                 {assignments}
                 BEGIN
                     {steps}
                 EXCEPTION WHEN OTHERS OR assert_failure OR query_canceled THEN
                     GET STACKED DIAGNOSTICS {diagnostics};
                     IF SQLSTATE ~ '^({session_states})'
                         AND split_part(regather_context, chr(10), 1) !~ '\\mRAISE\\M'
                     THEN RAISE; END IF;
                     {report_row}
                 END;
             END LOOP;
         END LOOP;
         {report_blocks}",
        steps = build_steps(&load.steps, &has_effects),
        diagnostics = list(DIAGNOSTICS.map(|(variable, item)| format!("{variable} = {item}"))),
        session_states = SESSION_STATES.join("|"),
        report_row = build_output(&fields),
        report_blocks = build_output(&["regather_failed_blocks"]),
    )
}

/// The statements that write all rows of the query `rows`.
fn build_block(steps: &[Step], rows: &str) -> String {
    let Some((write, effects)) = steps.split_last() else { return String::new() };
    let source = format!("(SELECT * FROM ({rows}) AS block WHERE has_effects) AS given");
    let mut sql: String =
        effects.iter().map(|effect| bulk::effect_sql(effect, &source) + ";\n").collect();
    if !effects.is_empty() {
        sql = format!("IF EXISTS (SELECT FROM {source}) THEN {sql} END IF;");
    }
    let values = write.new_values(&mut |cell| format!("given.c{cell}"));
    let (into, on_conflict) = (write.insert_into(), write.on_conflict());
    format!("{sql} {into} SELECT {values} FROM ({rows}) AS given {on_conflict};")
}

/// The statements that write one row.
fn build_steps(steps: &[Step], has_effects: &str) -> String {
    let mut sql = String::new();
    for (index, step) in steps.iter().enumerate() {
        let mut condition = if index + 1 < steps.len() { has_effects } else { "true" }.to_owned();
        for flag in &step.only_with {
            condition += &format!(" AND regather_c{flag} IS NOT NULL");
        }
        sql += &format!(
            "IF {condition} THEN regather_step := {index}; {} END IF;\n",
            build_step(step)
        );
    }
    sql
}

/// Does what `load::row` does with the same statements.
fn build_step(step: &Step) -> String {
    let statements = StepStatements::new(step, "", |build_sql| {
        let sql = build_sql(&mut |cell| format!("regather_c{cell}"));
        sql.strip_prefix("SELECT").map_or(sql.clone(), |query| format!("PERFORM{query}"))
    });
    let build_fallback = |statement: Option<String>, fallback: String| match statement {
        Some(statement) => format!("{statement}; IF NOT FOUND THEN {fallback} END IF;"),
        None => fallback,
    };
    let raise_dropped = || format!("RAISE SQLSTATE '{DROPPED_ROW}';");

    let check_inserted = build_fallback(statements.find_inserted, raise_dropped());
    let mut sql = match (statements.insert, statements.write_counter) {
        (None, _) => format!("RAISE SQLSTATE '{MISSING_ROW}';"),
        (insert, None) => build_fallback(insert, check_inserted),
        (insert, Some(counter)) => {
            let check = format!("IF regather_writes = {counter} THEN {check_inserted} END IF;");
            format!("regather_writes := {counter}; {}", build_fallback(insert, check))
        }
    };
    if let Some(find) = statements.find {
        let check_unchanged =
            statements.find_unchanged.map(|query| build_fallback(Some(query), raise_dropped()));
        sql = format!(
            "{find}; IF FOUND THEN {} ELSE {sql} END IF;",
            check_unchanged.unwrap_or_default()
        );
    }
    sql = build_fallback(statements.update, sql);
    for (column, query) in statements.identity_checks.iter().rev() {
        let message = quote_literal(&column.to_string());
        let raise = format!("RAISE SQLSTATE '{CHANGED_IDENTITY}' USING MESSAGE = {message}");
        sql = format!("{query}; IF FOUND THEN {raise}; END IF; {sql}");
    }
    sql
}
