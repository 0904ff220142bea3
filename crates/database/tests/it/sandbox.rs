//! An empty database of either kind, for one test.

use regather_database::{Connection, Database};
use tempfile::TempDir;

/// Makes two tests of each function that takes a [`Sandbox`]: one for each database.
macro_rules! in_both {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            #[test]
            fn sqlite() {
                super::$test(&super::Sandbox::sqlite());
            }

            #[test]
            #[ignore = "needs a server: run .ci/postgres"]
            fn postgres() {
                super::$test(&super::Sandbox::postgres());
            }
        }
    )*};
}

pub(crate) struct Sandbox {
    pub(crate) folder: TempDir,
    pub(crate) url: String,
}

impl Sandbox {
    pub(crate) fn sqlite() -> Sandbox {
        Sandbox { folder: tempfile::tempdir().unwrap(), url: "sqlite:site.db".into() }
    }

    /// A schema of its own on the test server.
    pub(crate) fn postgres() -> Sandbox {
        let url = std::env::var("REGATHER_TEST_POSTGRES").unwrap();
        let server = Sandbox { url, ..Sandbox::sqlite() };
        let name = server.folder.path().file_name().unwrap().to_string_lossy();
        let schema = name.replace('.', "").to_lowercase();
        server.execute(&format!("CREATE SCHEMA {schema}"));
        let settings = format!("application_name={schema}&options=-c%20search_path%3D{schema}");
        Sandbox { url: format!("{}?{settings}", server.url), ..server }
    }

    pub(crate) fn is_postgres(&self) -> bool {
        self.url.starts_with("postgres")
    }

    pub(crate) fn connect(&self) -> Connection {
        Database::new(&self.url, self.folder.path()).unwrap().connect_or_create().unwrap()
    }

    /// Runs statements, in which `SERIAL` is a number that the database gives.
    pub(crate) fn execute(&self, sql: &str) {
        let serial = if self.is_postgres() { "SERIAL" } else { "INTEGER" };
        self.connect().execute(&sql.replace("SERIAL", serial)).unwrap();
    }

    /// The rows of a table in key order, with bars between values and `~` for null.
    pub(crate) fn rows(&self, table: &str) -> Vec<String> {
        let mut connection = self.connect();
        let relation = connection.relation(table).unwrap().unwrap();
        let (columns, mut rows) = (Vec::from_iter(0..relation.table().columns.len()), Vec::new());
        let scanned = connection.scan(&relation, &columns, |batch| {
            rows.extend(batch.iter().map(|row| {
                let cells = row.cells().map(|cell| cell.values().next().unwrap_or("~"));
                cells.collect::<Vec<_>>().join("|")
            }));
            std::ops::ControlFlow::Continue(())
        });
        scanned.map(|()| rows).unwrap()
    }
}
