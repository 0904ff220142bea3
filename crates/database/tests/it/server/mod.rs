//! What triggers, policies, conflict clauses, sequences and privileges do to a load.

mod dropped_rows;
mod foreign_keys;
mod row_errors;
mod sequences;

use std::sync::Arc;

use regather_database::{
    Action, Assignment, Connection, DatabaseError, Load, Refusal, RefusalCause, Step,
};

use crate::rows::batch;
use crate::sandbox::Sandbox;

const NO_REFUSALS: [&str; 0] = [];

/// A connection, and the steps of a load into the table `t`.
struct Fixture {
    connection: Connection,
    steps: Vec<Step>,
}

impl Fixture {
    /// Runs `schema`. Each cell fills the column with the same index, except generated ones, and
    /// the first cell is the key if the table has one.
    fn new(sandbox: &Sandbox, schema: &str, action: Action) -> Fixture {
        sandbox.execute(schema);
        Fixture::with_connection(sandbox.connect(), action)
    }

    /// Like `new`, as a role that may use the schema and has only the privileges that `schema`
    /// grants to `$role`.
    fn with_role(sandbox: &Sandbox, schema: &str, action: Action) -> Fixture {
        let mut connection = sandbox.connect();
        let role = query_value(&mut connection, "SELECT current_schema()::text");
        sandbox.execute(&format!("CREATE ROLE {role}; GRANT USAGE ON SCHEMA {role} TO {role}"));
        sandbox.execute(&schema.replace("$role", &role));
        connection.execute(&format!("SET ROLE {role}")).unwrap();
        Fixture::with_connection(connection, action)
    }

    fn with_connection(mut connection: Connection, action: Action) -> Fixture {
        let relation = Arc::new(connection.relation("t").unwrap().unwrap());
        let table = relation.table();
        let columns = (0..table.columns.len()).filter(|&column| !table.columns[column].computed);
        let mut values: Vec<_> = columns.map(|column| Assignment::new(column, column)).collect();
        let key = values.drain(..table.key.len()).collect();
        Fixture { connection, steps: vec![Step::new(relation, action, key, values)] }
    }

    /// Adds a side effect that adds the value of `cell` to the one-column key of `table`.
    fn with_side_effect(mut self, table: &str, cell: usize) -> Fixture {
        let relation = Arc::new(self.connection.relation(table).unwrap().unwrap());
        let step =
            Step::new(relation, Action::AddIfMissing, vec![Assignment::new(0, cell)], vec![]);
        self.steps.insert(0, Step { only_with: vec![cell], ..step });
        self
    }

    /// Writes `rows` in the open transaction, as one batch or one by one.
    fn write_rows(&mut self, rows: &[&str], is_batch: bool) -> Result<Vec<Refusal>, DatabaseError> {
        let mut load = Load::new(self.steps.clone());
        let rows = batch(&[], rows);
        if is_batch {
            return self.connection.load(&mut load, &rows);
        }
        let mut refusals = Vec::new();
        for (index, row) in rows.iter().enumerate() {
            if let Err(refusal) = self.connection.load_row(&load, &row)? {
                refusals.push(Refusal { row: index, ..refusal });
            }
        }
        Ok(refusals)
    }

    /// Writes `rows` one by one and rolls back, then as a batch and commits. Both must give the
    /// same result.
    #[track_caller]
    fn try_load(&mut self, rows: &[&str]) -> Result<Vec<Refusal>, DatabaseError> {
        self.connection.begin().unwrap();
        let expected = self.write_rows(rows, false);
        self.connection.rollback().unwrap();
        self.connection.begin().unwrap();
        let actual = self.write_rows(rows, true);
        assert_eq!(actual, expected);
        if actual.is_ok() { self.connection.commit() } else { self.connection.rollback() }.unwrap();
        actual
    }

    /// Returns each refusal as its row index, its cause and its cell index if it has one.
    #[track_caller]
    fn load_rows(&mut self, rows: &[&str]) -> Vec<String> {
        let describe = |refusal: &Refusal| {
            let cause = match refusal.cause {
                RefusalCause::Error => "error".to_owned(),
                RefusalCause::Ignored => "ignored".to_owned(),
                RefusalCause::MissingOwnParent { foreign_key } => format!("parent {foreign_key}"),
            };
            let cell = refusal.cell.map_or_default(|cell| format!(" in {cell}"));
            format!("{} {cause}{cell}", refusal.row)
        };
        self.try_load(rows).unwrap().iter().map(describe).collect()
    }

    #[track_caller]
    fn assert_load_fails(&mut self, rows: &[&str], expected: &str) {
        let error = self.try_load(rows).unwrap_err();
        assert!(
            matches!(&error, DatabaseError::Failed(text) if text.contains(expected)),
            "{error}"
        );
    }
}

fn query_value(connection: &mut Connection, sql: &str) -> String {
    connection.query(sql, &[]).unwrap().remove(0).remove(0).unwrap()
}

/// A PostgreSQL row trigger that runs the PL/pgSQL `body`. `event` is like `BEFORE INSERT ON t`.
fn create_trigger(event: &str, body: &str) -> String {
    format!(
        "CREATE FUNCTION fire() RETURNS trigger LANGUAGE plpgsql AS $f$ BEGIN {body} END $f$;
         CREATE TRIGGER fire {event} FOR EACH ROW EXECUTE FUNCTION fire();"
    )
}

/// It takes about a second, and minutes if the server copies the input array for each row.
#[test]
#[ignore = "needs a server: run .ci/postgres"]
fn postgres_writes_single_rows_of_a_batch_in_linear_time() {
    let schema = "CREATE TABLE t (id int PRIMARY KEY, a text, b text, c text, d text);
                  INSERT INTO t SELECT generate_series(0, 40000)";
    let mut fixture = Fixture::new(&Sandbox::postgres(), schema, Action::Update);
    let rows: Vec<_> = (0..40_000).map(|id| format!("{id}|a|b|c|d")).collect();
    fixture.connection.begin().unwrap();
    fixture.connection.execute("SET LOCAL statement_timeout = '30s'").unwrap();
    let rows: Vec<_> = rows.iter().map(String::as_str).collect();
    assert_eq!(fixture.write_rows(&rows, true), Ok(Vec::new()));
}
