//! Reads the properties of a PostgreSQL table from the catalogue.

use postgres::Client;
use postgres::types::Type;
use regather_record::table::Table;

use crate::driver::list;
use crate::error::Result;
use crate::properties::{Constraint, ConstraintKind, Sequence, SkippedUpdates, TableProperties};

/// `family` is the table and its descendants. For a view it also has the tables that the view
/// reads, and those that its triggers name.
///
/// The bits of `tgtype` are 1 for `ROW`, 2 `BEFORE`, 4 `INSERT`, 16 `UPDATE` and 64 `INSTEAD OF`.
/// A trigger function may drop a row unless its source shows that it always returns one.
const BEHAVIOR: &str = r"
    WITH RECURSIVE family (id) AS (
        SELECT $1
        UNION
        SELECT member FROM family JOIN pg_class c ON c.oid = id, LATERAL (
            SELECT inhrelid FROM pg_inherits WHERE inhparent = id
            UNION ALL
            SELECT refobjid FROM pg_rewrite r
            JOIN pg_depend ON classid = 'pg_rewrite'::regclass AND objid = r.oid
            WHERE c.relkind = 'v' AND ev_class = id AND refclassid = 'pg_class'::regclass
            UNION ALL
            SELECT named.oid FROM pg_trigger JOIN pg_proc p ON p.oid = tgfoid,
                 regexp_split_to_table(prosrc, '\W+') word
            JOIN pg_class named ON named.relname IN (word::name, lower(word)::name)
            WHERE c.relkind = 'v' AND tgrelid = id AND named.relkind IN ('r', 'p', 'v')
        ) members (member)),
    triggers AS (
        SELECT tgtype & 4 <> 0 AS on_insert, tgtype & 16 <> 0 AS on_update,
               prosrc = 'suppress_redundant_updates_trigger' AS suppresses,
               tgtype & 1 <> 0 AND tgtype & 66 <> 0
                   AND (lanname <> 'plpgsql' OR prosrc ~* '\mreturn\M(?!\s+(new|old)\s*;)'
                        OR tgtype & 4 <> 0 AND prosrc ~* '\mreturn\s+old\M') AS may_drop
        FROM family JOIN pg_trigger ON tgrelid = id JOIN pg_proc p ON p.oid = tgfoid
        JOIN pg_language l ON l.oid = prolang
        WHERE NOT tgisinternal AND tgenabled <> 'D' AND tgtype & 20 <> 0),
    rules AS (SELECT FROM family JOIN pg_rewrite ON ev_class = id WHERE ev_type IN ('2', '3'))
    SELECT ARRAY(SELECT id FROM family) AS family,
           relkind = 'v' AS is_view,
           relkind = 'r' AND EXISTS (SELECT FROM family WHERE id <> $1) AS has_children,
           row_security_active($1) AS has_row_security,
           NOT EXISTS (SELECT FROM family JOIN pg_class c ON c.oid = id
                       WHERE c.relhastriggers OR c.relhasrules) AS is_standalone,
           EXISTS (SELECT FROM pg_rewrite WHERE ev_class = $1 AND is_instead
                   AND ev_type IN ('2', '4')) AS has_instead_rules,
           EXISTS (SELECT FROM triggers) OR EXISTS (SELECT FROM rules)
           OR EXISTS (SELECT FROM family JOIN pg_class c ON c.oid = id
                      WHERE c.relkind NOT IN ('r', 'p'))
           OR EXISTS (SELECT FROM family JOIN pg_constraint ON conrelid = id
                      WHERE contype IN ('p', 'u', 'x') AND condeferrable) AS needs_single_rows,
           EXISTS (SELECT FROM rules)
           OR EXISTS (SELECT FROM triggers WHERE on_insert AND may_drop) AS may_drop_inserts,
           EXISTS (SELECT FROM rules) OR EXISTS (
               SELECT FROM triggers WHERE on_update AND may_drop AND NOT suppresses
           ) AS may_drop_updates,
           EXISTS (SELECT FROM triggers WHERE suppresses) AS suppresses_updates,
           ARRAY(SELECT CASE WHEN has_schema_privilege(typnamespace, 'USAGE')
                             THEN format_type(atttypid, atttypmod) ELSE 'text' END
                 FROM pg_attribute JOIN pg_type t ON t.oid = atttypid
                 WHERE attrelid = $1 AND attnum > 0 AND NOT attisdropped ORDER BY attnum) AS types
    FROM pg_class WHERE oid = $1";

/// The name, kind and column names of each constraint, index and partition key of the tables `$1`.
const CONSTRAINTS: &str = "
    SELECT name::text, kind,
           ARRAY(SELECT attname::text FROM unnest(numbers) WITH ORDINALITY k (number, ordinal)
                 JOIN pg_attribute ON attrelid = owner AND attnum = number ORDER BY ordinal)
    FROM (
        SELECT conname, CASE WHEN contype = 'f' AND confrelid IN (
                                 SELECT conrelid UNION ALL SELECT pg_partition_ancestors(conrelid))
                             THEN 'own foreign key' ELSE 'other' END,
               conrelid, conkey::int[]
        FROM pg_constraint WHERE conrelid = ANY ($1) AND contype IN ('c', 'f')
        UNION ALL
        SELECT relname, CASE WHEN indisprimary THEN 'primary key' ELSE 'index' END, indrelid,
               ARRAY(SELECT refobjsubid FROM pg_depend
                     WHERE classid = 'pg_class'::regclass AND objid = indexrelid
                       AND refobjid = indrelid AND indexprs IS NOT NULL) || indkey::int2[]::int[]
        FROM pg_index JOIN pg_class ON oid = indexrelid WHERE indrelid = ANY ($1)
        UNION ALL
        SELECT relname, 'partition key', oid,
               ARRAY(SELECT objsubid FROM pg_depend WHERE classid = 'pg_class'::regclass
                     AND objid = c.oid AND refobjid = c.oid AND deptype = 'i')
        FROM pg_class c WHERE oid = ANY ($1) AND relkind = 'p'
    ) constraints (name, kind, owner, numbers)";

/// A partition shares the identity sequence of its root.
const SEQUENCES: &str = "
    SELECT a.attname::text, seqrelid::regclass::text, seqincrement, seqmin, seqmax,
           a.attnotnull, a.attidentity = 'a'
    FROM pg_attribute a, LATERAL (
        SELECT objid FROM pg_attribute root
        JOIN pg_depend ON refclassid = 'pg_class'::regclass AND refobjid = root.attrelid
                      AND refobjsubid = root.attnum AND deptype = 'i'
        WHERE a.attidentity <> '' AND root.attname = a.attname
          AND root.attrelid IN ($1, pg_partition_root($1))
        UNION
        SELECT refobjid FROM pg_attrdef d
        JOIN pg_depend ON classid = 'pg_attrdef'::regclass AND objid = d.oid
        WHERE adrelid = $1 AND adnum = a.attnum
          AND pg_get_expr(adbin, adrelid) = format('nextval(%L::regclass)', refobjid::regclass)
    ) candidates (id) JOIN pg_sequence ON seqrelid = id
    WHERE a.attrelid = $1 AND a.attnum > 0 AND NOT a.attisdropped";

/// Reads the properties of `table`, whose object identifier is `oid`.
pub(super) fn read_properties(
    client: &mut Client,
    oid: u32,
    table: &Table,
    own_foreign_keys: Vec<usize>,
) -> Result<TableProperties> {
    let behavior = client.query_typed_one(BEHAVIOR, &[(&oid, Type::OID)])?;
    let get_flag = |name: &str| behavior.try_get::<_, bool>(name);
    let family: Vec<u32> = behavior.try_get("family")?;
    let has_row_security = get_flag("has_row_security")?;
    let skipped_updates = if has_row_security || get_flag("may_drop_updates")? {
        SkippedUpdates::Possible
    } else if get_flag("suppresses_updates")? {
        SkippedUpdates::IfUnchanged
    } else {
        SkippedUpdates::Never
    };
    Ok(TableProperties {
        // `COPY` is not allowed under row-level security.
        needs_single_rows: has_row_security || get_flag("needs_single_rows")?,
        has_children: get_flag("has_children")?,
        is_view: get_flag("is_view")?,
        is_standalone: get_flag("is_standalone")?,
        has_instead_rules: get_flag("has_instead_rules")?,
        has_row_security,
        skipped_updates,
        write_counter: get_flag("may_drop_inserts")?.then(|| build_write_counter(oid, &family)),
        constraints: read_constraints(client, &family, table, &own_foreign_keys)?,
        own_foreign_keys,
        declared_types: behavior.try_get("types")?,
        sequences: read_sequences(client, oid, table)?,
        ..TableProperties::default()
    })
}

/// Counts this transaction's writes to `family`, and to children that a trigger has since created.
fn build_write_counter(oid: u32, family: &[u32]) -> String {
    format!(
        "(SELECT sum(pg_stat_get_xact_tuples_inserted(id) + pg_stat_get_xact_tuples_updated(id))::bigint \
          FROM (SELECT unnest('{{{}}}'::oid[]) \
                UNION ALL SELECT inhrelid FROM pg_inherits WHERE inhparent = '{oid}') family (id))",
        list(family.iter().map(u32::to_string))
    )
}

fn read_constraints(
    client: &mut Client,
    family: &[u32],
    table: &Table,
    own_foreign_keys: &[usize],
) -> Result<Vec<Constraint>> {
    let mut constraints = Vec::new();
    for row in client.query_typed(CONSTRAINTS, &[(&family, Type::OID_ARRAY)])? {
        let names: Vec<&str> = row.try_get(2)?;
        let columns: Vec<usize> = names.iter().filter_map(|name| table.position(name)).collect();
        let kind = match row.try_get(1)? {
            "primary key" => ConstraintKind::PrimaryKey,
            "index" => ConstraintKind::Index,
            "partition key" => ConstraintKind::PartitionKey,
            "own foreign key" => own_foreign_keys
                .iter()
                .find(|&&index| table.foreign_keys[index].columns == columns)
                .map_or(ConstraintKind::Other, |&index| ConstraintKind::OwnForeignKey(index)),
            _ => ConstraintKind::Other,
        };
        constraints.push(Constraint { name: row.try_get(0)?, kind, columns });
    }
    Ok(constraints)
}

fn read_sequences(client: &mut Client, oid: u32, table: &Table) -> Result<Vec<Sequence>> {
    let mut sequences = Vec::new();
    for row in client.query_typed(SEQUENCES, &[(&oid, Type::OID)])? {
        let Some(column) = table.position(row.try_get(0)?) else { continue };
        sequences.push(Sequence {
            column,
            name: row.try_get(1)?,
            increment: row.try_get(2)?,
            range: row.try_get(3)?..=row.try_get(4)?,
            is_required: row.try_get(5)?,
            is_immutable: row.try_get(6)?,
        });
    }
    Ok(sequences)
}
