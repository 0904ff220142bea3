use std::path::Path;

use regather_database::{Connection, Database, DatabaseError};

use crate::sandbox::Sandbox;

in_both!(works_inside_a_tokio_runtime);

fn works_inside_a_tokio_runtime(sandbox: &Sandbox) {
    tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(async {
        sandbox.execute("CREATE TABLE t (a TEXT); INSERT INTO t VALUES ('x')");
        assert_eq!(sandbox.rows("t"), ["x"]);
    });
}

#[test]
fn a_missing_sqlite_file_is_not_made_by_mistake() {
    let folder = tempfile::tempdir().unwrap();
    let error = Database::new("sqlite:typo.db", folder.path()).unwrap().connect().unwrap_err();
    assert!(error.to_string().contains("typo.db"), "{error}");
    assert!(!folder.path().join("typo.db").exists());
}

#[test]
fn an_sqlite_commit_syncs_the_removal_of_its_journal() {
    let extra = [[Some("3".to_owned())]];
    assert_eq!(Sandbox::sqlite().connect().query("PRAGMA synchronous", &[]).unwrap(), extra);
}

#[test]
#[ignore = "needs a server: run .ci/postgres"]
fn postgres_commits_wait_for_the_disk() {
    let url = std::env::var("REGATHER_TEST_POSTGRES").unwrap();
    for (given, used) in [("off", "on"), ("remote_apply", "remote_apply")] {
        let connected = connect(&format!("{url}?options=-c%20synchronous_commit%3D{given}"));
        let found = connected.unwrap().query("SHOW synchronous_commit", &[]).unwrap();
        assert_eq!(found, [[Some(used.to_owned())]]);
    }
}

#[test]
fn no_form_of_url_shows_its_password() {
    for url in [
        "postgres://ann:hunter2@127.0.0.1/site",
        "postgresql://127.0.0.1/site?user=ann&password=hunter2",
        "postgres://ann:x@hunter2@127.0.0.1/site",
        "postgres://ann:x?hunter2=1@127.0.0.1/site",
        "postgres://ann:x/hunter2@127.0.0.1/site",
        "postgres://ann:hunter2/site",
        "postgres://127.0.0.1/site?password=x&hunter2=1",
        "postgres://127.0.0.1/site?password=x@hunter2",
        "postgres://127.0.0.1/site?sslmode=hunter2",
        "postgres://127.0.0.1/site?sslpassword=hunter2",
        "postgres://127.0.0.1/site?sslpassword=x@hunter2",
        "host=127.0.0.1 password=hunter2",
        "mysql://ann:hunter2@127.0.0.1/site",
    ] {
        let shown = format!("{:?}", Database::new(url, Path::new("")));
        assert!(!shown.contains("hunter2"), "{shown}");
    }
}

fn connect(url: &str) -> Result<Connection, DatabaseError> {
    Database::new(url, Path::new("")).unwrap().connect()
}

#[test]
#[ignore = "needs a server: run .ci/postgres"]
fn postgres_does_not_repeat_a_wrong_password() {
    let url = std::env::var("REGATHER_TEST_POSTGRES").unwrap().replace('@', "hunter2@");
    let error = connect(&url).unwrap_err().to_string();
    assert!(error.contains("authentication failed") && !error.contains("hunter2"), "{error}");
}
