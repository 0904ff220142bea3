//! Reads the properties of an SQLite table from its declaration and triggers.

use regather_record::table::Table;
use rusqlite::Connection;

use super::tokens::{has_clause, replace_rollbacks};
use crate::error::Result;
use crate::properties::{SkippedUpdates, TableProperties};

/// The table name and declaration of every trigger, oldest first.
pub(super) fn read_triggers(connection: &Connection) -> Result<Vec<(String, String)>> {
    let sql = "SELECT tbl_name, sql FROM main.sqlite_schema WHERE type = 'trigger' ORDER BY rowid";
    let mut statement = connection.prepare_cached(sql)?;
    Ok(statement.query_map([], |row| row.try_into())?.collect::<Result<_, _>>()?)
}

/// Whether any trigger may roll back the whole transaction.
pub(super) fn has_rollback_trigger(connection: &Connection) -> Result<bool> {
    Ok(read_triggers(connection)?.iter().any(|(_, sql)| replace_rollbacks(sql) != *sql))
}

fn find_rollback_tables(connection: &Connection) -> Result<Vec<String>> {
    let sql = "SELECT name, sql FROM sqlite_schema WHERE type = 'table' AND sql LIKE '%ROLLBACK%'";
    let mut names = Vec::new();
    for table in connection.prepare_cached(sql)?.query_map([], |row| row.try_into())? {
        let (name, declaration): (String, String) = table?;
        if has_clause(&declaration, &["ON", "CONFLICT", "ROLLBACK"]) {
            names.push(name);
        }
    }
    Ok(names)
}

pub(super) fn read_properties(
    connection: &Connection,
    table: &Table,
    declaration: &str,
) -> Result<TableProperties> {
    let triggers = read_triggers(connection)?;
    let has_triggers = triggers.iter().any(|(name, _)| name.eq_ignore_ascii_case(&table.name));
    let defers_foreign_keys = has_clause(declaration, &["INITIALLY", "DEFERRED"]);
    let may_skip_rows = has_triggers || has_clause(declaration, &["ON", "CONFLICT"]);
    let is_view = declaration.starts_with("CREATE VIEW");
    // A trigger's own conflict clause overrides that of the table that it writes.
    let overrides_conflicts = |sql: &str| {
        [["OR", "IGNORE"], ["OR", "REPLACE"], ["REPLACE", "INTO"]]
            .iter()
            .any(|clause| has_clause(sql, clause))
    };
    let includes_others = has_triggers && !triggers.iter().any(|(_, sql)| overrides_conflicts(sql));
    let mut rollback_tables = find_rollback_tables(connection)?;
    rollback_tables.retain(|name| includes_others || *name == table.name);
    let is_own = |index: &usize| table.foreign_keys[*index].table == table.name;
    Ok(TableProperties {
        needs_single_rows: may_skip_rows
            || defers_foreign_keys
            || !declaration.starts_with("CREATE TABLE"),
        is_view,
        defers_foreign_keys,
        rollback_tables,
        replaces_on_conflict: has_clause(declaration, &["ON", "CONFLICT", "REPLACE"]),
        // One trigger may fire any other.
        rolls_back_in_trigger: has_triggers && has_rollback_trigger(connection)?,
        skipped_updates: if may_skip_rows {
            SkippedUpdates::Possible
        } else {
            SkippedUpdates::Never
        },
        // Only the total counts the changes that a view's trigger makes.
        write_counter: is_view.then(|| "total_changes()".to_owned()),
        own_foreign_keys: (0..table.foreign_keys.len()).filter(is_own).collect(),
        ..TableProperties::default()
    })
}
