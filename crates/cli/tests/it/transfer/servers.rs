//! Privileges, publications and sequences of a PostgreSQL server.

use super::Sandbox;

const PROJECT: &str = "
    register.tags = { category = 'Tag', register_type = 'Primary', file_name = 'tags.csv', id_column = 'id' }
    publish.reports.database = 'site'
    connector.items = { from.file_name = 'tags.csv', to = { database = 'site', table = 'item' } }
";

const ITEM: &str = "CREATE TABLE item (id serial PRIMARY KEY, v text)";

/// Makes `regather_published` what release 0.1.0 created.
const DROP_RECORD_KEY: &str = "ALTER TABLE regather_published DROP CONSTRAINT regather_published_pkey, ALTER run DROP NOT NULL";

fn query_values(site: &Sandbox, sql: &str) -> Vec<String> {
    site.connect().query(sql, &[]).unwrap().into_iter().flatten().flatten().collect()
}

/// A database of its own, as its owner and as a role without CREATE and TEMPORARY.
pub(super) fn create_database() -> (Sandbox, Sandbox) {
    let server = Sandbox::postgres();
    let name = query_values(&server, "SELECT current_schema()::text").remove(0);
    server.execute(&format!("CREATE DATABASE {name}"));
    let url = format!("{}/{name}", server.url.split_once("/postgres?").unwrap().0);
    let owner = Sandbox { url: url.clone(), ..Sandbox::sqlite() };
    owner.execute(&format!(
        "CREATE ROLE {name}; REVOKE ALL ON DATABASE {name} FROM PUBLIC;
         REVOKE CREATE ON SCHEMA public FROM PUBLIC;
         ALTER DEFAULT PRIVILEGES GRANT SELECT, INSERT, UPDATE, DELETE ON TABLES TO {name};
         ALTER DEFAULT PRIVILEGES GRANT UPDATE ON SEQUENCES TO {name}; {ITEM}"
    ));
    let role = Sandbox { url: format!("{url}?options=-c%20role%3D{name}"), ..Sandbox::sqlite() };
    for site in [&owner, &role] {
        site.project(PROJECT).file("tags.csv", "id,v\n1,a\n");
    }
    (owner, role)
}

/// Runs a command that must fail, and has `owner` run the statement in its message that starts
/// with `start`.
fn run_suggested_ddl(owner: &Sandbox, role: &Sandbox, command: &str, start: &str) {
    let (_, message) = role.run(command, 3);
    let ddl = &message[message.find(start).expect(&message)..];
    owner.execute(ddl.split('`').next().unwrap());
}

fn assert_all_tables_have_keys(site: &Sandbox) {
    let sql = "SELECT relname::text FROM pg_class c
               WHERE relkind = 'r' AND relnamespace = 'public'::regnamespace
               AND NOT EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND indisprimary)";
    assert_eq!(query_values(site, sql), [""; 0]);
}

#[test]
#[ignore = "needs a server: run .ci/postgres"]
fn postgres_role_without_create_or_temporary_works_after_suggested_ddl() {
    let (owner, role) = create_database();
    run_suggested_ddl(&owner, &role, "run", "CREATE TABLE");
    run_suggested_ddl(&owner, &role, "transfer items", "CREATE TABLE");
    for rows in ["id,v\n1,a\n", "id,v\n1,b\n2,c\n"] {
        role.file("tags.csv", rows).run("run", 0);
        role.run("transfer items", 0);
    }
    role.run("run --overwrite", 0);
    assert_eq!(owner.rows("item"), ["1|b", "2|c"]);
    assert_eq!(owner.rows("objects").len(), 2);
}

#[test]
#[ignore = "needs a server: run .ci/postgres"]
fn postgres_tables_work_under_publication_of_all_tables() {
    let (owner, _) = create_database();
    owner.execute("CREATE PUBLICATION everything FOR ALL TABLES");
    for rows in ["id,v\n1,a\n", "id,v\n1,b\n2,c\n"] {
        owner.file("tags.csv", rows).run("run", 0);
        owner.run("transfer items", 0);
    }
    assert_all_tables_have_keys(&owner);
}

#[test]
#[ignore = "needs a server: run .ci/postgres"]
fn postgres_record_without_key_gets_one() {
    let (owner, _) = create_database();
    owner.run("run", 0);
    owner.execute(&format!("{DROP_RECORD_KEY}; CREATE PUBLICATION everything FOR ALL TABLES"));
    owner.file("tags.csv", "id,v\n1,b\n").run("run", 0);
    assert_all_tables_have_keys(&owner);
    assert_eq!(query_values(&owner, "SELECT run FROM regather_published"), ["2"]);
}

#[test]
#[ignore = "needs a server: run .ci/postgres"]
fn postgres_record_without_key_needs_its_owner_only_under_publication() {
    let (owner, role) = create_database();
    run_suggested_ddl(&owner, &role, "run", "CREATE TABLE");
    owner.execute(DROP_RECORD_KEY);
    role.run("run", 0);
    owner.execute("CREATE PUBLICATION everything FOR ALL TABLES");
    role.file("tags.csv", "id,v\n1,b\n");
    run_suggested_ddl(&owner, &role, "run", "ALTER TABLE regather_published ADD");
    role.run("run", 0);
}

#[test]
#[ignore = "needs a server: run .ci/postgres"]
fn postgres_sequence_advances_in_transfer_but_not_in_dry_run() {
    let site = Sandbox::postgres();
    site.execute(ITEM);
    site.project(PROJECT).file("tags.csv", "id,v\n40,a\n");
    site.run("transfer items --dry-run", 0);
    assert_eq!(query_values(&site, "SELECT nextval('item_id_seq')"), ["1"]);
    site.run("transfer items", 0);
    assert_eq!(query_values(&site, "SELECT nextval('item_id_seq')"), ["41"]);
}
