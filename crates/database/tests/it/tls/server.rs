//! A private PostgreSQL server with its own certificate and `pg_hba.conf`.

use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use regather_database::Database;
use tempfile::TempDir;

use super::certificates::{Identity, encode_chain};

/// Each role is named after the connections that it may make.
const ACCESS_RULES: &str = "local all all trust
    host all either 127.0.0.1/32 trust
    hostssl all encrypted 127.0.0.1/32 trust
    hostnossl all unencrypted 127.0.0.1/32 trust
    host all scram 127.0.0.1/32 scram-sha-256
    hostssl all certified 127.0.0.1/32 cert
";

const CREATE_ROLES: &str = "CREATE USER encrypted; CREATE USER unencrypted; CREATE USER certified;
    CREATE USER nobody; CREATE USER scram PASSWORD 'hunter2'";

const SELECT_ENCRYPTION: &str = "SELECT ssl::text FROM pg_stat_ssl WHERE pid = pg_backend_pid()";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Outcome {
    Encrypted,
    Unencrypted,
    Rejected,
}

impl Outcome {
    fn from_encryption_flag(flag: &str) -> Outcome {
        if flag.trim().parse().unwrap() { Outcome::Encrypted } else { Outcome::Unencrypted }
    }
}

pub(super) struct TlsServer {
    directory: TempDir,
    /// Whether the tests run as root.
    is_root: bool,
    pub(super) port: u16,
}

impl TlsServer {
    /// Starts a server that offers no TLS.
    pub(super) fn start() -> TlsServer {
        let directory = tempfile::tempdir().unwrap();
        let is_root = directory.path().metadata().unwrap().uid() == 0;
        let mut server = TlsServer { directory, is_root, port: 0 };
        if is_root {
            assert_success(Command::new("chown").arg("postgres").arg(server.directory()).output());
        }
        assert_success(
            server.run_as_owner("initdb", &["-U", "either", "-A", "trust", "--no-sync"]),
        );
        server.write_file("data/pg_hba.conf", ACCESS_RULES.as_bytes());
        server.restart("-c ssl=off");
        let url = format!("postgres://either@127.0.0.1:{}/postgres", server.port);
        Database::new(&url, Path::new(""))
            .unwrap()
            .connect()
            .unwrap()
            .execute(CREATE_ROLES)
            .unwrap();
        server
    }

    /// Restarts the server with the first certificate of `chain` as its own.
    pub(super) fn serve_chain(&mut self, chain: &[&Identity], options: &str) {
        self.write_identity("data/server", chain);
        self.restart(&format!("-c ssl=on {options}"));
    }

    pub(super) fn restart(&mut self, options: &str) {
        let directory = self.directory().display().to_string();
        // Another process may bind the port before the server does.
        for _ in 0..3 {
            self.port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
            let options = format!("-h 127.0.0.1 -p {} -k {directory} -F {options}", self.port);
            let arguments = ["restart", "-l", "log", "-o", &options];
            if self.run_as_owner("pg_ctl", &arguments).unwrap().status.success() {
                return;
            }
        }
        panic!("{}", fs::read_to_string(self.directory().join("log")).unwrap());
    }

    pub(super) fn directory(&self) -> &Path {
        self.directory.path()
    }

    /// Writes a file that only the server's user can read, as both programs require of a key.
    pub(super) fn write_file(&self, name: &str, content: &[u8]) {
        let path = self.directory().join(name);
        fs::write(&path, content).unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o600)).unwrap();
        chown(&path, Some(self.directory().metadata().unwrap().uid()), None).unwrap();
    }

    /// Writes `STEM.crt` and `STEM.key`.
    pub(super) fn write_identity(&self, stem: &str, chain: &[&Identity]) {
        self.write_file(&format!("{stem}.crt"), &encode_chain(chain));
        self.write_file(&format!("{stem}.key"), &chain[0].key.private_key_to_pem_pkcs8().unwrap());
    }

    /// A URL for this server under any host name, which is therefore never resolved.
    pub(super) fn create_url(&self, user: &str, host: &str, query: &str) -> String {
        let separator = if query.is_empty() { "" } else { "&" };
        format!(
            "postgres://{user}@{host}:{}/postgres?hostaddr=127.0.0.1{separator}{query}",
            self.port
        )
    }

    /// Returns the outcome, or the message of the error.
    pub(super) fn connect_with_regather(&self, url: &str) -> Result<Outcome, String> {
        let database = Database::new(url, self.directory()).map_err(|error| error.to_string())?;
        let mut connection = database.connect().map_err(|error| error.to_string())?;
        let rows = connection.query(SELECT_ENCRYPTION, &[]).unwrap();
        Ok(Outcome::from_encryption_flag(rows[0][0].as_deref().unwrap()))
    }

    pub(super) fn connect_with_psql(&self, url: &str) -> Outcome {
        let mut command = Command::new(locate_program("psql"));
        command.env_clear().env("HOME", self.directory()).current_dir(self.directory());
        let output = command.args(["-XAtw", "-c", SELECT_ENCRYPTION, url]).output().unwrap();
        if !output.status.success() {
            return Outcome::Rejected;
        }
        Outcome::from_encryption_flag(&String::from_utf8(output.stdout).unwrap())
    }

    /// Asserts that psql and Regather both have the `expected` outcome.
    #[track_caller]
    pub(super) fn assert_outcome(&self, url: &str, expected: Outcome) {
        assert_eq!(self.connect_with_psql(url), expected, "psql: {url}");
        let result = self.connect_with_regather(url);
        assert_eq!(*result.as_ref().unwrap_or(&Outcome::Rejected), expected, "{url}: {result:?}");
    }

    /// Asserts that Regather does not connect, and that its message contains `expected_cause`.
    #[track_caller]
    pub(super) fn assert_error(&self, url: &str, expected_cause: &str) {
        let message = self.connect_with_regather(url).expect_err(url);
        assert!(message.contains(expected_cause), "{url}: {message}");
    }

    fn run_as_owner(&self, program: &str, arguments: &[&str]) -> std::io::Result<Output> {
        let mut command = Command::new(locate_program(program));
        // The server does not run as root.
        if self.is_root {
            command = Command::new("runuser");
            command.args(["-u", "postgres", "--"]).arg(locate_program(program));
        }
        command.current_dir(self.directory()).stdin(Stdio::null());
        command.args(["-D", "data"]).args(arguments).output()
    }
}

impl Drop for TlsServer {
    fn drop(&mut self) {
        let _ = self.run_as_owner("pg_ctl", &["stop", "-m", "immediate"]);
    }
}

fn locate_program(name: &str) -> PathBuf {
    Path::new(&std::env::var("REGATHER_TEST_POSTGRES_BIN").unwrap()).join(name)
}

#[track_caller]
pub(super) fn assert_success(output: std::io::Result<Output>) {
    let output = output.unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}
