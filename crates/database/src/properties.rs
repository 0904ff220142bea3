//! The properties of a table that decide how rows are written to it.

/// What a table's triggers, constraints and sequences mean for a load.
#[derive(Clone, Debug, Default)]
pub(crate) struct TableProperties {
    /// Whether a statement of many rows could differ from one statement for each row.
    pub(crate) needs_single_rows: bool,
    /// Whether other tables inherit from it. Its unique indexes do not cover their rows.
    pub(crate) has_children: bool,
    pub(crate) is_view: bool,
    /// Whether a rule replaces an `UPDATE` or `DELETE`, which then cannot have `RETURNING`.
    pub(crate) has_instead_rules: bool,
    /// Whether a PostgreSQL table has no rule and no trigger, not even that of a foreign key.
    pub(crate) is_standalone: bool,
    /// Whether row-level security applies to the current role.
    pub(crate) has_row_security: bool,
    /// Whether SQLite may leave a foreign key unchecked until the commit.
    pub(crate) defers_foreign_keys: bool,
    /// The SQLite tables with `ON CONFLICT ROLLBACK` that a write may reach.
    pub(crate) rollback_tables: Vec<String>,
    /// Whether an SQLite constraint has `ON CONFLICT REPLACE`.
    pub(crate) replaces_on_conflict: bool,
    /// Whether an SQLite trigger may roll back the whole transaction.
    pub(crate) rolls_back_in_trigger: bool,
    pub(crate) skipped_updates: SkippedUpdates,
    /// An SQL expression that grows with each row written to the tables that store this one's
    /// rows. It is set if an `INSERT` may store a row and still report none.
    pub(crate) write_counter: Option<String>,
    /// The indexes of the foreign keys that refer to this table or its partitioned root.
    pub(crate) own_foreign_keys: Vec<usize>,
    /// The constraints and indexes of a PostgreSQL table and its descendants.
    pub(crate) constraints: Vec<Constraint>,
    /// The PostgreSQL type of each column, with its domain or modifier.
    pub(crate) declared_types: Vec<String>,
    pub(crate) sequences: Vec<Sequence>,
}

/// When an `UPDATE` may report no row although a row has its key.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum SkippedUpdates {
    #[default]
    Never,
    /// Only if the row would not change.
    IfUnchanged,
    /// A trigger, rule, policy or conflict clause may also drop a change.
    Possible,
}

/// A constraint, index or partition key that an error may name.
#[derive(Clone, Debug)]
pub(crate) struct Constraint {
    /// For a partition key, the name of the partitioned table.
    pub(crate) name: String,
    pub(crate) kind: ConstraintKind,
    pub(crate) columns: Vec<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ConstraintKind {
    PrimaryKey,
    Index,
    /// Has the index in `Table::foreign_keys`.
    OwnForeignKey(usize),
    PartitionKey,
    Other,
}

/// The sequence of a serial or identity column in PostgreSQL.
#[derive(Clone, Debug)]
pub(crate) struct Sequence {
    pub(crate) column: usize,
    /// The quoted name.
    pub(crate) name: String,
    pub(crate) increment: i64,
    pub(crate) range: std::ops::RangeInclusive<i64>,
    /// Whether the column is `NOT NULL`.
    pub(crate) is_required: bool,
    /// Whether the column is `GENERATED ALWAYS AS IDENTITY`, which no `UPDATE` may set.
    pub(crate) is_immutable: bool,
}

impl TableProperties {
    pub(crate) fn find_sequence(&self, column: usize) -> Option<&Sequence> {
        self.sequences.iter().find(|sequence| sequence.column == column)
    }
}
