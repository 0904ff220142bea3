//! What SQLite knows of its tables.

use regather_record::table::{Column, ForeignKey, Table};
use rusqlite::{Connection, OptionalExtension};

use super::properties::read_properties;
use super::spelling::sample_date_style;
use super::types::{describe_column, get_value_type};
use crate::Relation;
use crate::convert::{Affinity, TemporalType, ValueType};
use crate::driver::{Dialect, quote};
use crate::error::Result;
use crate::relation::Storage;

pub(super) fn table_names(connection: &Connection) -> Result<Vec<String>> {
    texts(connection, "SELECT name FROM sqlite_schema WHERE type IN ('table', 'view')", [])
}

fn texts(connection: &Connection, sql: &str, values: impl rusqlite::Params) -> Result<Vec<String>> {
    let mut statement = connection.prepare(sql)?;
    Ok(statement.query_map(values, |row| row.get(0))?.collect::<Result<_, _>>()?)
}

/// The name as it was declared, and the declaration.
pub(super) fn find(connection: &Connection, name: &str) -> Result<Option<(String, String)>> {
    let sql = "SELECT name, upper(sql) FROM sqlite_schema
               WHERE type IN ('table', 'view') AND name = ?1 COLLATE NOCASE";
    Ok(connection.query_row(sql, [name], |row| Ok((row.get(0)?, row.get(1)?))).optional()?)
}

fn key_names(connection: &Connection, table: &str) -> Result<Vec<String>> {
    texts(connection, "SELECT name FROM pragma_table_info(?1) WHERE pk > 0 ORDER BY pk", [table])
}

pub(super) fn relation(connection: &Connection, name: &str) -> Result<Option<Relation>> {
    let Some((name, declaration)) = find(connection, name)? else { return Ok(None) };
    let key = key_names(connection, &name)?;
    let (columns, mut storage): (Vec<_>, Vec<_>) =
        columns(connection, &name, key.len())?.into_iter().unzip();
    let mut table = Table::new(&name, columns).with_key(key.iter().map(String::as_str));
    table.foreign_keys = foreign_keys(connection, &table)?;
    detect_numeric_keys(connection, &table, &mut storage);
    detect_date_styles(connection, &table, &declaration, &mut storage);
    let properties = read_properties(connection, &table, &declaration)?;
    Ok(Some(Relation {
        table,
        dialect: Dialect::Sqlite,
        sql_name: quote(&name),
        storage,
        properties,
    }))
}

fn columns(connection: &Connection, table: &str, parts: usize) -> Result<Vec<(Column, Storage)>> {
    let sql = "SELECT name, upper(type), dflt_value, pk > 0, hidden > 1,
                      EXISTS (SELECT 1 FROM pragma_table_list(?1) WHERE strict),
                      (SELECT part.coll
                       FROM pragma_index_list(?1) AS list, pragma_index_xinfo(list.name) AS part
                       WHERE list.origin = 'pk' AND part.key AND part.cid = own.cid)
               FROM pragma_table_xinfo(?1) AS own WHERE hidden <> 1";
    let mut statement = connection.prepare(sql)?;
    let columns = statement.query_map([table], |row| {
        let (name, declared): (String, String) = (row.get(0)?, row.get(1)?);
        let collation = connection.column_metadata(None, table, &name).ok().and_then(|meta| meta.1);
        let collation = collation.map_or_default(|name| name.to_string_lossy().into_owned());
        let key_collation =
            row.get::<_, Option<String>>(6)?.filter(|name| !name.eq_ignore_ascii_case(&collation));
        let value_type = get_value_type(&declared, row.get(5)?);
        let column =
            describe_column(&declared, &value_type, key_collation.as_ref().unwrap_or(&collation));
        let is_row_id = parts == 1 && declared == "INTEGER";
        let takes_null_key = row.get(3)? && !is_row_id;
        let default = row.get::<_, Option<String>>(2)?.map(default_expression);
        let storage = Storage {
            cast: None,
            default,
            takes_null_key,
            value_type,
            key_collation,
            date_style: None,
        };
        Ok((Column { name, computed: row.get(4)?, ..column }, storage))
    })?;
    Ok(columns.collect::<Result<_, _>>()?)
}

/// Marks each untyped column that is a key holding numbers, or refers to one. Text such as `1`
/// must then be stored as a number, or it would match nothing.
fn detect_numeric_keys(connection: &Connection, table: &Table, storage: &mut [Storage]) {
    let primary = table.key.iter().map(|&index| (index, &table.name, &table.columns[index].name));
    let foreign = table.foreign_keys.iter().flat_map(|key| {
        key.columns.iter().zip(&key.referenced).map(|(&index, name)| (index, &key.table, name))
    });
    for (index, key_table, key_column) in primary.chain(foreign) {
        // Numbers sort before all text, so the key's index answers this.
        let sql = format!("SELECT 1 FROM {} WHERE {} < ''", quote(key_table), quote(key_column));
        // A foreign key may name a table that does not exist.
        let has_number = || connection.query_row(&sql, [], |_| Ok(())).is_ok();
        if storage[index].value_type.is_untyped() && has_number() {
            storage[index].value_type = ValueType::Dynamic(Affinity::NumericKey);
        }
    }
}

/// Gives each timestamp column the style of the key that it refers to, or else of its own values.
fn detect_date_styles(
    connection: &Connection,
    table: &Table,
    declaration: &str,
    storage: &mut [Storage],
) {
    // Even a few rows of a view may take long to compute.
    if declaration.starts_with("CREATE VIEW") {
        return;
    }
    for (index, storage) in storage.iter_mut().enumerate() {
        let ValueType::Temporal {
            kind: TemporalType::Timestamp | TemporalType::TimestampWithZone,
            ..
        } = storage.value_type
        else {
            continue;
        };
        let parent = table.foreign_keys.iter().find_map(|key| {
            let part = key.columns.iter().position(|&column| column == index)?;
            Some((&key.table, &key.referenced[part]))
        });
        let (table_name, column_name) = parent.unwrap_or((&table.name, &table.columns[index].name));
        storage.date_style = sample_date_style(connection, table_name, column_name);
    }
}

/// After `DEFAULT` a bare word is text, but in a statement it would name a column.
fn default_expression(default: String) -> String {
    let keywords = ["NULL", "TRUE", "FALSE", "CURRENT_DATE", "CURRENT_TIME", "CURRENT_TIMESTAMP"];
    let is_word = default.starts_with(char::is_alphabetic)
        && default.chars().all(|c| c.is_alphanumeric() || c == '_')
        && !keywords.iter().any(|keyword| keyword.eq_ignore_ascii_case(&default));
    let quoted = default.strip_circumfix('"', '"');
    match quoted.map(|text| text.replace("\"\"", "\"")).or(is_word.then(|| default.clone())) {
        Some(text) => format!("'{}'", text.replace('\'', "''")),
        None => default,
    }
}

fn foreign_keys(connection: &Connection, table: &Table) -> Result<Vec<ForeignKey>> {
    let sql = r#"SELECT seq, "table", "from", "to" FROM pragma_foreign_key_list(?1)
                 ORDER BY id DESC, seq"#;
    let mut statement = connection.prepare(sql)?;
    let mut parts = statement.query([&table.name])?;
    let mut keys: Vec<ForeignKey> = Vec::new();
    while let Some(part) = parts.next()? {
        let (parent, column): (String, String) = (part.get(1)?, part.get(2)?);
        if part.get::<_, i64>(0)? == 0 {
            let table = find(connection, &parent)?.map_or(parent, |(declared, _)| declared);
            keys.push(ForeignKey { columns: Vec::new(), table, referenced: Vec::new() });
        }
        if let Some(key) = keys.last_mut() {
            key.columns.extend(table.position(&column));
            key.referenced.extend(part.get::<_, Option<String>>(3)?);
        }
    }
    for key in keys.iter_mut().filter(|key| key.referenced.is_empty()) {
        key.referenced = key_names(connection, &key.table)?;
    }
    keys.retain(|key| key.columns.len() == key.referenced.len());
    Ok(keys)
}
