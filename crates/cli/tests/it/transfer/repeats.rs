//! With ADD or when appending, a table takes each row of a file once, whatever becomes of the file.

use std::fs;
use std::io::Write;

use serde_json::Value;

use super::Sandbox;

in_both!(
    grown_file_loads_only_its_new_rows,
    appended_table_takes_only_the_new_rows_of_a_grown_file,
    grown_file_of_any_format_loads_only_its_new_rows,
    extended_last_line_is_rejected,
    changed_file_is_rejected_until_it_is_restored,
    resaved_file_is_unchanged,
    header_only_file_can_grow,
    copy_under_another_name_is_skipped_and_reported,
    shortened_or_altered_copy_is_rejected,
    old_rows_that_now_fail_do_not_block_new_ones,
    file_output_gets_all_rows_of_a_grown_file,
    chained_file_loads_only_its_new_rows,
    another_connector_does_not_load_the_same_content,
    connectors_with_different_rows_load_each_row_once,
    connectors_with_different_columns_both_load,
    connector_with_partly_equal_columns_is_rejected,
    deleted_name_returns_with_new_content,
    redelivered_content_is_skipped_and_kept,
    retained_file_that_is_corrected_is_rejected,
    another_project_loads_its_file_of_the_same_name_once,
    file_of_the_same_name_in_another_directory_loads,
    moved_project_keeps_its_loads,
    repeated_files_load_takes_every_new_or_changed_file,
    emptied_table_is_reported_and_again_refills_it,
    changed_unused_column_at_the_watermark_adds_nothing,
    growing_exports_under_new_names_are_added_once,
    overlapping_exports_are_added_once_while_the_mark_is_held,
    concurrent_connectors_add_the_content_once,
    killed_loads_of_a_growing_file_give_the_undisturbed_totals,
    growing_file_keeps_the_record_small,
);

pub(super) const INBOX: &str = "file_path = 'in'";
const ADD: &str = "field = [{ source = 'id' }, { source = 'n', rule = 'ADD' }]";

fn describe_connector(name: &str, from: &str, settings: &str) -> String {
    format!(
        "[connector.{name}]\nfrom = {{ {from} }}\nto = {{ database = 'site', table = 'total' }}\n{settings}\n"
    )
}

/// Connector `c` adds the column `n` of its files to the table `total`.
pub(super) fn configure_add(site: &Sandbox, from: &str, other_connectors: &str) {
    site.execute("CREATE TABLE total (id TEXT PRIMARY KEY, n INTEGER)");
    site.project(&(describe_connector("c", from, ADD) + other_connectors));
}

impl Sandbox {
    pub(super) fn append_to_file(&self, name: &str, text: &str) -> &Sandbox {
        let mut file =
            fs::File::options().append(true).open(self.folder.path().join(name)).unwrap();
        file.write_all(text.as_bytes()).unwrap();
        self
    }

    pub(super) fn rename_file(&self, from: &str, to: &str) -> &Sandbox {
        fs::rename(self.folder.path().join(from), self.folder.path().join(to)).unwrap();
        self
    }

    pub(super) fn replace_setting(&self, old: &str, new: &str) -> &Sandbox {
        self.file("regather.toml", &self.read("regather.toml").unwrap().replace(old, new))
    }

    pub(super) fn remove_file(&self, name: &str) -> &Sandbox {
        fs::remove_file(self.folder.path().join(name)).unwrap();
        self
    }

    pub(super) fn write_gzip(&self, name: &str, text: &str) -> &Sandbox {
        let file = fs::File::create(self.folder.path().join(name)).unwrap();
        let mut encoder = flate2::write::GzEncoder::new(file, flate2::Compression::default());
        encoder.write_all(text.as_bytes()).unwrap();
        encoder.finish().unwrap();
        self
    }

    /// Runs a transfer. Returns how many inputs were loaded, unchanged and rejected.
    #[track_caller]
    pub(super) fn count_inputs(&self, arguments: &str, exit_code: i32) -> [u64; 3] {
        let (summary, _) = self.run(&format!("transfer {arguments} --json"), exit_code);
        let files = &serde_json::from_str::<Value>(&summary).unwrap()["files"];
        ["loaded", "unchanged", "rejected"].map(|name| files[name].as_u64().unwrap())
    }

    /// Runs a transfer of `c` in another project `directory`, on the same database.
    #[track_caller]
    fn transfer_in(&self, directory: &str, exit_code: i32) {
        let mut command = self.command(&format!("transfer c -C {directory}"));
        let output =
            command.env("SITE", self.url.replace("site.db", "../site.db")).output().unwrap();
        assert_eq!(output.status.code(), Some(exit_code), "{output:?}");
    }
}

fn format_rows(records: std::ops::Range<usize>) -> String {
    records.map(|record| format!("k{},{record}\n", record % 50)).collect()
}

fn grown_file_loads_only_its_new_rows(site: &Sandbox) {
    configure_add(site, INBOX, "");
    site.file("in/week.csv", "id,n\nA,8").transfer("c", 0);
    assert_eq!(site.append_to_file("in/week.csv", "\nB,5\n").transfer("c", 0), [1, 1, 0]);
    assert!(site.findings().is_empty());
    site.append_to_file("in/week.csv", "A,1\nC,many\n").transfer("c", 1);
    assert_eq!(site.findings(), ["rule-failed 5 n", "rule-failed"]);
    site.remove_file("in/week.csv").file("in/renamed.csv", "id,n\nA,8\nB,5\nA,1\nC,2\n");
    assert_eq!(site.transfer("c", 0), [2, 2, 0]);
    assert_eq!(site.findings(), ["already-loaded"]);
    assert_eq!(site.rows("total"), ["A|9", "B|5", "C|2"]);
}

fn appended_table_takes_only_the_new_rows_of_a_grown_file(site: &Sandbox) {
    site.execute("CREATE TABLE total (number SERIAL PRIMARY KEY, id TEXT, file TEXT)");
    let fields = "field = [{ source = 'id' }, { destination = 'file', rule = 'EXPRESSION', parameter = '<< $[source.file] >>' }]";
    site.project(&describe_connector("c", INBOX, fields));
    site.file("in/a.csv", "id\nx\nx\n").transfer("c", 0);
    site.append_to_file("in/a.csv", "x\n").rename_file("in/a.csv", "in/b.csv").transfer("c", 0);
    assert_eq!(site.rows("total"), ["1|x|a.csv", "2|x|a.csv", "3|x|b.csv"]);
}

fn grown_file_of_any_format_loads_only_its_new_rows(site: &Sandbox) {
    let workbook = "[connector.book]\nfrom.file_name = 'book.csv'\nto.path = 'in/a.xlsx'";
    configure_add(site, INBOX, workbook);
    for row_count in [2, 3] {
        let repeat = |row: &str, separator: &str| vec![row; row_count].join(separator);
        site.file("in/a.json", &format!("[{}]", repeat(r#"{"id": "json", "n": 1}"#, ",")));
        site.file("in/a.xml", &format!("<r>{}</r>", repeat("<t><id>xml</id><n>1</n></t>", "")));
        site.write_gzip("in/a.csv.gz", &format!("id,n\n{}", repeat("gzip,1\n", "")));
        site.file("book.csv", &format!("id,n\n{}", repeat("xlsx,1\n", ""))).transfer("book", 0);
        assert_eq!(site.count_inputs("c", 0), [4, 0, 0]);
    }
    assert_eq!(site.rows("total"), ["gzip|3", "json|3", "xlsx|3", "xml|3"]);
}

fn extended_last_line_is_rejected(site: &Sandbox) {
    configure_add(site, INBOX, "");
    site.file("in/a.csv", "id,n\nA,1").transfer("c", 0);
    site.append_to_file("in/a.csv", "2\n").transfer("c", 1);
    assert_eq!(
        (site.findings(), site.rows("total")),
        (vec!["already-loaded".into()], vec!["A|1".into()])
    );
}

fn changed_file_is_rejected_until_it_is_restored(site: &Sandbox) {
    configure_add(site, INBOX, "");
    site.file("in/a.csv", "id,n\nA,8\n").transfer("c", 0);
    site.append_to_file("in/a.csv", "B,5\n").transfer("c", 0);
    for changed in ["id,n\nA,8\nB,6\n", "id,n\nA,8\n", "id,n\n", "id,n\nC,1\nA,8\nB,5\n"] {
        let (_, messages) = site.file("in/a.csv", changed).run("transfer c", 1);
        assert!(
            messages.contains("already-loaded") && messages.contains("repeated_files"),
            "{messages}"
        );
    }
    site.file("in/a.csv", "id,n\nA,8\nB,5\nB,1\n").transfer("c", 0);
    assert_eq!(site.rows("total"), ["A|8", "B|6"]);
}

fn resaved_file_is_unchanged(site: &Sandbox) {
    configure_add(site, INBOX, "");
    site.file("in/a.csv", "id,n,note\nA,8,\"two\nlines\"\n").transfer("c", 0);
    site.file("in/a.csv", "\u{feff}n;id;note\r\n8;\"A\";\"two\r\nlines\"\r\n\r\n");
    assert_eq!(site.count_inputs("c", 0), [0, 1, 0]);
    assert_eq!((site.findings().len(), site.rows("total")), (0, vec!["A|8".into()]));
}

fn header_only_file_can_grow(site: &Sandbox) {
    configure_add(site, INBOX, "");
    assert_eq!(
        site.file("in/a.csv", "id,n\n").file("in/b.csv", "id,n\n").count_inputs("c", 0),
        [2, 0, 0]
    );
    site.append_to_file("in/a.csv", "A,1\n").append_to_file("in/b.csv", "A,2\n").transfer("c", 0);
    assert_eq!((site.findings().len(), site.rows("total")), (0, vec!["A|3".into()]));
}

fn copy_under_another_name_is_skipped_and_reported(site: &Sandbox) {
    configure_add(site, "file_path = 'in', file_name = '**/*.csv'", "");
    site.file("in/a.csv", "id,n\nA,8\n")
        .file("in/b.csv", "id,n\r\nA,8\r\n")
        .file("in/old/a.csv", "id,n\nA,8\n");
    assert_eq!(site.count_inputs("c", 0), [1, 2, 0]);
    assert_eq!(site.findings(), ["already-loaded"; 2]);
    site.file("in/b.csv", "id,n\nA,9\n").transfer("c", 1);
    assert_eq!(site.rows("total"), ["A|8"]);
}

fn shortened_or_altered_copy_is_rejected(site: &Sandbox) {
    configure_add(site, INBOX, "");
    site.file("in/a.csv", &format!("id,n\n{}", format_rows(0..700))).transfer("c", 0);
    let totals = site.rows("total");
    for row_count in [1, 3, 200, 256, 699] {
        site.file("in/b.csv", &format!("id,n\n{}", format_rows(0..row_count))).transfer("c", 1);
        assert_eq!(site.findings(), ["already-loaded"], "{row_count}");
    }
    site.file("in/b.csv", &format!("id,n\n{}k0,0\n{}", format_rows(0..600), format_rows(601..800)));
    site.transfer("c", 1);
    assert_eq!(site.rows("total"), totals);
    assert_eq!(
        site.file("in/b.csv", &format!("id,n\n{}k9,1\n", format_rows(0..2))).transfer("c", 0),
        [3, 0, 0]
    );
}

fn old_rows_that_now_fail_do_not_block_new_ones(site: &Sandbox) {
    site.execute(
        "CREATE TABLE total (id TEXT PRIMARY KEY, n INTEGER);
         CREATE TABLE person (id TEXT PRIMARY KEY, name TEXT); INSERT INTO person VALUES ('A', 'Ann'), ('B', 'Bo')",
    );
    let fields = ADD.replace(
        "'id' }",
        "'id', rule = 'LOOKUP VALUE', parameter = 'name', validating_table = 'person' }",
    );
    site.project(&describe_connector("c", INBOX, &fields))
        .file("in/a.csv", "id,n\nAnn,1\n")
        .transfer("c", 0);
    site.execute("DELETE FROM person WHERE id = 'A'");
    assert_eq!(site.append_to_file("in/a.csv", "Bo,2\n").transfer("c", 0), [1, 1, 0]);
    assert_eq!(site.rows("total"), ["A|1", "B|2"]);
}

fn file_output_gets_all_rows_of_a_grown_file(site: &Sandbox) {
    configure_add(site, INBOX, "");
    let project = site.read("regather.toml").unwrap();
    site.file(
        "regather.toml",
        &project
            .replace("to = {", "to = [{ path = 'out.csv' }, {")
            .replace("'total' }", "'total' }]"),
    );
    site.file("in/a.csv", "id,n\nA,1\n").transfer("c", 0);
    site.append_to_file("in/a.csv", "A,2\n").transfer("c", 0);
    assert_eq!(
        (site.rows("total"), site.read("out.csv").unwrap()),
        (vec!["A|3".into()], "id,n\nA,1\nA,2\n".into())
    );
}

fn chained_file_loads_only_its_new_rows(site: &Sandbox) {
    let feeder = "[connector.f]\nfrom = { file_path = 'in', row_filter = '<< @h != 0 >>' }
                  field = [{ source = 'id' }, { source = 'h', destination = 'n' }]";
    configure_add(site, "connector = 'f'", feeder);
    site.file("in/a.csv", "id,h\nA,0\nA,1\n").transfer("c", 0);
    site.append_to_file("in/a.csv", "A,0\nA,2\n").transfer("c", 0);
    site.rename_file("in/a.csv", "in/b.csv").transfer("c", 0);
    assert_eq!(site.rows("total"), ["A|3"]);
}

fn another_connector_does_not_load_the_same_content(site: &Sandbox) {
    configure_add(
        site,
        INBOX,
        &describe_connector("d", "file_path = 'other', input_identifier = 'd'", ADD),
    );
    site.file("in/a.csv", "id,n\nA,8\n").transfer("c", 0);
    assert_eq!(site.file("other/b.csv", "id,n\nA,8\n").count_inputs("d", 0), [0, 1, 0]);
    site.append_to_file("other/b.csv", "A,1\n").transfer("d", 0);
    site.append_to_file("in/a.csv", "A,1\nB,2\n").transfer("c", 0);
    assert_eq!(site.rows("total"), ["A|9", "B|2"]);
}

fn connectors_with_different_rows_load_each_row_once(site: &Sandbox) {
    let filter = |condition: &str| format!("{INBOX}, row_filter = '<< @n {condition} >>'");
    let others =
        describe_connector("d", &filter("> 1"), ADD) + &describe_connector("e", INBOX, ADD);
    configure_add(site, &filter("= 10"), &others);
    site.file("in/a.csv", "id,n\nA,1\nA,10\nA,100\n");
    assert_eq!(["c", "d", "e"].map(|name| site.transfer(name, 0)[0]), [1, 1, 1]);
    site.append_to_file("in/a.csv", "B,10\nB,1\nB,100\n");
    assert_eq!(["d", "c", "e"].map(|name| site.transfer(name, 0)[0]), [2, 0, 1]);
    assert_eq!(site.rows("total"), ["A|111", "B|111"]);
}

fn connectors_with_different_columns_both_load(site: &Sandbox) {
    let overtime = ADD.replace("source = 'n'", "source = 'extra', destination = 'n'");
    let by_manager = ADD.replace("source = 'id'", "source = 'manager', destination = 'id'");
    configure_add(
        site,
        INBOX,
        &(describe_connector("d", INBOX, &overtime) + &describe_connector("e", INBOX, &by_manager)),
    );
    site.file("in/a.csv", "id,manager,n,extra\nA,M,8,8\n");
    for name in ["c", "d", "e", "c", "d", "e"] {
        site.transfer(name, 0);
    }
    assert_eq!(site.rows("total"), ["A|16", "M|8"]);
}

fn connector_with_partly_equal_columns_is_rejected(site: &Sandbox) {
    site.execute("CREATE TABLE total (id TEXT PRIMARY KEY, n INTEGER, m INTEGER)");
    let both = ADD.replace("}]", "}, { source = 'm', rule = 'ADD' }]");
    site.project(&(describe_connector("c", INBOX, ADD) + &describe_connector("d", INBOX, &both)));
    site.file("in/a.csv", "id,n,m\nA,1,2\n").transfer("c", 0);
    site.transfer("d", 1);
    assert_eq!(
        (site.findings(), site.rows("total")),
        (vec!["already-loaded".into()], vec!["A|1|~".into()])
    );
}

fn deleted_name_returns_with_new_content(site: &Sandbox) {
    configure_add(site, "file_path = 'in', move_when_done = 'done'", "");
    for rows in ["A,8\nB,5\n", "A,8\nB,6\n", "B,1\n"] {
        site.file("in/week.csv", &format!("id,n\n{rows}")).transfer("c", 0);
        assert_eq!(site.read("in/week.csv"), None);
    }
    assert_eq!(site.rows("total"), ["A|16", "B|12"]);
}

fn redelivered_content_is_skipped_and_kept(site: &Sandbox) {
    configure_add(site, "file_path = 'in', delete_when_done = true", "");
    site.file("in/week.csv", "id,n\nA,8\n").transfer("c", 0);
    let (_, messages) = site.file("in/week.csv", "id,n\nA,8\n").run("transfer c", 0);
    assert!(
        messages.contains("repeated_files") && messages.contains("Kept week.csv"),
        "{messages}"
    );
    site.transfer("c", 0);
    assert!(site.read("in/week.csv").is_some());
    site.file("in/week.csv", "id,n\nA,1\n").transfer("c", 0);
    assert_eq!((site.rows("total"), site.read("in/week.csv")), (vec!["A|9".into()], None));
}

fn retained_file_that_is_corrected_is_rejected(site: &Sandbox) {
    let waiting = "[connector.copy]\nfrom.file_path = 'in'\nto.path = 'copy.csv'";
    configure_add(site, "file_path = 'in', delete_when_done = true", waiting);
    site.file("in/a.csv", "id,n\nA,8\nB,5\n").transfer("c", 0);
    site.file("saved.tmp", "id,n\nA,8\nB,6\n")
        .rename_file("saved.tmp", "in/a.csv")
        .transfer("c", 1);
    assert_eq!(site.rows("total"), ["A|8", "B|5"]);
}

fn another_project_loads_its_file_of_the_same_name_once(site: &Sandbox) {
    configure_add(site, INBOX, "");
    let project = site.read("regather.toml").unwrap();
    for (directory, number) in [("one", 1), ("two", 10), ("three", 1)] {
        site.file(&format!("{directory}/regather.toml"), &project);
        site.file(&format!("{directory}/in/a.csv"), &format!("id,n\nA,{number}\n"));
    }
    for directory in ["one", "two", "three", "one", "two", "three"] {
        site.transfer_in(directory, 0);
    }
    assert_eq!(site.rows("total"), ["A|11"]);
}

fn file_of_the_same_name_in_another_directory_loads(site: &Sandbox) {
    configure_add(site, "file_path = 'east' }, { file_path = 'west'", "");
    let project = site.read("regather.toml").unwrap();
    site.file(
        "regather.toml",
        &project.replace("from = {", "from = [{").replace("'west' }", "'west' }]"),
    );
    site.file("east/a.csv", "id,n\nA,1\n").transfer("c", 0);
    site.file("west/a.csv", "id,n\nA,10\n").remove_file("east/a.csv").transfer("c", 0);
    assert_eq!(site.rows("total"), ["A|11"]);
}

fn moved_project_keeps_its_loads(site: &Sandbox) {
    configure_add(site, INBOX, "");
    site.file("one/regather.toml", &site.read("regather.toml").unwrap());
    site.file("one/in/a.csv", "id,n\nA,1\nB,1\n").transfer_in("one", 0);
    site.rename_file("one", "two").file("two/in/a.csv", "id,n\nA,1\nB,2\n").transfer_in("two", 1);
    assert_eq!(site.rows("total"), ["A|1", "B|1"]);
}

fn repeated_files_load_takes_every_new_or_changed_file(site: &Sandbox) {
    configure_add(site, "file_path = 'in', repeated_files = 'load'", "");
    let deliveries = [
        ("a", "A,1\n", 1),
        ("a", "A,1\n", 1),
        ("b", "A,1\n", 2),
        ("a", "A,1\nA,10\n", 13),
        ("a", "A,100\n", 113),
    ];
    for (name, rows, total) in deliveries {
        site.file(&format!("in/{name}.csv"), &format!("id,n\n{rows}")).transfer("c", 0);
        assert_eq!(site.rows("total"), [format!("A|{total}")]);
    }
}

fn emptied_table_is_reported_and_again_refills_it(site: &Sandbox) {
    configure_add(site, INBOX, "");
    site.file("in/a.csv", "id,n\nA,1\n").file("in/b.csv", "id,n\nA,2\n").transfer("c", 0);
    site.execute("DROP TABLE total; CREATE TABLE total (id TEXT PRIMARY KEY, n INTEGER)");
    let (_, messages) = site.run("transfer c", 0);
    assert!(messages.contains("`total` was empty") && site.rows("total").is_empty(), "{messages}");
    site.transfer("c --again", 0);
    site.append_to_file("in/a.csv", "A,4\n").transfer("c", 0);
    assert_eq!((site.findings().len(), site.rows("total")), (0, vec!["A|7".into()]));
}

fn changed_unused_column_at_the_watermark_adds_nothing(site: &Sandbox) {
    configure_add(site, "file_path = 'in', incremental_column = 'at'", "");
    site.file("in/a.csv", "id,n,at,status\nA,1,2020-01-01,open\n").transfer("c", 0);
    site.file("in/a.csv", "id,n,at,status\nA,1,2020-01-01,checked\n").transfer("c", 0);
    assert_eq!(site.rows("total"), ["A|1"]);
    site.file(
        "in/a.csv",
        "id,n,at,status\nA,1,2020-01-01,paid\nA,1,2020-01-01,open\nA,10,2020-01-01,open\n",
    );
    site.transfer("c", 0);
    assert_eq!((site.findings().len(), site.rows("total")), (0, vec!["A|12".into()]));
}

fn growing_exports_under_new_names_are_added_once(site: &Sandbox) {
    configure_add(site, "file_path = 'in', incremental_column = 'at'", "");
    let first = "id,n,at\nA,1,2020-01-01\n";
    site.file("in/export-1.csv", first)
        .file("in/export-2.csv", &format!("{first}A,10,2020-01-02\n"));
    site.transfer("c", 0);
    assert_eq!(site.rows("total"), ["A|11"]);
}

fn overlapping_exports_are_added_once_while_the_mark_is_held(site: &Sandbox) {
    configure_add(site, "file_path = 'in', incremental_column = 'at', delete_when_done = true", "");
    let deliver = |name: &str, days: [u32; 2]| {
        let rows = days.map(|day| format!("A,{},2020-01-0{day}\n", 10_u32.pow(day - 1)));
        site.file(&format!("in/{name}.csv"), &format!("id,n,at\n{}", rows.concat()))
    };
    deliver("b", [1, 2]);
    deliver("c", [2, 3]).file("in/broken.csv", "id,n\nA,1\n").transfer("c", 1);
    assert_eq!(site.rows("total"), ["A|111"]);
    deliver("a", [3, 4]).remove_file("in/broken.csv").transfer("c", 0);
    assert_eq!(
        (site.findings(), site.rows("total")),
        (vec!["already-loaded".into()], vec!["A|1111".into()])
    );
    assert_eq!(
        ["a", "b", "c"].map(|name| site.read(&format!("in/{name}.csv"))),
        [None, None, None]
    );
}

fn concurrent_connectors_add_the_content_once(site: &Sandbox) {
    configure_add(site, INBOX, "");
    let url = site.url.replace("site.db", "../site.db");
    for name in ["one", "two", "three"] {
        let project = site
            .read("regather.toml")
            .unwrap()
            .replace("connector.c", &format!("connector.{name}"));
        site.file(&format!("{name}/regather.toml"), &project);
        for file in 0..5 {
            let rows = format!("k{file},1\n").repeat(2000);
            site.file(&format!("{name}/in/{name}-{file}.csv"), &format!("id,n\n{rows}"));
        }
    }
    let spawn_transfer =
        |name| site.command(&format!("transfer {name} -C {name}")).env("SITE", &url).spawn();
    for child in ["one", "two", "three"].map(spawn_transfer) {
        let output = child.unwrap().wait_with_output().unwrap();
        assert!(output.status.success(), "{output:?}");
    }
    assert_eq!(site.rows("total"), Vec::from_iter((0..5).map(|file| format!("k{file}|2000"))));
}

fn killed_loads_of_a_growing_file_give_the_undisturbed_totals(site: &Sandbox) {
    const STEP_ROWS: usize = 1500;
    const STEP_COUNT: usize = 4;
    configure_add(site, INBOX, "");
    site.file("in/log.csv", "id,n\n");
    for step in 0..STEP_COUNT {
        site.append_to_file("in/log.csv", &format_rows(step * STEP_ROWS..(step + 1) * STEP_ROWS));
        assert_eq!(site.kill_until_it_ends("transfer c", || ()), 0);
    }
    let undisturbed = Sandbox::sqlite();
    configure_add(&undisturbed, INBOX, "");
    undisturbed.file("in/log.csv", &site.read("in/log.csv").unwrap());
    assert_eq!(undisturbed.transfer("c", 0)[0], (STEP_COUNT * STEP_ROWS) as u64);
    assert_eq!(site.rows("total"), undisturbed.rows("total"));
}

fn growing_file_keeps_the_record_small(site: &Sandbox) {
    configure_add(site, INBOX, "");
    site.file("in/log.csv", &format!("id,n\n{}", format_rows(0..17))).transfer("c", 0);
    let row_count = site.rows("regather_loads").len();
    for record in 17..24 {
        site.append_to_file("in/log.csv", &format_rows(record..record + 1)).transfer("c", 0);
    }
    assert_eq!(site.rows("regather_loads").len(), row_count);
}
