//! Connectors that feed other connectors and registers, and objects that feed connectors.

use super::Sandbox;

in_both!(a_chain_loads_each_file_once_and_reports_every_step, a_table_feeds_a_register);

const CLEAN: &str = "
    [connector.clean]
    from = { file_path = 'in', input_identifier = 'IN' }
    sequence_field = 'n'
    field = [{ source = 'Tag' }, { source = 'Maker', destination = 'Make', rule = 'LOOKUP VALUE', parameter = 'name', validating_table = 'makers.csv' }]";

const REGISTER: &str = "
    [register.tags]
    category = 'Tag'
    register_type = 'Primary'
    connector = 'clean'
    id_column = 'Tag'";

fn a_chain_loads_each_file_once_and_reports_every_step(site: &Sandbox) {
    site.execute("CREATE TABLE t (tag TEXT PRIMARY KEY, make TEXT, n INTEGER, via TEXT)");
    let load = "[connector.c]\nfrom.connector = 'clean'\nto = { database = 'site', table = 't' }";
    site.project(&format!("{CLEAN}\n{load}\nsource_id_field = 'via'"));
    site.file("makers.csv", "code,name\nM7,Halvern\n")
        .file("in/1.csv", "Tag,Maker\nP1,Halvern\nP2,Nobody\n");
    assert_eq!(site.file("in/2.csv", "Tag,Maker\nP3,\n").transfer("c", 1), [2, 0, 1]);
    assert_eq!(site.findings(), ["rule-failed 3 Maker"]);
    assert_eq!(site.rows("t"), ["P1|M7|1|IN", "P3|~|2|IN"]);
    assert_eq!(site.file("makers.csv", "code,name\nM8,Halvern\n").transfer("c", 0), [0, 0, 0]);
    assert!(site.run("transfer clean", 2).1.contains("has no `to`"));
}

#[test]
fn a_register_follows_its_connector_and_its_objects_feed_another() {
    let site = Sandbox::sqlite();
    let out = "[connector.out]\nfrom.category = 'Tag'\nto.path = 'out.csv'\nfield = [{ source = 'id' }, { source = 'Make' }]";
    site.project(&format!("{CLEAN}{REGISTER}\n{out}"))
        .file("in/1.csv", "Tag,Maker\nP2,\nP1,Halvern\n");
    for (code, captured) in [("M7", 1), ("M7", 0), ("M8", 1)] {
        let (summary, _) =
            site.file("makers.csv", &format!("code,name\n{code},Halvern\n")).run("run --json", 0);
        assert!(summary.contains(&format!("\"captured\":{captured}")), "{summary}");
        site.transfer("out", 0);
        assert_eq!(site.read("out.csv").unwrap(), format!("id,Make\nP1,{code}\nP2,\n"));
    }
    site.file("in/2.csv", "Tag,Maker\nP3,Nobody\n").run("run", 1);
    assert_eq!(site.findings(), ["rule-failed 2 Maker"]);
}

#[test]
fn a_register_clears_away_the_files_of_its_connector() {
    let site = Sandbox::sqlite();
    site.project(&(CLEAN.replace("input_identifier = 'IN'", "delete_when_done = true") + REGISTER));
    site.file("makers.csv", "code,name\nM7,Halvern\n").file("in/1.csv", "Tag,Maker\nP1,Halvern\n");
    site.file("in/2.csv", "Tag,Maker\nP2,Nobody\n").run("run", 1);
    assert_eq!(["in/1.csv", "in/2.csv"].map(|name| site.read(name).is_some()), [false, true]);
}

fn a_table_feeds_a_register(site: &Sandbox) {
    site.execute(
        "CREATE TABLE t (tag TEXT PRIMARY KEY, make TEXT); INSERT INTO t VALUES ('P1', 'a')",
    );
    site.project(&format!(
        "[connector.clean]\nfrom = {{ database = 'site', table = 't' }}{REGISTER}"
    ));
    site.run("run", 0);
    assert!(site.run("run --json", 0).0.contains("\"unchanged\":1"));
    site.execute("UPDATE t SET make = 'b'");
    site.run("run", 0);
    assert!(site.run("export", 0).0.contains(r#""make":"b""#));
}

#[test]
fn cycles_are_mistakes() {
    for settings in [
        format!("[connector.clean]\nfrom.category = 'Tag'{REGISTER}"),
        "[connector.a]\nfrom.connector = 'b'\n[connector.b]\nfrom.connector = 'a'".to_owned(),
    ] {
        let (_, messages) = Sandbox::sqlite().project(&settings).run("check", 2);
        assert!(messages.contains("cycle"), "{messages}");
    }
}
