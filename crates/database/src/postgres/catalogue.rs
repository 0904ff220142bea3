//! What PostgreSQL knows of its tables.

use postgres::Client;
use regather_record::table::{Column, ForeignKey, Table};

use super::properties::read_properties;
use super::types::{TypeResolver, describe_column};
use crate::Relation;
use crate::driver::Dialect;
use crate::error::Result;
use crate::properties::TableProperties;
use crate::relation::Storage;

/// Tables and views, each named with its schema only when the search path would miss it.
const TABLES: &str = "
    WITH tables AS (
        SELECT c.*, nspname, nspname || '.' || relname AS full_name,
               CASE WHEN pg_table_is_visible(c.oid) THEN relname::text
                    ELSE nspname || '.' || relname END AS name
        FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
        WHERE relkind IN ('r', 'p', 'v', 'm', 'f'))";

const TABLE: &str = "
    SELECT oid, name, format('%I.%I', nspname, relname)
    FROM tables t WHERE lower($1) IN (lower(name), lower(full_name))
    ORDER BY $1 IN (name, full_name) DESC, name LIMIT 1";

/// A domain is followed down to its base type.
const COLUMNS: &str = "
    WITH RECURSIVE types AS (
        SELECT attnum, atttypid AS type, atttypmod AS size, NULL::text COLLATE \"C\" AS fallback
        FROM pg_attribute WHERE attrelid = $1 AND attnum > 0 AND NOT attisdropped
        UNION ALL
        SELECT attnum, typbasetype, greatest(size, typtypmod),
               coalesce(fallback, pg_get_expr(typdefaultbin, 0))
        FROM types JOIN pg_type ON oid = type AND typtype = 'd')
    SELECT attname::text, typname::text, size, format_type(type, -1), attgenerated <> '',
           CASE WHEN attidentity <> ''
                THEN format('nextval(%L)', pg_get_serial_sequence(
                         coalesce(pg_partition_root($1), $1::regclass)::text, attname))
                ELSE coalesce(pg_get_expr(adbin, adrelid), fallback) END,
           type
    FROM types JOIN pg_type t ON t.oid = type AND typtype <> 'd'
    JOIN pg_attribute a ON attrelid = $1 AND a.attnum = types.attnum
    LEFT JOIN pg_attrdef ON adrelid = $1 AND adnum = a.attnum
    ORDER BY a.attnum";

/// A foreign key to a partitioned table has a copy for each partition, which is left out.
const CONSTRAINTS: &str = "
    SELECT conname::text, contype::text, (SELECT name FROM tables WHERE oid = confrelid),
           ARRAY(SELECT attname::text FROM unnest(conkey) WITH ORDINALITY k (number, place)
                 JOIN pg_attribute ON attrelid = conrelid AND attnum = number ORDER BY place),
           ARRAY(SELECT attname::text FROM unnest(confkey) WITH ORDINALITY k (number, place)
                 JOIN pg_attribute ON attrelid = confrelid AND attnum = number ORDER BY place),
           confrelid = conrelid OR confrelid IN (SELECT pg_partition_ancestors(conrelid))
    FROM pg_constraint c WHERE conrelid = $1 AND NOT EXISTS (
        SELECT FROM pg_constraint whole WHERE whole.oid = c.conparentid AND whole.conrelid = $1)
    ORDER BY oid";

pub(super) fn table_names(client: &mut Client) -> Result<Vec<String>> {
    let own = "nspname NOT IN ('pg_catalog', 'information_schema')";
    let rows = client.query(&format!("{TABLES} SELECT name FROM tables WHERE {own}"), &[])?;
    Ok(rows.iter().map(|row| row.try_get(0)).collect::<Result<_, _>>()?)
}

pub(super) fn has_table(client: &mut Client, name: &str) -> Result<bool> {
    Ok(client.query_opt(&format!("{TABLES} {TABLE}"), &[&name])?.is_some())
}

pub(super) fn relation(client: &mut Client, name: &str) -> Result<Option<Relation>> {
    let Some(found) = client.query_opt(&format!("{TABLES} {TABLE}"), &[&name])? else {
        return Ok(None);
    };
    let id: u32 = found.try_get(0)?;
    let mut relation = Relation {
        table: Table { name: found.try_get(1)?, ..Table::default() },
        dialect: Dialect::Postgres,
        sql_name: found.try_get(2)?,
        storage: Vec::new(),
        properties: TableProperties::default(),
    };
    let table = &mut relation.table;
    let mut types = TypeResolver::default();
    for row in client.query(COLUMNS, &[&id])? {
        let value_type = types.resolve(client, row.try_get("type")?, row.try_get(2)?)?;
        let column = describe_column(client, row.try_get(1)?, &value_type)?;
        table.columns.push(Column { name: row.try_get(0)?, computed: row.try_get(4)?, ..column });
        let (cast, default) = (row.try_get(3)?, row.try_get(5)?);
        relation.storage.push(Storage { cast, default, value_type, ..Storage::default() });
    }
    let mut own_foreign_keys = Vec::new();
    for row in client.query(&format!("{TABLES} {CONSTRAINTS}"), &[&id])? {
        let names: Vec<&str> = row.try_get(3)?;
        let columns: Vec<usize> = names.iter().filter_map(|name| table.position(name)).collect();
        match row.try_get(1)? {
            "p" => table.key = columns,
            "f" => {
                if row.try_get(5)? {
                    own_foreign_keys.push(table.foreign_keys.len());
                }
                let (parent, referenced) = (row.try_get(2)?, row.try_get(4)?);
                table.foreign_keys.push(ForeignKey { columns, table: parent, referenced });
            }
            _ => {}
        }
    }
    relation.properties = read_properties(client, id, table, own_foreign_keys)?;
    Ok(Some(relation))
}
