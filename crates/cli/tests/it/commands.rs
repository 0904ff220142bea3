//! Exit codes, streams and guards of the command line.

use std::fs;

use serde_json::json;

use crate::sandbox::Sandbox;

const PROJECT: &str = "\
[register.tags]
category = 'Tag'
register_type = 'Primary'
file_name = 'tags*.csv'
id_column = 'Tag'
";

fn project(more: &str, rows: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("regather.toml", format!("{PROJECT}{more}")).write("tags.csv", rows);
    sandbox
}

#[test]
fn a_rejected_row_gives_1_and_the_rest_is_done() {
    let sandbox = project("column.N.required = true", "Tag,N\nP-1,1\nA,\nB,\nC,\nD,\n");
    let run = sandbox.exits(1, "regather run --json");
    assert_eq!(
        run.json()[0]["rows"],
        json!({ "read": 5, "accepted": 1, "filtered": 0, "rejected": 4 })
    );
    assert!(
        run.messages.contains("error required-field (4)") && run.messages.contains("and 1 more")
    );
    assert_eq!(sandbox.exits(0, "regather findings --severity error").json().len(), 4);
    assert_eq!(sandbox.exits(0, "regather findings --code missing-id").data, "");
    assert_eq!(sandbox.exits(0, "regather export --format csv").data, "id,class,name,N\nP-1,,,1\n");
}

#[test]
fn an_output_never_replaces_a_delivery_although_variables_and_passwords_are_missing() {
    let sandbox = Sandbox::new();
    sandbox.write("tags.csv", "Tag,N\nP-1,1\n").write("docs.csv", "Doc,N\nD-1,1\n").write(
        "regather.toml",
        "database.site.url = 'sqlite:${SITE}'
         defaults.category = 'Tag'
         connector.docs = { from.file_name = 'docs.csv' }
         register.docs = { register_type = 'Primary', id_column = 'Doc', connector = 'docs' }
         [register.tags]
         register_type = 'Primary'
         file_name = 'tags.csv'
         id_column = 'Tag'
         row_filter = '<< @N = $n >>'",
    );
    sandbox.exits(0, "SITE=site.db regather run --var n=1");
    for name in ["tags", "docs"] {
        let refusal = sandbox.exits(2, &format!("regather export --output {name}.csv")).messages;
        assert!(refusal.contains(&format!("the register `{name}` would read")), "{refusal}");
    }
    sandbox.exits(0, "regather export --output all.csv");
}

#[test]
fn no_output_replaces_the_settings_or_the_state() {
    let sandbox = project("", "Tag,N\nP-1,1\n");
    sandbox.exits(0, "regather run");
    for command in ["export --format csv", "read tags.csv --format csv", "report"] {
        for output in ["regather.toml", ".regather/manifest", "new/../.regather/manifest"] {
            sandbox.exits(2, &format!("regather {command} --output {output}"));
        }
    }
    assert_eq!(sandbox.exits(0, "regather export").json().len(), 1);
}

#[test]
fn explain_takes_an_id_as_a_target_spells_it() {
    let sandbox = project("id_context = '<< @Site >>'", "Tag,Site\nP-1,A\nP-1,B|2\nX|Y,A\n");
    sandbox.exits(0, "regather run");
    for (id, site) in [("a|p-1", "A"), ("B|2|P-1", "B|2"), ("X|Y", "A")] {
        assert_eq!(sandbox.exits(0, &format!("regather explain '{id}'")).json()[0]["value"], site);
    }
}

#[test]
fn init_refuses_a_file_that_its_register_would_not_find() {
    let sandbox = Sandbox::new();
    sandbox.write("ab.csv", "Tag,N\nP-2,1\n");
    for name in [".hidden.csv", "a?.csv", "${IN}/a.csv"] {
        sandbox.write(name, "Tag,N\nP-1,1\n");
        let refusal = sandbox.exits(2, &format!("regather init '{name}'")).messages;
        assert!(refusal.contains(&format!("rename or copy {name}")), "{refusal}");
    }
    assert!(!sandbox.path("regather.toml").exists());
}

#[test]
fn mistakes_give_2_and_change_nothing() {
    let sandbox = project("", "Tag,N\nP-1,1\n");
    for (command, hint) in [
        ("run -C nowhere", "regather init"),
        ("run --forget tgas", "tgas"),
        ("run --now yesterday", "2027-03-04T05:06:07Z"),
        ("export --at 4", "no run 4"),
        ("export --output tags-2.csv", "the register `tags` would read"),
        ("export --output all.docx", "--format"),
        ("explain P-1", "no object `P-1`"),
        ("read nothing.csv", "nothing.csv"),
        ("read tags.csv --output ./tags.csv", "replace"),
        ("read tags.csv --set heder_row=2", "header_row"),
        ("functions padLft", "padLeft"),
        ("init tags.csv", "regather.toml exists"),
        ("demo .", "in use"),
    ] {
        let failed = sandbox.exits(2, &format!("regather {command}"));
        assert!(
            failed.messages.contains(hint) && failed.data.is_empty(),
            "{command}: {}",
            failed.messages
        );
    }
    assert_eq!(sandbox.exits(0, "regather history").data, "");
    assert_eq!(fs::read_to_string(sandbox.path("tags.csv")).unwrap(), "Tag,N\nP-1,1\n");
}

#[test]
fn a_disk_that_refuses_gives_3() {
    let sandbox = project("", "Tag,N\nP-1,1\n");
    sandbox.exits(3, "regather read tags.csv --output tags.csv/rows.csv");
    sandbox.write(".regather", "not a folder").exits(3, "regather run");
}

#[test]
fn showing_the_state_needs_neither_variables_nor_passwords() {
    let sandbox =
        project("id_context = '<< $site >>'\n[s3]\nsecret_access_key = '${KEY}'", "Tag,N\nP-1,1\n");
    sandbox.exits(2, "regather run --var site=North");
    assert!(
        !sandbox
            .exits(0, "KEY=hunter2 regather run -v --var site=North")
            .messages
            .contains("hunter2")
    );
    sandbox.exits(1, "grep -r hunter2 .regather");
    assert_eq!(sandbox.exits(0, "regather export").json()[0]["context"], "North");
    assert_eq!(sandbox.exits(0, "regather explain p-1").json()[0]["value"], "1");
}

#[test]
fn an_id_in_several_contexts_needs_its_context() {
    let sandbox = project("id_context = '<< @Site >>'", "Tag,Site\nP-1,North\nP-1,South\n");
    assert!(
        sandbox
            .exits(2, "regather run && regather explain P-1")
            .messages
            .contains("Tag North|P-1, Tag South|P-1")
    );
    assert_eq!(sandbox.exits(0, "regather explain P-1 --context south").json()[0]["line"], 3);
}

#[test]
fn a_closed_pipe_ends_a_command_quietly() {
    let rows: String = (0..20_000).map(|at| format!("P-{at},x\n,no ID\n")).collect();
    let sandbox = project("", &format!("Tag,N\n{rows}"));
    sandbox.exits(0, "regather run");
    for command in [
        "export",
        "export --format table",
        "changes",
        "findings",
        "read tags.csv",
        "read tags.csv --format csv",
    ] {
        let piped = sandbox.exits(0, &format!("(regather {command}; echo $? >&2) | head -1"));
        assert_eq!((piped.data.lines().count(), piped.messages.as_str()), (1, "0\n"), "{command}");
    }
}

#[test]
fn control_characters_never_reach_a_terminal() {
    let nasty = "\u{1b}]0;title\u{7}\u{9b}2J\u{202e}";
    let sandbox =
        project("", &format!("Tag,N{nasty}\nP-1,a\nP-1,{nasty}\nP{nasty},a\nP{nasty},b\n"));
    let commands = [
        "run",
        "export",
        "export --format csv",
        "changes",
        "findings",
        "explain P-1",
        "read tags.csv --format jsonl",
    ];
    for command in commands {
        let (code, shown) = sandbox.on_terminal(&format!("regather {command}"));
        assert!(code == 0 && shown.contains("\\u001b"), "{command}: {shown}");
        assert!(!shown.contains(['\u{1b}', '\u{7}', '\u{9b}', '\u{202e}']), "{command}: {shown:?}");
    }
    assert!(sandbox.exits(0, "regather export --format csv").data.contains(nasty));
    assert_eq!(sandbox.on_terminal("regather export --format xlsx").0, 2);
}

#[test]
fn a_table_fits_the_terminal_and_says_what_it_leaves_out() {
    let header: Vec<_> = (1..=12).map(|at| format!("Column {at}")).collect();
    let sandbox = project(
        "",
        &format!("{}\n{}\n", header.join(","), vec!["幅の広い文字".repeat(5); 12].join(",")),
    );
    let (_, shown) = sandbox.on_terminal("regather read tags.csv");
    let lines: Vec<_> = shown.lines().collect();
    assert!(
        unicode_width::UnicodeWidthStr::width(lines[1]) <= 100 && lines[1].contains('…'),
        "{shown}"
    );
    assert!(lines[2].starts_with("No room for Column 5, "), "{shown}");
    assert!(
        sandbox.on_terminal("TERM=xterm regather read tags.csv").1.starts_with("\u{1b}[1mColumn 1")
    );
}

#[test]
fn an_output_appears_whole_or_not_at_all() {
    let sandbox = Sandbox::new();
    sandbox.write("bad.csv", b"Tag,Unit\nT-1,K\nT-2,\xb0C\n").write("out.csv", "earlier");
    sandbox.exits(1, "regather read bad.csv --output out.csv");
    assert_eq!(sandbox.exits(0, "cat out.csv; ls -A | wc -l | tr -d ' '").data, "earlier2\n");
    let through_device =
        "regather read - --set encoding=windows-1252 --format tsv --output /dev/stdout < bad.csv";
    assert_eq!(sandbox.exits(0, through_device).data, "Tag\tUnit\nT-1\tK\nT-2\t°C\n");
}

#[test]
fn an_interrupt_ends_the_work_and_leaves_no_file() {
    let sandbox = Sandbox::new();
    let script = "yes P-1,x | regather read - --set header_row=0 --set 'row_filter=<< @F2.isUnset >>' --output out.csv & \
                  until ls -A | grep -q tmp; do sleep 0.05; done; kill -INT $!; wait $!";
    assert!(sandbox.exits(3, script).messages.contains("cancelled"));
    assert_eq!(sandbox.exits(0, "ls -A").data, "");
}

#[test]
fn init_finds_the_ids_that_the_files_share() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "in/Pumps [rev 2].csv",
        "Pump list;;;\n\nNo;Area;Tag No;Description\n1;A1;P-1;Feed\n2;A1;P-2;Spare\n",
    );
    sandbox.write(
        "site.json",
        r#"[{"serial": "S1", "where": "p-2"}, {"serial": "S2", "where": "P-1"}]"#,
    );
    sandbox.exits(0, "regather init in/* site.json && regather run");
    let objects = sandbox.exits(0, "regather export").json();
    let attributes = json!({ "No": "1", "Area": "A1", "serial": "S2" });
    assert_eq!(
        objects[0],
        json!({ "category": "Tag", "id": "P-1", "name": "Feed", "attributes": attributes })
    );
    assert_eq!(objects.len(), 2);
}

#[test]
fn init_names_the_setting_that_a_file_needs() {
    let sandbox = Sandbox::new();
    sandbox.write("a.csv", b"Tag,Unit\nT-1,\xb0C\n");
    assert!(sandbox.exits(2, "regather init a.csv").messages.contains("encoding"));
    sandbox.exits(0, "regather init a.csv -C p --set encoding=windows-1252 && regather run -C p");
    assert_eq!(sandbox.exits(0, "regather export -C p").json()[0]["attributes"]["Unit"], "°C");
}

#[test]
fn init_passes_a_cover_sheet_and_keeps_each_file_in_its_own_encoding() {
    let sandbox = Sandbox::new();
    let cover = "<table><tr><td>Project North<tr><td>Issued for design</table>";
    let list = "<table><tr><td>#<td>Tag Number<td>Note<tr><td>1<td>HV-1<td>20 °C</table>";
    sandbox.write("valves.html", format!("<html>{cover}{list}</html>"));
    sandbox.write("orders.csv", b"Order;Equipment;Maker\nW1;hv-1;M\xfcller\n");
    sandbox.exits(
        0,
        "regather init valves.html orders.csv --set encoding=windows-1252 --set header_row=1",
    );
    let objects = sandbox.exits(0, "regather run && regather export").json();
    let attributes = json!({ "#": "1", "Note": "20 °C", "Order": "W1", "Maker": "Müller" });
    assert_eq!(objects, [json!({ "category": "Tag", "id": "HV-1", "attributes": attributes })]);
}

#[test]
fn every_command_that_the_demo_suggests_works() {
    let sandbox = Sandbox::new();
    let demo = sandbox.exits(0, "regather demo 'my plant'");
    let suggested: Vec<_> =
        demo.messages.lines().filter(|line| line.starts_with("  regather ")).collect();
    assert_eq!(suggested.len(), 7);
    suggested.iter().for_each(|command| drop(sandbox.exits(0, command)));
    let assets = fs::read_to_string(sandbox.path("my plant/out/assets.csv")).unwrap();
    assert!(assets.contains("P-101B,\"Cooling water pump, standby\",Norlund,N-88213"), "{assets}");
}

#[test]
fn the_program_describes_itself() {
    let sandbox = Sandbox::new();
    let schema: serde_json::Value =
        serde_json::from_str(&sandbox.exits(0, "regather schema").data).unwrap();
    assert_eq!(schema["$defs"]["group"]["properties"]["id_column"], false);
    assert!(sandbox.exits(0, "regather completions bash").data.contains("--allow-deletes"));
    let functions = sandbox.exits(0, "regather functions").data;
    assert!(["padLeft(", "resolveId(", "lookup("].iter().all(|name| functions.contains(name)));

    let help = sandbox.exits(0, "regather --help").data;
    let commands = help
        .lines()
        .skip_while(|line| *line != "Commands:")
        .skip(1)
        .take_while(|line| !line.is_empty());
    let manual = fs::read_to_string(crate::docs::repository().join("docs/cli.md")).unwrap();
    for name in commands
        .filter_map(|line| line[2..].split(' ').next())
        .filter(|name| !["", "help"].contains(name))
    {
        assert!(
            sandbox.exits(0, &format!("regather {name} --help")).data.contains("Example"),
            "{name}"
        );
        assert!(manual.contains(&format!("| `{name}")), "{name}");
    }
}
