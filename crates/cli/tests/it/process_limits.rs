//! Commands under low limits on descriptors and memory, and with very long values.

use std::fmt::Write;

use crate::sandbox::Sandbox;

fn create_project(register_count: usize) -> Sandbox {
    let mut project = String::new();
    let settings = "category = 'Tag'\nregister_type = 'Primary'\nid_column = 'Tag'";
    for number in 0..register_count {
        writeln!(project, "[register.r{number}]\nfile_name = 'r{number}.csv'\n{settings}").unwrap();
    }
    let sandbox = Sandbox::new();
    sandbox.write("regather.toml", project + "[publish.all]\npath = 'out/all.jsonl'\n");
    sandbox
}

/// Each run leaves one more segment file in use.
#[test]
fn more_registers_than_descriptors_work_for_every_command() {
    const REGISTER_COUNT: usize = 56;
    let sandbox = create_project(REGISTER_COUNT);
    let run_limited =
        |command: &str| sandbox.exits(0, &format!("ulimit -n 40; regather {command}"));
    for number in 0..REGISTER_COUNT {
        sandbox.write(&format!("r{number}.csv"), format!("Tag,Size\nP-{number},{number}\n"));
        run_limited("run");
    }
    let commands = [
        "run --dry-run",
        "history",
        "changes --since 1",
        "findings",
        "validate",
        "explain P-1",
        "report --output report.html",
        "compact --keep 2",
    ];
    for command in commands {
        run_limited(command);
    }
    assert_eq!(run_limited("export --format jsonl").json().len(), REGISTER_COUNT);
}

#[test]
fn many_threads_work_in_little_memory() {
    let mut rows = "Tag,Text\n".to_owned();
    for number in 0..4000 {
        writeln!(rows, "P-{number},{}", "x".repeat(8000)).unwrap();
    }
    for limit in ["-v", "-d"] {
        let sandbox = create_project(1);
        sandbox.write("r0.csv", &rows);
        let command = format!("ulimit {limit} 262144; regather --threads 64 run --json");
        assert_eq!(sandbox.exits(0, &command).json()[0]["objects"]["added"], 4000);
    }
}

#[test]
fn a_table_shows_a_value_of_over_65535_characters() {
    let sandbox = create_project(1);
    let value = "x".repeat(70_000);
    sandbox.write("r0.csv", format!("Tag,Text,Size\nP-1,{value},1\nP-2,short,2\n"));
    sandbox.exits(0, "regather run");
    for command in ["read r0.csv", "export", "explain P-1"] {
        let table = sandbox.exits(0, &format!("regather {command} --format table")).data;
        assert!(table.contains(&value) && table.len() < 2 * value.len(), "{command}");
        assert_eq!(sandbox.on_terminal(&format!("regather {command}")).0, 0, "{command}");
    }
}
