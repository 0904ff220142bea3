//! A file never reverts what a later one wrote, and files in no certain order must not conflict.

use std::time::{Duration, SystemTime};

use super::Sandbox;

in_both!(
    corrected_earlier_file_does_not_revert_later_ones,
    only_the_overruled_rows_of_later_files_are_applied_again,
    corrected_earlier_file_is_rejected_if_a_later_one_is_gone,
    deleted_later_file_with_other_keys_is_no_obstacle,
    redelivered_series_is_applied_in_order,
    late_file_of_a_series_is_rejected_only_if_it_conflicts,
    files_of_one_run_that_are_no_series_must_not_conflict,
    year_of_weekly_files_loads_in_one_run,
    files_that_set_different_columns_do_not_conflict,
    keys_and_values_are_compared_as_their_columns_do,
    overwritten_file_is_a_new_arrival,
    copy_of_superseded_content_is_skipped,
    copy_does_not_overrule_corrections,
    copy_of_a_corrected_file_does_not_revert_later_ones,
    late_file_takes_its_position_under_file_order,
    new_file_order_applies_moved_files_again,
    file_without_a_sort_key_is_rejected,
    previously_rejected_file_keeps_its_position,
    added_rows_cannot_revert_a_later_value,
    chained_files_follow_the_order_of_the_job,
    two_files_of_a_sync_always_conflict,
    superseded_file_of_a_sync_is_not_applied,
    sync_limit_counts_from_the_run_that_found_a_file,
    sync_file_that_loses_its_final_line_end_is_rejected,
    retry_loads_only_the_rejected_rows,
    retry_reverts_no_later_row,
    corrected_incremental_row_does_not_revert_a_later_file,
    concurrent_transfers_keep_the_order,
);

const TABLE: &str = "CREATE TABLE t (id TEXT PRIMARY KEY, v TEXT)";
const SYNC: &str = ", mode = 'sync', on_missing = 'delete'";

/// Connector `c` loads the directory `in` into the table `t`.
fn configure_load<'a>(site: &'a Sandbox, from: &str, to: &str) -> &'a Sandbox {
    site.project(&format!(
        "[connector.c]\nfrom = {{ file_path = 'in'{from} }}\nto = {{ database = 'site', table = 't'{to} }}"
    ))
}

fn create_table<'a>(site: &'a Sandbox, from: &str) -> &'a Sandbox {
    site.execute(TABLE);
    configure_load(site, from, "")
}

impl Sandbox {
    /// Writes `in/NAME.csv`. Spaces separate its `rows`.
    fn deliver(&self, name: &str, rows: &str) -> &Sandbox {
        self.file(&format!("in/{name}.csv"), &format!("id,v\n{}\n", rows.replace(' ', "\n")))
    }
}

fn corrected_earlier_file_does_not_revert_later_ones(site: &Sandbox) {
    create_table(site, "")
        .deliver("w1", "1,a 2,typo 3,a")
        .deliver("w2", "1,b 3,b")
        .deliver("w3", "3,c");
    site.transfer("c", 0);
    assert_eq!(site.deliver("w1", "1,a 2,fixed 3,a").transfer("c", 0), [3, 0, 0]);
    assert_eq!(site.findings(), ["out-of-order 2", "out-of-order 4"]);
    assert_eq!(site.rows("t"), ["1|b", "2|fixed", "3|c"]);
    assert_eq!(site.count_inputs("c", 0), [0, 3, 0]);
}

fn only_the_overruled_rows_of_later_files_are_applied_again(site: &Sandbox) {
    create_table(site, "").deliver("w1", "1,a").deliver("w2", "1,b 2,b").transfer("c", 0);
    site.execute("UPDATE t SET v = 'edited' WHERE id = '2'");
    site.deliver("w1", "1,corrected").transfer("c", 0);
    assert_eq!(site.rows("t"), ["1|b", "2|edited"]);
}

fn corrected_earlier_file_is_rejected_if_a_later_one_is_gone(site: &Sandbox) {
    create_table(site, "").deliver("w1", "1,a 2,typo").deliver("w2", "1,b").transfer("c", 0);
    let (_, messages) =
        site.remove_file("in/w2.csv").deliver("w1", "1,a 2,fixed").run("transfer c", 1);
    assert!(messages.contains("out-of-order") && messages.contains("w2.csv"), "{messages}");
    assert_eq!(site.rows("t"), ["1|b", "2|typo"]);
    site.deliver("w1", "2,typo 3,new").transfer("c", 0);
    assert_eq!(site.rows("t"), ["1|b", "2|typo", "3|new"]);
}

fn deleted_later_file_with_other_keys_is_no_obstacle(site: &Sandbox) {
    create_table(site, ", delete_when_done = true")
        .deliver("plant1", "1,a")
        .deliver("plant2", "2,a");
    site.transfer("c", 0);
    site.deliver("plant1", "1,b").transfer("c", 0);
    site.deliver("plant1", "1,c 2,c").transfer("c", 1);
    assert_eq!(
        (site.findings(), site.rows("t")),
        (vec!["out-of-order".into()], vec!["1|b".into(), "2|a".into()])
    );
}

fn redelivered_series_is_applied_in_order(site: &Sandbox) {
    create_table(site, ", delete_when_done = true");
    for [first, second] in [["1,a", "1,b"], ["1,c", "1,d"], ["1,a", "1,b"]] {
        site.deliver("part1", first).deliver("part2", second).transfer("c", 0);
        assert_eq!(site.rows("t"), [second.replace(',', "|")]);
    }
}

fn late_file_of_a_series_is_rejected_only_if_it_conflicts(site: &Sandbox) {
    create_table(site, "").deliver("rev10", "1,ten 2,same").transfer("c", 0);
    site.deliver("rev8", "2,same 3,eight").transfer("c", 0);
    let (_, messages) = site.deliver("rev9", "1,nine 4,nine").run("transfer c", 1);
    assert!(
        ["rev9.csv", "rev10.csv", "file_order"].iter().all(|text| messages.contains(text)),
        "{messages}"
    );
    assert_eq!(site.rows("t"), ["1|ten", "2|same", "3|eight"]);
}

fn files_of_one_run_that_are_no_series_must_not_conflict(site: &Sandbox) {
    create_table(site, "")
        .deliver("Jan", "1,jan")
        .deliver("Feb", "1,feb")
        .deliver("Mar", "1,feb 2,mar");
    assert_eq!([site.count_inputs("c", 1), site.count_inputs("c", 1)], [[2, 0, 1], [0, 2, 1]]);
    assert_eq!(
        (site.findings(), site.rows("t")),
        (vec!["out-of-order".into()], vec!["1|feb".into(), "2|mar".into()])
    );
    configure_load(site, ", file_order = 'name'", "").transfer("c", 0);
    assert_eq!(site.rows("t"), ["1|feb", "2|mar"]);
}

fn year_of_weekly_files_loads_in_one_run(site: &Sandbox) {
    create_table(site, "");
    for week in 1..=52 {
        site.deliver(&format!("week{week}"), &format!("1,{week}"));
    }
    assert_eq!((site.count_inputs("c", 0), site.rows("t")), ([52, 0, 0], vec!["1|52".into()]));
}

fn files_that_set_different_columns_do_not_conflict(site: &Sandbox) {
    site.execute("CREATE TABLE t (id TEXT PRIMARY KEY, v TEXT, w TEXT)");
    configure_load(site, "", "")
        .deliver("names", "1,a")
        .file("in/sizes.csv", "w,id\nb,1\n")
        .transfer("c", 0);
    assert_eq!(site.rows("t"), ["1|a|b"]);
}

fn keys_and_values_are_compared_as_their_columns_do(site: &Sandbox) {
    site.execute("CREATE TABLE t (id INTEGER PRIMARY KEY, v INTEGER)");
    configure_load(site, "", "")
        .deliver("east", "7,1")
        .deliver("north", "07,01")
        .deliver("west", "007,2");
    assert_eq!((site.count_inputs("c", 1), site.rows("t")), ([2, 0, 1], vec!["7|1".into()]));
}

fn overwritten_file_is_a_new_arrival(site: &Sandbox) {
    create_table(site, "");
    for (name, value) in [("west", "a"), ("east", "b"), ("west", "c")] {
        site.deliver(name, &format!("1,{value}")).transfer("c", 0);
        assert_eq!(site.rows("t"), [format!("1|{value}")]);
    }
}

fn copy_of_a_corrected_file_does_not_revert_later_ones(site: &Sandbox) {
    site.execute(TABLE);
    configure_load(site, "", "");
    site.file("in/w1.csv", "id,v\nA,1\n").file("in/w2.csv", "id,v\nA,2\n").transfer("c", 0);
    site.file("in/w1.csv", "id,v\nA,1\nB,1\n").transfer("c", 0);
    site.file("in/w1 - Copy.csv", "id,v\nA,1\nB,1\n").transfer("c", 0);
    assert_eq!(site.findings(), ["duplicate-file"]);
    assert_eq!(site.rows("t"), ["A|2", "B|1"]);
}

fn copy_does_not_overrule_corrections(site: &Sandbox) {
    site.execute(TABLE);
    configure_load(site, "", "");
    site.file("in/w1.csv", "id,v\nA,1\n").file("in/w2.csv", "id,v\nA,2\nB,2\n");
    site.file("in/w3.csv", "id,v\nC,3\n").transfer("c", 0);
    site.file("in/w2 - Copy.csv", "id,v\nA,2\nB,2\n").transfer("c", 0);
    site.file("in/w2.csv", "id,v\nA,corrected\nB,2\n").transfer("c", 0);
    assert_eq!(site.rows("t"), ["A|corrected", "B|2", "C|3"]);
    site.file("in/w1.csv", "id,v\nA,overruled\n").transfer("c", 0);
    assert_eq!(site.rows("t"), ["A|corrected", "B|2", "C|3"]);
}

fn copy_of_superseded_content_is_skipped(site: &Sandbox) {
    create_table(site, "").deliver("a1", "1,old 2,old").deliver("a2", "1,new").transfer("c", 0);
    site.deliver("a1 - Copy", "1,old 2,old");
    for _ in 0..2 {
        assert_eq!(site.count_inputs("c", 0), [0, 3, 0]);
        assert_eq!(
            (site.findings(), site.rows("t")[0].clone()),
            (vec!["duplicate-file".into()], "1|new".into())
        );
    }
    site.deliver("a3", "1,old 2,old").transfer("c", 0);
    assert_eq!(site.rows("t"), ["1|old", "2|old"]);
}

fn late_file_takes_its_position_under_file_order(site: &Sandbox) {
    create_table(site, ", file_order = 'name'").deliver("rev10", "1,ten").transfer("c", 0);
    site.deliver("rev9", "1,nine 2,nine").transfer("c", 0);
    assert_eq!(
        (site.findings(), site.rows("t")),
        (vec!["out-of-order 2".into()], vec!["1|ten".into(), "2|nine".into()])
    );
    configure_load(site, ", file_order = 'arrival'", "")
        .deliver("rev8", "1,eight")
        .transfer("c", 0);
    assert_eq!(site.rows("t"), ["1|eight", "2|nine"]);
}

fn new_file_order_applies_moved_files_again(site: &Sandbox) {
    create_table(site, "").deliver("newer", "1,newer").transfer("c", 0);
    site.deliver("older", "1,older").transfer("c", 0);
    let older =
        std::fs::File::options().write(true).open(site.folder.path().join("in/older.csv")).unwrap();
    configure_load(
        site,
        ", file_order = '<< if $[source.file] = \"newer.csv\" then 2 else 1 >>'",
        "",
    )
    .transfer("c", 0);
    assert_eq!(site.rows("t"), ["1|newer"]);
    site.deliver("older", "1,restored");
    older.set_modified(SystemTime::now() - Duration::from_hours(1)).unwrap();
    configure_load(site, ", file_order = 'modified'", "").transfer("c", 0);
    assert_eq!((site.count_inputs("c", 0), site.rows("t")), ([0, 2, 0], vec!["1|newer".into()]));
}

fn file_without_a_sort_key_is_rejected(site: &Sandbox) {
    create_table(site, ", file_order = '<< if $[source.file] = \"a.csv\" then 1 else \"\" >>'");
    assert_eq!(site.deliver("a", "1,a").deliver("b", "1,b").count_inputs("c", 1), [1, 0, 1]);
    assert_eq!(site.rows("t"), ["1|a"]);
}

fn previously_rejected_file_keeps_its_position(site: &Sandbox) {
    create_table(site, "").file("in/w1.csv", "code,v\n1,a\n").deliver("w2", "1,b").transfer("c", 1);
    site.deliver("w1", "1,a 2,a").transfer("c", 0);
    assert_eq!(site.rows("t"), ["1|b", "2|a"]);
}

fn added_rows_cannot_revert_a_later_value(site: &Sandbox) {
    site.execute("CREATE TABLE t (id TEXT PRIMARY KEY, v TEXT, n INTEGER)");
    site.project(
        "[connector.c]\nfrom.file_path = 'in'\nto = { database = 'site', table = 't' }
         field = [{ source = 'id' }, { source = 'v' }, { source = 'n', rule = 'ADD' }]",
    );
    site.file("in/w1.csv", "id,v,n\n1,a,1\n")
        .file("in/w2.csv", "id,v,n\n1,b,10\n")
        .transfer("c", 0);
    site.append_to_file("in/w1.csv", "1,b,100\n").transfer("c", 0);
    site.append_to_file("in/w1.csv", "1,a,1000\n").transfer("c", 1);
    assert_eq!(
        (site.findings(), site.rows("t")),
        (vec!["out-of-order".into()], vec!["1|b|111".into()])
    );
}

fn chained_files_follow_the_order_of_the_job(site: &Sandbox) {
    site.execute(TABLE);
    site.project(
        "connector.f.from.file_path = 'in'
         [connector.c]\nfrom = { connector = 'f', file_order = 'name' }\nto = { database = 'site', table = 't' }",
    );
    site.deliver("b", "1,b").transfer("c", 0);
    site.deliver("a", "1,a 2,a").transfer("c", 0);
    assert_eq!(site.rows("t"), ["1|b", "2|a"]);
}

fn two_files_of_a_sync_always_conflict(site: &Sandbox) {
    site.execute(TABLE);
    configure_load(site, "", SYNC).deliver("Feb", "1,a 2,a").deliver("Jan", "1,a 2,a 3,a");
    assert_eq!(site.count_inputs("c", 1), [1, 0, 1]);
    site.remove_file("in/Jan.csv").deliver("rev10", "1,a 2,a 4,a").transfer("c", 0);
    site.deliver("rev9", "1,a 2,a 5,a").transfer("c", 1);
    assert_eq!(
        (site.findings(), site.rows("t").concat()),
        (vec!["out-of-order".into()], "1|a2|a4|a".into())
    );
}

fn superseded_file_of_a_sync_is_not_applied(site: &Sandbox) {
    site.execute(TABLE);
    configure_load(site, "", SYNC)
        .deliver("w1", "1,a 2,a")
        .deliver("w2", "1,b 3,b")
        .transfer("c", 0);
    site.deliver("w1", "1,corrected 2,a").deliver("w1 - Copy", "1,a 2,a").transfer("c", 0);
    assert_eq!(site.findings(), ["out-of-order", "duplicate-file"]);
    site.transfer("c --again", 0);
    assert_eq!(site.rows("t"), ["1|b", "3|b"]);
}

fn sync_limit_counts_from_the_run_that_found_a_file(site: &Sandbox) {
    site.execute(TABLE);
    configure_load(site, "", SYNC).deliver("w1", "1,a 2,a 3,a 4,a 5,a").transfer("c", 0);
    site.deliver("w2", "1,a 2,a 3,a").deliver("w3", "1,a 2,a");
    assert_eq!([site.count_inputs("c", 1), site.count_inputs("c", 1)], [[1, 1, 1], [0, 2, 1]]);
    site.transfer("c --allow-deletes", 0);
    assert_eq!(site.rows("t"), ["1|a", "2|a"]);
}

fn sync_file_that_loses_its_final_line_end_is_rejected(site: &Sandbox) {
    site.execute(TABLE);
    configure_load(site, "", SYNC).deliver("list", "1,a 2,a 3,a").transfer("c", 0);
    site.file("in/list.csv", "id,v\n1,a\n2,a").transfer("c", 1);
    assert_eq!((site.findings(), site.rows("t").len()), (vec!["truncated-file".into()], 3));
}

fn create_child_table(site: &Sandbox, from: &str) {
    site.execute(
        "CREATE TABLE p (id TEXT PRIMARY KEY); INSERT INTO p VALUES ('a'), ('b');
         CREATE TABLE t (id TEXT PRIMARY KEY, v TEXT REFERENCES p)",
    );
    configure_load(site, from, "");
}

fn retry_loads_only_the_rejected_rows(site: &Sandbox) {
    create_child_table(site, ", delete_when_done = true");
    site.deliver("w1", "1,a 2,x 3,y").transfer("c", 1);
    site.deliver("w2", "1,b").transfer("c", 0);
    site.execute("INSERT INTO p VALUES ('x')");
    assert!(site.run("transfer c", 0).1.contains("`--retry`"));
    assert_eq!(site.transfer("c --retry", 1), [1, 1, 1]);
    site.execute("INSERT INTO p VALUES ('y')");
    assert_eq!(site.transfer("c --retry", 0), [1, 2, 0]);
    assert_eq!((site.rows("t").concat(), site.read("in/w1.csv")), ("1|b2|x3|y".into(), None));
}

fn retry_reverts_no_later_row(site: &Sandbox) {
    create_child_table(site, "");
    site.deliver("w1", "1,x 2,x 2,a 3,x").deliver("w2", "1,b").transfer("c", 1);
    site.execute("INSERT INTO p VALUES ('x')");
    site.transfer("c --retry", 0);
    assert_eq!(site.rows("t"), ["1|b", "2|a", "3|x"]);
    assert_eq!(site.count_inputs("c --retry", 0), [0, 2, 0]);
}

fn corrected_incremental_row_does_not_revert_a_later_file(site: &Sandbox) {
    create_child_table(site, ", incremental_column = 'at'");
    site.file("in/1.csv", "id,v,at\n1,x,2020-01-01\n2,a,2020-01-02\n").transfer("c", 1);
    site.file("in/2.csv", "id,v,at\n1,b,2020-02-01\n2,b,2020-02-01\n").transfer("c", 0);
    site.file("in/1.csv", "id,v,at\n1,a,2020-01-01\n2,a,2020-01-02\n").transfer("c", 0);
    assert_eq!(site.rows("t"), ["1|b", "2|b"]);
    site.transfer("c", 0);
    site.append_to_file("in/1.csv", "1,a,2020-03-01\n").transfer("c", 0);
    assert_eq!(site.rows("t"), ["1|a", "2|b"]);
}

fn concurrent_transfers_keep_the_order(site: &Sandbox) {
    create_table(site, "");
    for week in 1..=12 {
        site.deliver(&format!("w{week}"), &format!("last,{week} w{week},x"));
    }
    let project = site.read("regather.toml").unwrap().replace("'in'", "'../in'");
    let url = site.url.replace("site.db", "../site.db");
    let children = ["one", "two"].map(|name| {
        site.file(&format!("{name}/regather.toml"), &project);
        site.command(&format!("transfer c -C {name}")).env("SITE", &url).spawn().unwrap()
    });
    for output in children.map(|child| child.wait_with_output().unwrap()) {
        assert!(output.status.success(), "{output:?}");
    }
    assert_eq!((site.rows("t").len(), site.rows("t")[0].clone()), (13, "last|12".into()));
    assert_eq!(site.count_inputs("c", 0), [0, 12, 0]);
}

#[test]
fn file_order_sorts_the_rows_of_a_file_output() {
    let site = Sandbox::sqlite();
    site.project(
        "[connector.c]\nto.path = 'out.csv'
         from = { file_path = 'in', file_order = '<< if $[source.file] = \"a.csv\" then 2 else 1 >>' }",
    );
    site.deliver("a", "1,a").deliver("b", "2,b").transfer("c", 0);
    assert_eq!(site.read("out.csv").unwrap(), "id,v\n2,b\n1,a\n");
}

#[test]
fn order_settings_need_files_and_a_job_that_commits() {
    for setting in ["file_order = 'name'", "repeated_files = 'load'"] {
        for connector in [
            "from = { file_path = 'in', SETTING }",
            "from = { category = 'Tag', SETTING }\nto.path = 'o.csv'",
        ] {
            Sandbox::sqlite()
                .project(&format!("[connector.c]\n{}", connector.replace("SETTING", setting)))
                .run("check", 2);
        }
    }
}
