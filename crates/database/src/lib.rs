//! SQLite and PostgreSQL behind one interface: the catalogue, reading and loading.
//!
//! Each is a feature, `sqlite` and `postgres`. Values go in and come out as text, with
//! [`Cell::Absent`](regather_record::Cell::Absent) for `NULL`. Calls block, and may be made from
//! inside a Tokio runtime.
//!
//! ```
//! # #[cfg(feature = "sqlite")] {
//! use regather_database::Database;
//! use regather_record::{Batch, Cell};
//!
//! let folder = tempfile::tempdir()?;
//! let mut connection = Database::new("sqlite:site.db", folder.path())?.connect_or_create()?;
//! connection.execute("CREATE TABLE pump (id TEXT PRIMARY KEY, make TEXT)")?;
//!
//! let mut rows = Batch::new(["id", "make"].into_iter().collect());
//! rows.push_row(1, 1, [Cell::Text("P-1"), Cell::Absent]);
//! connection.transaction(|connection| connection.insert("pump", &rows))?;
//!
//! let found = connection.query("SELECT id FROM pump WHERE id = $1", &[Some("P-1")])?;
//! assert_eq!(found, [[Some("P-1".to_owned())]]);
//! # }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
#![cfg_attr(
    not(all(feature = "sqlite", feature = "postgres")),
    allow(
        dead_code,
        unused_imports,
        unused_variables,
        reason = "each database uses a part of what they share"
    )
)]

mod connection;
mod convert;
mod database;
mod driver;
mod error;
mod keyed;
mod load;
#[cfg(feature = "postgres")]
mod postgres;
mod properties;
mod relation;
#[cfg(feature = "sqlite")]
mod sqlite;

pub use connection::Connection;
pub use convert::{Converted, Converter, InvalidValue};
pub use database::Database;
pub use driver::Values;
pub use error::{DatabaseError, UrlError};
pub use keyed::{Key, KeyForm, MatchedRows, RowChange};
pub use load::{Action, Assignment, Load, Outcome, Refusal, RefusalCause, Step, Written};
pub use regather_record::table::ConversionOptions;
pub use relation::Relation;
