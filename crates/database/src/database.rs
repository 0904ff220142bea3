//! Where a database is.

use std::fmt;
use std::path::{Path, PathBuf};

use crate::error::Result;
use crate::{Connection, UrlError};

/// The address of a database. It shows itself without its user and password.
#[derive(Clone)]
pub struct Database(Address);

#[derive(Clone)]
enum Address {
    #[cfg(feature = "sqlite")]
    Sqlite(PathBuf),
    #[cfg(feature = "postgres")]
    Postgres(Box<crate::postgres::Server>),
}

impl Database {
    /// Reads `sqlite:PATH` or `postgres://USER:PASSWORD@HOST/NAME`, and connects to nothing yet.
    /// Relative paths start at `base`.
    pub fn new(url: &str, base: &Path) -> Result<Database, UrlError> {
        let (scheme, rest) = url.trim().split_once(':').unwrap_or_default();
        let feature = match scheme.to_ascii_lowercase().as_str() {
            "sqlite" => "sqlite",
            "postgres" | "postgresql" => "postgres",
            _ => return Err(UrlError("a URL starts with `sqlite:` or `postgres://`".into())),
        };
        match feature {
            #[cfg(feature = "sqlite")]
            "sqlite" => match rest.trim_prefix("//") {
                "" | ":memory:" => Err(UrlError("`sqlite:` needs the path of a file".into())),
                path => Ok(Database(Address::Sqlite(base.join(path)))),
            },
            #[cfg(feature = "postgres")]
            "postgres" => crate::postgres::Server::new(rest, base)
                .map(|server| Database(Address::Postgres(Box::new(server)))),
            _ => Err(UrlError(format!("this build lacks the `{feature}` feature"))),
        }
    }

    /// The file of an SQLite database.
    pub fn path(&self) -> Option<&Path> {
        match self.0 {
            #[cfg(feature = "sqlite")]
            Address::Sqlite(ref path) => Some(path),
            #[cfg(feature = "postgres")]
            Address::Postgres(_) => None,
        }
    }

    /// Connects to a database that exists.
    pub fn connect(&self) -> Result<Connection> {
        self.open(false)
    }

    /// Connects, first making an SQLite file and its folder if they are missing.
    pub fn connect_or_create(&self) -> Result<Connection> {
        self.open(true)
    }

    fn open(&self, create: bool) -> Result<Connection> {
        match self.0 {
            #[cfg(feature = "sqlite")]
            Address::Sqlite(ref path) => {
                crate::sqlite::Sqlite::open(path, create).map(Connection::new)
            }
            #[cfg(feature = "postgres")]
            Address::Postgres(ref server) => {
                crate::postgres::Postgres::connect(server).map(Connection::new)
            }
        }
    }
}

impl fmt::Display for Database {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            #[cfg(feature = "sqlite")]
            Address::Sqlite(ref path) => write!(formatter, "sqlite:{}", path.display()),
            #[cfg(feature = "postgres")]
            Address::Postgres(ref server) => server.fmt(formatter),
        }
    }
}

impl fmt::Debug for Database {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Database({self})")
    }
}
